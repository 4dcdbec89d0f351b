"""Hand a panel's runs to a recursion a batch at a time, so that memory stays flat and threads share the work."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from tsforecast.core.panel import Panel
from tsforecast.support.arrays import Floats, Ints, ranges, run_starts
from tsforecast.support.compiled import in_chunks, kernel

_BATCH_CELLS = 100_000
_RUN_CELLS = 40  # what a run costs besides its cells


class Batch(NamedTuple):
    """Runs laid end to end in a copy of their cells.

    Run r is `runs`' row r. It holds `values[bounds[r]:bounds[r + 1]]` and serves the rows `edges[r]:edges[r + 1]` of
    `rows`, which end at `stop`. Its cell c is at `ticks[c + offset[r]]`, and those ticks go on for the horizon.
    """

    rows: Panel
    runs: Panel
    edges: Ints
    bounds: Ints
    stop: Ints
    values: Floats
    ticks: Ints
    tick_series: Ints
    offset: Ints

    @classmethod
    def of(cls, rows: Panel, horizon: int = 0) -> Batch:
        edges = rows.runs()
        runs = rows.take(edges[1:] - 1)
        bounds = np.append(0, np.cumsum(runs.lengths))
        stop = np.repeat(bounds[:-1], np.diff(edges)) + rows.lengths
        values = np.empty(bounds[-1])
        _gather(rows.values, runs.start, bounds, values)
        first, steps = runs.origin + 1 - runs.lengths, runs.lengths + horizon
        low, high = first.min(), (first + steps).max()
        if high - low < steps.sum() and not np.ptp(rows.axis.phase[runs.series]):  # read a shared calendar once
            ticks, series, offset = np.arange(low, high), np.full(high - low, runs.series[0]), first - low
        else:
            ticks, series, offset = ranges(first, steps), np.repeat(runs.series, steps), np.cumsum(steps) - steps
        return cls(rows, runs, edges, bounds, stop, values, ticks, series, offset - bounds[:-1])

    @property
    def series(self) -> Ints:
        return self.runs.series

    @property
    def low(self) -> Floats:
        """Each run's least value."""
        return np.fmin.reduceat(self.values, self.bounds[:-1])

    def each_cell(self, by_run: np.ndarray) -> np.ndarray:
        return np.repeat(by_run, np.diff(self.bounds))

    def with_values(self, values: Floats) -> Batch:
        return self._replace(values=values)


def in_batches(panel: Panel, work: Callable[[Batch], object], cost: int = 1) -> None:
    """Call `work` on batches that cover a panel. They are `cost` times smaller for work that is so much slower."""
    _in_slices(panel, lambda rows: work(Batch.of(panel.take(rows))), cost)


def predict_in_batches(panel: Panel, horizon: int, predict: Callable[[Batch], Floats], cost: int = 1) -> Floats:
    """(rows, horizon): the answers of `predict`, joined."""
    forecasts = np.empty((len(panel), horizon))

    def work(rows: slice) -> None:
        forecasts[rows] = predict(Batch.of(panel.take(rows), horizon))

    _in_slices(panel, work, cost, horizon)
    return forecasts


def _in_slices(panel: Panel, work: Callable[[slice], object], cost: int, horizon: int = 0) -> None:
    edges = panel.runs()
    cells = np.cumsum(panel.lengths[edges[1:] - 1] + _RUN_CELLS + horizon * np.diff(edges))
    cuts = np.append(edges[run_starts(cells * cost // _BATCH_CELLS)], len(panel))
    in_chunks(lambda first, last: work(slice(cuts[first], cuts[last])), len(cuts) - 1, 1)


@kernel
def _gather(values: Floats, start: Ints, bounds: Ints, result: Floats) -> None:
    for run in range(len(start)):
        source, target = values[start[run] :], result[bounds[run] : bounds[run + 1]]
        for t in range(len(target)):
            target[t] = source[t]
