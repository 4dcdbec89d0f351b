"""Which series a forecast covers, and from when."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from tsforecast.core.panel import Panel
from tsforecast.data.tables.dataset import Dataset
from tsforecast.data.tables.launches import Launches, find_launches, listed_series, with_stand_ins
from tsforecast.data.tables.rows import labels_of
from tsforecast.support.arrays import Bools
from tsforecast.support.notes import note
from tsforecast.time.axis import spell_each


@dataclass(frozen=True)
class Ahead:
    """rows: what a model forecasts from. Each stops at its origin, perhaps in a gap, and has its future covariates.

    dataset: has a row for each series of the result: those of `rows`, then the `launches`.
    history: the dataset that was looked ahead from, which also has the series that were left out.
    """

    rows: Panel
    launches: Launches | None
    dataset: Dataset
    history: Dataset

    def closed(self, horizon: int) -> Bools:
        """(series of the result, horizon): the steps that are zero, as a series is closed or yet to be launched."""
        panel, closures = self.dataset.panel, self.dataset.schedule.closures
        ticks = panel.origin[:, None] + np.arange(1, horizon + 1)
        closed = np.zeros(ticks.shape, bool)
        if closures is not None:
            closed = closures.at(panel.axis, np.repeat(panel.series, horizon), ticks.ravel()).reshape(ticks.shape)
            if closed.any():
                note("closed_series", panel.ids(closed.any(axis=1)))
        if self.launches is not None and not panel.classes:
            closed[len(self.rows) :] = ticks[len(self.rows) :] < self.launches.first_tick[:, None]
        return closed


def look_ahead(dataset: Dataset, future: Any, horizon: int) -> Ahead:
    """Bring the series to their shared start, leave out those that have ended, and add those new in `future`."""
    columns = dataset.columns
    listed = listed_series(future, columns)
    rows = _to_forecast(dataset, future, listed)
    launches = None
    if listed is not None and len(rows):
        launches = find_launches(listed, rows, dataset.ids, columns, dataset.categories, horizon)
    if launches is not None and dataset.is_part:
        note("new_series_left_out", labels_of(launches.ids))
    if len(rows):  # without known covariates, future= may still name new series
        rows = replace(dataset, panel=rows).with_future(future if columns.known or not launches else None, horizon)
    if launches is None or dataset.is_part:
        return Ahead(rows, None, replace(dataset, panel=rows), dataset)
    note("new_series", labels_of(launches.ids))
    ids = pd.concat([dataset.ids, launches.ids], ignore_index=True)
    with_launches = replace(dataset, panel=with_stand_ins(rows, ids), ids=ids, n_new=len(launches.ids))
    return Ahead(rows, launches, with_launches, dataset)


def _to_forecast(dataset: Dataset, future: Any, listed: pd.DataFrame | None) -> Panel:
    panel, schedule = dataset.panel, dataset.schedule
    rows, ended = schedule.extended(panel), schedule.ended[panel.series]
    left_out = ended.copy()
    if schedule.keeps_ended and ended.any():
        if not dataset.columns.known or (future is not None and listed is None):
            left_out[:] = False
        elif listed is not None and panel.labels is not None:
            left_out &= ~panel.labels[panel.series].isin(labels_of(listed[dataset.columns.ids]))

    if left_out.any():
        last = spell_each(panel.axis.times(panel.origin[left_out], panel.series[left_out]))
        note("ended_left_out", panel.ids(left_out), last=last, may_force=not schedule.keeps_ended)
    if (ended & ~left_out).any():
        note("ended", panel.ids(ended & ~left_out))
    if (late := (rows.stop > panel.stop) & ~ended).any():
        note("starts_after_gap", panel.ids(late))
    if dataset.options.get("start") is None and panel.axis.is_dated and len(np.unique(rows.origin[~ended])) > 1:
        note("own_starts")
    return rows.take(~left_out) if left_out.any() else rows
