"""The classifier that matches each regressor."""

import sys
import warnings
from inspect import signature
from typing import Any, Self

import numpy as np
from sklearn import linear_model
from sklearn.base import BaseEstimator, ClassifierMixin, clone, is_regressor
from sklearn.exceptions import ConvergenceWarning
from sklearn.multioutput import MultiOutputRegressor, RegressorChain
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import MinMaxScaler
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from tsforecast.models.regressors.abilities import is_classifier, is_estimator
from tsforecast.models.regressors.linear import Linear
from tsforecast.models.regressors.mlp import MLP
from tsforecast.models.regressors.neighbours import KNN, Local
from tsforecast.models.regressors.polynomial import Polynomial, Terms
from tsforecast.models.regressors.trees import Boosting, Tree
from tsforecast.models.regressors.wrapped import CompleteRows
from tsforecast.support.arrays import Floats, ratio
from tsforecast.support.errors import DataError

_FOR_NUMBERS_ONLY = frozenset({"loss", "criterion", "objective", "eval_metric", "base_score", "strategy"})
# Extra keywords that name a loss or a metric in LightGBM, or adjust one in XGBoost.
_EXTRAS_FOR_NUMBERS_ONLY = frozenset(
    {"metric", "application", "quantile_alpha", "tweedie_variance_power", "huber_slope"}
)
_LEAST_ALPHA = 1e-4  # with no penalty, separable classes drive the coefficients to infinity
# Classes carry less information than numbers, so the network is small, strongly penalised and briefly trained.
_NETWORK_LAYERS, _NETWORK_PENALTY, _NETWORK_STEPS = (16,), 3, 40
# Every round grows a tree for each class, and log loss punishes overfitting sooner than squared error.
_BOOSTING_ROUNDS_DIVISOR, _BOOSTING_PENALTY = 4, 10.0


class Classifier(ClassifierMixin, BaseEstimator):
    """Classifies by the method and settings of `regressor`.

    Linear and polynomial models become logistic regressions. Neighbours and trees learn a 0/1 column for each class,
    which gives vote shares and Gini splits. Any other `SomeRegressor` becomes its library's `SomeClassifier`.
    Probabilities are shrunk a little towards the classes' overall shares, so that none is zero.
    """

    def __init__(self, regressor: Any) -> None:
        self.regressor = regressor

    def fit(self, X: Any, y: Any) -> Self:
        table, y = validate_data(self, X, y, dtype=np.float64)
        check_classification_targets(y)
        self.classes_, codes, counts = np.unique(y, return_inverse=True, return_counts=True)
        self.shares_ = counts / len(y)
        self.shrinkage_ = (len(y) + 1) ** -0.5  # falls as the error of an estimated share does
        self.estimator_ = counterpart(self.regressor, len(y))
        targets = codes if is_classifier(self.estimator_) else np.eye(len(counts))[codes]
        with warnings.catch_warnings():
            if isinstance(self.regressor, MLP):  # its short run is deliberate, and stands in for early stopping
                warnings.simplefilter("ignore", ConvergenceWarning)
            self.estimator_.fit(X if hasattr(self, "feature_names_in_") else table, targets)
        return self

    def predict_proba(self, X: Any) -> Floats:
        check_is_fitted(self)
        table = validate_data(self, X, reset=False, dtype=np.float64)
        votes = self._votes(X if hasattr(self, "feature_names_in_") else table)
        votes = np.reshape(votes, (len(table), -1)).astype(float).clip(0)
        shares = ratio(votes, votes.sum(axis=1, keepdims=True), 1 / len(self.classes_))
        return (1 - self.shrinkage_) * shares + self.shrinkage_ * self.shares_

    def predict(self, X: Any) -> np.ndarray:
        likeliest = self.predict_proba(X).argmax(axis=1)
        return self.classes_[likeliest]

    def _votes(self, X: Any) -> Any:
        if hasattr(self.estimator_, "predict_proba"):
            return self.estimator_.predict_proba(X)
        predicted = self.estimator_.predict(X)
        return np.eye(len(self.classes_))[predicted] if is_classifier(self.estimator_) else predicted


