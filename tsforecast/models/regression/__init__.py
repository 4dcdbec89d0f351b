"""Forecasting as regression on a window of the past, pooled across series."""

from tsforecast.models.regression.model import Regression

__all__ = ["Regression"]
