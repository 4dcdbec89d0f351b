"""The kinds of regular step. A rule splits an integer time stamp into a slot and a phase within the slot."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Literal

import numpy as np

from tsforecast.support.arrays import Ints

YEAR_DAYS = 365.25
LAST_DAY = 31  # as a day of the month, it stands for the last of any month


class Rule(ABC):
    """Numbers the steps of a time axis. `day` is the stamps in a day, or 0 if the times are not dates."""

    day: int

    @property
    @abstractmethod
    def days(self) -> float:
        """The average length of a step, or 0 if the times are not dates."""

    @abstractmethod
    def slots(self, stamps: Ints) -> Ints:
        """The number of the step in which each stamp lies."""

    @abstractmethod
    def phases(self, stamps: Ints, firsts: Ints) -> Ints:
        """One phase for each group of stamps that begins at `firsts`."""

    @abstractmethod
    def stamps(self, slots: Ints, phase: Ints) -> Ints:
        """The stamp that each slot has at this phase."""

    def slots_before(self, stamps: Ints, phase: Ints) -> Ints:
        """The slot whose own stamp is the latest at or before each stamp."""
        slots = self.slots(stamps)
        return slots - (self.stamps(slots, phase) > stamps)

    def nearest_slots(self, stamps: Ints, phase: Ints) -> Ints:
        slots = self.slots_before(stamps, phase)
        return slots + (self.stamps(slots + 1, phase) - stamps < stamps - self.stamps(slots, phase))


@dataclass(frozen=True)
class Fixed(Rule):
    """Steps of `size` stamps."""

    size: int
    day: int

    @property
    def days(self) -> float:
        return self.size / self.day if self.day else 0.0

    def slots(self, stamps: Ints) -> Ints:
        return stamps // self.size

    def phases(self, stamps: Ints, firsts: Ints) -> Ints:
        return stamps[firsts] % self.size

    def stamps(self, slots: Ints, phase: Ints) -> Ints:
        return slots * self.size + phase


@dataclass(frozen=True)
class Monthly(Rule):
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
        return month_of(stamps // self.day) // self.months

    def phases(self, stamps: Ints, firsts: Ints) -> Ints:
        date = stamps // self.day
        month = month_of(date)
        all_month_ends = np.logical_and.reduceat(date + 1 == first_day(month + 1), firsts)
        days_into_month = np.where(all_month_ends, LAST_DAY - 1, np.maximum.reduceat(date - first_day(month), firsts))
        days = month[firsts] % self.months * LAST_DAY + days_into_month
        return days * self.day + stamps[firsts] % self.day

    def stamps(self, slots: Ints, phase: Ints) -> Ints:
        days, time_of_day = np.divmod(phase, self.day)
        month = slots * self.months + days // LAST_DAY
        first, last = first_day(month), first_day(month + 1) - 1
        if self.weekday == "first":
            date = np.busday_offset(first.astype("M8[D]"), 0, "forward").astype(np.int64)
        elif self.weekday == "last":
            date = np.busday_offset(last.astype("M8[D]"), 0, "backward").astype(np.int64)
        else:
            date = np.minimum(first + days % LAST_DAY, last)
        return date * self.day + time_of_day


def month_of(dates: Ints) -> Ints:
    """From day numbers to month numbers. Both count from January 1970."""
    return dates.astype("M8[D]").astype("M8[M]").astype(np.int64)


def first_day(months: Ints) -> Ints:
    return months.astype("M8[M]").astype("M8[D]").astype(np.int64)
