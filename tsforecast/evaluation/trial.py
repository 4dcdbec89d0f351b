"""The inner backtest that a model runs on its own history, for intervals, ensemble weights and tuning."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from sklearn.base import clone

from tsforecast.core.contract import Model
from tsforecast.core.panel import Panel
from tsforecast.features.seasons import scaling_period
from tsforecast.support.arrays import Bools, Floats, Ints, ranges, ratio, spread
from tsforecast.support.notes import quietly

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
        panel = panel.take(spread(len(panel), _MOST_SERIES)).without_later_covariates()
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

    @cached_property
    def period(self) -> int:
        """The lag whose changes give errors their scale."""
        return scaling_period(self.train) if len(self.train) else 1

    @property
    def evidence(self) -> float:
        """Roughly how many independent errors there are: neighbouring steps and origins err together."""
        scored = np.isfinite(self.actual[:, 0]).mean() if len(self.rows) else 0.0
        return float(scored * np.maximum(self.held / max(self.horizon / 2, 1), np.minimum(self.held, 2)).sum())

    def run(self, model: Model) -> Floats:
        """Forecasts for `rows` by a fresh copy of the model."""
        if not len(self.rows):
            return np.empty(self.actual.shape + ((len(self.rows.classes),) if self.rows.classes else ()))
        with quietly():
            fitted = clone(model).fit_panel(self.train.keeping(model.roles), self.horizon)
            return fitted.predict_panel(self.rows.keeping(model.roles), self.horizon)

    def scaled_errors(self, predicted: Floats) -> Floats:
        """Errors on the scale of MASE, so that series of any size compare. NaN where there is nothing to score.

        For a categorical target they are the errors of each class's probability.
        """
        if self.rows.classes:
            actual = self.actual[..., None]
            return np.where(np.isnan(actual), np.nan, actual == np.arange(len(self.rows.classes))) - predicted
        # One scale a series: a spike in the held-out stretch would otherwise excuse every error after it.
        scale = self.train.moments(self.period).absolute_change[np.searchsorted(self.train.series, self.rows.series)]
        return ratio(self.actual - predicted, scale[:, None])

    def of_series(self, chosen: Bools) -> Trial:
        """The part of the trial for the series where `chosen` is true."""
        train, rows = chosen[self.train.series], chosen[self.rows.series]
        if train.all():
            return self
        return Trial(self.train.take(train), self.rows.take(rows), self.actual[rows], self.held[train])
