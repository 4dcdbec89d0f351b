"""A backtest's scores and findings, from each partition's means rather than its forecasts."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from tsforecast import metrics
from tsforecast.distributed.partitions import joined, reduce
from tsforecast.evaluation.outcome import Outcome, ranking, score
from tsforecast.evaluation.scales import mase_scale
from tsforecast.report.findings import Findings
from tsforecast.support.arrays import Floats, ratio


def tally(done: Any, by: str | None) -> pd.DataFrame:
    """Scores by model and number of the step or origin. The columns that start with _ let tallies be merged."""
    return reduce(done, lambda part: pd.DataFrame() if part.result is None else _tally(part.result, by), _merged)


class Totals(Findings):
    """The findings for all the series, in which each origin stands for one row. Enough for the verdict, not to plot."""

    def __init__(self, sample: Outcome, done: Any) -> None:
        super().__init__(sample)
        self.by_origin = tally(done, "origin")
        self.n_scored = reduce(
            done, lambda part: len(np.unique(part.result.folds.rows.series)) if part.result else 0, sum
        )
        overall = _merged([self.by_origin.droplevel(1)]).filter(regex="^[^_]").rename_axis("model")
        self.scores = overall.sort_values(ranking(overall), kind="stable")
        self.measure = "log loss" if self.rows.classes else "MASE" if overall["mase"].notna().any() else "MAE"
        loss, counts = self.measure.lower().replace(" ", "_"), "_scaled" if self.measure == "MASE" else "_count"
        self.scored = self._column(self.baseline, "_count")[:, None]
        self.counted = self._column(self.baseline, counts) > 0
        self._row_losses = {
            label: self._column(label, loss) * self._column(label, counts) for label in self.scores.index
        }

    def misses(self, level: float) -> np.ndarray:
        return self.scored * (1 - self._column(self.winner, f"coverage_{level:g}")[:, None])

    def _per_origin(self, values: np.ndarray) -> np.ndarray:
        return values

    def _column(self, label: str, name: str) -> Floats:
        return self.by_origin[name][label].sort_index().fillna(0).to_numpy()


def _tally(outcome: Outcome, by: str | None) -> pd.DataFrame:
    rows, actual, groups = outcome.folds.rows, outcome.folds.actual, outcome.groups(by)[0]
    scored, tables = ~np.isnan(actual), {}
    scalable = scored & (mase_scale(rows, outcome.period) > 0)[:, None]
    mean = partial(metrics.bias, 0 * actual, by=groups)  # of the scored cells in each group

    def centre(values: Floats) -> Floats:
        rough = mean(values)  # the second pass makes the mean of a constant exact
        return rough + mean(values - rough[groups])

    for label, columns in outcome.forecasts.items():
        table = score(rows, actual, columns, outcome.period, outcome.outputs.levels, groups)
        table["_count"], table["_scaled"] = (np.bincount(groups.ravel(), cells.ravel()) for cells in (scored, scalable))
        if not rows.classes:
            table |= {"_y": centre(actual), "_f": centre(columns["forecast"]), "_size": mean(np.abs(actual))}
            y, f = actual - table["_y"][groups], columns["forecast"] - table["_f"][groups]
            table |= {"_yy": mean(y * y), "_ff": mean(f * f), "_yf": mean(y * f)}
        tables[label] = pd.DataFrame(table)[table["_count"] > 0]
    return pd.concat(tables)


def _merged(tallies: list[pd.DataFrame]) -> pd.DataFrame:
    """Rows with the same label become one. Variances merge as in Chan, Golub and LeVeque (1979)."""
    table = joined(tallies)
    if table.empty:
        return table
    group, keys = table.index.factorize()

    def mean(values: Any, counts: str = "_count") -> Floats:
        weights = table[counts].to_numpy()
        return ratio(np.bincount(group, np.where(weights > 0, values, 0) * weights), np.bincount(group, weights))

    merged = {name: mean(table[name]) for name in table}
    merged |= {name: np.bincount(group, table[name]).astype(float) for name in ("_count", "_scaled")}
    if "mae" in table:
        for name in ("_y", "_f"):
            merged[name] += mean(table[name] - merged[name][group])
        y, f = table["_y"] - merged["_y"][group], table["_f"] - merged["_f"][group]
        for name, between in {"_yy": y * y, "_ff": f * f, "_yf": y * f}.items():
            merged[name] += mean(between)
        merged["rmse"], merged["r2"] = np.sqrt(merged["mse"]), 1 - ratio(merged["mse"], merged["_yy"])
        merged["pcc"] = ratio(merged["_yf"], np.sqrt(merged["_yy"]) * np.sqrt(merged["_ff"])).clip(-1, 1)
        merged["mase"], merged["rmsse"] = mean(table["mase"], "_scaled"), np.sqrt(mean(table["rmsse"] ** 2, "_scaled"))
        merged["wape"] = 100 * ratio(merged["mae"], merged["_size"])
    return pd.DataFrame(merged, keys)
