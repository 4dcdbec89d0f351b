"""Infer the time axis from the times in the data."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from tsforecast.support import limits
from tsforecast.support.arrays import Ints, run_starts
from tsforecast.support.errors import DataError
from tsforecast.support.notes import gathering, note, relay
from tsforecast.time import aliases, calendars, snapping
from tsforecast.time.axis import Axis, Encoding, spell
from tsforecast.time.sessions import infer_sessions
from tsforecast.time.steps import YEAR_DAYS, Fixed, Monthly, Rule
from tsforecast.time.timeline import Timeline, commonest
from tsforecast.time.uneven import DaysOfMonth, Fiscal, days_of_month_rules, uneven_rules

_REGULAR_SHARE = 0.5  # of neighbouring rows that must be exactly one step apart
_SHORTEST_MONTH = 24  # days: February, less what a holiday can move a date by
_HOLIDAY_SHIFT = 4  # days by which a holiday may move the first or last working day of a month
_UNMOVED_SHARE = 0.5  # of those working days must be exact; New Year's Day and Easter move few
_CLOSED_SPAN = 5  # nights and weekends can make the span this many times the steps in it
_SPARSE_GRID = 10  # sales with no rows for their zeros may have this many times the usual steps a row


@dataclass(frozen=True)
class Hints:
    """What is known about the axis beside the times themselves.

    freq, calendar: the caller's arguments.
    like: an axis that this one continues, because a model was fitted on it.
    all_times: if the table holds only some of the series, the times at which any series has a value.
    known_until: closed times are learnt only from the rows up to this time, as a backtest needs.
    sparse: absent rows stand for zeros, so that rows need not be mostly one step apart, and no time is closed.
    """

    freq: Any = None
    calendar: str | None = None
    like: Axis | None = None
    all_times: pd.Index | None = None
    known_until: Any = None
    sparse: bool = False

    @property
    def is_step_unknown(self) -> bool:
        return self.freq is None and self.like is None

    def grid_allowance(self, rows: int) -> int:
        per_row = limits.MAX_GRID_STEPS_PER_ROW * (_SPARSE_GRID if self.sparse else 1)
        return max(limits.FREE_GRID_STEPS, per_row * rows)


def infer_axis(timeline: Timeline, n_series: int, hints: Hints) -> tuple[Axis, Ints]:
    """The axis, and each row's tick."""
    _refuse_mixed_steps(timeline, hints)
    for axis in _axes(timeline, n_series, hints):
        slots = axis.slots(timeline.distinct)
        with gathering() as notes:
            axis = _with_sessions(axis, slots, timeline, hints)
        ticks = axis.ticks(slots)
        steps = ticks[timeline.pairs[1]] - ticks[timeline.pairs[0]]
        if hints.is_step_unknown and not hints.sparse and np.sum(steps == 1) < _REGULAR_SHARE * np.sum(steps > 0):
            continue
        ticks = timeline.by_row(ticks)
        cells = int((ticks[timeline.firsts + timeline.lengths - 1] - ticks[timeline.firsts] + 1).sum())
        if cells > hints.grid_allowance(len(ticks)):
            raise timeline.too_sparse(ticks, cells)
        relay(notes)
        _describe(axis, slots, timeline)
        if hints.is_step_unknown and not len(steps):
            note("step_assumed", frequency=axis.frequency)
        return axis, ticks
    raise timeline.irregular(hints.like.frequency if hints.like else hints.freq)


def _refuse_mixed_steps(timeline: Timeline, hints: Hints) -> None:
    if hints.freq is not None or hints.sparse:
        return
    if hints.like is None:
        timeline.refuse_mixed_steps()
    elif hints.all_times is not None:  # the denser series may be in another part of the data
        rule = hints.like.rule
        timeline.refuse_mixed_steps(rule.size if isinstance(rule, Fixed) else rule.days * rule.day)


