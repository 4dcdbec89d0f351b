"""The included regressors, by name. Each loads on first use."""

from typing import Any

from tsforecast.support.errors import listing
lazy from tsforecast.models.regressors.abilities import is_classifier, is_estimator
lazy from tsforecast.models.regressors.classifiers import Classifier, counterpart
lazy from tsforecast.models.regressors.linear import Linear, Ridge
lazy from tsforecast.models.regressors.mlp import MLP
lazy from tsforecast.models.regressors.neighbours import KNN, Local
lazy from tsforecast.models.regressors.polynomial import Polynomial
lazy from tsforecast.models.regressors.trees import Boosting, Tree
lazy from tsforecast.models.regressors.wrapped import CompleteRows

_MAKERS = frozendict(
    linear=lambda: Linear(),
    ridge=lambda: Ridge(),
    polynomial=lambda: Polynomial(),
    local=lambda: Local(),
    knn=lambda: KNN(),
    tree=lambda: Tree(),
    mlp=lambda: MLP(),
    boosting=lambda: Boosting(),
)
NAMES = tuple(_MAKERS)


def regressor(name: Any, **settings: Any) -> Any:
    """A new scikit-learn estimator for ordinary tables, or to follow a `Window` in a Pipeline.

    It learns from the rows with no missing value, and estimates those that are missing in a prediction from the rest of
    their row. In place of a name, any other scikit-learn regressor is wrapped so that it does the same.

    >>> regressor("knn", n_neighbors=2).fit([[1], [2], [9]], [10, 20, 90]).predict([[1.4]]).tolist()
    [15.0]
    """
    if is_estimator(name):
        return CompleteRows(name).set_params(**settings)
    if name not in NAMES:
        raise ValueError(f"{name!r} is not a regressor. The names are {listing(NAMES, most=len(NAMES))}.")
    estimator = _MAKERS[name]()
    offered = estimator.get_params()
    if unknown := settings.keys() - offered:
        raise ValueError(f"{name} has no setting {min(unknown)!r}. It has {listing(offered, most=len(offered))}.")
    return estimator.set_params(**settings)


def classifier(estimator: Any) -> Any:
    """A classifier with probabilities: the estimator itself, or the one that matches it."""
    if is_classifier(estimator) and hasattr(estimator, "predict_proba"):
        return estimator
    counterpart(estimator, 1)  # a regressor with no match is refused before any work
    return Classifier(estimator)
