"""Seasonal shapes: a classical decomposition, less whatever does not recur, read off for any time, past or future."""

from collections.abc import Sequence
from typing import Self

import numpy as np

from tsforecast.core.batches import Batch, in_batches
from tsforecast.core.panel import Panel
from tsforecast.features.seasons import is_curve
from tsforecast.support.arrays import Bools, Floats, Ints, ranges, ratio, run_starts
from tsforecast.support.compiled import kernel
from tsforecast.time.steps import Fixed

LEAST_FACTOR = 0.01
FADING = 0.77  # the `memory` for forecasting: seasons drift
_SPIKE = 6  # in mean distances from the median of neighbouring periods
_CURVE_POSITIONS = 365


class Shapes:
    """The seasons of every series. `tables` has a (series, positions) array for each period, shortest first.

    An entry is a term to add or, where a series is `relative`, a share of the level. A series with under two periods
    has zeros. `memory` is the weight of one period of history beside the next.
    """

    def __init__(self, panel: Panel, periods: Sequence[float], memory: float = 1.0) -> None:
        self.periods, self.memory = tuple(periods), memory
        self.tables = [np.zeros((panel.n_series, _positions(panel, period))) for period in periods]
        self.relative = np.zeros(panel.n_series, bool)

    def fit(self, panel: Panel) -> Self:
        """Learn terms from a panel with one row a series."""
        in_batches(panel, self.learn)
        return self

    def without(self, panel: Panel) -> Panel:
        """The same rows with the seasons taken out of all their series' cells."""
        values, series = panel.values.copy(), panel.series[run_starts(panel.series)]

        def work(batch: Batch) -> None:
            values[ranges(batch.runs.start, batch.runs.lengths)] = self.remove(batch).values

        in_batches(panel.with_rows(series, panel.bounds[series], panel.bounds[series + 1]), work)
        return panel.with_values(values)

    def learn(self, batch: Batch, relative: bool | Bools = False) -> Batch:
        """Learn each season from what the shorter ones leave, and return the batch without them."""
        self.relative[batch.series] = relative
        for period, table in zip(self.periods, self.tables, strict=True):
            curve, at = is_curve(batch.rows, period), places(batch, period)
            edges = np.append(0, np.cumsum(np.ceil(np.diff(batch.bounds) / period).astype(np.int64)))
            shapes, scatter = np.zeros((len(batch.series), table.shape[1])), np.zeros((edges[-1], table.shape[1]))
            cells = batch.values, batch.bounds, at, batch.offset, self.relative[batch.series]
            _learn(*cells, float(period), self.memory, curve, edges, shapes, scatter)
            table[batch.series] = _smoothed(shapes, scatter, edges) if curve else shapes
            batch = self._without(batch, at, table)
        return batch

    def remove(self, batch: Batch, only: float | None = None) -> Batch:
        """The batch without the season of one period, or by default all."""
        for period, table in zip(self.periods, self.tables, strict=True):
            if only in (None, period):
                batch = self._without(batch, places(batch, period), table)
        return batch

    def restore(self, batch: Batch, forecasts: Floats) -> Floats:
        """Put the seasons back on the (rows, horizon) forecasts of a batch's rows."""
        series, bounds = batch.rows.series, np.arange(len(forecasts) + 1) * forecasts.shape[1]
        offset = batch.stop + np.repeat(batch.offset, np.diff(batch.edges)) - bounds[:-1]
        for period, table in zip(self.periods[::-1], self.tables[::-1], strict=True):
            cells = forecasts.ravel(), bounds, places(batch, period), offset, self.relative[series]
            forecasts = _apply(*cells, table, series, True).reshape(forecasts.shape)
        return forecasts

    def _without(self, batch: Batch, at: Floats, table: Floats) -> Batch:
        cells = batch.values, batch.bounds, at, batch.offset, self.relative[batch.series]
        return batch.with_values(_apply(*cells, table, batch.series, False))


def places(batch: Batch, period: float) -> Floats:
    """The position in the season of each of a batch's ticks, by the local clock: whole unless the season is a curve."""
    positions = _positions(batch.rows, period)
    exact = batch.rows.axis.turn(batch.ticks, batch.tick_series, period) * positions
    return exact if is_curve(batch.rows, period) else np.floor(exact + 1e-6) % positions


