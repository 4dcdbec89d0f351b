"""Input checks for the included regressors, and what they do with missing values.

A `Window` gives NaN for lags that reach before a series' start or into a gap. Training leaves those rows out, and
prediction estimates their missing columns from the others.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_array, check_consistent_length, check_is_fitted, validate_data

from tsforecast.support.arrays import Bools, Floats, ratio

_JITTER = 1e-10  # added to the correlations' diagonal, so that duplicate columns can be solved for
_FLOATS_OR_NAN = frozendict(dtype=np.float64, ensure_all_finite="allow-nan")


class TableRegressor(RegressorMixin, BaseEstimator):
    """A regressor that takes its rows through `training_rows` and `checked_queries`."""

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


class TrainingRows(NamedTuple):
    """`kept` picks these rows out of those given."""

    X: Floats
    y: Floats
    kept: Bools | slice


@dataclass(frozen=True)
class Imputer:
    """Estimates a row's missing columns by least squares on the columns that it has.

    A linear model then predicts just what it would if it had been fitted on those columns alone.
    """

    mean: Floats
    spread: Floats
    correlation: Floats

    @classmethod
    def of(cls, X: Floats) -> Imputer:
        mean, spread = X.mean(axis=0), X.std(axis=0)
        standard = ratio(X - mean, spread, 0.0)
        return cls(mean, spread, standard.T @ standard / len(X))

    def filled(self, X: Floats) -> Floats:
        X = X.copy()
        incomplete = np.flatnonzero(np.isnan(X).any(axis=1))
        patterns, pattern_of_row = np.unique(np.isnan(X[incomplete]), axis=0, return_inverse=True)
        for number, missing in enumerate(patterns):
            rows, present = incomplete[pattern_of_row == number], ~missing
            among_present = self.correlation[np.ix_(present, present)] + _JITTER * np.eye(present.sum())
            slopes = np.linalg.solve(among_present, self.correlation[np.ix_(present, missing)])
            standard = ratio(X[np.ix_(rows, present)] - self.mean[present], self.spread[present], 0.0)
            X[np.ix_(rows, missing)] = self.mean[missing] + self.spread[missing] * (standard @ slopes)
        return X


def training_rows(estimator: Any, X: Any, y: Any, reset: bool = True) -> TrainingRows:
    """The complete rows, with their one or several targets. `reset` records the columns; otherwise they must match."""
    rows = complete_rows(estimator, X, y, reset)
    if reset:
        estimator.imputer_ = None
    if estimator.imputer_ is None and not isinstance(rows.kept, slice):
        estimator.imputer_ = Imputer.of(rows.X)
    return rows


def complete_rows(estimator: Any, X: Any, y: Any, reset: bool) -> TrainingRows:
    # scikit-learn's checks take longer than a small fit, so arrays that would plainly pass are spared them.
    if _is_plain(X) and X.ndim == 2 and _is_plain(y) and len(X) == len(y):
        if reset:
            vars(estimator).pop("feature_names_in_", None)
            estimator.n_features_in_ = X.shape[1]
        if _has_fitted_columns(estimator, X):
            return TrainingRows(X, y, slice(None))
    if y is None:
        raise ValueError(f"{type(estimator).__name__} requires y to be passed, but the target y is None.")
    X = validate_data(estimator, X, reset=reset, **_FLOATS_OR_NAN)
    y = check_array(y, ensure_2d=False, input_name="y", **_FLOATS_OR_NAN)
    check_consistent_length(X, y)
    kept = ~(np.isnan(X).any(axis=1) | np.isnan(y).reshape(len(y), -1).any(axis=1))
    if not kept.any():
        raise ValueError(f"Each of the {len(X):,} rows has a missing value. Use fewer lags, or more history.")
    return TrainingRows(X, y, slice(None)) if kept.all() else TrainingRows(X[kept], y[kept], kept)


def checked_queries(estimator: Any, X: Any) -> Floats:
    """Rows to predict, with no missing values."""
    if _is_plain(X) and _has_fitted_columns(estimator, X):
        return X
    check_is_fitted(estimator)
    X = validate_data(estimator, X, reset=False, **_FLOATS_OR_NAN)
    if not np.isnan(X).any():
        return X
    if estimator.imputer_ is None:
        raise ValueError("X contains NaN, but the training rows had none. Fit on rows that also have missing values.")
    return estimator.imputer_.filled(X)


def _is_plain(array: Any) -> bool:
    is_floats = type(array) is np.ndarray and array.dtype == np.float64 and array.ndim in (1, 2)
    return bool(is_floats and array.size and np.isfinite(array).all())


def _has_fitted_columns(estimator: Any, X: Floats) -> bool:
    return X.shape[1:] == (getattr(estimator, "n_features_in_", 0),) and not hasattr(estimator, "feature_names_in_")
