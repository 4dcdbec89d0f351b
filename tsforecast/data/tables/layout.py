"""Place a table's rows in the cells of a panel."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from tsforecast.core.panel import Panel
from tsforecast.data.tables import absent, ignored
from tsforecast.data.tables.columns import DataOptions
from tsforecast.data.tables.rows import Rows, labels_of
from tsforecast.data.tables.schedule import Decisions, Schedule, find_schedule
from tsforecast.support.arrays import Bools, Ints, ranges
from tsforecast.support.errors import DataError
from tsforecast.support.notes import note
from tsforecast.time.axis import Axis, spell, spell_each
from tsforecast.time.frequency import Hints, infer_axis
from tsforecast.time.timeline import Irregular, Timeline

_SHORTEST_SALES_STEP = 1 / 24  # days; scattered times on any finer grid are a log of events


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
    is_open = _on_the_axis(rows, axis, decisions.known_until)
    present = rows.observed & is_open
    if hints.all_times is None:
        all_ticks = ticks if present.all() else ticks[present]
    else:
        all_ticks = axis.ticks(axis.slots(hints.all_times))
    schedule = find_schedule(rows, ticks, present, axis, all_ticks, options, replace(decisions, zeros=zeros))

    last_tick = rows.ends(ticks)[1]
    if reach or zeros:
        is_forecast = schedule.keeps_ended | ~schedule.ended
        last_tick = np.where(is_forecast, np.maximum(last_tick, schedule.origin), last_tick)
    if has_known or hints.calendar or options.get("events") is not None:
        last_tick = last_tick + reach
    panel, cells = _placed(rows, ticks, is_open, last_tick, axis)
    if panel.has_gaps:
        panel = _with_gaps_settled(panel, rows, cells, schedule, options, forecasting=reach > 0)
        if reach and not has_known:  # otherwise such rows are there to hold the covariates
            _note_trailing_rows(schedule.extended(panel), cells)
    return Layout(panel, cells, schedule)


def _placed(rows: Rows, ticks: Ints, is_open: Bools, last_tick: Ints, axis: Axis) -> tuple[Panel, Ints]:
    """A panel in which each series has the cells from its first usable value to `last_tick`, and each row's cell."""
    usable = rows.observed & is_open & ~rows.ignored
    first_tick, last_value = rows.ends(ticks, usable)
    has_values = last_value >= first_tick
    bounds = np.append(0, np.cumsum(np.where(has_values, last_tick - first_tick + 1, 0)))
    offset = bounds[:-1] - first_tick  # from a series' ticks to its cells
    cells = offset[rows.series]
    cells += ticks
    if len(cells) == bounds[-1] and usable.all() and (cells[1:] > cells[:-1]).all():  # the rows are the cells
        flat = rows.target.copy()
    else:
        flat = np.full(bounds[-1], np.nan)
        flat[cells[usable]] = rows.target[usable]
    if not usable.all():  # the covariates of a closed day must not pass for those of the next session
        cells[~is_open | (cells < bounds[rows.series]) | (cells >= bounds[rows.series + 1])] = -1
    series = np.flatnonzero(has_values)
    stop = (offset + last_value + 1)[series]
    return Panel(flat, series, bounds[series], stop, bounds, first_tick, axis, labels=labels_of(rows.ids)), cells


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


def _on_the_axis(rows: Rows, axis: Axis, known_until: Any) -> Bools:
    """Whether each row is at an open time. One with a value always is, unless the calendar was settled before it."""
    is_open, doubtful = np.ones(len(rows.series), bool), ~rows.observed
    if known_until is not None:
        doubtful |= rows.times > known_until
    if axis.sessions is None or not doubtful.any():
        return is_open
    slots = axis.slots(rows.times[doubtful])
    is_open[doubtful] = axis.ticks(slots) == axis.ticks(slots, "right")
    if len(lost := np.flatnonzero(rows.observed & ~is_open)):
        note("later_open_times", rows=len(lost), first=spell(rows.times[lost].min()))
    return is_open


def _with_gaps_settled(
    panel: Panel, rows: Rows, cells: Ints, schedule: Schedule, options: DataOptions, forecasting: bool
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
        if options.get("absent") is None:
            numbers, steps = np.unique(series[is_zero], return_counts=True)
            note("absent_are_zeros", _labels(panel, numbers), steps=steps)
        is_gap &= ~is_zero & (empty < panel.stop[np.searchsorted(panel.series, series)])
    if schedule.closures is not None:
        is_gap &= ~schedule.closures.at(panel.axis, series, ticks)
    if is_gap.any():
        numbers, firsts, steps = np.unique(series[is_gap], return_index=True, return_counts=True)
        first = spell_each(panel.axis.times(ticks[is_gap][firsts], numbers))
        note("gaps", _labels(panel, numbers), steps=steps, first=first, forecasting=forecasting)
    return panel


def _note_trailing_rows(panel: Panel, cells: Ints) -> None:
    """Empty rows just after a series' origin may look like the end of its history, and are not."""
    trailing = np.isin(panel.stop, cells, kind="table") & (panel.stop < panel.bounds[panel.series + 1])
    if trailing.any():
        note("trailing_empty_rows", panel.ids(trailing))


def _labels(panel: Panel, numbers: Ints) -> pd.Index | None:
    return None if panel.labels is None else panel.labels[numbers]
