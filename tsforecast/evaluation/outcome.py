"""What a backtest produced, as arrays, and its scores."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from tsforecast import metrics
from tsforecast.core.folds import Folds
from tsforecast.core.panel import Panel
from tsforecast.data.tables.columns import unused
from tsforecast.data.tables.dataset import Dataset
from tsforecast.evaluation.outputs import Outputs
from tsforecast.evaluation.scales import mase_scale
from tsforecast.support.arrays import Floats, Ints, ratio
from tsforecast.support.notes import note

_PLAIN = ("mae", "mse", "rmse", "r2", "pcc")
_RELATIVE = ("mape", "smape", "wape", "bias")


@dataclass(frozen=True)
class Outcome:
    """`forecasts[label][column]` is (rows, horizon), like `folds.actual`. `period` is the lag that scales MASE."""

    dataset: Dataset
    folds: Folds
    forecasts: dict[str, dict[str, Floats]]
    baseline: str
    outputs: Outputs
    period: int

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

    def scores(self, by: str | None = None) -> pd.DataFrame:
        """A row for each model, best first, or for each model and step, series or origin."""
        tables = {label: self.score_of(label, None) for label in self.forecasts}
        overall = pd.DataFrame.from_dict(tables, orient="index").rename_axis("model")
        overall = overall.sort_values(ranking(overall), kind="stable")
        if by in (None, "model"):
            return overall
        groups, keys = self.groups(by)
        parts = [pd.DataFrame(self.score_of(label, groups), index=keys) for label in overall.index]
        return pd.concat(parts, keys=overall.index)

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

    def groups(self, by: str | None) -> tuple[Ints, pd.Index]:
        """Each cell's group number, (rows, horizon), and the label of each group."""
        folds, rows = self.folds, self.folds.rows
        if by == "step":
            groups, keys = np.arange(folds.horizon), pd.Index(np.arange(folds.horizon) + folds.gap + 1, name="step")
        elif by == "origin":
            times = rows.axis.times(folds.origins, np.repeat(rows.series[:1], len(folds.origins)))
            groups, keys = folds.row_origin[:, None], times.rename("origin")
        elif by == "series":
            series, groups = np.unique(rows.series[:, None], return_inverse=True)
            keys = pd.Index([rows.target], name="series") if rows.labels is None else rows.labels[series]
        else:
            raise ValueError(f"by= must be 'model', 'step', 'series' or 'origin', not {by!r}.")
        return np.broadcast_to(groups, folds.actual.shape), keys


def ranking(scores: pd.DataFrame) -> list[str]:
    """The columns that order models, lowest first."""
    return ["log_loss"] if "log_loss" in scores else ["mase", "mae"]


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
        shares = np.stack([columns[f"p_{label}"] for label in rows.classes], axis=-1)
        return {"accuracy": metrics.accuracy(actual, forecast, by), "log_loss": metrics.log_loss(actual, shares, by)}
    absolute, squared = mase_scale(rows, period)[:, None], np.sqrt(rows.moments(period).squared_change)[:, None]
    scores = {name: getattr(metrics, name)(actual, forecast, by) for name in _PLAIN}
    scores["mase"] = metrics.mae(ratio(actual, absolute), ratio(forecast, absolute), by)
    scores["rmsse"] = metrics.rmse(ratio(actual, squared), ratio(forecast, squared), by)
    scores |= {name: getattr(metrics, name)(actual, forecast, by) for name in _RELATIVE}
    for level in levels:
        bounds = columns[f"lower_{level:g}"], columns[f"upper_{level:g}"]
        scores[f"coverage_{level:g}"] = metrics.coverage(actual, *bounds, by)
        scores[f"interval_score_{level:g}"] = metrics.interval_score(actual, *bounds, level, by)
    return scores
