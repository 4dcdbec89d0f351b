"""Seasonal shapes: a classical decomposition, less whatever does not recur, read off for any time, past or future."""

from collections.abc import Sequence
from typing import Self

import numpy as np

from tsforecast.core.batches import Batch, in_batches
from tsforecast.core.panel import Panel
from tsforecast.features.seasons import SIGNIFICANCE, is_curve, p_values_of
from tsforecast.features.shape_kernels import apply_season, average_cycles, centred_trend, departures, pull_in_spikes
from tsforecast.support.arrays import Bools, Floats, Ints, ranges, ratio, run_starts
from tsforecast.time.steps import Fixed

FADING = 0.77  # the `memory` for forecasting: seasons drift
_CURVE_POSITIONS = 365  # a curve needs no finer grid than the days of a year
_HARMONIC_PENALTY = 2  # times its noise that a harmonic's power must reach, since most harmonics are only noise
YOUNG_HARMONICS = 3  # up to two cycles cannot tell finer detail from the weather of one year
# Harmonics finer than a fortnight of a year are judged ten together: a sharp peak raises them all, and noise a few.
_FIRST_POOLED, _POOLED = 27, 10
_ROUNDS_WITH_GAPS = 5  # a gap can be bridged only once the season is out of its neighbours
_LEAST_OVERLAP, _LEAST_OVERLAP_SHARE = 3, 1 / 8  # of the second cycle; the trend's slope is read from these steps


class Shapes:
    """The seasons of every series. `tables` has a (series, positions) array for each period, shortest first.

    An entry is a term to add or, where a series is `relative`, a share of the level. A series too short to show a
    season has zeros. `memory` is the weight of one period of history beside the next.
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
            at = places(batch, period)
            table[batch.series] = self._shapes(batch, period, at)
            batch = self._without(batch, at, table)
        return batch

    def _shapes(self, batch: Batch, period: float, at: Floats) -> Floats:
        """(runs, positions), from each value's departure from the centred moving average."""
        values, bounds, relative = batch.values, batch.bounds, self.relative[batch.series]
        lengths, span, curve = np.diff(bounds), round(period), is_curve(batch.rows, period)
        shapes = np.zeros((len(lengths), _positions(batch.rows, period)))
        # Run r works in `cycles[edges[r]:edges[r + 1]]`, a row for each period of its history, the latest first.
        edges = np.append(0, np.cumsum(np.ceil(lengths / period).astype(np.int64)))
        cycles, scratch = np.zeros((2, edges[-1], shapes.shape[1]))
        trend, totals = np.empty((2, len(values)))
        recurring = np.zeros(len(lengths))

        runs, adjusted = np.flatnonzero(_is_long_enough(batch, period)), values.copy()
        for _ in range(_ROUNDS_WITH_GAPS):
            centred_trend(adjusted, bounds, runs, span, relative, totals, trend)
            departures(values, trend, bounds, runs, at, batch.offset, relative, float(period), edges, cycles, scratch)
            pull_in_spikes(cycles, edges, runs, scratch)
            average_cycles(cycles, edges, runs, self.memory, curve, shapes, recurring)
            runs = runs[batch.runs.observations[runs] < lengths[runs]]
            if not len(runs):
                break
            adjusted = _applied(values, bounds, at, batch.offset, relative, shapes, np.arange(len(shapes)), False)
        return _smoothed(shapes, cycles, edges) if curve else shapes * recurring[:, None]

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
            forecasts = _applied(*cells, table, series, True).reshape(forecasts.shape)
        return forecasts

    def _without(self, batch: Batch, at: Floats, table: Floats) -> Batch:
        cells = batch.values, batch.bounds, at, batch.offset, self.relative[batch.series]
        return batch.with_values(_applied(*cells, table, batch.series, False))


def places(batch: Batch, period: float) -> Floats:
    """The position in the season of each of a batch's ticks, by the local clock: whole unless the season is a curve."""
    positions = _positions(batch.rows, period)
    exact = batch.rows.axis.turn(batch.ticks, batch.tick_series, period) * positions
    return exact if is_curve(batch.rows, period) else np.floor(exact + 1e-6) % positions


def shortest_history(period: float) -> float:
    """The fewest steps from which a season's shape is learnt."""
    return round(period) + max(min(_LEAST_OVERLAP, round(period)), _LEAST_OVERLAP_SHARE * period)


def _is_long_enough(batch: Batch, period: float) -> Bools:
    """Under two cycles, a curve would follow any wandering of the level, so the series must show the season itself."""
    lengths, span = batch.runs.lengths, round(period)
    enough = lengths >= shortest_history(period)
    if is_curve(batch.rows, period) and (young := enough & (lengths < 2 * span)).any():
        enough[young] = p_values_of(batch.runs.take(young), period) < SIGNIFICANCE
    return enough


def _applied(
    values: Floats, bounds: Ints, at: Floats, offset: Ints, relative: Bools, table: Floats, series: Ints, restore: bool
) -> Floats:
    result = np.empty(len(values))
    apply_season(values, bounds, at, offset, relative, table, series, restore, result)
    return result


def _positions(panel: Panel, period: float) -> int:
    if is_curve(panel, period):
        return min(int(period), _CURVE_POSITIONS)
    name, rule = panel.axis.cycles.get(period), panel.axis.rule
    if name in ("day", "week") and isinstance(rule, Fixed):  # closed hours and days keep their place on the clock
        return round((1 if name == "day" else 7) / rule.days)
    return int(period)


def _smoothed(curves: Floats, scatter: Floats, edges: Ints) -> Floats:
    """Shrink each harmonic by the share of its power that is noise."""
    harmonics = np.fft.rfft(curves)
    harmonics[np.diff(edges) <= 2, 1 + YOUNG_HARMONICS :] = 0
    power = np.abs(harmonics) ** 2
    noise = np.add.reduceat(np.abs(np.fft.rfft(scatter)) ** 2, edges[:-1])
    noise_share = ratio(noise, power, 1.0)
    if len(groups := np.arange(_FIRST_POOLED, power.shape[1], _POOLED)):
        pooled = ratio(np.add.reduceat(noise, groups, axis=1), np.add.reduceat(power, groups, axis=1), 1.0)
        noise_share[:, _FIRST_POOLED:] = np.repeat(pooled, _POOLED, axis=1)[:, : power.shape[1] - _FIRST_POOLED]
    return np.fft.irfft(harmonics * np.maximum(1 - _HARMONIC_PENALTY * noise_share, 0), curves.shape[1])
