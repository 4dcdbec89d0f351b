"""The sizes on which the inputs, the network and its trainer agree. Changing one needs new weights."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

type Singles = NDArray[Any]  # of single precision, which NumPy's type stubs lose track of

QUANTILES = (0.01, 0.025, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.975, 0.99)
MEDIAN = QUANTILES.index(0.5)

# Steps in each token. Tokens grow with their distance from the origin, so that a short series costs few of them.
PAST_PATCHES = (64,) * 9 + (32, 16, 16)
FUTURE_PATCHES = (16, 16) + (32,) * 11
PAST = sum(PAST_PATCHES)
FUTURE = sum(FUTURE_PATCHES)

REACH = 4096  # the most steps of history that are read: 11 years of days, or two weeks of five-minute steps
WINDOW = 1024  # the latest steps, on which experts are scored and autoregressions are fitted


class Calendar(NamedTuple):
    """Two periods that a series may have, or 0 for none, and its step in days, or 0 if it has no dates."""

    short: float = 0.0
    long: float = 0.0
    step_days: float = 0.0

    @property
    def is_nested(self) -> bool:
        """Whether the long period holds a whole number of short ones, as a week holds days."""
        return self.short > 0 and self.long > 0 and self.long % self.short == 0

    @property
    def span(self) -> int:
        """The number of steps whose mean is a level free of the short season."""
        return max(round(self.short), 4)


def past_patches(length: int) -> tuple[int, ...]:
    """The fewest of the latest patches that hold `length` steps, or all of them."""
    needed = np.searchsorted(np.cumsum(PAST_PATCHES[::-1]), length) + 1
    return PAST_PATCHES[-needed:]


def future_patches(horizon: int) -> tuple[int, ...]:
    """The fewest of the first patches that hold `horizon` steps."""
    return FUTURE_PATCHES[: np.searchsorted(np.cumsum(FUTURE_PATCHES), horizon) + 1]
