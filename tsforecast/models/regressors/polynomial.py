"""Ridge regression on powers and products of the columns."""

from math import comb
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, MultiOutputMixin, RegressorMixin, TransformerMixin
from sklearn.decomposition import PCA
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures, StandardScaler
from sklearn.utils.validation import check_is_fitted, validate_data

from tsforecast.models.regressors.linear import Ridge
from tsforecast.support.arrays import Floats, ratio
from tsforecast.support.limits import whole_number

_MOST_DEGREE = 20
_CURVE_SIZE = 0.3  # beside the linear terms' 1, so that the penalty removes curvature first


class Polynomial(MultiOutputMixin, RegressorMixin, BaseEstimator):
    """A polynomial of the given `degree`. `alpha` is the penalty of `Ridge`; 0 is plain least squares.

    Where the rows cannot support every product of the columns, all columns still enter linearly, but only their
    leading principal components are multiplied, and those curves level off outside the range of the training rows.
    """

    def __init__(self, degree: int = 2, alpha: float | None = None) -> None:
        self.degree = degree
        self.alpha = alpha

    def fit(self, X: Any, y: Any) -> Self:
        X, y = validate_data(self, X, y, multi_output=True, y_numeric=True, dtype=np.float64)
        self.estimator_ = make_pipeline(Terms(self.degree), Ridge(self.alpha)).fit(X, y)
        self.alpha_ = self.estimator_[-1].alpha_
        return self

    def predict(self, X: Any) -> Floats:
        check_is_fitted(self)
        return self.estimator_.predict(validate_data(self, X, reset=False, dtype=np.float64))


class Terms(TransformerMixin, BaseEstimator):
    """The standardised columns, then the terms of degree 2 and up: at most 100, or one for every ten rows, or 20."""

    def __init__(self, degree: int = 2) -> None:
        self.degree = degree

    def fit(self, X: Floats, y: Any = None) -> Self:
        degree = whole_number("degree", self.degree, most=_MOST_DEGREE)
        self.scaler_, self.components_ = StandardScaler().fit(X), None
        if degree > 1:
            X, room = self.scaler_.transform(X), np.clip(len(X) // 10, 20, 100)
            width = max(n for n in range(1, X.shape[1] + 1) if comb(n + degree, n) - n - 1 <= room)
            if width < X.shape[1] and X.any():
                self.components_ = PCA(min(width, len(X)), svd_solver="covariance_eigh").fit(X)
                X = self.components_.transform(X)
                X[:, X.std(axis=0) < 1e-6] = 0  # directions that hold only rounding noise
            self.range_ = X.min(axis=0)[:width], X.max(axis=0)[:width]
            self.powers_ = PolynomialFeatures((2, degree), include_bias=False).fit(X[:, :width])
            spread = self.powers_.transform(X[:, :width]).std(axis=0)
            self.gain_ = ratio(_CURVE_SIZE, np.where(spread > 1e-9, spread, 0), 0.0)
        return self

    def transform(self, X: Floats) -> Floats:
        X = self.scaler_.transform(X)
        if self.degree == 1:
            return X
        bases = X if self.components_ is None else self.components_.transform(X).clip(*self.range_)
        return np.hstack([X, self.powers_.transform(bases[:, : self.powers_.n_features_in_]) * self.gain_])
