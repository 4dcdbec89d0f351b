"""Several models weighed against each other in a trial, then fitted and combined."""

from copy import deepcopy

import numpy as np
import pandas as pd

from tsforecast.core.contract import Model, Shared
from tsforecast.core.panel import Panel
from tsforecast.evaluation.trial import Trial
from tsforecast.evaluation.weights import learn_weights
from tsforecast.support.arrays import Floats
from tsforecast.support.errors import listing

_LEAST_WEIGHT = 0.02  # a member with less is not worth fitting


class Blend:
    """Members and their weights. A member sees only the covariates that it can use."""

    def __init__(self, members: dict[str, Model], prior: Floats, method: str = "weighted") -> None:
        self.members, self.method = members, method
        self.weights = prior / prior.sum()
        self.errors: dict[str, Floats] = {}

    def __str__(self) -> str:
        order = np.argsort(-self.weights, kind="stable")[: np.count_nonzero(self.weights)]
        return listing([f"{list(self.members)[i]} {self.weights[i]:.0%}" for i in order], most=len(order))

    def weigh(self, trial: Trial, squared: bool = False) -> tuple[Trial, Floats]:
        """Learn the weights. Returns the trial and the blend's forecasts in it, from which intervals are made."""
        forecasts = np.array([trial.run(model) for model in self.members.values()])
        errors = np.array([trial.scaled_errors(forecast).ravel() for forecast in forecasts])
        weights = learn_weights(errors, self.weights, trial.evidence, squared or bool(trial.rows.classes))
        weights[weights < min(_LEAST_WEIGHT, weights.max())] = 0
        self.weights = weights / weights.sum()
        if np.isfinite(errors).any():
            self.errors = {"trial_error": np.nanmean(np.abs(errors), axis=1)}
        return trial, self._combine(forecasts[self.weights > 0])

    def fitted(self, panel: Panel, horizon: int, shared: Shared) -> Blend:
        """A copy with its members fitted. This one stays free of any series' state, so it can be shared."""
        blend = deepcopy(self)
        for number, model in enumerate(blend._active()):
            model.fit_panel(panel.keeping(model.roles), horizon, shared.setdefault(number, {}))
        return blend

    def predict(self, panel: Panel, horizon: int) -> Floats:
        return self._combine(np.array([m.predict_panel(panel.keeping(m.roles), horizon) for m in self._active()]))

    def table(self) -> pd.DataFrame:
        return pd.DataFrame({"weight": self.weights} | self.errors, index=pd.Index(self.members, name="model"))

    def _active(self) -> list[Model]:
        return [model for model, weight in zip(self.members.values(), self.weights, strict=True) if weight > 0]

    def _combine(self, forecasts: Floats) -> Floats:
        if self.method != "median":  # as departures from one member, so that members who agree are matched exactly
            return forecasts[0] + np.tensordot(self.weights[self.weights > 0], forecasts - forecasts[0], axes=1)
        median = np.median(forecasts, axis=0)
        if median.ndim == 2:
            return median
        return (median + 1e-9) / (median + 1e-9).sum(axis=-1, keepdims=True)
