"""The page's tables as cells of text, and plain words for its scores and models."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from tsforecast.data.tables.hierarchy import Summed
from tsforecast.page.html import Column
from tsforecast.page.text import NO_VALUE, number, p_number, percent
from tsforecast.report.findings import Findings
from tsforecast.report.views import leaders

_MOST_CLASSES = 12  # that fit the width of the page

# Each score's heading and meaning. MSE, MAPE and the interval scores are left to `scores()`.
_SCORES = frozendict(
    skill=("Gain", "The share of the baseline's {measure} that the model removes. Higher is better."),
    p_value=("Luck", "The p-value: how often luck alone gives some model such a gain. Below 0.05 is a real win."),
    mase=("MASE", "The average miss, as a multiple of the series' usual change. Lower is better."),
    msse=("MSSE", "The average squared miss, scaled for each series. Forecasting no demand at all does not pay here."),
    mae=("MAE", "The average miss, in the units of the data."),
    rmse=("RMSE", "Like MAE, but large misses weigh more."),
    wape=("WAPE", "All the misses added up, as a percentage of all the actual values."),
    bias=("Bias", "Forecast minus actual, on average. Above zero, the model runs high."),
    direction=(
        "Direction",
        "The moves up or down from the last value that it called. A coin gets 50%, and naive none.",
    ),
    r2=("R²", "The share of the variation explained. A trend, or series of unlike size, flatter it."),
    pcc=("Corr.", "Pearson correlation of forecasts with actual values; 1 is perfect."),
    accuracy=("Accuracy", "How often the likeliest class was the right one."),
    log_loss=("Log loss", "Punishes confident mistakes in the probabilities. Lower is better."),
)
_SHARES = ("skill", "accuracy", "direction", "coverage")
_HIGHER_IS_BETTER = (*_SHARES, "r2", "pcc")
_IN_DATA_UNITS = ("mae", "rmse", "bias")

# The usual models, for readers who have not met them. Any other speaks through its docstring.
MODELS = {
    "mean": "The average of the history.",
    "seasonal_mean": "The average of the history at the same point of the season.",
    "drift": "The line through the first and last values, continued.",
    "sma": "The average of the latest values.",
    "ema": "An average of the history in which later values count for more.",
    "auto": "A weighted average of several models. Each gets more say the better it forecast the end of the history.",
    "naive": "Repeats the last value.",
    "seasonal_naive": "Repeats the last season.",
    "linear": "A weighted sum of recent values and other inputs.",
    "ridge": "A weighted sum of recent values and other inputs, with cautious weights.",
    "knn": "The average of what followed the most similar stretches of history.",
    "tree": "A chain of yes-or-no questions about recent values.",
    "mlp": "A small neural network that reads recent values.",
    "ets": "Exponential smoothing, which follows the recent level, trend and season.",
    "theta": "The recent level and the season, with part of the long-run trend.",
    "arima": "A weighted sum of recent values and recent misses.",
}


def describe(model: Any) -> str:
    return MODELS.get(model.name) or (type(model).__doc__ or "").partition("\n\n")[0].replace("`", "")


def leaderboard(findings: Findings) -> list[Column]:
    """The scores that are defined, each with a value for every model in the order of `findings.scores`."""
    table = findings.scores.join(findings.significance)
    table = table.drop(columns="mase" if findings.outcome.squared else "msse", errors="ignore")
    return _columns(findings, table, like=table.iloc[0].get("mae"))


def by_level(findings: Findings) -> pd.DataFrame | None:
    """For a hierarchy, the leading models' errors (columns) at each level (rows)."""
    if not isinstance(findings.outcome.dataset, Summed):
        return None
    labels = leaders(findings)
    errors = findings.outcome.scores(labels, "level")[findings.measure.score]
    return pd.DataFrame({label: errors[label] for label in labels})


def series_columns(findings: Findings, scores: pd.DataFrame) -> list[Column]:
    """The winner's main scores, from a table with a row for each series. A first sort leads to the worst."""
    names = [findings.measure.score, "mae", "bias", "accuracy", "log_loss"]
    names += [f"coverage_{level:g}" for level in findings.levels[:1]]
    if findings.winner != findings.baseline:
        names.append("skill")
    columns = _columns(findings, scores.filter(dict.fromkeys(names)), like=None)
    return [column._replace(descending=not column.descending) for column in columns]


def _columns(findings: Findings, table: pd.DataFrame, like: float | None) -> list[Column]:
    """A first sort leads to the best. Scores in the data's units get the decimals that `like` would."""
    described = _SCORES | {
        f"coverage_{level:g}": (f"In {level:g}%", f"Actual values inside the {level:g}% interval; ideally {level:g}%.")
        for level in findings.levels
    }
    return [
        Column(
            heading,
            meaning.format(measure=findings.measure.name),
            table[name].to_numpy(float),
            partial(_score_text, name, like),
            descending=name.startswith(_HIGHER_IS_BETTER),
        )
        for name, (heading, meaning) in described.items()
        if name in table and table[name].notna().any()
    ]


def confusion(findings: Findings) -> pd.DataFrame:
    """How often each actual class (rows) was forecast as each class (columns). The rarest share a row and a column."""
    names = [str(name) for name in findings.rows.classes]
    actual = findings.folds.actual[findings.scored].astype(int)
    forecast = findings.outcome.forecasts[findings.winner]["forecast"][findings.scored].astype(int)
    order = np.argsort(-np.bincount(actual, minlength=len(names)), kind="stable")
    place, names = np.minimum(np.argsort(order), _MOST_CLASSES - 1), [names[code] for code in order]
    names = names if len(names) <= _MOST_CLASSES else [*names[: _MOST_CLASSES - 1], "all others"]
    counts = np.bincount(place[actual] * len(names) + place[forecast], minlength=len(names) ** 2)
    return pd.DataFrame(counts.reshape(len(names), -1), names, names)


def _score_text(name: str, like: float | None, value: float) -> str:
    if not np.isfinite(value):
        return NO_VALUE
    if name == "p_value":
        return p_number(value)
    if name == "wape":
        return f"{value:,.1f}%"
    if name.startswith(_SHARES):
        return percent(value)
    return number(value, like if name in _IN_DATA_UNITS else max(abs(value) / 10, 0.1))
