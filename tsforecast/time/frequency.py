"""Infer the time axis from the times in the data."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from tsforecast.support import limits
from tsforecast.support.arrays import Bools, Ints, run_starts, spread
from tsforecast.support.errors import DataError
from tsforecast.support.notes import gathering, note, relay
from tsforecast.time import aliases, calendars
from tsforecast.time.axis import Axis, Encoding, spell
from tsforecast.time.sessions import infer_sessions
from tsforecast.time.steps import Fixed, Monthly, Rule, Weekly
from tsforecast.time.zones import home_zone

_REGULAR_SHARE = 0.5  # of neighbouring rows that must be exactly one step apart
_SAMPLED_PAIRS = 50_000


class Timeline:
    """The times of a table whose rows are grouped by series and in time order within each.

    `distinct[code]` is each row's time, which keeps calendar arithmetic on few values however many series there are.
    If the table holds only some of the series, `all_times` are those at which any series has a value.
    """

    def __init__(
        self,
        times: pd.Index,
        series: Ints,
        observed: Bools,
        name: Callable[[int], str],
        all_times: pd.Index | None = None,
    ) -> None:
        self.series, self.observed, self.name, self.all_times = series, observed, name, all_times
        self.firsts = run_starts(series)
        self.code: Ints
        self.code, self.distinct = (np.arange(len(times)), times) if len(self.firsts) == 1 else times.factorize()
        later = spread(len(series) - 1, _SAMPLED_PAIRS) + 1
        later = later[(series[later] == series[later - 1]) & (self.code[later] != self.code[later - 1])]
        self.pairs = self.code[later - 1], self.code[later]

    def axis(self, n_series: int, freq: Any, calendar: str | None, like: Axis | None = None) -> tuple[Axis, Ints]:
        """The axis and each row's tick. With `like`, the axis continues one that a model was fitted on."""
        inferring = freq is None and like is None
        for encoding, rule in [(like.encoding, like.rule)] if like else self._candidates(freq):
            stamps = encoding.stamps(self.distinct)
            slots = rule.slots(stamps)
            if (phases := self._phases(rule, encoding, stamps, slots)) is None:
                continue
            phase = np.full(n_series, phases[0])
            phase[self.series[self.firsts]] = phases
            with gathering() as notes:
                axis = self._with_sessions(Axis(rule, encoding, phase), slots, freq, calendar, like)
            ticks = axis.ticks(slots)
            steps = ticks[self.pairs[1]] - ticks[self.pairs[0]]
            if inferring and np.sum(steps == 1) < _REGULAR_SHARE * np.sum(steps > 0):
                continue
            relay(notes)
            if isinstance(rule, Monthly) and rule.weekday:
                note("weekday_of_month", which=rule.weekday)
            if isinstance(rule, Weekly):
                note("moved_weekdays")
            if encoding.home:
                note("clock_changes", zone=str(encoding.home))
            if inferring and not len(steps):
                note("step_assumed", frequency=axis.frequency)
            ticks = ticks if len(self.firsts) == 1 else ticks[self.code]
            self._refuse_sparse_grid(ticks)
            if inferring or (freq is None and self.all_times is not None):
                self._refuse_mixed_steps(ticks, axis)
            return axis, ticks
        raise self._irregular(like.frequency if like else freq)

    def _encodings(self) -> list[Encoding]:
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
        step = _commonest(self._steps(replace(wall, on_wall_clock=False)))
        wall = replace(wall, home=home_zone(self.distinct, pd.Timedelta(step, wall.unit)))
        utc = replace(wall, on_wall_clock=False)
        return [utc, wall] if step < wall.day / 1.5 else [wall, utc]

    def _steps(self, encoding: Encoding) -> Ints:
        stamps = encoding.stamps(self.distinct)
        steps = stamps[self.pairs[1]] - stamps[self.pairs[0]]
        steps = steps[steps > 0]
        return steps if len(steps) else np.array([encoding.day or 1])

    def _candidates(self, freq: Any) -> Iterator[tuple[Encoding, Rule]]:
        if freq is None and isinstance(self.distinct, pd.PeriodIndex) and not len(self.pairs[0]):
            freq = self.distinct.freq
        for encoding in self._encodings():
            rules = self._rules(encoding) if freq is None else aliases.rules_for(freq, encoding)
            yield from ((encoding, rule) for rule in rules)
            weekly = Weekly(7 * encoding.day, encoding.day)
            times = self.distinct if self.all_times is None else self.all_times
            if Fixed(weekly.size, weekly.day) in rules and weekly.suits(encoding.stamps(times)):
                yield encoding, weekly

    def _rules(self, encoding: Encoding) -> list[Rule]:
        day, steps = encoding.day, self._steps(encoding)
        step = _commonest(steps)
        if day and steps.min() >= 24 * day:
            months = _commonest(np.rint(steps / Monthly(1, day).days / day).astype(np.int64))
            on_a_date, *on_a_weekday = aliases.monthly_rules(months, day)
            return [on_a_date, Fixed(step, day), *on_a_weekday]
        # Mondays, Wednesdays and Fridays are days with closures, though the commonest step is two days.
        return [Fixed(step, day), *([Fixed(day, day)] if day < step < 7 * day else [])]

    def _phases(self, rule: Rule, encoding: Encoding, stamps: Ints, slots: Ints) -> Ints | None:
        """One phase for all series, else one for each, or None if some time is off the rule's grid."""
        # A holiday may move the first or last working day of a week or month.
        slack = 4 * rule.day if isinstance(rule, Weekly) or (isinstance(rule, Monthly) and rule.weekday) else 0
        on_wall_clock = encoding.zone is not None and encoding.on_wall_clock
        if (slack or on_wall_clock or isinstance(self.distinct, pd.PeriodIndex)) and self._share_a_slot(slots):
            return None

        def fit(expected: Ints, stamps: Ints) -> bool:
            off = np.abs(expected - stamps) > slack
            if on_wall_clock and off.any():  # a time that the clocks skipped is written as the one after it
                return bool((encoding.stamps(encoding.times(expected[off])) == stamps[off]).all())
            return not off.any()

        phases = rule.phases(
            stamps if self.all_times is None else encoding.stamps(self.all_times), np.zeros(1, np.int64)
        )
        if fit(rule.stamps(slots, phases), stamps):
            return phases
        if len(self.firsts) == 1:
            return None
        stamps, slots = stamps[self.code], slots[self.code]
        phases = rule.phases(stamps, self.firsts)
        row_phases = np.repeat(phases, np.diff(self.firsts, append=len(stamps)))
        return phases if fit(rule.stamps(slots, row_phases), stamps) else None

    def _share_a_slot(self, slots: Ints) -> bool:
        """Whether two rows of a series would fall on one step, so that one of them would be lost."""
        return bool(((np.diff(slots[self.code]) <= 0) & (np.diff(self.series) == 0)).any())

    def _with_sessions(self, axis: Axis, slots: Ints, freq: Any, calendar: str | None, like: Axis | None) -> Axis:
        rule = axis.rule
        if not (axis.is_dated and isinstance(rule, Fixed) and rule.day % rule.size == 0 and rule.days * 86400 >= 1):
            return axis
        weekdays = aliases.skips_weekends(freq)
        every_day = freq is not None and rule.days == 1 and not weekdays and not calendar
        if every_day or (like and like.sessions is None):
            return axis
        has_value = np.zeros(len(slots), bool)
        has_value[self.code if self.observed.all() else self.code[self.observed]] = True
        if weekdays and len(weekend := np.flatnonzero(has_value & (calendars.weekday(axis.clock(slots)[0]) >= 5))):
            raise DataError(
                f"freq={freq!r} skips weekends, but {spell(self.distinct[weekend[0]])} has a value. Omit freq=."
            )
        fitted = like.sessions.slots if like and like.sessions else slots[:0]
        if self.all_times is not None:
            fitted = rule.slots(axis.encoding.stamps(self.all_times))
        observed = np.sort(np.append(fitted, slots[has_value]))
        observed = observed[run_starts(observed)]
        span = max(slots.max(), observed[-1]) - min(slots.min(), observed[0])
        if span > 5 * _grid_allowance(len(slots) + len(fitted)):  # closed time may be most of the span
            raise self._sparse(slots[self.code], int(span))
        sessions = infer_sessions(observed, axis.clock, rule.day // rule.size, calendar, weekdays)
        if sessions and like and like.sessions:
            sessions = replace(sessions, first_tick=-int(np.searchsorted(sessions.slots, like.sessions.slots[0])))
        return replace(axis, sessions=sessions)

    def _refuse_sparse_grid(self, ticks: Ints) -> None:
        cells = int((ticks[np.append(self.firsts[1:], len(ticks)) - 1] - ticks[self.firsts] + 1).sum())
        if cells > _grid_allowance(len(ticks)):
            raise self._sparse(ticks, cells)

    def _sparse(self, ticks: Ints, cells: int) -> DataError:
        gaps = np.diff(ticks, append=ticks[-1]) * (np.diff(self.series, append=-1) == 0)
        row = int(gaps.argmax())
        before, after = map(spell, self.distinct[self.code.take([row, row + 1], mode="clip")])
        return DataError(
            f"{len(ticks):,} rows would need a time grid of {cells:,} steps, past the limit of "
            f"{limits.MAX_GRID_STEPS_PER_ROW} a row. The longest gap is in {self.name(self.series[row])}, "
            f"from {before} to {after}. Correct a mistyped time, or resample to a longer step."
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
            time = spell(self.distinct[self.code[odd[0]]])
            where = f" The first time off it is {time}, in {self.name(self.series[odd[0]])}."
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
