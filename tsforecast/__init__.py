"""From a downloaded file to an honest forecast and a backtest report."""

from importlib import import_module
from typing import Any

__version__ = "0.1.0"

# Public names load on first use, so that importing the package costs next to nothing.
_HOMES = {
    "api.backtest_result": ["Backtest"],
    "api.backtesting": ["backtest"],
    "api.forecasting": ["forecast"],
    "core.errors": ["DataError"],
    "features.decomposition": ["Decomposition", "decompose"],
    "features.smoothing": ["ema", "sma"],
    "features.window": ["Window"],
    "models.arima": ["ARIMA"],
    "models.auto": ["Auto"],
    "models.base": ["Forecaster"],
    "models.baselines": ["Drift", "Mean", "Naive", "SeasonalNaive"],
    "models.components": ["Components"],
    "models.ensemble": ["Ensemble"],
    "models.ets": ["ETS"],
    "models.intermittent": ["Intermittent"],
    "models.regression": ["Regression"],
    "models.result": ["Forecast"],
    "models.smoothers": ["EMA", "SMA"],
    "models.theta": ["Theta"],
    "models.transformed": ["Transformed"],
    "models.tuned": ["Tuned"],
    "reading": ["read"],
    "regressors.names": ["regressor"],
}
_HOME = {name: module for module, names in _HOMES.items() for name in names}


def __getattr__(name: str) -> Any:
    if name in ("metrics", "diagnose"):
        return import_module(f"tsforecast.{name}")
    if name not in _HOME:
        raise AttributeError(f"module 'tsforecast' has no attribute {name!r}")
    return getattr(import_module(f"tsforecast.{_HOME[name]}"), name)
