"""Gradient boosting of oblivious trees, which ask the same question at every node of a depth.

Such trees are a few small arrays, and fit several times faster than scikit-learn's on a few thousand rows.
See Prokhorenkova and others (2018), "CatBoost: unbiased boosting with categorical features".
"""

from dataclasses import dataclass

import numpy as np

from tsforecast.support.arrays import Ints
from tsforecast.support.compiled import kernel

_BINS = 32  # covariates are noisy, so finer thresholds gain nothing
_TREES, _LEARNING_RATE, _MOST_DEPTH = 100, 0.12, 6  # twice the trees at half the rate gain under 1%
_ROWS_PER_LEAF = 8  # on average, which sets the depth on small tables
_LEAF_PENALTY = 10.0  # in rows: a leaf with this many is shrunk by half
_FEATURE_SHARE = 0.4  # of the features, tried at each depth
_MOST_SPLIT_ROWS = 8000  # splits are searched on a sample of rows; the leaves' values use them all
_HUBER = 2.5  # residuals are clipped at this many times their mean size
_MOST_BINNED_ROWS = 5000  # enough to place the thresholds
FEWEST_ROWS = 8 * _ROWS_PER_LEAF


@dataclass(frozen=True, eq=False)
class Trees:
    """`features` and `thresholds` are (trees, depth), and `leaves` is (trees, 2 ** depth)."""

    features: Ints
    thresholds: np.ndarray
    leaves: np.ndarray

    def predict(self, table: np.ndarray) -> np.ndarray:
        """`table` is (features, rows)."""
        total = np.zeros(table.shape[1], np.float32)
        for features, thresholds, leaves in zip(self.features, self.thresholds, self.leaves, strict=True):
            total += leaves.take(_leaf_numbers(table, features, thresholds))
        return total


def bin_columns(table: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each feature's thresholds, (features, bins), and the number of them below each value, (features, rows)."""
    thresholds = np.full((len(table), _BINS), np.inf, np.float32)
    bins = np.empty(table.shape, np.uint8)
    sample = np.random.default_rng(0).permutation(table.shape[1])[:_MOST_BINNED_ROWS]
    for feature, values in enumerate(table):
        distinct, counts = np.unique(values[sample], return_counts=True)
        below = np.arange(len(distinct) - 1)
        if len(distinct) > _BINS:
            below = np.intersect1d(below, np.searchsorted(counts.cumsum(), np.arange(1, _BINS) * len(sample) / _BINS))
        thresholds[feature, : len(below)] = (distinct[below] + distinct[below + 1]) / 2
        bins[feature] = np.searchsorted(thresholds[feature], values)
    return thresholds, bins


def boost(thresholds: np.ndarray, bins: np.ndarray, target: np.ndarray, seed: int) -> Trees:
    """Fit trees to `target` under a Huber loss. The first two arguments come from `bin_columns`."""
    random = np.random.default_rng(seed)
    n_features, n_rows = bins.shape
    order = random.permutation(n_rows)  # so that any stretch of rows is a random sample
    bins, residuals = bins.take(order, axis=1), target[order].astype(np.float32)
    depth = int(np.clip(np.log2(n_rows / _ROWS_PER_LEAF), 1, _MOST_DEPTH))
    sample_size = min(n_rows // 2, _MOST_SPLIT_ROWS)
    n_tried = max(int(_FEATURE_SHARE * n_features), 3)

    features, cuts = np.zeros((_TREES, depth), np.int64), np.zeros((_TREES, depth), np.uint8)
    leaves = np.zeros((_TREES, 2**depth), np.float32)
    for tree in range(_TREES):
        limit = _HUBER * np.abs(residuals).mean()
        gradients = residuals.clip(-limit, limit)
        tried = random.random((depth, n_features)).argsort(axis=1)[:, :n_tried].copy()
        first = int(random.integers(n_rows - sample_size + 1))
        _split(bins, gradients, first, first + sample_size, tried, features[tree], cuts[tree])
        leaf = _leaf_numbers(bins, features[tree], cuts[tree]).astype(np.intp)
        sums, counts = np.bincount(leaf, gradients, 2**depth), np.bincount(leaf, minlength=2**depth)
        leaves[tree] = _LEARNING_RATE * sums / (counts + _LEAF_PENALTY)
        residuals -= leaves[tree].take(leaf)
    return Trees(features, thresholds[features, cuts], leaves)


def _leaf_numbers(table: np.ndarray, features: Ints, thresholds: np.ndarray) -> np.ndarray:
    leaf = np.zeros(table.shape[1], np.uint8)
    for feature, threshold in zip(features, thresholds, strict=True):
        leaf += leaf
        leaf += (table[feature] > threshold).view(np.uint8)
    return leaf


@kernel(fastmath=True)
def _split(
    bins: np.ndarray, gradients: np.ndarray, first: int, last: int, tried: Ints, features: Ints, cuts: np.ndarray
) -> None:
    """Fill `features` and `cuts` with the split of each depth that most lowers the loss on rows `first:last`."""
    node = np.zeros(last - first, np.uint32)
    sample = gradients[first:last]
    penalty = np.float32(_LEAF_PENALTY)
    for depth in range(len(features)):
        best = np.float32(-1)
        for feature in tried[depth]:
            column = bins[feature, first:last]
            totals = np.zeros((2, _BINS, 1 << depth), np.float32)
            sums, counts = totals[0], totals[1]
            for row in range(len(node)):
                sums[column[row], node[row]] += sample[row]
                counts[column[row], node[row]] += np.float32(1)
            for cut in range(1, _BINS):
                for parent in range(1 << depth):
                    sums[cut, parent] += sums[cut - 1, parent]
                    counts[cut, parent] += counts[cut - 1, parent]
            for cut in range(_BINS - 1):
                gain = np.float32(0)
                for parent in range(1 << depth):
                    left, right = sums[cut, parent], sums[_BINS - 1, parent] - sums[cut, parent]
                    n_left, n_right = counts[cut, parent], counts[_BINS - 1, parent] - counts[cut, parent]
                    gain += left * left / (n_left + penalty) + right * right / (n_right + penalty)
                if gain > best:
                    best, features[depth], cuts[depth] = gain, feature, cut
        column = bins[features[depth], first:last]
        for row in range(len(node)):
            node[row] = 2 * node[row] + (column[row] > cuts[depth])
