"""A backtested model's forecast of the real future."""

from dataclasses import replace
from typing import Any

import numpy as np

from tsforecast.core.panel import Panel
from tsforecast.data.tables.ahead import look_ahead
from tsforecast.data.tables.dataset import Dataset
from tsforecast.data.tables.hierarchy import Summed
from tsforecast.evaluation.fitting import Fit
from tsforecast.evaluation.outcome import Outcome
from tsforecast.models.base import Fitted, History, forecast_from
from tsforecast.models.result import Forecast
from tsforecast.support.arrays import Floats
from tsforecast.support.notes import Note, gathering, quietly
from tsforecast.time.axis import spell

# Beyond these, a new fit would take longer than the rest of the report. Known covariates make the default model slower.
_MOST_REFITTED_VALUES, _MOST_WITH_KNOWN = 10_000, 2_000


def forecast_future(outcome: Outcome, fit: Fit, future: Any = None, refit: bool | None = None) -> Forecast:
    """Forecast from the end of the data, through any gap. The first note says which fit made it."""
    dataset, folds = modelled(outcome), outcome.folds
    if refit is None:
        most = _MOST_WITH_KNOWN if dataset.panel.known.names else _MOST_REFITTED_VALUES
        refit = int(folds.window(dataset.panel).lengths.sum()) <= most
    if refit:
        with quietly():  # the backtest has the notes on the data
            dataset = dataset.with_all_rows()
        how = f"was fitted again, on {'all the' if folds.history is None else 'the latest'} data"
    else:
        fitted_at = spell(folds.panel.axis.times(folds.fitted_at[-1:], folds.panel.series[:1])[0])
        how = f"keeps its last backtest fit, made at {fitted_at}, and reads the data up to its end"
    dataset = replace(dataset, panel=folds.window(dataset.panel))
    if future is None and "known" not in fit.traits.roles:  # nobody need supply values that the model ignores
        dataset = replace(dataset, columns=replace(dataset.columns, known=[]))
    with gathering() as notes:
        ahead = look_ahead(dataset, future, fit.horizon)
        if refit:
            fit = Fit.of(fit.model, dataset.panel, fit.horizon, fit.intervals)
    used = Note("fit_used", None, {"how": how})
    return forecast_from(Fitted(fit, History(dataset, future), outcome.outputs), ahead, fit.horizon, [used, *notes])


def modelled(outcome: Outcome) -> Dataset:
    """The data that the models were fitted on, without a hierarchy's totals."""
    return outcome.dataset.parts if isinstance(outcome.dataset, Summed) else outcome.dataset


def with_ended_series(forecast: Forecast) -> tuple[Panel, dict[str, Floats]]:
    """The forecast's rows and columns, with a row of NaN for each series that it leaves out."""
    rows, history = forecast.dataset.panel, forecast.model.fitted_.history.dataset.panel
    joined = rows.with_missing_series(history)
    order = np.argsort(joined.series)
    blank = np.full((len(joined) - len(rows), forecast.columns["forecast"].shape[1]), np.nan)
    return joined.take(order), {name: np.vstack([values, blank])[order] for name, values in forecast.columns.items()}
