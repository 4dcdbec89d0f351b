"""The user's events and holiday calendar, and the days that each step covers."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from tsforecast.support.arrays import Ints
from tsforecast.time.axis import Axis
from tsforecast.time.calendars import weekday
from tsforecast.time.steps import Monthly

HOLIDAYS = "holidays"  # their name among the parts of a forecast
NO_OFFSET = np.iinfo(np.int64).min
LONGEST_STEP = 100  # in days; every year has all the holidays, so they only matter to quarters and shorter steps
_FRIDAY = 4
_LATE_IN_MONTH = 25  # a quarter that is dated on this day of a month, or later, ends with that month

# What `events=` takes: each name with its dates, or with (dates, steps before, steps after).
type Events = Mapping[str, Any]


class Event(NamedTuple):
    """Each occurrence runs from `first` to `last`, both included and increasing. Its effect reaches further."""

    name: str
    first: Ints
    last: Ints
    before: int = 0
    after: int = 0

    def offsets(self, positions: Ints) -> Ints:
        """How far each position is after the nearest occurrence: 0 within it, and NO_OFFSET out of reach of all."""
        far = np.iinfo(np.int64).max // 4
        coming = np.searchsorted(self.first, positions, "right")
        ahead = np.append(self.first, far)[coming] - positions
        since = np.maximum(positions - np.append(-far, self.last)[coming], 0)
        is_before = (ahead <= self.before) & ((ahead < since) | (since > self.after))
        return np.where(is_before, -ahead, np.where(since <= self.after, since, NO_OFFSET))


@dataclass(frozen=True, eq=False)
class SpecialDays:
    """The holidays and events of a panel. Events are in ticks.

    columns: the known covariates that stand for them, each with the name of its event, or HOLIDAYS.
    left_out: the events, or HOLIDAYS, that a forecast is to pretend will not happen.
    """

    calendar: str | None = None
    events: tuple[Event, ...] = ()
    columns: tuple[tuple[str, str], ...] = ()
    left_out: tuple[str, ...] = ()


def days_covered(axis: Axis, ticks: Ints) -> tuple[Ints, Ints]:
    """The first day of each step, and the day after its last, as day numbers.

    A month is the one in which it is dated. Weeks dated from Friday to Sunday end on their date, and other steps
    begin on theirs.
    """
    rule = axis.rule
    days = _dates(axis, ticks)
    if rule.days <= 1:
        return days, days + 1
    if isinstance(rule, Monthly):
        month = days.astype("M8[D]").astype("M8[M]")
        is_end = days - month.astype("M8[D]").astype(np.int64) + 1 >= _LATE_IN_MONTH
        first = month - np.where(is_end, rule.months - 1, 0).astype("m8[M]")
        following = first + np.timedelta64(rule.months, "M")
        return first.astype("M8[D]").astype(np.int64), following.astype("M8[D]").astype(np.int64)
    if rule.days == 7:
        first_day = np.where(weekday(days) >= _FRIDAY, days - 6, days)
        return first_day, first_day + 7
    return days, _dates(axis, ticks + 1)


def count_within(days: Ints, first: Ints, following: Ints) -> Ints:
    """How many of the sorted `days` each step covers."""
    return np.searchsorted(days, following) - np.searchsorted(days, first)


def distinct_ticks(ticks: Ints) -> tuple[Ints, Ints]:
    """Increasing ticks that include all the given ones, and the place of each among them."""
    low, high = int(ticks.min()), int(ticks.max())
    return (np.arange(low, high + 1), ticks - low) if high - low < ticks.size else np.unique(ticks, return_inverse=True)


def _dates(axis: Axis, ticks: Ints) -> Ints:
    return axis.local(ticks, np.zeros(len(ticks), np.int64)).astype("M8[D]").astype(np.int64)
