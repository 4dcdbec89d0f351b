"""Array type names and the few ragged-array idioms used throughout."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Bools = NDArray[np.bool_]


def ranges(first: Ints, lengths: Ints) -> Ints:
    """Concatenate `arange(first[i], first[i] + lengths[i])` over i."""
    ends = np.cumsum(lengths)
    return np.arange(ends[-1] if len(ends) else 0) + np.repeat(first - (ends - lengths), lengths)


def run_starts(labels: np.ndarray) -> Ints:
    """The positions where a run of equal labels begins."""
    changes = np.ones(len(labels), bool)
    changes[1:] = labels[1:] != labels[:-1]
    return np.flatnonzero(changes)


def spread(total: int, most: int) -> Ints:
    """At most `most` of the positions 0 to total - 1, evenly spread and including both ends."""
    return np.arange(total) if total <= most else np.linspace(0, total - 1, most).round().astype(np.int64)


def ratio(top: np.ndarray | float, bottom: np.ndarray | float, otherwise: float = np.nan) -> Floats:
    """`top / bottom`, with `otherwise` where the divisor is zero or NaN."""
    result = np.full(np.broadcast(top, bottom).shape, otherwise)
    return np.divide(top, bottom, out=result, where=np.abs(bottom) > 0)


def finite_mean(values: np.ndarray, axis: int | None = None) -> Floats:
    """The mean of the values that are not NaN; NaN, with no warning, where there are none."""
    present = ~np.isnan(values)
    if values.size and present.all():
        return np.asarray(values.mean(axis, np.float64))
    return ratio(np.where(present, values, 0.0).sum(axis), present.sum(axis))
