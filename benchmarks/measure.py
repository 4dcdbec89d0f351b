"""Time a call beside its peer, check the answers and judge the targets."""

import ctypes
import gc
import multiprocessing
import os
import re
import resource
import sys
import time
import warnings
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, field
from importlib import import_module
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

import numpy as np

_THREAD_SETTINGS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "NUMBA_NUM_THREADS")
_SLOW = 1.5  # seconds for both sides, past which a row is run only twice
_VERY_SLOW = 4.0  # a peer that takes this long is run once; what it loads on first use is lost in the noise
_MOST_GROWTH = 12  # times the time or memory, for ten times the data
SMALL_MEGABYTES = 10  # less is mostly the allocator's doing, and is not shown or judged
_STATUS = Path("/proc/self/status")


@dataclass(frozen=True)
class Settings:
    pattern: str = ""
    quick: bool = False
    cpu: bool = False
    beside: Path | None = None

    def size(self, full):
        return max(full // 10, 1) if self.quick else full

    def wants(self, work):
        return bool(re.search(self.pattern, work, re.IGNORECASE))

    def rounds(self, seconds):
        """As many as fit in about a second."""
        return range(1 if self.quick else int(np.clip(1 / seconds, 3, 41)))

    def clock(self):
        if not self.cpu:
            return time.perf_counter()
        return time.process_time() + sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


class Run(NamedTuple):
    seconds: float
    megabytes: float | None
    answer: Any = None


@dataclass
class Row:
    """A line of the table. `targets` and `checks` say, for each sentence, whether it holds."""

    work: str
    ours: Run
    peer: str = ""
    theirs: Run | None = None
    ratio: float | None = None
    targets: dict[str, bool] = field(default_factory=dict)
    checks: dict[str, bool] = field(default_factory=dict)


@dataclass
class Case:
    """`check` is given each side's answer. The targets are a least speed-up, most seconds, and a share of memory."""

    work: str
    ours: Callable[[], Any]
    peer: str = ""
    theirs: Callable[[], Any] | None = None
    check: Callable[..., dict[str, bool]] | None = None
    speedup: float | None = None
    seconds: float | None = None
    memory: float | None = None

    def measure(self, settings):
        calls = [call for call in (self.ours, self.theirs) if call]
        first = [run(call, settings) for call in calls]
        checks = self.check(*(one.answer for one in first)) if self.check else {}
        first = [one._replace(answer=None) for one in first]
        # Each side's memory comes from a run of its own, since handing memory back first makes a short call slower.
        weighed = [run(self.ours, settings, weigh=True)._replace(answer=None)]
        if self.theirs:
            weighed.append(first[1] if first[1].seconds > _VERY_SLOW else run(self.theirs, settings, weigh=True))
        rounds = [[min(one.seconds, other.seconds) for one, other in zip(first, weighed, strict=True)]]
        if (cost := sum(rounds[0])) < _SLOW:
            rounds = [[run(call, settings, weigh=False).seconds for call in calls] for _ in settings.rounds(cost)]
        sides = [Run(median(times), one.megabytes) for *times, one in zip(*rounds, weighed, strict=True)]
        row = Row(self.work, sides[0], self.peer, checks=checks)
        if self.theirs:
            row.theirs, row.ratio = sides[1], median(theirs / ours for ours, theirs in rounds)
        if self.speedup:
            row.targets[f"{self.speedup:.3g}×"] = row.ratio >= self.speedup
        if self.seconds:
            row.targets[f"{self.seconds:g} s"] = row.ours.seconds <= self.seconds
        if self.memory and row.ours.megabytes is not None:
            row.targets[f"{self.memory:.0%} of its memory"] = row.ours.megabytes <= self.memory * row.theirs.megabytes
        return row


def growth_row(work, large, small):
    """A row that sets a run beside the same job on a tenth of the data."""
    growth = {"time": large.seconds / small.seconds}
    if (small.megabytes or 0) >= SMALL_MEGABYTES:
        growth["memory"] = large.megabytes / small.megabytes
    targets = {
        f"{_MOST_GROWTH}× the {name} (took {times:.1f}×)": times <= _MOST_GROWTH for name, times in growth.items()
    }
    return Row(work, large, "a tenth", small, targets=targets)


def timed(call, settings):
    """The run of a call that has been warmed up: once if it is slow, or else with its median time."""
    first = run(call, settings)
    if first.seconds >= _SLOW:
        return first
    return first._replace(
        seconds=median(run(call, settings, weigh=False).seconds for _ in settings.rounds(first.seconds))
    )


def run(call, settings, weigh=True):
    """With `weigh`, on Linux, also how far the call raises the resident memory of the process."""
    if weigh := weigh and _STATUS.exists():
        gc.collect()
        getattr(ctypes.CDLL(None), "malloc_trim", int)(0)  # or the call could reuse freed memory unseen
        _STATUS.with_name("clear_refs").write_text("5")  # resets the peak
    before, start = peak_megabytes() if weigh else None, settings.clock()
    answer = call()
    return Run(settings.clock() - start, peak_megabytes() - before if weigh else None, answer)


def peak_megabytes():
    return int(re.search(r"VmHWM:\s*(\d+)", _STATUS.read_text())[1]) * 1024 / 1e6 if _STATUS.exists() else None


def apart(function, *arguments, threads=1, checkout=None):
    """Call a function in a new process, whose libraries all start with this many threads.

    With `checkout`, that process takes tsforecast from there, and the benchmarks still from here.
    """
    before = os.environ.copy()
    os.environ.update(dict.fromkeys(_THREAD_SETTINGS, str(threads)))
    try:
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), _start, (checkout,)) as pool:
            return pool.submit(function, *arguments).result()
    finally:
        os.environ.clear()
        os.environ.update(before)


def _start(checkout):
    warnings.simplefilter("ignore")
    if checkout:
        sys.path.insert(0, str(checkout.resolve()))
        import_module("tsforecast")
        del sys.path[0]


def same(ours, theirs):
    ours, theirs = np.asarray(ours, float), np.asarray(theirs, float)
    return {"same values": ours.shape == theirs.shape and np.allclose(ours, theirs, 1e-6, 0, equal_nan=True)}


def no_worse(actual, scale=1.0, name="MAE"):
    """A check that our forecasts of `actual` err no more than the peer's."""

    def check(ours, theirs):
        ours, theirs = (np.mean(np.abs(np.ravel(side) - actual) / scale) for side in (ours, theirs))
        return {f"{name} {ours:.4g} against {theirs:.4g}": ours <= theirs * (1 + 1e-9)}

    return check