def is_cycle(curves: Floats) -> Bools:
    """A 90-day cycle recurs every year too. It shows as a yearly curve with next to nothing in its slowest waves.

    Only what has a cycle part to hand it to should drop such a curve: otherwise it is better than nothing.
    """
    waves = np.abs(np.fft.rfft(curves))[:, 1:]
    return waves[:, :2].max(axis=1) < 0.35 * waves.max(axis=1)


def _positions(panel: Panel, period: float) -> int:
    if is_curve(panel, period):
        return min(int(period), _CURVE_POSITIONS)
    name, rule = panel.axis.cycles.get(period), panel.axis.rule
    if name in ("day", "week") and isinstance(rule, Fixed):  # closed hours and days keep their place on the clock
        return round((1 if name == "day" else 7) / rule.days)
    return int(period)


def _smoothed(curves: Floats, scatter: Floats, edges: Ints) -> Floats:
    """Shrink each harmonic by itself. Most of them are noise, so the bar is high."""
    harmonics, noise = np.fft.rfft(curves), np.add.reduceat(np.abs(np.fft.rfft(scatter)) ** 2, edges[:-1])
    power = np.abs(harmonics) ** 2
    return np.fft.irfft(harmonics * np.maximum(1 - 2 * ratio(noise, power, 1.0), 0), curves.shape[1])


@kernel
def _apply(
    values: Floats, bounds: Ints, at: Floats, offset: Ints, relative: Bools, table: Floats, series: Ints, restore: bool
) -> Floats:
    """The values with one season taken out, or put back."""
    result, positions = np.empty(len(values)), table.shape[1]
    for run in range(len(series)):
        shape = table[series[run]]
        for cell in range(bounds[run], bounds[run + 1]):
            place = at[cell + offset[run]]
            below = min(int(place), positions - 1)
            season = shape[below] + (place - below) * (shape[below + 1 if below + 1 < positions else 0] - shape[below])
            if relative[run]:
                factor = max(1 + season, LEAST_FACTOR)
                result[cell] = values[cell] * factor if restore else values[cell] / factor
            else:
                result[cell] = values[cell] + season if restore else values[cell] - season
    return result


@kernel
def _learn(
    values: Floats,
    bounds: Ints,
    at: Floats,
    offset: Ints,
    relative: Bools,
    period: float,
    memory: float,
    curve: bool,
    edges: Ints,
    shapes: Floats,
    scatter: Floats,
) -> None:
    """Fill `shapes`, (runs, positions), from each value's departure from the centred moving average.

    Run r works in `scatter[edges[r]:edges[r + 1]]`, (periods, positions) with the latest period first.
    """
    span, positions = round(period), shapes.shape[1]
    for run in range(len(shapes)):
        series, shape, turns = values[bounds[run] : bounds[run + 1]], shapes[run], scatter[edges[run] : edges[run + 1]]
        size, first = len(series), bounds[run] + offset[run]
        if size < 2 * span:
            continue
        rest, slots, gaps = np.empty(size), np.empty(size, np.int64), False
        for t in range(size):
            slot = int(at[first + t] + 0.5)
            slots[t], gaps = slot if slot < positions else 0, gaps or np.isnan(series[t])
        for _ in range(5 if gaps else 1):  # a gap can be bridged only once the season is out of its neighbours
            for t in range(size):
                season = shape[slots[t]]
                rest[t] = series[t] / max(1 + season, LEAST_FACTOR) if relative[run] else series[t] - season
            trend, counts = _trend(rest, span, relative[run]), np.zeros(turns.shape)
            turns.fill(0.0)
            for t in range(size):
                if not np.isnan(series[t] - trend[t]) and (trend[t] > 0 or not relative[run]):
                    turn = int((size - 1 - t) / period)
                    turns[turn, slots[t]] += series[t] / trend[t] - 1 if relative[run] else series[t] - trend[t]
                    counts[turn, slots[t]] += 1
            for turn in range(len(turns)):
                for slot in range(positions):
                    turns[turn, slot] /= counts[turn, slot]
            _pull_in_spikes(turns, counts)
            kept = _average(turns, memory, curve, shape)
        for slot in range(0 if curve else positions):
            shape[slot] *= kept


