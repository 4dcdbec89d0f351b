"""Split a forecast into a base and the part due to each covariate and event, by forecasting again without them."""

from collections.abc import Callable, Hashable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from tsforecast.core.panel import Covariates, Panel
from tsforecast.data.tables.ahead import Ahead
from tsforecast.data.tables.dataset import Dataset
from tsforecast.evaluation.ahead import distribution_ahead
from tsforecast.evaluation.outputs import Outputs
from tsforecast.evaluation.paths import Paths
from tsforecast.evaluation.reconciliation import SummedPaths
from tsforecast.features.blocks import cell_block, row_mean, row_median
from tsforecast.support.arrays import Floats, Ints, ranges
from tsforecast.support.names import unused
from tsforecast.support.notes import quietly
from tsforecast.time.events import HOLIDAYS

_USUAL_STEPS = 10_000  # the latest of each series, over which a covariate's usual value is taken
_CHUNK_CELLS = 2_000_000


class _Driver(NamedTuple):
    """Something that moves the forecast. `remove` gives the panel in which it is at its usual value, or absent."""

    name: Hashable
    role: str
    remove: Callable[[Panel], Panel]


def explain(ahead: Ahead, paths: Paths, outputs: Outputs, forecast: Floats) -> dict[Any, Floats]:
    """`base` and each driver's part, all shaped like the (rows, horizon) `forecast`, to which they add up.

    The drivers are taken away one by one, in their order and again in reverse, and each gets the mean of its two
    changes. That is its Shapley value if no more than two drivers act together. A total's parts are its series' summed.
    """
    dataset, rows, fit, horizon = ahead.dataset, ahead.rows, paths.fit, forecast.shape[1]
    if rows.classes:
        raise ValueError(f"explain() splits a number, but {rows.target!r} holds classes.")

    def predict(panel: Panel) -> Floats:
        with quietly():
            distribution = distribution_ahead(fit, replace(ahead, rows=panel))
            point = outputs.bounded(distribution, dataset.panel, fit.traits, horizon).point
        return np.vstack([point, paths.summing @ point]) if isinstance(paths, SummedPaths) else point

    drivers = _drivers(dataset, rows)
    parts = np.zeros((len(drivers), *forecast.shape))
    read = [place for place, driver in enumerate(drivers) if driver.role in fit.traits.roles]
    orders = [read, read[::-1]] if len(read) > 1 else [read]
    whole = predict(rows) if read else forecast
    for order in orders:
        panel, before = rows, whole
        for place in order:
            panel = drivers[place].remove(panel)
            after = predict(panel)
            parts[place] += (before - after) / len(orders)
            before = after

    keys = [*dataset.columns.ids, dataset.columns.time]
    columns: dict[Any, Floats] = {"base": forecast - parts.sum(axis=0)}
    for driver, part in zip(drivers, parts, strict=True):
        columns[unused(driver.name, [*keys, *columns])] = part
    return columns


def _drivers(dataset: Dataset, rows: Panel) -> list[_Driver]:
    drivers = []
    for role in ("known", "past", "static"):
        first = 0
        for name in getattr(dataset.columns, role):
            labels = dataset.categories[name]
            places = first + np.arange(1 if labels is None else len(labels))
            drivers.append(_Driver(name, role, _at_usual_value(rows, role, places, is_category=labels is not None)))
            first += len(places)
    special = rows.special_days
    names = [event.name for event in special.events] + ([HOLIDAYS] if dataset.options.get("calendar") else [])
    return drivers + [_Driver(name, "known", _without_days(name)) for name in names]


def _at_usual_value(rows: Panel, role: str, places: Ints, is_category: bool) -> Callable[[Panel], Panel]:
    """The usual value is the median, or the commonest category: over a series' history, or over all series if static.

    A known covariate takes it in the future, and a past one throughout.
    """
    values, statistic = getattr(rows, role).values[places], row_mean if is_category else row_median
    if role == "static":
        usual = statistic(values[:, None, rows.series])
    else:
        steps = min(int(rows.lengths.max()), _USUAL_STEPS)
        chunks = list(rows.chunks(max(_CHUNK_CELLS // steps, 1)))
        usual = np.array([np.hstack([statistic(cell_block(one, part, steps, 0)) for part in chunks]) for one in values])
    if is_category:
        usual = (np.arange(len(places))[:, None] == usual.argmax(axis=0)).astype(float)

    def remove(panel: Panel) -> Panel:
        if role == "static":
            return _with_values(panel, role, places, rows.series, usual)
        first, last = (rows.stop, rows.bounds[rows.series + 1]) if role == "known" else (rows.start, rows.stop)
        return _with_values(panel, role, places, ranges(first, last - first), np.repeat(usual, last - first, axis=1))

    return remove


def _without_days(group: str) -> Callable[[Panel], Panel]:
    """The event, or the holidays, do not happen after the origin. Their past stays, so that the base is the same."""

    def remove(panel: Panel) -> Panel:
        special = panel.special_days
        places = np.flatnonzero([(name, group) in special.columns for name in panel.known.names])
        if len(places):
            cells = ranges(panel.stop, panel.bounds[panel.series + 1] - panel.stop)
            panel = _with_values(panel, "known", places, cells, 0.0)
        return replace(panel, special_days=replace(special, left_out=(*special.left_out, group)))

    return remove


def _with_values(panel: Panel, role: str, places: Ints, cells: Ints, new: Floats | float) -> Panel:
    names, values = getattr(panel, role)
    values = values.copy()
    values[places[:, None], cells] = new
    return replace(panel, **{role: Covariates(names, values)})  # type: ignore[arg-type]
