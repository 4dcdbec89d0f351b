"""The moving averages as forecasters: the latest smoothed value, held flat."""

from typing import Any

import numpy as np

from tsforecast.core.contract import Traits
from tsforecast.core.panel import Panel
from tsforecast.features.smoothing import at_origins, exponential_average, moving_average, smoothing_weight
from tsforecast.models.base import Forecaster
from tsforecast.models.baselines import Stateless
from tsforecast.support.arrays import Floats
from tsforecast.support.limits import whole_number

_WINDOW_WITHOUT_SEASON = 5  # short enough to follow a level, and a working week
_COARSE_ALPHAS = (1.0, 0.8, 0.6, 0.4, 0.25, 0.12, 0.03)  # the error can have several dips
_FINE_STEPS = 0.1 / 2 ** np.arange(7)  # from half the coarse spacing down to under 0.002
_LEAST_ALPHA = 0.001  # at zero the average would never leave the first value
_CHUNK_CELLS = 2_000_000  # the search makes a row of every origin, which bounds its memory


class SMA(Stateless):
    """The mean of the last `window` values: by default one period, or 5 where there is no season."""

    def __init__(self, window: int | None = None) -> None:
        self.window = window

    def _shortest(self, panel: Panel) -> int:
        default = round(next(iter(panel.periods), _WINDOW_WITHOUT_SEASON))
        self.window_ = default if self.window is None else whole_number("window", self.window)
        return self.window_

    def _predict(self, panel: Panel, horizon: int) -> Floats:
        level = at_origins(moving_average, panel.filled().recent(self.window_), self.window_)
        return np.repeat(level[:, None], horizon, axis=1)


class EMA(Forecaster):
    """The exponential moving average. Without `alpha` or `span`, each series gets the alpha with the least squared
    one-step error.

    >>> EMA(alpha=0.5).fit([1, 2, 3, 4], horizon=1).predict().to_frame()["forecast"].tolist()
    [3.125]
    """

    def __init__(self, alpha: float | None = None, span: float | None = None) -> None:
        self.alpha = alpha
        self.span = span

    @property
    def traits(self) -> Traits:  # type: ignore[override]
        is_given = self.alpha is not None or self.span is not None
        return Traits(pooled=is_given, learns=not is_given, seasonal=False)

    def _fit(self, panel: Panel, horizon: int) -> None:
        learns = self.traits.learns
        self.alpha_ = np.full(panel.n_series, np.nan if learns else smoothing_weight(self.alpha, self.span))
        if learns:
            for chunk in panel.chunks(panel.rows_holding(_CHUNK_CELLS)):
                self.alpha_[chunk.series] = _best_alpha(chunk)

    def _predict(self, panel: Panel, horizon: int) -> Floats:
        level = at_origins(exponential_average, panel, self.alpha_[panel.series])
        return np.repeat(level[:, None], horizon, axis=1)

    def _learnt(self) -> dict[str, Any]:
        return {"alpha": self.alpha_}


def _best_alpha(panel: Panel) -> Floats:
    """A coarse grid, then halving steps around the best point."""
    origins = panel.every_origin()
    row, actual = np.searchsorted(panel.series, origins.series), origins.values[origins.stop]
    best, least = np.ones(len(panel)), np.full(len(panel), np.inf)

    def consider(alpha: Floats) -> None:
        errors = np.nan_to_num(actual - at_origins(exponential_average, origins, alpha[row]))
        total = np.bincount(row, errors**2, len(panel))
        better = total < least * (1 - 1e-9)
        best[better], least[better] = alpha[better], total[better]

    for alpha in _COARSE_ALPHAS:
        consider(np.full(len(panel), alpha))
    for distance in _FINE_STEPS:
        for candidate in (best - distance, best + distance):
            consider(candidate.clip(_LEAST_ALPHA, 1))
    return best
