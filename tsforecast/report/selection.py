"""The best model for each series of a backtest, and whether choosing so would have paid."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from tsforecast.evaluation import significance
from tsforecast.evaluation.fitting import Fit
from tsforecast.models.by_series import BySeries
from tsforecast.models.result import Forecast, Shown
from tsforecast.page.text import p_number, percent
from tsforecast.report.findings import Findings
from tsforecast.report.future import forecast_future
from tsforecast.support.arrays import Floats
from tsforecast.support.errors import count
from tsforecast.support.notes import Notes


@dataclass(frozen=True, repr=False, eq=False)
class Selection(Shown):
    """The best model of each series in a backtest. Forecasts that were made elsewhere are no candidates."""

    findings: Findings
    fits: dict[str, Fit]
    notes: Notes

    def to_frame(self) -> pd.DataFrame:
        """The id columns, the `model` with the least error on that series, and that error."""
        losses = self.findings.by_series[self._labels]
        ids = self.findings.outcome.dataset.ids.iloc[losses.index]
        best = {"model": losses.idxmin(axis=1), self.findings.measure.score: losses.min(axis=1)}
        return pd.concat([ids, pd.DataFrame(best)], axis=1).reset_index(drop=True)

    @property
    def model(self) -> BySeries:
        """An unfitted model that holds the choices. A series that was not tested gets the overall winner."""
        best, labels = self.findings.by_series[self._labels].idxmin(axis=1), self.findings.rows.labels
        ids = [None] * len(best) if labels is None else labels[best.index].tolist()
        models = {label: clone(self.fits[label].model) for label in self._labels}
        return BySeries(models, dict(zip(ids, best, strict=True)))

    def forecast(self, *, future: Any = None) -> Forecast:
        """The real future, each series by its own best model, fitted again on all the data."""
        model = self.model
        like_winner = replace(self.fits[self._labels[0]], model=model, traits=model.traits)
        return forecast_future(self.findings.outcome, like_winner, future, refit=True)

    def significance(self) -> pd.Series:
        """The `skill` of choosing by series over choosing one model for all, its `p_value`, and the `origins` judged.

        At each origin, both choices are made from the forecasts whose outcomes were known by then.
        """
        by_series, overall = self._later_losses
        is_testable = len(overall) >= self.findings.fewest * self.findings.overlap
        p_value = significance.diebold_mariano(by_series, overall, self.findings.overlap) if is_testable else np.nan
        skill = float(significance.skill(by_series.sum(), overall.sum())) if len(overall) else np.nan
        return pd.Series({"skill": skill, "p_value": p_value, "origins": len(overall)})

    def verdict(self) -> str:
        """Whether choosing a model for each series beat using the overall winner, on origins that it had not seen."""
        skill, p_value, origins = self.significance()
        winner = self._labels[0]
        if not origins:
            return f"No origin is left on which to test the choices, so use {winner} for all. More origins could tell."
        change = f"{percent(abs(skill))} {'lower' if skill > 0 else 'higher'}"
        found = (
            f"On {count(int(origins), 'origin')} that the choices had not seen, choosing a model for each series gave "
            f"a {change} {self.findings.measure.name} than using the overall winner"
        )
        if p_value < significance.ALPHA:
            return f"{found}, a real win (p = {p_number(p_value)}). Choose by series."
        caveat = "" if skill <= 0 else ", but that could be luck"
        return f"{found}{caveat}. Use {winner} for all."

    @property
    def _labels(self) -> list[str]:
        """Best first, so that the overall winner takes a tie."""
        return [label for label in self.findings.ranking if label in self.fits]

    @cached_property
    def _later_losses(self) -> tuple[Floats, Floats]:
        """For each origin that has finished ones before it: the loss of choosing by series, and of choosing once."""
        findings, folds = self.findings, self.findings.folds
        # In the order given, not that of the ranking: a tie must not be settled by hindsight.
        labels = [label for label in findings.outcome.forecasts if label in self.fits]
        losses = np.column_stack(
            [findings.measure.row_totals(folds, findings.outcome.predicted(one)) for one in labels]
        )
        series, origin = folds.rows.series, folds.rows.origin
        known, known_until, totals = np.zeros((folds.rows.n_series, len(labels))), -np.inf, []
        for tick in folds.origins:
            finished = (origin > known_until) & (origin <= (known_until := tick - folds.gap - folds.horizon))
            np.add.at(known, series[finished], losses[finished])
            if known.any():
                rows, order = np.flatnonzero(origin == tick), np.argsort(known.sum(axis=0), kind="stable")
                chosen = order[known[series[rows]][:, order].argmin(axis=1)]
                totals.append((losses[rows, chosen].sum(), losses[rows, order[0]].sum()))
        by_series, overall = np.reshape(totals, (-1, 2)).T
        return by_series, overall

    def _digest(self) -> tuple[list[str], pd.DataFrame]:
        return ["The best model for each series", self.verdict()], self.to_frame()
