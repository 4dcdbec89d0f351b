"""Place a table's rows in the cells of a panel."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from tsforecast.core.panel import Panel
from tsforecast.data.tables import absent, ignored, starts
from tsforecast.data.tables.columns import DataOptions
from tsforecast.data.tables.rows import Rows, labels_of
from tsforecast.support.arrays import Bools, Ints, ranges, run_starts
from tsforecast.support.errors import DataError
from tsforecast.support.notes import note
from tsforecast.time.axis import Axis, spell, spell_each
from tsforecast.time.frequency import Hints, infer_axis
from tsforecast.time.timeline import Irregular, Timeline

_SHORTEST_SALES_STEP = 1 / 24  # days; scattered times on any finer grid are a log of events


@dataclass(frozen=True)
class Decisions:
    """How a table was understood, where the options left it open. None is not decided yet.

    known_until: the latest time whose rows may inform the closed times and `zeros`, as in a backtest.
    """

    zeros: bool | None = None
    shared_start: bool | None = None
    known_until: Any = None


@dataclass(frozen=True)
class Schedule:
    """When each series is forecast. The arrays have an entry for each series number.

    origin: the tick after which its forecast starts. ended: whether it needs no forecast, having long been silent.
    """

    decisions: Decisions
    origin: Ints
    ended: Bools
    keeps_ended: bool
    closures: absent.Closures | None

    def extended(self, panel: Panel) -> Panel:
        """The panel's rows, continued with a gap up to their origins if they have the cells for it."""
        stop = panel.stop + self.origin[panel.series] - panel.origin
        return panel.cut(np.arange(len(panel)), np.minimum(stop, panel.bounds[panel.series + 1]))


@dataclass(frozen=True)
class Layout:
    """`cells` gives each row its cell in the panel, or -1. Each row of the panel stops at its last value."""

    panel: Panel
    cells: Ints
    schedule: Schedule


def lay_out(
    rows: Rows, options: DataOptions, hints: Hints, decisions: Decisions, reach: int, has_known: bool
) -> Layout:
    """Give each series its cells. If it is to be forecast `reach` steps, known covariates get room for those too."""
    axis, ticks, zeros = _axis(rows, hints, decisions)
    if axis.is_dated and hints.freq is None:
        note("step", frequency=axis.frequency)
    axis.refuse_overflow(int(ticks.max()) + reach)
    is_open = _on_the_axis(rows, axis, decisions)
    present = rows.observed & is_open
    usable = present & ~rows.ignored
    latest = int(ticks[present].max() if hints.all_times is None else axis.ticks(axis.slots(hints.all_times)).max())
    schedule = _schedule(rows, ticks, present, axis, latest, options, replace(decisions, zeros=zeros), reach > 0)

    first_tick, last_tick = _ends(rows.series, ticks, usable, rows.n_series)
    numbers = np.flatnonzero(last_tick >= first_tick)
    has_room = np.ones(rows.n_series, bool) if schedule.keeps_ended else ~schedule.ended
    end = _ends(rows.series, ticks, None, rows.n_series)[1]
    end = np.where(has_room & bool(reach or zeros), np.maximum(end, schedule.origin), end)
    sizes = np.zeros(rows.n_series, np.int64)
    sizes[numbers] = (
        (end - first_tick)[numbers] + 1 + (reach if has_known or hints.calendar or "events" in options else 0)
    )
    bounds = np.append(0, np.cumsum(sizes))
    offset = bounds[:-1] - first_tick  # from a series' ticks to its cells
    cells = offset[rows.series]
    cells += ticks
    if len(cells) == bounds[-1] and usable.all() and (cells[1:] > cells[:-1]).all():  # the rows are the cells
        flat = rows.target.copy()
    else:
        flat = np.full(bounds[-1], np.nan)
        flat[cells[usable]] = rows.target[usable]
        # The covariates of a closed day must not pass for those of the next session.
        cells[~is_open | (cells < bounds[rows.series]) | (cells >= bounds[rows.series + 1])] = -1
    stop = (offset + last_tick + 1)[numbers]
    panel = Panel(flat, numbers, bounds[numbers], stop, bounds, first_tick, axis, labels=labels_of(rows.ids))
    if panel.has_gaps:
        panel = _with_gaps_settled(panel, rows, cells, schedule, reach > 0, has_known, options.get("absent") is None)
    return Layout(panel, cells, schedule)


def _axis(rows: Rows, hints: Hints, decisions: Decisions) -> tuple[Axis, Ints, bool]:
    """The axis, each row's tick, and whether a step with no row is a zero."""
    timeline = Timeline(rows.times, rows.series, rows.observed, rows.name)

    def are_zeros(ticks: Ints) -> bool:
        if decisions.zeros is not None:
            return decisions.zeros
        known: Any = slice(None) if decisions.known_until is None else rows.times <= decisions.known_until
        return bool(len(ticks[known])) and absent.are_zeros(rows.series[known], ticks[known], rows.target[known])

    try:
        axis, ticks = infer_axis(timeline, rows.n_series, hints)
    except Irregular as irregular:
        if decisions.zeros is not None or hints.sparse:
            raise
        try:  # a slow seller has too few rows to show its step in the usual way
            axis, ticks = infer_axis(timeline, rows.n_series, replace(hints, sparse=True))
        except DataError:
            raise irregular from None
        if 0 < axis.rule.days < _SHORTEST_SALES_STEP or not are_zeros(ticks):
            raise
    return axis, ticks, are_zeros(ticks)


