"""Several models as one."""

from collections.abc import Sequence
from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from tsforecast.core.contract import Model, Traits
from tsforecast.core.distribution import Average, Distribution
from tsforecast.core.folds import Folds, Holdout
from tsforecast.core.panel import Panel
from tsforecast.evaluation.fitting import Fit, replay
from tsforecast.evaluation.scales import Scorer
from tsforecast.evaluation.weights import learn_weights
from tsforecast.models.base import Forecaster
from tsforecast.models.names import as_models
from tsforecast.support.arrays import Floats
from tsforecast.support.notes import note

_LEAST_WEIGHT = 0.02  # a member with less is not worth fitting


class Ensemble(Forecaster):
    """A combination of several models' forecasts.

    models: a list of names, model objects or regressors, or a dict of label to model.
    method: "weighted" learns weights in a backtest on the end of the history; "mean" and "median" need none.
    weights: one for each model, by default equal. "mean" uses them as they are, and "weighted" starts from them.
    loss: the error that learnt weights keep small: "absolute" aims at the median, and "squared" at the mean.
    within: a level in percent. Before a "mean" or "median", each forecast is held as close to that of the members
        with their own quantiles as the nearer edge of their band is. So no member can carry the others away.

    If any members give their own quantiles, the bands are theirs, moved to the combined forecast. Otherwise they come
    from the ensemble's errors.

    >>> Ensemble(["naive", "mean"], "mean").fit([0, 0, 6], horizon=1).predict().to_frame()["forecast"].tolist()
    [4.0]
    """

    def __init__(
        self,
        models: Any = ("ets", "theta", "ridge"),
        method: str = "weighted",
        *,
        weights: Sequence[float] | None = None,
        loss: str = "absolute",
        within: float | None = None,
    ) -> None:
        self.models = models
        self.method = method
        self.weights = weights
        self.loss = loss
        self.within = within

    @property
    def traits(self) -> Traits:  # type: ignore[override]
        members = [model.traits for model in as_models(self.models).values()]
        has_quantiles = any(member.spread == "own" for member in members)
        return replace(Traits.together(members), spread="own" if has_quantiles else "errors")

    def summary(self) -> pd.DataFrame:
        """A row for each member: its weight, and its scaled error in the inner backtest if there was one."""
        if not self._require_fit().fit.served.any():
            return super().summary()
        errors: dict[str, Any] = {} if self.errors_ is None else {"trial_error": self.errors_}
        return pd.DataFrame({"weight": self.weights_} | errors, index=pd.Index(self.labels_, name="model"))

    def _fit(self, panel: Panel, horizon: int) -> Holdout | None:
        members, holdout = as_models(self.models), None
        prior = self._prior(len(members))
        if self.method == "weighted" and "weights" not in self.shared_:
            holdout = self._weigh(list(members.values()), prior, Folds.inner(panel, horizon))
        self.labels_ = list(members)
        self.weights_, self.errors_ = self._once("weights", lambda: (prior, None))
        self.members_: dict[int, Fit] = {}
        for number, model in enumerate(members.values()):
            traits = model.traits
            gives_bands = (self.intervals_ or self.within is not None) and traits.spread == "own"
            if self.weights_[number] or gives_bands:
                shown = panel.keeping(traits.roles)  # what no member can use has been noted already
                self.members_[number] = Fit.of(model, shown, horizon, gives_bands, self._once(number, dict))
        if self.method == "weighted" or self.weights is not None:
            order = np.argsort(-self.weights_, kind="stable")[: np.count_nonzero(self.weights_)]
            shares = ", ".join(f"{self.labels_[number]} {self.weights_[number]:.0%}" for number in order)
            note("choice", model=self.name, choice=f"weighs {shares}")
        return holdout

    def _predict(self, panel: Panel, horizon: int) -> Floats:
        if self.within is not None:
            return self._distribution(panel, horizon).point
        return self._combine({number: fit.point(panel, horizon) for number, fit in self.members_.items()})

    def _distribution(self, panel: Panel, horizon: int) -> Distribution:
        parts = {number: fit.distribution(panel, horizon) for number, fit in self.members_.items() if fit.intervals}
        weights = np.maximum(self.weights_[list(parts)], _LEAST_WEIGHT)
        weights /= weights.sum()
        centre = np.tensordot(weights, [part.point for part in parts.values()], axes=1)
        centre_mean = np.tensordot(weights, [part.mean() for part in parts.values()], axes=1)
        bands = Average(centre, list(parts.values()), weights, centre_mean)
        others = {number: fit for number, fit in self.members_.items() if number not in parts}
        if self.within is None:
            points = {number: fit.point(panel, horizon) for number, fit in others.items()}
        else:
            slack = _slack(bands, self.within)
            points = {number: _held(fit, panel, centre, slack) for number, fit in others.items()}
        point = self._combine(points | {number: part.point for number, part in parts.items()})
        return replace(bands, point=point, expected=centre_mean + (point - centre))

    def _prior(self, n_members: int) -> Floats:
        """The starting weights, once the settings have been checked."""
        if self.method not in ("weighted", "mean", "median"):
            raise ValueError(f"method= must be 'weighted', 'mean' or 'median', not {self.method!r}.")
        if self.loss not in ("absolute", "squared"):
            raise ValueError(f"loss= must be 'absolute' or 'squared', not {self.loss!r}.")
        if not n_members:
            raise ValueError("An ensemble needs at least one model.")
        if self.within is not None:
            if not (isinstance(self.within, Real) and 0 < float(self.within) < 100):
                raise ValueError(f"within= must be a percentage above 0 and below 100, not {self.within!r}.")
            if self.method == "weighted" or self.traits.spread != "own":
                raise ValueError("within= needs method='mean' or 'median', and a member such as 'pretrained'.")
        if self.weights is not None and self.method == "median":
            raise ValueError("A median takes no weights=. Use method='mean' or 'weighted'.")
        weights = np.ones(n_members) if self.weights is None else np.asarray(self.weights)
        is_numeric = weights.shape == (n_members,) and weights.dtype.kind in "iuf"
        if not (is_numeric and np.isfinite(weights).all() and (weights > 0).all()):
            raise ValueError(f"weights= must be {n_members} positive numbers, one a model, not {self.weights!r}.")
        return weights / weights.sum()

    def _weigh(self, members: list[Model], prior: Floats, folds: Folds) -> Holdout:
        """Learn the weights and each member's error, as shared state. Returns the ensemble's own forecasts."""
        holdouts, scale = [replay(model, folds) for model in members], Scorer(folds.first_training).scale
        errors = np.array([holdout.scaled_errors(scale).ravel() for holdout in holdouts])
        squared = self.loss == "squared" or bool(folds.rows.classes)
        weights = learn_weights(errors, prior, folds.effective_sample_size, squared)
        weights[weights < min(_LEAST_WEIGHT, weights.max())] = 0
        self.weights_ = weights / weights.sum()
        mean_errors = np.nanmean(np.abs(errors), axis=1) if np.isfinite(errors).any() else None
        self._once("weights", lambda: (self.weights_, mean_errors))
        return Holdout(folds, self._combine({number: holdout.forecasts for number, holdout in enumerate(holdouts)}))

    def _combine(self, by_member: dict[int, Floats]) -> Floats:
        active = [number for number in by_member if self.weights_[number]]
        forecasts = np.array([by_member[number] for number in active])
        if self.method != "median":  # as departures from one member, so that members who agree are matched exactly
            return forecasts[0] + np.tensordot(self.weights_[active], forecasts - forecasts[0], axes=1)
        median = np.median(forecasts, axis=0)
        if median.ndim == 2:
            return median
        shares = median + 1e-9  # members that disagree can leave every class with a median of zero
        return shares / shares.sum(axis=-1, keepdims=True)


def _slack(bands: Distribution, level: float) -> Floats:
    """The distance from the point to the nearer edge of the band."""
    probabilities, slack = 0.5 + np.array([-level, level]) / 200, np.empty_like(bands.point)
    for rows in bands.slices(2):
        edges = bands.quantiles(probabilities, rows) - bands.point[rows, :, None]
        slack[rows] = np.minimum(-edges[..., 0], edges[..., 1]).clip(min=0)
    return slack


def _held(fit: Fit, panel: Panel, centre: Floats, slack: Floats) -> Floats:
    """A member's forecasts, kept within `slack` of `centre`. It has no say on a series that is too short for it."""
    forecasts, served = centre.copy(), fit.serves(panel)
    if served.any():
        forecasts[served] = fit.point(panel.take(served), centre.shape[1])
    return forecasts.clip(centre - slack, centre + slack)
