"""Fixed seasonal shapes: learnt once from each series, then read off for any time, past or future."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from tsforecast.core.arrays import Floats, Ints, ranges, run_starts
from tsforecast.core.compiled import kernel
from tsforecast.core.panel import Panel
from tsforecast.core.steps import Fixed
from tsforecast.features.seasons import LONG_PERIOD

_CHUNK_CELLS = 1_000_000


@dataclass(frozen=True)
class Shape:
    """One season. `table` is (series, bins), evenly spaced around the period; zero for too short a series."""

    period: float
    table: Floats

    def at(self, panel: Panel, first: Ints, lengths: Ints) -> Floats:
        """The season for `lengths` steps from each row's tick in `first`, end to end."""
        return _read(self.table, panel.series, lengths, _places(panel, first, lengths, self.period))


def is_curve(panel: Panel, period: float) -> bool:
    """Whether a season is a smooth curve rather than a value for each position. 365 days count as a year."""
    return (
        period > LONG_PERIOD
        or period % 1 > 0
        or (period > 200 and round(period * panel.axis.rule.days) in (364, 365, 366))
    )


def fit_shapes(panel: Panel, periods: tuple[float, ...], repeats: int = 2) -> list[Shape]:
    """The classical decomposition of each row, shortest period first, each on what the others leave.

    A row gets a season only if it holds the period `repeats` times.
    """
    shapes = [Shape(period, np.zeros((panel.n_series, _bins(panel, period)))) for period in periods]
    for rows in cell_chunks(panel):
        first, lengths = rows.origin - rows.lengths + 1, rows.lengths
        rest = rows.values[ranges(rows.start, lengths)]
        for shape in shapes:
            places, curve = _places(rows, first, lengths, shape.period), is_curve(panel, shape.period)
            table, disagreement = _average(rest, lengths, places, shape.period, shape.table.shape[1], curve)
            table[lengths < repeats * round(shape.period)] = 0
            shape.table[rows.series] = _recurring(table, disagreement) if curve else table
            if shape is not shapes[-1]:
                rest -= _read(shape.table, rows.series, lengths, places)
    return shapes


def without_seasons(panel: Panel, shapes: list[Shape]) -> Panel:
    """The same rows with the seasons taken out."""
    if not shapes:
        return panel
    values, series = panel.values.copy(), panel.series[run_starts(panel.series)]
    for rows in cell_chunks(panel.with_rows(series, panel.bounds[series], panel.bounds[series + 1])):
        seasonal = sum(shape.at(rows, rows.first_tick[rows.series], rows.lengths) for shape in shapes)
        values[ranges(rows.start, rows.lengths)] -= seasonal
    return panel.with_values(values)


def seasons_ahead(panel: Panel, shapes: list[Shape], horizon: int) -> Floats:
    """(rows, horizon): the sum of the seasons after each row's end."""
    steps = np.full(len(panel), horizon)
    total = sum((shape.at(panel, panel.origin + 1, steps) for shape in shapes), np.zeros(len(panel) * horizon))
    return total.reshape(-1, horizon)


