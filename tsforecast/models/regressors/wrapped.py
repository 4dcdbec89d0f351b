"""The included regressors' handling of missing values, for any other regressor."""

from typing import Any, Self

import pandas as pd
from sklearn.base import clone
from sklearn.utils import Tags

from tsforecast.models.regressors.abilities import Abilities
from tsforecast.models.regressors.checks import TableRegressor, checked_queries, training_rows
from tsforecast.support.arrays import Floats


class CompleteRows(TableRegressor):
    """Fits `estimator` on the rows with no missing value, and estimates those that are missing in a prediction."""

    def __init__(self, estimator: Any) -> None:
        self.estimator = estimator

    def fit(self, X: Any, y: Any) -> Self:
        X, y, _ = training_rows(self, X, y)
        self.estimator_ = clone(self.estimator)
        self.estimator_.fit(self._named(X), y)
        return self

    def predict(self, X: Any) -> Floats:
        X = checked_queries(self, X)
        return self.estimator_.predict(self._named(X))

    def _named(self, X: Floats) -> Any:
        return pd.DataFrame(X, columns=self.feature_names_in_) if hasattr(self, "feature_names_in_") else X

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = Abilities.of(self.estimator).multi_output
        return tags
