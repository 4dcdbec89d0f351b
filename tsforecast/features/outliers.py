"""Likely outliers: lone values, far from their neighbours, that no season explains."""

import numpy as np

from tsforecast.core.batches import Batch, in_batches
from tsforecast.core.panel import Panel
from tsforecast.features.seasons import is_curve
from tsforecast.features.shapes import Shapes
from tsforecast.support.arrays import Floats, Ints, spread
from tsforecast.support.compiled import kernel
from tsforecast.support.notes import note
from tsforecast.time.axis import spell_each

_MOST_CHECKED = 500_000  # values; a note can name only a few anyway
_SHORTEST = 12
_LIMIT = 5.8  # times the usual distance from the neighbours, which is one standard deviation of Gaussian noise
_NEARBY = 12  # steps each way whose movement a value must also stand out from
_REPEATS = 3  # with fewer periods, an outlier cannot be told from the season


def note_outliers(panel: Panel) -> None:
    """Name the likely outliers of a panel with one row a series. Nothing is changed."""
    if panel.classes:
        return
    checked = panel.take(spread(len(panel), panel.rows_holding(_MOST_CHECKED)))
    if len(cells := Detector(checked).find(checked)[0]):
        if len(checked) == len(panel):
            note_cells("outliers", panel, cells)
        else:
            note_cells("outliers_in_sample", panel, cells, sampled=len(checked))


def note_cells(code: str, panel: Panel, cells: Ints, **figures: int) -> None:
    """A note that gives the value, time and series of each cell."""
    series = panel.series_of(cells)
    times = spell_each(panel.axis.times(cells - panel.bounds[series] + panel.first_tick[series], series))
    labels = None if panel.labels is None else panel.labels[series]
    note(code, labels, values=panel.values[cells], times=times, **figures)


class Detector:
    """Learns, for each series, its seasons and how far a value may stray from its neighbours."""

    def __init__(self, panel: Panel) -> None:
        self.lags = np.array([round(period) for period in panel.periods], np.int64)
        self.shapes = Shapes(panel, [period for period in panel.periods if not is_curve(panel, period)])
        self.limit = np.full(panel.n_series, np.inf)
        in_batches(panel, self._learn)

    def _learn(self, batch: Batch) -> None:
        self.shapes.learn(batch)
        lengths, fitted = batch.runs.lengths, np.zeros(len(batch.series))
        for period, table in zip(self.shapes.periods, self.shapes.tables, strict=True):
            table[batch.series[lengths < _REPEATS * period]] = 0
            fitted[lengths >= _REPEATS * period] = period
        # A shape fitted to few periods flatters its own residuals, and one that only adds noise is dropped.
        plain = _limits(batch.values, batch.values, batch.bounds)
        adjusted = _limits(self.shapes.remove(batch).values, batch.values, batch.bounds) / (1 - fitted / lengths)
        for table in self.shapes.tables:
            table[batch.series[adjusted >= 1.2 * plain]] = 0
        self.limit[batch.series] = np.minimum(adjusted, plain)

    def find(self, panel: Panel, after: Ints | None = None) -> tuple[Ints, Floats]:
        """The outliers' cells, and an ordinary value for each. The panel has one row a series.

        With `after`, a tick for each series, only later values are judged, each from the values before it alone.
        """
        found = []

        def judge(batch: Batch) -> None:
            runs, first, adjusted = batch.runs, batch.bounds[:-1], self.shapes.remove(batch).values
            if after is not None:
                first = np.maximum(batch.stop - runs.origin + after[runs.series], first)
            excess = _excess(adjusted, batch.bounds, first, self.limit[runs.series], self.lags, after is not None)
            cells = np.flatnonzero(excess != 0)
            run = np.searchsorted(batch.bounds, cells, "right") - 1
            # Many outliers are a habit of the series.
            rare = (np.bincount(run)[run] <= 2 + runs.lengths[run] / 30) | (after is not None)
            found.append(((cells + (runs.stop - batch.stop)[run])[rare], (batch.values[cells] - excess[cells])[rare]))

        in_batches(panel, judge)
        cells, ordinary = map(np.concatenate, zip(*found, strict=True))
        return np.sort(cells), ordinary[np.argsort(cells)]


