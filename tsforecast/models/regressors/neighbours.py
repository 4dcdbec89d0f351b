"""Regression on the nearest rows by Euclidean distance. Columns are not rescaled."""

from math import ceil, sqrt
from typing import Any, Self

import numpy as np
from sklearn.base import MultiOutputMixin

from tsforecast.models.regressors.checks import TableRegressor, checked_queries, training_rows
from tsforecast.models.regressors.linear import Ridge
from tsforecast.models.regressors.search import Search
from tsforecast.support.arrays import Floats, Ints, ratio
from tsforecast.support.limits import whole_number

_CHUNK_CELLS = 2_000_000  # of the neighbours gathered at once, which bounds memory
_MOST_AVERAGED = 50  # by then the mean's noise is small beside the forecast's
_MOST_LOCAL = 300  # each query solves a regression on them, so more cost time
_LOCAL_ROWS_PER_COLUMN = 5  # fewer leave the local slopes to chance
_LEAST_ALPHA = 1e-10  # keeps collinear neighbours solvable
_ROUNDING = 1e-20  # variation below this share of the squared distance is noise


class _Neighbours(MultiOutputMixin, TableRegressor):
    """A weighted sum of the nearest rows' targets. Subclasses say how many rows, and their weights."""

    n_neighbors: int | None

    def count_for(self, rows: int, columns: int) -> int:
        """How many neighbours are used in a table of this shape."""
        wanted = self._usual_count(rows, columns) if self.n_neighbors is None else self.n_neighbors
        return min(whole_number("n_neighbors", wanted), rows)

    def _usual_count(self, rows: int, columns: int) -> int:
        raise NotImplementedError

    def _weights(self, queries: Floats, nearest: Ints) -> Floats:
        """(queries, k), for each query's `nearest` rows."""
        raise NotImplementedError

    def _remember(self, X: Floats, y: Floats) -> Self:
        self.n_neighbors_ = self.count_for(*X.shape)
        self.offset_ = X[0].copy()  # the search squares coordinates, which would lose small distances at a large level
        self.search_ = Search(X - self.offset_)
        self.y_ = y.astype(float)
        return self

    def _weighted_targets(self, X: Floats) -> Floats:
        cells_per_query = max(self.n_neighbors_, X.shape[1]) * (X.shape[1] + self.y_[0].size)
        size = max(_CHUNK_CELLS // cells_per_query, 1)
        parts = []
        for first in range(0, len(X), size):
            queries = X[first : first + size] - self.offset_
            nearest = self.search_.nearest(queries, self.n_neighbors_)
            parts.append(np.einsum("qk,qk...->q...", self._weights(queries, nearest), self.y_[nearest]))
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
        X, y, _ = training_rows(self, X, y)
        return self._remember(X, y)

    def predict(self, X: Any) -> Floats:
        return self._weighted_targets(checked_queries(self, X))

    def _usual_count(self, rows: int, columns: int) -> int:
        return min(ceil(sqrt(rows) / 2), _MOST_AVERAGED)

    def _weights(self, queries: Floats, nearest: Ints) -> Floats:
        if self.weights == "uniform":
            return np.full(nearest.shape, 1 / nearest.shape[1])
        offsets = self.search_.X[nearest] - queries[:, None]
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
        X, y, _ = training_rows(self, X, y)
        self.overall_ = Ridge().fit(X, y)
        return self._remember(X, y - self.overall_.predict(X))

    def predict(self, X: Any) -> Floats:
        X = checked_queries(self, X)
        return self.overall_.predict(X) + self._weighted_targets(X)

    def _usual_count(self, rows: int, columns: int) -> int:
        return min(max(round(2 * sqrt(rows)), _LOCAL_ROWS_PER_COLUMN * columns), _MOST_LOCAL)

    def _weights(self, queries: Floats, nearest: Ints) -> Floats:
        # A least-squares prediction is linear in the targets, so one solve serves all of them.
        offsets = self.search_.X[nearest] - queries[:, None]
        _, k, columns = offsets.shape
        centre = offsets.mean(axis=1, keepdims=True)
        centred = offsets - centre
        gram = centred.mT @ centred
        variation = np.trace(gram, axis1=1, axis2=2) / columns
        # Identical neighbours say nothing about slopes, though rounding may leave them a trace of variation.
        varies = variation > _ROUNDING * np.square(centre).sum(axis=(1, 2))
        penalty = np.where(varies, max(self.alpha, _LEAST_ALPHA) * variation, 1)
        gram += penalty[:, None, None] * np.eye(columns)
        slopes = (centred @ np.linalg.solve(gram, centre.mT))[..., 0]
        return 1 / k - slopes * varies[:, None]
