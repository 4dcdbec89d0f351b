"""Sample paths: futures that keep to each step's distribution, and to how steps and series go together."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
lazy from scipy.special import ndtr, ndtri

from tsforecast.core.distribution import Distribution
from tsforecast.core.panel import Panel
from tsforecast.evaluation.bounds import Bounded
from tsforecast.evaluation.fitting import Fit
from tsforecast.support.arrays import Bools, Floats
lazy from tsforecast.evaluation.dependence import Dependence

# Turns the (rows, horizon, paths) values of a slice of rows into fewer, such as their totals.
type Reducer = Callable[[Floats, slice], Floats]
type Blocks = Iterator[tuple[slice, Floats]]

_GOLDEN_RATIO = (5**0.5 - 1) / 2  # its multiples fill the unit interval evenly
_VALUES_WANTED = 20_000_000  # about a second's work
_FEWEST_PATHS, _MOST_PATHS = 500, 4_000  # the ends of a 95% band then rest on 12 to 100 paths each


def unchanged(values: Floats, rows: slice) -> Floats:
    return values


@dataclass(frozen=True, eq=False)
class Paths:
    """The paths of `distribution`, which `fit` gave for `rows`. They come a slice of rows at a time."""

    fit: Fit
    rows: Panel
    distribution: Distribution

    @property
    def enough(self) -> int:
        """How many paths to draw for a summary of them."""
        return int(np.clip(_VALUES_WANTED // self.distribution.point.size, _FEWEST_PATHS, _MOST_PATHS))

    def joint(self, n_paths: int, seed: int | None, reduce: Reducer = unchanged) -> Blocks:
        """Each slice of rows with its reduced paths. A path has the same number in every slice."""
        seeds = np.random.SeedSequence(seed)
        rng = np.random.default_rng(seeds)
        for rows in self.distribution.slices(n_paths):
            yield rows, reduce(self.whole(self.draw(rows, n_paths, seeds), rows, rng.random), rows)

    def marginal(self) -> Blocks:
        """Values that represent each step alone. They are evenly spaced in probability, so they carry no noise."""
        count = min(self.enough, 2_000)
        places = np.arange(count, dtype=np.float64)
        scores, offsets = ndtri((places + 0.5) / count), places * _GOLDEN_RATIO % 1
        for rows in self.distribution.slices(count):
            shape = (*self.distribution.point[rows].shape, count)
            values = self.distribution.paths(np.broadcast_to(scores, shape), rows)
            yield rows, self.whole(values, rows, lambda shape: offsets)

    def draw(self, rows: slice, n_paths: int, seeds: np.random.SeedSequence) -> Floats:
        """(rows, horizon, paths), with counts not yet rounded."""
        scores = self._dependence.scores(rows, self.distribution.point.shape[1], n_paths, seeds)
        if not self.rows.classes:
            return self.distribution.paths(scores, rows)
        edges = self.distribution.point[rows].cumsum(axis=-1)[..., :-1]
        return sum((ndtr(scores) > edge[..., None] for edge in np.moveaxis(edges, -1, 0)), np.zeros(scores.shape))

    def whole(self, values: Floats, rows: slice, uniform: Callable[..., Floats]) -> Floats:
        """Round the paths of counts up or down by chance, which keeps their mean."""
        if not (counts := self._is_count[rows]).any():
            return values
        values[counts] = np.floor(values[counts] + uniform(values[counts].shape))
        return self.distribution.bounds.hold(values, rows) if isinstance(self.distribution, Bounded) else values

    @cached_property
    def _dependence(self) -> Dependence:
        if self.rows.classes:
            return Dependence.prior(len(self.rows))
        self.distribution.quantiles(np.array([0.5]), slice(1))  # a fit with no intervals says so before the slow part
        return Dependence.measured(self.fit, self.rows, self.distribution.point.shape[1])

    @cached_property
    def _is_count(self) -> Bools:
        values = self.rows.values
        others = np.append(0, np.cumsum((values < 0) | (values % 1 > 0)))
        return (others[self.rows.stop] == others[self.rows.start]) & (not self.rows.classes)
