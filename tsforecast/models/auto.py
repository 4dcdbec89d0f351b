"""The default model: which models to blend, decided from properties of the data."""

import numpy as np
import pandas as pd

from tsforecast.core.contract import Model
from tsforecast.core.panel import Panel
from tsforecast.evaluation.blend import Blend
from tsforecast.evaluation.trial import Trial
from tsforecast.models.base import Forecaster
from tsforecast.models.baselines import Naive
from tsforecast.models.ets import ETS
from tsforecast.models.intermittent import Intermittent
from tsforecast.models.names import as_model
from tsforecast.models.regression import Regression
from tsforecast.models.regressors.mlp import MLP
from tsforecast.models.theta import Theta
from tsforecast.support.arrays import Bools, Floats
from tsforecast.support.errors import count

_ZERO_SHARE = 0.3
_ENOUGH_VALUES = 1_000  # with this many, the network starts with half of its full weight
_FEWEST_VALUES = 250
_MOST_ARIMA_VALUES = 1_000_000


class Auto(Forecaster):
    """A weighted average of exponential smoothing, the Theta method and a small neural network. Each gets more say the
    better it forecast the end of the history.

    Covariates bring in ridge regression and ARIMA. Intermittent demand is blended on its own, for the mean.
    `summary()` gives the weights.

    >>> Auto().fit([7.0] * 30, horizon=2).predict().to_frame()["forecast"].tolist()
    [7.0, 7.0]
    """

    roles = ("past", "known", "static")
    classifies = True
    pooled = True  # each member falls back on its own

    def _shortest(self, panel: Panel) -> int:
        return 4

    def _fit(self, panel: Panel, horizon: int) -> None:
        self.intermittent_ = np.zeros(panel.n_series, bool)
        self.intermittent_[panel.series] = _is_intermittent(panel)
        kinds = self.intermittent_[panel.series]
        weighed: dict[bool, Blend] = self._once("blends", dict)
        if (new := ~np.isin(kinds, list(weighed))).any():
            self._weigh(panel.take(new), horizon, weighed)
        self.blends_: dict[bool, Blend] = {
            sparse: blend.fitted(panel.take(kinds == sparse), horizon, self._once(sparse, dict))
            for sparse, blend in weighed.items()
        }

    def _weigh(self, panel: Panel, horizon: int, blends: dict[bool, Blend]) -> None:
        """Add a blend for each kind of series in the panel: intermittent or not."""
        trial, forecasts = Trial.of(panel, horizon), None
        for sparse in np.unique(self.intermittent_[panel.series]).tolist():
            part = panel.take(self.intermittent_[panel.series] == sparse)
            blend = blends[sparse] = _blend(part, sparse)
            chosen = self.intermittent_ == sparse
            tried = blend.weigh(trial.of_series(chosen), squared=sparse)[1]
            forecasts = np.empty((len(trial.rows), *tried.shape[1:])) if forecasts is None else forecasts
            forecasts[chosen[trial.rows.series]] = tried
        self.trial_ = trial, forecasts

    def _predict(self, panel: Panel, horizon: int) -> Floats:
        if len(self.blends_) == 1:
            return next(iter(self.blends_.values())).predict(panel, horizon)
        result = np.empty((len(panel), horizon))
        for sparse, blend in self.blends_.items():
            if (rows := self.intermittent_[panel.series] == sparse).any():
                result[rows] = blend.predict(panel.take(rows), horizon)
        return result

    def choice(self) -> str:
        if not hasattr(self, "blends_"):
            return ""
        demand = f" for the expected demand of {count(int(self.intermittent_.sum()), 'intermittent series')}"
        return "weighs " + "; and ".join(f"{blend}{demand * sparse}" for sparse, blend in self.blends_.items())

    def summary(self) -> pd.DataFrame:
        """A row for each member: its weight, and its scaled error in the inner backtest."""
        self._fitted_data()
        tables = {sparse: blend.table() for sparse, blend in getattr(self, "blends_", {}).items()}
        if len(tables) > 1:
            tables[True] = tables[True].rename(index="{} (intermittent series)".format)
        return pd.concat(tables.values()) if tables else Blend({"naive": Naive()}, np.ones(1)).table()


def _blend(panel: Panel, sparse: bool) -> Blend:
    """The members, each with its weight before any trial."""
    values = int(panel.observations.sum())
    network = Regression(MLP(n_networks=2)), 3 * values / (values + _ENOUGH_VALUES)
    members: list[tuple[Model, float]]
    if panel.classes:
        members = [(Regression("linear"), 4), (Naive(), 1)]
    elif sparse:
        members = [(Intermittent(), 3), (ETS(), 1)]
    else:
        members = [(ETS(), 2), (Theta(), 1)]
    if values >= _FEWEST_VALUES and not panel.classes:
        members.append(network)
    if panel.has_covariates and not panel.classes:
        members.append((Regression("ridge"), 2))
    if panel.known.names and values <= _MOST_ARIMA_VALUES and not panel.classes:
        members.append((as_model("arima"), 2))
    return Blend({model.name: model for model, _ in members}, np.array([weight for _, weight in members], float))


def _is_intermittent(panel: Panel) -> Bools:
    """Never negative, and often zero."""
    lowest = panel.moments().low
    if panel.classes or not (lowest == 0).any():
        return np.zeros(len(panel), bool)
    return (lowest == 0) & (panel.share_of(0) >= _ZERO_SHARE)
