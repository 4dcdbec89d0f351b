"""Statistics along the rows of a (series, steps) array. Rows end together, and are NaN where they have no value."""

import numpy as np

from tsforecast.models.pretrained.layout import Singles
from tsforecast.support.arrays import Bools

TINY = 1e-12  # keeps a mean of no values at 0


def zero_filled(values: np.ndarray) -> np.ndarray:
    return np.where(np.isnan(values), 0, values)


def mean(values: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
    """The weighted mean of the values seen along the last axis, or 0 if there are none."""
    seen = ~np.isnan(values)
    if weights is None:
        weights = np.ones(values.shape[-1], values.dtype)
    return np.where(seen, values, 0) @ weights / (seen.astype(values.dtype) @ weights + TINY)


def quantile(values: np.ndarray, probability: float) -> np.ndarray:
    """A quantile of the values seen along the last axis, or NaN if there are none."""
    ordered = np.sort(values, axis=-1)  # NaN sorts last
    position = probability * np.maximum((~np.isnan(values)).sum(-1, keepdims=True) - 1, 0)
    below = np.take_along_axis(ordered, np.floor(position).astype(int), -1)
    above = np.take_along_axis(ordered, np.ceil(position).astype(int), -1)
    return (below + (above - below) * (position % 1).astype(values.dtype))[..., 0]


def recency(steps: int, memory: float) -> Singles:
    """Weights that fall by a factor of e with each `memory` steps before the last."""
    oldest = 20  # memories; smaller weights would be slow to multiply in single precision
    return np.exp(-np.minimum(np.arange(steps)[::-1] / memory, oldest)).astype(np.float32)


def lagged(values: np.ndarray, lag: int) -> np.ndarray:
    """The values `lag` steps earlier, or later if it is negative, with NaN past either end."""
    result = np.full_like(values, np.nan)
    if lag > 0:
        result[..., lag:] = values[..., :-lag]
    elif lag < 0:
        result[..., :lag] = values[..., -lag:]
    return result


def has_gaps(seen: Bools) -> bool:
    return bool((seen[:, :-1] & ~seen[:, 1:]).any())


def packed(values: np.ndarray) -> np.ndarray:
    """Each row's values with the gaps between them closed."""
    seen = ~np.isnan(values)
    if not has_gaps(seen):
        return values
    return np.take_along_axis(values, np.argsort(seen, axis=1, stable=True), 1)


def forward_filled(values: np.ndarray) -> np.ndarray:
    """Each gap takes the value before it."""
    seen = ~np.isnan(values)
    if not has_gaps(seen):
        return values
    return np.take_along_axis(values, np.maximum.accumulate(seen * np.arange(values.shape[1]), axis=1), 1)


def trailing_sums(values: np.ndarray, width: int) -> Singles:
    """The sum of the `width` steps that end at each step."""
    sums = np.cumsum(values, axis=1, dtype=np.float64)
    sums[:, width:] = sums[:, width:] - sums[:, :-width]
    return sums.astype(np.float32)


def centred_mean(values: Singles, width: int) -> Singles:
    """A centred moving mean. Near the ends, where the window stops moving, it goes on along its latest slope."""
    seen = ~np.isnan(values)
    means = trailing_sums(np.where(seen, values, 0), width) / (trailing_sums(seen, width) + TINY)
    last = values.shape[1] - 1
    first = np.minimum(seen.argmax(1)[:, None] + width - 1, last)
    wanted = np.arange(last + 1) + width // 2

    def at(steps: np.ndarray) -> Singles:
        return np.take_along_axis(means, steps, 1)

    apart = np.minimum(last - first, width)
    run = np.maximum(apart, width / 2).astype(np.float32)  # a slope over few steps is noisy, so it is shrunk
    opening_slope = (at(first + apart) - at(first)) / run
    closing_slope = (means[:, -1:] - at(last - apart)) / run
    before = np.clip(first - wanted, 0, width).astype(np.float32)
    after = np.maximum(wanted - last, 0).astype(np.float32)
    return at(np.clip(wanted, first, last)) - before * opening_slope + after * closing_slope


def slope(values: Singles, weights: Singles) -> Singles:
    """The slope of a weighted least-squares line through each row, for each step."""
    weights = weights * ~np.isnan(values)
    time = np.arange(1 - values.shape[1], 1, dtype=np.float32)
    time = time - (weights @ time / (weights.sum(1) + TINY))[:, None]
    return np.vecdot(weights * time, zero_filled(values)) / (np.vecdot(weights * time, time) + 1e-3)
