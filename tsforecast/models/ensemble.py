"""Several models as one."""

from __future__ import annotations

from copy import deepcopy
from typing import Any

import numpy as np
import pandas as pd

from tsforecast.core.arrays import Floats
from tsforecast.core.errors import listing
from tsforecast.core.model import Model, Shared
from tsforecast.core.panel import Panel
from tsforecast.evaluation.trial import Trial
from tsforecast.evaluation.weights import learn_weights
from tsforecast.models.base import Forecaster
from tsforecast.models.names import as_models

_LEAST_WEIGHT = 0.02  # a member with less is not worth fitting


class Ensemble(Forecaster):
    """A combination of several models' forecasts.

    models: a list of names, model objects or regressors, or a dict of label to model.
    method: "weighted" learns weights in a backtest on the end of the history; "mean" and "median" need none.

    >>> Ensemble(["naive", "mean"], "mean").fit([0, 0, 6], horizon=1).predict().to_frame()["forecast"].tolist()
    [4.0]
    """

    def __init__(self, models: Any = ("ets", "theta", "ridge"), method: str = "weighted") -> None:
        self.models = models
        self.method = method

    @property
    def roles(self) -> tuple[str, ...]:  # type: ignore[override]
        return tuple({role for model in as_models(self.models).values() for role in model.roles})

    @property
    def classifies(self) -> bool:  # type: ignore[override]
        return all(model.classifies for model in as_models(self.models).values())

    @property
    def pooled(self) -> bool:  # type: ignore[override]
        return True  # each member falls back on its own

    def _fit(self, panel: Panel, horizon: int) -> None:
        if self.method not in ("weighted", "mean", "median"):
            raise ValueError(f"method= must be 'weighted', 'mean' or 'median', not {self.method!r}.")
        members = as_models(self.models)
        if not members:
            raise ValueError("An ensemble needs at least one model.")
        is_new = "blend" not in self.shared_
        blend = self._once("blend", lambda: Blend(members, np.ones(len(members)), self.method))
        self.trial_ = blend.weigh(Trial.of(panel, horizon)) if is_new and self.method == "weighted" else None
        self.blend_ = blend.fitted(panel, horizon, self._once("members", dict))

    def _predict(self, panel: Panel, horizon: int) -> Floats:
        return self.blend_.predict(panel, horizon)

    def choice(self) -> str:
        return f"weighs {self.blend_}" if getattr(self, "trial_", None) else ""

    def summary(self) -> pd.DataFrame:
        """A row for each member: its weight, and its error in the inner backtest if there was one."""
        self._fitted_data()
        return self.blend_.table()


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
