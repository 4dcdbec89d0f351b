"""The classifier that matches each regressor."""

import sys
import warnings
from typing import Any, Self

import numpy as np
from sklearn import linear_model
from sklearn.base import BaseEstimator, ClassifierMixin, clone, is_classifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import MinMaxScaler
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from tsforecast.models.regressors.linear import Linear
from tsforecast.models.regressors.mlp import MLP
from tsforecast.models.regressors.neighbours import KNN, Local
from tsforecast.models.regressors.polynomial import Polynomial, Terms
from tsforecast.models.regressors.trees import Boosting, Tree
from tsforecast.support.arrays import Floats, ratio
from tsforecast.support.errors import DataError

_FOR_NUMBERS_ONLY = {"loss", "criterion", "objective", "eval_metric"}


class Classifier(ClassifierMixin, BaseEstimator):
    """Classifies by the method and settings of `regressor`.

    Linear and polynomial models become logistic regressions. Neighbours and trees learn a 0/1 column for each class,
    which gives vote shares and Gini splits. Any other `SomeRegressor` becomes its library's `SomeClassifier`.
    Probabilities are drawn a little towards the classes' overall shares, so that none is zero.
    """

    def __init__(self, regressor: Any) -> None:
        self.regressor = regressor

    def fit(self, X: Any, y: Any) -> Self:
        X, y = validate_data(self, X, y, dtype=np.float64)
        check_classification_targets(y)
        self.classes_, codes, counts = np.unique(y, return_inverse=True, return_counts=True)
        self.shares_, self.doubt_ = counts / len(y), (len(y) + 1) ** -0.5
        self.estimator_ = counterpart(self.regressor, *X.shape)
        with warnings.catch_warnings():
            if isinstance(self.regressor, MLP):  # its short run is deliberate, and stands in for early stopping
                warnings.simplefilter("ignore", ConvergenceWarning)
            self.estimator_.fit(X, codes if is_classifier(self.estimator_) else np.eye(len(counts))[codes])
        return self

    def predict_proba(self, X: Any) -> Floats:
        check_is_fitted(self)
        X, fitted = validate_data(self, X, reset=False, dtype=np.float64), self.estimator_
        votes = fitted.predict_proba(X) if is_classifier(fitted) else fitted.predict(X)
        votes = np.reshape(votes, (len(X), -1)).astype(float).clip(0)
        shares = ratio(votes, votes.sum(axis=1, keepdims=True), 1 / len(self.classes_))
        return (1 - self.doubt_) * shares + self.doubt_ * self.shares_

    def predict(self, X: Any) -> np.ndarray:
        likeliest = self.predict_proba(X).argmax(axis=1)
        return self.classes_[likeliest]


def counterpart(regressor: Any, rows: int, columns: int) -> Any:
    """An unfitted classifier for a table of this shape, or a regressor that serves as one on 0/1 columns."""
    match regressor:
        case KNN(n_neighbors=None):  # a share takes more votes to estimate than a mean
            return clone(regressor).set_params(n_neighbors=round(rows**0.5))
        case KNN() | Local() | Tree():
            return clone(regressor)
        case Pipeline():
            name, last = regressor.steps[-1]
            return Pipeline([*clone(regressor).steps[:-1], (name, counterpart(last, rows, columns))])
        case Linear() | linear_model.LinearRegression() | linear_model.Ridge():
            if getattr(regressor, "select", None):
                raise DataError("select= needs a numeric target. Leave it out for a categorical one.")
            # Scaling to the range leaves 0/1 columns alone, so a rare class is not given a large effect cheaply.
            return make_pipeline(MinMaxScaler(), _logistic(getattr(regressor, "alpha", None)))
        case Polynomial():
            return make_pipeline(Terms(regressor.degree), MinMaxScaler(), _logistic(regressor.alpha))
        case MLP():
            layers, seed = regressor.hidden_layer_sizes or (16,), regressor.random_state
            network = MLPClassifier(
                layers, solver="lbfgs", alpha=3, max_iter=regressor.max_steps or 40, random_state=seed
            )
            return make_pipeline(MinMaxScaler(), network)
        case Boosting():
            # Every round grows a tree for each class, and log loss punishes overfitting sooner than squared error.
            sized = regressor.sized(rows, columns)
            sized.set_params(max_iter=-(-sized.max_iter // 4), l2_regularization=10.0)
            return counterpart(sized, rows, columns)
    kind = type(regressor)
    twin = getattr(sys.modules[kind.__module__], kind.__name__.replace("Regressor", "Classifier"), kind)
    if not hasattr(twin, "predict_proba"):
        raise DataError(
            f"The target is categorical, and {kind.__name__} has no matching classifier with probabilities. "
            "Pass a scikit-learn classifier, or a name such as 'linear'."
        )
    settings = clone(regressor).get_params(deep=False)
    return twin(**{name: settings[name] for name in settings.keys() & twin().get_params().keys() - _FOR_NUMBERS_ONLY})


def _logistic(alpha: float | None) -> Any:
    return linear_model.LogisticRegression(C=1 / max(1.0 if alpha is None else alpha, 1e-4), solver="newton-cg")
