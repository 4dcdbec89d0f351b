"""Exact search for the nearest rows.

scikit-learn's search spends about a millisecond on each call, which is most of the cost of a recursive forecast, and
does not say which of several equally distant rows it keeps.
"""

import numpy as np
from scipy.spatial import KDTree

from tsforecast.models.regressors.threads import one_blas_thread
from tsforecast.support.arrays import Floats, Ints
from tsforecast.support.compiled import kernel

_TILE_CELLS = 100_000  # of products, which should stay in the cache
_MOST_TREE_COLUMNS = 6  # past this a k-d tree visits most rows, and more slowly than a matrix product
_LEAST_TREE_ROWS = 10_000


class Search:
    """Of rows at the same distance the latest are kept, except in a long, narrow table, where a k-d tree chooses."""

    def __init__(self, X: Floats) -> None:
        self.X, self.half_squares = X, np.einsum("rc,rc->r", X, X) / 2
        self.tree = KDTree(X) if X.shape[1] <= _MOST_TREE_COLUMNS and len(X) > _LEAST_TREE_ROWS else None

    @one_blas_thread()
    def nearest(self, queries: Floats, k: int) -> Ints:
        """(queries, k) row numbers, in no particular order."""
        if self.tree is not None:
            return self.tree.query(queries, k)[1].reshape(-1, k)
        distances, rows = np.full((len(queries), k), np.inf), np.zeros((len(queries), k), np.int64)
        size = max(_TILE_CELLS // len(queries), 256)
        for first in reversed(range(0, len(self.X), size)):
            tile = slice(first, first + size)
            _keep_nearest(queries @ self.X[tile].T, self.half_squares[tile], first, distances, rows)
        return rows


@kernel
def _keep_nearest(products: Floats, half_squares: Floats, first: int, distances: Floats, rows: Ints) -> None:
    """Update each query's heap, farthest and then earliest on top. |x|² / 2 - q·x orders rows as distance does."""
    k = rows.shape[1]
    for query in range(len(rows)):
        heap, kept, limit = distances[query], rows[query], distances[query, 0]
        for row in range(len(half_squares) - 1, -1, -1):
            distance = half_squares[row] - products[query, row]
            if distance < limit:
                place, child = 0, 1
                while child < k:
                    if child + 1 < k and (heap[child + 1], -kept[child + 1]) > (heap[child], -kept[child]):
                        child += 1
                    if heap[child] <= distance:
                        break
                    heap[place], kept[place] = heap[child], kept[child]
                    place, child = child, 2 * child + 1
                heap[place], kept[place] = distance, first + row
                limit = heap[0]
