"""Series that are only in `future=`: who they are, what is known of them, and when they begin."""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from tsforecast.core.panel import Covariates, Panel
from tsforecast.data.tables import values
from tsforecast.data.tables.columns import Columns
from tsforecast.data.tables.rows import labels_of
from tsforecast.data.tables.shapes import as_frame
from tsforecast.data.tables.times import times_like
from tsforecast.support.arrays import Floats, Ints, ranges
from tsforecast.support.limits import MAX_CATEGORIES


@dataclass(frozen=True)
class Launches:
    """New series, which take the last numbers of a panel.

    first_tick: the first time that `future=` has for each.
    attributes: (all series, columns): the static columns and, where there are several, the id columns as 0 and 1.
    """

    ids: pd.DataFrame
    first_tick: Ints
    attributes: Floats


def listed_series(future: Any, columns: Columns) -> pd.DataFrame | None:
    """The rows of `future` with their ids and whichever of the time and static columns it has; None if it lacks ids."""
    if future is None or not columns.ids:
        return None
    frame = as_frame(future)
    frame = frame.reset_index() if frame.index.name is not None and frame.index.name not in frame else frame
    spelled = {str(name).strip().casefold(): name for name in frame}
    wanted = {name: str(name).strip().casefold() for name in (*columns.ids, columns.time, *columns.static)}
    table = pd.DataFrame({name: frame[spelled[key]].array for name, key in wanted.items() if key in spelled})
    return table.dropna(subset=columns.ids) if all(name in table for name in columns.ids) else None


def find_launches(
    listed: pd.DataFrame,
    panel: Panel,
    ids: pd.DataFrame,
    columns: Columns,
    categories: dict[Hashable, pd.Index | None],
    horizon: int,
) -> Launches | None:
    """The listed series that the panel lacks and that begin within the horizon."""
    assert panel.labels is not None
    listed = listed[panel.labels.get_indexer(labels_of(listed[columns.ids])) < 0]
    origin = int(panel.origin.max())
    ticks = np.full(len(listed), origin + 1)
    if columns.time in listed and len(listed := listed.dropna(subset=[columns.time])):
        times = times_like(listed[columns.time], panel.axis.encoding, f"The column {columns.time!r} of future=")
        ticks = panel.axis.locate(times, np.zeros(len(times), np.int64))[0]
    if not len(listed) or not (is_ahead := (ticks > origin) & (ticks <= origin + horizon)).any():
        return None

    listed = listed[is_ahead].reindex(columns=[*columns.ids, *[n for n in columns.static if n not in columns.ids]])
    groups = listed.groupby(columns.ids, observed=True)
    new = groups.first().reset_index()
    first_tick = pd.Series(ticks[is_ahead]).groupby(groups.ngroup().to_numpy()).min().to_numpy()
    static = values.encode(new, columns.static, categories, lambda _: "a row of future=")[1]
    known_static = panel.static.values.reshape(len(static), panel.n_series)
    attributes = [np.hstack([known_static, static]).T]
    if len(columns.ids) > 1:  # a new product in a known store is like that store's other products
        attributes += [_one_hot(pd.concat([ids[name], new[name]]), new[name]) for name in columns.ids]
    return Launches(new[columns.ids], first_tick, np.hstack(attributes))


def with_stand_ins(panel: Panel, ids: pd.DataFrame) -> Panel:
    """The panel, and a row for each further one of `ids`.

    Each borrows the history of a typical series. That says whether values are counts or have a floor, and is never
    forecast from or shown.
    """
    count = len(ids) - panel.n_series
    latest = np.flatnonzero(panel.origin == panel.origin.max())
    row = latest[np.argsort(panel.take(latest).moments().mean)[len(latest) // 2]]
    source = panel.series[row]
    size = panel.bounds[source + 1] - panel.bounds[source]
    cells = np.append(np.arange(len(panel.values)), ranges(np.full(count, panel.bounds[source]), np.full(count, size)))
    series = np.append(np.arange(panel.n_series), np.full(count, source))
    bounds = np.append(panel.bounds, panel.bounds[-1] + size * np.arange(1, count + 1))
    shift = bounds[panel.n_series : -1] - panel.bounds[source]

    def copied(covariates: Covariates, places: Ints) -> Covariates:
        return Covariates(covariates.names, covariates.values[:, places]) if covariates.names else covariates

    return replace(
        panel.with_values(panel.values[cells]),
        series=np.append(panel.series, np.arange(panel.n_series, len(ids))),
        start=np.append(panel.start, panel.start[row] + shift),
        stop=np.append(panel.stop, panel.stop[row] + shift),
        bounds=bounds,
        first_tick=panel.first_tick[series],
        axis=replace(panel.axis, phase=panel.axis.phase[series]),
        labels=labels_of(ids),
        past=copied(panel.past, cells),
        known=copied(panel.known, cells),
        static=copied(panel.static, series),
    )


def _one_hot(column: pd.Series, wanted: pd.Series) -> Floats:
    """A column for each label that series share, or only for the `wanted` ones if there are too many."""
    shared = column[column.duplicated()]
    labels = pd.Index((shared if shared.nunique() <= MAX_CATEGORIES else wanted).unique()[:MAX_CATEGORIES])
    return (labels.get_indexer(column)[:, None] == np.arange(len(labels))).astype(float)
