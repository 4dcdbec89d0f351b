"""What `forecast` and `backtest` return for Dask data: the result for a sample, extended to every partition."""

from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from tsforecast.api.backtest_result import Backtest
from tsforecast.core.contract import Model, Shared
from tsforecast.data.tables.ahead import look_ahead
from tsforecast.data.tables.columns import DataOptions
from tsforecast.distributed import work
from tsforecast.distributed.partitions import Partitions
from tsforecast.distributed.scores import Totals, scores_by
from tsforecast.evaluation.outcome import Outcome
from tsforecast.evaluation.outputs import Outputs
from tsforecast.features.outliers import note_outliers
from tsforecast.models.base import Forecaster, holding
from tsforecast.models.fitted import History, fit_history
from tsforecast.models.result import Forecast
from tsforecast.support.errors import count
from tsforecast.support.notes import Notes, gathering, quietly


@dataclass(frozen=True, repr=False, eq=False)
class DaskForecast(Forecast):
    """`to_frame` and `notes` cover every series; `plot` and `summary` cover the sampled ones."""

    parts: Any
    n_series: int

    @classmethod
    def of(
        cls, data: Any, options: DataOptions, model: Forecaster, horizon: int, outputs: Outputs, future: Any
    ) -> DaskForecast:
        with gathering() as notes:
            source = Partitions(data, options)
            dataset = source.load(horizon)
            note_outliers(dataset.panel)
            futures, future = source.align(future)
        with quietly():
            look_ahead(dataset, future, horizon)  # a mistake in it should show before the slow part
        fitted = fit_history(model, History(dataset, future, tuple(notes)), horizon, outputs)
        sample = holding(fitted).predict()
        parts, notes = work.run(work.forecast_job(fitted.fit, outputs), source, dataset, futures, sample.notes)
        return cls(sample.dataset, sample.columns, notes, sample.model, parts, source.n_series)

    def to_frame(self) -> Any:
        """A lazy Dask DataFrame with the usual columns. Series are in no particular order."""
        return work.lazy_frame(self.parts, Forecast.to_frame, super().to_frame(), self.dataset.columns.ids)

    def to_html(self, path: Any, *, title: str | None = None) -> Path:
        if (sampled := len(self.dataset.panel)) < self.n_series:
            title = f"{title or f'Forecast of {self.dataset.panel.target}'} ({sampled:,} of {self.n_series:,} series)"
        return super().to_html(path, title=title)

    def _digest(self) -> tuple[list[str], pd.DataFrame]:
        heading = f"Forecast of {self.dataset.panel.target} for {count(self.n_series, 'series')} by {self.model.name}"
        return [heading, "A few rows; to_frame() is a Dask DataFrame of all."], super().to_frame().head(10)


@dataclass(frozen=True, repr=False, eq=False)
class DaskBacktest(Backtest):
    """Tables, notes and the verdict cover every series. Plots and the report show `sample`, and say so."""

    parts: Any
    sample: Backtest
    scope: str

    @classmethod
    def of(cls, source: Partitions, sample: Backtest, models: dict[str, Model], shared: Shared) -> DaskBacktest:
        job, dataset = work.backtest_job(sample.outcome, models, shared), sample.outcome.dataset
        parts, notes = work.run(job, source, dataset, source.align(None)[0], sample.notes)
        return cls(sample.outcome, sample.fits, notes, parts, sample, source.scope(dataset))

    @cached_property
    def notes(self) -> Notes:
        return self.run_notes

    def scores(self, by: Hashable = None, *, train: bool = False) -> pd.DataFrame:
        """As for pandas data. The errors that `train` adds are those on the sample."""
        overall = self._findings.scores.copy()
        if train:
            return overall.join(self.sample.scores(by, train=True).filter(like="train_"))
        if by in (None, "model"):
            return overall
        return scores_by(self.outcome, self.parts, list(overall.index), by)

    def to_frame(self) -> Any:
        """A lazy Dask DataFrame with the usual columns. Series are in no particular order."""
        return work.lazy_frame(self.parts, Outcome.frame, self.outcome.frame(), self.outcome.dataset.columns.ids)

    def forecast(self, model: str | None = None, *, future: Any = None, refit: bool = True) -> Forecast:
        raise ValueError(f"For Dask data, call tsf.forecast again with the model {self._label(model)!r}.")

    def best_by_series(self) -> Any:
        raise ValueError("For Dask data, compare the models with scores(by='series').")

    def alerts(self, model: str | None = None) -> pd.DataFrame:
        raise ValueError("Alerts need the data in memory. Call .compute() on it first, or use bt.sample.alerts().")

    def plot(self, kind: str = "forecasts", **choices: Any) -> Any:
        drawn = self.sample.plot(kind, **choices)
        if self.scope:
            drawn.figure.supxlabel(f"From {self.scope}", fontsize="small")
        return drawn

    def to_html(self, path: Any, *, title: str | None = None, future: Any = None) -> Path:
        if self.scope:
            title = f"{title or f'Forecast of {self.target}'} ({self.scope})"
        return self.sample.to_html(path, title=title, future=future)

    @cached_property
    def _findings(self) -> Totals:
        return Totals(self.outcome, self.parts)
