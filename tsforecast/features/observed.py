"""Sums and differences within each run of a batch, over its values alone."""

from typing import NamedTuple

import numpy as np

from tsforecast.support.arrays import Floats, Ints


class Observed(NamedTuple):
    """A batch's values, gaps closed up. Run r is `values[bounds[r]:bounds[r + 1]]`, from the batch's `cells`."""

    values: Floats
    bounds: Ints
    cells: Ints

    @classmethod
    def of(cls, values: Floats, bounds: Ints) -> Observed:
        cells = np.flatnonzero(~np.isnan(values))
        return cls(values[cells] if len(cells) < len(values) else values, np.searchsorted(cells, bounds), cells)

    @property
    def counts(self) -> Ints:
        return np.diff(self.bounds)

    def each(self, by_run: np.ndarray) -> np.ndarray:
        return np.repeat(by_run, self.counts)

    def total(self, by_value: np.ndarray) -> Floats:
        return np.add.reduceat(by_value, self.bounds[:-1], dtype=float)

    def moves(self) -> Floats:
        """The size of the change into each value; zero for a run's first."""
        moves = np.abs(np.diff(self.values, prepend=0))
        moves[self.bounds[:-1]] = 0
        return moves

    def roughness(self) -> Floats:
        """Each value's distance from the mean of the two beside it; NaN at the ends of a run."""
        distances = np.empty(len(self.values))
        distances[1:-1] = np.abs(self.values[1:-1] - (self.values[:-2] + self.values[2:]) / 2)
        distances[self.bounds[:-1]] = distances[self.bounds[1:] - 1] = np.nan
        return distances
