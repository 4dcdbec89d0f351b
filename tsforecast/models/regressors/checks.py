"""scikit-learn's input checks take longer than a small fit, so arrays that would plainly pass are spared them."""

from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted, validate_data

from tsforecast.support.arrays import Floats


def checked_table(estimator: Any, X: Any, y: Any, reset: bool = True) -> tuple[Floats, Floats]:
    """Training rows and their one or several targets. `reset` records the columns; otherwise they must match."""
    if _is_plain(X) and X.ndim == 2 and _is_plain(y) and len(X) == len(y):
        if reset:
            vars(estimator).pop("feature_names_in_", None)
            estimator.n_features_in_ = X.shape[1]
        if _has_fitted_columns(estimator, X):
            return X, y
    return validate_data(estimator, X, y, reset=reset, multi_output=True, y_numeric=True, dtype=np.float64)


def checked_queries(estimator: Any, X: Any) -> Floats:
    if _is_plain(X) and _has_fitted_columns(estimator, X):
        return X
    check_is_fitted(estimator)
    return validate_data(estimator, X, reset=False, dtype=np.float64)


def _is_plain(array: Any) -> bool:
    is_floats = type(array) is np.ndarray and array.dtype == np.float64 and array.ndim in (1, 2)
    return bool(is_floats and array.size and np.isfinite(array).all())


def _has_fitted_columns(estimator: Any, X: Floats) -> bool:
    return X.shape[1:] == (getattr(estimator, "n_features_in_", 0),) and not hasattr(estimator, "feature_names_in_")
