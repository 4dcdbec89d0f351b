"""One-step residuals, and whether any pattern is left in them."""

from functools import partial
from typing import Any, Unpack

import numpy as np
import pandas as pd
lazy from statsmodels.tsa.stattools import acf, q_stat

from tsforecast.core.panel import Panel
from tsforecast.data.tables.columns import DataOptions
from tsforecast.data.tables.dataset import Dataset
from tsforecast.diagnose.result import Diagnosis, dataset_for
from tsforecast.evaluation.fitting import Fit
from tsforecast.features.seasons import nominal_period
from tsforecast.models.base import one_step_table
from tsforecast.models.names import as_model
from tsforecast.plots.diagnosis import plot_residuals
from tsforecast.support.arrays import Floats, run_starts, spread
from tsforecast.support.errors import DataError
from tsforecast.support.limits import MAX_LAGS, whole_number
from tsforecast.support.notes import gathering, note
from tsforecast.support.progress import working

_MOST_TESTED_SERIES = 10_000


@working("Diagnosing")
def residuals(model: Any, data: Any = None, *, lags: int | None = None, **options: Unpack[DataOptions]) -> Diagnosis:
    """Three tables: "fitted" (one-step forecasts, residuals), "autocorrelation" (by lag) and "ljung_box" (by series).

    lags: how many to test. By default two seasons, or 10, and at most a fifth of the residuals.

    A small p-value means that the residuals are not white noise, so a better model exists. The test has `lags` degrees
    of freedom, with none taken off for fitted parameters, so it is lenient to models that have many.
    """
    with gathering() as notes:
        dataset = dataset_for(model, data, options, 1)
        fit = model.fitted_.fit if data is None else Fit.of(as_model(model), dataset.panel, 1)
        tables = residual_tables(fit, dataset, dataset.panel.every_origin(), lags)
    return Diagnosis(tables, partial(plot_residuals, tables, list(dataset.columns.ids), fit.model.name), notes)


def residual_tables(fit: Fit, dataset: Dataset, rows: Panel, lags: int | None = None) -> dict[str, pd.DataFrame]:
    """The tables of `residuals` for the origins in `rows`, cut from `dataset`. The model's warm-up is left out."""
    if rows.classes:
        raise DataError("A categorical target has no residuals. Use a backtest's accuracy and log loss.")
    lags = None if lags is None else whole_number("lags", lags, most=MAX_LAGS)
    rows = rows.take((rows.observations >= fit.shortest) & ~np.isnan(rows.values[rows.stop]))
    if not len(rows):
        raise DataError(f"{fit.model.name} needs over {fit.shortest} values to have residuals. Use more data.")
    fitted, ticks = one_step_table(fit, dataset, rows), rows.origin + 1
    actual, errors = fitted["actual"].to_numpy(), fitted["residual"].to_numpy()
    edges = np.append(run_starts(rows.series), len(rows))
    if len(tested := spread(len(edges) - 1, _MOST_TESTED_SERIES)) < len(edges) - 1:
        note("autocorrelation_sampled", tested=_MOST_TESTED_SERIES)
    seasonal = max(2 * round(nominal_period(dataset.panel)), 10)
    tests = []
    for part in map(slice, edges[tested], edges[tested + 1], strict=False):
        laid_out = np.full(np.ptp(ticks[part]) + 1, np.nan)
        laid_out[ticks[part] - ticks[part.start]] = errors[part]
        seen = part.stop - part.start
        depth = min(seasonal, seen // 5) if lags is None else min(lags, seen - 1)
        tests.append(_test(laid_out, max(depth, 1), np.abs(actual[part]).max()))
    series = np.repeat(rows.series[edges[tested]], [len(test) for test in tests])
    by_lag = pd.DataFrame(np.concatenate(tests), columns=["lag", "autocorrelation", "bound_95", "ljung_box", "p_value"])
    by_lag = pd.concat([dataset.ids.iloc[series].reset_index(drop=True), by_lag.astype({"lag": int})], axis=1)
    overall = by_lag.iloc[np.cumsum([len(test) for test in tests]) - 1].reset_index(drop=True)
    return {
        "fitted": fitted,
        "autocorrelation": by_lag,
        "ljung_box": overall.drop(columns=["autocorrelation", "bound_95"]),
    }


def _test(errors: Floats, lags: int, size: float) -> Floats:
    """(lags, 5). Gaps keep their place, so that lag 7 stays a week. Residuals that do not vary give NaN."""

    result, seen = np.full((lags, 5), np.nan), int(np.isfinite(errors).sum())
    result[:, 0], result[:, 2] = np.arange(1, lags + 1), 1.96 / np.sqrt(seen)
    if np.nanstd(errors) > 1e-12 * size:
        result[:, 1] = acf(errors, nlags=lags, missing="conservative")[1:]
        result[:, 3], result[:, 4] = q_stat(result[:, 1], seen)
    return result
