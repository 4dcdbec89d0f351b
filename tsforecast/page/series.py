"""Each series' history, test forecasts and forecast, packed for the page's script."""

import base64
import gzip
import json
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from tsforecast.core.panel import Panel
from tsforecast.data.tables.dataset import Dataset
from tsforecast.data.tables.hierarchy import Summed
from tsforecast.page.text import decimals, time_labels
from tsforecast.support.arrays import Bools, Floats, Ints, ranges, spread

_MOST_PACKED_BYTES = 1_800_000  # the series' part of a 5 MB page
_LONGEST_HISTORY = 2_000  # about two steps to a pixel
_SHORTEST_HISTORY = 24  # two years of months, or a day of hours
_SAMPLE_VALUES = 100_000  # enough to tell how well the series pack
_EXACT_DIGITS = 14  # that a script's whole numbers hold
_EXTRA_DECIMALS = 2  # spent on giving actual values exactly as they were recorded


class Tests(NamedTuple):
    """A backtest's forecasts that do not overlap. Each array has an entry for each forecast value.

    `row` is the series' row in the history, and `step` says how far ahead the forecast looked.
    """

    row: Ints
    tick: Ints
    step: Ints
    forecast: Floats


class Packed(NamedTuple):
    """`content` is gzipped JSON in base64. It holds the first `n_series` of the rows that were asked for."""

    content: str
    n_series: int


@dataclass(frozen=True)
class SeriesData:
    """`history` has a row a series. Each of `columns` is (rows, horizon), and all NaN for a series with no forecast.

    `is_new` marks the series that have no history yet, whose rows are only stand-ins.
    """

    history: Panel
    columns: dict[str, Floats]
    horizon: int
    is_new: Bools
    tests: Tests | None = None

    @cached_property
    def decimals(self) -> Ints:
        return decimals(self.history)

    @property
    def recent(self) -> int:
        """The steps of history that a chart opens with."""
        return max(5 * self.horizon, 60)

    def packed(self, rows: Ints) -> Packed:
        """As many of the rows as fit. Their history is shortened before any of them is left out."""
        length = min(max(_LONGEST_HISTORY, self.recent), int(self.history.lengths.max()))
        shortest = max(_SHORTEST_HISTORY, self.horizon)
        while True:
            sample = rows[spread(len(rows), max(_SAMPLE_VALUES // (length + 5 * self.horizon), 1))]
            room = max(_MOST_PACKED_BYTES * len(sample) // len(self._gzipped(sample, length)), 1)
            if room >= len(rows) or length <= shortest:
                break
            length = max(int(0.9 * length * room / len(rows)), shortest)
        return Packed(base64.b64encode(self._gzipped(rows[:room], length)).decode(), min(room, len(rows)))

    def _gzipped(self, rows: Ints, length: int) -> bytes:
        panel = self.history.take(rows)
        shown = np.where(self.is_new[rows], 1, np.minimum(panel.lengths, length))
        labels, first_label = self._times(panel, shown)
        actual = np.where(self.is_new[rows, None], np.nan, panel.tail(length))
        tested, steps = self._tested(rows, length)
        ahead = {name: values[rows] for name, values in self.columns.items()}
        places = _within_exact_digits(self.decimals[rows], [actual, tested, *ahead.values()])
        actual_places = _within_exact_digits(_recorded_decimals(actual, places), [actual])
        series = []
        for row, size in enumerate(shown):
            has_forecast = bool(ahead) and not np.isnan(ahead["forecast"][row]).all()
            own = {name: _scaled(values[row], places[row]) for name, values in ahead.items() if has_forecast}
            # A bound packs far better as its distance from the forecast.
            own |= {name: values - own["forecast"] for name, values in own.items() if _is_bound(name)}
            series.append(
                {
                    "firstLabel": int(first_label[row]),
                    "decimals": int(places[row]),
                    "actualDecimals": int(actual_places[row]),
                    "actual": _listed(_scaled(actual[row, -size:], actual_places[row])),
                    "tested": _listed(_scaled(tested[row, -size:], places[row])),
                    "steps": steps[row, -size:].tolist(),
                    "ahead": {name: _listed(values) for name, values in own.items()},
                }
            )
        axis = panel.axis
        content = {
            "labels": labels,
            "weekdays": axis.is_dated and axis.rule.days <= 1,
            "classes": [str(name) for name in panel.classes],
            "recent": self.recent,
            "series": series,
        }
        return gzip.compress(json.dumps(content, separators=(",", ":")).encode(), 5, mtime=0)

    def _times(self, panel: Panel, shown: Ints) -> tuple[list[str], Ints]:
        """The labels of all times, each once, and where each series' run of them begins."""
        counts = shown + self.horizon
        ticks = ranges(panel.origin - shown + 1, counts)
        series = np.repeat(panel.series, counts)
        # Series share their times unless they fall at different points of a step.
        phase = np.unique(panel.axis.phase, return_inverse=True)[1][series]
        key = phase * (np.ptp(ticks) + 1) + ticks - ticks.min()
        _, first, position = np.unique(key, return_index=True, return_inverse=True)
        return time_labels(panel.axis, ticks[first], series[first]), position[np.cumsum(counts) - counts]

    def _tested(self, rows: Ints, length: int) -> tuple[Floats, Ints]:
        """(rows, length): the test forecast of each of the last steps or NaN, and how far ahead it looked or 0."""
        forecasts, steps = np.full((len(rows), length), np.nan), np.zeros((len(rows), length), np.int64)
        if (tests := self.tests) is not None:
            place = np.full(len(self.history), -1)
            place[rows] = np.arange(len(rows))
            column = tests.tick - self.history.origin[tests.row] + length - 1
            inside = (place[tests.row] >= 0) & (column >= 0) & (column < length)
            cells = place[tests.row[inside]], column[inside]
            forecasts[cells], steps[cells] = tests.forecast[inside], tests.step[inside]
        return forecasts, steps


def new_rows(dataset: Dataset, rows: Panel) -> Bools:
    """Which rows belong to series that are yet to be launched."""
    parts = dataset.parts if isinstance(dataset, Summed) else dataset
    return (rows.series >= len(parts.ids) - parts.n_new) & (rows.series < len(parts.ids))


def _is_bound(name: str) -> bool:
    return name.startswith(("lower_", "upper_"))


def _recorded_decimals(actual: Floats, places: Ints) -> Ints:
    """For each row, the fewest decimals that give its values exactly, or `places` if that would take many more."""
    result, values = places.copy(), np.nan_to_num(actual)
    for tried in range(min(int(places.max()) + _EXTRA_DECIMALS, _EXACT_DIGITS), -1, -1):
        is_exact = np.isclose(values.round(tried), values, rtol=1e-12, atol=0).all(axis=1)
        result[is_exact & (tried <= places + _EXTRA_DECIMALS)] = tried
    return result


def _within_exact_digits(places: Ints, blocks: list[Floats]) -> Ints:
    largest = np.max([np.abs(np.nan_to_num(block, posinf=0, neginf=0)).max(axis=1) for block in blocks], axis=0)
    digits = np.ceil(np.log10(np.where(largest > 0, largest, 1))).astype(np.int64)
    return np.minimum(places, _EXACT_DIGITS - digits)


def _scaled(values: Floats, places: int) -> Floats:
    return np.round(values * 10.0**places)


def _listed(whole: Floats) -> list[Any]:
    """Whole numbers for JSON, with None in gaps."""
    present = np.isfinite(whole)
    listed = np.where(present, whole, 0).astype(np.int64).astype(object)
    listed[~present] = None
    return listed.tolist()
