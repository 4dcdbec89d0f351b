"""The loss that ranks a backtest's models, and how its series are weighed."""

from dataclasses import dataclass

import numpy as np

from tsforecast import metrics
from tsforecast.core.folds import Folds
from tsforecast.core.panel import Panel
from tsforecast.evaluation import significance
from tsforecast.evaluation.scales import mase_scale, rmsse_scale
from tsforecast.support.arrays import Floats, ratio

_ZERO_SHARE = 0.3  # with this share of zeros, demand is intermittent
_ORDINARY_SHARE = 0.9  # of the series; their errors set the yardstick for the rest
_OUTLYING_MULTIPLE = 3.0  # of that yardstick: real panels seldom pass it, and a launch passes it by far


def is_intermittent(history: Panel) -> bool:
    """Whether most series are never negative and often zero. A forecast of zero has their least absolute error."""
    if history.classes or not len(history) or not (has_zero := history.moments().low == 0).any():
        return False
    return bool((has_zero & (history.share_of(0) >= _ZERO_SHARE)).mean() > 0.5)


@dataclass(frozen=True)
class Measure:
    """A loss for each forecast value. `score` is the column of `scores()` that holds its mean."""

    score: str
    period: int

    @classmethod
    def of(cls, rows: Panel, period: int, squared: bool) -> Measure:
        """Log loss for classes. For numbers a scaled error, unless no history has a scale."""
        if rows.classes:
            return cls("log_loss", period)
        scaled = cls("msse" if squared else "mase", period)
        return scaled if scaled.weights(rows).any() else cls("mse" if squared else "mae", period)

    @property
    def name(self) -> str:
        return "log loss" if self.score == "log_loss" else self.score.upper()

    @property
    def power(self) -> int:
        """To which errors are raised."""
        return 2 if self.score in ("msse", "mse") else 1

    def squared(self) -> Measure:
        """The same scaling on squared errors."""
        return Measure({"mase": "msse", "mae": "mse"}.get(self.score, self.score), self.period)

    def weights(self, rows: Panel) -> Floats:
        """What each row's errors are multiplied by; 0 for a row with no scale, which is left out."""
        if self.score == "mase":
            return ratio(1.0, mase_scale(rows, self.period), 0.0)
        return ratio(1.0, rmsse_scale(rows), 0.0) if self.score == "msse" else np.ones(len(rows))

    def errors(self, actual: Floats, predicted: Floats) -> Floats:
        """(rows, horizon) losses before scaling; 0 where there is no actual value. Classes come as probabilities."""
        if self.score == "log_loss":
            return np.nan_to_num(metrics.log_loss(actual, predicted, by=np.arange(actual.size))).reshape(actual.shape)
        return np.where(np.isnan(actual), 0.0, np.abs(predicted - actual) ** self.power)

    def row_totals(self, folds: Folds, predicted: Floats) -> Floats:
        return self.errors(folds.actual, predicted).sum(axis=1) * self.weights(folds.rows)

    def row_counts(self, folds: Folds) -> Floats:
        """How many of each row's values have a loss."""
        return (~np.isnan(folds.actual)).sum(axis=1) * (self.weights(folds.rows) > 0)

    def series_means(self, folds: Folds, predicted: Floats) -> Floats:
        """The mean loss by series number, NaN for a series that has none."""
        series, size = folds.rows.series, folds.rows.n_series
        totals = np.bincount(series, self.row_totals(folds, predicted), size)
        return ratio(totals, np.bincount(series, self.row_counts(folds), size))


def ordinary_loss(baseline: Floats) -> float:
    """The mean loss that nine in ten series stay within, among those that the baseline misses at all."""
    missed = baseline[baseline > 0]
    return float(np.quantile(missed, _ORDINARY_SHARE, method="lower")) if len(missed) else np.inf


def series_weights(model: Floats, baseline: Floats, ordinary: float, measure: Measure) -> Floats:
    """1, but for a series whose baseline loss dwarfs the others': that one counts as an ordinary series.

    Scaled errors are that large where the history says nothing of the series' size, as at a launch. A model that goes
    wrong where the baseline does not is never excused.
    """
    is_outlying = baseline > _OUTLYING_MULTIPLE**measure.power * ordinary
    return np.where(is_outlying, ratio(ordinary, np.maximum(model, baseline)), 1.0)


def skill_by_series(model: Floats, baseline: Floats, measure: Measure) -> float:
    """The skill over all series, from the mean losses of each."""
    weights = series_weights(model, baseline, ordinary_loss(baseline), measure)
    return float(significance.skill(np.nansum(weights * model), np.nansum(weights * baseline)))
