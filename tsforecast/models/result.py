"""What a model's `predict` returns."""

from dataclasses import dataclass
from html import escape
from typing import Any

import numpy as np
import pandas as pd
lazy from matplotlib.axes import Axes
lazy from matplotlib.figure import Figure

from tsforecast.data.tables.dataset import Dataset
from tsforecast.data.tables.output import printable
from tsforecast.plots.forecast import plot_each, plot_forecasts, plot_probabilities
from tsforecast.support.arrays import Floats
from tsforecast.support.errors import count
from tsforecast.support.limits import whole_number
from tsforecast.support.notes import Notes


class Shown:
    """A result that shows itself as a few sentences, the two ends of its table, and its notes."""

    notes: Any  # a list of sentences, as a field or a property

    def _digest(self) -> tuple[list[str], pd.DataFrame]:
        raise NotImplementedError

    def __repr__(self) -> str:
        sentences, table = self._digest()
        table = table.rename(columns=printable)
        words = dict.fromkeys(table.select_dtypes(["object", "string", "category"]), printable)
        rows = table.to_string(index=False, max_rows=30, min_rows=10, formatters=words, float_format=_digits)
        return "\n".join([*map(printable, sentences), rows, *(f"Note: {printable(note)}" for note in self.notes)])

    def _repr_html_(self) -> str:
        """For a notebook, whose MathJax is told to leave dollar signs alone."""
        (heading, *sentences), table = self._digest()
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

    def to_frame(self) -> pd.DataFrame:
        """The id columns, the time column, `forecast`, then bounds, quantiles or class probabilities."""
        panel, horizon = self.dataset.panel, self.columns["forecast"].shape[1]
        columns = {name: values.flatten() for name, values in self.columns.items()}
        columns["forecast"] = self.dataset.decode(columns["forecast"])
        ticks = panel.origin[:, None] + np.arange(1, horizon + 1)
        return self.dataset.frame(np.repeat(panel.series, horizon), ticks.ravel(), columns)

    def summary(self) -> pd.DataFrame:
        """What the model learnt or chose."""
        return self.model.summary()

    def plot(self, series: Any = None, *, history: int | None = None, ax: Axes | None = None) -> Axes | Figure:
        """The forecast and its bands after the last `history` steps; for classes, their probabilities.

        `series` is an id or a list of ids, by default the first six. One series gives its axes; more give the figure.
        """
        panel, horizon = self.dataset.panel, self.columns["forecast"].shape[1]
        recent = panel.recent(max(5 * horizon, 60) if history is None else whole_number("history", history))

        def draw(row: int, ax: Axes) -> None:
            times = panel.axis.times(panel.origin[row] + 1 + np.arange(horizon), np.full(horizon, panel.series[row]))
            table = pd.DataFrame({name: values[row] for name, values in self.columns.items()}, times)
            if panel.classes:
                plot_probabilities(table[[f"p_{name}" for name in panel.classes]].set_axis(panel.classes, axis=1), ax)
            else:
                observed = self.dataset.history(recent.take([row])).set_index(self.dataset.columns.time)
                plot_forecasts(observed[panel.target], [table], ax=ax)

        return plot_each(None if panel.labels is None else panel.labels[panel.series], series, draw, ax)

    def _digest(self) -> tuple[list[str], pd.DataFrame]:
        return [self._heading()], self.to_frame()

    def _heading(self) -> str:
        series, horizon = self.columns["forecast"].shape
        many = f" for {count(series, 'series')}" if series > 1 else ""
        return f"Forecast of {self.dataset.panel.target}{many} by {self.model.name}, {count(horizon, 'step')} ahead"


def _digits(value: float) -> str:
    return f"{value:.0f}" if 1e5 <= abs(value) < 1e15 else f"{value:.5g}"
