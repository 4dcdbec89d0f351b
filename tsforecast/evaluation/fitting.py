"""Fit a model on a panel, and run it over folds. Everything that uses a model goes through `Fit`."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from sklearn.base import clone

from tsforecast.core.contract import Model, Shared, TooLittleData, Traits
from tsforecast.core.distribution import Distribution, Stacked
from tsforecast.core.folds import Folds, Holdout
from tsforecast.core.panel import Panel
from tsforecast.evaluation.errors import ErrorModel
from tsforecast.features.seasons import confirmed_periods
from tsforecast.support.arrays import Bools, Floats
from tsforecast.support.errors import DataError, listing
from tsforecast.support.notes import note, quietly


@dataclass(frozen=True, eq=False)
class Fit:
    """What a model learnt, apart from the history that it learnt from. Nothing here changes after the fit.

    model: a copy of the settings, whose attributes hold the state by series.
    shared: the state that holds for all series. A fit that is handed it learns only what belongs to each series.
    served: for each series, whether the model has state for it.
    series_effects: for each series, how large its errors were; None unless the intervals come from errors.
    """

    model: Model
    traits: Traits
    horizon: int
    intervals: bool
    shared: Shared
    shortest: int
    served: Bools
    series_effects: Floats | None

    @classmethod
    def of(cls, model: Model, panel: Panel, horizon: int, intervals: bool = False, shared: Shared | None = None) -> Fit:
        """Fit a copy of the model on a panel with one row a series. New decisions are added to `shared`."""
        return cls.with_holdout(model, panel, horizon, intervals, shared)[0]

    @classmethod
    def with_holdout(
        cls,
        model: Model,
        panel: Panel,
        horizon: int,
        intervals: bool = False,
        shared: Shared | None = None,
        holdout: Holdout | None = None,
    ) -> tuple[Fit, Holdout | None]:
        """The fit, and the model's inner backtest if one was run. A caller that has run it already passes it in."""
        shared, traits = {} if shared is None else shared, model.traits
        _check_suits(model, traits, panel)
        if traits.seasonal and "seasons" not in shared:
            shared["seasons"] = confirmed_periods(panel) if panel.seasons is None else panel.seasons
        panel = _as_shown(panel, traits, shared)
        fitted = clone(model)
        fitted.shared_, fitted.intervals_ = shared.setdefault("model", {}), intervals and not panel.classes
        shortest = fitted._shortest(panel)
        usable = panel.take(panel.observations >= shortest)
        shared["serves_all"] = shared.get("serves_all") or (traits.pooled and len(usable) > 0)
        served = np.full(panel.n_series, shared["serves_all"])
        served[usable.series] = True
        try:
            if served.any():
                holdout = fitted._fit(usable, horizon) or holdout
        except TooLittleData:
            served[:] = False
        traits, series_effects = fitted.traits, None  # a wrapper knows its traits only once it has chosen its model
        if fitted.intervals_ and traits.spread == "errors":
            if "errors" not in shared:
                holdout = holdout or replay(model, Folds.inner(panel, horizon))
                shared["errors"] = ErrorModel(horizon, holdout)
            series_effects = shared["errors"].effects_for(panel)
        return cls(fitted, traits, horizon, fitted.intervals_, shared, shortest, served, series_effects), holdout

    @property
    def depends_on_rows(self) -> bool:
        """False if a fit on any other rows would forecast the same."""
        return self.traits.learns or self.intervals or bool(self.model.shared_) or "seasons" in self.shared

    def serves(self, panel: Panel) -> Bools:
        """The rows that the model itself forecasts. The others get the fallback."""
        return self.served[panel.series] & (panel.observations >= self.shortest)

    def shown(self, panel: Panel) -> Panel:
        """The panel as the model sees it: with the fit's seasons, and only the covariates that it can use."""
        return _as_shown(panel, self.traits, self.shared)

    def point(self, panel: Panel, horizon: int) -> Floats:
        """(rows, horizon) forecasts, all finite, or (rows, horizon, classes) probabilities."""
        if panel.n_series > len(self.served):
            return self._with_new_series(panel, horizon).point
        usable = self.serves(panel)
        if len(panel) and usable.all():
            forecasts = self.model._predict(self.shown(panel), horizon)
        else:
            forecasts = np.full((len(panel), horizon, *([len(panel.classes)] if panel.classes else [])), np.nan)
            if usable.any():
                forecasts[usable] = self.model._predict(self.shown(panel.take(usable)), horizon)
        if np.isfinite(forecasts).all():
            return forecasts
        failed = ~np.isfinite(forecasts).reshape(len(panel), -1).all(axis=1)
        forecasts[failed] = self._fallback(panel.take(failed), usable[failed])
        return forecasts

    def distribution(self, panel: Panel, horizon: int) -> Distribution:
        """It has quantiles if the fit was made with intervals."""
        if panel.n_series > len(self.served):
            return self._with_new_series(panel, horizon)
        if self.series_effects is not None:
            return self.shared["errors"].distribution(panel, self.point(panel, horizon), self.series_effects)
        if not self.intervals or not len(panel):
            return Distribution(self.point(panel, horizon))
        return self._own_distribution(panel, horizon, self.serves(panel))

    def _own_distribution(self, panel: Panel, horizon: int, usable: Bools) -> Distribution:
        parts, stable = [], usable.copy()
        if usable.any():
            parts.append(self.model._distribution(self.shown(panel.take(usable)), horizon))
            stable[usable] = np.isfinite(parts[0].point).all(axis=1)
            if stable.all():
                return parts[0]
        if (stable != usable).any():  # rows do not depend on each other, so the stable ones come out the same
            parts = [self.model._distribution(self.shown(panel.take(stable)), horizon)] if stable.any() else []
        failed = panel.take(~stable)
        last = np.repeat(self._fallback(failed, usable[~stable]), horizon, axis=1)
        fallback = ErrorModel(self.horizon).distribution(failed, last, np.zeros(panel.n_series))
        return Stacked.of([*parts, fallback], ~stable) if parts else fallback

    def _fallback(self, rows: Panel, was_usable: Bools) -> Floats:
        """Each row's last value, for all steps, with a note."""
        for code, concerned in (("too_short", ~was_usable), ("unstable", was_usable)):
            if concerned.any():
                note(code, rows.ids(concerned), model=self.model.name)
        last = rows.last()
        return np.eye(len(rows.classes))[last.astype(int), None] if rows.classes else last[:, None]

    def _with_new_series(self, panel: Panel, horizon: int) -> Distribution:
        """Series that came after the fit take over its shared state, and learn only their own."""
        is_new = panel.series >= len(self.served)
        parts = []
        if not is_new.all():
            parts.append(self.distribution(panel.take(~is_new).first_series(len(self.served)), horizon))
        if is_new.any():
            rows = panel.take(is_new)
            with quietly():
                latest = rows.take(rows.runs()[1:] - 1)
                newer = Fit.of(self.model, latest, self.horizon, self.intervals, copied(self.shared))
            parts.append(newer.distribution(rows, horizon))
        return parts[0] if len(parts) == 1 else Stacked.of(parts, is_new)


