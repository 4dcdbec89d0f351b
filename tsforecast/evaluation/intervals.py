"""Prediction intervals for every model, from its out-of-sample errors.

The size of an error is modelled from what is known at its origin: the step, how much the series has been moving, and
the level of the forecast. Errors divided by that size are alike enough to pool across series and steps, and their
quantiles give the bounds.
"""

from __future__ import annotations

import numpy as np

from tsforecast.core.arrays import Floats, finite_mean, ratio
from tsforecast.core.notes import note
from tsforecast.core.panel import Panel


class ErrorModel:
    def __init__(self, rows: Panel, predicted: Floats, actual: Floats, evidence: float) -> None:
        self.evidence = evidence
        scale = self._scale(rows)[:, None] * np.sqrt(np.arange(1, actual.shape[1] + 1))
        errors = ratio(actual - predicted, scale)
        self.step = np.nan_to_num(finite_mean(np.abs(errors), 0), nan=1.0)
        errors = ratio(errors, self.step)
        self.errors = np.sort(errors[np.isfinite(errors)])

    def _scale(self, rows: Panel) -> Floats:
        return np.nan_to_num(rows.moments().absolute_change)

    def quantiles(self, rows: Panel, predicted: Floats, probabilities: list[float]) -> list[Floats]:
        size = self._scale(rows)[:, None] * np.sqrt(np.arange(1, predicted.shape[1] + 1)) * self.step
        if not len(self.errors):
            note("No errors.")
            return [predicted for _ in probabilities]
        return [predicted + size * np.quantile(self.errors, p) for p in probabilities]
