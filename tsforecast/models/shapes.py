"""Seasonal shapes for the smoothing models: a classical decomposition, less whatever does not recur."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from tsforecast.core.arrays import Floats, Ints, ratio
from tsforecast.core.compiled import kernel
from tsforecast.core.panel import Panel
from tsforecast.features.seasons import confirmed_periods
from tsforecast.models.batches import Batch

Periods = float | Sequence[float] | None

LEAST_FACTOR = 0.01
_MEMORY = 0.77  # the weight of a cycle beside the next one: seasons drift
_SPIKE = 6  # in mean distances from the median of neighbouring cycles
_LONGEST_EXACT = 2016  # a week of five-minute steps
_CURVE_POSITIONS = 365


def periods_for(period: Periods, panel: Panel) -> tuple[float, ...]:
    """The model's own periods or else the panel's, shortest first, if any series has two cycles of them.

    Only curves need confirming: each series shrinks away a short season that it does not show.
    """
    if period is not None:
        periods = np.atleast_1d(period).tolist()
    elif panel.axis.is_dated and not any(map(is_curve, panel.periods)):
        periods = list(panel.periods)
    else:
        periods = [*confirmed_periods(panel), *(p for p in panel.periods if not is_curve(p))]
    if not all(isinstance(p, int | float) and (p == 1 or 2 <= p < np.inf) for p in periods):
        raise ValueError(f"period= must be 1 for no season, or one or more numbers of at least 2, not {period!r}.")
    return tuple(sorted({float(p) for p in periods if 2 <= p <= panel.lengths.max() / 2}))


def spell(periods: Sequence[float]) -> str:
    return ", ".join(f"{period:g}" for period in sorted(periods))


def is_curve(period: float) -> bool:
    """Whether a season is a smooth curve, since its positions do not recur exactly or are too many to learn."""
    return period % 1 > 0 or period > _LONGEST_EXACT or period == _CURVE_POSITIONS


def width(period: float) -> int:
    """How many positions a shape has."""
    return min(int(period), _CURVE_POSITIONS) if is_curve(period) else int(period)


def learn_shapes(batch: Batch, periods: Sequence[float], relative: bool) -> tuple[list[Floats], Floats]:
    """A (runs, positions) shape for each period, and the values without them.

    Shapes are factors if `relative`, or else terms. A run with under two cycles gets a flat one.
    """
    shapes, values, run = [], batch.values, batch.each_cell(np.arange(len(batch.series)))
    for period in periods:
        position = _positions(batch.rows, batch.ticks, batch.series[run], period)
        edges = np.append(0, np.cumsum(np.ceil(np.diff(batch.bounds) / period).astype(np.int64)))
        cycles = np.zeros((2, edges[-1], width(period)))
        _add_departures(values, batch.bounds, position, period, relative, edges, cycles[0], cycles[1])
        shape = _recurring(_without_spikes(ratio(cycles[0], cycles[1]), edges), edges, is_curve(period))
        shapes.append(np.maximum(1 + shape, LEAST_FACTOR) if relative else shape)
        values = (np.divide if relative else np.subtract)(values, shapes[-1][run, position])
    return shapes, values


class Adjustment:
    """Fixed seasons, taken out before smoothing and put back after: as factors or terms, whichever leaves less."""

    def __init__(self, periods: Sequence[float], n_series: int) -> None:
        self.periods = periods
        self.shapes = [np.zeros((n_series, width(period))) for period in periods]
        self.relative = np.zeros(n_series, bool)

    def learn(self, batch: Batch) -> Batch:
        """Learn the shapes of a batch's series, and return it without them."""
        if not self.periods:
            return batch
        (terms, less), (factors, divided) = (learn_shapes(batch, self.periods, relative) for relative in (False, True))
        gain = np.abs(np.diff(less, prepend=0)) - np.abs(np.diff(divided, prepend=0))
        gain[batch.bounds[:-1]] = 0
        relative = (batch.low > 0) & (np.add.reduceat(np.nan_to_num(gain), batch.bounds[:-1]) > 0)
        self.relative[batch.series] = relative
        for shape, term, factor in zip(self.shapes, terms, factors, strict=True):
            shape[batch.series] = np.where(relative[:, None], factor, term)
        return batch._replace(values=np.where(batch.each_cell(relative), divided, less))

    def remove(self, batch: Batch) -> Batch:
        values, series = batch.values, batch.each_cell(batch.series)
        for period, shape in zip(self.periods, self.shapes, strict=True):
            season = shape[series, _positions(batch.rows, batch.ticks, series, period)]
            values = np.divide(values, season, out=values - season, where=self.relative[series])
        return batch._replace(values=values)

    def restore(self, rows: Panel, forecasts: Floats) -> Floats:
        horizon = forecasts.shape[1]
        ticks, series = (rows.origin[:, None] + np.arange(1, horizon + 1)).ravel(), np.repeat(rows.series, horizon)
        for period, shape in zip(self.periods, self.shapes, strict=True):
            season = shape[series, _positions(rows, ticks, series, period)].reshape(forecasts.shape)
            forecasts = np.where(self.relative[rows.series, None], forecasts * season, forecasts + season)
        return forecasts


