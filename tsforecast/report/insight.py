"""The sections that explain: one series' residuals and parts, and what drives the winner."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from tsforecast.core.arrays import ratio, spread
from tsforecast.core.errors import DataError, count
from tsforecast.core.panel import Panel
from tsforecast.diagnose.permutation import importance_table
from tsforecast.diagnose.whiteness import residual_tables
from tsforecast.evaluation.significance import ALPHA
from tsforecast.features.decomposition import Decomposition, split
from tsforecast.features.seasons import confirmed_periods
from tsforecast.models.regression import Regression
from tsforecast.models.tuned import Tuned
from tsforecast.plots import style
from tsforecast.plots.backtest import plot_bars
from tsforecast.plots.diagnosis import plot_residuals
from tsforecast.report.charts import Chart, chart
from tsforecast.report.findings import Findings
from tsforecast.report.verdict import percent

_MOST_STEPS = 1_500
_FEWEST_STEPS = 12
_MOST_SHUFFLED_SERIES = 200
_MOST_FEATURES = 10
_MOST_SUMMARY_ROWS = 20


class Drivers(NamedTuple):
    words: str
    charts: list[Chart]
    table: pd.DataFrame | None


def closer_look(findings: Findings, model: Any, series: int) -> list[Chart]:
    """The residuals and the decomposition of one series' latest steps. Classes have neither."""
    whole = findings.folds.panel.take(findings.folds.panel.series == series)
    if whole.classes or whole.observations[0] < _FEWEST_STEPS:
        return []
    panel = whole.recent(_MOST_STEPS)
    span = f" Shown for the latest {_MOST_STEPS:,} steps." if whole.lengths[0] > _MOST_STEPS else ""
    charts = [*_residuals(findings, model, panel), _parts(findings, panel)]
    return [one._replace(caption=one.caption + span) for one in charts]


def drivers(findings: Findings, tested: Any, final: Any, examples: list[int]) -> Drivers:
    """Feature importance for a regression, on rows after its `tested` fit; otherwise what the `final` fit learnt."""
    if isinstance(getattr(tested, "model_", None) if isinstance(tested, Tuned) else tested, Regression):
        return _importance(findings, tested)
    words = (type(final).__doc__ or "").partition("\n\n")[0].replace("`", "")
    table, labels = final.summary(), findings.rows.labels
    if labels is not None and table.index.equals(labels):
        table = table.iloc[examples]
    charts = []
    if "weight" in table and table.index.is_unique:
        weights = 100 * table["weight"].nlargest(_MOST_FEATURES)
        charts = [chart("Members", "Each model's share of the forecast.", partial(plot_bars, weights, "weight, %"))]
    if len(table) > _MOST_SUMMARY_ROWS:
        words += f" The table has the first {_MOST_SUMMARY_ROWS} of the {len(table):,} rows of its summary."
    return Drivers(words, charts, table[:_MOST_SUMMARY_ROWS] if table.size else None)


def _residuals(findings: Findings, model: Any, panel: Panel) -> list[Chart]:
    try:
        tables = residual_tables(model, findings.outcome.dataset, panel)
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
    dataset = replace(findings.outcome.dataset, panel=panel)

    def draw() -> Any:
        figure = Decomposition(dataset, [parts], tuple(parts.seasons), [], pd.Index([]), keyed=False).plot()
        style.title(figure.axes[0], "Observed, with the trend in orange")
        return figure

    caption = "The history is the sum of these parts."
    sizes = pd.Series({name: np.nanvar(getattr(parts, name)) for name in ("trend", "cycle", "seasonal", "residual")})
    if np.nanmax(parts.observed) > np.nanmin(parts.observed):
        caption += f" The {sizes.idxmax()} part is the largest, with {percent(float(ratio(sizes.max(), sizes.sum())))}"
        caption += " of their variance."
    return chart("Trend, cycle and season", caption, draw)


def _importance(findings: Findings, model: Any) -> Drivers:
    folds = findings.folds
    rows = folds.panel.take(spread(len(folds.panel), _MOST_SHUFFLED_SERIES)).every_origin()
    rows = rows.take(rows.origin >= folds.fitted_at[-1])
    rows = rows if folds.history is None else rows.recent(folds.history)
    try:
        table = importance_table(model, rows, rows.ahead(folds.gap + folds.horizon, within=folds.panel))
    except DataError:
        return Drivers(
            "Too little data follows the last fit to measure this. Use refit='once' to leave more.", [], None
        )
    rises = table.set_index("feature").iloc[:_MOST_FEATURES, 0]
    measure = str(rises.name).removesuffix("_rise").upper().replace("LOG_LOSS", "log loss")
    words = (
        f"Each of its {count(len(table), 'input')} was shuffled in turn, on data from after the last fit. "
        "The more the error rises, the more the model relies on that input."
    )
    caption = (
        "A lag is the value that many steps back; sin and cos mark the place in a season. "
        "Inputs that carry the same information cover for each other, so each looks less important."
    )
    draw = partial(plot_bars, rises, f"rise in {measure} when shuffled")
    return Drivers(words, [chart("The inputs that matter most", caption, draw)], None)
