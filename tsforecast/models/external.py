"""Forecasts that were made elsewhere, as a model."""

from collections.abc import Hashable
from typing import Any, Self

import numpy as np
import pandas as pd

from tsforecast.core.contract import Traits
from tsforecast.core.distribution import Distribution, Quantiles
from tsforecast.core.panel import Panel
from tsforecast.data.tables.columns import Columns, resolve
from tsforecast.data.tables.past_forecasts import PastForecasts, read_forecasts
from tsforecast.data.tables.shapes import as_frame, as_pandas
from tsforecast.models.base import Forecaster
from tsforecast.support.arrays import Floats
from tsforecast.support.errors import DataError, listing
from tsforecast.support.notes import note, quietly


class External(Forecaster):
    """Replays forecasts that were made elsewhere, such as those of a planning system.

    source: the name of a column of the data, or a table with the ids, the time and `forecast`. The table may also have
        `origin` (the last time whose value was known), `model`, and bounds such as `lower_80` and `upper_80`.

    At each origin it gives the latest forecast that had been made by then. A backtest scores all its models only where
    there is one, and a table of several models enters as one for each.

    >>> plan = pd.DataFrame({"time": [3, 4], "forecast": [7.0, 8.0]})
    >>> External(plan).fit([1, 2, 3], horizon=2, levels=()).predict().to_frame()["forecast"].tolist()
    [7.0, 8.0]
    """

    def __init__(self, source: Any = None) -> None:
        self.source = source

    @property
    def name(self) -> str:
        return str(self.source) if isinstance(self.source, Hashable) else "external"

    @property
    def traits(self) -> Traits:  # type: ignore[override]
        has_bounds = "made_" in vars(self) and self.made_.levels
        return Traits(pooled=True, seasonal=False, bounded=False, spread="own" if has_bounds else "errors")

    def fit(self, data: Any, horizon: int, **options: Any) -> Self:
        """As for any model. A column's forecasts are in the rows that follow the last value."""
        with quietly():
            roles = {role: options[role] for role in ("time", "target", "id") if role in options}
            table = self.table(data, resolve(as_pandas(data), roles)[1])  # type: ignore[arg-type]
        self.fitted_ = Forecaster.fit(External(table), data, horizon, **options).fitted_
        return self

    def table(self, data: Any, columns: Columns) -> pd.DataFrame:
        """The source as a table whose time column is called `time`, if it has one named as in the data."""
        if self.source is None:
            raise ValueError("External needs a source: the name of a column, or a table of forecasts.")
        if not isinstance(self.source, Hashable):
            return as_frame(self.source).rename(columns={columns.time: "time"})
        frame = as_frame(as_pandas(data))
        with quietly():
            time = {"time": columns.time} if columns.time in frame else {}
            table, own = resolve(frame, {"target": self.source, "id": columns.ids, **time})  # type: ignore[typeddict-item]
        if own.target == columns.target:
            raise DataError(f"{self.source!r} is the target itself. Name the column that holds its forecasts.")
        return table[[*own.ids, own.time, own.target]].set_axis([*own.ids, "time", "forecast"], axis=1)

    def _fit(self, panel: Panel, horizon: int) -> None:
        if isinstance(self.source, Hashable):
            raise ValueError(f"Inside another model, External needs a table of forecasts, not {self.source!r}.")
        by_model = read_forecasts(self.source, panel)
        if len(by_model) > 1:
            raise DataError(f"The forecasts are of several models: {listing(by_model)}. Keep the rows of one.")
        self.made_: PastForecasts = next(iter(by_model.values()))

    def _predict(self, panel: Panel, horizon: int) -> Floats:
        return self._columns(panel, horizon)["forecast"]

    def _distribution(self, panel: Panel, horizon: int) -> Distribution:
        columns = self._columns(panel, horizon)
        names = {0.5: "forecast"}
        for level in self.made_.levels:
            names |= {0.5 - level / 200: f"lower_{level:g}", 0.5 + level / 200: f"upper_{level:g}"}
        values = np.stack([columns[names[probability]] for probability in sorted(names)], axis=-1)
        point = np.where(np.isnan(values).any(axis=-1), np.nan, columns["forecast"])
        return Quantiles(point, np.array(sorted(names)), np.sort(values), point)

    def _columns(self, panel: Panel, horizon: int) -> dict[str, Floats]:
        columns = self.made_.at(panel, np.arange(1, horizon + 1))
        if (lacking := np.isnan(columns["forecast"]).any(axis=1)).any():
            note("external_incomplete", panel.ids(lacking))
        return columns