def _positions(panel: Panel, ticks: Ints, series: Ints, period: float) -> Ints:
    if not is_curve(period):
        return ticks % int(period)
    return (panel.axis.turn(ticks, series, period) * width(period) + 1e-6).astype(np.int64) % width(period)


def _without_spikes(cycles: Floats, edges: Ints) -> Floats:
    """Pull in values far from the median of three neighbouring cycles, so that a one-off does not recur."""
    first, counts = edges[:-1], np.diff(edges)
    middle = np.arange(len(cycles)).clip(np.repeat(first + 1, counts), np.repeat(edges[1:] - 2, counts))
    before, centre, after = (cycles.take(middle + shift, axis=0, mode="clip") for shift in (-1, 0, 1))
    excess = np.nan_to_num(cycles - centre.clip(np.minimum(before, after), np.maximum(before, after)))
    excess[np.repeat(counts < 3, counts)] = 0
    limit = np.repeat(_SPIKE * np.add.reduceat(np.abs(excess).mean(axis=1), first) / counts, counts)[:, None]
    return cycles - excess + excess.clip(-limit, limit)


def _recurring(cycles: Floats, edges: Ints, curve: bool) -> Floats:
    """A weighted mean of each run's cycles, shrunk by how much they disagree (James and Stein's estimator)."""
    first, counts = edges[:-1], np.diff(edges)
    seen = ~np.isnan(cycles)
    age = np.repeat(edges[1:], counts) - np.arange(len(cycles)) - 1
    weight = seen * _MEMORY ** age[:, None]
    cycles = np.where(seen, cycles, 0)
    mean = ratio(np.add.reduceat(cycles * weight, first), np.add.reduceat(weight, first), 0.0)
    visits = np.add.reduceat(seen, first, dtype=np.int64)
    repeats = ratio(visits.sum(axis=1), (visits > 0).sum(axis=1), 1.0)[:, None]
    scatter = np.abs(np.fft.rfft((cycles - np.repeat(mean, counts, axis=0)) * seen)) ** 2
    worth = np.minimum(repeats, (1 + _MEMORY) / (1 - _MEMORY))  # the weighted cycles, counted as equal ones
    noise = ratio(np.add.reduceat(scatter, first), worth * (repeats - 1), np.inf)
    harmonics = np.fft.rfft(mean)
    harmonics[:, 0] = 0
    power = np.abs(harmonics) ** 2
    if curve:  # most of its many harmonics are noise, so each must clear a higher bar by itself
        doubt = 2 * ratio(noise, power, 1.0)
    else:
        doubt = ratio(noise[:, 1:].sum(axis=1, keepdims=True), power.sum(axis=1, keepdims=True), 1.0)
    return np.fft.irfft(harmonics * np.maximum(1 - doubt, 0), cycles.shape[1])


@kernel
def _add_departures(
    values: Floats,
    bounds: Ints,
    position: Ints,
    period: float,
    relative: bool,
    edges: Ints,
    totals: Floats,
    counts: Floats,
) -> None:
    """Add each value's departure from the centred moving average to its (cycle, position). Cycles count back."""
    span = int(period + 0.5)
    half = span // 2
    trend = np.empty(len(values))
    for run in range(len(bounds) - 1):
        first, stop = bounds[run], bounds[run + 1]
        if stop - first < 2 * period:
            continue
        # The trend's array first holds the values, with each gap taking the value a period or a step before it.
        for cell in range(first, stop):
            earlier = cell - span if cell - span >= first else cell - 1
            trend[cell] = trend[earlier] if np.isnan(values[cell]) else values[cell]
        total = 0.0
        for cell in range(first, first + 2 * half):
            total += trend[cell]
        last = stop - 2 * half - 1
        for cell in range(first, last + 1):  # each average overwrites the value that leaves its window
            oldest, newest = trend[cell], trend[cell + 2 * half]
            trend[cell] = (total + (newest if span % 2 else (newest - oldest) / 2)) / span
            total += newest - oldest
        reach = min(span, last - first)
        for cell in range(first, stop):
            centre = min(max(cell - half, first), last)
            beyond = cell - half - centre  # at the ends, where no window fits, the trend goes on straight
            inward = centre + reach if beyond < 0 else centre - reach
            level = trend[centre] + (abs(beyond) * (trend[centre] - trend[inward]) / reach if beyond else 0.0)
            if relative:
                level = max(level, trend[centre] / 2)
            if not np.isnan(values[cell]) and (level > 0 or not relative):
                cycle = edges[run + 1] - 1 - int((stop - 1 - cell) / period)
                totals[cycle, position[cell]] += values[cell] / level - 1 if relative else values[cell] - level
                counts[cycle, position[cell]] += 1
