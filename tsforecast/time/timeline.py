"""The times of a table's rows, and the errors that say why they fit no axis."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property

import numpy as np
import pandas as pd

from tsforecast.support import limits
from tsforecast.support.arrays import Bools, Ints, run_starts, spread
from tsforecast.support.errors import DataError
from tsforecast.time import aliases
from tsforecast.time.axis import Encoding, spell
from tsforecast.time.zones import home_zone

_SAMPLED_PAIRS = 50_000
_COARSER = 1.8  # times the finest step: under 2, as months differ in length
_SAME_STEP = 0.15  # the share by which a regular series' steps may differ from its usual one, as half months do
_MOSTLY = 0.7  # of a regular series' steps are its usual one; the rest span missing rows
_FALSE_REFUSALS = 1e-3  # the accepted chance that some series with scattered rows looks regular


class Irregular(DataError):
    """The rows are too uneven or too far apart for any axis, unless absent rows stand for zeros."""


class Timeline:
    """The times of a table whose rows are grouped by series and in time order within each.

    `distinct[code]` is each row's time, which keeps calendar arithmetic on few values however many series there are.
    `pairs` are the codes of a sample of neighbouring rows. `name` words a series' number for a message.
    """

    def __init__(self, times: pd.Index, series: Ints, observed: Bools, name: Callable[[int], str]) -> None:
        self.series, self.observed, self.name = series, observed, name
        self.firsts = run_starts(series)
        self.lengths = np.diff(self.firsts, append=len(series))
        self.code: Ints
        self.code, self.distinct = (np.arange(len(times)), times) if self.is_single else times.factorize()
        later = spread(len(series) - 1, _SAMPLED_PAIRS) + 1
        later = later[(series[later] == series[later - 1]) & (self.code[later] != self.code[later - 1])]
        self.pairs = self.code[later - 1], self.code[later]

    @property
    def is_single(self) -> bool:
        return len(self.firsts) == 1

    @cached_property
    def encodings(self) -> list[Encoding]:
        """The ways to turn these times into stamps, likeliest first."""
        dtype = self.distinct.dtype
        if isinstance(dtype, pd.PeriodDtype):
            if dtype.freq.rule_code in ("ms", "us", "ns"):
                raise DataError("Periods shorter than a second are not supported. Convert them with .to_timestamp().")
            return [Encoding(dtype, "s")]
        if dtype.kind != "M":
            return [Encoding(dtype, None)]
        wall = Encoding(dtype, self.distinct.unit)
        if wall.zone is None:
            return [wall]
        step = commonest(self.steps(replace(wall, on_wall_clock=False)))
        wall = replace(wall, home=home_zone(self.distinct, pd.Timedelta(step, wall.unit)))
        utc = replace(wall, on_wall_clock=False)
        is_intraday = step < wall.day / 1.5  # a day has only 23 hours when clocks go forward
        return [utc, wall] if is_intraday else [wall, utc]

    def by_row(self, values: Ints) -> Ints:
        """From a value for each distinct time to one for each row."""
        return values if self.is_single else values[self.code]

    def steps(self, encoding: Encoding) -> Ints:
        """A sample of the differences between neighbouring rows' stamps, or one day if there are none."""
        stamps = encoding.stamps(self.distinct)
        steps = stamps[self.pairs[1]] - stamps[self.pairs[0]]
        steps = steps[steps > 0]
        return steps if len(steps) else np.array([encoding.day or 1])

    def share_a_slot(self, slots: Ints) -> bool:
        """Whether two different times of a series would fall on one step, so that one of them would be lost."""
        rows = np.flatnonzero((np.diff(self.by_row(slots)) <= 0) & (np.diff(self.series) == 0))
        return bool((self.distinct[self.code[rows]] != self.distinct[self.code[rows + 1]]).any())

    def refuse_mixed_steps(self, finest: float | None = None) -> None:
        """Refuse a series with a regular step much longer than `finest`, by default that of the densest series."""
        if self.is_single and finest is None:
            return
        encoding = self.encodings[0]
        stamps = encoding.stamps(self.distinct)
        places = np.flatnonzero(self.lengths > 2)
        firsts, lengths = self.firsts[places], self.lengths[places]
        mean_steps = (stamps[self.code[firsts + lengths - 1]] - stamps[self.code[firsts]]) / (lengths - 1)

        def steps_of(place: int) -> Ints:
            return np.diff(stamps[self.code[firsts[place] : firsts[place] + lengths[place]]])

        if not len(places):
            return
        dense = "other series have"
        if finest is None:
            densest = int(mean_steps.argmin())
            finest, dense = commonest(steps_of(densest)), f"{self.name(self.series[firsts[densest]])} has"
        for place in np.flatnonzero(mean_steps >= _COARSER * finest).tolist():
            if _has_coarser_step(steps_of(place), finest, len(places)):
                coarse = encoding.duration(commonest(steps_of(place)))
                raise DataError(
                    f"The frequencies differ: {dense} a row every {encoding.duration(round(finest))}, but "
                    f"{self.name(self.series[firsts[place]])} has one every {coarse}. Forecast each frequency on its "
                    "own, or pass freq= to treat the rest as gaps, or absent='zero' if they are zeros."
                )

    def too_sparse(self, ticks: Ints, cells: int) -> Irregular:
        """The error for a grid of so many cells, given each row's tick."""
        gaps = np.diff(ticks, append=ticks[-1]) * (np.diff(self.series, append=-1) == 0)
        row = int(gaps.argmax())
        before, after = map(spell, self.distinct[self.code.take([row, row + 1], mode="clip")])
        return Irregular(
            f"{len(ticks):,} rows would need a time grid of {cells:,} steps, past the limit of "
            f"{limits.MAX_GRID_STEPS_PER_ROW} a row. The longest gap is in {self.name(self.series[row])}, "
            f"from {before} to {after}. Correct a mistyped time, or use a longer step. {log_advice(self.distinct)}"
        )

    def irregular(self, freq: object) -> Irregular:
        encoding = self.encodings[0]
        steps, counts = np.unique(self.steps(encoding), return_counts=True)
        common = [f"{encoding.duration(steps[i])} ({counts[i] / counts.sum():.0%})" for i in np.argsort(-counts)[:3]]
        stamps = self.by_row(encoding.stamps(self.distinct))
        odd = np.flatnonzero((np.diff(stamps) % steps[counts.argmax()] != 0) & (np.diff(self.series) == 0)) + 1
        where = ""
        if len(odd):
            time = spell(self.distinct[self.code[odd[0]]])
            where = f" The first time off it is {time}, in {self.name(self.series[odd[0]])}."
        problem = "have no regular step" if freq is None else f"do not fit a step of {freq}"
        advice = log_advice(self.distinct, int(np.median(self.lengths)), freq)
        missing = "If rows are merely missing, pass only freq=." if freq is None else ""
        sentences = f"The times {problem}; the commonest steps are {', '.join(common)}.{where}", advice, missing
        return Irregular(" ".join(filter(None, sentences)))


