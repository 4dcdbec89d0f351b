"""Any model, on a transformed target."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from tsforecast.core.panel import Panel
from tsforecast.features.seasons import confirmed_periods
from tsforecast.models.base import Forecaster
from tsforecast.models.names import as_model
from tsforecast.models.transformed.steps import STEPS, Log, Outliers, Step
from tsforecast.support.arrays import Floats, Ints
from tsforecast.support.errors import listing


class Transformed(Forecaster):
    """Fits `model` on a transformed target, and gives forecasts and bounds in the original units.

    model: a name, a model object or a scikit-learn regressor.
    transform: "log", "boxcox", "difference", "season" or "outliers", or a list of them, applied in order. Each is
        learnt for each series, from the fitted history alone.

    >>> model = Transformed("drift", "log").fit([1, 2, 4, 8], horizon=2)
    >>> model.predict().to_frame()["forecast"].round(6).tolist()
    [16.0, 32.0]
    """

    def __init__(self, model: Any = "auto", transform: str | Sequence[str] = "log") -> None:
        self.model = model
        self.transform = transform

    @property
    def name(self) -> str:
        return "_".join([*self._names(), as_model(self.model).name])

    @property
    def roles(self) -> tuple[str, ...]:  # type: ignore[override]
        return as_model(self.model).roles

    @property
    def floored(self) -> bool:
        return as_model(self.model).floored

    def _names(self) -> list[str]:
        given = self.transform if isinstance(self.transform, list | tuple) else [self.transform]
        names = [str(name).lower().replace("-", "") for name in given]
        if not names or set(names) - set(STEPS):
            raise ValueError(f"transform= must be one of {listing(STEPS)}, or a list of them, not {self.transform!r}.")
        return names

    def _shortest(self, panel: Panel) -> int:
        return self._once("shortest", lambda: as_model(self.model)._shortest(panel)) + self._names().count("difference")

    def _fit(self, panel: Panel, horizon: int) -> None:
        self.steps_: list[Step] = []
        for number, name in enumerate(self._names()):
            periods = self._once(number, partial(confirmed_periods, panel)) if name == "season" else panel.given_periods
            self.steps_.append(STEPS[name](replace(panel, given_periods=periods)))
            panel = self.steps_[-1].apply(panel)
        # The note on unused covariates has been made once already.
        self.model_ = as_model(self.model).fit_panel(panel.keeping(self.roles), horizon, self._once("model", dict))

    def _predict(self, panel: Panel, horizon: int) -> Floats:
        stages = [panel]
        for step in self.steps_:
            stages.append(step.apply(stages[-1]))
        forecasts = self.model_.predict_panel(stages.pop(), horizon)
        for step in reversed(self.steps_):
            forecasts = step.undo(forecasts, stages.pop())
        return forecasts

    def error_scale(self, values: Floats, series: Ints, inverse: bool = False) -> Floats:
        # After a difference or a season, a log is no longer a function of the value alone.
        step = next((step for step in getattr(self, "steps_", ()) if not isinstance(step, Outliers)), None)
        if not isinstance(step, Log):
            return values
        return step.backward(values, series) if inverse else step.forward(values, series)

    def _learnt(self) -> dict[str, Any]:
        if not hasattr(self, "model_"):
            return {}
        return {name: column for step in self.steps_ for name, column in step.learnt().items()} | self.model_._learnt()
