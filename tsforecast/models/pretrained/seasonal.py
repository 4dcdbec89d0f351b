"""Estimates of a season at every step, past and future, from the same phase of other cycles."""

from functools import lru_cache

import numpy as np

from tsforecast.models.pretrained import rows
from tsforecast.models.pretrained.layout import Singles

KINDS = 9  # how many estimates `seasonal_components` makes
STEADY = 2  # which of them averages many cycles
_LEAD_IN = 32  # cycles read before the first step that is estimated; older ones have no weight to speak of
# The weight of a cycle, relative to one a cycle nearer.
FAST, MEDIUM, SLOW = 0.55, 0.8, 0.93
_LEAST_WEIGHT = 1e-6  # so that a distant cycle stands in where the near ones have gaps
# Smoothed seasons keep the possible number of harmonics to these powers: 3, 10 and 50 for a year of days.
_HARMONIC_POWERS = (0.2, 0.45, 0.75)
_MEDIAN_CYCLES = 5  # enough to outvote two odd cycles


class Cycles:
    """Folds the last steps of rows into (series, phase, cycle), and unfolds estimates back into steps.

    The period need not be whole. Estimates have one more cycle, which stands for all future ones, and they unfold
    into the last `window` steps of the history, followed by `horizon` more.
    """

    def __init__(self, period: float, length: int, window: int, horizon: int) -> None:
        self._is_fractional = period % 1 > 0  # then a cycle's last phase may be the next one's first step
        self.count = int(np.ceil((min(length, window + _LEAD_IN * period) + self._is_fractional) / period))
        self.phases = int(np.ceil(period))
        starts = np.round(np.arange(-self.count, horizon / period + 1) * period).astype(int)
        cells = length + starts[: self.count] + np.arange(self.phases)[:, None]
        self._outside = (cells < 0) | (cells >= length)
        self._cells = cells.clip(0, length - 1)
        steps = np.arange(-window, horizon)
        cycle = np.searchsorted(starts, steps, "right") - 1
        self._places = (steps - starts[cycle]) * (self.count + 1) + np.minimum(cycle, self.count)
        self.future_phases = (steps - starts[cycle])[window:]

    def fold(self, values: Singles) -> Singles:
        folded = values.take(self._cells, axis=1)
        folded[:, self._outside] = np.nan
        return folded

    def unfold(self, estimates: Singles) -> Singles:
        return estimates.reshape(len(estimates), -1).take(self._places, axis=1)

    def total(self, folded: Singles, decay: float | None) -> Singles:
        """For each cycle, the weighted sum of the others. With no `decay`, only the one before counts."""
        return (folded.reshape(-1, self.count) @ _weights(self.count, decay)).reshape(*folded.shape[:2], -1)

    def average(self, folded: Singles, weights: Singles, decay: float | None) -> Singles:
        return self.total(folded, decay) / (self.total(weights, decay) + rows.TINY)

    def future_mean(self, values: Singles, decay: float) -> Singles:
        """(series, horizon): the mean at each future step's phase. A year of days or weeks is smoothed."""
        means = rows.mean(self.fold(values), _weights(self.count, decay)[:, -1])
        if self._is_fractional:
            basis = _harmonics(self.phases)[0]
            means = means.mean(1, keepdims=True) + means @ basis @ basis.T
        return means[:, self.future_phases]

    def future_median(self, values: Singles) -> Singles:
        """(series, horizon): the median of the latest cycles at each future step's phase, or NaN."""
        return rows.quantile(self.fold(values)[..., -_MEDIAN_CYCLES:], 0.5)[:, self.future_phases]


def seasonal_components(departures: Singles, heights: Singles, cycles: Cycles, window: int) -> Singles:
    """(series, KINDS, window + horizon): estimates of the departures from the level. None uses the step's own cycle.

    `heights` are the level's distance from zero, for seasons that grow with it.
    """
    folded = cycles.fold(departures)
    seen = (~np.isnan(folded)).astype(np.float32)
    folded = rows.zero_filled(folded)
    latest, fast, slow = (cycles.average(folded, seen, decay) for decay in (None, FAST, SLOW))

    misses = np.abs(folded - slow[..., :-1]) * seen
    usual_miss = misses.sum((1, 2), keepdims=True) / (seen.sum((1, 2), keepdims=True) + 1) + 1e-4
    trust = seen / (1 + (misses / usual_miss) ** 2)
    robust = cycles.average(folded * trust, trust, MEDIUM)

    smoothed = [basis @ (basis.T @ slow) for basis in _harmonics(cycles.phases)]
    components = [cycles.unfold(estimate) for estimate in (latest, fast, slow, robust, *smoothed)]

    folded_heights = rows.zero_filled(cycles.fold(heights)) * seen
    steps = np.minimum(np.arange(components[0].shape[1]) - window, -1)
    for decay in (FAST, SLOW):
        share = cycles.unfold(cycles.average(folded, folded_heights, decay)).clip(-1, cycles.phases)
        components.append(share * heights[:, steps])
    return np.stack(components, axis=1)


@lru_cache(maxsize=64)
def _weights(count: int, decay: float | None) -> Singles:
    """(cycle, cycle + 1): the weight of each cycle in the estimate of each other one."""
    age = np.arange(count + 1) - np.arange(count)[:, None]
    weights = np.where(age > 0, 0.01 ** np.abs(age - 1.0), 0) if decay is None else decay ** np.abs(age)
    return np.where(age == 0, 0, np.maximum(weights, _LEAST_WEIGHT)).astype(np.float32)


@lru_cache(maxsize=8)
def _harmonics(phases: int) -> list[Singles]:
    """Orthonormal bases (phase, wave) of the smoothest shapes."""
    bases = []
    for power in _HARMONIC_POWERS:
        count = max(min(round((phases / 2) ** power), (phases - 1) // 2), 0)
        angles = 2 * np.pi / phases * np.outer(np.arange(phases), np.arange(1, count + 1))
        bases.append((np.hstack([np.cos(angles), np.sin(angles)]) * np.sqrt(2 / phases)).astype(np.float32))
    return bases
