"""Put covariates, and their future values, in the panel's cells."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from tsforecast.core.panel import Covariates, Panel, fill
from tsforecast.data.tables import values
from tsforecast.data.tables.columns import find
from tsforecast.data.tables.rows import labels_of
from tsforecast.data.tables.shapes import as_frame
from tsforecast.data.tables.times import times_like
from tsforecast.support.arrays import Floats, Ints
from tsforecast.support.errors import DataError, listing
from tsforecast.support.notes import note
from tsforecast.time import calendars
from tsforecast.time.axis import spell

if TYPE_CHECKING:
    from tsforecast.data.tables.dataset import Dataset


def attach(dataset: Dataset, place: values.Place) -> Panel:
    """The panel with its covariates. Within the history, an empty cell takes the value before it."""
    panel, columns, calendar = dataset.panel, dataset.columns, dataset.options.get("calendar")
    if not (columns.past or columns.known or columns.static or calendar):
        return panel
    rows = np.flatnonzero(dataset.cells >= 0)
    series = panel.cell_series()
    stops = np.zeros(panel.n_series, np.int64)
    stops[panel.series] = panel.stop
    in_history = np.arange(len(series)) < stops[series]

    def spread_out(names: list[Any]) -> Covariates:
        labels, matrix = values.encode(dataset.table, names, dataset.categories, place)
        cells = np.full((len(labels), len(panel.values)), np.nan)
        cells[:, dataset.cells[rows]] = matrix[:, rows]
        for column in cells:
            column[in_history] = fill(column, panel.bounds, 1)[in_history]
        return Covariates(labels, cells)

    history = rows[in_history[dataset.cells[rows]]]
    if gappy := [name for name in (*columns.past, *columns.known) if dataset.table[name].iloc[history].isna().any()]:
        note("covariates_filled", columns=listing(map(repr, gappy)))
    known = spread_out(columns.known)
    if calendar and (holiday := _holidays(panel, series, calendar)) is not None:
        known = Covariates((*known.names, f"{calendar}_holiday"), np.vstack([known.values, holiday]))
    return replace(panel, past=spread_out(columns.past), known=known, static=_static(dataset, rows, series, place))


def join_future(dataset: Dataset, future: Any, horizon: int) -> Panel:
    panel, columns = dataset.panel, dataset.columns
    if not columns.known:
        if future is not None:
            raise DataError("future= holds the values of known covariates, but known= names none. Pass known= too.")
        return panel
    known = panel.known.values.copy()
    if future is not None:
        cells, matrix = _future_cells(dataset, future)
        known[: len(matrix), cells] = matrix
    missing = np.isnan(known[:, panel.stop[:, None] + np.arange(horizon)])
    if missing.any():
        rows, steps = np.nonzero(missing.any(axis=0))
        steps = steps[rows == rows[0]]
        times = panel.axis.times(panel.origin[rows[0]] + 1 + steps, np.full(len(steps), panel.series[rows[0]]))
        names = listing(np.array(panel.known.names)[missing.any(axis=(1, 2))])
        raise DataError(
            f"Future values of {names} are missing for {panel.name(rows)}{', first' if rows[0] != rows[-1] else ''} at "
            f"{listing(map(spell, times), most=10)}. Pass future= with a row for each time to forecast."
        )
    return replace(panel, known=Covariates(panel.known.names, known))


def _future_cells(dataset: Dataset, future: Any) -> tuple[Ints, Floats]:
    panel, columns = dataset.panel, dataset.columns
    frame = as_frame(future)
    if frame.index.name is not None and frame.index.name in columns.ids and frame.index.name not in frame:
        frame = frame.reset_index()
    if not any(str(name).casefold() == str(columns.time).casefold() for name in frame):
        if isinstance(frame.index, pd.RangeIndex) and panel.axis.is_dated:
            raise DataError(f"future= needs the time column {columns.time!r}, so that its rows can be matched.")
        frame = frame.rename_axis(columns.time).reset_index()
    names = list(dict.fromkeys([columns.time, *columns.ids, *columns.known]))
    try:
        frame = frame[find(frame, names, "known")].set_axis(names, axis=1)
    except DataError:
        raise DataError(f"future= needs the columns {names}, but has {list(frame.columns)}.") from None
    frame = frame.dropna(subset=[columns.time])
    if frame.empty:
        raise DataError("future= has no rows with a time. Give it a row for each time to forecast.")
    times = times_like(frame[columns.time], panel.axis.encoding, f"The column {columns.time!r} of future=")
    series = np.zeros(len(frame), np.int64)
    if panel.labels is not None:
        series = panel.labels.get_indexer(labels_of(frame[columns.ids]))
    ticks, exact = panel.axis.locate(times, series)
    cells = ticks - panel.first_tick[series] + panel.bounds[series]
    stops = np.full(panel.n_series, len(panel.values))
    stops[panel.series] = panel.stop
    rows = np.flatnonzero(exact & (series >= 0) & (cells >= stops[series]) & (cells < panel.bounds[series + 1]))
    if len(repeated := rows[pd.Index(cells[rows]).duplicated()]):
        raise DataError(f"future= has more than one row for {spell(frame[columns.time].iloc[repeated[0]])}. Keep one.")
    for name in columns.known:
        if (labels := dataset.categories[name]) is not None and (values.codes(frame[name], labels)[rows] < 0).any():
            note("new_categories", column=name)
    matrix = values.encode(
        frame, columns.known, dataset.categories, lambda row: f"the row of future= for {spell(times[row])}"
    )[1]
    return cells[rows], matrix[:, rows]


def _static(dataset: Dataset, rows: Ints, cell_series: Ints, place: values.Place) -> Covariates:
    names, matrix = values.encode(dataset.table, dataset.columns.static, dataset.categories, place)
    series = cell_series[dataset.cells[rows]]
    static = np.full((len(names), dataset.panel.n_series), np.nan)
    for name, column, result in zip(names, matrix[:, rows], static, strict=True):
        given = ~np.isnan(column)
        result[series[given]] = column[given]
        if len(changed := np.flatnonzero(given & (result[series] != column))):
            raise DataError(
                f"The static column {name!r} changes within a series, at {place(rows[changed[0]])}. "
                "Pass it as past= or known= instead."
            )
    return Covariates(names, static)


def _holidays(panel: Panel, series: Ints, calendar: str) -> Floats | None:
    """1 in the cells that fall on a holiday, or None if no holiday is on the axis."""
    axis = panel.axis
    if not axis.is_dated or axis.rule.days > 1:
        calendars.holidays_between(calendar, 0, 0)  # a wrong code is an error here too
        note("calendar_unused", calendar=calendar)
        return None
    ticks = np.arange(len(series)) + (panel.first_tick - panel.bounds[:-1])[series]
    days = axis.local(ticks, series).astype("M8[D]").astype(np.int64)
    holiday = np.isin(days, list(calendars.holidays_between(calendar, int(days.min()), int(days.max()))))
    return holiday.astype(float) if holiday.any() or not (axis.sessions and axis.sessions.calendar) else None
