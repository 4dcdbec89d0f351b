"""Put covariates, and their future values, in the panel's cells."""

from collections.abc import Hashable
from dataclasses import replace
from typing import Any, Protocol

import numpy as np
import pandas as pd

from tsforecast.core.panel import Covariates, Panel, fill
from tsforecast.data.tables import values
from tsforecast.data.tables.columns import Columns, DataOptions, find
from tsforecast.data.tables.rows import labels_of
from tsforecast.data.tables.shapes import as_frame
from tsforecast.data.tables.special_days import with_special_days
from tsforecast.data.tables.times import times_like
from tsforecast.support.arrays import Floats, Ints
from tsforecast.support.errors import DataError, listing
from tsforecast.support.notes import note
from tsforecast.time.axis import spell


class Dataset(Protocol):
    """What is read here of `dataset.Dataset`, which is built on this module."""

    @property
    def panel(self) -> Panel: ...
    @property
    def table(self) -> pd.DataFrame: ...
    @property
    def cells(self) -> Ints: ...
    @property
    def columns(self) -> Columns: ...
    @property
    def categories(self) -> dict[Hashable, pd.Index | None]: ...
    @property
    def options(self) -> DataOptions: ...


def attach(dataset: Dataset, place: values.Place) -> Panel:
    """The panel with its covariates, holidays and events."""
    options = dataset.options
    return with_special_days(_with_columns(dataset, place), options.get("calendar"), options.get("events"))


def _with_columns(dataset: Dataset, place: values.Place) -> Panel:
    """Within the history, an empty cell takes the value before it."""
    panel, columns = dataset.panel, dataset.columns
    if not (columns.past or columns.known or columns.static):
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
    past, known = spread_out(columns.past), spread_out(columns.known)
    return replace(panel, past=past, known=known, static=_static(dataset, rows, series, place))


def join_future(dataset: Dataset, future: Any, horizon: int) -> Panel:
    """The panel with the known covariates of `future`, which must cover `horizon` steps after each row."""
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
    """The cells that `future` fills, and their (covariates, cells) values."""
    panel, columns = dataset.panel, dataset.columns
    frame = _future_table(dataset, future)
    times = times_like(frame[columns.time], panel.axis.encoding, f"The column {columns.time!r} of future=")
    stops = np.full(panel.n_series, len(panel.values))
    stops[panel.series] = panel.stop
    if panel.labels is not None and columns.ids[0] in frame:
        rows, series = np.arange(len(frame)), panel.labels.get_indexer(labels_of(frame[columns.ids]))
    else:  # each row is for every series
        ticks = panel.axis.locate(times, np.zeros(len(times), np.int64))[0]
        last_ticks = panel.first_tick + np.diff(panel.bounds)
        coming = np.flatnonzero((ticks >= panel.origin.min()) & (ticks <= last_ticks[panel.series].max()))
        rows, series = np.tile(coming, len(panel)), np.repeat(panel.series, len(coming))
    if not len(rows):
        return rows, np.empty((0, 0))
    ticks, exact = panel.axis.locate(times[rows], series)
    cells = ticks - panel.first_tick[series] + panel.bounds[series]
    is_ahead = exact & (series >= 0) & (cells >= stops[series]) & (cells < panel.bounds[series + 1])
    rows, cells = rows[is_ahead], cells[is_ahead]
    if len(repeated := rows[pd.Index(cells).duplicated()]):
        lacks_ids = columns.ids and columns.ids[0] not in frame
        advice = f"Keep one, or add the id column {listing(map(repr, columns.ids))}." if lacks_ids else "Keep one."
        raise DataError(f"future= has more than one row for {spell(frame[columns.time].iloc[repeated[0]])}. {advice}")
    for name in columns.known:
        if (labels := dataset.categories[name]) is not None and (values.codes(frame[name], labels)[rows] < 0).any():
            note("new_categories", column=name)
    matrix = values.encode(
        frame, columns.known, dataset.categories, lambda row: f"the row of future= for {spell(times[row])}"
    )[1]
    return cells, matrix[:, rows]


def _future_table(dataset: Dataset, future: Any) -> pd.DataFrame:
    """The time, the known covariates, and the ids unless it has none, all named as in the data."""
    columns, frame = dataset.columns, as_frame(future)
    if frame.index.name is not None and frame.index.name in columns.ids and frame.index.name not in frame:
        frame = frame.reset_index()
    if not has_any(frame, [columns.time]):
        if isinstance(frame.index, pd.RangeIndex) and dataset.panel.axis.is_dated:
            raise DataError(f"future= needs the time column {columns.time!r}, so that its rows can be matched.")
        frame = frame.rename_axis(columns.time).reset_index()
    ids = columns.ids if has_any(frame, columns.ids) else []
    names = list(dict.fromkeys([columns.time, *ids, *columns.known]))
    try:
        frame = frame[find(frame, names, "known")].set_axis(names, axis=1)
    except DataError:
        raise DataError(f"future= needs the columns {names}, but has {list(frame.columns)}.") from None
    frame = frame.dropna(subset=[columns.time])
    if frame.empty:
        raise DataError("future= has no rows with a time. Give it a row for each time to forecast.")
    return frame


def has_any(frame: pd.DataFrame, names: list[Hashable]) -> bool:
    """Whether any of the names is a column, whatever its case."""
    return bool({str(name).strip().casefold() for name in frame} & {str(name).strip().casefold() for name in names})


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
