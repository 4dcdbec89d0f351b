"""The comparisons that the verdict, the plots and the page share, each worked out once."""

from collections.abc import Callable
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from tsforecast.evaluation import evidence, significance
from tsforecast.evaluation.losses import Measure, ordinary_loss
from tsforecast.evaluation.outcome import Outcome
from tsforecast.support.arrays import Floats, Ints, ratio

_MANY_SERIES = 30  # these average out so much noise that two origins can be telling
_TIE = 1e-9  # a difference in skill that is only rounding
_MOSTLY = 0.5  # of a model's distance from the baseline
_BIAS_ALPHA = 0.01  # on each side; stricter than for a win, as nobody asked about it
_LEAST_BIAS = 0.25  # as a share of the average miss; a smaller one is not worth correcting


class Findings:
    """What a backtest shows. All that the verdict needs is read through `_gather`, so it can span partitions."""

    def __init__(self, outcome: Outcome) -> None:
        self.outcome, self.folds, self.rows = outcome, outcome.folds, outcome.folds.rows
        self.baseline = outcome.baseline
        self.overlap = significance.overlap(self.folds.origins, self.folds.gap + self.folds.horizon)
        self.scored = ~np.isnan(self.folds.actual)

    @property
    def levels(self) -> tuple[float, ...]:
        """Those for which the winner has bounds. Forecasts that were made elsewhere may have none."""
        columns, levels = self.outcome.forecasts[self.winner], () if self.rows.classes else self.outcome.outputs.levels
        return tuple(level for level in levels if not np.isnan(columns[f"lower_{level:g}"]).all())

    @property
    def steps(self) -> Ints:
        return np.arange(self.folds.horizon) + self.folds.gap + 1

    @cached_property
    def measure(self) -> Measure:
        """The loss that ranks the models."""
        return Measure.of(self.rows, self.outcome.period, self.outcome.squared)

    @cached_property
    def n_scored(self) -> int:
        return self._gather(lambda outcome: len(np.unique(outcome.folds.rows.series)), sum)

    @property
    def n_origins(self) -> int:
        """Those at which some error can be scaled."""
        return len(self._comparison.losses)

    @property
    def n_outlying(self) -> int:
        """The series whose errors are so large that they count only as ordinary ones."""
        return self._comparison.n_outlying

    @property
    def fewest(self) -> int:
        """The separate origins that a test needs."""
        return 2 if self.n_scored >= _MANY_SERIES else significance.FEWEST_ORIGINS

    @property
    def testable(self) -> bool:
        return self.n_origins >= self.fewest * self.overlap

    @cached_property
    def ranking(self) -> list[str]:
        """The labels, best first. The baseline wins a tie."""
        skill = self._comparison.skill()
        loss = self._comparison.losses.sum()  # which orders the models where the baseline is perfect
        places = {label: np.nan_to_num(-skill[label] / _TIE, nan=np.inf).round() for label in skill.index}
        return sorted(places, key=lambda label: (places[label], label != self.baseline, loss[label]))

    @property
    def winner(self) -> str:
        return self.ranking[0]

    @cached_property
    def scores(self) -> pd.DataFrame:
        return self.outcome.scores(self.ranking)

    @cached_property
    def significance(self) -> pd.DataFrame:
        losses, against = self._comparison.losses[self.ranking], self._comparison.baseline_losses
        table = significance.compare(losses, self.baseline, self.overlap, self.fewest, against)
        for label in table.index[table["beats_baseline"]]:
            table.loc[label, "beats_baseline"] = not self._only_aims_at_the_median(label)
        return table

    def misses_too_often(self, level: float) -> bool:
        """Whether the winner's interval misses more often than chance explains."""
        values, missed = self._tallies["values"], self._tallies[level]
        share = 1 - level / 100
        # A few counts can agree by accident, so the excess must stand out among independent values as well.
        binomial = special.bdtrc(round(missed.sum()) - 1, round(values.sum()), share)
        return max(significance.diebold_mariano(share * values, missed, self.overlap), binomial) < significance.ALPHA

    def has_steady_bias(self) -> bool:
        """Whether the winner errs to one side, origin after origin, by enough to matter."""
        if self.rows.classes or not self.testable:
            return False
        smaller, larger = sorted((self._tallies["over"], self._tallies["under"]), key=np.sum)
        if larger.sum() - smaller.sum() <= _LEAST_BIAS * (larger.sum() + smaller.sum()):
            return False
        if self.scores.loc[self.winner, self.measure.score] < _TIE:
            return False
        return significance.diebold_mariano(smaller, larger, self.overlap) < _BIAS_ALPHA

    # The rest is for plots and the page, and reads only the forecasts that are held here.

    @cached_property
    def by_series(self) -> pd.DataFrame:
        """Each model's mean loss (columns, best first) for the series that have one, indexed by their numbers."""
        means = {label: self.measure.series_means(self.folds, self.outcome.predicted(label)) for label in self.ranking}
        return pd.DataFrame(means).dropna()

    def series_scores(self) -> pd.DataFrame:
        """The winner's scores and `skill` for each series that was tested, indexed by their numbers."""
        groups = self.outcome.groups("series")[0]
        table = pd.DataFrame(self.outcome.score_of(self.winner, groups), np.unique(self.rows.series))
        skill = significance.skill(self.by_series[self.winner].to_numpy(), self.by_series[self.baseline].to_numpy())
        return table.assign(skill=pd.Series(skill, self.by_series.index))

    def separate_rows(self) -> Ints:
        """The rows of the latest origins whose forecasts do not overlap."""
        kept: list[int] = []
        for origin in self.folds.origins[::-1].tolist():
            if not kept or kept[-1] - origin >= self.folds.horizon:
                kept.append(origin)
        return np.flatnonzero(np.isin(self.rows.origin, kept))

    def curves(self, by: str, labels: list[str]) -> tuple[pd.DataFrame, str]:
        """The models' mean error by "step" or "origin", and its name. One series keeps the units of the data."""
        in_data_units = self.rows.n_series == 1 and not self.rows.classes
        measure = Measure("mse" if self.outcome.squared else "mae", 1) if in_data_units else self.measure
        weights = measure.weights(self.rows)[:, None]

        def total(cells: Floats) -> Floats:
            return cells.sum(axis=0) if by == "step" else np.bincount(self.folds.row_origin, cells.sum(axis=1))

        counts = total(self.scored * (weights > 0))
        errors = {label: measure.errors(self.folds.actual, self.outcome.predicted(label)) for label in labels}
        means = {label: ratio(total(cells * weights), counts) for label, cells in errors.items()}
        name = {"mae": "mean absolute error", "mse": "mean squared error"}.get(measure.score, measure.name)
        return pd.DataFrame(means, self.steps if by == "step" else self.times(self.folds.origins)), name

    def times(self, ticks: Ints, series: int | None = None) -> pd.Index:
        return self.rows.axis.times(ticks, np.full(len(ticks), self.rows.series[0] if series is None else series))

    def _gather[T](self, summarise: Callable[[Outcome], T], merge: Callable[[Any], Any]) -> T:
        """A summary of all the forecasts. `merge` would join the summaries of several partitions."""
        return summarise(self.outcome)

    @cached_property
    def _comparison(self) -> evidence.Comparison:
        return self._compared(self.measure)

    def _compared(self, measure: Measure) -> evidence.Comparison:
        ordinary = ordinary_loss(self._gather(partial(evidence.baseline_by_series, measure), np.concatenate))
        return self._gather(partial(evidence.Comparison.of, measure, ordinary), evidence.Comparison.merged)

    def _only_aims_at_the_median(self, label: str) -> bool:
        """On skewed noise the median has less absolute error than the mean, though it foresees nothing.

        So a model that mostly sits to one side of the baseline must win on squared error as well.
        """
        if self.measure.squared() == self.measure:
            return False
        if self._shifts.loc[label, "steady"] <= _MOSTLY * self._shifts.loc[label, "whole"]:
            return False
        losses, baseline_losses, _ = self._squared_comparison
        return significance.diebold_mariano(losses[label], baseline_losses[label], self.overlap) >= significance.ALPHA

    @cached_property
    def _shifts(self) -> pd.DataFrame:
        return self._gather(partial(evidence.shifts, self.measure), evidence.added)

    @cached_property
    def _squared_comparison(self) -> evidence.Comparison:
        return self._compared(self.measure.squared())

    @cached_property
    def _tallies(self) -> pd.DataFrame:
        return self._gather(partial(evidence.tallies, self.winner, self.levels), evidence.added)
