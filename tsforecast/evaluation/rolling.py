"""Run one model over a backtest's folds."""

from collections.abc import Callable

import numpy as np
from sklearn.base import clone

from tsforecast.core.contract import Model, Shared
from tsforecast.evaluation.calibrated import Calibrated, Outputs
from tsforecast.evaluation.folds import Folds
from tsforecast.support.arrays import Floats


def roll(
    model: Model,
    folds: Folds,
    outputs: Outputs,
    advance: Callable[[float], None] = lambda share: None,
    shared: dict[int, Shared] | None = None,
) -> tuple[dict[str, Floats], Calibrated]:
    """The output columns, each (rows, horizon), and the last fit. `advance` is told each share of the work done.

    `shared` holds the decisions of the fit at each tick, as in `Model.fit_panel`.
    """
    reach, ticks = folds.gap + folds.horizon, np.unique(folds.fitted_at)

    def fit(tick: int) -> Calibrated:
        decisions = None if shared is None else shared.setdefault(tick, {})
        return Calibrated(clone(model), folds.training(tick), reach, outputs, decisions)

    if len(ticks) > 1 and not outputs.probabilities:
        raw, learns = None, model.learns_from(folds.panel)
        if learns and folds.history is None and shared is None:
            raw = model.predict_refitted(folds.panel, folds.rows, folds.fitted_at[folds.row_origin], reach)
        if raw is not None or not learns:
            fitted = fit(ticks[-1])
            columns = fitted.predict(folds.rows) if raw is None else fitted.finish(folds.rows, raw)
            advance(1)
            return {name: values[:, folds.gap :] for name, values in columns.items()}, fitted

    columns = {}
    for tick, rows in folds.fits():
        fitted = fit(tick)
        # A sample is fitted for the sake of the other series even where it has no rows of its own.
        for name, values in (fitted.predict(folds.rows.take(rows)) if len(rows) else {}).items():
            if name not in columns:
                columns[name] = np.empty(folds.actual.shape)
            columns[name][rows] = values[:, folds.gap :]
        advance(1 / len(ticks))
    return columns, fitted
