"""The contract between models and everything that uses them.

1. Fitting reads only the rows it is given. All learning happens there.
2. Predicting changes nothing, and a row's forecast depends on no other row and on no value past its stop.
3. Learned state is arrays, shared or indexed by series, never a Python object per series.
4. Whatever a fit decides from several series together goes through `_once`, so that other fits can take it over.
"""

import re
from collections.abc import Callable
from functools import cache
from typing import Any, Self, TypeVar

import numpy as np
from sklearn.base import BaseEstimator

from tsforecast.core.panel import Panel
from tsforecast.support.arrays import Floats, Ints
from tsforecast.support.errors import DataError, listing
from tsforecast.support.notes import note

# What a fit decided for all its series together, by name. An inner model's decisions are a dict within it.
Shared = dict[Any, Any]
T = TypeVar("T")


class Model(BaseEstimator):
    """A model writes `_fit` and `_predict`; callers use `fit_panel` and `predict_panel`.

    Rows that are too short, series that were not in the fit and forecasts that are not finite get the last observed
    value, with a note, so `_fit` and `_predict` never see the first two and may answer NaN for the third.
    """

    # The covariate roles ("past", "known", "static") that the model reads.
    roles: tuple[str, ...] = ()
    # Whether it can forecast series that it was not fitted on.
    pooled = False
    # Whether it forecasts a categorical target, as (rows, horizon, classes) probabilities.
    classifies = False

    @classmethod
    @cache  # scikit-learn inspects the signature again on every clone
    def _get_param_names(cls) -> list[str]:
        return super()._get_param_names()

    @property
    def name(self) -> str:
        return snake_case(type(self).__name__)

    def learns_from(self, panel: Panel) -> bool:
        """False if the forecasts do not depend on the fitted rows, so that a backtest need not refit."""
        return True

    @property
    def floored(self) -> bool:
        """Whether the default floor at zero applies."""
        return True

    def _shortest(self, panel: Panel) -> int:
        """The fewest observations that a row needs."""
        return 1

    def _fit(self, panel: Panel, horizon: int) -> None:
        """Learn from a panel with one row a series."""

    def _predict(self, panel: Panel, horizon: int) -> Floats:
        """(rows, horizon) forecasts. `horizon` is at most the fitted one; a series may have many rows."""
        raise NotImplementedError

    def _once(self, name: Any, decide: Callable[[], T]) -> T:
        """A decision that holds for all series: the one handed to `fit_panel`, or else a new one."""
        shared = getattr(self, "shared_", {})
        if name not in shared:
            shared[name] = decide()
        return shared[name]

    def fit_panel(self, panel: Panel, horizon: int, shared: Shared | None = None) -> Self:
        """`shared` records this fit's decisions. Given one that a fit on other series has filled, only what belongs
        to each series is learnt, and a pooled model works even if this panel has no rows.
        """
        self.shared_ = {} if shared is None else shared
        if panel.classes and not self.classifies:
            raise DataError(f"{self.name} cannot forecast a categorical target. Use a regressor, naive or auto.")
        roles = {"past": panel.past, "known": panel.known, "static": panel.static}
        if unused := [name for role in roles if role not in self.roles for name in roles[role].names]:
            note("covariates_unused", model=self.name, columns=listing(unused))
        self.shortest_ = self._shortest(panel)
        usable = panel.take(panel.observations >= self.shortest_)
        serves_all = self.shared_["serves_all"] = self.shared_.get("serves_all") or (self.pooled and len(usable) > 0)
        self.has_state_ = np.full(panel.n_series, serves_all)
        self.has_state_[usable.series] = True
        if self.has_state_.any():
            self._fit(usable, horizon)
        return self

    def predict_panel(self, panel: Panel, horizon: int) -> Floats:
        usable = self.has_state_[panel.series] & (panel.observations >= self.shortest_)
        if len(panel) and usable.all():
            result = self._predict(panel, horizon)
        else:
            result = np.full((len(panel), horizon, *([len(panel.classes)] if panel.classes else [])), np.nan)
            if usable.any():
                result[usable] = self._predict(panel.take(usable), horizon)
        if np.isfinite(result).all():
            return result
        failed = ~np.isfinite(result).reshape(len(panel), -1).all(axis=1)
        for rows, code in ((~usable, "too_short"), (failed & usable, "unstable")):
            if rows.any():
                note(code, panel.ids(rows), model=self.name)
        last = panel.take(failed).last()
        result[failed] = np.eye(len(panel.classes))[last.astype(int), None] if panel.classes else last[:, None]
        return result

    def predict_refitted(self, panel: Panel, rows: Panel, fitted_at: Ints, horizon: int) -> Floats | None:
        """Forecast each of `rows` as if fitted on `panel` up to its tick in `fitted_at`, sharing work between fits.

        Optional: None makes a backtest fit once for each tick.
        """
        return None

    def choice(self) -> str:
        """What the fit chose, for the notes, as words to follow the model's name. Empty if there is nothing to tell."""
        return ""

    def error_scale(self, values: Floats, series: Ints, inverse: bool = False) -> Floats:
        """An increasing map onto the scale where errors are measured for intervals. `series` broadcasts to `values`."""
        return values


def snake_case(name: str) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", "_", name).lower()
