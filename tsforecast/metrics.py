"""Forecast scores. Each compares by position and skips missing actual values.

    >>> mae([1, 2, 4], [1, 3, 2])
    1.0

With `by`, an array of group numbers, a score is an array with an entry for each group.
"""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
lazy import pandas as pd

from tsforecast.support.arrays import Floats, Ints, finite_mean, ratio
from tsforecast.support.errors import DataError
from tsforecast.support.limits import whole_number

__all__ = [
    "accuracy", "bias", "coverage", "interval_score", "log_loss", "mae", "mape", "mase", "mse", "pcc", "r2", "rmse",
    "rmsse", "smape", "wape",
]  # fmt: skip

_LEAST_PROBABILITY = 1e-6


class _Aligned:
    """Equally long arrays without the positions that have no actual value, and means over their groups."""

    def __init__(self, by: Ints | None, actual: ArrayLike, *others: ArrayLike) -> None:
        arrays = [np.asarray(values, float).ravel() for values in (actual, *others)]
        if len({len(values) for values in arrays}) > 1:
            raise DataError(f"The actual and predicted values differ in length: {[len(values) for values in arrays]}.")
        self.n_groups = 0 if by is None else int(np.max(by, initial=0)) + 1
        scored: Any = ~np.isnan(arrays[0]) if np.isnan(arrays[0]).any() else slice(None)
        self.by = None if by is None else np.ravel(by)[scored]
        self.arrays = [values[scored] for values in arrays]

    def mean(self, values: np.ndarray) -> Any:
        if self.by is None:
            return float(values.mean()) if len(values) else np.nan
        return ratio(np.bincount(self.by, values, self.n_groups), np.bincount(self.by, minlength=self.n_groups))

    def centred(self, values: Floats) -> Floats:
        for _ in range(2):  # the second pass removes the first's rounding, so that a constant centres to exactly zero
            values = values - (self.mean(values) if self.by is None else self.mean(values)[self.by])
        return values


def _plain(score: Any) -> Any:
    return float(score) if np.ndim(score) == 0 else score


def bias(actual: ArrayLike, predicted: ArrayLike, by: Ints | None = None) -> Any:
    """Mean of predicted minus actual: positive when forecasts run high."""
    y, f = (data := _Aligned(by, actual, predicted)).arrays
    return data.mean(f - y)


def mae(actual: ArrayLike, predicted: ArrayLike, by: Ints | None = None) -> Any:
    """Mean absolute error, in the data's units."""
    y, f = (data := _Aligned(by, actual, predicted)).arrays
    return data.mean(np.abs(f - y))


def mse(actual: ArrayLike, predicted: ArrayLike, by: Ints | None = None) -> Any:
    """Mean squared error."""
    y, f = (data := _Aligned(by, actual, predicted)).arrays
    return data.mean((f - y) ** 2)


def rmse(actual: ArrayLike, predicted: ArrayLike, by: Ints | None = None) -> Any:
    """Root mean squared error, in the data's units; large misses weigh more than in MAE."""
    return _plain(np.sqrt(mse(actual, predicted, by)))


def r2(actual: ArrayLike, predicted: ArrayLike, by: Ints | None = None) -> Any:
    """1 - SSE/SST about the mean of the actual values. Can be negative; NaN if they are constant."""
    y, f = (data := _Aligned(by, actual, predicted)).arrays
    return _plain(1 - ratio(data.mean((f - y) ** 2), data.mean(data.centred(y) ** 2)))


def pcc(actual: ArrayLike, predicted: ArrayLike, by: Ints | None = None) -> Any:
    """Pearson correlation of predicted and actual values; NaN if either is constant."""
    data = _Aligned(by, actual, predicted)
    y, f = map(data.centred, data.arrays)
    spreads = np.sqrt(data.mean(y * y)) * np.sqrt(data.mean(f * f))
    return _plain(ratio(data.mean(y * f), spreads).clip(-1, 1))


