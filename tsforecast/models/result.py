"""What a model's `predict` returns."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from tsforecast.core.arrays import Floats
from tsforecast.tables.dataset import Dataset


@dataclass(frozen=True, repr=False, eq=False)
class Forecast:
    """A forecast of every series. `notes` says what was inferred, filled, clipped or replaced; `model` is the fit."""

    dataset: Dataset
    columns: dict[str, Floats]  # each (series, horizon)
    notes: list[str]
    model: Any

    def to_frame(self) -> pd.DataFrame:
        """The id columns, the time column, `forecast`, then bounds, quantiles or class probabilities."""
        panel, horizon = self.dataset.panel, self.columns["forecast"].shape[1]
        columns = {name: values.flatten() for name, values in self.columns.items()}
        columns["forecast"] = self.dataset.decode(columns["forecast"])
        ticks = panel.origin[:, None] + np.arange(1, horizon + 1)
        return self.dataset.frame(np.repeat(panel.series, horizon), ticks.ravel(), columns)

    def summary(self) -> pd.DataFrame:
        """What the model learnt or chose."""
        return self.model.summary()
