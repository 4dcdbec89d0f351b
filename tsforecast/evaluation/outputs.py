"""From a predictive distribution to the columns that the caller asked for."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any, Literal

import numpy as np

from tsforecast.core.contract import Traits
from tsforecast.core.distribution import Distribution
from tsforecast.core.panel import Panel
from tsforecast.data.tables.hierarchy import Levels, checked_levels
from tsforecast.evaluation.bounds import Bound, Bounded, Bounds
from tsforecast.support.arrays import Bools, Floats
from tsforecast.support.notes import note

type Shares = float | Sequence[float] | None
type Point = Literal["mean", "median"] | None


@dataclass(frozen=True)
class Outputs:
    """The arguments of `forecast` that say what to give, and change nothing that is learnt."""

    levels: tuple[float, ...] = ()
    quantiles: tuple[float, ...] = ()
    floor: Bound = "auto"
    ceiling: Bound = "auto"
    point: Point = None
    hierarchy: Levels | None = None

    @classmethod
    def of(
        cls, levels: Shares, quantiles: Shares, floor: Bound, ceiling: Bound, point: Point, hierarchy: Any = None
    ) -> Outputs:
        for name, bound in (("floor", floor), ("ceiling", ceiling)):
            if not (bound is None or bound == "auto" or (isinstance(bound, Real) and np.isfinite(bound))):
                raise ValueError(f"{name}= must be a number or None, not {bound!r}.")
        if isinstance(floor, Real) and isinstance(ceiling, Real) and floor >= ceiling:
            raise ValueError(f"ceiling={ceiling!r} must be above floor={floor!r}.")
        if point not in ("mean", "median", None):
            raise ValueError(f"point= must be 'mean' or 'median', not {point!r}.")
        if hierarchy is not None and point == "median":
            raise ValueError("Medians do not add up, so hierarchy= gives means. Omit point=.")
        point = point if hierarchy is None else "mean"
        return cls((), (), floor, ceiling, point, checked_levels(hierarchy)).giving(levels, quantiles)

    def giving(self, levels: Shares, quantiles: Shares) -> Outputs:
        """The same, with other bounds and quantiles. None keeps those that it has."""
        levels = self.levels if levels is None else levels
        quantiles = self.quantiles if quantiles is None else quantiles
        return replace(
            self,
            levels=_between("levels", levels, 1, 100, "percentages, such as (80, 95)"),
            quantiles=_between("quantiles", quantiles, 0, 1, "probabilities, such as (0.1, 0.5)"),
        )

    def for_dask(self) -> Outputs:
        if self.hierarchy:
            raise ValueError(
                "hierarchy= needs each total's parts in one place, so it does not take Dask data. Call .compute() "
                "first; if it is too large, forecast each top-level group, such as a state, in a call of its own."
            )
        return self

    @property
    def needs_intervals(self) -> bool:
        return bool(self.levels or self.quantiles or self.point)

    @property
    def probabilities(self) -> dict[str, float]:
        """The quantile behind each column: the lower and upper bound of each level, then the plain quantiles."""
        sides = (("lower", -1), ("upper", 1))
        bounds = {f"{side}_{level:g}": 0.5 + sign * level / 200 for level in self.levels for side, sign in sides}
        return bounds | {f"q_{quantile:g}": quantile for quantile in self.quantiles}

    def bounded(self, raw: Distribution, rows: Panel, traits: Traits, horizon: int | None = None) -> Distribution:
        """The first `horizon` steps of a model's distribution, around the point asked for and within the bounds."""
        if rows.classes:
            return Distribution(raw.point[:, :horizon])
        point = raw.mean() if self.point == "mean" else raw.point
        if self.point == "median":
            point = raw.quantiles(np.array([0.5]))[..., 0]
        bounds = Bounds.of(rows, self.floor, self.ceiling, traits)
        return Bounded(bounds.hold(point[:, :horizon]), raw, bounds)

    def columns(self, distribution: Distribution, rows: Panel) -> dict[str, Floats]:
        """Each output column as a (rows, horizon) array. A categorical forecast is a class number."""
        point = distribution.point
        if rows.classes:
            shares = {f"p_{label}": point[..., i] for i, label in enumerate(rows.classes)}
            return {"forecast": point.argmax(axis=-1).astype(float)} | shares
        columns = {"forecast": point} | {name: np.empty(point.shape) for name in self.probabilities}
        probabilities = np.array(list(self.probabilities.values()))
        for part in distribution.slices(len(probabilities)) if len(probabilities) else ():
            quantiles = distribution.quantiles(probabilities, part)
            for position, name in enumerate(self.probabilities):
                columns[name][part] = quantiles[..., position]
        if isinstance(distribution, Bounded):
            self._note_bounds(distribution.bounds, columns, rows)
        return self.holding_forecast(columns)

    def holding_forecast(self, columns: dict[str, Floats]) -> dict[str, Floats]:
        """Widens the bands in place. A mean may lie outside a narrow interval, and a band must hold its forecast."""
        for level in self.levels:
            np.minimum(columns[f"lower_{level:g}"], columns["forecast"], out=columns[f"lower_{level:g}"])
            np.maximum(columns[f"upper_{level:g}"], columns["forecast"], out=columns[f"upper_{level:g}"])
        return columns

    def _note_bounds(self, bounds: Bounds, columns: dict[str, Floats], rows: Panel) -> None:
        def reach(limit: Floats) -> Bools:
            if not np.isfinite(limit).any():
                return np.zeros(len(rows), bool)
            return np.any([(values == limit[:, None]).any(axis=1) for values in columns.values()], axis=0)

        if bounds.rising.any():
            note("never_falls", rows.ids(bounds.rising))
        if (floored := reach(bounds.low) & ~bounds.rising).any():
            code = "floor_at_zero" if self.floor == "auto" else "floor"
            note(code, rows.ids(floored), floor=float(bounds.low[floored].max()))
        capped = reach(bounds.high)
        for ceiling in np.unique(bounds.high[capped]).tolist():
            code = "ceiling_inferred" if self.ceiling == "auto" else "ceiling"
            note(code, rows.ids(capped & (bounds.high == ceiling)), ceiling=ceiling)


def _between(name: str, given: Any, low: float, high: float, example: str) -> tuple[float, ...]:
    numbers = np.ravel(given)
    if numbers.dtype.kind not in "iuf" or not ((numbers > low) & (numbers < high)).all():
        raise ValueError(f"{name}= must be {example}, above {low} and below {high}, not {given!r}.")
    return tuple(sorted(set(numbers.astype(float).tolist())))
