"""The distribution of every series that a forecast covers: those with a history, and those yet to be launched."""

from dataclasses import dataclass

import numpy as np

from tsforecast.core.distribution import ALL, Distribution, Stacked
from tsforecast.core.panel import Panel
from tsforecast.data.tables.ahead import Ahead
from tsforecast.evaluation.fitting import Fit
from tsforecast.evaluation.siblings import from_siblings
from tsforecast.support.arrays import Bools, Floats, ranges
from tsforecast.support.notes import quietly

_MOST_BRIDGING_FORECASTS = 20  # horizons; so far ahead, a forecast knows no more than a filled gap does


def distribution_ahead(fit: Fit, ahead: Ahead) -> Distribution:
    """A row for each row of `ahead.dataset.panel`, over the fit's whole horizon."""
    rows, launches = ahead.rows, ahead.launches
    distribution = fit.distribution(rows, fit.horizon)
    if rows.has_gaps and rows.trailing_gap.any() and _reads_lags(fit) and not rows.classes:
        distribution = Moved(_across_gaps(fit, rows, distribution.point), distribution)
    if launches is not None:
        known, new = launches.attributes[rows.series], launches.attributes[rows.n_series :]
        launched = from_siblings(distribution, known, new, fit.intervals)
        distribution = Stacked.of([distribution, launched], np.repeat([0, 1], [len(known), len(new)]))
    closed = ahead.closed(fit.horizon)
    return Closed(np.where(closed, 0.0, distribution.point), distribution, closed) if closed.any() else distribution


def _reads_lags(fit: Fit) -> bool:
    """A model with a state steps over a gap by itself, but a regression would read filled values as its lags."""
    return fit.traits.pooled and fit.traits.spread == "errors"


def _across_gaps(fit: Fit, rows: Panel, point: Floats) -> Floats:
    """`point`, but the rows that end in a gap are forecast after the model's own forecasts have bridged it."""
    is_late = rows.trailing_gap > 0
    late, values = rows.take(is_late), rows.values.copy()
    stop, point = late.stop - late.trailing_gap, point.copy()
    with quietly():
        for _ in range(_MOST_BRIDGING_FORECASTS):
            if not len(pending := np.flatnonzero(stop < late.stop)):
                break
            steps = np.minimum(late.stop - stop, fit.horizon)[pending]
            forecasts = fit.point(late.with_values(values).cut(pending, stop[pending]), fit.horizon)
            values[ranges(stop[pending], steps)] = forecasts[np.arange(fit.horizon) < steps[:, None]]
            stop[pending] += steps
        point[is_late] = fit.point(late.with_values(values), fit.horizon)
    return point


@dataclass(frozen=True, eq=False)
class Moved(Distribution):
    """`inner`, shifted so that its point forecast falls on `point`."""

    inner: Distribution

    def quantiles(self, probabilities: Floats, rows: slice = ALL) -> Floats:
        return self.inner.quantiles(probabilities, rows) + (self.point[rows] - self.inner.point[rows])[..., None]

    def mean(self) -> Floats:
        return self.inner.mean() + (self.point - self.inner.point)


@dataclass(frozen=True, eq=False)
class Closed(Distribution):
    """`inner`, but certain to be zero at the (rows, horizon) steps that are `closed`."""

    inner: Distribution
    closed: Bools

    def quantiles(self, probabilities: Floats, rows: slice = ALL) -> Floats:
        return np.where(self.closed[rows, :, None], 0.0, self.inner.quantiles(probabilities, rows))

    def mean(self) -> Floats:
        return np.where(self.closed, 0.0, self.inner.mean())

    def paths(self, scores: Floats, rows: slice = ALL) -> Floats:
        return np.where(self.closed[rows, :, None], 0.0, self.inner.paths(scores, rows))
