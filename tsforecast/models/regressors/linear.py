"""Least squares from sums of products, which can be gathered in chunks and carried from one origin to the next."""

from itertools import pairwise
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import MultiOutputMixin
from sklearn.utils.validation import check_is_fitted

from tsforecast.models.regressors.checks import TableRegressor, checked_queries, complete_rows, training_rows
from tsforecast.models.regressors.inference import coefficient_table, significant
from tsforecast.models.regressors.threads import one_blas_thread
from tsforecast.support.arrays import Floats, ratio

_JITTER = 1e-11  # on the diagonal of the correlations; makes collinear columns solvable
_ROUNDING = 1e-13  # a spread below this share of a column's mean is rounding noise
_BLOCK_CELLS = 30_000  # a block of rows this large stays in the processor's cache
_PENALTIES = np.append(0, np.logspace(-4, 1, 11))  # times a column's typical sum of squares; from none to a near mean
_UNTESTED_PENALTY = 1.0  # in the same units; cautious, for a table too short to validate on
_FOLD_EDGES = np.array([0.55, 0.7, 0.85, 1])  # three later stretches, each with over half of the rows to learn from


class Linear(MultiOutputMixin, TableRegressor):
    """Ordinary least squares with an intercept. Duplicate columns share their weight.

    select: a significance level, such as 0.05. The least significant column is dropped, for each target, until all
        that remain have a p-value below it; `selected_` marks those.
    """

    sums_: Floats
    intercept_: Any

    def __init__(self, select: float | None = None) -> None:
        self.select = select

    def fit(self, X: Any, y: Any) -> Self:
        if hasattr(self, "sums_"):
            del self.sums_
        return self.partial_fit(X, y)

    @one_blas_thread()
    def partial_fit(self, X: Any, y: Any) -> Self:
        """Add rows. The result is that of one fit on all rows so far."""
        is_first = not hasattr(self, "sums_")
        X, y, _ = training_rows(self, X, y, reset=is_first)
        if is_first:
            self.offset_ = np.append(X[0], y[0])
            self.sums_ = self.target_squares_ = np.zeros(())
        self.sums_ = self.sums_ + sums_of_products(X, y, self.offset_)
        coef, intercept = solve(self.sums_, self.offset_, self._penalty(X, y))
        if (level := getattr(self, "select", None)) is not None:
            departures = y.reshape(len(y), -1) - self.offset_[X.shape[1] :]
            self.target_squares_ = self.target_squares_ + np.square(departures).sum(axis=0)
            self._keep_significant(coef, intercept, level)
        self.coef_, self.intercept_ = (coef.T, intercept) if y.ndim > 1 else (coef[:, 0], float(intercept[0]))
        return self

    def predict(self, X: Any) -> Floats:
        return checked_queries(self, X) @ self.coef_.T + self.intercept_

    def summary(self, X: Any, y: Any, *, robust: bool = False) -> pd.DataFrame:
        """Coefficients with t statistics and p-values, given the rows and the one target that were fitted.

        robust: use errors that allow for autocorrelation (Newey-West).
        """
        check_is_fitted(self)
        X, y, _ = complete_rows(self, X, y, reset=False)
        y = y.ravel()
        sums = sums_of_products(X, y, self.offset_) if np.ndim(self.intercept_) == 0 and len(y) == len(X) else None
        if sums is None or not np.allclose(sums, self.sums_, rtol=0, atol=1e-9 * np.abs(sums).max()):
            raise ValueError("summary needs the same X and y as the fit, with y as a single column of one dimension.")
        names = list(getattr(self, "feature_names_in_", [f"x{column}" for column in range(X.shape[1])]))
        penalised = np.append(self.intercept_, self.coef_) if isinstance(self, Ridge) else None
        selected = self.selected_[0] if self.get_params().get("select") else None
        return coefficient_table(X, y, names, fitted=penalised, selected=selected, robust=robust)

    def _penalty(self, X: Floats, y: Floats) -> float:
        return 0.0

    def _keep_significant(self, coef: Floats, intercept: Floats, level: float) -> None:
        """Refit each target on its significant columns, in place."""
        if not 0 < level < 1:
            raise ValueError(f"select= must be a significance level between 0 and 1, such as 0.05, not {level!r}.")
        k = len(coef)
        count = self.sums_[k, k]
        self.selected_ = np.zeros(coef.T.shape, bool)
        for target, selected in enumerate(self.selected_):
            column = k + 1 + target
            products = self.sums_[:, [*range(k), column]]
            totals = products[k].copy()
            products[k] = np.append(products[:k, k], self.target_squares_[target])
            selected[:] = significant(products - np.outer(totals, totals) / count, int(count), level)
            kept = np.flatnonzero(selected).tolist()
            sums = self.sums_[np.ix_([*kept, k], [*kept, k, column])]
            slopes, constant = solve(sums, self.offset_[[*kept, k + target]])
            coef[:, target] = 0
            coef[selected, target] = slopes[:, 0]
            intercept[target] = constant[0]


