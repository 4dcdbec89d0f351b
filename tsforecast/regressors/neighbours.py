"""Regression on the nearest rows."""

from __future__ import annotations

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, MultiOutputMixin, RegressorMixin
from sklearn.neighbors import NearestNeighbors
from sklearn.utils.validation import check_is_fitted, validate_data

from tsforecast.core.arrays import Floats


class Neighbours(MultiOutputMixin, RegressorMixin, BaseEstimator):
    """The mean of the `n_neighbors` nearest rows: by default the square root of the number of rows."""

    def __init__(self, n_neighbors: int | None = None) -> None:
        self.n_neighbors = n_neighbors

    def fit(self, X: Any, y: Any) -> Self:
        X, self.y_ = validate_data(self, X, y, multi_output=True, y_numeric=True, dtype=np.float64)
        self.index_ = NearestNeighbors(n_neighbors=min(self.n_neighbors or round(len(X) ** 0.5), len(X))).fit(X)
        return self

    def predict(self, X: Any) -> Floats:
        check_is_fitted(self)
        nearest = self.index_.kneighbors(validate_data(self, X, reset=False, dtype=np.float64), return_distance=False)
        return self.y_[nearest].mean(axis=1)
