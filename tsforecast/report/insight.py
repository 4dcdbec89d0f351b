"""The sections that explain: one series' residuals and parts, and what drives the winner."""

from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from tsforecast.core.panel import Panel
from tsforecast.diagnose.permutation import importance_table, regression_in
from tsforecast.diagnose.whiteness import residual_tables
from tsforecast.evaluation.significance import ALPHA
from tsforecast.features.decomposition import Decomposition, split
from tsforecast.features.seasons import confirmed_periods
from tsforecast.models.regression import Regression
from tsforecast.page.charts import Chart, chart
from tsforecast.page.text import percent
from tsforecast.plots import style
from tsforecast.plots.backtest import plot_bars
from tsforecast.plots.diagnosis import plot_importance, plot_residuals
from tsforecast.report.findings import Findings
from tsforecast.report.future import modelled
from tsforecast.report.tables import MODELS, describe
from tsforecast.support.arrays import spread
from tsforecast.support.errors import DataError, listing
from tsforecast.support.notes import Notes

_MOST_STEPS = 1_500  # more would only blur the lines
_FEWEST_STEPS = 12  # fewer show no pattern
_MOST_SHUFFLED_SERIES = 200  # enough to rank the inputs
_MOST_SUMMARY_ROWS = 20  # that a reader will go through


class Drivers(NamedTuple):
    words: str
    charts: list[Chart]
    table: pd.DataFrame | None


def closer_look(findings: Findings, model: Any, series: int) -> list[Chart]:
    """The residuals and the parts of one series' latest steps. Classes have neither, and residuals need a fit."""
    panel = modelled(findings.outcome).panel
    whole = panel.take(panel.series == series)
    if not len(whole) or whole.classes or whole.observations[0] < _FEWEST_STEPS:
        return []
    span = f" Shown for the latest {_MOST_STEPS:,} steps." if whole.lengths[0] > _MOST_STEPS else ""
    # The latest origins keep their whole history, or the model's warm-up would show as a pattern.
    origins = findings.folds.window(whole.every_origin().take(slice(-_MOST_STEPS, None)))
    charts = [] if model is None else _residuals(findings, model, origins)
    charts.append(_parts(findings, whole.recent(_MOST_STEPS)))
    return [one._replace(caption=one.caption + span) for one in charts]


def drivers(findings: Findings, tested: Any, final: Any, examples: list[int]) -> Drivers:
    """What the `final` fit learnt, and the importance of a regression's inputs on rows after its `tested` fit."""
    words, charts = describe(final), _importance(findings, tested)
    if isinstance(final, Regression):
        return Drivers(words, charts, None)
    table, labels = final.summary(), modelled(findings.outcome).panel.labels
    if "weight" in table and table.index.is_unique:
        return Drivers(words, [_blend(table["weight"]), *charts], None)
    if table.index.name == "model" and len(table) == 1:  # only its settings, which the method section has
        return Drivers(words, charts, None)
    if labels is not None and table.index.equals(labels):
        table = table.iloc[[series for series in dict.fromkeys(examples) if series < len(table)]]  # totals have no row
    if len(table) > _MOST_SUMMARY_ROWS:
        words += f" The table has the first {_MOST_SUMMARY_ROWS} of the {len(table):,} rows of its summary."
    return Drivers(words, charts, table[:_MOST_SUMMARY_ROWS] if table.size else None)


def _blend(weights: pd.Series) -> Chart:
    used = weights[weights > 0].nlargest(_MOST_SUMMARY_ROWS)
    lines = [f"{name} ({percent(weight)}). {MODELS.get(str(name), '')}" for name, weight in used.items()]
    if len(unused := weights.index[weights == 0]):
        lines.append(f"Left out, as they did not improve the forecasts of the end of the history: {listing(unused)}.")
    return chart(
        "The models in the blend", "\n".join(lines), partial(plot_bars, 100 * used, "share of the forecast, %")
    )


def _residuals(findings: Findings, model: Any, rows: Panel) -> list[Chart]:
    try:
        tables = residual_tables(model, modelled(findings.outcome), rows)
    except DataError:  # the series is shorter than the model's warm-up
        return []
    p_value = tables["ljung_box"]["p_value"].iloc[0]
    if np.isnan(p_value):
        reading = "They do not vary, so there is no pattern to test."
    elif p_value < ALPHA:
        reading = "They still follow a pattern, so a better model may exist."
    else:
        reading = "They look like noise: this test finds no pattern left to use."

    def draw() -> Any:
        figure = plot_residuals(tables, list(findings.outcome.dataset.columns.ids), findings.winner)
        style.title(figure.axes[0], "One step ahead")
        return figure

    caption = f"Residuals are the one-step misses of the last fit, mostly on data that it learnt from. {reading}"
    return [chart(f"What {findings.winner} leaves unexplained", caption, draw)]


def _parts(findings: Findings, panel: Panel) -> Chart:
    parts = split(panel, 0, confirmed_periods(panel))
    dataset = replace(modelled(findings.outcome), panel=panel)

    def draw() -> Any:
        figure = Decomposition(dataset, [parts], tuple(parts.seasons), Notes(), pd.Index([]), keyed=False).plot()
        style.title(figure.axes[0], "Observed, with the trend in orange")
        return figure

    caption = "The history is the sum of these parts."
    sizes = pd.Series({name: np.nanvar(getattr(parts, name)) for name in ("trend", "cycle", "seasonal", "residual")})
    if np.nanmax(parts.observed) > np.nanmin(parts.observed):
        caption += f" The {sizes.idxmax()} part has {percent(sizes.max() / sizes.sum())} of their variance."
    return chart("Trend, cycle and season", caption, draw)


def _importance(findings: Findings, model: Any) -> list[Chart]:
    if (regression := regression_in(model)) is None:
        return []
    folds = findings.folds
    panel = modelled(findings.outcome).panel
    rows = panel.take(spread(len(panel), _MOST_SHUFFLED_SERIES)).every_origin()
    rows = folds.window(rows.take(rows.origin >= folds.fitted_at[-1]))
    try:
        table = importance_table(model, rows, rows.ahead(folds.gap + folds.horizon, within=panel))
    except DataError:  # too few rows follow the last fit
        return []
    caption = (
        "The more the error rises when an input is shuffled, on data from after the last fit, the more the model "
        "relies on it. A lag is the value that many steps back; sin and cos mark the place in a season. "
        "Inputs that carry the same information cover for each other, so each looks less important."
    )
    return [chart(f"What {regression.model.name} relies on", caption, partial(plot_importance, table))]
