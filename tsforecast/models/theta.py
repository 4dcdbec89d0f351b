"""The Theta method: simple exponential smoothing that drifts with a share of the long-run slope."""

from numbers import Real
from typing import Any

import numpy as np

from tsforecast.core.batches import Batch, in_batches, predict_in_batches
from tsforecast.core.panel import Panel
from tsforecast.features.seasons import Periods, model_periods
from tsforecast.models.adjustment import Adjustment
from tsforecast.models.alphas import check_weights, likelihoods
from tsforecast.models.base import Forecaster
from tsforecast.support.arrays import Floats, Ints, ratio
from tsforecast.support.compiled import kernel

_ALPHAS = np.linspace(0.1, 1, 16)  # below 0.1 the level stays too near the first value
_PRIOR_DRIFT = 0.75  # the share of the slope that goes on, where the data says little; the classical method has 0.5
_PRIOR_PENALTY = 4  # in error variances, so the prior's standard deviation is a half
_FEWEST_VALUES = 3  # a level, a slope and one error
_WARM_UP = 3  # a slope from fewer values than this is not judged


class Theta(Forecaster):
    """Simple exponential smoothing of the seasonally adjusted series, plus 1 - 1 / theta of its regression slope.

    `alpha` and `theta` are learnt for each series unless given; `theta=2` is the classical method (Assimakopoulos and
    Nikolopoulos 2000, in the form of Hyndman and Billah 2003). The slope is that of the history at each origin
    (Fiorucci et al. 2016). `period` is one or more season lengths, or 1 for none; by default they are found.

    >>> Theta(theta=2, alpha=1).fit([2, 4, 6, 8], horizon=2).predict().to_frame()["forecast"].tolist()
    [9.0, 10.0]
    """

    def __init__(self, theta: float | None = None, alpha: float | None = None, period: Periods = None) -> None:
        self.theta = theta
        self.alpha = alpha
        self.period = period

    def _shortest(self, panel: Panel) -> int:
        if self.theta is not None and not (isinstance(self.theta, Real) and self.theta >= 1):
            raise ValueError(f"theta= must be a number of at least 1, not {self.theta!r}.")
        check_weights(alpha=self.alpha)
        return _FEWEST_VALUES

    def _fit(self, panel: Panel, horizon: int) -> None:
        periods = self._once("periods", lambda: model_periods(panel, self.period))
        automatic = self.theta is None and self.alpha is None
        self.adjustment_ = Adjustment(panel, periods, automatic, span=max(periods, default=1))
        self.alpha_, self.drift_ = np.full((2, panel.n_series), np.nan)
        in_batches(panel, self._fit_batch)
        self.adjustment_.describe(self.name, panel)

    def _fit_batch(self, batch: Batch) -> None:
        alphas = _ALPHAS if self.alpha is None else np.array([self.alpha], float)
        adjusted = self.adjustment_.learn(batch)
        squares, cross, trend_squares = _smooth(adjusted, np.tile(alphas, (len(batch.series), 1)))[1]
        n = batch.rows.observations
        if self.theta is None:
            # Ridge regression of the errors on the trend term, shrunk toward the prior.
            variance = (squares - cross * ratio(cross, trend_squares, 0.0)) / n[:, None]
            penalty = _PRIOR_PENALTY * variance
            drift = ratio(cross + penalty * _PRIOR_DRIFT, trend_squares + penalty, _PRIOR_DRIFT).clip(0, 1)
        else:
            drift = np.full(squares.shape, 1 - 1 / self.theta)
        loss = np.maximum(squares - 2 * drift * cross + drift**2 * trend_squares, 1e-12 * squares)
        weights = likelihoods(loss, n)
        self.alpha_[batch.series] = (weights * alphas).sum(axis=1)
        self.drift_[batch.series] = (weights * drift).sum(axis=1)

    def _predict(self, panel: Panel, horizon: int) -> Floats:
        def predict(batch: Batch) -> Floats:
            level, slope, lag = _smooth(self.adjustment_.remove(batch), self.alpha_[batch.series, None])[0][..., None]
            drift = self.drift_[batch.rows.series, None] * slope
            return self.adjustment_.restore(batch, level + drift * (lag + np.arange(horizon)))

        return predict_in_batches(panel, horizon, predict)

    def _learnt(self) -> dict[str, Any]:
        theta = np.where(self.drift_ >= 1, np.inf, ratio(1, 1 - self.drift_))
        shapes = self.adjustment_.shapes
        season = np.where(shapes.relative, "multiplicative", "additive") if shapes.periods else "none"
        periods = ", ".join(f"{period:g}" for period in shapes.periods)
        return {"alpha": self.alpha_, "theta": theta, "season": season, "periods": periods}


def _smooth(batch: Batch, alphas: Floats) -> tuple[Floats, Floats]:
    states, sums = np.empty((3, len(batch.rows))), np.zeros((3, *alphas.shape))
    _filter(batch.values, batch.bounds, batch.edges, batch.stop, alphas, states, sums)
    return states, sums


@kernel
def _filter(
    values: Floats, bounds: Ints, edges: Ints, stop: Ints, alphas: Floats, states: Floats, sums: Floats
) -> None:
    """Smooth each run with each of its `alphas`, (runs, candidates).

    `states`, (3, rows), gets the first candidate's level, the slope, and how many steps the level lags the next
    value. `sums`, (3, runs, candidates), gets the sums of error², error * trend and trend², where the
    trend term is slope * lag: the loss at any theta follows from them.
    """
    level, lag = np.empty(alphas.shape[1]), np.empty(alphas.shape[1])
    for run in range(len(alphas)):
        first, row = bounds[run], edges[run]
        seen = mean_time = mean_value = spread = covariance = slope = 0.0
        for i in range(len(level)):
            level[i], lag[i] = values[first], 0.0
        for cell in range(first, bounds[run + 1]):
            value = values[cell]
            if np.isnan(value):
                for i in range(len(level)):
                    lag[i] += 1
            else:
                for i in range(len(level)):
                    error, trend = value - level[i], slope * lag[i]
                    if seen >= _WARM_UP:
                        sums[0, run, i] += error * error
                        sums[1, run, i] += error * trend
                        sums[2, run, i] += trend * trend
                    level[i] += alphas[run, i] * error
                    lag[i] = 1 + (1 - alphas[run, i]) * lag[i]
                seen += 1
                from_mean = cell - first - mean_time
                mean_time += from_mean / seen
                mean_value += (value - mean_value) / seen
                spread += from_mean * (cell - first - mean_time)
                covariance += from_mean * (value - mean_value)
                slope = covariance / spread if seen > 1 else 0.0
            while row < edges[run + 1] and stop[row] == cell + 1:
                states[0, row], states[1, row], states[2, row] = level[0], slope, lag[0]
                row += 1
