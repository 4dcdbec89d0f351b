"""Steps of uneven length that come round each year: twice a month, fiscal periods, and weeks from 1 January."""

from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product

import numpy as np

from tsforecast.support.arrays import Ints
from tsforecast.time.steps import LAST_DAY, YEAR_DAYS, Rule, first_day, month_of

# The weeks in each period of a 52-week year: months of three kinds, 13 equal periods, quarters, and the year itself.
_FISCAL_PATTERNS = ((4, 4, 5) * 4, (4, 5, 4) * 4, (5, 4, 4) * 4, (4,) * 13, (13,) * 4, (52,))
# Days from the first of a month to a fiscal year's earliest date. Years usually end on the last Saturday (say) of a
# month or on the one nearest its end, and are dated on that day or the next; those come first.
_FISCAL_ANCHORS = tuple(dict.fromkeys([-7, -4, -6, -3, 0, *range(-15, 16)]))
_FEWEST_FISCAL_DATES = 7  # fewer dates on one weekday fit some pattern by chance
_LONGEST_STEP_FROM_NEW_YEAR = 16  # days; satellite composites have it


class Uneven(Rule):
    """A rule that is given by the date of each slot. The phase is the time of day."""

    @property
    @abstractmethod
    def per_year(self) -> int: ...

    @property
    @abstractmethod
    def name(self) -> str:
        """The step in words."""

    @abstractmethod
    def dates(self, slots: Ints) -> Ints:
        """Day numbers. Slot 0 lies within a year or two of 1970."""

    @property
    def days(self) -> float:
        return YEAR_DAYS / self.per_year

    def slots(self, stamps: Ints) -> Ints:
        dates = stamps // self.day
        first_year, last_year = dates.min() // 366, dates.max() // 364
        margin = 3 + abs(first_year) // 100 + abs(last_year) // 100  # years have from 364 to 366 days
        listed = np.arange((first_year - margin) * self.per_year, (last_year + margin) * self.per_year)
        return listed[np.searchsorted(self.dates(listed), dates, "right") - 1]

    def phases(self, stamps: Ints, firsts: Ints) -> Ints:
        return stamps[firsts] % self.day

    def stamps(self, slots: Ints, phase: Ints) -> Ints:
        return self.dates(slots) * self.day + phase

    def holds(self, dates: Ints) -> bool:
        return bool((self.dates(self.slots(dates * self.day)) == dates).all())


@dataclass(frozen=True)
class DaysOfMonth(Uneven):
    """The same two or three days of each month, such as the 15th and the last."""

    days_of_month: tuple[int, ...]
    day: int

    @property
    def per_year(self) -> int:
        return 12 * len(self.days_of_month)

    @property
    def name(self) -> str:
        return "half a month" if len(self.days_of_month) == 2 else "a third of a month"

    def dates(self, slots: Ints) -> Ints:
        month, position = np.divmod(slots, len(self.days_of_month))
        return np.minimum(first_day(month) + np.take(self.days_of_month, position), first_day(month + 1)) - 1


@dataclass(frozen=True)
class FromNewYear(Uneven):
    """A step every `length` days that starts afresh on 1 January, so that a year's last step is shorter or longer."""

    length: int
    count: int
    day: int

    @property
    def per_year(self) -> int:
        return self.count

    @property
    def name(self) -> str:
        return f"{self.length} days, counted from each 1 January"

    def dates(self, slots: Ints) -> Ints:
        year, position = np.divmod(slots, self.count)
        return first_day(12 * year) + self.length * position


@dataclass(frozen=True)
class Fiscal(Uneven):
    """Periods of whole weeks, as in a 4-4-5 calendar. `date` is the day number on which some year has its first.

    With an `anchor`, a month (0 is January) and days from its first, each year's first date lies in the week from
    then, so that the last period of some years takes a 53rd week. Without one, every year has 52.
    """

    weeks: tuple[int, ...]
    date: int
    anchor: tuple[int, int] | None
    day: int

    @property
    def per_year(self) -> int:
        return len(self.weeks)

    @property
    def name(self) -> str:
        return {12: "1 fiscal month", 13: "1 fiscal period", 4: "1 fiscal quarter", 1: "1 fiscal year"}[self.per_year]

    def dates(self, slots: Ints) -> Ints:
        year, position = np.divmod(slots, self.per_year)
        if self.anchor is None:
            opening = self.date % 364 + 364 * year
        else:
            earliest = first_day(12 * year + self.anchor[0]) + self.anchor[1]
            opening = earliest + (self.date - earliest) % 7
        return opening + 7 * np.cumsum([0, *self.weeks])[position]


def uneven_rules(dates: Ints, day: int) -> Iterator[Rule]:
    """The rules that these distinct, sorted day numbers suggest, likeliest first."""
    if len(dates) < 3:
        return
    step = int(np.median(np.diff(dates)))
    yield from _fiscal_rules(dates, step, day)
    if 1 < step <= _LONGEST_STEP_FROM_NEW_YEAR:
        rules = (FromNewYear(step, count, day) for count in (365 // step, 365 // step + 1))
        yield from (rule for rule in rules if rule.holds(dates))
    if (per_month := round(YEAR_DAYS / 12 / step)) in (2, 3):
        yield from days_of_month_rules(dates, per_month, day)


def days_of_month_rules(dates: Ints, per_month: int, day: int) -> Iterator[Rule]:
    """Rules on the commonest days of the month. 30 June may be the last of its month, or its 30th."""
    month = month_of(dates)
    day_of_month = dates - first_day(month) + 1
    for named in (np.where(dates + 1 == first_day(month + 1), LAST_DAY, day_of_month), day_of_month):
        commonest = np.sort(np.argsort(-np.bincount(named), kind="stable")[:per_month])
        if np.isin(commonest, named).all() and np.diff(commonest).min() >= 7:
            yield DaysOfMonth(tuple(commonest.tolist()), day)


def _fiscal_rules(dates: Ints, step: int, day: int) -> Iterator[Rule]:
    if len(dates) < _FEWEST_FISCAL_DATES or (np.diff(dates) % 7).any():
        return
    patterns = [weeks for weeks in _FISCAL_PATTERNS if 7 * min(weeks) == step]
    anchors = [None, *((month, days) for days in _FISCAL_ANCHORS for month in range(12))]
    rules = (Fiscal(weeks, int(dates[0]), anchor, day) for anchor, weeks in product(anchors, patterns))
    yield from (rule for rule in rules if rule.holds(dates))
