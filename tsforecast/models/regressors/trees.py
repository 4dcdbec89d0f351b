"""One tree and boosted trees, with defaults that follow the size of the table."""

from math import ceil, log2, sqrt
from numbers import Integral, Real
from typing import Any, Self

import numpy as np
from sklearn.base import MultiOutputMixin
from sklearn.utils import check_random_state
lazy from sklearn.ensemble import HistGradientBoostingRegressor

from tsforecast.models.regressors.cart import LEAF, Pruning, grow
from tsforecast.models.regressors.checks import TableRegressor, checked_queries, training_rows
from tsforecast.support.arrays import Floats
from tsforecast.support.limits import whole_number

_MOST_SEARCHED_CELLS = 1_000_000  # at each level of a tree; neighbouring lags stand in for the columns left untried
_FEWEST_SEARCHED_COLUMNS = 10  # so that even a very long table's splits have a choice
_BOOSTED_LEAVES = 4, 63  # from a pair of interactions, to twice scikit-learn's default
_BOOSTED_LEAF_ROWS = 3, 20  # from what a short table can split, to scikit-learn's default


class Tree(MultiOutputMixin, TableRegressor):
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
        max_features: float | str | None = None,
        random_state: int = 0,
    ) -> None:
        self.max_depth = max_depth
        self.min_samples_leaf = min_samples_leaf
        self.min_samples_split = min_samples_split
        self.min_impurity_decrease = min_impurity_decrease
        self.max_features = max_features
        self.random_state = random_state

    def fit(self, X: Any, y: Any) -> Self:
        X, y, _ = training_rows(self, X, y)
        rows, columns = X.shape
        if not self.min_impurity_decrease >= 0:
            raise ValueError(f"min_impurity_decrease= must be at least 0, not {self.min_impurity_decrease!r}.")
        leaf = round(sqrt(rows)) if self.min_samples_leaf is None else self.min_samples_leaf
        self.min_samples_leaf_ = _count("min_samples_leaf", leaf, rows)
        self.max_features_ = self._columns_tried(rows, columns)
        pruning = Pruning(
            np.inf if self.max_depth is None else whole_number("max_depth", self.max_depth),
            self.min_samples_leaf_,
            _count("min_samples_split", self.min_samples_split, rows),
            self.min_impurity_decrease,
        )
        rng = np.random.default_rng(check_random_state(self.random_state).randint(2**31))
        self.one_target_ = y.ndim == 1
        self.tree_ = grow(X, y.reshape(rows, -1), pruning, self.max_features_, rng)
        return self

    def predict(self, X: Any) -> Floats:
        X = checked_queries(self, X)
        Y = self.tree_.predict(X)
        return Y[:, 0] if self.one_target_ else Y

    def get_depth(self) -> int:
        return self.tree_.max_depth

    def get_n_leaves(self) -> int:
        return int((self.tree_.children_left == LEAF).sum())

    def _columns_tried(self, rows: int, columns: int) -> int:
        match self.max_features:
            case None:
                tried = max(_MOST_SEARCHED_CELLS // rows, _FEWEST_SEARCHED_COLUMNS)
            case "sqrt":
                tried = int(sqrt(columns))
            case "log2":
                tried = int(log2(columns))
            case given:
                tried = _count("max_features", given, columns)
        return min(max(tried, 1), columns)


class Boosting(TableRegressor):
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

    def sized(self, rows: int) -> Any:
        """The scikit-learn estimator for a table of this length."""
        defaults = {
            "max_leaf_nodes": int(np.clip(sqrt(rows) / 5, *_BOOSTED_LEAVES)),
            "min_samples_leaf": int(np.clip(rows // 10, *_BOOSTED_LEAF_ROWS)),
        }
        given = {name: value for name, value in self.get_params().items() if value is not None}
        return HistGradientBoostingRegressor(early_stopping=False, **defaults | given)

    def fit(self, X: Any, y: Any) -> Self:
        X, y, _ = training_rows(self, X, y)
        self.estimator_ = self.sized(len(X)).fit(X, y)
        self.n_iter_ = self.estimator_.n_iter_
        return self

    def predict(self, X: Any) -> Floats:
        X = checked_queries(self, X)
        return self.estimator_.predict(X)


def _count(name: str, given: Any, total: int) -> int:
    """A setting that is a count, or a share of `total`."""
    if isinstance(given, Real) and not isinstance(given, Integral) and 0 < float(given) <= 1:
        return ceil(float(given) * total)
    return whole_number(name, given)
