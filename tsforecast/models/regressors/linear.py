"""Least squares from sums of products, which can be gathered in chunks and carried from one origin to the next."""

from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, MultiOutputMixin, RegressorMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from tsforecast.models.regressors.checks import checked_queries, checked_table
from tsforecast.models.regressors.inference import coefficient_table, significant
from tsforecast.models.regressors.threads import one_blas_thread
from tsforecast.support.arrays import Floats, ratio

_JITTER = 1e-11
_BLOCK_CELLS = 30_000
_PENALTIES = np.append(0, np.logspace(-4, 1, 11))


class Linear(MultiOutputMixin, RegressorMixin, BaseEstimator):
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
        first = not hasattr(self, "sums_")
        X, y = checked_table(self, X, y, reset=first)
        if first:
            self.offset_, self.sums_ = np.append(X[0], y[0]), np.zeros(())
        self.sums_ = self.sums_ + sums_of_products(X, y, self.offset_)
        coef, intercept = solve(self.sums_, self.offset_, X.shape[1], self._penalty(X, y))
        if (level := getattr(self, "select", None)) is not None:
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
        X, y = validate_data(self, X, y, reset=False, y_numeric=True, dtype=np.float64)
        sums = sums_of_products(X, y, self.offset_) if np.ndim(self.intercept_) == 0 else None
        if sums is None or np.abs(sums - self.sums_).max() > 1e-9 * np.abs(sums).max():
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
        k, rows, totals = len(coef), self.sums_[-1, -1], self.sums_[-1]
        centred = self.sums_ - np.outer(totals, totals) / rows
        self.selected_ = np.zeros(coef.T.shape, bool)
        for target, selected in enumerate(self.selected_):
            both = [*range(k), k + target]
            selected[:] = significant(centred[np.ix_(both, both)], int(rows), level)
            kept = [*np.flatnonzero(selected), k + target, -1]
            slopes, constant = solve(self.sums_[np.ix_(kept, kept)], self.offset_[kept[:-1]], selected.sum())
            coef[:, target] = 0
            coef[selected, target], intercept[target] = slopes[:, 0], constant[0]


class Ridge(Linear):
    """Least squares with the penalty `alpha` on squared coefficients.

    By default alpha is the one that best predicts each later stretch of the rows from those before it.
    """

    def __init__(self, alpha: float | None = None) -> None:
        self.alpha = alpha

    def _penalty(self, X: Floats, y: Floats) -> float:
        if self.alpha is not None and not self.alpha >= 0:
            raise ValueError(f"alpha= must be at least 0, not {self.alpha!r}.")
        self.alpha_ = self._choose(X, y.reshape(len(y), -1)) if self.alpha is None else self.alpha
        return self.alpha_

    def _choose(self, X: Floats, y: Floats) -> float:
        penalties = _PENALTIES * X.var(axis=0).mean() * len(X)
        edges = (len(X) * np.array([0.55, 0.7, 0.85, 1])).astype(int)
        if edges[0] < 2:
            return float(penalties[-3])
        errors, sums = np.zeros(len(penalties)), sums_of_products(X[: edges[0]], y[: edges[0]], self.offset_)
        for test in map(slice, edges[:-1], edges[1:], strict=False):
            coef, intercept = solve(sums, self.offset_, X.shape[1], penalties[:, None, None])
            errors += [np.square(X[test] @ b + a - y[test]).sum() for b, a in zip(coef, intercept, strict=True)]
            sums = sums + sums_of_products(X[test], y[test], self.offset_)
        return float(penalties[errors.argmin()])


def sums_of_products(X: Floats, y: Floats, offset: Floats) -> Floats:
    """The Gram matrix of the columns [X, y, 1]. A typical row, `offset`, is subtracted so that large levels cancel."""
    k, Y, total = X.shape[1], y[:, None] if y.ndim == 1 else y, np.zeros((len(offset) + 1,) * 2)
    # A block at a time stays in the cache, and needs no copy of the whole table.
    size = max(_BLOCK_CELLS // len(total), 4 * len(total))
    buffer = np.ones((min(size, len(X)), len(total)))
    for first in range(0, len(X), size):
        block = buffer[: len(X) - first]
        np.subtract(X[first : first + size], offset[:k], out=block[:, :k])
        np.subtract(Y[first : first + size], offset[k:], out=block[:, k:-1])
        total += block.T @ block
    return total


def solve(sums: Floats, offset: Floats, n_features: int, penalty: float | Floats = 0.0) -> tuple[Floats, Floats]:
    """Coefficients (..., features, targets) and intercepts (..., targets), for one Gram matrix or a stack of them."""
    k, identity = n_features, np.eye(n_features)
    mean = sums[..., -1:, :-1] / sums[..., -1:, -1:]
    centred = sums[..., :k, :-1] - sums[..., :k, -1:] * mean
    variation = np.diagonal(centred, axis1=-2, axis2=-1)[..., None]
    # A column that is constant but for rounding would be blown up by the scaling below.
    noise = 1e-26 * sums[..., -1:, -1:] * np.swapaxes(mean[..., :k] + offset[:k], -1, -2) ** 2
    weight = ratio(1.0, np.sqrt(np.where(variation > noise, variation, 0)), 0.0)
    square = centred[..., :k] + penalty * identity
    square *= weight
    square *= np.swapaxes(weight, -1, -2)
    right = centred[..., k:] * weight
    # The jitter makes collinear columns solvable; one refinement takes out the bias that it leaves elsewhere.
    square += _JITTER * identity
    coef = np.linalg.solve(square, right)
    coef = (coef + np.linalg.solve(square, right - square @ coef + _JITTER * coef)) * weight
    mean = mean + offset
    return coef, (mean[..., k:] - mean[..., :k] @ coef)[..., 0, :]
