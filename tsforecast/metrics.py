"""Forecast scores. Each compares by position and skips missing actual values.

    >>> mae([1, 2, 4], [1, 3, 2])
    1.0

With `by`, a Series of groups, a score is a Series with an entry for each group:

    >>> mae([1, 2, 4], [1, 3, 2], by=pd.Series(["north", "north", "south"])).to_dict()
    {'north': 0.5, 'south': 2.0}

`by` may also be a DataFrame of several keys, or a list or array of labels. A plain array of whole numbers holds group
numbers from 0, and gives an array with an entry for each number.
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

type Groups = pd.Series | pd.DataFrame | ArrayLike | None
type Score = Any  # a float; with `by`, a Series or an array

_LEAST_PROBABILITY = 1e-6  # so that one confident miss costs much, but not an infinite loss


class _Cases:
    """Equally long arrays without the positions that have no actual value, and means over their groups."""

    def __init__(self, by: Groups, actual: ArrayLike, *others: ArrayLike) -> None:
        arrays = [np.asarray(values, float).ravel() for values in (actual, *others)]
        if len({len(values) for values in arrays}) > 1:
            raise DataError(f"The actual and predicted values differ in length: {[len(values) for values in arrays]}.")
        is_missing = np.isnan(arrays[0])
        scored: Any = ~is_missing if is_missing.any() else slice(None)
        self.arrays = [values[scored] for values in arrays]
        self.groups, self.labels, self.n_groups = None, None, 0
        if by is not None:
            groups, self.labels = _group_numbers(by, len(is_missing))
            self.groups = groups[scored]
            self.n_groups = int(groups.max(initial=0)) + 1 if self.labels is None else len(self.labels)

    def mean(self, values: np.ndarray) -> Any:
        if self.groups is None:
            return float(values.mean()) if len(values) else np.nan
        sizes = np.bincount(self.groups, minlength=self.n_groups)
        return ratio(np.bincount(self.groups, values, self.n_groups), sizes)

    def centred(self, values: Floats) -> Floats:
        for _ in range(2):  # the second pass removes the first's rounding, so that a constant centres to exactly zero
            means = self.mean(values)
            values = values - (means if self.groups is None else means[self.groups])
        return values

    def result(self, name: str, score: Any) -> Score:
        if self.groups is None:
            return float(score)
        return score if self.labels is None else pd.Series(score, self.labels, name=name)


def _group_numbers(by: Any, size: int, option: str = "by") -> tuple[Ints, pd.Index | None]:
    """Each position's group, and the groups' sorted labels; none for plain numbers. A missing label is a group too."""
    is_pandas = isinstance(by, pd.Series | pd.Index | pd.api.extensions.ExtensionArray)
    if isinstance(by, pd.DataFrame):
        grouped = by.groupby(list(by.columns), dropna=False, observed=True)
        numbers, labels = grouped.ngroup().to_numpy(), grouped.size().index
    elif is_pandas or np.asarray(by).dtype.kind not in "iub":
        keys = pd.Series(np.ravel(by) if isinstance(by, np.ndarray) else by)
        numbers, labels = pd.factorize(keys, sort=True, use_na_sentinel=False)
        labels = labels.rename(keys.name)
    else:
        numbers, labels = np.ravel(by).astype(np.int64, copy=False), None
        if numbers.min(initial=0) < 0:
            raise DataError(f"{option}= holds negative group numbers. If they are labels, pass them as a Series.")
    if len(numbers) != size:
        raise DataError(f"{option}= must give the group of each of the {size:,} values, but has {len(numbers):,}.")
    return numbers, labels


def bias(actual: ArrayLike, predicted: ArrayLike, by: Groups = None) -> Score:
    """Mean of predicted minus actual: positive when forecasts run high."""
    cases = _Cases(by, actual, predicted)
    y, f = cases.arrays
    return cases.result("bias", cases.mean(f - y))


def mae(actual: ArrayLike, predicted: ArrayLike, by: Groups = None) -> Score:
    """Mean absolute error, in the data's units."""
    cases = _Cases(by, actual, predicted)
    y, f = cases.arrays
    return cases.result("mae", cases.mean(np.abs(f - y)))


def mse(actual: ArrayLike, predicted: ArrayLike, by: Groups = None) -> Score:
    """Mean squared error."""
    cases = _Cases(by, actual, predicted)
    y, f = cases.arrays
    return cases.result("mse", cases.mean((f - y) ** 2))


def rmse(actual: ArrayLike, predicted: ArrayLike, by: Groups = None) -> Score:
    """Root mean squared error, in the data's units; large misses weigh more than in MAE."""
    cases = _Cases(by, actual, predicted)
    y, f = cases.arrays
    return cases.result("rmse", np.sqrt(cases.mean((f - y) ** 2)))


def r2(actual: ArrayLike, predicted: ArrayLike, by: Groups = None) -> Score:
    """1 - SSE/SST about the mean of the actual values. Can be negative; NaN if they are constant."""
    cases = _Cases(by, actual, predicted)
    y, f = cases.arrays
    return cases.result("r2", 1 - ratio(cases.mean((f - y) ** 2), cases.mean(cases.centred(y) ** 2)))


def pcc(actual: ArrayLike, predicted: ArrayLike, by: Groups = None) -> Score:
    """Pearson correlation of predicted and actual values; NaN if either is constant."""
    cases = _Cases(by, actual, predicted)
    y, f = map(cases.centred, cases.arrays)
    spreads = np.sqrt(cases.mean(y * y)) * np.sqrt(cases.mean(f * f))
    return cases.result("pcc", ratio(cases.mean(y * f), spreads).clip(-1, 1))


