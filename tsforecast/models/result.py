"""What a model's `predict` returns."""

import os
from dataclasses import KW_ONLY, dataclass, replace
from functools import cached_property
from html import escape
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
lazy from matplotlib.axes import Axes
lazy from matplotlib.figure import Figure

from tsforecast.core.distribution import Distribution
from tsforecast.core.panel import Panel
from tsforecast.data.tables.ahead import Ahead
from tsforecast.data.tables.dataset import Dataset
from tsforecast.data.tables.output import printable, write_whole
from tsforecast.evaluation.paths import Paths
from tsforecast.models import decisions
from tsforecast.models.explanation import explain
from tsforecast.models.spans import Spans
from tsforecast.plots.forecast import plot_each, plot_forecasts, plot_probabilities
from tsforecast.support.arrays import Bools, Floats
from tsforecast.support.errors import count
from tsforecast.support.limits import MAX_SAMPLED_VALUES, whole_number
from tsforecast.support.notes import Notes
from tsforecast.support.progress import working
lazy from tsforecast.page.forecast import forecast_page


class Shown:
    """A result that shows itself as a few sentences, the two ends of its table, and its notes."""

    notes: Any  # a list of sentences, as a field or a property

    def _digest(self) -> tuple[list[str], pd.DataFrame]:
        raise NotImplementedError

    def __repr__(self) -> str:
        sentences, table = self._digest()
        table = _without_midnights(table).rename(columns=printable)
        words = dict.fromkeys(table.select_dtypes(["object", "string", "category"]), printable)
        rows = table.to_string(index=False, max_rows=30, min_rows=10, formatters=words, float_format=_digits)
        return "\n".join([*map(printable, sentences), rows, *(f"Note: {printable(note)}" for note in self.notes)])

    def _repr_html_(self) -> str:
        """For a notebook, whose MathJax is told to leave dollar signs alone."""
        (heading, *sentences), table = self._digest()
        table = _without_midnights(table)
        rows = table.to_html(index=False, max_rows=30 if len(table) <= 30 else 10, float_format=_digits, border=0)
        items = "".join(f"<li>{escape(note)}</li>" for note in self.notes)
        lead = f"<p><b>{escape(heading)}</b></p><p>{escape(' '.join(sentences))}</p>"
        return f'<div class="tex2jax_ignore mathjax_ignore">{lead}{rows}<ul>{items}</ul></div>'


