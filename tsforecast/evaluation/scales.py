"""The scales of MASE and RMSSE, and scores for comparing models on a model's own history."""

import numpy as np

from tsforecast import metrics
from tsforecast.core.panel import Panel
from tsforecast.features.seasons import scaling_period
from tsforecast.support.arrays import Floats, ratio


def mase_scale(rows: Panel, period: int) -> Floats:
    """Each row's mean absolute change over one period: the error of a seasonal naive forecast on its history."""
    return rows.moments(period).absolute_change


def rmsse_scale(rows: Panel) -> Floats:
    """Each row's mean squared change from one step to the next, counted from its first value that is not zero.

    This is the scale of the M5 competition (Makridakis, Spiliotis and Assimakopoulos, 2022).
    """
    if (rows.values[rows.start] == 0).any():
        sold = np.append(np.flatnonzero(np.abs(rows.values) > 0), len(rows.values))
        first_sale = sold[np.searchsorted(sold, rows.start)]
        rows = rows.with_rows(rows.series, np.where(first_sale < rows.stop, first_sale, rows.start), rows.stop)
    return rows.moments().squared_change


class Scorer:
    """Scores forecasts of the series in `history`. `ranking` names the score that orders them.

    Each series has one `scale` whatever the origin: a spike in the held-out stretch would otherwise excuse every error
    after it.
    """

    def __init__(self, history: Panel) -> None:
        self.scale = np.full(history.n_series, np.nan)
        if len(history) and not history.classes:
            latest = history.take(history.runs()[1:] - 1)
            self.scale[latest.series] = mase_scale(latest, scaling_period(latest))
        self.ranking = "log_loss" if history.classes else "mase" if (self.scale > 0).any() else "mae"

    def __call__(self, rows: Panel, actual: Floats, predicted: Floats) -> dict[str, float]:
        if rows.classes:
            likeliest = predicted.argmax(axis=-1).astype(float)
            return {"log_loss": metrics.log_loss(actual, predicted), "accuracy": metrics.accuracy(actual, likeliest)}
        scale = self.scale[rows.series, None]
        return {
            "mase": metrics.mae(ratio(actual, scale), ratio(predicted, scale)),
            "mae": metrics.mae(actual, predicted),
        }