@kernel
def _limits(values: Floats, raw: Floats, bounds: Ints) -> Floats:
    """How far a value must stray to be an outlier. Infinite for short series and for those with many zeros."""
    limits = np.empty(len(bounds) - 1)
    for row in range(len(limits)):
        series, seen, zeros, moves = values[bounds[row] : bounds[row + 1]], 0, 0, 0
        total, low, finest, previous = 0.0, np.inf, np.inf, np.nan
        for value in raw[bounds[row] : bounds[row + 1]]:
            if not np.isnan(value):
                seen, zeros, total, low = seen + 1, zeros + (value == 0), total + abs(value), min(low, value)
                if abs(value - previous) > 0:
                    moves, finest = moves + 1, min(finest, abs(value - previous))
                previous = value
        usual, kept = np.inf, 0
        for _ in range(4):  # a mean that sheds its largest terms is as robust as a median, with no sorting
            cutoff, usual, kept = 4 * usual, 0.0, 0
            for t in range(1, len(series) - 1):
                bend = _bend(series, t)
                if bend <= cutoff:
                    usual, kept = usual + bend, kept + 1
            usual /= kept
        if seen < _SHORTEST or zeros > seen / 5 or not kept:
            limits[row] = np.inf
            continue
        limit = max(_LIMIT * usual * (1 + 16 / kept), 2.5 * finest if moves > 4 else 0.0, 1e-9 * total / seen)
        # Amounts that vary by as much as their mean, such as rain, have a long upper tail by nature.
        limits[row] = limit * np.exp(min(limit / (3 * total / seen), 2.0)) if low >= 0 else limit
    return limits


@kernel
def _excess(values: Floats, bounds: Ints, first: Ints, limits: Floats, lags: Ints, causal: bool) -> Floats:
    """For each outlier, its distance from its neighbours' median; zero for every other cell."""
    result = np.zeros(len(values))
    for row in range(len(limits)):
        low = bounds[row]
        for cell in range(first[row], bounds[row + 1]):
            high = cell + 1 if causal else bounds[row + 1]
            before = values[cell - 1] if cell > low else np.nan
            after = values[cell + 1] if cell + 1 < high else np.nan
            if abs(values[cell] - before) <= limits[row] and not abs(values[cell] - after) > limits[row]:
                continue
            beyond, distance = _stray(values, cell, low, high)
            if not abs(beyond) > limits[row]:
                continue
            bends = counted = 0.0
            for t in range(max(cell - _NEARBY, low + 1), min(cell + _NEARBY + 1, high - 1)):
                if abs(t - cell) > 1 and not np.isnan(_bend(values, t)):
                    bends, counted = bends + min(_bend(values, t), abs(beyond) / 2), counted + 1
            # A stretch that is rougher than the rest of its series is judged by its own standard, and more warily.
            excused = not abs(beyond) > (8 if bends / counted > limits[row] / 4 else 5.5) * bends / counted
            for other in range(max(cell - 2, low), min(cell + 3, high)):  # it only looks odd beside a larger one
                excused |= abs(_stray(values, other, low, high)[0]) > 2 * abs(beyond)
            for lag in lags:  # a peak that comes back a period later belongs to the season
                slack = 1 if lag > 50 else 0
                for shift in range(lag - slack, lag + slack + 1):
                    for other in (cell - shift, cell + shift):
                        excused |= low <= other < high and _stray(values, other, low, high)[0] / beyond > 0.4
            result[cell] = 0.0 if excused else distance
    return result


@kernel
def _bend(values: Floats, cell: int) -> float:
    return abs(values[cell] - (values[cell - 1] + values[cell + 1]) / 2)


@kernel
def _stray(values: Floats, cell: int, low: int, high: int) -> tuple[float, float]:
    """How far a value lies beyond its four nearest neighbours, and how far from their median.

    With two on each side the most extreme is ignored, so a pair of outliers is caught and a level shift is not.
    """
    top = second = -np.inf
    bottom = third = np.inf
    found = earlier = 0
    for reach in range(1, _NEARBY):
        for other in (cell - reach, cell + reach):
            if found < 4 and low <= other < high and not np.isnan(values[other]):
                top, second = max(top, values[other]), max(second, min(top, values[other]))
                bottom, third = min(bottom, values[other]), min(third, max(bottom, values[other]))
                found, earlier = found + 1, earlier + (other < cell)
    if found < 4:
        return 0.0, 0.0
    if earlier == 2:
        top, bottom = second, third
    elif max(values[cell] - top, bottom - values[cell]) < 1.5 * (top - bottom):  # at an end, this may be a steep trend
        return 0.0, 0.0
    return values[cell] - min(max(values[cell], bottom), top), values[cell] - (second + third) / 2
