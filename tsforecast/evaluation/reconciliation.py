"""Make forecasts of parts and of their totals add up.

Each forecast moves as little as it can, measured against its own variance at that step: weighted least squares
(Hyndman, Lee and Wang 2016), with the variances read off the predictive distributions. No matrix of series by series is
ever formed.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from tsforecast.core.distribution import ALL, Distribution
from tsforecast.evaluation.bounds import Bounded, Bounds
from tsforecast.evaluation.paths import Blocks, Paths, Reducer, unchanged
from tsforecast.support.arrays import Floats, Ints, ratio

SPREAD_PROBABILITIES = (0.025, 0.975)  # so far out that even sparse demand has a width between them
_LEAST_VARIANCE = 1e-8  # beside the largest of its step; a forecast that cannot move at all may leave no solution
_TOLERANCE, _MOST_ITERATIONS = 1e-6, 500  # of conjugate gradients
_MOST_ROUNDS = 8  # of fixing the parts that pass a bound, and solving again for the rest
_FEWEST_PATHS = 50  # drawn together, so that their ranks stand for probabilities
_CHUNK_VALUES = 20_000_000


def reconciled(
    summing: csr_array, parts: Floats, totals: Floats, part_widths: Floats, total_widths: Floats, bounds: Bounds
) -> Floats:
    """The parts' new (parts, horizon) means, within their bounds. `summing` turns them into the totals'.

    A width is that of a forecast's interval, at any one level.
    """
    unit = np.maximum(np.maximum(part_widths.max(axis=0), total_widths.max(axis=0, initial=0)), 1e-300)
    part_variances = (part_widths / unit) ** 2
    total_variances = np.maximum((total_widths / unit) ** 2, _LEAST_VARIANCE * (summing @ part_variances) + 1e-30)
    for _ in range(_MOST_ROUNDS):
        gaps = (totals - summing @ parts) / unit
        moved = parts + unit * part_variances * (summing.T @ _solve(summing, part_variances, total_variances, gaps))
        held = bounds.hold(moved)
        if not (passed := held != moved).any():
            break
        parts, part_variances = np.where(passed, held, parts), np.where(passed, 0.0, part_variances)
    return held


def shifted(values: Floats, old: Floats, new: Floats, low: Floats) -> Floats:
    """Quantiles of a distribution whose mean moves from `old` to `new`.

    Those below the mean move less the nearer they are to the floor `low`, so that a likely zero stays zero.
    """
    with np.errstate(invalid="ignore"):  # where there is no floor
        share = np.where(np.isfinite(low), ratio(values - low, old - low, 1.0), 1.0)
    return values + (new - old) * share.clip(0, 1)


@dataclass(frozen=True, eq=False)
class Shifted(Distribution):
    """`inner`, whose point is its mean, moved to a new one."""

    inner: Bounded

    @classmethod
    def bounded(cls, mean: Floats, inner: Bounded) -> Bounded:
        return Bounded(mean, cls(mean, inner), inner.bounds)

    def quantiles(self, probabilities: Floats, rows: slice = ALL) -> Floats:
        return self._moved(self.inner.quantiles(probabilities, rows), rows)

    def paths(self, scores: Floats, rows: slice = ALL) -> Floats:
        return self._moved(self.inner.paths(scores, rows), rows)

    def _moved(self, values: Floats, rows: slice) -> Floats:
        old, new, low = self.inner.point[rows, :, None], self.point[rows, :, None], self.inner.bounds.low[rows]
        return shifted(values, old, new, low[:, None, None])


@dataclass(frozen=True, eq=False)
class SummedPaths(Paths):
    """Paths of the `parts`, followed by their sums. `rows` and `distribution` cover both.

    The parts are first nudged so that each total has the spread of its own forecast: it knows better than the parts
    do how their errors add up. `edges` has where each level begins among the totals.
    """

    parts: Paths
    totals: Distribution
    summing: csr_array
    edges: Ints

    def joint(self, n_paths: int, seed: int | None, reduce: Reducer = unchanged) -> Blocks:
        size = max(_CHUNK_VALUES // self.distribution.point.size, _FEWEST_PATHS)
        seeds = np.random.SeedSequence(seed).spawn(-(-n_paths // size))
        size, everything = max(-(-n_paths // len(seeds)), _FEWEST_PATHS), slice(0, len(self.rows))
        chunks = [reduce(self._summed(size, one), everything) for one in seeds]
        yield everything, np.concatenate(chunks, axis=-1)[..., :n_paths]

    def _summed(self, n_paths: int, seeds: np.random.SeedSequence) -> Floats:
        parts, rng = self.parts, np.random.default_rng(seeds)
        n_parts, horizon = parts.distribution.point.shape
        values = np.empty((len(self.rows), horizon, n_paths))
        for rows in parts.distribution.slices(n_paths):
            values[rows] = parts.draw(rows, n_paths, seeds)
        flat = values[:n_parts].reshape(n_parts, -1)
        # A part takes a share that grows with its spread, but never more than it has above its floor.
        spreads = values[:n_parts].std(axis=-1).repeat(n_paths, axis=1)
        for first, last in zip(self.edges[-2::-1], self.edges[:0:-1], strict=True):  # a coarse nudge is a small one
            summing = self.summing[first:last]
            sums = (summing @ flat).reshape(-1, horizon, n_paths)
            scores = np.empty(sums.shape)
            np.put_along_axis(scores, sums.argsort(axis=-1), np.sort(rng.standard_normal(sums.shape)), axis=-1)
            gaps = (self.totals.paths(scores, slice(first, last)) - sums).reshape(len(sums), -1)
            weights = np.minimum(spreads, flat - self._bounds.low[:, None])
            flat += weights * (summing.T @ ratio(gaps, summing @ weights, 0.0))
        for rows in parts.distribution.slices(n_paths):
            values[rows] = parts.whole(self._bounds.hold(values[rows], rows), rows, rng.random)
        values[n_parts:] = (self.summing @ flat).reshape(-1, horizon, n_paths)
        return values

    @cached_property
    def _bounds(self) -> Bounds:
        assert isinstance(self.parts.distribution, Bounded)
        return self.parts.distribution.bounds


def _solve(summing: csr_array, part_variances: Floats, total_variances: Floats, gaps: Floats) -> Floats:
    """Solve (diag(total variances) + S diag(part variances) S') x = gaps for every step, by conjugate gradients."""
    transposed, diagonal = summing.T.tocsr(), total_variances + summing @ part_variances
    solution, residual = np.zeros(gaps.shape), gaps.copy()
    direction = residual / diagonal
    size = first_size = (residual * direction).sum(axis=0)
    for _ in range(_MOST_ITERATIONS):
        if (size <= _TOLERANCE**2 * first_size).all():
            break
        image = total_variances * direction + summing @ (part_variances * (transposed @ direction))
        length = ratio(size, (direction * image).sum(axis=0), 0.0)
        solution += length * direction
        residual -= length * image
        preconditioned = residual / diagonal
        previous, size = size, (residual * preconditioned).sum(axis=0)
        direction = preconditioned + ratio(size, previous, 0.0) * direction
    return solution
