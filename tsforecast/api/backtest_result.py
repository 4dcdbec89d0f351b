"""What `backtest` returns."""

import os
from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
lazy from matplotlib.axes import Axes
lazy from matplotlib.figure import Figure

from tsforecast.data.tables.output import printable, write_whole
from tsforecast.evaluation.fitting import Fit
from tsforecast.evaluation.outcome import Outcome, score
from tsforecast.evaluation.rolling import output_columns
from tsforecast.features.outliers import note_outliers
from tsforecast.models.result import Forecast, Shown
from tsforecast.page.text import p_number, percent
from tsforecast.plots.forecast import plot_each
from tsforecast.report import views
from tsforecast.report.findings import Findings
from tsforecast.report.future import forecast_future
from tsforecast.report.verdict import verdict
from tsforecast.support.errors import count, listing
from tsforecast.support.notes import Notes, gathering, quietly
from tsforecast.support.progress import working
lazy from tsforecast.diagnose.curves import learnt_rows
lazy from tsforecast.evaluation.monitoring import alerts
lazy from tsforecast.report.page import render
lazy from tsforecast.report.selection import Selection


@dataclass(frozen=True, repr=False, eq=False)
class Backtest(Shown):
    """Every model's forecasts from every origin. `fits` holds each model's last fit."""

    outcome: Outcome
    fits: dict[str, Fit]
    run_notes: Notes

    @cached_property
    def notes(self) -> Notes:
        """What was inferred, filled, left out or replaced, and which values look like outliers."""
        with gathering() as notes:
            self.outcome.describe_undefined()
            note_outliers(self.outcome.dataset.panel)
        return Notes([*self.run_notes, *notes], self.outcome.dataset.columns.ids)

    @property
    def baseline(self) -> str:
        """The label of the model that the others are tested against."""
        return self.outcome.baseline

    @property
    def target(self) -> Any:
        """The column that was forecast."""
        return self.outcome.dataset.columns.target

    @property
    def winner(self) -> str:
        """The label of the best-scoring model. The baseline wins a tie."""
        return self._findings.winner

    def verdict(self) -> str:
        """Which model to use, its typical error, whether it really beats the baseline, and if its intervals held."""
        return printable(" ".join(verdict(self._findings).sentences))

    def significance(self) -> pd.DataFrame:
        """A row for each model, best first: `skill`, `skill_lower`, `skill_upper`, `p_value` and `beats_baseline`.

        Skill is the share of the baseline's error that a model removes, with a 95% bootstrap interval. The p-value is
        a one-sided Diebold-Mariano test, corrected for the number of models. Too few origins leave both NaN. To beat
        the baseline, a model needs a p-value below 0.05; one that mostly shifts it must win on squared error too.
        """
        return self._findings.significance.copy()

    @working("Scoring")
    def scores(self, by: Hashable = None, *, train: bool = False) -> pd.DataFrame:
        """A row for each model, best first.

        by: split it by "step", "series", "origin", an id or static column, "month", "weekday" (Monday is 0) or "hour".
        train: add the last fit's error on the data that it learnt from. Far below the test error means overfitting.
        """
        scores = self.outcome.scores(self._findings.ranking, by)
        if not train:
            return scores
        if by not in (None, "model"):
            raise ValueError("train=True gives one figure for each model, so it cannot be split with by=.")
        trained = pd.DataFrame({label: self._training_scores(label) for label in self.fits}).T
        return scores.join(trained.filter(regex="^(mae|mse|rmse|r2|mase|accuracy|log_loss)$").add_prefix("train_"))

    def to_frame(self) -> pd.DataFrame:
        """The id columns, origin, time, step, model, actual, forecast and bounds, wherever there is an actual value."""
        return self.outcome.frame()

    @working("Forecasting")
    def forecast(self, model: str | None = None, *, future: Any = None, refit: bool = True) -> Forecast:
        """The real future by the winner, or the labelled model: fitted again on all the data, or as last fitted."""
        if (label := self._label(model)) not in self.fits:
            raise ValueError(
                f"The forecasts of {label} were made elsewhere. Name one of {listing(map(repr, self.fits))}."
            )
        return forecast_future(self.outcome, self.fits[label], future, refit)

    def best_by_series(self) -> Selection:
        """The best model for each series: `to_frame()`, `forecast()`, and a `verdict()` on whether choosing pays."""
        if not self.fits:
            raise ValueError("All these forecasts were made elsewhere. Compare them with scores(by='series').")
        return Selection(self._findings, self.fits, Notes())

    def alerts(self, model: str | None = None) -> pd.DataFrame:
        """The series whose recent errors are biased, or outside their bands, by more than chance allows.

        The columns are the ids, `model`, `problem`, how many latest `origins` show it, its `size` (the mean error, or
        the share outside the band) and a `p_value` that is corrected for the number of series. By default it looks at
        the forecasts that were made elsewhere, or else at the winner's.
        """
        if self.outcome.folds.rows.classes:
            raise ValueError("A categorical target has no bias or bands. Use scores(by='series').")
        external = [label for label in self.outcome.forecasts if label not in self.fits]
        labels = external if model is None and external else [self._label(model)]
        found = pd.concat({label: alerts(self.outcome, label) for label in labels}, names=["model"]).reset_index(0)
        return pd.concat([self.outcome.dataset.ids.iloc[found.index], found], axis=1).reset_index(drop=True)

    def plot(
        self, kind: str = "forecasts", *, series: Any = None, model: str | None = None, ax: Axes | None = None
    ) -> Axes | Figure:
        """One of the report's plots.

        kind: "forecasts" against actual values, error by "step" or "origin", "skill", "coverage" or "folds".
        series, model: for "forecasts", an id or a list of ids (by default the first six) and a label (the winner).
        """
        findings, labels = self._findings, self.outcome.folds.rows.labels
        if kind == "forecasts":
            label, scored = self._label(model), np.unique(findings.rows.series)
            return plot_each(
                None if labels is None else labels[scored],
                series,
                lambda position, ax: views.against_actuals(findings, scored[position], label, ax),
                ax,
            )
        others = {"skill": views.skill, "coverage": views.coverage, "folds": views.fold_layout}
        if kind not in (kinds := ["forecasts", "step", "origin", *others]):
            raise ValueError(f"kind= must be one of {listing(map(repr, kinds), most=9)}, not {kind!r}.")
        if series is not None or model is not None:
            raise ValueError("series= and model= apply only to kind='forecasts'.")
        return others[kind](findings, ax) if kind in others else views.errors_by(findings, kind, ax)

    @working("Writing the report")
    def to_html(self, path: str | os.PathLike[str], *, title: str | None = None, future: Any = None) -> Path:
        """Write the report as one file that needs no network. `future` holds the values of the `known=` columns."""
        return write_whole(path, render(self._findings, self.fits, self.notes, title, future))

    @cached_property
    def _findings(self) -> Findings:
        return Findings(self.outcome)

    def _label(self, model: str | None) -> str:
        if model is not None and model not in (labels := self.outcome.forecasts):
            raise ValueError(f"model= must be one of {listing(map(repr, labels), most=20)}, not {model!r}.")
        return self.winner if model is None else model

    def _digest(self) -> tuple[list[str], pd.DataFrame]:
        findings = self._findings
        heading = f"Backtest of {findings.rows.target} from {count(len(findings.folds.origins), 'origin')}"
        table = findings.scores.filter(regex=f"^(mae|rmse|accuracy|{findings.measure.score}|coverage_.*)$")
        tests = findings.significance
        table = table.assign(skill=tests["skill"].map(percent), p_value=tests["p_value"].map(p_number))
        return [heading, *verdict(findings).sentences], table.reset_index()

    def _training_scores(self, label: str) -> dict[str, float]:
        folds = self.outcome.folds
        train = folds.training(folds.fitted_at[-1])
        rows = learnt_rows(train, folds.gap + folds.horizon)
        actual = rows.ahead(folds.gap + folds.horizon, within=train)
        with quietly():
            columns = output_columns(self.fits[label], rows, self.outcome.outputs)
        columns = {name: values[:, folds.gap :] for name, values in columns.items()}
        return score(rows, actual[:, folds.gap :], columns, self.outcome.period)