def _axes(timeline: Timeline, n_series: int, hints: Hints) -> Iterator[Axis]:
    """The axes that hold every time, likeliest first: those that hold them exactly, then those that lie near."""
    like = hints.like
    for encoding, rule in [] if like and like.snaps else _candidates(timeline, hints, exact=True):
        if (phases := _exact_phases(timeline, rule, encoding, hints.all_times)) is not None:
            phase = np.full(n_series, phases[0])
            phase[timeline.series[timeline.firsts]] = phases
            yield Axis(rule, encoding, phase)
    if not isinstance(timeline.distinct, pd.DatetimeIndex):
        return
    for encoding, rule in _candidates(timeline, hints, exact=False):
        stamps = encoding.stamps(timeline.distinct)
        phase = like.phase[:1] if like else snapping.likely_phase(rule, stamps)
        is_close = snapping.are_close(snapping.offsets_from(rule, stamps, phase), grid_is_known=like is not None)
        if is_close and not timeline.share_a_slot(rule.nearest_slots(stamps, phase)):
            yield Axis(rule, encoding, np.repeat(phase, n_series), snaps=True)


def _candidates(timeline: Timeline, hints: Hints, exact: bool) -> Iterator[tuple[Encoding, Rule]]:
    if hints.like:
        yield hints.like.encoding, hints.like.rule
        return
    freq = hints.freq
    if freq is None and isinstance(timeline.distinct, pd.PeriodIndex) and not len(timeline.pairs[0]):
        freq = timeline.distinct.freq
    for encoding in timeline.encodings:
        if freq is not None:
            rules = _given_rules(timeline, encoding, freq)
        else:
            rules = _exact_rules(timeline, encoding, hints.sparse) if exact else _rough_rules(timeline, encoding)
        yield from ((encoding, rule) for rule in rules)


def _given_rules(timeline: Timeline, encoding: Encoding, freq: Any) -> Iterator[Rule]:
    rules = aliases.rules_for(freq, encoding)
    yield from rules
    if isinstance(rules[0], DaysOfMonth):
        yield from days_of_month_rules(_dates(timeline, encoding), 2, encoding.day)


def _exact_rules(timeline: Timeline, encoding: Encoding, sparse: bool) -> Iterator[Rule]:
    day, steps = encoding.day, timeline.steps(encoding)
    step = commonest(steps)
    on_a_weekday: list[Rule] = []
    if day and steps.min() >= _SHORTEST_MONTH * day:
        months = _in_months(steps, day)
        on_a_date, *on_a_weekday = aliases.monthly_rules(commonest(months), day)
        yield on_a_date
        yield Monthly(int(np.gcd.reduce(months)), day)  # rows in some months of each year, or sparse ones
    yield Fixed(step, day)
    if day and step > day:
        yield from uneven_rules(_dates(timeline, encoding), day)
    yield from on_a_weekday
    if day < step < 7 * day:  # Mondays, Wednesdays and Fridays are days with closures, though mostly two days apart
        yield Fixed(day, day)
    if sparse:
        yield Fixed(int(np.gcd.reduce(steps)), day)


def _rough_rules(timeline: Timeline, encoding: Encoding) -> Iterator[Rule]:
    day, steps = encoding.day, timeline.steps(encoding)
    typical = float(np.median(steps))
    if typical >= _SHORTEST_MONTH * day:
        yield Monthly(commonest(np.maximum(_in_months(steps, day), 1)), day)
    elif typical > day:
        yield from uneven_rules(_dates(timeline, encoding), day)
    yield from snapping.round_rules(typical, day)


def _in_months(steps: Ints, day: int) -> Ints:
    return np.rint(steps / day / (YEAR_DAYS / 12)).astype(np.int64)


