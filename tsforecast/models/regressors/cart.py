"""Grow a regression tree by exact search for the split that most lowers squared error (Breiman et al., 1984).

It makes the same splits as scikit-learn's tree, several times sooner: that spends its time in a scalar sort, and
NumPy sorts integers with vector instructions.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from tsforecast.support.arrays import Floats, Ints
from tsforecast.support.compiled import kernel

LEAF = -1
_ROW_BITS = 32  # a sort key holds a value's order in its upper half, and the row in its lower
_ROW_MASK = 2**_ROW_BITS - 1
_BETTER = 1 + 1e-10  # a split must beat the best so far by more than rounding, which changes with the data's units


class Pruning(NamedTuple):
    """When to stop splitting, with scikit-learn's names and meanings. Sizes are counts."""

    max_depth: float
    min_samples_leaf: int
    min_samples_split: int
    min_impurity_decrease: float


@dataclass(frozen=True)
class Nodes:
    """Arrays by node, root first, with the names of scikit-learn's `tree_`. `value` is (nodes, targets)."""

    children_left: Ints
    children_right: Ints
    feature: Ints
    threshold: Floats
    value: Floats
    n_node_samples: Ints
    max_depth: int

    def predict(self, X: Floats) -> Floats:
        X = np.ascontiguousarray(X, np.float32)
        return self.value[_leaves(X, self.children_left, self.children_right, self.feature, self.threshold)]


def grow(X: Floats, Y: Floats, pruning: Pruning, max_features: int, rng: np.random.Generator) -> Nodes:
    """`Y` is (rows, targets). Each split tries `max_features` random columns, and more if none of them can split."""
    columns = np.ascontiguousarray(X.T, np.float32)
    columns += np.float32(0)  # -0.0 would sort before 0.0
    mean = Y.mean(axis=0)
    departures = np.ascontiguousarray(Y - mean)
    least_fall = pruning.min_impurity_decrease * Y.size
    least_rows = max(pruning.min_samples_split, 2 * pruning.min_samples_leaf)

    def best_split(rows: Ints) -> tuple[int, float]:
        order = np.arange(len(columns)) if max_features >= len(columns) else rng.permutation(len(columns))
        for first in range(0, len(order), max_features):
            tried = order[first : first + max_features]
            keys = np.empty((len(tried), len(rows)), np.int64)
            _fill_keys(columns.view(np.int32), tried, rows, keys)
            keys.sort(axis=1)
            fall, place, cut = _best_cut(keys, departures, pruning.min_samples_leaf)
            if place >= 0:
                beside = columns[tried[place], keys[place, cut - 1 : cut + 1] & _ROW_MASK]
                return (tried[place] if fall >= least_fall else LEAF), beside.mean(dtype=float)
        return LEAF, np.nan

    # Breadth first: the list grows as it is walked, so a node's number is its place in it.
    waiting: list[tuple[Ints, int]] = [(np.arange(len(X)), 0)]
    left, features, thresholds, values, sizes = [], [], [], [], []
    for node, (rows, depth) in enumerate(waiting):
        targets = Y[rows]
        can_split = depth < pruning.max_depth and len(rows) >= least_rows and (targets != targets[0]).any()
        feature, threshold = best_split(rows) if can_split else (LEAF, np.nan)
        left.append(LEAF if feature == LEAF else len(waiting))
        features.append(feature)
        thresholds.append(threshold)
        values.append(targets.mean(axis=0))
        sizes.append(len(rows))
        if feature != LEAF:
            goes_left = columns[feature, rows] <= np.float64(threshold)
            waiting += [(rows[goes_left], depth + 1), (rows[~goes_left], depth + 1)]
        waiting[node] = rows[:0].copy(), depth  # frees the rows
    right = np.where(np.equal(left, LEAF), LEAF, np.add(left, 1))
    return Nodes(
        np.array(left), right, np.array(features), np.array(thresholds), np.array(values), np.array(sizes), depth
    )


@kernel
def _fill_keys(bits: np.ndarray, tried: Ints, rows: Ints, keys: Ints) -> None:
    """Integers that sort as the float32 values in `bits` do, each with its row."""
    for place in range(len(tried)):
        column = bits[tried[place]]
        for i in range(len(rows)):
            value = np.int64(column[np.uint64(rows[i])])
            value ^= (value >> 63) & 0x7FFFFFFF  # negative floats count downwards
            keys[place, i] = (value << _ROW_BITS) | rows[i]


@kernel(fastmath={"reassoc", "contract"})
def _best_cut(keys: Ints, Y: Floats, least: int) -> tuple[float, int, int]:
    """The largest fall in squared error, the row of sorted `keys` that gives it or -1, and how many rows go left."""
    count, targets = keys.shape[1], Y.shape[1]
    mean, left = np.zeros(targets), np.zeros(targets)
    for i in range(count):
        for target in range(targets):
            mean[target] += Y[keys[0, i] & _ROW_MASK, target] / count
    best, best_place, best_cut = -1.0, -1, 0
    for place in range(len(keys)):
        line = keys[place]
        left[:] = 0
        lone = 0.0
        for cut in range(1, count - least + 1):
            row = np.uint64(line[cut - 1] & _ROW_MASK)
            if targets == 1:  # a sum that stays in a register is twice as fast
                lone += Y[row, 0] - mean[0]
                square = lone * lone
            else:
                square = 0.0
                for target in range(targets):
                    left[target] += Y[row, target] - mean[target]
                    square += left[target] * left[target]
            balance = cut * (count - cut)
            is_better = square * count > best * _BETTER * balance
            if is_better and cut >= least and line[cut - 1] >> _ROW_BITS != line[cut] >> _ROW_BITS:
                best, best_place, best_cut = square * count / balance, place, cut
    return best, best_place, best_cut


@kernel
def _leaves(X: np.ndarray, left: Ints, right: Ints, feature: Ints, threshold: Floats) -> Ints:
    leaves = np.empty(len(X), np.int64)
    for row in range(len(X)):
        node = 0
        while left[node] != LEAF:
            node = left[node] if X[row, feature[node]] <= threshold[node] else right[node]
        leaves[row] = node
    return leaves
