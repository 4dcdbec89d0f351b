"""The part of a page in which a reader finds a series and reads its forecast."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from tsforecast.core.panel import Panel
from tsforecast.data.tables.dataset import Dataset
from tsforecast.data.tables.hierarchy import Summed
from tsforecast.page.charts import Chart, chart
from tsforecast.page.html import Column
from tsforecast.page.series import SeriesData
from tsforecast.page.text import NO_VALUE, percent, steps_text, time_labels
from tsforecast.plots import style
from tsforecast.plots.forecast import plot_forecasts, plot_probabilities, series_name
from tsforecast.support.arrays import Bools, Floats, Ints, finite_mean

_MOST_SERIES = 2_000  # their table and their numbers fit a page of 5 MB
_MOST_LISTED_STEPS = 400  # without scripts; with them the table has every step
_FEWEST_RECENT_STEPS = 12  # so that one odd value does not set a series' size


class Listed(NamedTuple):
    """A row of the table of series. `row` is its row in the history, and `status` is "new", "ended" or empty."""

    row: int
    name: str
    status: str


@dataclass(frozen=True)
class Explorer:
    """`scores` and `loss` have a value for each row of the history. A series with no score has NaN."""

    dataset: Dataset
    data: SeriesData
    scores: Sequence[Column] = ()
    loss: Floats | None = None

    @property
    def history(self) -> Panel:
        return self.data.history

    def name(self, row: int) -> str:
        labels = self.history.labels
        return self.history.target if labels is None else series_name(labels[self.history.series[row]])

    @cached_property
    def examples(self) -> dict[str, int]:
        """The rows of the largest, a typical, the best and the worst series, as far as there are such."""
        examples = {} if self.history.classes else {"Largest": int(self._by_size[0])}
        if self.loss is None or not len(scored := np.flatnonzero(~np.isnan(self.loss))):
            return examples
        is_plain = self._is_running & (self._level_size == self._level_size.max())
        running = scored[is_plain[scored]] if is_plain[scored].any() else scored
        # A typical series is still running, is no total, and is near the middle both in its error and in its size.
        ranks = pd.DataFrame({"loss": self.loss[running], "size": self._size[running]}).rank()
        examples["Typical"] = int(running[((ranks - ranks.mean()) ** 2 @ [2, 1]).argmin()])
        examples["Best"] = int(running[self.loss[running].argmin()])
        examples["Worst"] = int(scored[self.loss[scored].argmax()])
        return examples

    def section(self) -> dict[str, Any]:
        """What the template shows."""
        wanted = self._by_interest()[:_MOST_SERIES]
        packed = self.data.packed(wanted)
        kept = wanted[: packed.n_series]
        place = {row: place for place, row in enumerate(kept.tolist())}
        listed = [row for row in self._by_size.tolist() if row in place]
        return {
            "packed": packed.content,
            "several": len(self.history) > 1,
            "series": [Listed(row, self.name(row), self._status(row)) for row in listed],
            "place": place,
            "examples": {kind: place[row] for kind, row in self.examples.items() if row in place},
            "columns": [*self._sizes(), *self.scores],
            "caveat": self._caveat(len(kept)),
            "first": self.name(kept[0]),
            "chart": self._chart(kept[0]),
            "time": self.dataset.columns.time,
            "headings": {name: _heading(name) for name in self.data.columns},
            "table": self._table(kept[0]),
        }

    @property
    def _recent_steps(self) -> int:
        return max(self.data.horizon, _FEWEST_RECENT_STEPS)

    @cached_property
    def _recent_mean(self) -> Floats:
        return np.where(self.data.is_new, np.nan, self.history.recent(self._recent_steps).moments().mean)

    @cached_property
    def _size(self) -> Floats:
        return np.ones(len(self.history)) if self.history.classes else np.nan_to_num(np.abs(self._recent_mean))

    @cached_property
    def _has_ended(self) -> Bools:
        """Whether a series' last value is over a horizon older than those of the latest tenth of the series."""
        if not self.history.axis.is_dated:  # step numbers need not be one clock
            return np.zeros(len(self.history), bool)
        last_tick = self.history.origin - self.history.recent(1).lengths + 1
        latest = np.quantile(last_tick, 0.9, method="nearest")
        return (last_tick < latest - self.data.horizon) & ~self.data.is_new

    @cached_property
    def _is_running(self) -> Bools:
        return ~self._has_ended & (self._size > 0)

    @cached_property
    def _by_size(self) -> Ints:
        """Running series first; in a hierarchy, from the top level down."""
        return np.lexsort([-self._size, self._level_size, ~self._is_running])

    @cached_property
    def _level_size(self) -> Ints:
        """How many series there are at each row's level of a hierarchy."""
        if not isinstance(self.dataset, Summed):
            return np.full(len(self.history), len(self.history))
        return np.bincount(self.dataset.level)[self.dataset.level[self.history.series]]

    def _status(self, row: int) -> str:
        if self.data.is_new[row]:
            return "new"
        is_left_out = bool(self.data.columns) and not self._has_forecast(row)
        return "ended" if self._has_ended[row] or is_left_out else ""

    def _by_interest(self) -> Ints:
        """All rows: the examples, then the largest and the worst in turn."""
        by_loss = self._by_size if self.loss is None else np.argsort(-self.loss, kind="stable")
        in_turn = np.column_stack([self._by_size, by_loss]).ravel()
        return pd.unique(np.array([*self.examples.values(), *in_turn]))

    def _caveat(self, kept: int) -> str:
        if kept == len(self.history):
            return ""
        which = "the first" if self.history.classes else "the largest"
        if self.loss is not None:
            which += " and the worst forecast"
        return f"To stay small, this page keeps {kept:,} of the {len(self.history):,} series: {which}."

    def _sizes(self) -> list[Column]:
        if self.history.classes:
            return []
        recent = steps_text(self.history.axis, self._recent_steps)
        columns = [Column("Recent average", f"Over the series' last {recent}.", self._recent_mean, descending=True)]
        if self.data.columns:
            meaning = f"Over the next {steps_text(self.history.axis, self.data.horizon)}."
            means = finite_mean(self.data.columns["forecast"], axis=1)
            columns.append(Column("Forecast average", meaning, means, descending=True))
        return columns

    def _future(self, row: int) -> tuple[Ints, Ints]:
        """The ticks of a row's forecast, and its series number for each."""
        steps = np.arange(1, self.data.horizon + 1)
        return self.history.origin[row] + steps, np.full(len(steps), self.history.series[row])

    def _has_forecast(self, row: int) -> bool:
        return bool(self.data.columns) and not np.isnan(self.data.columns["forecast"][row]).all()

    def _chart(self, row: int) -> Chart | None:
        """The picture that stands in for the script's chart where scripts do not run."""
        if not self._has_forecast(row):
            return None
        panel = self.history.take([row])
        times = panel.axis.times(*self._future(row))
        table = pd.DataFrame({name: values[row] for name, values in self.data.columns.items()}, times)

        def draw() -> Any:
            if panel.classes:
                ax = plot_probabilities(table[[f"p_{name}" for name in panel.classes]].set_axis(panel.classes, axis=1))
            else:
                observed = self.dataset.history(panel.recent(self.data.recent)).set_index(self.dataset.columns.time)
                ax = plot_forecasts(observed[panel.target], [table])
            style.legend(ax)
            return ax

        return chart("", "", draw, full=True)

    def _table(self, row: int) -> list[list[str]]:
        if not self._has_forecast(row):
            return []
        classes, places = self.history.classes, self.data.decimals[row]

        def text(name: str, value: float) -> str:
            if not np.isfinite(value):
                return NO_VALUE
            if classes:
                return str(classes[int(value)]) if name == "forecast" else percent(value)
            return f"{value:z,.{places}f}"

        labels = time_labels(self.history.axis, *self._future(row))[:_MOST_LISTED_STEPS]
        return [
            [label, *(text(name, values[row, step]) for name, values in self.data.columns.items())]
            for step, label in enumerate(labels)
        ]


def _heading(column: str) -> str:
    """The heading of a forecast's column, such as "80% low" for `lower_80`."""
    kind, _, detail = column.partition("_")
    headings = {"forecast": "Forecast", "lower": f"{detail}% low", "upper": f"{detail}% high", "p": detail}
    return headings.get(kind, column)
