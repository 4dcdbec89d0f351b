"""What an estimator can do and what it needs of its training table, found from all its parts.

A pipeline or other meta-estimator passes on only some of its parts' tags, and no tag tells of a setting such as a loss.
"""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from numbers import Integral
from typing import Any

from sklearn.base import BaseEstimator, RegressorMixin, is_regressor
from sklearn.utils import Tags, get_tags
from sklearn.utils.validation import has_fit_parameter

from tsforecast.models.regressors.linear import Linear

# The settings, and the values of them, by which the common libraries ask for a log link or for relative errors.
_LOSS_SETTING = re.compile(r"(.*__)?(loss|loss_function|criterion|objective|application|method)")
_POSITIVE_LOSS = re.compile(r"poisson|gamma|tweedie|box-cox|squaredlog|mape", re.IGNORECASE)
_DEFAULT_FOLDS = 5  # scikit-learn's, for cv=None
_ROWS_PER_FOLD = 2  # the fewest that can be scored


@dataclass(frozen=True)
class Abilities:
    multi_output: bool  # it claims to learn several targets at once
    needs_2d_target: bool
    needs_positive_target: bool
    needs_positive_features: bool
    needs_column_names: bool
    weighs_targets: bool  # it takes `target_weight`, so it can learn from rows that have only some of their targets
    is_linear: bool
    fewest_rows: int

    @classmethod
    def of(cls, estimator: Any) -> Abilities:
        parts = list(_parts(estimator))
        tags = [_tags(part) for part in parts]
        settings = [setting for part in parts for setting in _settings(part.get_params(deep=False))]
        needs_2d_target = not all(tag.target_tags.single_output for tag in tags)
        needs_positive_target = (
            any(tag.target_tags.positive_only for tag in tags)
            or any(_LOSS_SETTING.fullmatch(name) and _is_positive_loss(value) for name, value in settings)
            or any(map(_transforms_target_by_function, parts))
        )
        tests_counts = any(getattr(value, "__name__", None) == "chi2" for _, value in settings)
        return cls(
            multi_output=tags[0].target_tags.multi_output or needs_2d_target,
            needs_2d_target=needs_2d_target,
            needs_positive_target=needs_positive_target,
            needs_positive_features=any(tag.input_tags.positive_only for tag in tags) or tests_counts,
            needs_column_names=any(name == "transformers" or _is_by_name(name, value) for name, value in settings),
            weighs_targets=has_fit_parameter(estimator, "target_weight"),
            is_linear=isinstance(estimator, Linear) or type(estimator).__module__.startswith("sklearn.linear_model"),
            fewest_rows=_fewest_rows(settings),
        )


def is_classifier(estimator: Any) -> bool:
    return _tags(estimator).estimator_type == "classifier"


def is_estimator(value: Any) -> bool:
    return hasattr(value, "fit") and hasattr(value, "get_params") and not isinstance(value, type)


class _Untagged(RegressorMixin, BaseEstimator):
    """Stands in for an estimator that only has the usual methods."""


def _tags(estimator: Any) -> Tags:
    return get_tags(estimator if hasattr(estimator, "__sklearn_tags__") else _Untagged())


def _parts(value: Any) -> Iterator[Any]:
    """An estimator, then all those inside it, the candidates of a search included."""
    if is_estimator(value):
        yield value
        value = value.get_params(deep=False)
    if isinstance(value, Mapping | list | tuple):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from _parts(item)


def _settings(given: Mapping[str, Any]) -> Iterator[tuple[str, Any]]:
    """Names and values, with each candidate of a search as a value of its own."""
    for name, value in given.items():
        if name in ("param_grid", "param_distributions"):
            for grid in [value] if isinstance(value, Mapping) else value:
                lists = {key: values for key, values in grid.items() if hasattr(values, "__len__")}
                yield from ((key, candidate) for key, values in lists.items() for candidate in values)
        else:
            yield name, value


def _is_positive_loss(value: Any) -> bool:
    return isinstance(value, str) and bool(_POSITIVE_LOSS.search(value))


def _transforms_target_by_function(part: Any) -> bool:
    """Such a function is nearly always a logarithm or a root."""
    if not (hasattr(part, "inverse_func") and hasattr(part, "regressor") and is_regressor(part)):
        return False
    return part.func is not None or getattr(part.transformer, "func", None) is not None


def _is_by_name(name: str, value: Any) -> bool:
    return name in ("monotonic_cst", "monotone_constraints") and isinstance(value, Mapping)


def _fewest_rows(settings: list[tuple[str, Any]]) -> int:
    neighbours, folds = 2, 0
    for name, value in settings:
        if name.endswith("n_neighbors") and isinstance(value, Integral):
            neighbours = max(neighbours, int(value))
        elif name == "cv":
            folds = max(
                folds, int(value) if isinstance(value, Integral) else getattr(value, "n_splits", _DEFAULT_FOLDS)
            )
    # The smallest training set of a time series split is one of its folds + 1 parts.
    return max(neighbours, _ROWS_PER_FOLD) * (folds + 1)
