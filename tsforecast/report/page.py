"""The report: gathers each section's words, tables and charts for the template."""

import platform
from functools import partial
from importlib.metadata import version
from typing import Any

import numpy as np

from tsforecast.evaluation.fitting import Fit
from tsforecast.models.base import on_panel
from tsforecast.models.fitted import History
from tsforecast.page.charts import Chart, chart
from tsforecast.page.download import download
from tsforecast.page.explorer import Explorer
from tsforecast.page.html import fill
from tsforecast.page.text import decimals, number, percent, time_labels
from tsforecast.plots import style
from tsforecast.plots.backtest import plot_spread
from tsforecast.report import insight, series, tables, views
from tsforecast.report.findings import Findings
from tsforecast.report.future import forecast_future, modelled
from tsforecast.report.verdict import reach, verdict
from tsforecast.support import VERSION
from tsforecast.support.errors import DataError, count, listing
from tsforecast.support.notes import Note

_STEADY_VALUES = 100  # with fewer, a share is not good to within several points
_STEPS_TO_THE_INCH = 20  # more would blur a test forecast
_LIBRARIES = ("numpy", "pandas", "scikit-learn", "statsmodels")
# These concern tables that the page does not show, or a fit other than the one that its last sections describe.
_UNSHOWN_NOTES = frozenset({"choice", "last_choice", "mape_undefined", "column_renamed"})


def render(findings: Findings, fits: dict[str, Fit], notes: list[Note], title: str | None, future: Any) -> str:
    """The whole page. `fits` lacks any model whose forecasts were made elsewhere."""
    outcome, fit = findings.outcome, fits.get(findings.winner)
    forecast, missing = None, "The best forecasts were made elsewhere, so no model here can continue them."
    try:
        forecast = None if fit is None else forecast_future(outcome, fit, future)
    except DataError as error:
        if future is not None:
            raise
        known = outcome.dataset.columns.known
        missing = f"It needs the future values of {listing(known)}, which were not all given." if known else str(error)
    explorer = series.explorer(findings, forecast)
    examples = {kind: row for kind, row in explorer.examples.items() if kind != "Largest"}
    numbers = series.tested_as(findings, explorer.history)[list(examples.values())].tolist()
    notes = [*notes, *(forecast.notes[1:] if forecast else [])]
    drivers = None
    if fit is not None:
        parts = modelled(outcome)
        final = forecast.model if forecast else on_panel(fit, History(parts), parts.panel, outcome.outputs)
        drivers = insight.drivers(findings, fit, final, numbers)
    return fill(
        "tsforecast.report",
        "report.html",
        title=f"Forecast of {findings.rows.target}" if title is None else title,
        findings=findings,
        reach=reach(findings),
        verdict=verdict(findings),
        explorer=explorer.section(),
        download=forecast and download(forecast.to_frame(), decimals(forecast.dataset.panel)),
        how=forecast.notes[0].statement if forecast else "",
        missing=missing,
        leaderboard=tables.leaderboard(findings),
        by_level=tables.by_level(findings),
        comparison=_comparison(findings),
        actuals=_actuals(findings, explorer, examples),
        confusion=tables.confusion(findings) if findings.rows.classes else None,
        errors=_errors(findings),
        subject=explorer.name(examples["Typical"]) if len(explorer.history) > 1 else "",
        closer_look=insight.closer_look(findings, fit, numbers[0]),
        drivers=drivers,
        notes=list(dict.fromkeys(note.statement for note in notes if note.code not in _UNSHOWN_NOTES)),
        method=_method(findings, fits),
    )


def _comparison(findings: Findings) -> list[Chart]:
    charts = []
    if findings.significance["skill"].drop(findings.baseline).notna().any():
        caption = (
            "A filled dot is a real win over the baseline; small gaps between the other models may be luck. "
            "Lines are 95% intervals, each for one model taken alone."
        )
        caption = caption if findings.testable else "There are too few origins to put intervals on these gains."
        drawn = [findings.baseline, *findings.scores.index.drop(findings.baseline)[: views.MOST_ROWS]]
        caption += _left_out(findings, drawn)
        charts.append(chart("Gain over the baseline", caption, partial(views.skill, findings)))
    if len(table := findings.by_series) > 1:
        winner, baseline = findings.winner, findings.baseline
        caption = "The tick is the median series, the bar holds half of them and the line nine in ten."
        if winner != baseline:
            wins = percent((table[winner] < table[baseline]).mean())
            losses = percent((table[winner] > table[baseline]).mean())
            caption += f" {winner} beats {baseline} on {wins} of them, and loses on {losses}."
        caption += _left_out(findings, table.columns[: views.MOST_ROWS])
        draw = partial(plot_spread, table.iloc[:, : views.MOST_ROWS], f"{findings.measure.name} of a series")
        charts.append(chart("Spread across series", caption, draw))
    return charts


def _actuals(findings: Findings, explorer: Explorer, examples: dict[str, int]) -> list[Chart]:
    numbers = series.tested_as(findings, explorer.history)

    def draw(row: int) -> Any:
        ax = style.panel()
        steps = round(_STEPS_TO_THE_INCH * style.inches(ax))
        views.against_actuals(findings, numbers[row], findings.winner, ax, most=steps)
        style.legend(ax)
        return ax

    if len(explorer.history) == 1:
        return [chart("", "", partial(draw, 0), full=True)]
    # Among a few series the typical one may also be the best or the worst, and is then drawn once, as that.
    kinds = {row: kind for kind, row in examples.items()}
    losses = findings.by_series[findings.winner]
    return [
        chart(
            f"{kind} series: {explorer.name(row)}",
            f"{findings.measure.name} {number(losses[numbers[row]])}",
            partial(draw, row),
            full=kind == "Typical",
        )
        for row, kind in kinds.items()
    ]


def _left_out(findings: Findings, drawn: Any) -> str:
    """A sentence that names the models for which a chart has no room."""
    others = [label for label in findings.scores.index if label not in drawn]
    return f" Left out for lack of room, as they score worst: {listing(others)}." if others else ""


def _errors(findings: Findings) -> list[Chart]:
    charts, left_out = [], _left_out(findings, views.leaders(findings))
    if findings.folds.horizon > 1:
        caption = f"The error at each distance from the origin.{left_out}"
        charts.append(chart("Error by step", caption, partial(views.errors_by, findings, "step")))
    if len(findings.folds.origins) > 1:
        caption = f"The error of the forecast made at each origin. A lead should hold throughout.{left_out}"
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
    ends = np.unique([ticks.min(), ticks.max()])
    return {
        "span": " to ".join(time_labels(findings.rows.axis, ends, np.repeat(findings.rows.series[0], len(ends)))),
        "fits": len(np.unique(folds.fitted_at)),
        "chart": chart("The folds", "Each row is one test.", partial(views.fold_layout, findings)),
        "models": {label: (tables.describe(fit.model), repr(fit.model)) for label, fit in fits.items()},
        "versions": {"tsforecast": VERSION, "Python": platform.python_version()}
        | {name: version(name) for name in _LIBRARIES},
    }