def cell_chunks(panel: Panel) -> list[Panel]:
    """The rows in groups small enough that an array with an entry a cell costs little."""
    return list(panel.chunks(max(_CHUNK_CELLS * len(panel) // max(int(panel.lengths.sum()), 1), 1)))


def _bins(panel: Panel, period: float) -> int:
    if is_curve(panel, period):
        return min(int(period), LONG_PERIOD)
    name, rule = panel.axis.cycles.get(period), panel.axis.rule
    if name in ("day", "week") and isinstance(rule, Fixed):  # closed hours and days keep their place on the clock
        return round((1 if name == "day" else 7) / rule.days)
    return int(period)


def _places(panel: Panel, first: Ints, lengths: Ints, period: float) -> Floats:
    """Where each step falls in the table, in bins: whole numbers unless the season is a curve."""

    def place(ticks: Ints, series: Ints) -> Floats:
        bins = _bins(panel, period)
        exact = panel.axis.turn(ticks, series, period) * bins
        return exact if is_curve(panel, period) else np.floor(exact + 1e-6) % bins

    low, high = first.min(), (first + lengths).max()
    if high - low < lengths.sum() and not np.ptp(panel.axis.phase):  # series share times: read the calendar once
        return place(np.arange(low, high), np.zeros(high - low, np.int64))[ranges(first - low, lengths)]
    return place(ranges(first, lengths), np.repeat(panel.series, lengths))


def _recurring(table: Floats, disagreement: Floats) -> Floats:
    """Keep the first harmonics, as far as they stand out from the disagreement between odd and even periods."""
    harmonics = np.fft.rfft(table)
    noise = np.pad(np.abs(np.fft.rfft(disagreement))[:, 1:] ** 2, ((0, 0), (2, 2)), mode="edge")
    noise = np.lib.stride_tricks.sliding_window_view(noise, 5, axis=1).mean(axis=-1)
    power = np.abs(harmonics[:, 1:]) ** 2
    worth = np.cumsum(np.minimum(power / (noise + 1e-12 * power.max(axis=1, keepdims=True) + 1e-300), 7) - 3, axis=1)
    harmonics[:, 1:] *= np.arange(worth.shape[1]) <= worth.argmax(axis=1)[:, None]
    return np.fft.irfft(harmonics, table.shape[1])


@kernel
def _read(table: Floats, series: Ints, lengths: Ints, places: Floats) -> Floats:
    result, cell, bins = np.empty(len(places)), 0, table.shape[1]
    for row in range(len(series)):
        shape = table[series[row]]
        for _ in range(lengths[row]):
            below = min(int(places[cell]), bins - 1)
            above = below + 1 if below + 1 < bins else 0
            result[cell] = shape[below] + (places[cell] - below) * (shape[above] - shape[below])
            cell += 1
    return result


@kernel
def _average(values: Floats, lengths: Ints, places: Floats, period: float, bins: int, curve: bool) -> Floats:
    """(2, rows, bins): each bin's mean departure from the trend, and half the gap between odd and even periods."""
    result, sums, counts = np.zeros((2, len(lengths), bins)), np.zeros((2, bins)), np.zeros((2, bins))
    width, stop = round(period), 0
    for row in range(len(lengths)):
        start, stop, shape = stop, stop + lengths[row], result[0, row]
        if lengths[row] < 2 * width:
            continue
        rest, slots, gaps = np.empty(lengths[row]), np.empty(lengths[row], np.int64), False
        for t in range(len(rest)):
            slot = int(places[start + t] + 0.5)
            slots[t], gaps = slot if slot < bins else 0, gaps or np.isnan(values[start + t])
        for _ in range(5 if gaps else 1):  # around a gap the trend is biased until the season is out of it
            for t in range(len(rest)):
                rest[t] = values[start + t] - values[start] - shape[slots[t]]
            trend = _centred_mean(rest, width)
            sums[:], counts[:] = 0.0, 0.0
            for t in range(len(rest)):
                if not np.isnan(rest[t] - trend[t]):
                    half = int(t / period) & 1
                    sums[half, slots[t]] += rest[t] - trend[t] + shape[slots[t]]
                    counts[half, slots[t]] += 1
            total = seen = 0.0
            for slot in range(bins):
                if counts[0, slot] + counts[1, slot]:
                    shape[slot] = (sums[0, slot] + sums[1, slot]) / (counts[0, slot] + counts[1, slot])
                    total, seen = total + shape[slot], seen + 1
                if counts[0, slot] and counts[1, slot]:
                    result[1, row, slot] = (sums[0, slot] / counts[0, slot] - sums[1, slot] / counts[1, slot]) / 2
            for slot in range(bins):
                if counts[0, slot] + counts[1, slot]:
                    shape[slot] -= total / seen
            for slot in range(-bins, bins if curve else -bins):  # twice round, so that an empty first bin is filled too
                if not counts[0, slot] + counts[1, slot]:
                    shape[slot] = shape[(slot - 1) % bins]
    return result


@kernel
def _centred_mean(values: Floats, width: int) -> Floats:
    """The mean of the period around each value, gaps aside, continued in straight lines to both ends."""
    size, reach = len(values), width // 2
    totals, counts, mean = np.zeros(size + 1), np.zeros(size + 1), np.empty(size)
    for t in range(size):
        seen = not np.isnan(values[t])
        totals[t + 1], counts[t + 1] = totals[t] + (values[t] if seen else 0.0), counts[t] + seen
    for t in range(reach, size - reach):
        early, late = t - reach, t + reach + 1 - width  # the same window if the width is odd
        total = totals[early + width] - totals[early] + totals[late + width] - totals[late]
        mean[t] = total / (counts[early + width] - counts[early] + counts[late + width] - counts[late])
    first, last = reach, size - reach - 1
    span = min(width, last - first)
    for t in range(1, reach + 1):
        mean[first - t] = mean[first] - t * (mean[first + span] - mean[first]) / span
        mean[last + t] = mean[last] + t * (mean[last] - mean[last - span]) / span
    return mean
