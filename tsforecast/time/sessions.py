"""Which slots are closed (nights, weekends, holidays, months out of season) and so are not steps of the axis at all."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from tsforecast.support.arrays import Bools, Ints, run_starts
from tsforecast.support.notes import note
from tsforecast.time import calendars
from tsforecast.time.steps import month_of

# Maps slots to their local day number and their position in that day.
type Clock = Callable[[Ints], tuple[Ints, Ints]]

_SURE_MISSES = 3  # a time that is absent this often, and never present, is closed
_STRAY_SHARE = 0.02  # a rare Saturday session does not open every Saturday
_SHORTEST_NIGHT = 0.25  # of a day: so long a pause is a night even if it was seen only once
_LONGEST_HOLIDAY = 12  # days between sessions; a longer absence is missing data
_MOST_HOLIDAYS = 0.12  # of working days; no country has more, so more are missing data or days without a sale
_RECENT_SESSIONS = 3 * 261  # three working years: firms change which holidays they keep
_FULL_SEASON = 0.9  # of the open months must have data, or the absent ones may be absent by chance


@dataclass(frozen=True, eq=False)
class Sessions:
    """The open slots of the history, and the rule for later ones."""

    slots: Ints
    week: Bools  # (7, slots in a day)
    months: Bools  # (12,)
    calendar: str | None = None
    worked_holidays: frozenset[str] = frozenset()
    first_tick: int = 0

    def span_of(self, steps: int) -> int:
        """About how many slots, closed ones included, it takes to hold so many steps."""
        return int(steps / self.week.mean() / self.months.mean()) + 2 * self.week.size

    def extended(self, more: int, clock: Clock) -> Ints:
        """The open slots, continued for at least `more` steps."""
        slots, reach = self.slots, self.span_of(more)
        while len(slots) < len(self.slots) + more:
            later = self.slots[-1] + 1 + np.arange(reach)
            slots, reach = np.append(self.slots, later[self._will_open(*clock(later))]), reach * 2
        return slots

    def through(self, slot: int, clock: Clock) -> Ints:
        """The open slots, continued as far as this one."""
        if slot <= self.slots[-1]:
            return self.slots
        later = np.arange(self.slots[-1], slot) + 1
        return np.append(self.slots, later[self._will_open(*clock(later))])

    def in_season(self, clock: Clock) -> Ints:
        """The slots without the few that stand in for a closed season."""
        return self.slots if self.months.all() else self.slots[self.months[month_of(clock(self.slots)[0]) % 12]]

    def _will_open(self, day: Ints, position: Ints) -> Bools:
        is_open = self.week[calendars.weekday(day), position] & self.months[month_of(day) % 12]
        if not self.calendar:
            return is_open
        holidays = calendars.holidays_between(self.calendar, day[0], day[-1])
        return is_open & ~np.isin(day, [date for date, name in holidays.items() if name not in self.worked_holidays])


def infer_sessions(
    observed: Ints, clock: Clock, per_day: int, calendar: str | None, weekdays: bool, seasonal: bool
) -> Sessions | None:
    """Find the closed slots from the sorted slots that hold a value.

    per_day: the slots in a day, or 0 if a day is not a whole number of them.
    weekdays: whether weekends are known to be closed. seasonal: whether months may be.
    """
    span = np.arange(observed[0], observed[-1] + 1)
    if len(span) == len(observed) and not (per_day and (calendar or weekdays)):
        return None
    seen = np.zeros(len(span), bool)
    seen[observed - observed[0]] = True
    day, position = clock(span)
    months = _open_months(day, seen) if seasonal else np.ones(12, bool)
    in_season = months[month_of(day) % 12]

    week, holidays = np.ones((7, 1), bool), _Holidays(None, frozenset(), day[:0], 0)
    is_open = np.ones(len(span), bool)
    if per_day:
        weekdays = weekdays or bool(calendar and calendars.is_exchange(calendar))
        week = _open_week(day[in_season], position[in_season], seen[in_season], per_day, weekdays)
        is_open = week[calendars.weekday(day), position] | seen
        holidays = _holidays(day[is_open & in_season], day[seen], not week.any(axis=1).all(), calendar)
    if week.all() and months.all() and not holidays.calendar:
        return None

    _describe(week, months, holidays)
    slots = span[is_open & ~np.isin(day, holidays.days)]
    slots = _without_closed_seasons(slots, in_season[slots - span[0]], int(week.sum()) if per_day else 1)
    return Sessions(slots, week, months, holidays.calendar, holidays.worked)


@dataclass(frozen=True)
class _Holidays:
    """The days of the history that were closed, of which `unlisted` are not in the calendar."""

    calendar: str | None
    worked: frozenset[str]
    days: Ints
    unlisted: int


def _holidays(open_days: Ints, observed: Ints, has_days_off: bool, calendar: str | None) -> _Holidays:
    observed = np.unique(observed)
    absent = np.setdiff1d(open_days, observed)
    if has_days_off and not calendar:
        calendar = calendars.matching_exchange(absent, observed)
    listed = calendars.holidays_between(calendar, observed[0], observed[-1]) if calendar else {}
    worked = frozenset(listed[date] for date in listed.keys() & set(observed[-_RECENT_SESSIONS:].tolist()))
    closed = np.isin(absent, list(listed))
    if has_days_off:
        keeps_holidays = closed.any() or not worked or calendars.is_exchange(calendar or "")
    else:
        keeps_holidays = bool(listed) and not worked
    if not keeps_holidays:
        calendar, closed = None, np.zeros_like(closed)

    unlisted = np.zeros_like(closed)
    if has_days_off and (closed.any() or _includes_a_feast(absent)):
        after = np.searchsorted(observed, absent)
        unlisted = ~closed & (observed[after] - observed[after - 1] <= _LONGEST_HOLIDAY)
    if unlisted.sum() > max(_MOST_HOLIDAYS * len(observed), _LONGEST_HOLIDAY):
        unlisted[:] = False
    return _Holidays(calendar, worked, absent[closed | unlisted], int(unlisted.sum()))


def _open_months(day: Ints, seen: Bools) -> Bools:
    month = month_of(day)
    firsts = run_starts(month)
    has_data, month = np.logical_or.reduceat(seen, firsts), month[firsts] % 12
    chances, hits = np.bincount(month, minlength=12), np.bincount(month[has_data], minlength=12)
    closed = (hits == 0) & (chances > 1)
    is_plain = chances[closed].sum() >= _SURE_MISSES and hits.sum() >= _FULL_SEASON * chances[hits > 0].sum()
    # A month that had only one chance goes with the closed season around it.
    return (hits > 0) | (chances == 0) if is_plain else np.ones(12, bool)


def _without_closed_seasons(slots: Ints, in_season: Bools, per_week: int) -> Ints:
    """Only whole weeks are taken out, so that a weekly season stays in step from one year to the next."""
    firsts = run_starts(in_season)
    lengths = np.diff(firsts, append=len(slots))
    place_in_run = np.arange(len(slots)) - np.repeat(firsts, lengths)
    return slots[in_season | (place_in_run < np.repeat(lengths % per_week, lengths))]


def _open_week(day: Ints, position: Ints, seen: Bools, per_day: int, weekdays: bool) -> Bools:
    slot_of_week = calendars.weekday(day) * per_day + position
    chances = np.bincount(slot_of_week, minlength=7 * per_day).reshape(7, per_day)
    hits = np.bincount(slot_of_week[seen], minlength=7 * per_day).reshape(7, per_day)

    unused_times = (hits.sum(0) <= _STRAY_SHARE * hits.sum(0).max()) & (chances.sum(0) > 0)
    nights = unused_times & ((chances.sum(0) >= _SURE_MISSES) | (unused_times.mean() >= _SHORTEST_NIGHT))
    unused_days = hits.sum(1) <= _STRAY_SHARE * hits.sum(1).max()
    days_off = unused_days & (chances.min(1) >= _SURE_MISSES)
    if unused_days[5:].all() and (weekdays or nights.any() or chances[5:].all()):
        days_off[5:] = True
    week = np.outer(~days_off, ~nights)
    if days_off.any() or nights.any():  # some days keep shorter hours
        week &= (hits > 0) | (chances < 2 * _SURE_MISSES)
    if days_off.any():
        week &= ~(_beside(days_off, hits == 0) & ~unused_days[:, None] & (chances >= _SURE_MISSES))
    return week


def _beside(days_off: Bools, unused: Bools) -> Bools:
    """The unused slots that run on into a day off: markets that trade round the clock close and reopen mid-day."""
    stretch = np.cumsum(~unused).reshape(unused.shape)
    stretch = np.mod(stretch, stretch.max())  # the end of Sunday runs on into Monday
    return unused & np.isin(stretch, stretch[days_off])


def _includes_a_feast(days: Ints) -> bool:
    """A source that is silent on New Year's Day or Christmas Day keeps holidays, though it is not known whose."""
    a_week_later = (days + 7).astype("M8[D]")
    days_from_new_year = (days.astype("M8[D]") - a_week_later.astype("M8[Y]")).astype(int)
    return bool(np.isin(days_from_new_year, (0, -7)).any())


def _describe(week: Bools, months: Bools, holidays: _Holidays) -> None:
    open_days = week.any(axis=1)
    note(
        "closed_times",
        weekdays=tuple(np.flatnonzero(~open_days).tolist()),
        hours=not week[open_days].all(),
        months=tuple(np.flatnonzero(~months).tolist()),
        calendar=holidays.calendar,
        other_days=holidays.unlisted,
    )
