"""Regression on the nearest rows by Euclidean distance. Columns are not rescaled."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, MultiOutputMixin, RegressorMixin

from tsforecast.models.regressors.checks import checked_queries, checked_table
from tsforecast.models.regressors.linear import Ridge
from tsforecast.models.regressors.search import Search
from tsforecast.support.arrays import Floats, ratio
from tsforecast.support.limits import whole_number

_CHUNK_CELLS = 2_000_000


class _Neighbours(MultiOutputMixin, RegressorMixin, BaseEstimator):
    """A weighted sum of the nearest rows' targets. Subclasses say how many rows, and their weights."""

    n_neighbors: int | None

    def _usual_count(self, rows: int, columns: int) -> int:
        raise NotImplementedError

    def _weights(self, offsets: Floats) -> Floats:
        """(queries, k) from the neighbours' (queries, k, columns) positions relative to their query."""
        raise NotImplementedError

    def _remember(self, X: Floats, y: Floats) -> Self:
        wanted = self._usual_count(*X.shape) if self.n_neighbors is None else self.n_neighbors
        self.n_neighbors_ = min(whole_number("n_neighbors", wanted), len(X))
        # The search squares coordinates, which would lose small distances beside a large level.
        self.offset_, self.search_, self.y_ = X[0].copy(), Search(X - X[0]), y.astype(float)
        return self

    def predict(self, X: Any) -> Floats:
        X = checked_queries(self, X) - self.offset_
        width = max(self.n_neighbors_, X.shape[1]) * (X.shape[1] + self.y_[0].size)
        parts = []
        for queries in np.array_split(X, min(len(X) * width // _CHUNK_CELLS + 1, len(X))):
            nearest = self.search_.nearest(queries, self.n_neighbors_)
            weights = self._weights(self.search_.X[nearest] - queries[:, None])
            parts.append(np.einsum("qk,qk...->q...", weights, self.y_[nearest]))
        return np.concatenate(parts)


class KNN(_Neighbours):
    """The mean of the `n_neighbors` nearest rows: by default half the square root of the number of rows, up to 50.

    weights: "uniform", or "inverse_square" for 1 / distance². With those, exact matches share all the weight.
    """

    def __init__(self, n_neighbors: int | None = None, weights: str = "uniform") -> None:
        self.n_neighbors = n_neighbors
        self.weights = weights

    def fit(self, X: Any, y: Any) -> Self:
        if self.weights not in ("uniform", "inverse_square"):
            raise ValueError(f"weights= must be 'uniform' or 'inverse_square', not {self.weights!r}.")
        return self._remember(*checked_table(self, X, y))

    def _usual_count(self, rows: int, columns: int) -> int:
        return min(int(np.ceil(rows**0.5 / 2)), 50)

    def _weights(self, offsets: Floats) -> Floats:
        weights = np.ones(offsets.shape[:2])
        if self.weights == "inverse_square":
            squares = np.einsum("qkc,qkc->qk", offsets, offsets)
            weights = ratio(squares.min(axis=1, keepdims=True), squares, 1.0)
        return weights / weights.sum(axis=1, keepdims=True)


class Local(_Neighbours):
    """A linear model on each query's `n_neighbors` nearest rows (Cleveland and Devlin, 1988).

    alpha: how strongly its slopes are drawn to those of one ridge regression on all rows, relative to the spread of
        the neighbours. 0 is plain least squares on the neighbours.
    """

    def __init__(self, n_neighbors: int | None = None, alpha: float = 3.0) -> None:
        self.n_neighbors = n_neighbors
        self.alpha = alpha

    def fit(self, X: Any, y: Any) -> Self:
        if not self.alpha >= 0:
            raise ValueError(f"alpha= must be at least 0, not {self.alpha!r}.")
        X, y = checked_table(self, X, y)
        self.overall_ = Ridge().fit(X, y)
        return self._remember(X, y - self.overall_.predict(X))

    def predict(self, X: Any) -> Floats:
        return super().predict(X) + self.overall_.predict(np.asarray(X))

    def _usual_count(self, rows: int, columns: int) -> int:
        return min(max(round(2 * rows**0.5), 5 * columns), 300)

    def _weights(self, offsets: Floats) -> Floats:
        # A least-squares prediction is linear in the targets, so one solve serves all of them.
        _, k, columns = offsets.shape
        centre = offsets.mean(axis=1, keepdims=True)
        centred = offsets - centre
        gram = centred.transpose(0, 2, 1) @ centred
        variation = np.trace(gram, axis1=1, axis2=2) / columns
        # Identical neighbours say nothing about slopes, though rounding may leave them a trace of variation.
        varies = variation > 1e-20 * np.square(centre).sum(axis=(1, 2))
        gram += np.where(varies, max(self.alpha, 1e-10) * variation, 1)[:, None, None] * np.eye(columns)
        slopes = (centred @ np.linalg.solve(gram, centre.transpose(0, 2, 1)))[..., 0]
        return 1 / k - slopes * varies[:, None]
