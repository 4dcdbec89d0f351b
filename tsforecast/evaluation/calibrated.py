"""A fitted model with its floor and intervals: what turns point forecasts into the columns that users get."""

from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass
from numbers import Real
from typing import Any, Literal

import numpy as np

from tsforecast.core.contract import Model, Shared
from tsforecast.core.panel import Panel
from tsforecast.evaluation.intervals import ErrorModel
from tsforecast.evaluation.trial import Trial
from tsforecast.support.arrays import Floats
from tsforecast.support.limits import refuse_oversized
from tsforecast.support.notes import note

Floor = float | Literal["auto"] | None
Shares = float | Sequence[float] | None


@dataclass(frozen=True)
class Outputs:
    """What the caller asked for beside the central forecast."""

    levels: tuple[float, ...]
    quantiles: tuple[float, ...]
    floor: Floor

    @classmethod
    def of(cls, levels: Shares, quantiles: Shares, floor: Floor) -> Outputs:
        if not (floor is None or floor == "auto" or (isinstance(floor, Real) and np.isfinite(floor))):
            raise ValueError(f"floor= must be a number or None, not {floor!r}.")
        return cls(
            _between("levels", levels, 1, 100, "percentages, such as (80, 95)"),
            _between("quantiles", quantiles, 0, 1, "probabilities, such as (0.1, 0.5)"),
            floor,
        )

    @property
    def probabilities(self) -> dict[str, float]:
        """The quantile behind each column."""
        sides = (("lower", -1), ("upper", 1))
        bounds = {f"{side}_{level:g}": 0.5 + sign * level / 200 for level in self.levels for side, sign in sides}
        return bounds | {f"q_{quantile:g}": quantile for quantile in self.quantiles}


class Calibrated:
    """Fits the model, and measures its errors if any bound or quantile is wanted."""

    def __init__(
        self, model: Model, panel: Panel, horizon: int, outputs: Outputs, shared: Shared | None = None
    ) -> None:
        refuse_oversized(len(panel), horizon)
        self.model, self.horizon, self.outputs = model.fit_panel(panel, horizon, shared), horizon, outputs
        self.errors: ErrorModel | None = None
        if outputs.probabilities and not panel.classes:
            if "errors" not in model.shared_:
                model.shared_["errors"] = self._measure(model, panel, horizon)
            self.errors = model.shared_["errors"].for_series(panel)

    def _measure(self, model: Model, panel: Panel, horizon: int) -> ErrorModel:
        # A model that ran a trial to fit itself offers it, which saves running its members again.
        if not (tried := getattr(model, "trial_", None)):
            trial = Trial.of(panel, horizon)
            tried = trial, trial.run(model)
        trial, predicted = tried
        predicted = np.maximum(predicted, self._floor(trial.rows))
        series = trial.rows.series[:, None]
        return ErrorModel(
            self._on_error_scale(trial.rows),
            model.error_scale(predicted, series),
            model.error_scale(trial.actual, series),
            trial.evidence,
            trial.period,
        )

    def giving(self, levels: Shares, quantiles: Shares) -> Calibrated:
        """The same fit with other bounds and quantiles. None keeps those that it has."""
        other, own = copy(self), self.outputs
        levels, quantiles = own.levels if levels is None else levels, own.quantiles if quantiles is None else quantiles
        other.outputs = Outputs.of(levels, quantiles, own.floor)
        if other.outputs.probabilities and not own.probabilities:
            raise ValueError("With levels=() the fit measured no errors, so it has no intervals. Fit it with levels.")
        return other

    def predict(self, panel: Panel) -> dict[str, Floats]:
        """Each output column as a (rows, horizon) array. A categorical forecast is a class number."""
        return self.finish(panel, self.model.predict_panel(panel, self.horizon))

    def finish(self, panel: Panel, raw: Floats) -> dict[str, Floats]:
        """The output columns that go with the model's own forecasts for these rows."""
        if panel.classes:
            shares = {f"p_{label}": raw[..., i] for i, label in enumerate(panel.classes)}
            return {"forecast": raw.argmax(axis=-1).astype(float)} | shares
        floor = self._floor(panel)
        point = np.maximum(raw, floor)
        columns, floored = {"forecast": point}, raw < floor
        if self.errors is not None and self.outputs.probabilities:
            series, probabilities = panel.series[:, None], self.outputs.probabilities
            centre = self.model.error_scale(point, series)
            quantiles = self.errors.quantiles(self._on_error_scale(panel), centre, list(probabilities.values()))
            for name, scaled in zip(probabilities, quantiles, strict=True):
                bound = self.model.error_scale(scaled, series, inverse=True)
                floored |= bound < floor
                hold = {"lower": np.minimum, "upper": np.maximum}.get(name.split("_")[0])
                columns[name] = np.maximum(hold(bound, point) if hold else bound, floor)
        if floored.any():
            note(
                "floor_at_zero" if self.outputs.floor == "auto" else "floor",
                panel.ids(floored.any(axis=1)),
                floor=float(floor.max()),
            )
        return columns

    def _floor(self, panel: Panel) -> Floats:
        floor = self.outputs.floor
        if floor == "auto" and self.model.floored:
            return np.where(panel.moments().low >= 0, 0.0, -np.inf)[:, None]
        return np.array([[-np.inf if floor in (None, "auto") else floor]], float)

    def _on_error_scale(self, panel: Panel) -> Panel:
        if type(self.model).error_scale is Model.error_scale:
            return panel
        return panel.with_values(self.model.error_scale(panel.values, panel.cell_series()))


def _between(name: str, given: Any, low: float, high: float, example: str) -> tuple[float, ...]:
    numbers = np.ravel(() if given is None else given)
    if numbers.dtype.kind not in "iuf" or not ((numbers > low) & (numbers < high)).all():
        raise ValueError(f"{name}= must be {example}, above {low} and below {high}, not {given!r}.")
    return tuple(sorted(set(numbers.astype(float).tolist())))
