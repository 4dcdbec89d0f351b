"""A backtest's totals for each origin, on which its tests are run. The totals of partitions add up."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from tsforecast.evaluation import significance
from tsforecast.evaluation.losses import Measure, series_weights
from tsforecast.evaluation.outcome import Outcome
from tsforecast.support.arrays import Floats


class Comparison(NamedTuple):
    """A row for each origin that has a loss, and a column for each model.

    An outlying series is weighed afresh against each model, so each has its own column of `baseline_losses`.
    """

    losses: pd.DataFrame
    baseline_losses: pd.DataFrame
    n_outlying: int

    @classmethod
    def of(cls, measure: Measure, ordinary: float, outcome: Outcome) -> Comparison:
        folds, series = outcome.folds, outcome.folds.rows.series
        row_weights, row_counts = measure.weights(folds.rows), measure.row_counts(folds)
        counts = np.bincount(series, row_counts).clip(1)
        totals = {
            label: measure.errors(folds.actual, outcome.predicted(label)).sum(axis=1) * row_weights
            for label in outcome.forecasts
        }
        means = {label: np.bincount(series, loss) / counts for label, loss in totals.items()}
        weights = {label: series_weights(means[label], means[outcome.baseline], ordinary, measure) for label in means}
        losses = _by_origin(outcome, {label: totals[label] * weights[label][series] for label in totals})
        against = _by_origin(outcome, {label: totals[outcome.baseline] * weights[label][series] for label in totals})
        counted = np.unique(folds.rows.origin[row_counts > 0])
        return cls(losses.loc[counted], against.loc[counted], int((weights[outcome.baseline] < 1).sum()))

    @classmethod
    def merged(cls, parts: list[Comparison]) -> Comparison:
        losses, baseline_losses, n_outlying = zip(*parts, strict=True)
        return cls(added(list(losses)), added(list(baseline_losses)), sum(n_outlying))

    def skill(self) -> pd.Series:
        totals = (table.to_numpy().sum(axis=0) for table in (self.losses, self.baseline_losses))
        return pd.Series(significance.skill(*totals), self.losses.columns)


def baseline_by_series(measure: Measure, outcome: Outcome) -> Floats:
    return measure.series_means(outcome.folds, outcome.predicted(outcome.baseline))


def shifts(measure: Measure, outcome: Outcome) -> pd.DataFrame:
    """For each model: its `whole` distance from the baseline's forecasts, and the `steady` part that keeps to one side.

    The side may differ from series to series.
    """
    rows, baseline = outcome.folds.rows, outcome.predicted(outcome.baseline)
    weights, table = measure.weights(rows), {}
    for label in outcome.forecasts:
        apart = np.where(np.isnan(outcome.folds.actual), 0.0, outcome.predicted(label) - baseline)
        steady = np.abs(np.bincount(rows.series, apart.sum(axis=1) * weights)).sum()
        table[label] = {"steady": steady, "whole": np.abs(apart).sum(axis=1) @ weights}
    return pd.DataFrame.from_dict(table, orient="index")


def tallies(label: str, levels: tuple[float, ...], outcome: Outcome) -> pd.DataFrame:
    """For one model: the `values` scored, how far it ran `over` and `under` them, and its misses at each level."""
    actual = outcome.folds.actual
    errors = np.nan_to_num(outcome.forecasts[label]["forecast"] - actual)
    cells: dict[Any, Any] = {"values": ~np.isnan(actual), "over": errors.clip(0), "under": (-errors).clip(0)}
    cells |= {level: outcome.misses(label, level) for level in levels}
    return _by_origin(outcome, {name: values.sum(axis=1) for name, values in cells.items()})


def added(tables: list[pd.DataFrame]) -> pd.DataFrame:
    return pd.concat(tables).groupby(level=0).sum()


def _by_origin(outcome: Outcome, by_row: dict[Any, Floats]) -> pd.DataFrame:
    origins, position = np.unique(outcome.folds.rows.origin, return_inverse=True)
    return pd.DataFrame({name: np.bincount(position, values) for name, values in by_row.items()}, origins)