@dataclass(frozen=True, repr=False, eq=False)
class Forecast(Shown):
    """A forecast of every series. `notes` says what was inferred, filled, clipped or replaced; `model` is the fit."""

    dataset: Dataset
    columns: dict[str, Floats]  # each (series, horizon)
    notes: Notes
    model: Any
    _: KW_ONLY
    paths: Paths | None = None
    ahead: Ahead | None = None  # what the model forecast from
    spans: Spans | None = None  # what a total, maximum or minimum was taken over

    def to_frame(self) -> pd.DataFrame:
        """The id columns, the time column, `forecast`, then bounds, quantiles or class probabilities."""
        columns = {name: values[self._present] for name, values in self.columns.items()}
        return self._frame(columns | {"forecast": self.dataset.decode(columns["forecast"])})

    @working("Drawing paths")
    def sample(self, n: int = 1000, *, seed: int | None = 0) -> pd.DataFrame:
        """`n` possible futures, joint over steps and series: the id columns, time, `path` and `value`."""
        n = whole_number("n", n)
        if (size := n * self.distribution.point.shape[0] * self.distribution.point.shape[1]) > MAX_SAMPLED_VALUES:
            raise ValueError(
                f"{count(n, 'path')} would be {size:,} values, past the limit of {MAX_SAMPLED_VALUES:,}. "
                "Draw fewer, or use total, maximum or probability, which keep none."
            )
        seed = None if seed is None else whole_number("seed", seed, least=0)
        values = decisions.sample(self._paths, self.spans, n, seed)[self._present]
        path = np.tile(np.arange(n), len(values))
        return self._frame({"path": path, "value": self.dataset.decode(values.ravel())}, repeats=n)

    def total(self, steps: int | None = None, *, freq: Any = None) -> Forecast:
        """A forecast of the sum of the first `steps` (by default all), or of each whole calendar period of `freq`.

        It comes from sample paths, since bounds and medians do not add up. Each sum is dated by its start, or as
        pandas labels `freq`.
        """
        return self._over("total", steps, freq)

    def maximum(self, steps: int | None = None, *, freq: Any = None) -> Forecast:
        """A forecast of the highest value. The arguments are those of `total`."""
        return self._over("maximum", steps, freq)

    def minimum(self, steps: int | None = None, *, freq: Any = None) -> Forecast:
        """A forecast of the lowest value. The arguments are those of `total`."""
        return self._over("minimum", steps, freq)

    @working("Drawing paths")
    def probability(self, *, above: float | None = None, below: float | None = None) -> pd.DataFrame:
        """The chance of a value strictly `above` or `below` a number, or between two: ids, time and `probability`.

        For the chance that it happens at any step, ask `maximum()` or `minimum()`.
        """
        return self._frame({"probability": decisions.probability(self._paths, self.spans, above, below)[self._present]})

    @working("Explaining")
    def explain(self) -> pd.DataFrame:
        """Ids, time, `base`, and the part due to each covariate, event and the `holidays`. They add up to the forecast.

        The base is the forecast with no event or holiday, and with each covariate at its usual value: its median, or
        its commonest category. The parts show what the model does with them, which need not be what they cause.
        """
        if self.spans is not None:
            raise ValueError(f"This is a {self.spans.operation}. Explain the forecast of each step instead.")
        if self.ahead is None:
            raise ValueError("explain() needs the data in memory. Call .compute() on it first.")
        parts = explain(self.ahead, self._paths, self.model.fitted_.outputs, self.columns["forecast"])
        return self._frame({name: values.ravel() for name, values in parts.items()})

    @property
    def rows(self) -> Panel:
        """What the model forecast from: the history, with the future of its known covariates."""
        return self._paths.rows

    @property
    def distribution(self) -> Distribution:
        """The predictive distribution of each series and step, as arrays."""
        return self._paths.distribution

    def summary(self) -> pd.DataFrame:
        """What the model learnt or chose."""
        return self.model.summary()

    def plot(self, series: Any = None, *, history: int | None = None, ax: Axes | None = None) -> Axes | Figure:
        """The forecast and its bands after the last `history` steps; for classes, their probabilities.

        `series` is an id or a list of ids, by default the first six. One series gives its axes; more give the figure.
        """
        panel, horizon = self.dataset.panel, self.columns["forecast"].shape[1]
        steps = horizon if self.spans is None else 2 * self.distribution.point.shape[1]
        recent = panel.recent(max(5 * steps, 60) if history is None else whole_number("history", history))

        def draw(row: int, ax: Axes) -> None:
            table = self._table_of(row)
            if panel.classes:
                plot_probabilities(table[[f"p_{name}" for name in panel.classes]].set_axis(panel.classes, axis=1), ax)
                return
            observed = self.dataset.history(recent.take([row])).set_index(self.dataset.columns.time)[panel.target]
            if self.spans is None:
                plot_forecasts(observed, [table], ax=ax)
            elif len(table):
                following = panel.axis.times(panel.origin[[row]] + 1, panel.series[[row]])
                plot_forecasts(self.spans.of_history(observed, following), [table], self.spans.operation, ax)

        return plot_each(None if panel.labels is None else panel.labels[panel.series], series, draw, ax)

    @working("Writing the page")
    def to_html(self, path: str | os.PathLike[str], *, title: str | None = None) -> Path:
        """Write a page on which any series can be found and its forecast read, as one file that needs no network."""
        if self.spans is not None:
            raise ValueError(f"A page shows each step, not a {self.spans.operation}. Use plot() or to_frame() for it.")
        table = Forecast.to_frame(self)  # of the series held here, which on Dask are a sample
        return write_whole(path, forecast_page(self.dataset, self.columns, table, self.notes, self.model.name, title))

    @property
    def _paths(self) -> Paths:
        if self.paths is None:
            raise ValueError("Paths, totals and probabilities need the data in memory. Call .compute() on it first.")
        return self.paths

    @cached_property
    def _present(self) -> Bools:
        """The cells of `columns` that hold a forecast: all, unless series cover different numbers of periods."""
        shape = self.columns["forecast"].shape
        return np.ones(shape, bool) if self.spans is None else np.arange(shape[1]) < self.spans.counts[:, None]

    @working("Drawing paths")
    def _over(self, operation: str, steps: int | None, freq: Any) -> Forecast:
        if self.spans is not None:
            raise ValueError(f"This is a {self.spans.operation} already. Ask the forecast of each step instead.")
        spans = Spans.of(operation, self.rows, self.distribution.point.shape[1], steps, freq)
        return replace(self, columns=decisions.columns(self._paths, spans, self.model.fitted_.outputs), spans=spans)

    def _frame(self, columns: dict[str, Any], repeats: int = 1) -> pd.DataFrame:
        """A table with `repeats` rows for each cell that is present."""
        panel, present = self.dataset.panel, self._present
        series = np.repeat(panel.series, present.sum(axis=1))
        ticks = (panel.origin[:, None] + np.arange(1, present.shape[1] + 1))[present]
        if repeats == 1 and self.spans is None:
            return self.dataset.frame(series, ticks, columns)
        keys = self.dataset.frame(series, ticks, dict.fromkeys(columns, 0))
        if self.spans is not None:
            keys[self.dataset.columns.time] = self.spans.times
        keys = keys.drop(columns=list(columns)).take(np.repeat(np.arange(len(keys)), repeats))
        return keys.reset_index(drop=True).assign(**columns)

    def _table_of(self, row: int) -> pd.DataFrame:
        """One series' columns, indexed by time."""
        panel, steps = self.dataset.panel, np.flatnonzero(self._present[row])
        if self.spans is None:
            times = panel.axis.times(panel.origin[row] + 1 + steps, np.full(len(steps), panel.series[row]))
        else:
            times = self.spans.times[self.spans.counts[:row].sum() + steps]
        return pd.DataFrame({name: values[row, steps] for name, values in self.columns.items()}, times)

    def _digest(self) -> tuple[list[str], pd.DataFrame]:
        return [self._heading()], self.to_frame()

    def _heading(self) -> str:
        series, horizon = self.columns["forecast"].shape
        many = f" for {count(series, 'series')}" if series > 1 else ""
        if self.spans is not None:
            what = f"the {self.spans.operation} of {self.dataset.panel.target} over {self.spans.description}"
            return f"Forecast of {what}{many} by {self.model.name}"
        return f"Forecast of {self.dataset.panel.target}{many} by {self.model.name}, {count(horizon, 'step')} ahead"


def _without_midnights(table: pd.DataFrame) -> pd.DataFrame:
    """pandas writes days as plain dates only if they have no time zone."""
    table = table.copy(deep=False)
    for name, times in table.select_dtypes("datetimetz").items():
        if pd.DatetimeIndex(times).is_normalized:
            table[name] = times.dt.tz_localize(None)
    return table


def _digits(value: float) -> str:
    return f"{value:.0f}" if 1e5 <= abs(value) < 1e15 else f"{value:.5g}"
