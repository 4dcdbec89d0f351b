"""A backtested model's forecast of the real future, and that forecast as a download."""

import base64
import gzip
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from tsforecast.data.tables.output import csv_text
from tsforecast.evaluation.fitting import Fit
from tsforecast.evaluation.outcome import Outcome
from tsforecast.evaluation.rolling import output_columns
from tsforecast.models.base import on_panel
from tsforecast.models.result import Forecast
from tsforecast.support.notes import Note, Notes, gathering
from tsforecast.time.axis import spell

# Beyond these, a new fit would take longer than the rest of the report. Known covariates make the default model slower.
_MOST_REFITTED_VALUES, _MOST_WITH_KNOWN = 10_000, 2_000
_MOST_PLAIN_VALUES = 40_000
_SAMPLE_ROWS = 3_000
_MOST_PACKED_BYTES = 1_700_000


class Download(NamedTuple):
    """CSV in base64, gzipped if `packed`. `caveat` says what was left out to keep the page small."""

    content: str
    packed: bool
    caveat: str


def outlook(outcome: Outcome, fit: Fit, future: Any = None, refit: bool | None = None) -> Forecast:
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


def download(forecast: Forecast) -> Download:
    """All of a small forecast. A large one is rounded; if need be it then loses its bounds, then its last series."""
    panel, horizon = forecast.dataset.panel, forecast.columns["forecast"].shape[1]
    if len(panel) * horizon * len(forecast.columns) <= _MOST_PLAIN_VALUES:
        return Download(base64.b64encode(csv_text(forecast.to_frame()).encode("utf-8-sig")).decode(), False, "")
    change = np.ones(len(panel)) if panel.classes else panel.moments().absolute_change
    # A series that never changes has no scale to round to, and keeps nine decimals.
    decimals = 2 - np.floor(np.log10(np.where(change > 0, change, 1e-7))).astype(int)
    columns = {name: values.copy() for name, values in forecast.columns.items()}
    for places in np.unique(decimals):
        for values in columns.values():
            values[decimals == places] = values[decimals == places].round(places)

    def packed(series: int) -> bytes:
        dataset = replace(forecast.dataset, panel=panel.take(slice(series)))
        part = replace(forecast, dataset=dataset, columns={name: values[:series] for name, values in columns.items()})
        return gzip.compress(csv_text(part.to_frame()).encode("utf-8-sig"), 6, mtime=0)

    def room() -> int:
        sample = min(max(_SAMPLE_ROWS // horizon, 1), len(panel))
        return max(_MOST_PACKED_BYTES * sample // len(packed(sample)), 1)

    caveat = "To keep this page small, the download is rounded to within 1% of each series' usual step"
    if room() < len(panel) and len(columns) > 1:
        columns, caveat = {"forecast": columns["forecast"]}, f"{caveat} and holds the central forecast only"
    if (series := room()) < len(panel):
        caveat += f", for the first {series:,} of {len(panel):,} series"
    return Download(base64.b64encode(packed(series)).decode(), True, f"{caveat}. Backtest.forecast() gives all of it.")
