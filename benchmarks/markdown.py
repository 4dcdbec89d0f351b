"""The results as Markdown."""

import io
import os
import platform
import re
import sys
from contextlib import redirect_stdout
from importlib import import_module
from importlib.metadata import version
from pathlib import Path

from benchmarks.measure import SMALL_MEGABYTES, Case

_LIBRARIES = "numpy pandas numba scikit-learn statsmodels darts skforecast statsforecast mlforecast coreforecast"
HEADER = """| Job | Takes | Beside | Which takes | Speed-up | Target | Answers |
|---|--:|---|--:|--:|---|---|"""


def table_lines(group, settings):
    lines = []
    with redirect_stdout(io.StringIO()):  # some peers print as they work
        for item in import_module(f"benchmarks.{group}").cases(settings):
            if settings.wants(item.work):
                lines.append(_line(item.measure(settings) if isinstance(item, Case) else item, settings))
                print(lines[-1], file=sys.stderr)
    return lines


def _line(row, settings):
    def judged(sentences, failure):
        return "; ".join(sentence if holds else f"**{failure}: {sentence}**" for sentence, holds in sentences.items())

    ratio = "" if row.ratio is None else f"{_figure(row.ratio)}×" if row.ratio >= 1 else f"**{row.ratio:.2f}×, slower**"
    targets = "" if settings.quick else judged(row.targets, "missed")
    cells = [row.work, _cost(row.ours), row.peer, _cost(row.theirs), ratio, targets, judged(row.checks, "behind")]
    return f"| {' | '.join(cells)} |"


def _cost(run):
    if run is None:
        return ""
    seconds = f"{_figure(run.seconds)} s" if run.seconds >= 1 else f"{_figure(run.seconds * 1e3)} ms"
    return f"{seconds}, {run.megabytes:,.0f} MB" if (run.megabytes or 0) >= SMALL_MEGABYTES else seconds


def _figure(number):
    return f"{number:,.0f}" if number >= 10 else f"{number:.1f}" if number >= 1 else f"{number:.2g}"


def machine():
    info = Path("/proc/cpuinfo")
    named = re.search(r"model name\s*: (.*)", info.read_text()) if info.exists() else None
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
    versions = ", ".join(f"{name} {version(name)}" for name in _LIBRARIES.split())
    return (
        f"Measured on {named[1] if named else platform.machine()}, {os.cpu_count()} cores, {memory:.0f} GiB, "
        f"{platform.system()}, with Python {platform.python_version()}, {versions}."
    )
