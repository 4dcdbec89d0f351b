"""The range that a series keeps to: a floor, a ceiling, and a meter's habit of never falling."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from tsforecast.core.contract import Traits
from tsforecast.core.distribution import ALL, Distribution
from tsforecast.core.panel import Panel
from tsforecast.support.arrays import Bools, Floats

type Bound = float | Literal["auto"] | None

_CEILINGS = (100.0, 1.0)  # of percentages and of shares
_FEWEST_TOUCHES = 5  # values this close to a ceiling, with none past it, are unlikely to be chance
_TOUCH = 0.1  # that closeness, in mean changes from step to step: far less than the reach of an ordinary tail
_TOUCH_STEPS = 2_000  # how far back touches are counted
_FEWEST_RISES = 20  # with no fall among so many, the series is taken for a meter or a running total


class Bounds(NamedTuple):
    """For each row: the least and greatest value allowed, and whether it only ever rises."""

    low: Floats
    high: Floats
    rising: Bools

    @classmethod
    def of(cls, rows: Panel, floor: Bound, ceiling: Bound, traits: Traits) -> Bounds:
        """Each row is judged by its own history. The textbook models keep their answers for a rising series."""
        low, high, rising = np.full(len(rows), -np.inf), np.full(len(rows), np.inf), np.zeros(len(rows), bool)
        if traits.bounded and "auto" in (floor, ceiling):
            moments = rows.moments()
            if floor == "auto":
                low[moments.low >= 0] = 0.0
                if traits.spread == "own":
                    rising = _never_falls(rows, rows.last() == moments.high)
                    low[rising] = moments.high[rising]
            for limit in _CEILINGS if ceiling == "auto" else ():
                margin = np.where((moments.low >= 0) & (moments.high <= limit), _TOUCH * moments.absolute_change, 0.0)
                high[_presses_against(rows, limit - margin, (margin > 0) & (moments.high >= limit - margin))] = limit
        # A number that the caller gave overrules what was inferred for the other side.
        if floor not in ("auto", None):
            low[:] = floor
            high[high <= low] = np.inf
        if ceiling not in ("auto", None):
            high[:] = ceiling
            low = np.minimum(low, high)
        return cls(low, high, rising)

    def hold(self, values: Floats, rows: slice = ALL) -> Floats:
        """(rows, horizon, ...) values, brought within the bounds."""
        by_row = (-1,) + (1,) * (values.ndim - 1)
        held = np.maximum(values, self.low[rows].reshape(by_row))
        if np.isfinite(self.high[rows]).any():
            np.minimum(held, self.high[rows].reshape(by_row), out=held)
        if (rising := self.rising[rows]).any():
            held[rising] = np.maximum.accumulate(held[rising], axis=1)
        return held


@dataclass(frozen=True, eq=False)
class Bounded(Distribution):
    """The first steps of `inner`, as many as `point` has, within `bounds`."""

    inner: Distribution
    bounds: Bounds

    def quantiles(self, probabilities: Floats, rows: slice = ALL) -> Floats:
        return self.bounds.hold(self.inner.quantiles(probabilities, rows)[:, : self.point.shape[1]], rows)

    def mean(self) -> Floats:
        return self.bounds.hold(self.inner.mean()[:, : self.point.shape[1]])

    def paths(self, scores: Floats, rows: slice = ALL) -> Floats:
        # Interpolating before the bounds are applied leaves the right share of paths exactly on them.
        if self.inner.point.shape == self.point.shape:
            return self.bounds.hold(self.inner.paths(scores, rows), rows)
        padding = (0, 0), (0, self.inner.point.shape[1] - self.point.shape[1]), (0, 0)
        return self.bounds.hold(self.inner.paths(np.pad(scores, padding), rows)[:, : self.point.shape[1]], rows)


def _never_falls(rows: Panel, candidates: Bools) -> Bools:
    if not candidates.any():
        return candidates
    changes = np.diff(rows.filled().values, prepend=np.nan)
    rises, falls = (np.append(0, np.cumsum(moved)) for moved in (changes > 0, changes < 0))
    first = rows.start + 1
    return (falls[rows.stop] == falls[first]) & (rises[rows.stop] - rises[first] >= _FEWEST_RISES)


def _presses_against(rows: Panel, thresholds: Floats, candidates: Bools) -> Bools:
    presses, positions = np.zeros(len(rows), bool), np.flatnonzero(candidates)
    depth = min(int(rows.lengths[positions].max(initial=0)), _TOUCH_STEPS)
    for first in range(0, len(positions), 1_000):
        chunk = positions[first : first + 1_000]
        presses[chunk] = (rows.take(chunk).tail(depth) >= thresholds[chunk, None]).sum(axis=1) >= _FEWEST_TOUCHES
    return presses
