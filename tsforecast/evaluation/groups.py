"""The groups into which `scores(by=...)` splits a backtest's forecasts."""

from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd

from tsforecast.core.folds import Folds
from tsforecast.data.tables.dataset import Dataset
from tsforecast.data.tables.hierarchy import Summed
from tsforecast.support.arrays import Ints
from tsforecast.support.errors import listing

_OWN = ("model", "step", "series", "origin")
_CALENDAR = frozendict(month="month", weekday="day_of_week", hour="hour")  # each with its name in pandas


def groups(dataset: Dataset, folds: Folds, by: Hashable) -> tuple[Ints, pd.Index]:
    """Each forecast value's group number, (rows, horizon), and the label of each group."""
    rows, columns = folds.rows, [*dataset.columns.ids, *dataset.columns.static]
    steps = np.arange(folds.horizon) + folds.gap + 1
    numbers: Any
    if by == "step":
        numbers, keys = np.arange(folds.horizon), pd.Index(steps, name=by)
    elif by == "origin":
        numbers = folds.row_origin[:, None]
        keys = rows.axis.times(folds.origins, np.repeat(rows.series[:1], len(folds.origins))).rename(by)
    elif by == "series":
        series, numbers = np.unique(rows.series[:, None], return_inverse=True)
        keys = pd.Index([rows.target], name=by) if rows.labels is None else rows.labels[series]
    elif by == "level" and isinstance(dataset, Summed):
        scored, numbers = np.unique(dataset.level[rows.series, None], return_inverse=True)
        keys = pd.Index(dataset.level_names, name=by)[scored]
    elif by in columns:
        numbers, keys = _column(dataset, by).take(rows.series).factorize(sort=True, use_na_sentinel=False)
        numbers, keys = numbers[:, None], keys.infer_objects().rename(by)
    elif by in _CALENDAR:
        if not rows.axis.is_dated:
            raise ValueError(f"by={by!r} needs dates, and the times of this data are not dates.")
        ticks = rows.origin[:, None] + steps
        clock = pd.DatetimeIndex(rows.axis.local(ticks.ravel(), np.repeat(rows.series, folds.horizon)))
        values, numbers = np.unique(np.reshape(getattr(clock, _CALENDAR[str(by)]), ticks.shape), return_inverse=True)
        keys = pd.Index(values, np.int64, name=by)
    else:
        levels = ["level"] if isinstance(dataset, Summed) else []
        choices = listing(map(repr, dict.fromkeys([*_OWN, *levels, *_CALENDAR, *columns])), most=20)
        raise ValueError(f"by= must be one of {choices}, not {by!r}. A column must be named in id= or static=.")
    return np.broadcast_to(numbers, folds.actual.shape), keys


def _column(dataset: Dataset, name: Hashable) -> pd.Index:
    """An id or static column's value for each series. The panel holds a static category as a flag for each label."""
    if name in dataset.columns.ids:
        return pd.Index(dataset.ids[name])
    static, labels = dict(zip(*dataset.panel.static, strict=True)), dataset.categories[name]
    if labels is None:
        return pd.Index(pd.Series(static[str(name)]).convert_dtypes())
    flags = np.array([static[f"{name}_{label}"] for label in labels]) == 1
    return labels.take(flags.argmax(axis=0)).where(flags.any(axis=0))
