"""Whole processes, run from a copy of the package that cannot hold a cache, as in a read-only install."""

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

_WEATHER = Path(__file__).parents[1] / "data" / "seattle-weather.csv"
_COMMANDS = {
    "inspect": [],
    "smooth": ["--target", "temp_max", "--window", "7"],
    "decompose": ["--target", "temp_max"],
    "backtest": ["--target", "temp_max", "--horizon", "14", "--report", "report.html"],
}


def cases(settings):
    with tempfile.TemporaryDirectory() as folder:
        options = _install(Path(folder))

        def python(*arguments):
            return subprocess.run([sys.executable, *map(str, arguments)], check=True, **options).stderr

        python("-c", "from tsforecast import *; import tsforecast.cli.commands")  # writes bytecode, as pip does
        for row in _start_up(settings, python):
            yield from _without_memory(row, settings)
        if settings.wants(work := "Ctrl-C during a long default forecast, slowest of three"):
            data.panel(60_000, 120, "MS").to_parquet(Path(folder, "panel.parquet"))
            python("-m", "tsforecast", "forecast", _WEATHER, "--target", "temp_max", "--horizon", 14)
            delay = max(_interrupt(after, options) for after in (2, 4, 6))
            yield Row(work, Run(delay, None), targets={"1 s": delay <= 1})


def _install(folder):
    package = folder / "tsforecast"
    shutil.copytree(Path(tsforecast.__file__).parent, package, ignore=shutil.ignore_patterns("__pycache__"))
    for parent in {path.parent for path in package.rglob("*.py")}:
        (parent / "__pycache__").touch()  # a file in the folder's place stops root too, which permissions do not
    kept = {
        name: value for name, value in os.environ.items() if name not in ("NUMBA_CACHE_DIR", "PYTHONDONTWRITEBYTECODE")
    }
    homes = dict.fromkeys(("HOME", "XDG_CACHE_HOME", "PYTHONPYCACHEPREFIX"), str(folder / "cache"))
    return {"cwd": folder, "env": kept | homes, "text": True, "stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE}


def _start_up(settings, python):
    command = partial(python, "-m", "tsforecast")
    forecast = partial(command, "forecast", _WEATHER, "--target", "temp_max", "--horizon", 14)
    pandas = partial(python, "-c", "import pandas")
    if settings.wants(work := "`import tsforecast`, which loads the rest on first use"):
        row = Case(work, partial(python, "-c", "import tsforecast"), "`import pandas`", pandas).measure(settings)
        row.targets["0.2 s more"] = row.ours.seconds <= row.theirs.seconds + 0.2
        yield row
    theirs = partial(python, "-c", "from statsforecast import StatsForecast, models")
    yield Case(
        "`from tsforecast import forecast`",
        partial(python, "-c", "from tsforecast import forecast"),
        "statsforecast",
        theirs,
    )
    yield Case("`tsforecast --help`", partial(command, "--help"), seconds=0.5)
    if settings.wants(work := "`tsforecast forecast`, weather file, first ever"):
        first, second = run(forecast, settings), run(forecast, settings)
        compiling = first.seconds - second.seconds
        targets = {f"20 s of compiling (took {compiling:.1f})": compiling <= 20}
        yield Row(work, first, targets=targets, checks={"says that it compiles": "compiling" in first.answer})
    yield Case(
        "`tsforecast forecast`, weather file",
        forecast,
        check=lambda _: {"compiles nothing": "compiling" not in forecast()},
        seconds=4,
    )
    for name, arguments in _COMMANDS.items():
        yield Case(f"`tsforecast {name}`, weather file", partial(command, name, _WEATHER, *arguments))


def _without_memory(item, settings):
    """The memory that `run` sees is that of this process, not of the one that did the work."""
    if settings.wants(item.work):
        row = item.measure(settings) if isinstance(item, Case) else item
        row.ours, row.theirs = Run(row.ours.seconds, None), row.theirs and Run(row.theirs.seconds, None)
        yield row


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