class Ridge(Linear):
    """Least squares with the penalty `alpha` on squared coefficients.

    By default alpha is the one that best predicts each later stretch of the rows from those before it.
    """

    def __init__(self, alpha: float | None = None) -> None:
        self.alpha = alpha

    def _penalty(self, X: Floats, y: Floats) -> float:
        if self.alpha is not None and not self.alpha >= 0:
            raise ValueError(f"alpha= must be at least 0, not {self.alpha!r}.")
        self.alpha_ = self._validated_penalty(X, y.reshape(len(y), -1)) if self.alpha is None else self.alpha
        return self.alpha_

    def _validated_penalty(self, X: Floats, Y: Floats) -> float:
        unit = X.var(axis=0).mean() * len(X)
        edges = (len(X) * _FOLD_EDGES).astype(int)
        if edges[0] < 2:
            return float(_UNTESTED_PENALTY * unit)
        penalties = _PENALTIES * unit
        errors = np.zeros(len(penalties))
        sums = sums_of_products(X[: edges[0]], Y[: edges[0]], self.offset_)
        for first, last in pairwise(edges):
            X_test, Y_test = X[first:last], Y[first:last]
            fits = zip(*solve(sums, self.offset_, penalties[:, None, None]), strict=True)
            errors += [np.square(X_test @ coef + intercept - Y_test).sum() for coef, intercept in fits]
            sums = sums + sums_of_products(X_test, Y_test, self.offset_)
        return float(penalties[errors.argmin()])


def sums_of_products(X: Floats, y: Floats, offset: Floats) -> Floats:
    """[X, 1]' [X, 1, y], of shape (features + 1, features + 1 + targets).

    `offset`, a typical row of [X, y], is subtracted first so that large levels cancel.
    """
    k = X.shape[1]
    Y = y[:, None] if y.ndim == 1 else y
    total = np.zeros((k + 1, len(offset) + 1))
    size = max(_BLOCK_CELLS // (k + 1), 4 * (k + 1))
    buffer = np.ones((min(size, len(X)), k + 1))
    for first in range(0, len(X), size):
        block = buffer[: len(X) - first]
        np.subtract(X[first : first + size], offset[:k], out=block[:, :k])
        total[:, : k + 1] += block.T @ block
        total[:, k + 1 :] += block.T @ (Y[first : first + size] - offset[k:])
    return total


def solve(sums: Floats, offset: Floats, penalty: float | Floats = 0.0) -> tuple[Floats, Floats]:
    """Coefficients (..., features, targets) and intercepts (..., targets), from one or many `sums_of_products`."""
    k = sums.shape[-2] - 1
    count, totals = sums[..., k:, k : k + 1], sums[..., :k, k : k + 1]
    x_mean, y_mean = sums[..., k:, :k] / count, sums[..., k:, k + 1 :] / count
    square = sums[..., :k, :k] - totals * x_mean
    right = sums[..., :k, k + 1 :] - totals * y_mean
    x_mean, y_mean = x_mean + offset[:k], y_mean + offset[k:]

    # Columns are brought to one size. One that is constant but for rounding would be blown up, so it is left out.
    variation = np.diagonal(square, axis1=-2, axis2=-1)[..., None]
    noise = count * (_ROUNDING * x_mean.mT) ** 2
    gain = ratio(1.0, np.sqrt(np.where(variation > noise, variation, 0)), 0.0)
    square = square + penalty * np.eye(k)
    square *= gain
    square *= gain.mT
    square += _JITTER * np.eye(k)
    right *= gain

    coef = np.linalg.solve(square, right)
    coef += np.linalg.solve(square, right - square @ coef + _JITTER * coef)  # takes out the jitter's bias
    coef *= gain
    return coef, (y_mean - x_mean @ coef)[..., 0, :]
