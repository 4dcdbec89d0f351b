"""Seasonal ARIMA, and regression with ARIMA errors."""

from tsforecast.models.arima.model import ARIMA

__all__ = ["ARIMA"]