def _dates(timeline: Timeline, encoding: Encoding) -> Ints:
    return np.unique(encoding.stamps(timeline.distinct) // encoding.day)


def _exact_phases(timeline: Timeline, rule: Rule, encoding: Encoding, all_times: pd.Index | None) -> Ints | None:
    """One phase for all series, else one for each, or None if some time is off the rule's grid."""
    stamps = encoding.stamps(timeline.distinct)
    slots = rule.slots(stamps)
    slack = _HOLIDAY_SHIFT * rule.day if isinstance(rule, Monthly) and rule.weekday else 0
    on_wall_clock = encoding.zone is not None and encoding.on_wall_clock
    if (slack or on_wall_clock or isinstance(timeline.distinct, pd.PeriodIndex)) and timeline.share_a_slot(slots):
        return None

    def fit(expected: Ints, stamps: Ints) -> bool:
        off = np.abs(expected - stamps) > slack
        if on_wall_clock and off.any():  # a time that the clocks skipped is written as the one after it
            return bool((encoding.stamps(encoding.times(expected[off])) == stamps[off]).all())
        return not off.any() and (not slack or np.mean(expected == stamps) >= _UNMOVED_SHARE)

    phases = rule.phases(stamps if all_times is None else encoding.stamps(all_times), np.zeros(1, np.int64))
    if fit(rule.stamps(slots, phases), stamps):
        return phases
    if timeline.is_single:
        return None
    stamps, slots = timeline.by_row(stamps), timeline.by_row(slots)
    phases = rule.phases(stamps, timeline.firsts)
    return phases if fit(rule.stamps(slots, np.repeat(phases, timeline.lengths)), stamps) else None


def _with_sessions(axis: Axis, slots: Ints, timeline: Timeline, hints: Hints) -> Axis:
    freq, like = hints.freq, hints.like
    weekdays = aliases.skips_weekends(freq) if axis.is_dated else False
    if not _may_have_closed_times(axis, hints, weekdays):
        return axis
    has_value = np.zeros(len(slots), bool)
    has_value[timeline.code if timeline.observed.all() else timeline.code[timeline.observed]] = True
    if weekdays and len(weekend := np.flatnonzero(has_value & (calendars.weekday(axis.clock(slots)[0]) >= 5))):
        raise DataError(
            f"freq={freq!r} skips weekends, but {spell(timeline.distinct[weekend[0]])} has a value. Omit freq=."
        )

    elsewhere = slots[:0]
    if hints.all_times is not None:
        elsewhere = axis.slots(hints.all_times)
    elif like and like.sessions and hints.known_until is None:
        elsewhere = like.sessions.in_season(axis.clock)
    observed = np.sort(np.append(elsewhere, slots[has_value]))
    observed = observed[run_starts(observed)]
    span = max(slots.max(), observed[-1]) - min(slots.min(), observed[0])
    if span > _CLOSED_SPAN * hints.grid_allowance(len(slots) + len(elsewhere)):
        raise timeline.too_sparse(timeline.by_row(slots), int(span))
    last = int(observed[-1])
    if hints.known_until is not None:
        observed = observed[observed <= axis.slots(pd.Index([hints.known_until]))[0]]

    seasonal = freq is None and not hints.sparse
    sessions = infer_sessions(observed, axis.clock, axis.slots_per_day, hints.calendar, weekdays, seasonal)
    if sessions is None:
        return axis
    sessions = replace(sessions, slots=sessions.through(last, axis.clock))
    if like and like.sessions:
        sessions = replace(sessions, first_tick=-int(np.searchsorted(sessions.slots, like.sessions.slots[0])))
    return replace(axis, sessions=sessions)


def _may_have_closed_times(axis: Axis, hints: Hints, weekdays: bool) -> bool:
    if not axis.is_dated or (hints.like and hints.like.sessions is None and hints.known_until is None):
        return False
    if not axis.slots_per_day:  # only whole months can be closed
        return hints.freq is None and not hints.sparse and 1 < axis.rule.days < YEAR_DAYS / 2
    if weekdays or (hints.calendar and not hints.sparse):
        return True
    every_day = hints.freq is not None and axis.slots_per_day == 1
    return not (every_day or hints.sparse)


def _describe(axis: Axis, slots: Ints, timeline: Timeline) -> None:
    rule, encoding = axis.rule, axis.encoding
    if axis.snaps:
        moves = np.abs(encoding.stamps(timeline.distinct) - rule.stamps(slots, axis.phase[:1]))
        farthest = int(moves.argmax())
        time, by = spell(timeline.distinct[farthest]), encoding.duration(int(moves[farthest]))
        if rows := int(np.count_nonzero(timeline.by_row(moves))):
            note("times_snapped", rows=rows, farthest=time, by=by)
    elif isinstance(rule, Monthly) and rule.weekday:
        note("weekday_of_month", which=rule.weekday)
    if isinstance(rule, Fiscal):
        note("fiscal_calendar", weeks=rule.weeks, has_week_53=rule.anchor is not None)
    if encoding.home:
        note("clock_changes", zone=str(encoding.home))
