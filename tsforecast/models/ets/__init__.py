"""Exponential smoothing: error, trend and season."""

from tsforecast.models.ets.model import ETS

__all__ = ["ETS"]
