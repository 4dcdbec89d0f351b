"""Fit one copy of the estimator, and remember the columns that it was given."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import clone

from tsforecast.core.panel import Panel
from tsforecast.models.regression.plan import Plan
from tsforecast.models.regressors.linear import Linear
from tsforecast.support.arrays import Bools, Floats, ratio

_CHUNK_CELLS = 500_000
_GRID = 2.0**22


@dataclass(frozen=True)
class Learner:
    """`estimator` sees the design's `kept` columns (None for all), times `gain`. `names` are theirs."""

    estimator: Any
    names: list[str]
    rounds: bool = False
    kept: Bools | None = None
    gain: Floats | float = 1.0

    def columns(self, X: Floats) -> Floats:
        return self.rounded(X if self.kept is None else X[:, self.kept] * self.gain)

    def rounded(self, values: Floats) -> Floats:
        """Trees and neighbours would otherwise settle ties by rounding noise, which changes with the data's units."""
        return np.rint(values * _GRID) / _GRID if self.rounds else values

    def predict(self, X: Floats) -> Floats:
        """(rows, steps)."""
        return np.reshape(self.estimator.predict(self.columns(X)), (len(X), -1))

    def probabilities(self, X: Floats, n_classes: int) -> Floats:
        """(rows, classes), with zero for the classes that training did not show."""
        shares = np.zeros((len(X), n_classes))
        shares[:, self.estimator.classes_] = self.estimator.predict_proba(self.columns(X))
        return shares


def learn(plan: Plan, panel: Panel, steps: list[int]) -> Learner | None:
    """None if there is too little to learn from."""
    estimator, names = clone(plan.estimator), plan.design.names(panel, steps)
    if type(estimator) is Linear and not plan.design.normalize and not estimator.get_params().get("select"):
        # Least squares needs only sums, so the matrix is never held whole or sorted.
        size = max(_CHUNK_CELLS // len(names), 10 * len(names))
        for part in panel.chunks(panel.rows_holding(size)):
            for chunk in plan.training_rows(part).chunks(size):
                X, Y, _ = plan.table(part, chunk, steps, ordered=False)
                if len(X):
                    estimator.partial_fit(X, Y if len(steps) > 1 else Y[:, 0])
        return Learner(estimator, names) if hasattr(estimator, "coef_") else None

    if not len(rows := plan.training_rows(panel)):
        return None
    X, Y, _ = plan.table(panel, rows, steps)
    if len(X) < max(2, getattr(estimator, "n_neighbors", None) or 0) or (panel.classes and not np.ptp(Y)):
        return None
    rounds = plan.design.relative and not isinstance(estimator, Linear)
    learner = Learner(estimator, names, rounds)
    if panel.has_covariates or panel.classes:
        # A category that has yet to appear must change nothing, and covariates come in any size.
        is_own = np.arange(len(names)) < (0 if panel.classes else len(plan.design.features.own_names(panel)))
        kept = is_own | X.any(axis=0)
        gain = (
            np.where(is_own, 1.0, ratio(1.0, np.sqrt((X**2).mean(axis=0)), 0.0))[kept] if plan.design.relative else 1.0
        )
        learner = Learner(estimator, np.array(names)[kept].tolist(), rounds, kept, gain)
    y = Y.astype(int) if panel.classes else learner.rounded(np.nan_to_num(Y) if plan.masks else Y)
    mask = {"target_weight": _weights(plan, X, Y)} if plan.masks else {}
    estimator.fit(learner.columns(X), y if len(steps) > 1 else y[:, 0], **mask)
    return learner


def _weights(plan: Plan, X: Floats, Y: Floats) -> Floats:
    """Zero for missing targets. The rest count as they would in MASE, so a quiet window's errors are not blown up."""
    if not plan.design.context:
        return ~np.isnan(Y) * 1.0
    size = ratio(1.0, X[:, [plan.design.seasonal_change_column]], 1.0)
    return ~np.isnan(Y) * np.clip(size / np.median(size), 0.25, 4)
