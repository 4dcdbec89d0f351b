"""A backtest's plots: picks what to show from the findings, and hands it to the plot functions."""

import numpy as np
import pandas as pd
lazy from matplotlib.axes import Axes

from tsforecast.plots import backtest as plots
from tsforecast.plots.forecast import plot_classes, plot_forecasts
from tsforecast.plots.style import COLOURS
from tsforecast.report.findings import Findings
from tsforecast.support.arrays import spread

MOST_ROWS = 15  # models in a chart with a row for each
_MOST_FOLDS = 30  # more would be too thin to see
_MOST_UNSMOOTHED = 50  # origins; with twice as many, the lines are too jagged to tell apart


def against_actuals(findings: Findings, series: int, label: str, ax: Axes | None = None, most: int = 200) -> Axes:
    """One series' latest forecasts that do not overlap, about `most` steps of them, over what happened."""
    folds, rows, dataset = findings.folds, findings.rows, findings.outcome.dataset
    origins = rows.origin
    chosen = np.intersect1d(findings.separate_rows(), np.flatnonzero(rows.series == series))
    if not len(chosen):  # the series was tested only at origins that overlap later ones
        chosen = np.flatnonzero(rows.series == series)[-1:]
    chosen = chosen[origins[chosen[-1]] - origins[chosen] <= most // (2 if rows.classes else 1)]
    ticks = origins[chosen][:, None] + findings.steps
    columns = {name: values[chosen].ravel() for name, values in findings.outcome.forecasts[label].items()}
    table = pd.DataFrame(columns, findings.times(ticks.ravel(), series))
    shown = dataset.panel.take(dataset.panel.series == series).until(ticks.max())
    shown = shown.recent(int(ticks.max() - origins[chosen[0]]) + (1 if rows.classes else max(folds.horizon, 10)))
    observed = dataset.history(shown).set_index(dataset.columns.time)[rows.target]
    if rows.classes:
        return plot_classes(observed, pd.Series(dataset.decode(columns["forecast"]), table.index), label, ax)
    size = folds.horizon if folds.horizon > 1 else len(table)
    return plot_forecasts(observed, [table.iloc[at : at + size] for at in range(0, len(table), size)], label, ax)


def leaders(findings: Findings) -> list[str]:
    """The models that a chart of lines has colours for: the best ones and the baseline."""
    rivals = findings.scores.index.drop(findings.baseline)[: len(COLOURS) - 1]
    return list(dict.fromkeys([findings.winner, *rivals, findings.baseline]))


def errors_by(findings: Findings, by: str, ax: Axes | None = None) -> Axes:
    """The leading models and the baseline, by "step" or "origin"."""
    table, measure = findings.curves(by, leaders(findings))
    if by == "origin" and (span := len(table) // _MOST_UNSMOOTHED) > 1:
        table, measure = table.rolling(span, min_periods=1).mean(), f"{measure}\n(mean of {span} origins)"
    return plots.plot_lines(table, findings.baseline, measure, "steps ahead" if by == "step" else "", ax)


def skill(findings: Findings, ax: Axes | None = None) -> Axes:
    rivals = findings.significance.drop(findings.baseline)[:MOST_ROWS]
    return plots.plot_skill(rivals if len(rivals) else findings.significance, findings.baseline, ax)


def coverage(findings: Findings, ax: Axes | None = None) -> Axes:
    if not findings.levels:
        raise ValueError("This backtest has no intervals. They need a numeric target, and levels= such as (80, 95).")
    scored = pd.Series(findings.scored.sum(axis=0), findings.steps)
    shares = {
        level: 1 - findings.outcome.misses(findings.winner, level).sum(axis=0) / scored for level in findings.levels
    }
    return plots.plot_coverage(pd.DataFrame(shares), ax)


def fold_layout(findings: Findings, ax: Axes | None = None) -> Axes:
    folds = findings.folds
    shown = spread(len(folds.origins), _MOST_FOLDS)
    origin, fitted = folds.origins[shown], folds.fitted_at[shown]
    first = np.full(len(shown), (folds.panel.origin - folds.panel.lengths + 1).min())
    ticks = {
        "start": first if folds.history is None else np.maximum(first, fitted - folds.history + 1),
        "fitted": fitted,
        "origin": origin,
        "skipped": origin + folds.gap,
        "end": origin + folds.gap + folds.horizon,
    }
    return plots.plot_folds(pd.DataFrame({name: findings.times(ticks[name]) for name in ticks}, shown + 1), ax)
