"""Forecasts of mean demand for series that are mostly zeros."""

from typing import Any

import numpy as np

from tsforecast.core.batches import Batch, in_batches, predict_in_batches
from tsforecast.core.panel import Panel
from tsforecast.features.shapes import Shapes
from tsforecast.models.alphas import check_weights, likelihoods
from tsforecast.models.base import Forecaster
from tsforecast.support.arrays import Floats, Ints
from tsforecast.support.compiled import kernel
from tsforecast.support.errors import listing

_METHODS = ("aggregate", "croston", "tsb")
_WIDEST_BUCKET = 4  # wider ones are too slow to see demand change
_ALPHAS = np.linspace(0.03, 0.33, 6)  # sparse demand is too noisy for a quicker average


class Intermittent(Forecaster):
    """The mean demand a step. Missing values are skipped.

    `method` is one of:

    - "aggregate": smooth the demand in buckets of each width up to the mean interval between demands (at most 4),
      and average the results (Petropoulos and Kourentzes 2015). It keeps any season that the data shows, while the
      other methods are flat;
    - "croston": the smoothed size of demands over the smoothed interval between them (Croston 1972);
    - "tsb": the smoothed size times the smoothed chance of a demand, which fades when demand stops (Teunter, Syntetos
      and Babai 2011).

    `alpha` is the smoothing weight. By default each series learns its own, from 0.03 to 0.33.

    >>> Intermittent("croston").fit([0, 6, 0, 6, 0], horizon=1).predict().to_frame()["forecast"].tolist()
    [3.0]
    """

    def __init__(self, method: str = "aggregate", alpha: float | None = None) -> None:
        self.method = method
        self.alpha = alpha

    def _fit(self, panel: Panel, horizon: int) -> None:
        if self.method not in _METHODS:
            raise ValueError(f"method= must be one of {listing(_METHODS)}, not {self.method!r}.")
        check_weights(alpha=self.alpha)
        self.alpha_, self.interval_ = np.full((2, panel.n_series), np.nan)
        periods = (panel.seasons or ()) if self.method == "aggregate" else ()
        self.shapes_ = Shapes(panel, periods)
        in_batches(panel, self._fit_batch)

    def _fit_batch(self, batch: Batch) -> None:
        first, n = batch.bounds[:-1], batch.rows.observations
        demands = np.add.reduceat(np.abs(batch.values) > 0, first, dtype=np.int64)
        self.interval_[batch.series] = n / np.maximum(demands, 1)
        alphas = _ALPHAS if self.alpha is None else np.array([self.alpha], float)
        self.shapes_.learn(batch, relative=True)
        factors = self._factors(batch)
        loss = np.empty((len(first), len(alphas)))
        for column, alpha in enumerate(alphas):
            rates = self._rates(batch, factors, np.full(len(first), alpha))
            errors = batch.values - factors * np.roll(rates, 1)
            errors[first] = 0
            loss[:, column] = np.add.reduceat(np.nan_to_num(errors) ** 2, first)
        weights = likelihoods(loss, n)
        self.alpha_[batch.series] = (weights * alphas).sum(axis=1)

    def _predict(self, panel: Panel, horizon: int) -> Floats:
        def predict(batch: Batch) -> Floats:
            rates = self._rates(batch, self._factors(batch), self.alpha_[batch.series])[batch.stop - 1]
            return self.shapes_.restore(batch, np.tile(rates[:, None], horizon))

        return predict_in_batches(panel, horizon, predict)

    def _factors(self, batch: Batch) -> Floats:
        return 1 / self.shapes_.remove(batch.with_values(np.ones(len(batch.values)))).values

    def _rates(self, batch: Batch, factors: Floats, alphas: Floats) -> Floats:
        """The demand rate after each cell, for a seasonal factor of 1."""
        seen = ~np.isnan(batch.values)
        before = np.append(0, np.cumsum(seen))
        values, bounds = batch.values[seen], before[batch.bounds]
        if self.method == "aggregate":
            widest = np.minimum(self.interval_[batch.series].round(), _WIDEST_BUCKET).astype(np.int64)
            rates = _aggregate(values, bounds, widest, alphas)
            if self.shapes_.periods:  # dividing each demand by its factor would blow up those out of season
                rates /= _aggregate(factors[seen], bounds, widest, alphas)
        else:
            rates = _size_and_frequency(values, bounds, alphas, self.method == "tsb")
        return rates[before[1:] - 1]

    def _learnt(self) -> dict[str, Any]:
        return {"method": self.method, "alpha": self.alpha_, "interval": self.interval_}


@kernel
def _size_and_frequency(values: Floats, bounds: Ints, alphas: Floats, by_chance: bool) -> Floats:
    """The demand rate after each cell, by TSB or else Croston. Each average starts at its first value."""
    rates = np.empty(len(values))
    for run in range(len(bounds) - 1):
        size, interval, chance, latest = 0.0, 1.0, 0.0, bounds[run] - 1
        for cell in range(bounds[run], bounds[run + 1]):
            chance += (alphas[run] if cell > bounds[run] else 1.0) * ((values[cell] != 0) - chance)
            if values[cell] != 0:
                weight = alphas[run] if latest >= bounds[run] else 1.0
                size += weight * (values[cell] - size)
                interval += weight * (cell - latest - interval)
                latest = cell
            rates[cell] = size * chance if by_chance else size / interval
    return rates


@kernel
def _aggregate(values: Floats, bounds: Ints, widest: Ints, alphas: Floats) -> Floats:
    """The demand rate after each cell, from buckets that end there: each level updates the one a bucket earlier."""
    rates, levels = np.zeros(len(values)), np.empty(len(values))
    for run in range(len(widest)):
        for width in range(1, widest[run] + 1):
            total = 0.0
            for cell in range(bounds[run], bounds[run + 1]):
                seen = cell + 1 - bounds[run]
                total += values[cell] - (values[cell - width] if seen > width else 0.0)
                if seen <= width:
                    levels[cell] = total / seen
                else:  # a plain mean, until that would be slower than alpha
                    weight = max(alphas[run], width / seen)
                    levels[cell] = levels[cell - width] + weight * (total / width - levels[cell - width])
                rates[cell] += levels[cell] / widest[run]
    return rates
