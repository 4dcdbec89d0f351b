"""What a kind of series is asked for, and what it answers."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from tsforecast.models.pretrained.layout import Calendar

YEAR_DAYS = 365.25


@dataclass(frozen=True)
class Setting:
    """`size` steps are wanted, of which about `history` will be shown. An undated series has a step all the same."""

    calendar: Calendar
    step_days: float
    size: int
    history: int

    @property
    def is_slow(self):
        """Data by the week or longer trends more, and reverts less."""
        return self.step_days >= 7

    @property
    def year(self):
        """Steps in a year."""
        return YEAR_DAYS / self.step_days

    @property
    def day(self):
        """Steps in a day."""
        return 1 / self.step_days


@dataclass
class Process:
    """The expected values are `link(season + rest)`, to which known drivers of about `effect` may be added."""

    season: np.ndarray
    rest: np.ndarray
    link: Callable
    effect: float
    observe: Callable | None = None  # draws values about their expectation
    drivers: np.ndarray | None = None  # a kind's own drivers, which act whether or not a guide knows them
