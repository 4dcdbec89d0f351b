"""Several models as one."""

from typing import Any

import numpy as np
import pandas as pd

from tsforecast.core.panel import Panel
from tsforecast.evaluation.blend import Blend
from tsforecast.evaluation.trial import Trial
from tsforecast.models.base import Forecaster
from tsforecast.models.names import as_models
from tsforecast.support.arrays import Floats


class Ensemble(Forecaster):
    """A combination of several models' forecasts.

    models: a list of names, model objects or regressors, or a dict of label to model.
    method: "weighted" learns weights in a backtest on the end of the history; "mean" and "median" need none.

    >>> Ensemble(["naive", "mean"], "mean").fit([0, 0, 6], horizon=1).predict().to_frame()["forecast"].tolist()
    [4.0]
    """

    pooled = True  # each member falls back on its own

    def __init__(self, models: Any = ("ets", "theta", "ridge"), method: str = "weighted") -> None:
        self.models = models
        self.method = method

    @property
    def roles(self) -> tuple[str, ...]:  # type: ignore[override]
        return tuple({role for model in as_models(self.models).values() for role in model.roles})

    @property
    def classifies(self) -> bool:  # type: ignore[override]
        return all(model.classifies for model in as_models(self.models).values())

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
