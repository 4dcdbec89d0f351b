"""Whole processes: imports, commands and Ctrl-C."""

import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import tsforecast
from benchmarks import data
from benchmarks.measure import Case, Row, Run, run

_PACKAGE = Path(tsforecast.__file__).parent
_WEATHER = Path(__file__).parents[1] / "data" / "seattle-weather.csv"
_QUESTION = _WEATHER, "--target", "temp_max", "--horizon", 14


def cases(settings):
    with tempfile.TemporaryDirectory() as folder:
        options = _options(folder, os.environ | {"PYTHONPATH": str(_PACKAGE.parent)})
        python = partial(_python, options)
        command = partial(python, "-m", "tsforecast")

        def importing(statement):
            return partial(python, "-c", statement)

        def predict():
            if not Path(folder, "model.tsf").exists():  # made in the warm-up
                command("forecast", *_QUESTION, "--save", "model.tsf")
            command("predict", "model.tsf")

        if settings.wants(work := "`import tsforecast`, which loads the rest on first use"):
            row = Case(work, importing("import tsforecast"), "`import pandas`", importing("import pandas")).measure(
                settings
            )
            row.targets["0.2 s more"] = row.ours.seconds <= row.theirs.seconds + 0.2
            yield row
        ours, theirs = "from tsforecast import forecast", "from statsforecast import StatsForecast, models"
        yield Case(f"`{ours}`", importing(ours), "statsforecast", importing(theirs))
        yield Case("`tsforecast --help`", partial(command, "--help"), seconds=0.5)
        yield Case("`tsforecast forecast`, weather file", partial(command, "forecast", *_QUESTION), seconds=4)
        yield Case("`tsforecast predict`, weather file", predict)
        backtest = partial(command, "backtest", *_QUESTION, "--report", "report.html")
        yield Case("`tsforecast backtest`, weather file, with the report", backtest)
        if settings.wants(work := "Ctrl-C during a long default forecast, slowest of three"):
            data.panel(60_000, 120, "MS").to_parquet(Path(folder, "panel.parquet"))
            delay = max(_interrupt(after, options) for after in (2, 3, 4))
            yield Row(work, Run(delay, None), targets={"1 s": delay <= 1})


def first_forecast(settings):
    """The command, from a copy of the package that cannot hold a cache, as in a read-only install."""
    with tempfile.TemporaryDirectory() as folder:
        package = Path(folder, "tsforecast")
        shutil.copytree(_PACKAGE, package, ignore=shutil.ignore_patterns("__pycache__"))
        for parent in {path.parent for path in package.rglob("*.py")}:
            (parent / "__pycache__").touch()  # a file in the folder's place stops root too, which permissions do not
        environment = os.environ | dict.fromkeys(("HOME", "XDG_CACHE_HOME", "PYTHONPYCACHEPREFIX"), f"{folder}/cache")
        for name in ("NUMBA_CACHE_DIR", "PYTHONDONTWRITEBYTECODE"):
            environment.pop(name, None)
        python = partial(_python, _options(folder, environment))
        python("-c", "from tsforecast import *; import tsforecast.cli.commands")  # writes bytecode, as pip does
        forecast = partial(python, "-m", "tsforecast", "forecast", *_QUESTION)
        seconds = run(forecast, settings, weigh=False).seconds
        return Run(seconds, None, {"the second compiles nothing": "compiling" not in forecast()})


def _options(folder, environment):
    return {"cwd": folder, "env": environment, "text": True, "stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE}


def _python(options, *arguments):
    return subprocess.run([sys.executable, *map(str, arguments)], check=True, **options).stderr


def _interrupt(after, options):
    """Seconds from the signal to the end of the process."""
    arguments = ["-m", "tsforecast", "forecast", "panel.parquet", "--horizon", "12"]
    listen = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)  # background jobs inherit an ignored Ctrl-C
    with subprocess.Popen([sys.executable, *arguments], preexec_fn=listen, **options) as process:
        time.sleep(after)
        process.send_signal(signal.SIGINT)
        start = time.perf_counter()
        if process.wait() not in (130, -signal.SIGINT):
            raise RuntimeError(f"The forecast ended by itself. {process.stderr.read()}")
        return time.perf_counter() - start
