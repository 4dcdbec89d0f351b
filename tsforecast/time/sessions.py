"""Which slots are closed (nights, weekends, holidays) and so are not steps of the time axis at all."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from tsforecast.support.arrays import Bools, Ints
from tsforecast.support.errors import count
from tsforecast.support.notes import note
from tsforecast.time import calendars

# Maps slots to their local day number and their position in that day.
Clock = Callable[[Ints], tuple[Ints, Ints]]

_SURE_MISSES = 3
_STRAY_SHARE = 0.02  # a rare Saturday session does not open every Saturday
_LONGEST_HOLIDAY = 12  # days between sessions; a longer absence is missing data


@dataclass(frozen=True, eq=False)
class Sessions:
    """The open slots of the history, and the rule for later ones."""

    slots: Ints
    week: Bools  # (7, slots in a day)
    calendar: str | None
    worked_holidays: frozenset[str]
    first_tick: int = 0

    def span_of(self, steps: int) -> int:
        """About how many slots, closed ones included, it takes to hold so many steps."""
        return steps * self.week.size // int(self.week.sum()) + 2 * self.week.size

    def extended(self, more: int, clock: Clock) -> Ints:
        """The open slots, continued for at least `more` steps."""
        slots, reach = self.slots, self.span_of(more)
        while len(slots) < len(self.slots) + more:
            later = self.slots[-1] + 1 + np.arange(reach)
            day, position = clock(later)
            is_open = self.week[calendars.weekday(day), position]
            if self.calendar:
                holidays = calendars.holidays_between(self.calendar, day[0], day[-1])
                is_open &= ~np.isin(day, [d for d, name in holidays.items() if name not in self.worked_holidays])
            slots, reach = np.append(self.slots, later[is_open]), reach * 2
        return slots


def infer_sessions(observed: Ints, clock: Clock, per_day: int, calendar: str | None, weekdays: bool) -> Sessions | None:
    """Find the closed slots from the sorted slots that hold a value. `weekdays` says that weekends are closed."""
    span = np.arange(observed[0], observed[-1] + 1)
    if len(span) == len(observed) and not (calendar or weekdays):
        return None
    seen = np.zeros(len(span), bool)
    seen[observed - observed[0]] = True
    day, position = clock(span)
    week = _open_week(day, position, seen, per_day, weekdays or bool(calendar and calendars.is_exchange(calendar)))
    is_open = week[calendars.weekday(day), position] | seen
    has_days_off = not week.any(axis=1).all()

    observed_days = np.unique(day[seen])
    absent = np.setdiff1d(day[is_open], observed_days)
    if has_days_off and not calendar:
        calendar = calendars.matching_exchange(absent, observed_days)
    holidays = calendars.holidays_between(calendar, day[0], day[-1]) if calendar else {}
    worked = frozenset(holidays[d] for d in holidays.keys() & set(observed_days[-3 * 261 :].tolist()))
    closed = np.isin(absent, list(holidays))
    if has_days_off:
        keeps_holidays = closed.any() or not worked or calendars.is_exchange(calendar or "")
    else:
        keeps_holidays = bool(holidays) and not worked
    if not keeps_holidays:
        calendar, closed = None, np.zeros_like(closed)
    listed = int(closed.sum())
    if has_days_off and (closed.any() or _holds_a_feast(absent)):
        after = np.searchsorted(observed_days, absent)
        closed |= observed_days[after] - observed_days[after - 1] <= _LONGEST_HOLIDAY
    if week.all() and not calendar:
        return None

    _describe(week, calendar, int(closed.sum()) - listed)
    return Sessions(span[is_open & ~np.isin(day, absent[closed])], week, calendar, worked)


def _open_week(day: Ints, position: Ints, seen: Bools, per_day: int, weekdays: bool) -> Bools:
    slot_of_week = calendars.weekday(day) * per_day + position
    chances = np.bincount(slot_of_week, minlength=7 * per_day).reshape(7, per_day)
    hits = np.bincount(slot_of_week[seen], minlength=7 * per_day).reshape(7, per_day)

    unused_times = (hits.sum(0) <= _STRAY_SHARE * hits.sum(0).max()) & (chances.sum(0) > 0)
    nights = unused_times & ((chances.sum(0) >= _SURE_MISSES) | (unused_times.mean() >= 0.25))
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


def _holds_a_feast(days: Ints) -> bool:
    """A source that is silent on New Year's Day or Christmas Day keeps holidays, though it is not known whose."""
    dates = days.astype("M8[D]")
    return bool(np.isin((dates - (days + 7).astype("M8[D]").astype("M8[Y]")).astype(int), (0, -7)).any())


def _describe(week: Bools, calendar: str | None, other_days: int) -> None:
    names = np.array(["Mondays", "Tuesdays", "Wednesdays", "Thursdays", "Fridays", "Saturdays", "Sundays"])
    open_days = week.any(axis=1)
    closed = names[~open_days].tolist()
    if not week[open_days].all():
        closed.append("hours outside the daily session")
    if calendar:
        closed.append(f"{calendar} holidays" + (f" and {count(other_days, 'other day')}" if other_days else ""))
    elif other_days:
        closed.append(f"{count(other_days, 'holiday')} (pass calendar= to skip future ones too)")
    note("closed_times", closed=", ".join(closed))
