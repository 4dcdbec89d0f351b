"""A backtested model's forecast of the real future."""

from typing import Any

from tsforecast.evaluation.fitting import Fit
from tsforecast.evaluation.outcome import Outcome
from tsforecast.evaluation.rolling import output_columns
from tsforecast.models.base import on_panel
from tsforecast.models.result import Forecast
from tsforecast.support.notes import Note, Notes, gathering
from tsforecast.time.axis import spell

# Beyond these, a new fit would take longer than the rest of the report. Known covariates make the default model slower.
_MOST_REFITTED_VALUES, _MOST_WITH_KNOWN = 10_000, 2_000


def forecast_future(outcome: Outcome, fit: Fit, future: Any = None, refit: bool | None = None) -> Forecast:
    """Forecast from the end of the data, through any gap. The first note says which fit made it."""
    dataset, folds = outcome.dataset, outcome.folds
    train = folds.window(dataset.panel)
    if refit is None:
        refit = int(train.lengths.sum()) <= (_MOST_WITH_KNOWN if train.known.names else _MOST_REFITTED_VALUES)
    with gathering() as notes:
        needs_future = future is not None or "known" in fit.traits.roles
        rows = folds.window(dataset.with_future(future, fit.horizon)) if needs_future else train
        if refit:
            fit = Fit.of(fit.model, train, fit.horizon, fit.intervals)
            how = f"was fitted again, on {'all the' if folds.history is None else 'the latest'} data"
        else:
            fitted_at = spell(train.axis.times(folds.fitted_at[-1:], train.series[:1])[0])
            how = f"keeps its last backtest fit, made at {fitted_at}, and reads the data up to its end"
        columns = output_columns(fit, rows, outcome.outputs)
    model, used = on_panel(fit, dataset, train, outcome.outputs, future), Note("fit_used", None, {"how": how})
    return Forecast(dataset, columns, Notes([used, *notes], dataset.columns.ids), model)
