"""The comparisons that the verdict, the plots and the page share, each worked out once."""

from functools import cached_property

import numpy as np
import pandas as pd
from scipy import special

from tsforecast import metrics
from tsforecast.evaluation import significance
from tsforecast.evaluation.outcome import Outcome
from tsforecast.support.arrays import Floats, Ints, ratio

_MANY_SERIES = 30


class Findings:
    """A model's loss is what `measure` names: its absolute error, scaled as in MASE if possible, or its log loss."""

    def __init__(self, outcome: Outcome) -> None:
        self.outcome, self.folds, self.rows = outcome, outcome.folds, outcome.folds.rows
        self.baseline = outcome.baseline
        self.overlap = significance.overlap(self.folds.origins, self.folds.gap + self.folds.horizon)
        self.scored, self.n_scored = ~np.isnan(self.folds.actual), len(np.unique(self.rows.series))
        scale = self.rows.moments(outcome.period).absolute_change
        self.measure = "log loss" if self.rows.classes else "MASE" if (scale > 0).any() else "MAE"
        self.weights = ratio(1.0, scale, 0.0) if self.measure == "MASE" else np.ones(len(self.rows))
        self.counted = self._per_origin(self.weights) > 0  # the origins at which some error can be scaled

    @property
    def levels(self) -> tuple[float, ...]:
        return () if self.rows.classes else self.outcome.outputs.levels

    @property
    def fewest(self) -> int:
        """The separate origins that a test needs. Many series average out so much noise that two can be telling."""
        return 2 if self.n_scored >= _MANY_SERIES else significance.FEWEST_ORIGINS

    @property
    def testable(self) -> bool:
        return int(self.counted.sum()) >= self.fewest * self.overlap

    @cached_property
    def scores(self) -> pd.DataFrame:
        return self.outcome.scores()

    @cached_property
    def winner(self) -> str:
        """The first in the ranking, unless the baseline is as good."""
        best = self.scores.index[0]
        lead = self._row_losses[self.baseline].sum() - self._row_losses[best].sum()
        return best if lead > 1e-9 * self._row_losses[self.baseline].sum() else self.baseline

    @cached_property
    def significance(self) -> pd.DataFrame:
        totals = {label: self._per_origin(losses)[self.counted] for label, losses in self._row_losses.items()}
        return significance.compare(totals, self.baseline, self.overlap, self.fewest)

    def errors(self, label: str) -> Floats:
        """(rows, horizon) absolute errors or log losses; 0 where there is no actual value."""
        columns, actual = self.outcome.forecasts[label], self.folds.actual
        if not self.rows.classes:
            return np.where(self.scored, np.abs(columns["forecast"] - actual), 0.0)
        shares = np.stack([columns[f"p_{name}"] for name in self.rows.classes], axis=-1)
        return np.nan_to_num(metrics.log_loss(actual, shares, by=np.arange(actual.size))).reshape(actual.shape)

    def by_series(self) -> pd.DataFrame:
        """Each model's mean loss (columns, best first) for the series that have one, indexed by their numbers."""
        counts = np.bincount(self.rows.series, self.scored.sum(axis=1) * (self.weights > 0))
        means = {label: ratio(np.bincount(self.rows.series, loss), counts) for label, loss in self._row_losses.items()}
        return pd.DataFrame(means).dropna()

    def series_scores(self) -> pd.DataFrame:
        """The winner's scores, `loss` and `skill` for each series that was tested, indexed by their numbers."""
        groups = self.outcome.groups("series")[0]
        table = pd.DataFrame(self.outcome.score_of(self.winner, groups), np.unique(self.rows.series))
        losses = self.by_series()
        skill = significance.skill(losses[self.winner].to_numpy(), losses[self.baseline].to_numpy())
        return table.assign(loss=losses[self.winner], skill=pd.Series(skill, losses.index))

    def separate_rows(self) -> Ints:
        """The rows of the latest origins whose forecasts do not overlap."""
        kept: list[int] = []
        for origin in self.folds.origins[::-1].tolist():
            if not kept or kept[-1] - origin >= self.folds.horizon:
                kept.append(origin)
        return np.flatnonzero(np.isin(self.rows.origin, kept))

    def curves(self, by: str, labels: list[str]) -> tuple[pd.DataFrame, str]:
        """The models' mean error by "step" or "origin", and its name. One series keeps the units of the data."""
        several = self.rows.n_series > 1 or bool(self.rows.classes)
        weights = (self.weights if several else np.ones(len(self.rows)))[:, None]

        def total(cells: Floats) -> Floats:
            return cells.sum(axis=0) if by == "step" else self._per_origin(cells.sum(axis=1))

        counts = total(self.scored * (weights > 0))
        means = {label: ratio(total(self.errors(label) * weights), counts) for label in labels}
        index = self.steps if by == "step" else self.times(self.folds.origins)
        return pd.DataFrame(means, index), self.measure if several else "mean absolute error"

    def misses(self, level: float) -> np.ndarray:
        """(rows, horizon): where the actual value fell outside the winner's interval."""
        columns, actual = self.outcome.forecasts[self.winner], self.folds.actual
        return (actual < columns[f"lower_{level:g}"]) | (actual > columns[f"upper_{level:g}"])

    def misses_too_often(self, level: float) -> bool:
        """Whether the winner's interval misses more often than chance explains."""
        values, missed = (self._per_origin(cells.sum(axis=1)) for cells in (self.scored, self.misses(level)))
        share = 1 - level / 100
        # A few counts can agree by accident, so the excess must stand out among independent values as well.
        binomial = special.bdtrc(round(missed.sum()) - 1, round(values.sum()), share)
        return max(significance.diebold_mariano(share * values, missed, self.overlap), binomial) < significance.ALPHA

    @property
    def steps(self) -> Ints:
        return np.arange(self.folds.horizon) + self.folds.gap + 1

    def times(self, ticks: Ints, series: int | None = None) -> pd.Index:
        return self.rows.axis.times(ticks, np.full(len(ticks), self.rows.series[0] if series is None else series))

    @cached_property
    def _row_losses(self) -> dict[str, Floats]:
        return {label: self.errors(label).sum(axis=1) * self.weights for label in self.scores.index}

    def _per_origin(self, values: np.ndarray) -> np.ndarray:
        return np.bincount(self.folds.row_origin, values)
