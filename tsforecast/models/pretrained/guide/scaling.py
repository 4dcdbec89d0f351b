"""Put the target and the covariates of unlike series on one scale, and keep mistyped values out of it."""

from typing import NamedTuple

import numpy as np

from tsforecast.features.blocks import row_mean
from tsforecast.support.arrays import Bools, Floats, ratio

# The target's forms, from effects that add to effects that multiply. The last is a logarithm that allows zeros.
FORMS = ("raw", "square root", "logarithm")
_LOG_KNEE = 0.2  # of the series' mean size; below it the logarithm turns into a straight line
_TRIMMED_SHARE, _FEWEST_TRIMMED = 0.01, 2  # of the values at each end, which the usual range leaves out
_WILD_WIDTHS = 3  # a slipped decimal point lands further than this many usual ranges outside that range
_FEWEST_FOR_RANGE = 12  # values; fewer do not show what is usual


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


def to_form(relative: Floats, form: str) -> Floats:
    """`relative` is the target over its mean size."""
    if form == "logarithm":
        return np.arcsinh(relative / _LOG_KNEE)
    return np.sign(relative) * np.sqrt(np.abs(relative)) if form == "square root" else relative


def from_form(values: Floats, form: str) -> Floats:
    if form == "logarithm":
        return _LOG_KNEE * np.sinh(values.clip(-30, 30))  # far past any real effect, and short of an overflow
    return values * np.abs(values) if form == "square root" else values


def size_and_deviation(values: Floats) -> tuple[Floats, Floats]:
    """Each row's root mean square, and its standard deviation over that."""
    size = np.sqrt(row_mean(values**2))
    return size, ratio(np.sqrt(row_mean((values - row_mean(values)[..., None]) ** 2)), size, 0.0)
