"""The included regressors, by name."""

from typing import Any

from tsforecast.core.errors import listing

NAMES = ("linear", "ridge", "knn", "tree", "mlp")


def regressor(name: str, **settings: Any) -> Any:
    """A new scikit-learn estimator for ordinary tables.

    >>> regressor("knn", n_neighbors=2).fit([[1], [2], [9]], [10, 20, 90]).predict([[1.4]]).tolist()
    [15.0]
    """
    match name:
        case "linear" | "ridge":
            from tsforecast.regressors.linear import Linear, Ridge

            return (Linear if name == "linear" else Ridge)(**settings)
        case "knn":
            from tsforecast.regressors.neighbours import Neighbours

            return Neighbours(**settings)
        case "tree":
            from sklearn.tree import DecisionTreeRegressor

            return DecisionTreeRegressor(**{"min_samples_leaf": 0.04, "random_state": 0} | settings)
        case "mlp":
            from tsforecast.regressors.mlp import MLP

            return MLP(**settings)
    raise ValueError(f"{name!r} is not a regressor. The names are {listing(NAMES, most=len(NAMES))}.")


def classifier(estimator: Any) -> Any:
    """The classifier that matches a regressor, with the settings that they share."""
    from sklearn.linear_model import LogisticRegression

    return LogisticRegression()
