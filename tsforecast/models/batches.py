"""Hand a panel's runs to a recursion a batch at a time, so that memory stays flat and threads share the work."""

from __future__ import annotations

from collections.abc import Callable
from numbers import Real
from typing import NamedTuple

import numpy as np

from tsforecast.core.arrays import Floats, Ints, ranges, ratio, run_starts
from tsforecast.core.compiled import in_chunks
from tsforecast.core.panel import Panel

_BATCH_CELLS = 60_000
_RUN_CELLS = 40  # what a run costs besides its cells


class Batch(NamedTuple):
    """Runs laid end to end in a copy of their cells.

    Run r is of `series[r]`, holds `values[bounds[r]:bounds[r + 1]]` and serves the rows `edges[r]:edges[r + 1]` of
    `rows`, which end at `stop`. `ticks` has an entry a cell.
    """

    rows: Panel
    series: Ints
    edges: Ints
    bounds: Ints
    stop: Ints
    values: Floats
    ticks: Ints

    @classmethod
    def of(cls, rows: Panel) -> Batch:
        edges = rows.runs()
        longest = rows.take(edges[1:] - 1)
        lengths = longest.lengths
        bounds = np.append(0, np.cumsum(lengths))
        stop = np.repeat(bounds[:-1], np.diff(edges)) + rows.lengths
        values, ticks = rows.values[ranges(longest.start, lengths)], ranges(longest.origin - lengths + 1, lengths)
        return cls(rows, longest.series, edges, bounds, stop, values, ticks)

    def each_cell(self, by_run: np.ndarray) -> np.ndarray:
        return np.repeat(by_run, np.diff(self.bounds))

    @property
    def low(self) -> Floats:
        """Each run's least value."""
        return np.fmin.reduceat(self.values, self.bounds[:-1])


def check_weights(**weights: float | None) -> None:
    """Refuse a smoothing parameter that is given and is not a share."""
    for name, weight in weights.items():
        if weight is not None and not (isinstance(weight, Real) and 0 <= weight <= 1):
            raise ValueError(f"{name}= must be a number from 0 to 1, not {weight!r}.")


def likelihoods(squares: Floats, observations: Ints) -> Floats:
    """(runs, candidates) weights that sum to one in each run, from the candidates' sums of squared errors."""
    weights = ratio(squares.min(axis=1, keepdims=True), squares, 1.0) ** (observations[:, None] / 2)
    return weights / weights.sum(axis=1, keepdims=True)


def fit_in_batches(panel: Panel, fit: Callable[[Batch], None]) -> None:
    """Call `fit` on batches that cover a panel with one row a series."""
    _in_batches(panel, lambda rows: fit(Batch.of(panel.take(rows))))


def predict_in_batches(panel: Panel, horizon: int, predict: Callable[[Batch], Floats]) -> Floats:
    """(rows, horizon): the answers of `predict`, joined."""
    forecasts = np.empty((len(panel), horizon))

    def work(rows: slice) -> None:
        forecasts[rows] = predict(Batch.of(panel.take(rows)))

    _in_batches(panel, work)
    return forecasts


def _in_batches(panel: Panel, work: Callable[[slice], None]) -> None:
    edges = panel.runs()
    cost = np.cumsum(panel.lengths[edges[1:] - 1] + _RUN_CELLS)
    cuts = np.append(edges[run_starts(cost // _BATCH_CELLS)], len(panel))
    in_chunks(lambda first, last: work(slice(cuts[first], cuts[last])), len(cuts) - 1, 1)
