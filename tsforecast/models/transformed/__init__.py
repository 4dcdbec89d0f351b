"""Any model, on a transformed target."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from tsforecast.core.contract import Model, Traits
from tsforecast.core.folds import Holdout
from tsforecast.core.panel import Panel
from tsforecast.models.names import as_model
from tsforecast.models.transformed.steps import STEPS
from tsforecast.models.wrapper import Wrapper
from tsforecast.support.arrays import Floats
from tsforecast.support.errors import listing


class Transformed(Wrapper):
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
        return f"{self._first}_{self._wrapped().name}"

    @property
    def traits(self) -> Traits:  # type: ignore[override]
        traits = super().traits
        if self._first == "difference":  # quantiles of changes do not add up to quantiles of the level
            return replace(traits, spread="errors", pooled=self._wrapped().traits.pooled)
        if self._first == "season":  # it is learnt from the very stretch on which the inner model would be tested
            return replace(traits, seasonal=True, spread="own" if traits.spread == "own" else "errors")
        return replace(traits, seasonal=traits.seasonal or self._first != "log")

    @property
    def _first(self) -> str:
        return self._names()[0]

    def _names(self) -> list[str]:
        given = self.transform if isinstance(self.transform, list | tuple) else [self.transform]
        names = [str(name).lower().replace("-", "") for name in given]
        if not names or set(names) - set(STEPS):
            raise ValueError(f"transform= must be one of {listing(STEPS)}, or a list of them, not {self.transform!r}.")
        return names

    def _wrapped(self) -> Model:
        """Each later transform is a wrapper within this one."""
        later = self._names()[1:]
        return Transformed(self.model, later) if later else as_model(self.model)

    def _shortest(self, panel: Panel) -> int:
        return super()._shortest(panel) + (self._first == "difference")

    def _fit(self, panel: Panel, horizon: int) -> Holdout | None:
        holdout = super()._fit(panel, horizon)
        return None if self._first == "season" else holdout

    def _learn(self, panel: Panel) -> None:
        self.step_ = STEPS[self._first](panel)

    def _transform(self, panel: Panel) -> Panel:
        return self.step_.apply(panel)

    def _restore(self, forecasts: Floats, panel: Panel) -> Floats:
        return self.step_.undo(forecasts, panel)

    def _learnt(self) -> dict[str, Any]:
        return self.step_.learnt()
