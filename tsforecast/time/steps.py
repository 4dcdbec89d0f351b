"""The kinds of regular step. A rule splits an integer time stamp into a slot and a phase within the slot."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from tsforecast.support.arrays import Ints
from tsforecast.time.calendars import weekday

YEAR_DAYS = 365.25
_FIRST_MONDAY = -3  # in days from 1970-01-01


@dataclass(frozen=True)
class Fixed:
    """Steps of `size` units. `day` is the units in a day, or 0 for plain numbers."""

    size: int
    day: int

    @property
    def days(self) -> float:
        return self.size / self.day if self.day else 0.0

    def slots(self, stamps: Ints) -> Ints:
        return stamps // self.size

    def phases(self, stamps: Ints, firsts: Ints) -> Ints:
        """One phase for each group of stamps that begins at `firsts`."""
        return stamps[firsts] % self.size

    def stamps(self, slots: Ints, phase: Ints) -> Ints:
        return slots * self.size + phase


@dataclass(frozen=True)
class Weekly(Fixed):
    """Weeks from Monday to Sunday, dated on one weekday but for the few that a holiday moves to another."""

    def slots(self, stamps: Ints) -> Ints:
        return super().slots(stamps - _FIRST_MONDAY * self.day)

    def phases(self, stamps: Ints, firsts: Ints) -> Ints:
        distinct, counts = np.unique((stamps - _FIRST_MONDAY * self.day) % self.size, return_counts=True)
        return np.full(len(firsts), distinct[counts.argmax()] + _FIRST_MONDAY * self.day)

    def suits(self, stamps: Ints) -> bool:
        usual = self.stamps(self.slots(stamps), self.phases(stamps, np.zeros(1, np.int64)))
        return bool(np.mean(usual == stamps) >= 0.75 and (weekday(stamps // self.day) < 5).all())


@dataclass(frozen=True)
class Monthly:
    """Steps of whole months, on a day of the month (the last, in shorter months) or on the first or last weekday.

    A phase packs the month within the step, the day of the month and the time of day.
    """

    months: int
    day: int
    weekday: Literal["first", "last"] | None = None

    @property
    def days(self) -> float:
        return self.months * YEAR_DAYS / 12

    def slots(self, stamps: Ints) -> Ints:
        return self.month_numbers(stamps) // self.months

    def month_numbers(self, stamps: Ints) -> Ints:
        return (stamps // self.day).astype("M8[D]").astype("M8[M]").astype(np.int64)

    def phases(self, stamps: Ints, firsts: Ints) -> Ints:
        month = self.month_numbers(stamps)
        date = stamps // self.day
        all_month_ends = np.logical_and.reduceat(date + 1 == _first_day(month + 1), firsts)
        day_of_month = np.where(all_month_ends, 30, np.maximum.reduceat(date - _first_day(month), firsts))
        return (month[firsts] % self.months * 31 + day_of_month) * self.day + stamps[firsts] % self.day

    def stamps(self, slots: Ints, phase: Ints) -> Ints:
        days, time_of_day = np.divmod(phase, self.day)
        month = slots * self.months + days // 31
        first, last = _first_day(month), _first_day(month + 1) - 1
        if self.weekday == "first":
            date = np.busday_offset(first.astype("M8[D]"), 0, "forward").astype(np.int64)
        elif self.weekday == "last":
            date = np.busday_offset(last.astype("M8[D]"), 0, "backward").astype(np.int64)
        else:
            date = np.minimum(first + days % 31, last)
        return date * self.day + time_of_day


Rule = Fixed | Monthly


def _first_day(month: Ints) -> Ints:
    return month.astype("M8[M]").astype("M8[D]").astype(np.int64)
