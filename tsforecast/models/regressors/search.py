"""Exact search for the nearest rows.

scikit-learn's search spends about a millisecond on each call, which is most of the cost of a recursive forecast, and
does not say which of several equally distant rows it keeps.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
lazy from scipy.spatial import KDTree

from tsforecast.models.regressors.threads import one_blas_thread
from tsforecast.support.arrays import Floats, Ints
from tsforecast.support.compiled import kernel

_TILE_CELLS = 100_000  # of distances, which should stay in the cache
_MOST_TREE_COLUMNS = 6  # past this a k-d tree visits most rows, and more slowly than a matrix product
_LEAST_TREE_ROWS = 10_000  # below this the product is quicker than building the tree
_GROUPS_PER_NEIGHBOUR = 4  # more groups give a tighter bound, but take longer to rank


@dataclass(frozen=True)
class Search:
    """Of rows at the same distance the latest are kept, except in a long, narrow table, where a k-d tree chooses."""

    X: Floats

    @one_blas_thread()
    def nearest(self, queries: Floats, k: int) -> Ints:
        """(queries, k) row numbers, in no particular order."""
        if self.X.shape[1] <= _MOST_TREE_COLUMNS and len(self.X) > _LEAST_TREE_ROWS:
            return self._tree.query(queries, k)[1].reshape(-1, k)
        nearest = np.empty((len(queries), k), np.int64)
        size = self.queries_per_tile()
        for first in range(0, len(queries), size):
            tile = slice(first, first + size)
            distances = self.distances(queries[tile])
            _keep_nearest(distances, _upper_bounds(distances, k), nearest[tile])
        return nearest

    def queries_per_tile(self) -> int:
        # A wide table is read once for each tile, so it needs enough queries to pay for that.
        return max(_TILE_CELLS // len(self.X), self.X.shape[1] // 2, 8)

    def distances(self, queries: Floats) -> Floats:
        """(queries, rows): |x|² - 2 q·x, which is the squared distance less the query's own |q|²."""
        return np.column_stack([-2 * queries, np.ones(len(queries))]) @ self._with_squares.T

    @cached_property
    def _with_squares(self) -> Floats:
        return np.column_stack([self.X, np.einsum("rc,rc->r", self.X, self.X)])

    @cached_property
    def _tree(self) -> KDTree:
        return KDTree(self.X)


def _upper_bounds(distances: Floats, k: int) -> Floats:
    """For each query, a distance that at least k rows are within. It spares the heap nearly all of the others."""
    groups = min(_GROUPS_PER_NEIGHBOUR * k, distances.shape[1])
    whole = distances.shape[1] // groups * groups
    least = distances[:, :whole].reshape(len(distances), -1, groups).min(axis=1)
    return np.partition(least, k - 1, axis=1)[:, k - 1].copy()


@kernel
def _keep_nearest(distances: Floats, bounds: Floats, nearest: Ints) -> None:
    heap = np.empty(nearest.shape[1])
    for query in range(len(nearest)):
        heap[:] = np.inf
        nearest[query] = 0
        line, limit = distances[query], bounds[query]
        for row in range(len(line)):
            if line[row] <= limit:
                offer(heap, nearest[query], line[row], row)
                limit = min(limit, heap[0])


@kernel(inline="always")
def offer(heap: Floats, rows: Ints, distance: float, row: int) -> None:
    """Put a row in a heap of the nearest, in place of its top if it beats that. The farthest, then earliest, is top."""
    if distance > heap[0] or (distance == heap[0] and row < rows[0]):
        return
    place, child = 0, 1
    while child < len(heap):
        other = child + 1
        if other < len(heap) and (
            heap[other] > heap[child] or (heap[other] == heap[child] and rows[other] < rows[child])
        ):
            child = other
        if heap[child] < distance or (heap[child] == distance and rows[child] > row):
            break
        heap[place], rows[place] = heap[child], rows[child]
        place, child = child, 2 * child + 1
    heap[place], rows[place] = distance, row
