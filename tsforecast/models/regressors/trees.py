"""scikit-learn's trees, with defaults that follow the size of the table."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, MultiOutputMixin, RegressorMixin
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.tree import DecisionTreeRegressor
from sklearn.utils import get_tags
from sklearn.utils.validation import check_is_fitted, validate_data

from tsforecast.support.arrays import Floats

_MOST_SEARCHED_CELLS = 1_000_000


class _Sized(RegressorMixin, BaseEstimator):
    """`estimator_` is the fitted scikit-learn estimator."""

    def sized(self, rows: int, columns: int) -> Any:
        """The scikit-learn estimator for a table of this shape."""
        raise NotImplementedError

    def fit(self, X: Any, y: Any) -> Self:
        X, y = validate_data(self, X, y, multi_output=get_tags(self).target_tags.multi_output, y_numeric=True)
        self.estimator_ = self.sized(*X.shape).fit(X, y)
        return self

    def predict(self, X: Any) -> Floats:
        check_is_fitted(self)
        return self.estimator_.predict(validate_data(self, X, reset=False))

    def _settings(self, **defaults: Any) -> dict[str, Any]:
        return defaults | {name: value for name, value in self.get_params().items() if value is not None}


class Tree(MultiOutputMixin, _Sized):
    """A regression tree, pruned as it grows. The settings are those of scikit-learn's `DecisionTreeRegressor`.

    min_samples_leaf: by default the square root of the number of rows.
    max_features: the columns tried at each split. By default all, until the table passes a million cells.
    """

    def __init__(
        self,
        max_depth: int | None = None,
        min_samples_leaf: float | None = None,
        min_samples_split: float = 2,
        min_impurity_decrease: float = 0.0,
        max_features: float | None = None,
        random_state: int = 0,
    ) -> None:
        self.max_depth = max_depth
        self.min_samples_leaf = min_samples_leaf
        self.min_samples_split = min_samples_split
        self.min_impurity_decrease = min_impurity_decrease
        self.max_features = max_features
        self.random_state = random_state

    def sized(self, rows: int, columns: int) -> Any:
        tried = min(max(_MOST_SEARCHED_CELLS // rows, 10), columns)
        return DecisionTreeRegressor(**self._settings(min_samples_leaf=round(rows**0.5), max_features=tried))


class Boosting(_Sized):
    """Histogram gradient boosting, with the settings of scikit-learn's `HistGradientBoostingRegressor`.

    It always runs `max_iter` rounds, since scikit-learn's early stopping would test on a random split.

    max_leaf_nodes: by default from 4, on a few hundred rows, to 63.
    min_samples_leaf: by default a tenth of the rows, from 3 to 20.
    """

    def __init__(
        self,
        max_iter: int = 100,
        learning_rate: float = 0.1,
        max_depth: int | None = None,
        max_leaf_nodes: int | None = None,
        min_samples_leaf: int | None = None,
        loss: str = "squared_error",
        random_state: int = 0,
    ) -> None:
        self.max_iter = max_iter
        self.learning_rate = learning_rate
        self.max_depth = max_depth
        self.max_leaf_nodes = max_leaf_nodes
        self.min_samples_leaf = min_samples_leaf
        self.loss = loss
        self.random_state = random_state

    def sized(self, rows: int, columns: int) -> Any:
        leaves, least = int(np.clip(rows**0.5 / 5, 4, 63)), int(np.clip(rows // 10, 3, 20))
        settings = self._settings(max_leaf_nodes=leaves, min_samples_leaf=least)
        return HistGradientBoostingRegressor(early_stopping=False, **settings)

    def fit(self, X: Any, y: Any) -> Self:
        self.n_iter_ = super().fit(X, y).estimator_.n_iter_
        return self
