from . import diagnose, metrics
from .api.backtest_result import Backtest
from .api.backtesting import backtest
from .api.forecasting import forecast
from .core.errors import DataError
from .features.decomposition import Decomposition, decompose
from .features.smoothing import ema, sma
from .features.window import Window
from .models.arima import ARIMA
from .models.auto import Auto
from .models.base import Forecaster
from .models.baselines import Drift, Mean, Naive, SeasonalNaive
from .models.components import Components
from .models.ensemble import Ensemble
from .models.ets import ETS
from .models.intermittent import Intermittent
from .models.regression import Regression
from .models.result import Forecast
from .models.smoothers import EMA, SMA
from .models.theta import Theta
from .models.transformed import Transformed
from .models.tuned import Tuned
from .reading import read
from .regressors.names import regressor

__version__: str
__all__ = [
    "ARIMA",
    "EMA",
    "ETS",
    "SMA",
    "Auto",
    "Backtest",
    "Components",
    "DataError",
    "Decomposition",
    "Drift",
    "Ensemble",
    "Forecast",
    "Forecaster",
    "Intermittent",
    "Mean",
    "Naive",
    "Regression",
    "SeasonalNaive",
    "Theta",
    "Transformed",
    "Tuned",
    "Window",
    "backtest",
    "decompose",
    "diagnose",
    "ema",
    "forecast",
    "metrics",
    "read",
    "regressor",
    "sma",
]
