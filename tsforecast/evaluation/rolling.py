"""Run one model over a backtest's folds, for all the output columns."""

from collections.abc import Callable

import numpy as np

from tsforecast.core.contract import Model, Shared
from tsforecast.core.distribution import Distribution
from tsforecast.core.folds import Folds
from tsforecast.core.panel import Panel
from tsforecast.evaluation.fitting import Fit, fits_over
from tsforecast.evaluation.outputs import Outputs
from tsforecast.support.arrays import Floats
from tsforecast.support.notes import gathering, note, relay

type Advance = Callable[[float], None]


def roll(
    model: Model,
    folds: Folds,
    outputs: Outputs,
    advance: Advance = lambda share: None,
    shared: dict[int, Shared] | None = None,
) -> tuple[dict[str, Floats], Fit]:
    """The output columns, each (rows, horizon), and the last fit. `advance` is told each share of the work done.

    `shared` holds the shared state of the fit at each tick.
    """
    with gathering() as notes:
        columns, last = _at_once(model, folds, outputs, shared) or _fit_by_fit(model, folds, outputs, advance, shared)
    relay(one for one in notes if one.code != "choice")
    # Each refit may choose afresh, and only the last is of use.
    for choice in {one.figures["model"]: one for one in notes if one.code == "choice"}.values():
        note("last_choice", **choice.figures)
    return {name: values[:, folds.gap :] for name, values in columns.items()}, last


def output_columns(fit: Fit, rows: Panel, outputs: Outputs, raw: Distribution | None = None) -> dict[str, Floats]:
    """A fit's (rows, horizon) output columns. `raw` is its distribution for those rows, if that is at hand."""
    return outputs.columns(outputs.bounded(raw or fit.distribution(rows, fit.horizon), rows, fit.traits), rows)


def _fit_by_fit(
    model: Model, folds: Folds, outputs: Outputs, advance: Advance, shared: dict[int, Shared] | None
) -> tuple[dict[str, Floats], Fit]:
    columns: dict[str, Floats] = {}
    share = 1 / len(np.unique(folds.fitted_at))
    for fit, rows in fits_over(model, folds, outputs.needs_intervals, shared):
        # On Dask, the sample is fitted for the sake of the other series even where it has no rows of its own.
        for name, values in (output_columns(fit, folds.rows.take(rows), outputs) if len(rows) else {}).items():
            if name not in columns:
                columns[name] = np.empty((len(folds.rows), fit.horizon))
            columns[name][rows] = values
        advance(share)
    return columns, fit


def _at_once(
    model: Model, folds: Folds, outputs: Outputs, shared: dict[int, Shared] | None
) -> tuple[dict[str, Floats], Fit] | None:
    """All origins in one prediction, where the model learns nothing or can share work between its fits."""
    if outputs.needs_intervals or shared is not None or folds.fitted_at[0] == folds.fitted_at[-1]:
        return None
    reach, raw = folds.gap + folds.horizon, None
    if model.traits.learns:
        fitted_at = folds.fitted_at[folds.row_origin]
        if folds.history or (points := model._predict_refitted(folds.panel, folds.rows, fitted_at, reach)) is None:
            return None
        raw = Distribution(points)
    last = Fit.of(model, folds.training(folds.fitted_at[-1]), reach)
    if raw is None and last.depends_on_rows:
        return None
    return output_columns(last, folds.rows, outputs, raw), last