def log_advice(times: pd.Index, rows: int | None = None, freq: object = None) -> str:
    """What to pass if these are the times of a log, with so many rows in a typical series."""
    if not isinstance(times, pd.DatetimeIndex):
        return "If the rows are a log of events, resample them first."
    freq = freq if isinstance(freq, str) else aliases.suggested(rows or len(times), times.max() - times.min())
    return (
        f"If the rows are a log of events, resample them by passing freq={freq!r} and aggregate='sum' "
        "(or 'mean', 'last' or 'count')."
    )


def commonest(steps: Ints) -> int:
    """The commonest step, or the shortest of those that tie."""
    distinct, counts = np.unique(steps, return_counts=True)
    return int(distinct[counts.argmax()])


def _has_coarser_step(steps: Ints, finest: float, n_series: int) -> bool:
    """Whether a series keeps a step of its own more faithfully than rows scattered at random would."""
    usual = np.sort(steps)[len(steps) // 2]
    is_usual = np.abs(steps - usual) <= _SAME_STEP * usual
    if usual < _COARSER * finest or steps.min() < usual / 2 or is_usual.mean() < _MOSTLY:
        return False
    # Among scattered rows, the chance of a step within the band around the mean is at most its width over e times that.
    chance = (np.ptp(steps[is_usual]) + finest) / (np.e * usual)
    surplus = is_usual.sum() - (~is_usual).sum()
    return bool(n_series * chance**surplus < _FALSE_REFUSALS)
