"""Enter forecasts that were made elsewhere in a backtest."""

from dataclasses import replace
from typing import Any

import numpy as np

from tsforecast.core.folds import Folds
from tsforecast.data.tables.dataset import Dataset
from tsforecast.data.tables.past_forecasts import PastForecasts, read_forecasts
from tsforecast.data.tables.shapes import is_dask
from tsforecast.evaluation.outputs import Outputs
from tsforecast.models.external import External
from tsforecast.support.arrays import Floats
from tsforecast.support.errors import DataError, count, listing
from tsforecast.support.names import unused
from tsforecast.support.notes import note


def read_external(labelled: dict[str, Any], data: Any, dataset: Dataset, baseline: str | None) -> dict[str, Any]:
    """The same models, with each `External` replaced by its forecasts: one entry for each model in its table."""
    entries: dict[str, Any] = {}
    for label, model in labelled.items():
        if not isinstance(model, External):
            entries[unused(label, entries)] = model
            continue
        if is_dask(data):
            raise ValueError("External forecasts need the data in memory. Call .compute() on it first.")
        if dataset.panel.classes:
            raise DataError(f"External forecasts are numbers, but {dataset.columns.target!r} holds classes.")
        by_model = read_forecasts(model.table(data, dataset.columns), dataset.panel)
        if label == baseline and len(by_model) > 1:
            raise DataError(f"The baseline is one model, but its table has {listing(by_model)}. Keep the rows of one.")
        for name, made in by_model.items():
            entries[label if len(by_model) == 1 else unused(str(name), [*entries, *labelled])] = made
            if not made.has_origins:
                note("forecasts_undated", model=label)
    return entries


def replayed(
    made: dict[str, PastForecasts], folds: Folds, outputs: Outputs
) -> tuple[dict[str, dict[str, Floats]], Folds]:
    """Each one's output columns, and the folds cut down to the values that all of them forecast."""
    steps = folds.gap + 1 + np.arange(folds.horizon)
    found = {label: one.at(folds.rows, steps) for label, one in made.items()}
    has_forecast = np.array([~np.isnan(columns["forecast"]) for columns in found.values()])
    actual = np.where(has_forecast.all(axis=0), folds.actual, np.nan)
    # Where the forecasts set the origins, a step that none of them reaches was never expected.
    is_scheduled = any(one.exact for one in made.values())
    expected = ~np.isnan(folds.actual) & (has_forecast.any(axis=0) | (not is_scheduled))
    if not (kept := ~np.isnan(actual).all(axis=1)).any():
        raise DataError(
            f"No value was forecast by {' and by '.join(made)} from the origins tested. "
            "Choose origins= within their times, or score each model on its own."
        )
    if (lost := expected & np.isnan(actual)).any():
        note("values_not_forecast", folds.rows.ids(lost.any(axis=1)), values=count(int(lost.sum()), "value"))
    rows = folds.rows.take(kept)
    is_used = np.isin(folds.origins, rows.origin)
    folds = replace(
        folds, rows=rows, actual=actual[kept], origins=folds.origins[is_used], fitted_at=folds.fitted_at[is_used]
    )
    blank = np.full(actual.shape, np.nan)
    names = ["forecast", *outputs.probabilities]
    return {label: {name: columns.get(name, blank)[kept] for name in names} for label, columns in found.items()}, folds
