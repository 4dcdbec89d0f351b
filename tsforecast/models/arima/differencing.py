"""How often a series must be differenced. Likelihoods cannot say, since differencing changes the data they describe."""

import numpy as np

from tsforecast.support.arrays import Floats
from tsforecast.support.compiled import kernel


def difference(values: Floats, lag: int, times: int) -> Floats:
    """Along the last axis, which shrinks."""
    for _ in range(times):
        values = values[..., lag:] - values[..., :-lag]
    return values


@kernel
def kpss(values: Floats) -> float:
    """The statistic of Kwiatkowski et al. (1992) against a stable level, with gaps closed up. 0 for a constant."""
    centred, size, total = np.empty(len(values)), 0, 0.0
    for value in values:
        if not np.isnan(value):
            centred[size] = value
            size += 1
            total += value
    lags = int(3 * np.sqrt(size) / 13)  # the short truncation lag of Hyndman and Khandakar's (2008) procedure
    running = squares = variance = 0.0
    for t in range(size):
        centred[t] -= total / size
        running += centred[t]
        squares += running**2
        for lag in range(min(lags, t) + 1):
            variance += (2 * (1 - lag / (lags + 1)) if lag else 1.0) * centred[t] * centred[t - lag]
    return squares / (size * variance) if variance > 1e-14 * size else 0.0


@kernel
def seasonal_strength(values: Floats, period: int) -> float:
    """The share of the variance about a centred moving average that a fixed seasonal pattern explains.

    Adjusted for the pattern's degrees of freedom, so that noise scores about 0 however few cycles there are.
    """
    sums, counts, half = np.zeros(period), np.zeros(period), period // 2
    total = squares = seen = 0.0
    for t in range(half, len(values) - half):
        level = weight = 0.0
        for j in range(-half, half + 1):
            if not np.isnan(values[t + j]):
                share = 0.5 if 2 * abs(j) == period else 1.0
                level, weight = level + share * values[t + j], weight + share
        rest = values[t] - level / weight
        if not np.isnan(rest):
            sums[t % period] += rest
            counts[t % period] += 1
            total, squares, seen = total + rest, squares + rest**2, seen + 1
    within = squares
    for position in range(period):
        within -= sums[position] ** 2 / max(counts[position], 1.0)
    spread = squares - total**2 / seen
    return 1 - within / (seen - period) / (spread / (seen - 1)) if seen > period + 2 and spread > 1e-14 * seen else 0.0