def fits_over(
    model: Model, folds: Folds, intervals: bool = False, shared: dict[int, Shared] | None = None
) -> Iterator[tuple[Fit, np.ndarray]]:
    """Each fit of the folds, with the positions of the rows that it forecasts. `shared` has each tick's state."""
    for tick, rows in folds.fits():
        decisions = None if shared is None else shared.setdefault(tick, {})
        yield Fit.of(model, folds.training(tick), folds.gap + folds.horizon, intervals, decisions), rows


def replay(model: Model, folds: Folds, fallback: bool = True) -> Holdout:
    """The model's point forecasts over inner folds, with no notes. Without `fallback`, a fit that failed gives NaN."""
    classes = folds.rows.classes
    forecasts = np.full(folds.actual.shape + ((len(classes),) if classes else ()), np.nan)
    with quietly():
        for fit, rows in fits_over(model, folds):
            if fallback or fit.served.any():
                forecasts[rows] = fit.point(folds.rows.take(rows), folds.horizon)
    return Holdout(folds, forecasts)


def copied(shared: Shared) -> Shared:
    """A fit adds whatever was left undecided, and that must not pass to the next one."""
    return {key: copied(value) if type(value) is dict else value for key, value in shared.items()}


def _check_suits(model: Model, traits: Traits, panel: Panel) -> None:
    if panel.classes and not traits.classifies:
        raise DataError(f"{model.name} cannot forecast a categorical target. Use a regressor, naive or auto.")
    roles = {"past": panel.past, "known": panel.known, "static": panel.static}
    if unused := [name for role in roles if role not in traits.roles for name in roles[role].names]:
        note("covariates_unused", model=model.name, columns=listing(unused))


def _as_shown(panel: Panel, traits: Traits, shared: Shared) -> Panel:
    if panel.has_covariates:
        panel = panel.keeping(traits.roles)
    return replace(panel, seasons=shared["seasons"]) if "seasons" in shared else panel