def mape(actual: ArrayLike, predicted: ArrayLike, by: Groups = None) -> Score:
    """Mean absolute percentage error, in percent; NaN if any actual value is zero."""
    cases = _Cases(by, actual, predicted)
    y, f = cases.arrays
    return cases.result("mape", 100 * cases.mean(ratio(np.abs(f - y), np.abs(y))))


def smape(actual: ArrayLike, predicted: ArrayLike, by: Groups = None) -> Score:
    """Symmetric MAPE, from 0 to 200 percent; zero forecast for a zero counts as no error."""
    cases = _Cases(by, actual, predicted)
    y, f = cases.arrays
    sizes = np.maximum(np.abs(y) + np.abs(f), np.finfo(float).tiny)
    return cases.result("smape", 200 * cases.mean(np.abs(f - y) / sizes))


def wape(actual: ArrayLike, predicted: ArrayLike, by: Groups = None) -> Score:
    """Total absolute error as a percentage of the total absolute actual value."""
    cases = _Cases(by, actual, predicted)
    y, f = cases.arrays
    return cases.result("wape", 100 * ratio(cases.mean(np.abs(f - y)), cases.mean(np.abs(y))))


def mase(
    actual: ArrayLike,
    predicted: ArrayLike,
    history: ArrayLike,
    period: int = 1,
    by: Groups = None,
    history_by: Groups = None,
) -> Score:
    """MAE over the mean absolute change across `period` steps of the history; NaN if that is zero.

    Where the groups are different series, `history_by` gives the group of each value of `history`, so that each has
    its own scale. Without it, all groups share one history.
    """
    cases = _Cases(by, actual, predicted)
    y, f = cases.arrays
    return cases.result("mase", ratio(cases.mean(np.abs(f - y)), _scale(cases, history, history_by, period, power=1)))


def rmsse(
    actual: ArrayLike,
    predicted: ArrayLike,
    history: ArrayLike,
    period: int = 1,
    by: Groups = None,
    history_by: Groups = None,
) -> Score:
    """RMSE over the root mean squared change across `period` steps of the history. The rest is as in `mase`.

    As in the M5 competition, the history counts from its first value that is not zero.
    """
    cases = _Cases(by, actual, predicted)
    y, f = cases.arrays
    values = np.asarray(history, float).ravel()
    has_sold = pd.Series(np.abs(values) > 0)
    groups = 0 * has_sold if history_by is None else _group_numbers(history_by, len(values), "history_by")[0]
    launched = has_sold.groupby(groups).cummax()
    scale = _scale(cases, np.where(launched, values, np.nan), history_by, period, power=2)
    return cases.result("rmsse", np.sqrt(ratio(cases.mean((f - y) ** 2), scale)))


def coverage(actual: ArrayLike, lower: ArrayLike, upper: ArrayLike, by: Groups = None) -> Score:
    """The share of actual values inside the interval, from 0 to 1."""
    cases = _Cases(by, actual, lower, upper)
    y, low, high = cases.arrays
    return cases.result("coverage", cases.mean((low <= y) & (y <= high)))


def interval_score(actual: ArrayLike, lower: ArrayLike, upper: ArrayLike, level: float, by: Groups = None) -> Score:
    """Mean width plus a penalty for misses (Gneiting and Raftery, 2007). `level` is in percent; lower is better."""
    if not 1 < level < 100:
        raise ValueError(f"level= must be a percentage, such as 80, not {level!r}.")
    cases = _Cases(by, actual, lower, upper)
    y, low, high = cases.arrays
    misses = np.maximum(low - y, 0) + np.maximum(y - high, 0)
    penalty = 200 / (100 - level)  # 2 / alpha
    return cases.result("interval_score", cases.mean(high - low + penalty * misses))


def accuracy(actual: ArrayLike, predicted: ArrayLike, by: Groups = None) -> Score:
    """The share of labels that are right."""
    labels = np.concatenate([np.ravel(np.asarray(values, object)) for values in (actual, predicted)])
    actual_codes, predicted_codes = np.split(pd.factorize(labels)[0], [np.size(actual)])
    cases = _Cases(by, np.where(actual_codes < 0, np.nan, actual_codes), predicted_codes)
    y, f = cases.arrays
    return cases.result("accuracy", cases.mean(y == f))


def log_loss(actual: ArrayLike, probabilities: ArrayLike, by: Groups = None) -> Score:
    """Mean negative log of the true class's probability. `actual` holds column numbers of `probabilities`."""
    codes, table = np.asarray(actual, float).ravel(), np.asarray(probabilities, float)
    of_true_class = table.reshape(-1, table.shape[-1])[np.arange(len(codes)), np.nan_to_num(codes).astype(int)]
    cases = _Cases(by, codes, of_true_class)
    return cases.result("log_loss", cases.mean(-np.log(np.maximum(cases.arrays[1], _LEAST_PROBABILITY))))


def _scale(cases: _Cases, history: ArrayLike, history_by: Groups, period: int, power: int) -> Any:
    """The mean of |change| ** power across `period` steps: of the whole history, or of each group's own."""
    values, period = np.asarray(history, float).ravel(), whole_number("period", period)
    if history_by is None:
        return finite_mean(np.abs(values[period:] - values[:-period]) ** power)
    groups, labels = _group_numbers(history_by, len(values), "history_by")
    if cases.groups is None or (labels is None) != (cases.labels is None):
        raise ValueError("history_by= needs by= too, and both must be labels or both group numbers.")
    changes = pd.Series(values).groupby(groups).diff(period).abs() ** power
    scales = changes.groupby(groups).mean()
    if labels is None:
        return scales.reindex(range(cases.n_groups)).to_numpy()
    return scales.set_axis(labels).reindex(cases.labels).to_numpy()
