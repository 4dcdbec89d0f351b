"""What a model writes, and what it may rely on.

1. Fitting reads only the rows that it is given. All learning happens there.
2. Predicting changes nothing, and a row's forecast depends on no other row and on no value past its stop.
3. Learnt state is attributes that hold arrays, plain values and the fits of inner models, indexed by series.
4. Whatever is learnt from several series together goes through `_once`. That is the state's shared part.

`evaluation.fitting.Fit` is the only caller of these methods. It works on a copy of the model, so that settings and
learnt state stay apart.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any, Literal

from sklearn.base import BaseEstimator

from tsforecast.core.distribution import Distribution
from tsforecast.core.folds import Holdout
from tsforecast.core.panel import Panel
from tsforecast.support.arrays import Floats, Ints

# What a fit decided for all its series together, by name. An inner model's decisions are a dict within it.
type Shared = dict[Any, Any]


@dataclass(frozen=True)
class Traits:
    """What a model can do.

    roles: the kinds of covariate that it reads: "past", "known" and "static".
    classifies: it forecasts a categorical target too, as (rows, horizon, classes) probabilities.
    pooled: it can forecast a series that it was not fitted on.
    learns: it has state by series. If not, and it shares none either, a backtest need not refit it.
    seasonal: it reads `panel.seasons`, which takes a little time to decide.
    bounded: the default floor and ceiling apply.
    spread: where its intervals come from. "errors" is an inner backtest, which the model need not know of; "own" is
        its `_distribution`; "inner" is the `_distribution` of a wrapper around a model that needs that backtest.
    """

    roles: tuple[str, ...] = ()
    classifies: bool = False
    pooled: bool = False
    learns: bool = True
    seasonal: bool = True
    bounded: bool = True
    spread: Literal["errors", "own", "inner"] = "errors"

    @classmethod
    def together(cls, members: list[Traits]) -> Traits:
        """Those of a model that is made of several. It says for itself where its intervals come from."""
        return cls(
            roles=tuple(sorted({role for member in members for role in member.roles})),
            classifies=all(member.classifies for member in members),
            pooled=True,  # each member falls back on its own
            seasonal=any(member.seasonal for member in members),
        )


class TooLittleData(Exception):
    """Raised by `_fit` where the panel as a whole is too small. Every series then gets the fallback."""


class Model(BaseEstimator):
    """Rows that are too short, series that were not in the fit and forecasts that are not finite get the last observed
    value, with a note. So `_fit` and `_predict` never see the first two, and may answer NaN for the third.
    """

    traits = Traits()

    # Set on the copy before `_fit`: the shared part of the state, and whether `_distribution` will be called.
    shared_: Shared
    intervals_: bool

    @property
    def name(self) -> str:
        return snake_case(type(self).__name__)

    def _shortest(self, panel: Panel) -> int:
        """The fewest observations that a row needs."""
        return 1

    def _fit(self, panel: Panel, horizon: int) -> Holdout | None:
        """Learn from a panel with one row a series.

        A model that backtested itself on the way returns those forecasts, and its intervals need no second backtest.
        """
        return None

    def _predict(self, panel: Panel, horizon: int) -> Floats:
        """(rows, horizon) forecasts. `horizon` is at most the fitted one; a series may have many rows."""
        return self._distribution(panel, horizon).point

    def _distribution(self, panel: Panel, horizon: int) -> Distribution:
        """Written in place of `_predict` by a model that gives its own quantiles."""
        raise NotImplementedError(f"{type(self).__name__} must have a _predict or a _distribution method.")

    def _learnt(self) -> dict[str, Any]:
        """Columns for `summary`, each with an entry a series."""
        return {}

    def _predict_refitted(self, panel: Panel, rows: Panel, fitted_at: Ints, horizon: int) -> Floats | None:
        """A shortcut for backtests: each of `rows` forecast as if fitted on `panel` up to its tick in `fitted_at`.

        None makes the backtest fit once for each tick.
        """
        return None

    def _once[T](self, name: Any, decide: Callable[[], T]) -> T:
        """A decision that holds for all series: the one that an earlier fit on other series made, or else a new one."""
        shared = vars(self).get("shared_", {})
        if name not in shared:
            shared[name] = decide()
        return shared[name]

    @classmethod
    @cache  # scikit-learn inspects the signature again on every clone
    def _get_param_names(cls) -> list[str]:
        return super()._get_param_names()


def snake_case(name: str) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", "_", name).lower()
