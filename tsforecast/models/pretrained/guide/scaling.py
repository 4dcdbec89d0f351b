"""Put the target and the covariates of unlike series on one scale."""

import numpy as np

from tsforecast.features.blocks import row_mean
from tsforecast.support.arrays import Floats, ratio

# The target's forms, from effects that add to effects that multiply. The last is a logarithm that allows zeros.
FORMS = ("raw", "square root", "logarithm")
_LOG_KNEE = 0.2  # of the series' mean size; below it the logarithm turns into a straight line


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
