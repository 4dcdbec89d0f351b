"""From a downloaded file to an honest forecast and a backtest report."""

from tsforecast.support import VERSION

# Each name loads on first use, so importing the package costs next to nothing.
lazy from tsforecast.api.backtest_result import Backtest
lazy from tsforecast.api.backtesting import backtest
lazy from tsforecast.api.forecasting import forecast
lazy from tsforecast.api.loading import load
lazy from tsforecast.api.scoring import score
lazy from tsforecast.core.contract import Traits
lazy from tsforecast.data.reading import read
lazy from tsforecast.features.decomposition import Decomposition, decompose
lazy from tsforecast.features.smoothing import ema, sma
lazy from tsforecast.features.window import Window
lazy from tsforecast.models.arima import ARIMA
lazy from tsforecast.models.auto import Auto
lazy from tsforecast.models.base import Forecaster
lazy from tsforecast.models.baselines import Drift, Mean, Naive, SeasonalNaive
lazy from tsforecast.models.by_series import BySeries
lazy from tsforecast.models.calendar_adjusted import CalendarAdjusted
lazy from tsforecast.models.chronos import Chronos
lazy from tsforecast.models.components import Components
lazy from tsforecast.models.covariate_adjusted import CovariateAdjusted
lazy from tsforecast.models.ensemble import Ensemble
lazy from tsforecast.models.ets import ETS
lazy from tsforecast.models.external import External
lazy from tsforecast.models.intermittent import Intermittent
lazy from tsforecast.models.pretrained import Pretrained
lazy from tsforecast.models.regression import Regression
lazy from tsforecast.models.regressors.names import regressor
lazy from tsforecast.models.result import Forecast
lazy from tsforecast.models.seasonal_mean import SeasonalMean
lazy from tsforecast.models.smoothers import EMA, SMA
lazy from tsforecast.models.theta import Theta
lazy from tsforecast.models.transformed import Transformed
lazy from tsforecast.models.tuned import Tuned
lazy from tsforecast.models.wrapper import Wrapper
lazy from tsforecast.support.errors import DataError

lazy from . import diagnose, metrics

__version__ = VERSION
__all__ = [
    "ARIMA",
    "EMA",
    "ETS",
    "SMA",
    "Auto",
    "Backtest",
    "BySeries",
    "CalendarAdjusted",
    "Chronos",
    "Components",
    "CovariateAdjusted",
    "DataError",
    "Decomposition",
    "Drift",
    "Ensemble",
    "External",
    "Forecast",
    "Forecaster",
    "Intermittent",
    "Mean",
    "Naive",
    "Pretrained",
    "Regression",
    "SeasonalMean",
    "SeasonalNaive",
    "Theta",
    "Traits",
    "Transformed",
    "Tuned",
    "Window",
    "Wrapper",
    "backtest",
    "decompose",
    "diagnose",
    "ema",
    "forecast",
    "load",
    "metrics",
    "read",
    "regressor",
    "score",
    "sma",
]