def mape(actual: ArrayLike, predicted: ArrayLike, by: Ints | None = None) -> Any:
    """Mean absolute percentage error, in percent; NaN if any actual value is zero."""
    y, f = (data := _Aligned(by, actual, predicted)).arrays
    return 100 * data.mean(ratio(np.abs(f - y), np.abs(y)))


def smape(actual: ArrayLike, predicted: ArrayLike, by: Ints | None = None) -> Any:
    """Symmetric MAPE, from 0 to 200 percent; zero forecast for a zero counts as no error."""
    y, f = (data := _Aligned(by, actual, predicted)).arrays
    return 200 * data.mean(np.abs(f - y) / np.maximum(np.abs(y) + np.abs(f), np.finfo(float).tiny))


def wape(actual: ArrayLike, predicted: ArrayLike, by: Ints | None = None) -> Any:
    """Total absolute error as a percentage of the total absolute actual value."""
    y, f = (data := _Aligned(by, actual, predicted)).arrays
    return _plain(100 * ratio(data.mean(np.abs(f - y)), data.mean(np.abs(y))))


def mase(actual: ArrayLike, predicted: ArrayLike, history: ArrayLike, period: int = 1) -> float:
    """MAE over the mean absolute change across `period` steps of the history; NaN if that is zero."""
    return float(ratio(mae(actual, predicted), finite_mean(np.abs(_changes(history, period)))))


def rmsse(actual: ArrayLike, predicted: ArrayLike, history: ArrayLike, period: int = 1) -> float:
    """RMSE over the root mean squared change across `period` steps of the history; NaN if that is zero."""
    return float(np.sqrt(ratio(mse(actual, predicted), finite_mean(_changes(history, period) ** 2))))


def coverage(actual: ArrayLike, lower: ArrayLike, upper: ArrayLike, by: Ints | None = None) -> Any:
    """The share of actual values inside the interval, from 0 to 1."""
    y, low, high = (data := _Aligned(by, actual, lower, upper)).arrays
    return data.mean((low <= y) & (y <= high))


def interval_score(actual: ArrayLike, lower: ArrayLike, upper: ArrayLike, level: float, by: Ints | None = None) -> Any:
    """Mean width plus a penalty for misses (Gneiting and Raftery, 2007). `level` is in percent; lower is better."""
    if not 1 < level < 100:
        raise ValueError(f"level= must be a percentage, such as 80, not {level!r}.")
    y, low, high = (data := _Aligned(by, actual, lower, upper)).arrays
    return data.mean(high - low + 200 / (100 - level) * (np.maximum(low - y, 0) + np.maximum(y - high, 0)))


def accuracy(actual: ArrayLike, predicted: ArrayLike, by: Ints | None = None) -> Any:
    """The share of labels that are right."""

    labels = np.concatenate([np.ravel(np.asarray(values, object)) for values in (actual, predicted)])
    codes, size = pd.factorize(labels)[0], np.size(actual)
    y, f = (data := _Aligned(by, np.where(codes[:size] < 0, np.nan, codes[:size]), codes[size:])).arrays
    return data.mean(y == f)


def log_loss(actual: ArrayLike, probabilities: ArrayLike, by: Ints | None = None) -> Any:
    """Mean negative log of the true class's probability. `actual` holds column numbers of `probabilities`."""
    codes, table = np.asarray(actual, float).ravel(), np.asarray(probabilities, float)
    given = table.reshape(-1, table.shape[-1])[np.arange(len(codes)), np.nan_to_num(codes).astype(int)]
    data = _Aligned(by, codes, given)
    return data.mean(-np.log(np.maximum(data.arrays[1], _LEAST_PROBABILITY)))


def _changes(history: ArrayLike, period: int) -> Floats:
    values, period = np.asarray(history, float), whole_number("period", period)
    return values[period:] - values[:-period]
