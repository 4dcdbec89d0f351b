"""The inner backtest that a model runs on its own history, for intervals, ensemble weights and tuning."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from sklearn.base import clone

from tsforecast.core.arrays import Floats, Ints, ranges, ratio, spread
from tsforecast.core.model import Model
from tsforecast.core.notes import gathering
from tsforecast.core.panel import Panel

_MOST_SERIES = 5_000
_MOST_ORIGINS = 400


@dataclass(frozen=True)
class Trial:
    """The end of each series is held out. Models are fitted once on `train`, then forecast from the origins in `rows`.

    `actual` is (rows, horizon), NaN in gaps and past the history. `held` is the steps held out of each row of `train`.
    """

    train: Panel
    rows: Panel
    actual: Floats
    held: Ints

    @classmethod
    def of(cls, panel: Panel, horizon: int) -> Trial:
        # Very short series have no say, unless there are no others.
        panel = panel.take(panel.observations >= np.clip(panel.observations.max(), 2, 4))
        panel = panel.take(spread(len(panel), _MOST_SERIES))
        n_series = max(len(panel), 1)
        # Many series give enough errors from one horizon each; a lone series must give them all.
        held = np.minimum(horizon + 50 * max(horizon, 14) // n_series, np.maximum(panel.lengths // 3, 1))
        train = panel.cut(np.arange(len(panel)), panel.stop - held)
        counts = np.minimum(held, np.clip(3_000 // n_series, 4, _MOST_ORIGINS))
        row = np.repeat(np.arange(len(panel)), counts)
        rows = panel.cut(row, train.stop[row] + ranges(np.zeros_like(counts), counts) * held[row] // counts[row])
        return cls(train, rows, rows.ahead(horizon, within=panel), held)

    @property
    def horizon(self) -> int:
        return self.actual.shape[1]

    @property
    def evidence(self) -> float:
        """Roughly how many independent errors there are: neighbouring steps and origins err together."""
        scored = np.isfinite(self.actual[:, 0]).mean() if len(self.rows) else 0.0
        return float(scored * np.maximum(self.held / max(self.horizon / 2, 1), np.minimum(self.held, 2)).sum())

    def run(self, model: Model) -> Floats:
        """Forecasts for `rows` by a fresh copy of the model."""
        if not len(self.rows):
            return np.empty(self.actual.shape + ((len(self.rows.classes),) if self.rows.classes else ()))
        with gathering():
            return clone(model).fit_panel(self.train, self.horizon).predict_panel(self.rows, self.horizon)

    def scaled_errors(self, predicted: Floats, period: int = 1) -> Floats:
        """Errors over each row's mean absolute change, so that series of any size compare. NaN where not scored."""
        return ratio(self.actual - predicted, self.rows.moments(period).absolute_change[:, None])