def counterpart(regressor: Any, rows: int) -> Any:
    """An unfitted classifier for a table of this length, or a regressor that serves as one on 0/1 columns."""
    match regressor:
        case _ if is_classifier(regressor):
            return clone(regressor)
        case KNN(n_neighbors=None):  # a share takes more votes to estimate than a mean
            return clone(regressor).set_params(n_neighbors=round(rows**0.5))
        case KNN() | Local() | Tree():
            return clone(regressor)
        case Pipeline():
            *transformers, (name, last) = clone(regressor).steps
            return Pipeline([*transformers, (name, _inner_classifier(last, rows))])
        case MultiOutputRegressor() | RegressorChain() | CompleteRows():  # these add nothing for one step's classes
            return counterpart(regressor.estimator, rows)
        case Linear() | linear_model.LinearRegression() | linear_model.Ridge():
            if getattr(regressor, "select", None):
                raise DataError("select= needs a numeric target. Leave it out for a categorical one.")
            # Scaling to the range leaves 0/1 columns alone, so a rare class is not given a large effect cheaply.
            return make_pipeline(MinMaxScaler(), _logistic(getattr(regressor, "alpha", None)))
        case Polynomial():
            return make_pipeline(Terms(regressor.degree), MinMaxScaler(), _logistic(regressor.alpha))
        case MLP():
            network = MLPClassifier(
                regressor.hidden_layer_sizes or _NETWORK_LAYERS,
                solver="lbfgs",
                alpha=_NETWORK_PENALTY,
                max_iter=regressor.max_steps or _NETWORK_STEPS,
                random_state=regressor.random_state,
            )
            return make_pipeline(MinMaxScaler(), network)
        case Boosting():
            rounds = -(-regressor.max_iter // _BOOSTING_ROUNDS_DIVISOR)
            return _namesake(
                regressor.sized(rows).set_params(max_iter=rounds, l2_regularization=_BOOSTING_PENALTY), rows
            )
    return _namesake(regressor, rows)


def _namesake(regressor: Any, rows: int) -> Any:
    """`SomeClassifier` for `SomeRegressor`, with the settings that they share and any extra keywords."""
    kind = type(regressor)
    public = sys.modules[kind.__module__.partition("._")[0]]
    namesake = getattr(public, kind.__name__.replace("Regressor", "Classifier"), kind)
    if namesake is kind or not hasattr(namesake, "predict_proba"):
        raise DataError(
            f"The target is categorical, and {kind.__name__} has no matching classifier with probabilities. "
            "Pass a scikit-learn classifier, or a name such as 'linear'."
        )
    settings = clone(regressor).get_params(deep=False)
    extras = settings.keys() - _declared(kind) - _EXTRAS_FOR_NUMBERS_ONLY
    names = (settings.keys() & _declared(namesake) | extras) - _FOR_NUMBERS_ONLY
    return namesake(**{name: _with_classifiers(settings[name], rows) for name in sorted(names)})


def _declared(kind: type) -> set[str]:
    """The settings that a class or any of its bases names in its constructor."""
    takes_more = True
    names: set[str] = set()
    for base in kind.__mro__:
        if takes_more and "__init__" in vars(base):
            parameters = signature(vars(base)["__init__"]).parameters.values()
            names |= {parameter.name for parameter in parameters}
            takes_more = any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters)
    return names


def _with_classifiers(setting: Any, rows: int) -> Any:
    """A meta-estimator's setting, with a classifier in place of each regressor in it."""
    if isinstance(setting, list | tuple):
        return type(setting)(_with_classifiers(item, rows) for item in setting)
    return _inner_classifier(setting, rows) if is_estimator(setting) and is_regressor(setting) else setting


def _inner_classifier(regressor: Any, rows: int) -> Any:
    """The parts around it must see class labels, so a regressor on 0/1 columns is wrapped. So is a noisy network."""
    match = counterpart(regressor, rows)
    return match if is_classifier(match) and not isinstance(regressor, MLP) else Classifier(regressor)


def _logistic(alpha: float | None) -> Any:
    penalty = 1.0 if alpha is None else max(alpha, _LEAST_ALPHA)
    return linear_model.LogisticRegression(alpha=penalty, solver="newton-cg")
