"""The `score` verb."""

from dataclasses import replace
from typing import Any, Unpack

import numpy as np
import pandas as pd

from tsforecast.api.backtest_result import Backtest
from tsforecast.api.comparing import compare, entered
from tsforecast.api.replaying import read_external
from tsforecast.data.tables.columns import DataOptions, refuse_unknown, showing_options
from tsforecast.data.tables.dataset import Dataset, load
from tsforecast.data.tables.past_forecasts import PastForecasts, read_forecasts
from tsforecast.data.tables.shapes import as_frame, is_dask
from tsforecast.evaluation.monitoring import alerts
from tsforecast.evaluation.origins import backtest_folds
from tsforecast.evaluation.outputs import Outputs
from tsforecast.models.external import External
from tsforecast.models.names import as_model
from tsforecast.models.result import Forecast
from tsforecast.support.errors import DataError, count
from tsforecast.support.limits import MAX_HORIZON, whole_number
from tsforecast.support.notes import gathering, note
from tsforecast.support.progress import working


@showing_options
@working("Scoring")
def score(
    forecasts: Any, data: Any, *, baseline: Any = None, horizon: int | None = None, **options: Unpack[DataOptions]
) -> Backtest:
    """Compare forecasts that were made earlier, by anyone, with what then happened.

    forecasts: a table with the ids, the time and `forecast`, and perhaps `origin` (the last time known), `model` and
        bounds such as `lower_80`. A `Forecast`, a list of either, or a column of the data will do too.
    data: the history, up to now. `options` say how to read it, as in `forecast`.
    baseline: the model to beat, which is run from the same origins. By default the hardest simple one.
    horizon: for a table with no `origin`, how many steps were forecast at a time. By default all in one go.

    >>> plan = pd.DataFrame({"origin": [2, 2], "time": [3, 4], "forecast": [3.0, 5.0]})
    >>> score(plan, [0, 1, 2, 3, 4], baseline="naive").scores()["mae"].to_dict()
    {'forecast': 0.5, 'naive': 1.5}
    """
    refuse_unknown(**options)
    if is_dask(data) or is_dask(forecasts):
        raise ValueError("score takes data in memory. Call .compute() on it first.")
    horizon = None if horizon is None else whole_number("horizon", horizon, most=MAX_HORIZON)
    with gathering() as notes:
        dataset = load(data, options, horizon or 0)
        if dataset.panel.classes:
            raise DataError(f"score takes forecasts of numbers, but {dataset.columns.target!r} holds classes.")
        by_model = read_forecasts(External(_as_table(forecasts)).table(data, dataset.columns), dataset.panel)
        made = _due({name or "forecast": _dated(one, horizon) for name, one in by_model.items()}, dataset)
        reach = whole_number(
            "horizon", int(max((one.tick - one.origin).max() for one in made.values())), most=MAX_HORIZON
        )
        origins = np.unique(np.concatenate([one.origin for one in made.values()]))
        if origins[-1] <= (dataset.panel.origin - dataset.panel.lengths).min():
            raise DataError(
                "The data starts after the forecasts were made, so the baseline has nothing to forecast from. "
                "Pass the whole history, and not only the new rows."
            )
        folds = backtest_folds(dataset.panel, reach, origins, None, 0, None)
        outputs = Outputs(levels=tuple(sorted({level for one in made.values() for level in one.levels})))
        if baseline is not None and not (isinstance(baseline, str) and baseline in made):
            baseline = entered(as_model(baseline), made)
        outcome, fits = compare(dataset, folds, read_external(made, data, dataset, baseline), baseline, outputs)
        for label in (label for label in made if label not in fits and outcome.baseline != label):
            if len(found := alerts(outcome, label)):
                note(
                    "alerts",
                    None if dataset.panel.labels is None else dataset.panel.labels[np.unique(found.index)],
                    model=label,
                )
    return Backtest(outcome, fits, notes)


def with_origins(forecast: Forecast) -> pd.DataFrame:
    """A forecast's table as `score` takes it."""
    if forecast.spans is not None:
        raise ValueError(
            f"A {forecast.spans.operation} cannot be compared with the values of single steps. "
            "Score the forecast that it was taken from."
        )
    rows, table = forecast.dataset.panel, forecast.to_frame()
    if "origin" in table:
        raise DataError("The data has a column called 'origin', which kept forecasts need for their own. Rename it.")
    return table.assign(origin=rows.axis.times(rows.origin, rows.series).repeat(len(table) // len(rows)))


def _as_table(forecasts: Any) -> Any:
    if isinstance(forecasts, Forecast):
        return with_origins(forecasts)
    if isinstance(forecasts, list | tuple) and all(isinstance(one, Forecast | pd.DataFrame) for one in forecasts):
        return pd.concat([as_frame(_as_table(one)) for one in forecasts], ignore_index=True)
    return forecasts


def _dated(made: PastForecasts, horizon: int | None) -> PastForecasts:
    if made.has_origins:
        if horizon is not None:
            raise ValueError("The forecasts have an origin column, so they need no horizon=. Omit it.")
        return replace(made, exact=True)
    if horizon is None:
        note("forecasts_in_one_go")
    return replace(made.in_blocks(horizon), exact=True)


def _due(made: dict[str, PastForecasts], dataset: Dataset) -> dict[str, Any]:
    """Those whose time has come. The others are counted in a note."""
    panel = dataset.panel
    latest = np.full(panel.n_series, np.iinfo(np.int64).min)
    latest[panel.series] = panel.origin
    due = {label: one.take(one.tick <= latest[one.series]) for label, one in made.items()}
    if waiting := sum(len(made[label].tick) - len(due[label].tick) for label in made):
        note("forecasts_not_due", values=count(waiting, "forecast"), number=waiting)
    if not (due := {label: one for label, one in due.items() if len(one.tick)}):
        raise DataError(f"The time of none of the {count(waiting, 'forecast')} has come yet. Score them on newer data.")
    return due
