"""A panel's rows side by side in a (rows, steps) block, NaN where there is no value, and statistics along them."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from tsforecast.core.panel import Panel
from tsforecast.support.arrays import Bools, Floats, Ints, ratio, run_starts

_BLOCK_CELLS = 60_000  # a block's arrays then stay in the processor's cache
_RARE_SHARE = 0.02
_TRIMMED_SHARE, _FEWEST_TRIMMED = 0.01, 2  # of the values at each end, which the usual range leaves out
_WILD_WIDTHS = 3  # a slipped decimal point lands further than this many usual ranges outside that range
_FEWEST_FOR_RANGE = 12  # values; fewer do not show what is usual


def cell_block(column: Floats, rows: Panel, steps: int, horizon: int) -> Floats:
    """(rows, steps + horizon): a known covariate in each row's last `steps` cells, and in the `horizon` after them."""
    cells = rows.stop[:, None] + np.arange(-steps, horizon)
    is_own = (cells >= rows.start[:, None]) & (cells < rows.bounds[rows.series + 1, None])
    return np.where(is_own, column.take(cells, mode="clip"), np.nan)


def tick_block(rows: Panel, steps: int, horizon: int) -> Ints:
    """(rows, steps + horizon): the ticks of those cells. Before a row's start, its first tick is repeated."""
    return rows.origin[:, None] + 1 + np.maximum(np.arange(-steps, horizon), -rows.lengths[:, None])


def blocks_by_tick(panel: Panel, steps: int) -> Iterator[tuple[Ints, Ints, Floats]]:
    """The rows' last `steps` cells, in blocks whose columns are times: the rows' positions, the ticks, the values."""
    origin, lengths = panel.origin, np.minimum(panel.lengths, steps)
    era = origin // steps  # rows of one era need at most twice `steps` columns
    order = np.lexsort((lengths, era))
    for same_era in np.split(order, run_starts(era[order])[1:]) if len(panel) else ():
        size = max(_BLOCK_CELLS // int(lengths[same_era].max()), 1)
        for chosen in np.split(same_era, range(size, len(same_era), size)):
            ticks = np.arange((origin - lengths)[chosen].min() + 1, origin[chosen].max() + 1)
            yield chosen, ticks, values_at(panel.take(chosen), ticks, steps)


def values_at(rows: Panel, ticks: Ints, steps: int) -> Floats:
    """(rows, ticks): the values among each row's last `steps` cells."""
    age = rows.origin[:, None] - ticks
    is_own = (age >= 0) & (age < np.minimum(rows.lengths, steps)[:, None])
    return np.where(is_own, rows.values.take(rows.stop[:, None] - 1 - age, mode="clip"), np.nan)


class MovingSum:
    """Sums over windows along the last axis, of values with no NaN."""

    def __init__(self, values: np.ndarray) -> None:
        self.totals = np.cumulative_sum(values, axis=-1, dtype=np.float64, include_initial=True)

    def between(self, first: int, last: int) -> Floats:
        """From `first` to `last` steps after each step, both included."""
        return self._until(last + 1) - self._until(first)

    def _until(self, shift: int) -> Floats:
        size = self.totals.shape[-1] - 1
        inside = self.totals[..., max(shift, 0) : max(size + shift, 0)]
        edge = self.totals[..., :1] if shift < 0 else self.totals[..., -1:]
        outside = np.broadcast_to(edge, (*edge.shape[:-1], size - inside.shape[-1]))
        return np.concatenate([outside, inside] if shift < 0 else [inside, outside], axis=-1)


class MovingMean:
    """Means of the values seen in windows along the last axis."""

    def __init__(self, values: Floats) -> None:
        self.sums, self.counts = MovingSum(zero_filled(values)), MovingSum(~np.isnan(values))

    def between(self, first: int, last: int) -> Floats:
        """From `first` to `last` steps after each step, both included. NaN where that window holds no value."""
        with np.errstate(invalid="ignore"):
            return self.sums.between(first, last) / self.counts.between(first, last)


class Range(NamedTuple):
    """The usual range of each row's values. Both ends are (..., rows), and infinite where no range is known."""

    low: Floats
    high: Floats

    @classmethod
    def of(cls, values: Floats) -> Range:
        ordered = np.sort(values, axis=-1)  # NaN sorts last
        count = (~np.isnan(values)).sum(-1)
        trimmed = np.maximum((_TRIMMED_SHARE * count).astype(int), _FEWEST_TRIMMED)
        places = np.stack([trimmed, count - 1 - trimmed], axis=-1).clip(0, values.shape[-1] - 1)
        low, high = np.moveaxis(np.take_along_axis(ordered, places, -1), -1, 0)
        is_known = (count >= _FEWEST_FOR_RANGE) & (high > low)  # rare spikes over a constant are no mistakes
        return cls(np.where(is_known, low, -np.inf), np.where(is_known, high, np.inf))

    def wild(self, values: Floats) -> Bools:
        """Values far outside the range whose neighbours are not. A lasting change is never wild."""
        margin = _WILD_WIDTHS * (self.high - self.low)
        far = (values > (self.high + margin)[..., None]) | (values < (self.low - margin)[..., None])
        lone = far.copy()
        lone[..., 1:] &= ~far[..., :-1]
        lone[..., :-1] &= ~far[..., 1:]
        return lone

    def tamed(self, values: Floats) -> Floats:
        """With each wild value moved to the nearer end of the range."""
        return np.where(self.wild(values), values.clip(self.low[..., None], self.high[..., None]), values)


def sums_by_place(values: Floats, places: Ints, n_places: int) -> Floats:
    """(rows, n_places): each row's sum over the steps at each place. `values` has no NaN."""
    bins = np.arange(len(values))[:, None] * n_places + places
    return np.bincount(bins.ravel(), values.ravel(), len(values) * n_places).reshape(len(values), n_places)


def crosses_zero(values: Floats) -> Bools:
    """Whether each row is often negative, so that ratios mean nothing. Sales with a rare refund are not."""
    return (values < 0).sum(-1) > _RARE_SHARE * (~np.isnan(values)).sum(-1)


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
