"""A panel's rows side by side in a (rows, steps) block, NaN where there is no value, and statistics along them."""

import numpy as np

from tsforecast.core.panel import Panel
from tsforecast.support.arrays import Floats, Ints, ratio


def cell_block(column: Floats, rows: Panel, steps: int, horizon: int) -> Floats:
    """(rows, steps + horizon): a known covariate in each row's last `steps` cells, and in the `horizon` after them."""
    cells = rows.stop[:, None] + np.arange(-steps, horizon)
    is_own = (cells >= rows.start[:, None]) & (cells < rows.bounds[rows.series + 1, None])
    return np.where(is_own, column.take(cells, mode="clip"), np.nan)


def tick_block(rows: Panel, steps: int, horizon: int) -> Ints:
    """(rows, steps + horizon): the ticks of those cells. Before a row's start, its first tick is repeated."""
    return rows.origin[:, None] + 1 + np.maximum(np.arange(-steps, horizon), -rows.lengths[:, None])


class MovingMean:
    """Means of the values seen in windows along the last axis."""

    def __init__(self, values: Floats) -> None:
        seen = ~np.isnan(values)
        self.sums = np.cumulative_sum(np.where(seen, values, 0.0), axis=-1, include_initial=True)
        self.counts = np.cumulative_sum(seen, axis=-1, dtype=np.int32, include_initial=True)

    def between(self, first: int, last: int) -> Floats:
        """From `first` to `last` steps after each step, both included. NaN where that window holds no value."""
        size = self.sums.shape[-1] - 1
        low, high = (np.clip(np.arange(size) + shift, 0, size) for shift in (first, last + 1))
        sums, counts = (total.take(high, -1) - total.take(low, -1) for total in (self.sums, self.counts))
        with np.errstate(invalid="ignore"):
            return sums / counts


def row_mean(values: Floats) -> Floats:
    """The mean of the values seen along the last axis, or 0 if there are none."""
    seen = ~np.isnan(values)
    return ratio(np.where(seen, values, 0.0).sum(-1), seen.sum(-1), 0.0)


def row_median(values: Floats) -> Floats:
    """The median of the values seen along the last axis, or NaN if there are none."""
    ordered = np.sort(values, axis=-1)  # NaN sorts last
    count = (~np.isnan(values)).sum(-1, keepdims=True)
    below, above = (np.take_along_axis(ordered, place, -1) for place in (np.maximum(count - 1, 0) // 2, count // 2))
    return (below + above)[..., 0] / 2


def zero_filled(values: Floats) -> Floats:
    return np.where(np.isnan(values), 0, values)