def _on_the_axis(rows: Rows, axis: Axis, decisions: Decisions) -> Bools:
    """Whether each row is at an open time. One with a value is not only if the calendar was settled before it."""
    is_open = np.ones(len(rows.series), bool)
    doubtful = (
        ~rows.observed if decisions.known_until is None else ~rows.observed | (rows.times > decisions.known_until)
    )
    if axis.sessions is None or not doubtful.any():
        return is_open
    slots = axis.slots(rows.times[doubtful])
    is_open[doubtful] = axis.ticks(slots) == axis.ticks(slots, "right")
    if len(lost := np.flatnonzero(rows.observed & ~is_open)):
        note("later_open_times", rows=len(lost), first=spell(rows.times[lost].min()))
    return is_open


def _ends(series: Ints, ticks: Ints, among: Bools | None, n_series: int) -> tuple[Ints, Ints]:
    """Each series' first and last tick among some rows; 0 and -1 if it has none."""
    if among is not None and not among.all():
        series, ticks = series[among], ticks[among]
    firsts = run_starts(series)
    first, last = np.zeros(n_series, np.int64), np.full(n_series, -1)
    first[series[firsts]] = ticks[firsts]
    last[series[firsts]] = ticks[np.append(firsts[1:], len(series)) - 1]
    return first, last


def _schedule(
    rows: Rows,
    ticks: Ints,
    present: Bools,
    axis: Axis,
    latest: int,
    options: DataOptions,
    decisions: Decisions,
    forecasting: bool,
) -> Schedule:
    first, last = _ends(rows.series, ticks, present, rows.n_series)
    has_rows = last >= first
    active: Any = present & (rows.target != 0) if decisions.zeros else present
    active = slice(None) if active.all() else active
    ended = starts.have_ended(axis, rows.series[active], ticks[active], latest, rows.n_series)
    shared = decisions.shared_start
    if shared is None:
        shared = axis.is_dated and (bool(decisions.zeros) or starts.end_together(last[has_rows], ended[has_rows]))
    closures = None
    # With freq=, a time that all the series lack is on the axis too, and that is no closure of any one of them.
    may_close = decisions.zeros or (
        options.get("absent") is None and (options.get("freq") is None or rows.n_series > 1)
    )
    if forecasting and may_close and rows.are_numbers:
        closures = absent.find_closures(
            axis, rows.series[active], ticks[active], rows.target[active], are_sales=bool(decisions.zeros)
        )
    keeps_ended = bool(decisions.zeros) or options.get("start") == "shared"
    origin = np.full(rows.n_series, latest) if shared else last
    return Schedule(replace(decisions, shared_start=shared), origin, ended & shared, keeps_ended, closures)


def _with_gaps_settled(
    panel: Panel, rows: Rows, cells: Ints, schedule: Schedule, forecasting: bool, has_known: bool, inferred: bool
) -> Panel:
    """The panel with zeros in the steps that have no row, if that is what they mean. Notes the gaps that remain."""
    has_row, is_ignored = np.zeros((2, len(panel.values) + 1), bool)  # the last entry takes the rows with no cell
    has_row[cells] = True
    is_ignored[cells[rows.ignored]] = True
    zeros = schedule.decisions.zeros
    stop = panel.stop + (schedule.origin[panel.series] - panel.origin if zeros else 0)
    empty = ranges(panel.start, stop - panel.start)
    empty = empty[np.isnan(panel.values[empty])]
    series = panel.series_of(empty)
    ticks = empty + (panel.first_tick - panel.bounds[:-1])[series]
    is_gap = ~is_ignored[empty]
    if rows.stretches and len(empty):
        is_gap &= ~ignored.in_any(rows.stretches, panel.axis.times(ticks, series))

    if zeros and (is_zero := is_gap & ~has_row[empty]).any():
        values = panel.values.copy()
        values[empty[is_zero]] = 0
        seen = np.flatnonzero(~np.isnan(values))
        panel = replace(panel.with_values(values), stop=seen[np.searchsorted(seen, stop) - 1] + 1)
        if inferred:
            numbers, steps = np.unique(series[is_zero], return_counts=True)
            note("absent_are_zeros", _labels(panel, numbers), steps=steps)
        is_gap &= ~is_zero & (empty < panel.stop[np.searchsorted(panel.series, series)])
    if schedule.closures is not None:
        is_gap &= ~schedule.closures.at(panel.axis, series, ticks)
    if is_gap.any():
        numbers, firsts, steps = np.unique(series[is_gap], return_index=True, return_counts=True)
        first = spell_each(panel.axis.times(ticks[is_gap][firsts], numbers))
        note("gaps", _labels(panel, numbers), steps=steps, first=first, forecasting=forecasting)

    after_origin = panel.stop + np.maximum(schedule.origin[panel.series] - panel.origin, 0)
    trailing = has_row[np.minimum(after_origin, len(panel.values))] & (after_origin < panel.bounds[panel.series + 1])
    if trailing.any() and forecasting and not has_known:
        note("trailing_empty_rows", panel.ids(trailing))
    return panel


def _labels(panel: Panel, numbers: Ints) -> pd.Index | None:
    return None if panel.labels is None else panel.labels[numbers]
