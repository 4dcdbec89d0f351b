"""The report: gathers each section's words, tables and charts for the template."""

import platform
from functools import partial
from importlib.metadata import version
from typing import Any

import jinja2
import numpy as np

from tsforecast.evaluation.fitting import Fit
from tsforecast.models.base import on_panel
from tsforecast.models.result import Forecast
from tsforecast.plots import style
from tsforecast.plots.backtest import plot_spread
from tsforecast.plots.forecast import series_name
from tsforecast.report import insight, tables, views
from tsforecast.report.charts import Chart, chart
from tsforecast.report.findings import Findings
from tsforecast.report.outlook import download, outlook
from tsforecast.report.verdict import number, percent, reach, verdict
from tsforecast.support import VERSION
from tsforecast.support.errors import DataError, count
from tsforecast.support.notes import Note
from tsforecast.time.axis import spell

_MOST_LISTED_STEPS = 60
_STEADY_VALUES = 100
_LIBRARIES = ("numpy", "pandas", "scikit-learn", "statsmodels")


def render(findings: Findings, fits: dict[str, Fit], notes: list[Note], title: str | None, future: Any) -> str:
    """The whole page."""
    rows, fit = findings.rows, fits[findings.winner]
    forecast, missing = None, ""
    try:
        forecast = outlook(findings.outcome, fit, future)
    except DataError as error:
        if future is not None:
            raise
        missing = str(error)
    examples = _examples(findings)
    typical = next(iter(examples.values()))
    final = (
        forecast.model
        if forecast
        else on_panel(fit, findings.outcome.dataset, findings.folds.panel, findings.outcome.outputs)
    )
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("tsforecast.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(number=number, percent=percent, cell=tables.cell_text, counted=count)
    return environment.get_template("report.html").render(
        title=f"Forecast of {rows.target}" if title is None else title,
        findings=findings,
        reach=reach(findings),
        verdict=verdict(findings),
        outlook=forecast and _outlook(findings, forecast, typical),
        missing=missing,
        leaderboard=tables.leaderboard(findings),
        comparison=_comparison(findings),
        actuals=_actuals(findings, examples),
        confusion=tables.confusion(findings) if rows.classes else None,
        errors=_errors(findings),
        subject="" if rows.n_series == 1 else _name(findings, typical),
        closer_look=insight.closer_look(findings, fit, typical),
        drivers=insight.drivers(findings, fit, final, list(examples.values())),
        notes=list(dict.fromkeys([*notes, *(forecast.notes[1:] if forecast else [])])),
        method=_method(findings, fits),
    )


def _examples(findings: Findings) -> dict[str, int]:
    """The numbers of the winner's typical, best and worst series, as far as those differ."""
    ranked = findings.by_series()[findings.winner].sort_values(kind="stable").index
    places = {0: "Best", len(ranked) - 1: "Worst"} if len(ranked) > 1 else {}
    places = {len(ranked) // 2: "Typical"} | places
    return {name: int(ranked[place]) for place, name in places.items()}


def _name(findings: Findings, series: int) -> str:
    labels = findings.rows.labels
    return findings.rows.target if labels is None else series_name(labels[series])


def _outlook(findings: Findings, forecast: Forecast, typical: int) -> dict[str, Any]:
    panel, listed = forecast.dataset.panel, None
    labels: Any = panel.labels

    def draw(series: int) -> Any:
        ax: Any = forecast.plot(labels[series])
        style.title(ax, "")  # the page's heading has room for a long id
        return ax

    if len(panel) == 1:
        charts = [chart("", "", forecast.plot, full=True)]
        listed = forecast.to_frame()[:_MOST_LISTED_STEPS].set_index(forecast.dataset.columns.time)
    else:
        largest = panel.series[0 if panel.classes else np.abs(panel.moments().mean).argmax()]
        shown = {largest: "The first series" if panel.classes else "The largest series", typical: "A typical series"}
        charts = [chart(f"{shown[series]}: {_name(findings, series)}", "", partial(draw, series)) for series in shown]
    return {"charts": charts, "table": listed, "how": forecast.notes[0], "download": download(forecast)}


def _comparison(findings: Findings) -> list[Chart]:
    charts = []
    if findings.significance["skill"].drop(findings.baseline).notna().any():
        caption = (
            "A filled dot is a real win over the baseline; small gaps between the other models may be luck. "
            "Lines are 95% intervals, each for one model taken alone."
        )
        caption = caption if findings.testable else "There are too few origins to put intervals on these gains."
        charts.append(chart("Gain over the baseline", caption, partial(views.skill, findings)))
    if len(table := findings.by_series()) > 1:
        winner, baseline = findings.winner, findings.baseline
        caption = "The tick is the median series, the bar holds half of them and the line nine in ten."
        if winner != baseline:
            wins, losses = (percent((sign * (table[baseline] - table[winner]) > 0).mean()) for sign in (1, -1))
            caption += f" {winner} beats {baseline} on {wins} of them, and loses on {losses}."
        draw = partial(plot_spread, table.iloc[:, : views.MOST_ROWS], f"{findings.measure} of a series")
        charts.append(chart("Spread across series", caption, draw))
    return charts


def _actuals(findings: Findings, examples: dict[str, int]) -> list[Chart]:
    def draw(series: int) -> Any:
        ax = style.panel()
        views.against_actuals(findings, series, findings.winner, ax, most=round(20 * style.inches(ax)))
        style.legend(ax)
        return ax

    if findings.rows.n_series == 1:
        return [chart("", "", partial(draw, *examples.values()), full=True)]
    losses = findings.by_series()[findings.winner]
    return [
        chart(
            f"{kind} series: {_name(findings, series)}",
            f"{findings.measure} {number(losses[series])}",
            partial(draw, series),
            full=kind == "Typical",
        )
        for kind, series in examples.items()
    ]


def _errors(findings: Findings) -> list[Chart]:
    charts = []
    if findings.folds.horizon > 1:
        caption = "The error at each distance from the origin."
        charts.append(chart("Error by step", caption, partial(views.errors_by, findings, "step")))
    if len(findings.folds.origins) > 1:
        caption = "The error of the forecast made at each origin. A lead should hold throughout."
        charts.append(chart("Error over time", caption, partial(views.errors_by, findings, "origin")))
    if findings.levels:
        caption = f"Dotted lines are what the intervals of {findings.winner} promise. Far below, they are too narrow."
        if len(findings.rows) < _STEADY_VALUES:
            caption += f" Each point rests on only {count(len(findings.rows), 'value')}, so expect it to jump about."
        charts.append(chart("Interval coverage", caption, partial(views.coverage, findings)))
    return charts


def _method(findings: Findings, fits: dict[str, Fit]) -> dict[str, Any]:
    folds = findings.folds
    ticks = (findings.rows.origin[:, None] + findings.steps)[findings.scored]
    return {
        "span": " to ".join(map(spell, findings.times(np.unique([ticks.min(), ticks.max()])))),
        "fits": len(np.unique(folds.fitted_at)),
        "chart": chart("The folds", "Each row is one test.", partial(views.fold_layout, findings)),
        "models": {label: (tables.describe(fit.model), repr(fit.model)) for label, fit in fits.items()},
        "versions": {"tsforecast": VERSION, "Python": platform.python_version()}
        | {name: version(name) for name in _LIBRARIES},
    }
