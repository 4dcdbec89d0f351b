"""The page's tables as cells of text, and plain words for its scores and models."""

from numbers import Real
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from tsforecast.plots.forecast import series_name
from tsforecast.report.findings import Findings
from tsforecast.report.verdict import number, p_number, percent
from tsforecast.time.axis import spell

_MOST_CLASSES = 12

# Each column's heading and meaning. MSE and RMSSE are left to `scores()`: they rank much as RMSE does.
_METRICS = {
    "skill": ("Gain", "The share of the baseline's {measure} that the model removes. Higher is better."),
    "p_value": ("Luck", "The p-value: how often luck alone gives some model such a gain. Below 0.05 is a real win."),
    "mase": (
        "MASE",
        "The average miss, as a multiple of the series' usual change. Ranks the models; lower is better.",
    ),
    "mae": ("MAE", "The average miss, in the units of the data."),
    "rmse": ("RMSE", "Like MAE, but large misses weigh more."),
    "wape": ("WAPE", "All the misses added up, as a percentage of all the actual values."),
    "bias": ("Bias", "Forecast minus actual, on average. Above zero, the model runs high."),
    "r2": ("R²", "The share of the variation explained. A trend, or series of unlike size, flatter it."),
    "pcc": ("Corr.", "Pearson correlation of forecasts with actual values; 1 is perfect."),
    "accuracy": ("Accuracy", "How often the likeliest class was the right one."),
    "log_loss": ("Log loss", "Punishes confident mistakes in the probabilities. Ranks the models; lower is better."),
}

# The usual models, for readers who have not met them. Any other speaks through its docstring.
MODELS = {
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


class Column(NamedTuple):
    heading: str
    meaning: str
    cells: list[tuple[str, float | str]]  # the text, and the value to sort by ("" if there is none)


def describe(model: Any) -> str:
    return MODELS.get(model.name) or (type(model).__doc__ or "").partition("\n\n")[0].replace("`", "")


def leaderboard(findings: Findings) -> list[Column]:
    """The scores that are defined, each with a cell for every model in the order of `findings.scores`."""
    table = findings.scores.join(findings.significance).dropna(axis=1, how="all")
    metrics = _METRICS | {
        f"coverage_{level:g}": (f"In {level:g}%", f"Actual values inside the {level:g}% interval; ideally {level:g}%.")
        for level in findings.levels
    }
    return [
        Column(
            heading,
            meaning.format(measure=findings.measure),
            [
                (_score_text(name, value, table.iloc[0].get("mae")), value if np.isfinite(value) else "")
                for value in table[name]
            ],
        )
        for name, (heading, meaning) in metrics.items()
        if name in table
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


def cell_text(value: Any, like: float | None = None) -> str:
    """Any value of a result table. Fractions get the decimals that `like` would."""
    if isinstance(value, Real) and not isinstance(value, int | np.integer):
        return number(float(value), like)
    return series_name(value) if isinstance(value, tuple) else spell(value)


def _score_text(name: str, value: float, typical_miss: float | None) -> str:
    if name == "p_value":
        return p_number(value)
    if name == "wape" and np.isfinite(value):
        return f"{value:,.1f}%"
    if name in ("skill", "accuracy") or name.startswith("coverage"):
        return percent(value)
    return number(value, like=typical_miss if name in ("mae", "rmse", "bias") else max(abs(value) / 10, 0.1))