@kernel
def _trend(values: Floats, span: int, positive: bool) -> Floats:
    """The mean of the `span` steps around each value, continued straight to both ends. Gaps are bridged in place."""
    size, reach, seen = len(values), span // 2, -1
    for t in range(size):
        if not np.isnan(values[t]):
            for gap in range(seen + 1, t):
                values[gap] = values[t] - ((values[t] - values[seen]) * (t - gap) / (t - seen) if seen >= 0 else 0.0)
            seen = t
    totals, trend = np.zeros(size + 1), np.empty(size)
    for t in range(size):  # summing departures keeps the digits of a high level
        totals[t + 1] = totals[t] + (values[min(t, seen)] - values[0])
    for t in range(reach, size - reach):
        early, late = t - reach, t + reach + 1 - span  # the same window if the span is odd
        trend[t] = values[0] + (totals[early + span] - totals[early] + totals[late + span] - totals[late]) / (2 * span)
    for end, outward in ((reach, -1), (size - reach - 1, 1)):
        base = min(span, size - 2 * reach - 1)
        slope = (trend[end] - trend[end - outward * base]) / base
        for t in range(1, reach + 1):
            trend[end + outward * t] = max(trend[end] + t * slope, trend[end] / 2 if positive else -np.inf)
    return trend


@kernel
def _pull_in_spikes(turns: Floats, excess: Floats) -> None:
    """Keep each departure near the median of three neighbouring periods, so that a one-off does not recur."""
    if len(turns) < 3:
        return
    total = seen = 0.0
    for turn in range(len(turns)):
        middle = min(max(turn, 1), len(turns) - 2)
        for slot in range(turns.shape[1]):
            one, two, three = turns[middle - 1, slot], turns[middle, slot], turns[middle + 1, slot]
            median = min(max(two, min(one, three)), max(one, three))
            excess[turn, slot] = np.nan if np.isnan(one + two + three) else turns[turn, slot] - median
            if not np.isnan(excess[turn, slot]):
                total, seen = total + abs(excess[turn, slot]), seen + 1
    limit = _SPIKE * total / seen
    for turn in range(len(turns)):
        for slot in range(turns.shape[1]):
            if abs(excess[turn, slot]) > limit:
                turns[turn, slot] -= excess[turn, slot] * (1 - limit / abs(excess[turn, slot]))


@kernel
def _average(turns: Floats, memory: float, curve: bool, shape: Floats) -> float:
    """Put the periods' centred, weighted mean in `shape`, and return the share of it that recurs (James and Stein).

    `turns` is left holding the scatter about the mean, scaled so that its sum of squares estimates the mean's error.
    """
    positions = len(shape)
    weights, weight, visits = np.zeros(positions), 1.0, 0.0
    shape.fill(0.0)
    for turn in range(len(turns)):
        for slot in range(positions):
            if not np.isnan(turns[turn, slot]):
                shape[slot] += weight * turns[turn, slot]
                weights[slot] += weight
                visits += 1
        weight = max(weight * memory, 1e-100)
    total = visited = noise = power = 0.0
    for slot in range(positions):
        if weights[slot]:
            shape[slot] /= weights[slot]
            total, visited = total + shape[slot], visited + 1
    repeats = visits / visited
    worth = min(repeats, (1 + memory) / (1 - memory))  # the weighted periods, counted as equal ones
    scale = 1 / np.sqrt(worth * (repeats - 1)) if repeats > 1 else 0.0
    for turn in range(len(turns)):
        drift = 0.0
        for slot in range(positions):
            turns[turn, slot] = 0.0 if np.isnan(turns[turn, slot]) else (turns[turn, slot] - shape[slot]) * scale
            noise, drift = noise + turns[turn, slot] ** 2, drift + turns[turn, slot]
        noise -= drift**2 / visited
    for slot in range(positions):
        shape[slot] = shape[slot] - total / visited if weights[slot] and repeats > 1 else 0.0
        power += shape[slot] ** 2
    for slot in range(-positions, positions if curve else -positions):  # twice round, to fill an empty first position
        if not weights[slot]:
            shape[slot] = shape[(slot - 1) % positions]
    return 1 - noise / power if power > max(noise, 0.0) else 0.0
