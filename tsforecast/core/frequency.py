"""Infer the time axis from the times in the data."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from tsforecast.core import limits
from tsforecast.core.arrays import Bools, Ints, run_starts, spread
from tsforecast.core.axis import Axis, Encoding, spell
from tsforecast.core.errors import DataError
from tsforecast.core.notes import gathering, note
from tsforecast.core.sessions import infer_sessions
from tsforecast.core.steps import Fixed, Monthly, Rule

_REGULAR_SHARE = 0.5  # of neighbouring rows that must be exactly one step apart
_SAMPLED_PAIRS = 50_000
_OLD_ALIASES = {"M": "ME", "Q": "QE", "Y": "YE", "A": "YE", "H": "h", "T": "min", "S": "s"}


class Timeline:
    """The times of a table whose rows are grouped by series and in time order within each.

    `distinct[code]` is each row's time, which keeps calendar arithmetic on few values however many series there are.
    """

    def __init__(self, times: pd.Index, series: Ints, observed: Bools, name: Callable[[int], str]) -> None:
        self.series, self.observed, self.name = series, observed, name
        self.firsts = run_starts(series)
        self.code, self.distinct = (np.arange(len(times)), times) if len(self.firsts) == 1 else times.factorize()
        later = spread(len(series) - 1, _SAMPLED_PAIRS) + 1
        later = later[(series[later] == series[later - 1]) & (self.code[later] != self.code[later - 1])]
        self.pairs = self.code[later - 1], self.code[later]

    def axis(self, n_series: int, freq: Any, calendar: str | None, like: Axis | None = None) -> tuple[Axis, Ints]:
        """The axis and each row's tick. With `like`, the axis continues one that a model was fitted on."""
        for encoding, rule in [(like.encoding, like.rule)] if like else self._candidates(freq):
            stamps = encoding.stamps(self.distinct)
            slots = rule.slots(stamps)
            if (phases := self._phases(rule, stamps, slots)) is None:
                continue
            phase = np.full(n_series, phases[0])
            phase[self.series[self.firsts]] = phases
            with gathering() as notes:
                axis = self._with_sessions(Axis(rule, encoding, phase), slots, freq, calendar, like)
            ticks = axis.ticks(slots)
            steps = ticks[self.pairs[1]] - ticks[self.pairs[0]]
            if freq is None and like is None and np.sum(steps == 1) < _REGULAR_SHARE * np.sum(steps > 0):
                continue
            if isinstance(rule, Monthly) and rule.weekday:
                notes.append(f"Times are taken as the {rule.weekday} weekday of their month.")
            if not len(steps) and freq is None and like is None:
                notes.append(f"One time cannot show the frequency; a step of {axis.frequency} is assumed. Pass freq=.")
            for sentence in notes:
                note(sentence)
            ticks = ticks[self.code]
            self._refuse_sparse_grid(ticks)
            if freq is None and like is None:
                self._refuse_mixed_steps(ticks, axis)
            return axis, ticks
        raise self._irregular(like.frequency if like else freq)

    def _encodings(self) -> list[Encoding]:
        dtype = self.distinct.dtype
        if isinstance(dtype, pd.PeriodDtype):
            return [Encoding(dtype, "s")]
        if dtype.kind != "M":
            return [Encoding(dtype, None)]
        wall = Encoding(dtype, self.distinct.unit)
        if wall.zone is None:
            return [wall]
        utc = replace(wall, on_wall_clock=False)
        return [utc, wall] if _commonest(self._steps(utc)) < wall.day / 1.5 else [wall, utc]

    def _steps(self, encoding: Encoding) -> Ints:
        stamps = encoding.stamps(self.distinct)
        steps = stamps[self.pairs[1]] - stamps[self.pairs[0]]
        steps = steps[steps > 0]
        return steps if len(steps) else np.array([encoding.day or 1])

    def _candidates(self, freq: Any) -> Iterator[tuple[Encoding, Rule]]:
        for encoding in self._encodings():
            rules = self._rules(encoding) if freq is None else _given_rules(freq, encoding.day)
            yield from ((encoding, rule) for rule in rules)

    def _rules(self, encoding: Encoding) -> list[Rule]:
        day, steps = encoding.day, self._steps(encoding)
        step = _commonest(steps)
        if day and steps.min() >= 24 * day:
            months = _commonest(np.rint(steps / Monthly(1, day).days / day).astype(np.int64))
            on_a_date, *on_a_weekday = _monthly_rules(months, day)
            return [on_a_date, Fixed(step, day), *on_a_weekday]
        # Mondays, Wednesdays and Fridays are days with closures, though the commonest step is two days.
        return [Fixed(step, day), *([Fixed(day, day)] if day < step < 7 * day else [])]

    def _phases(self, rule: Rule, stamps: Ints, slots: Ints) -> Ints | None:
        """One phase for all series, else one for each, or None if some time is off the rule's grid."""
        # A holiday may move the first or last working day of a month.
        slack = 4 * rule.day if isinstance(rule, Monthly) and rule.weekday else 0
        phases = rule.phases(stamps, np.zeros(1, np.int64))
        if (np.abs(rule.stamps(slots, phases) - stamps) <= slack).all():
            return phases
        if len(self.firsts) == 1:
            return None
        stamps, slots = stamps[self.code], slots[self.code]
        phases = rule.phases(stamps, self.firsts)
        expected = rule.stamps(slots, np.repeat(phases, np.diff(self.firsts, append=len(stamps))))
        return phases if (np.abs(expected - stamps) <= slack).all() else None

    def _with_sessions(self, axis: Axis, slots: Ints, freq: Any, calendar: str | None, like: Axis | None) -> Axis:
        rule = axis.rule
        if not (axis.is_dated and isinstance(rule, Fixed) and rule.day % rule.size == 0 and rule.days * 86400 >= 1):
            return axis
        offset = None if freq is None else _offset(freq)
        weekdays = isinstance(offset, pd.offsets.BusinessDay)
        if (like and like.sessions is None) or (offset and rule.days == 1 and not weekdays and not calendar):
            return axis
        has_value = np.zeros(len(slots), bool)
        has_value[self.code[self.observed]] = True
        observed = np.sort(
            np.append(slots[has_value], like.sessions.slots) if like and like.sessions else slots[has_value]
        )
        observed = observed[run_starts(observed)]
        if np.ptp(slots) > 5 * _grid_allowance(len(slots)):  # closed time may be most of the span
            raise self._sparse(slots[self.code], int(np.ptp(slots)))
        sessions = infer_sessions(observed, axis.clock, rule.day // rule.size, calendar, weekdays)
        if sessions and like and like.sessions:
            sessions = replace(sessions, first_tick=-int(np.searchsorted(sessions.slots, like.sessions.slots[0])))
        return replace(axis, sessions=sessions)

    def _refuse_sparse_grid(self, ticks: Ints) -> None:
        cells = int((ticks[np.append(self.firsts[1:], len(ticks)) - 1] - ticks[self.firsts] + 1).sum())
        if cells > _grid_allowance(len(ticks)):
            raise self._sparse(ticks, cells)

    def _sparse(self, ticks: Ints, cells: int) -> DataError:
        row = int(np.argmax(np.diff(ticks) * (np.diff(self.series) == 0)))
        before, after = map(spell, self.distinct[self.code[row : row + 2]])
        return DataError(
            f"{len(ticks):,} rows would need a time grid of {cells:,} steps, past the limit of "
            f"{limits.MAX_GRID_STEPS_PER_ROW} a row. The longest gap is in {self.name(self.series[row])}, from {before} "
            f"to {after}. Correct a mistyped time, or resample to a longer step."
        )

    def _refuse_mixed_steps(self, ticks: Ints, axis: Axis) -> None:
        if len(self.firsts) == 1:
            return
        rows = np.diff(self.firsts, append=len(ticks))
        spans = ticks[self.firsts + rows - 1] - ticks[self.firsts]
        for place in np.flatnonzero((rows >= 8) & (spans >= 2 * (rows - 1))):
            steps = np.diff(ticks[self.firsts[place] : self.firsts[place] + rows[place]])
            if steps.max() <= 1.2 * steps.min():
                raise DataError(
                    f"The step is {axis.frequency}, but {self.name(self.series[self.firsts[place]])} has a row every "
                    f"{steps.min()} steps. Forecast each frequency on its own, or pass freq= to treat the rest as gaps."
                )

    def _irregular(self, freq: Any) -> DataError:
        encoding = self._encodings()[0]
        steps, counts = np.unique(self._steps(encoding), return_counts=True)
        common = [f"{encoding.duration(steps[i])} ({counts[i] / counts.sum():.0%})" for i in np.argsort(-counts)[:3]]
        stamps = encoding.stamps(self.distinct)[self.code]
        odd = np.flatnonzero((np.diff(stamps) % steps[counts.argmax()] != 0) & (np.diff(self.series) == 0)) + 1
        where = ""
        if len(odd):
            where = f" The first time off it is {spell(self.distinct[self.code[odd[0]]])}, in {self.name(self.series[odd[0]])}."
        problem = "have no regular step" if freq is None else f"do not fit a step of {freq}"
        return DataError(
            f"The times {problem}; the commonest steps are {', '.join(common)}.{where} Resample first, as in "
            "data.resample('D', on=time).mean() (or .sum() for counts), or pass freq= if rows are merely missing."
        )


def _grid_allowance(rows: int) -> int:
    return max(limits.FREE_GRID_STEPS, limits.MAX_GRID_STEPS_PER_ROW * rows)


def _commonest(steps: Ints) -> int:
    """The commonest step, or the shortest of those that tie."""
    distinct, counts = np.unique(steps, return_counts=True)
    return int(distinct[counts.argmax()])


def _monthly_rules(months: int, day: int) -> list[Rule]:
    return [Monthly(months, day), Monthly(months, day, "last"), Monthly(months, day, "first")]


def _offset(freq: Any) -> Any:
    try:
        return pd.tseries.frequencies.to_offset(_OLD_ALIASES.get(freq, freq))
    except (ValueError, TypeError):
        raise ValueError(f"freq={freq!r} is not a pandas frequency such as 'h', 'D', 'B', 'W' or 'MS'.") from None


def _given_rules(freq: Any, day: int) -> list[Rule]:
    if not day:
        if isinstance(freq, str):
            raise DataError(f"freq={freq!r} needs dates, but the times are plain numbers. Pass period= for a season.")
        return [Fixed(limits.whole_number("freq", freq), 0)]
    offset = _offset(freq)
    kind, number = type(offset).__name__, limits.whole_number("freq", offset.n)
    for word, months in (("Year", 12), ("Quarter", 3), ("Month", 1)):
        if word in kind and not kind.startswith("Semi"):
            return _monthly_rules(months * number, day)
    if kind in ("Day", "BusinessDay", "Week"):
        return [Fixed(number * day * (7 if kind == "Week" else 1), day)]
    if isinstance(offset, pd.offsets.Tick) and (size := offset.nanos * day // (86400 * 10**9)):
        return [Fixed(size, day)]
    raise ValueError(f"freq={freq!r} is not supported. Use a fixed step, 'B', or whole weeks or months.")
