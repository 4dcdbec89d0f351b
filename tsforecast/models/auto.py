"""The default model: an ensemble, whose members follow from what the data holds."""

from dataclasses import replace
from typing import Any

from tsforecast.core.contract import Model, Traits
from tsforecast.core.folds import Holdout
from tsforecast.core.panel import Panel
from tsforecast.models.ensemble import Ensemble
from tsforecast.models.regression import Regression
from tsforecast.models.regressors.mlp import MLP
from tsforecast.models.wrapper import Wrapper

_ZERO_SHARE = 0.3  # with this share of zeros, demand is intermittent
_ENOUGH_VALUES = 1_000  # with this many, the network starts with half of its full weight
_FEWEST_VALUES = 250  # below this the network is left out
_MOST_ARIMA_VALUES = 1_000_000  # above this ARIMA takes too long


class Auto(Wrapper):
    """A weighted average of exponential smoothing, the Theta method and a small neural network. Each gets more say the
    better it forecast the end of the history. `summary()` gives the weights, and `model_` is the `Ensemble`.

    >>> Auto().fit([7.0] * 30, horizon=2).predict().to_frame()["forecast"].tolist()
    [7.0, 7.0]
    """

    @property
    def name(self) -> str:
        return "auto"

    @property
    def traits(self) -> Traits:  # type: ignore[override]
        return replace(super().traits, classifies=True)

    def _wrapped(self) -> Model:
        return Ensemble()

    def _shortest(self, panel: Panel) -> int:
        return 4

    def _choose(self, panel: Panel, horizon: int) -> tuple[Model, Holdout | None]:
        return self._once("ensemble", lambda: _ensemble(panel)), None


def _ensemble(panel: Panel) -> Ensemble:
    if panel.classes:
        return Ensemble(["linear", "naive"], weights=[4, 1])
    values = int(panel.observations.sum())
    sparse = ((panel.moments().low == 0) & (panel.share_of(0) >= _ZERO_SHARE)).mean() > 0.5
    members: dict[Any, float] = {"intermittent": 3, "ets": 1} if sparse else {"ets": 2, "theta": 1}
    if values >= _FEWEST_VALUES:
        members[Regression(MLP(n_networks=2))] = 3 * values / (values + _ENOUGH_VALUES)
    if panel.has_covariates:
        members["ridge"] = 2
    if panel.known.names and values <= _MOST_ARIMA_VALUES:
        members["arima"] = 2
    return Ensemble(list(members), weights=list(members.values()), loss="squared" if sparse else "absolute")
