"""The included regressors, by name. Each loads on first use."""

from importlib import import_module
from typing import Any

from tsforecast.support.errors import listing
lazy from tsforecast.models.regressors.classifiers import Classifier, counterpart

_HOMES = {
    "linear": "linear.Linear",
    "ridge": "linear.Ridge",
    "polynomial": "polynomial.Polynomial",
    "local": "neighbours.Local",
    "knn": "neighbours.KNN",
    "tree": "trees.Tree",
    "mlp": "mlp.MLP",
    "boosting": "trees.Boosting",
}
NAMES = tuple(_HOMES)


def regressor(name: str, **settings: Any) -> Any:
    """A new scikit-learn estimator for ordinary tables.

    >>> regressor("knn", n_neighbors=2).fit([[1], [2], [9]], [10, 20, 90]).predict([[1.4]]).tolist()
    [15.0]
    """
    if name not in NAMES:
        raise ValueError(f"{name!r} is not a regressor. The names are {listing(NAMES, most=len(NAMES))}.")
    module, _, attribute = _HOMES[name].partition(".")
    estimator = getattr(import_module(f"tsforecast.models.regressors.{module}"), attribute)()
    if unknown := settings.keys() - (offered := estimator.get_params()):
        raise ValueError(f"{name} has no setting {min(unknown)!r}. It has {listing(offered, most=len(offered))}.")
    return estimator.set_params(**settings)


def classifier(estimator: Any) -> Any:
    """The classifier that matches a regressor, with the settings that they share."""

    counterpart(estimator, 1, 1)  # a regressor with no match is refused before any work
    return Classifier(estimator)
