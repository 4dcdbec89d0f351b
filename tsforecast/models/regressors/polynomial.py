"""Ridge regression on powers and products of the columns."""

from itertools import combinations_with_replacement
from math import comb
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, MultiOutputMixin, TransformerMixin

from tsforecast.models.regressors.checks import TableRegressor, checked_queries, training_rows
from tsforecast.models.regressors.linear import Ridge
from tsforecast.support.arrays import Floats, ratio
from tsforecast.support.limits import whole_number

_MOST_DEGREE = 20  # one column alone then fills the fewest terms
_FEWEST_TERMS = 20  # even a short table gets the full polynomial of a few columns
_MOST_TERMS = 100  # more cost time and add only variance
_ROWS_PER_TERM = 10  # the usual rule of thumb against overfitting
_CURVE_SIZE = 0.3  # beside the linear terms' 1, so that the penalty removes curvature first
_NOISE = 1e-6  # a standardised direction with less spread than this holds only rounding
_FLAT = 1e-9  # the same for a product, such as the square of a column of -1 and 1


class Polynomial(MultiOutputMixin, TableRegressor):
    """A polynomial of the given `degree`. `alpha` is the penalty of `Ridge`; 0 is plain least squares.

    Where the rows cannot support every product of the columns, all columns still enter linearly, but only their
    leading principal components are multiplied, and those curves level off outside the range of the training rows.
    """

    def __init__(self, degree: int = 2, alpha: float | None = None) -> None:
        self.degree = degree
        self.alpha = alpha

    def fit(self, X: Any, y: Any) -> Self:
        X, y, _ = training_rows(self, X, y)
        self.terms_ = Terms(self.degree).fit(X)
        self.ridge_ = Ridge(self.alpha).fit(self.terms_.transform(X), y)
        self.alpha_ = self.ridge_.alpha_
        return self

    def predict(self, X: Any) -> Floats:
        X = checked_queries(self, X)
        return self.ridge_.predict(self.terms_.transform(X))


class Terms(TransformerMixin, BaseEstimator):
    """The standardised columns, then the terms of degree 2 and up: at most 100, or one for every ten rows, or 20."""

    def __init__(self, degree: int = 2) -> None:
        self.degree = degree

    def fit(self, X: Any, y: Any = None) -> Self:
        degree = whole_number("degree", self.degree, most=_MOST_DEGREE)
        X = np.asarray(X, float)
        self.mean_ = X.mean(axis=0)
        self.gain_ = ratio(1.0, np.where(np.ptp(X, axis=0) > 0, X.std(axis=0), 0), 0.0)
        X = (X - self.mean_) * self.gain_
        room = np.clip(len(X) // _ROWS_PER_TERM, _FEWEST_TERMS, _MOST_TERMS)
        width = max(n for n in range(1, X.shape[1] + 1) if comb(n + degree, n) - n - 1 <= room)
        self.components_ = None
        if width < X.shape[1]:
            variances, directions = np.linalg.eigh(X.T @ X / len(X))
            self.components_ = (directions * (variances > _NOISE**2))[:, ::-1][:, :width]
            scores = X @ self.components_
            self.range_ = np.array([scores.min(axis=0), scores.max(axis=0)])
        spread = self._products(X).std(axis=0)
        self.product_gain_ = ratio(_CURVE_SIZE, np.where(spread > _FLAT, spread, 0), 0.0)
        return self

    def transform(self, X: Any) -> Floats:
        X = (np.asarray(X, float) - self.mean_) * self.gain_
        return np.hstack([X, self._products(X) * self.product_gain_])

    def _products(self, X: Floats) -> Floats:
        if self.components_ is not None:
            X = (X @ self.components_).clip(*self.range_)
        products = [np.empty((len(X), 0))]
        for degree in range(2, self.degree + 1):
            factors = np.array(list(combinations_with_replacement(range(X.shape[1]), degree)))
            product = X[:, factors[:, 0]]
            for factor in factors.T[1:]:
                product *= X[:, factor]
            products.append(product)
        return np.hstack(products)
