"""What a backtest produced, as arrays, and its scores."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from tsforecast import metrics
from tsforecast.core.folds import Folds
from tsforecast.core.panel import Panel
from tsforecast.data.tables.dataset import Dataset
from tsforecast.evaluation.groups import groups
from tsforecast.evaluation.outputs import Outputs
from tsforecast.evaluation.scales import mase_scale, rmsse_scale
from tsforecast.support.arrays import Bools, Floats, Ints, finite_mean, ratio
from tsforecast.support.names import unused
from tsforecast.support.notes import note

_PLAIN = ("mae", "mse", "rmse", "r2", "pcc")
_RELATIVE = ("mape", "smape", "wape", "bias")
_ROUNDING = 1e-9  # a relative difference that no model meant


@dataclass(frozen=True)
class Outcome:
    """`forecasts[label][column]` is (rows, horizon), like `folds.actual`.

    `period` is the lag that scales MASE. `squared` says that models are ranked by squared errors, not absolute ones.
    """

    dataset: Dataset
    folds: Folds
    forecasts: dict[str, dict[str, Floats]]
    baseline: str
    outputs: Outputs
    period: int
    squared: bool = False

    def predicted(self, label: str) -> Floats:
        """A model's (rows, horizon) forecasts or, for classes, its (rows, horizon, classes) probabilities."""
        return _predicted(self.folds.rows, self.forecasts[label])

    def misses(self, label: str, level: float) -> Bools:
        """(rows, horizon): where the actual value fell outside a model's interval."""
        columns, actual = self.forecasts[label], self.folds.actual
        return (actual < columns[f"lower_{level:g}"]) | (actual > columns[f"upper_{level:g}"])

    def frame(self) -> pd.DataFrame:
        """A row for each model, series, origin and step that has an actual value."""
        folds, labels, own = self.folds, list(self.forecasts), self._own_name
        scored = ~np.isnan(folds.actual)
        row, step = (np.tile(positions, len(labels)) for positions in np.nonzero(scored))
        series, origin, step = folds.rows.series[row], folds.rows.origin[row], step + folds.gap + 1
        columns: dict[str, Any] = {
            own("step"): step,
            own("model"): pd.Index(labels).repeat(scored.sum()),
            "actual": self.dataset.decode(np.tile(folds.actual[scored], len(labels))),
        }
        for name in self.forecasts[self.baseline]:
            columns[name] = np.concatenate([forecast[name][scored] for forecast in self.forecasts.values()])
        columns["forecast"] = self.dataset.decode(columns["forecast"])
        origins = {own("origin"): folds.panel.axis.times(origin, series)}
        return self.dataset.frame(series, origin + step, columns, origins)

    def _own_name(self, name: str) -> str:
        """The caller's id and time columns keep their names, so one of ours that would clash gives way."""
        return unused(name, [*self.dataset.columns.ids, self.dataset.columns.time])

    def scores(self, labels: list[str], by: Hashable = None) -> pd.DataFrame:
        """A row for each of these models, or for each model and group."""
        models = pd.Index(labels, name="model")
        if by in (None, "model"):
            return pd.DataFrame([self.score_of(label, None) for label in labels], models)
        numbers, keys = self.groups(by)
        return pd.concat([pd.DataFrame(self.score_of(label, numbers), index=keys) for label in labels], keys=models)

    def describe_undefined(self) -> None:
        """Say why a score is NaN, or a column is not under its usual name."""
        rows = self.folds.rows
        for name in ("origin", "step", "model"):
            if self._own_name(name) != name:
                note("column_renamed", name=name, own=self._own_name(name))
        if rows.classes:
            return
        if (self.folds.actual == 0).any():
            note("mape_undefined")
        if (flat := ~(mase_scale(rows, self.period) > 0)).any():
            note("mase_undefined", rows.ids(flat))

    def score_of(self, label: str, by: Ints | None) -> dict[str, Any]:
        return score(self.folds.rows, self.folds.actual, self.forecasts[label], self.period, self.outputs.levels, by)

    def groups(self, by: Hashable) -> tuple[Ints, pd.Index]:
        """Each cell's group number, (rows, horizon), and the label of each group."""
        return groups(self.dataset, self.folds, by)


def score(
    rows: Panel,
    actual: Floats,
    columns: dict[str, Floats],
    period: int,
    levels: tuple[float, ...] = (),
    by: Ints | None = None,
) -> dict[str, Any]:
    """Every score of one model's (rows, horizon) output columns. Each row is scaled by its own history."""
    forecast = columns["forecast"]
    if rows.classes:
        log_loss = metrics.log_loss(actual, _predicted(rows, columns), by)
        return {"accuracy": metrics.accuracy(actual, forecast, by), "log_loss": log_loss}
    errors = forecast - actual
    squares = ratio(errors**2, rmsse_scale(rows)[:, None])
    scores = {name: getattr(metrics, name)(actual, forecast, by) for name in _PLAIN}
    scores["mase"] = _mean(ratio(np.abs(errors), mase_scale(rows, period)[:, None]), by)
    scores["rmsse"] = _mean(*roots_by_forecast(squares, by))
    scores["msse"] = _mean(squares, by)
    scores |= {name: getattr(metrics, name)(actual, forecast, by) for name in _RELATIVE}
    scores["direction"] = _mean(directions(rows, actual, forecast), by)
    for level in levels:
        bounds = columns[f"lower_{level:g}"], columns[f"upper_{level:g}"]
        bounded = np.where(np.isnan(bounds[0] + bounds[1]), np.nan, actual)  # those made elsewhere may lack bounds
        scores[f"coverage_{level:g}"] = metrics.coverage(bounded, *bounds, by)
        scores[f"interval_score_{level:g}"] = metrics.interval_score(bounded, *bounds, level, by)
    return scores


def roots_by_forecast(squares: Floats, by: Ints | None) -> tuple[Floats, Ints | None]:
    """The root of the mean of each row's `squares` in each group, and that group. M5's RMSSE averages these roots."""
    if by is None:
        return np.sqrt(finite_mean(squares, axis=1)), None
    n_groups = int(by.max()) + 1
    pairs, pair = np.unique(np.arange(len(squares))[:, None] * n_groups + by, return_inverse=True)
    return np.sqrt(_mean(squares, pair)), pairs % n_groups


def directions(rows: Panel, actual: Floats, forecast: Floats) -> Floats:
    """(rows, horizon): 1 where the forecast left the last value the same way as the actual one, else 0.

    NaN where the actual value did not move. A forecast of no change calls no direction, and so is never right.
    """
    last = rows.last()[:, None]
    calls_a_move = np.abs(forecast - last) > _ROUNDING * np.abs(last)
    is_right = calls_a_move & (np.sign(forecast - last) == np.sign(actual - last))
    return np.where(np.abs(actual - last) > 0, is_right, np.nan)


def _mean(values: Floats, by: Ints | None) -> Any:
    """The mean of the values that are not NaN, over all or for each group."""
    if by is None:
        return float(finite_mean(values))
    present = ~np.isnan(values).ravel()
    return ratio(np.bincount(by.ravel(), np.where(present, values.ravel(), 0)), np.bincount(by.ravel(), present))


def _predicted(rows: Panel, columns: dict[str, Floats]) -> Floats:
    return np.stack([columns[f"p_{name}"] for name in rows.classes], axis=-1) if rows.classes else columns["forecast"]
