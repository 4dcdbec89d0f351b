"""The default baseline of a backtest."""

from tsforecast.core.contract import Model
from tsforecast.core.folds import Folds
from tsforecast.core.panel import Panel
from tsforecast.evaluation.fitting import replay
from tsforecast.evaluation.losses import Measure, skill_by_series
from tsforecast.models.baselines import Mean, Naive, SeasonalNaive
from tsforecast.models.seasonal_mean import SeasonalMean
from tsforecast.models.shares import Shares
from tsforecast.support.arrays import Floats, spread

_MOST_SERIES = 200  # enough to tell the candidates apart
_LEAST_GAIN = 0.01  # for which a simpler baseline gives way; less for many series, where luck plays less part


def hardest_baseline(history: Panel, horizon: int, period: int, squared: bool) -> Model:
    """The simple forecast that does best on the end of `history`, by the loss that will rank the models."""
    folds = Folds.inner(history.take(spread(len(history), _MOST_SERIES)), horizon)
    best: Model = Naive()
    if not len(folds.rows):
        return best
    measure = Measure.of(folds.rows, period, squared)

    def losses(model: Model) -> Floats:
        return measure.series_means(folds, replay(model, folds).forecasts)

    least = losses(best)
    for candidate in _rivals_of_naive(history):
        if skill_by_series(own := losses(candidate), least, measure) > _LEAST_GAIN / len(folds.panel) ** 0.5:
            best, least = candidate, own
    return best


def _rivals_of_naive(history: Panel) -> list[Model]:
    """Simplest first."""
    if not history.classes:
        return [Mean(), SeasonalNaive(), SeasonalMean()]
    # Where series are alike, any model that pools them would beat each one's own shares.
    return [Mean(), SeasonalMean()] if len(history) == 1 else [Shares(), Mean(), SeasonalMean()]
