"""A backtest's scores and findings, from each partition's means rather than its forecasts."""

from collections.abc import Callable, Hashable
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

from tsforecast import metrics
from tsforecast.distributed.partitions import joined, reduce
from tsforecast.evaluation.losses import Measure
from tsforecast.evaluation.outcome import Outcome, directions, roots_by_forecast, score
from tsforecast.report.findings import Findings
from tsforecast.support.arrays import Floats, Ints, ratio

# Scores that are means over only some of the values, each with the column of a tally that counts those.
_COUNTED_BY = frozendict(mase="_n_mase", msse="_n_msse", rmsse="_n_rmsse", direction="_n_moves")


class Totals(Findings):
    """The findings for all the series. Enough for the verdict, but not to plot."""

    def __init__(self, sample: Outcome, done: Any) -> None:
        super().__init__(sample)
        self.done = done

    @cached_property
    def measure(self) -> Measure:
        period, squared = self.outcome.period, self.outcome.squared

        def scaled_if_any(measures: list[Measure]) -> Measure:
            return next((one for one in measures if one.score in ("mase", "msse")), measures[0])

        return self._gather(lambda outcome: Measure.of(outcome.folds.rows, period, squared), scaled_if_any)

    @cached_property
    def scores(self) -> pd.DataFrame:
        table = self._gather(partial(_tally, by=None), _merged).droplevel(1).filter(regex="^[^_]")
        return table.loc[self.ranking].rename_axis("model")

    def _gather[T](self, summarise: Callable[[Outcome], T], merge: Callable[[Any], Any]) -> T:
        return _over_partitions(self.done, summarise, merge)


def scores_by(sample: Outcome, done: Any, labels: list[str], by: Hashable) -> pd.DataFrame:
    """`Outcome.scores` over all the partitions."""
    keys = sample.groups(by)[1]
    if by == "series":  # each series is in one partition
        table = _over_partitions(done, lambda outcome: outcome.scores(labels, by), joined)
    else:
        table = _over_partitions(done, partial(_tally, by=by), _merged).filter(regex="^[^_]")
    parts = [table.loc[label] for label in labels]
    if by in ("step", "origin"):
        parts = [part.reindex(range(len(keys))).set_axis(keys) for part in parts]
    parts = [part.sort_index().rename_axis(keys.names) for part in parts]
    return pd.concat(parts, keys=pd.Index(labels, name="model"))


def _over_partitions(done: Any, summarise: Callable[[Outcome], Any], merge: Callable[[list[Any]], Any]) -> Any:
    """A partition in which no series could be scored has no outcome, and no summary."""

    def merge_present(summaries: list[Any]) -> Any:
        present = [summary for summary in summaries if summary is not None]
        return merge(present) if present else None

    return reduce(done, lambda part: None if part.result is None else summarise(part.result), merge_present)


def _tally(outcome: Outcome, by: Hashable) -> pd.DataFrame:
    """Scores by model and group. The columns that start with _ let tallies be merged."""
    rows, actual = outcome.folds.rows, outcome.folds.actual
    groups, keys = (np.zeros(actual.shape, np.int64), pd.Index([0])) if by is None else outcome.groups(by)
    if by in ("step", "origin"):  # by number, since a partition may give its origins another time of day
        keys = pd.RangeIndex(len(keys))
    keys, tables = keys[: groups.max() + 1], {}
    counts = _counts(outcome, groups)
    mean = partial(metrics.bias, 0 * actual, by=groups)  # of the scored cells in each group

    def centre(values: Floats) -> Floats:
        rough = mean(values)  # the second pass makes the mean of a constant exact
        return rough + mean(values - rough[groups])

    for label, columns in outcome.forecasts.items():
        table = score(rows, actual, columns, outcome.period, outcome.outputs.levels, groups)
        table |= counts
        if not rows.classes:
            table |= {"_y": centre(actual), "_f": centre(columns["forecast"]), "_size": mean(np.abs(actual))}
            y, f = actual - table["_y"][groups], columns["forecast"] - table["_f"][groups]
            table |= {"_yy": mean(y * y), "_ff": mean(f * f), "_yf": mean(y * f)}
        tables[label] = pd.DataFrame(table, keys)
    return pd.concat(tables)


def _counts(outcome: Outcome, groups: Ints) -> dict[str, Floats]:
    """How many values each group's scores are means of."""
    rows, actual = outcome.folds.rows, outcome.folds.actual
    cells = {"_count": ~np.isnan(actual)}
    if not rows.classes:
        for name in ("mase", "msse"):
            has_scale = Measure(name, outcome.period).weights(rows) > 0
            cells[_COUNTED_BY[name]] = cells["_count"] & has_scale[:, None]
        cells["_n_moves"] = ~np.isnan(directions(rows, actual, actual))
    counts = {name: np.bincount(groups.ravel(), flags.ravel()).astype(float) for name, flags in cells.items()}
    if not rows.classes:
        roots, group = roots_by_forecast(np.where(cells["_n_msse"], 0.0, np.nan), groups)
        counts["_n_rmsse"] = np.bincount(np.asarray(group), ~np.isnan(roots)).astype(float)
    return counts


def _merged(tallies: list[pd.DataFrame]) -> pd.DataFrame:
    """Rows with the same label become one. Variances merge as in Chan, Golub and LeVeque (1979)."""
    table = joined(tallies)
    group, keys = table.index.factorize()

    def mean(values: Any, counts: str = "_count") -> Floats:
        weights = table[counts].to_numpy()
        return ratio(np.bincount(group, np.where(weights > 0, values, 0) * weights), np.bincount(group, weights))

    merged = {name: mean(table[name], _COUNTED_BY.get(name, "_count")) for name in table}
    for name in table.columns.intersection(["_count", *_COUNTED_BY.values()]):
        merged[name] = np.bincount(group, table[name]).astype(float)
    if "mae" in table:
        for name in ("_y", "_f"):
            merged[name] += mean(table[name] - merged[name][group])
        y, f = table["_y"] - merged["_y"][group], table["_f"] - merged["_f"][group]
        for name, between in {"_yy": y * y, "_ff": f * f, "_yf": y * f}.items():
            merged[name] += mean(between)
        merged["rmse"], merged["r2"] = np.sqrt(merged["mse"]), 1 - ratio(merged["mse"], merged["_yy"])
        merged["pcc"] = ratio(merged["_yf"], np.sqrt(merged["_yy"]) * np.sqrt(merged["_ff"])).clip(-1, 1)
        merged["wape"] = 100 * ratio(merged["mae"], merged["_size"])
    return pd.DataFrame(merged, keys)
