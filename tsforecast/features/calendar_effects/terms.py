"""The kinds of step that may each have an effect of their own: holidays, events, and the make-up of the month."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from tsforecast.support.arrays import Bools, Floats, Ints
from tsforecast.time import calendars
from tsforecast.time.axis import Axis
from tsforecast.time.events import HOLIDAYS, LONGEST_STEP, NO_OFFSET, Event, SpecialDays, count_within, days_covered
from tsforecast.time.steps import Monthly

MONTH = "month"  # the group of the terms that need no option
# The squared t statistic from which an effect is believed. The more of a kind are tried, the higher it must be.
EXPECTED, LIKELY, POSSIBLE, UNLIKELY = 0.0, 2.5, 5.0, 9.0
_DAYS_BEFORE, _DAYS_AFTER = 7, 10  # around a festival; New Year is the seventh day after Christmas
_WEEKS_AROUND = 2
_RUN_UP, _FESTIVAL_DAYS = 7, 4  # the days before a festival, and those of it, that months share out
_PAYDAYS = (15, 25)  # besides the ends of the month; pay that falls on a day off comes before it
# What days can do to a month is limited: its effect is 1 if all days sell alike, and 1.4 if only working days sell.
_LIKELY_DAY_EFFECT = 1.0
_LONGEST_WEEKS = 14  # in days: longer steps count as months


class Term(NamedTuple):
    """Each step has one of the term's effects, or none, times its amount.

    group: HOLIDAYS, MONTH or the name of an event.
    labels: which effect each step has, or -1.
    thresholds: for each effect, the evidence that it needs.
    amounts: if given, they are measured from their usual value at that time of year.
    likely_size: the standard deviation of such effects, before any evidence. A vague estimate is shrunk to fit it.
    """

    name: str
    group: str
    labels: Ints
    thresholds: Floats
    amounts: Floats | None = None
    likely_size: float = np.inf


def terms_at(axis: Axis, special: SpecialDays, ticks: Ints, of_month: bool) -> list[Term]:
    """The terms at increasing ticks, the more general first. `of_month` adds the place in the month of short steps."""
    terms = [_event(event, ticks, is_weekly=axis.rule.days == 7) for event in special.events]
    step = axis.rule.days
    if not axis.is_dated or step > LONGEST_STEP:
        return terms
    first, following = days_covered(axis, ticks)
    if special.calendar:
        margin = 2 * _LONGEST_WEEKS * _WEEKS_AROUND
        span = int(first[0]) - margin, int(following[-1]) + margin
        days_off = np.array(sorted(calendars.holidays_between(special.calendar, *span)), np.int64)
        festivals = calendars.festivals_between(special.calendar, *span)
    else:
        days_off, festivals = np.zeros(0, np.int64), {}

    if step > _LONGEST_WEEKS:
        moving = calendars.moving_festivals(special.calendar) if special.calendar else ()
        make_up = _make_up(first, following) if isinstance(axis.rule, Monthly) else []
        return [*make_up, *_holidays_in_months(first, following, days_off, festivals, moving), *terms]
    holidays = [_festival(name, days, first, round(max(step, 1))) for name, days in festivals.items()]
    if special.calendar and step <= 1:
        holidays.insert(0, _any_holiday(first, days_off))
    if of_month and step <= 1:
        terms += [_day_of_month(first), _moved_by_days_off(first, days_off)]
    elif of_month and step == 7:
        terms.append(_week_of_month(first))
    return holidays + terms


def is_weekend(axis: Axis, ticks: Ints) -> Bools:
    if not axis.is_dated or axis.rule.days > 1:
        return np.zeros(len(ticks), bool)
    return calendars.weekday(days_covered(axis, ticks)[0]) >= 5


def _event(event: Event, ticks: Ints, is_weekly: bool) -> Term:
    """A week's date does not say which days it covers, so there an event may belong to the week on either side."""
    wider = event._replace(before=event.before + is_weekly, after=event.after + is_weekly)
    offsets, reach = wider.offsets(ticks), np.arange(-wider.before, wider.after + 1)
    thresholds = np.where((reach >= -event.before) & (reach <= event.after), EXPECTED, POSSIBLE)
    return Term(
        f"event {event.name}", event.name, np.where(offsets == NO_OFFSET, -1, offsets + wider.before), thresholds
    )


def _any_holiday(days: Ints, days_off: Ints) -> Term:
    """What all holidays share, which also serves for one that the history has not seen."""
    is_off, is_working = np.isin(days, days_off), np.is_busday(_dates(days), holidays=_dates(days_off))

    def is_beside_holiday(direction: int) -> Bools:
        """Whether the nearest weekday in that direction is one."""
        nearest = np.busday_offset(_dates(days), direction, "backward" if direction > 0 else "forward")
        return is_working & np.isin(nearest, _dates(days_off))

    precedes, follows, day = is_beside_holiday(1), is_beside_holiday(-1), calendars.weekday(days)
    is_bridge = (precedes & (day == 0)) | (follows & (day == 4))
    labels = np.select([is_off & (day < 5), is_off, is_bridge, follows, precedes], range(5), -1)
    return Term("any holiday", HOLIDAYS, labels, np.array([EXPECTED, EXPECTED, LIKELY, POSSIBLE, POSSIBLE]))


def _festival(name: str, starts: Ints, first: Ints, step: int) -> Term:
    """An effect for each step around a festival."""
    before, after = (_DAYS_BEFORE, _DAYS_AFTER) if step == 1 else (_WEEKS_AROUND, _WEEKS_AROUND)
    days = Event(name, starts, starts, (before + 1) * step - 1, after * step).offsets(first)
    is_near = days != NO_OFFSET
    offsets = -(-np.where(is_near, days, 0) // step)
    thresholds = np.full(before + 1 + after, POSSIBLE)
    thresholds[before] = EXPECTED if step == 1 else LIKELY
    return Term(name, HOLIDAYS, np.where(is_near, offsets + before, -1), thresholds)


def _day_of_month(days: Ints) -> Term:
    """The last three days are counted from the end of the month, and the others from its start."""
    since, until = _place_in_month(days)
    return Term("day of month", MONTH, np.where(until < 3, 30 - until, since), np.full(31, UNLIKELY))


def _moved_by_days_off(days: Ints, days_off: Ints) -> Term:
    """Business that is due on a day off is done on a working day beside it: one effect for each of the two."""
    dates, holidays = _dates(days), _dates(days_off)
    since, until = _place_in_month(days)
    start = dates - since.astype("m8[D]")
    due: list[tuple[np.ndarray, str]] = [(start, "forward"), (dates + until.astype("m8[D]"), "backward")]
    due += [(start + np.timedelta64(day - 1, "D"), "backward") for day in _PAYDAYS]
    cases = []
    for date, roll in due:
        done = np.busday_offset(date, 0, roll, holidays=holidays)  # type: ignore[call-overload]
        cases += [(done != date) & (dates == date), (done != date) & (dates == done)]
    return Term("moved by days off", MONTH, np.select(cases, range(len(cases)), -1), np.full(len(cases), UNLIKELY))


def _week_of_month(first: Ints) -> Term:
    """The week that holds the first of a month, and those on either side of it."""
    since, until = _place_in_month(first + 6)
    return Term(
        "week of month", MONTH, np.select([since < 7, since < 14, until < 7], range(3), -1), np.full(3, UNLIKELY)
    )


def _make_up(first: Ints, following: Ints) -> Iterator[Term]:
    """The trading-day regressors of seasonal adjustment (Findley and others, 1998), as shares of the step's days."""
    length = following - first
    counts = np.array([np.busday_count(_dates(first), _dates(following), np.arange(7) == day) for day in range(7)])
    late_in_week = np.sin(2 * np.pi * (np.arange(7) - 2) / 7)  # Thursday to Saturday against Sunday to Tuesday
    make_up = {
        "working days": counts[:5].sum(0) / length,
        "days late in the week": late_in_week @ counts / length,
        "days": np.log(length),
    }
    for name, amounts in make_up.items():
        yield _amount(name, MONTH, amounts, POSSIBLE)._replace(likely_size=_LIKELY_DAY_EFFECT)


def _holidays_in_months(
    first: Ints, following: Ints, days_off: Ints, festivals: dict[str, Ints], moving: tuple[str, ...]
) -> Iterator[Term]:
    """The working days that holidays take, and each step's share of the days of a festival and of its run-up."""
    for name, starts in festivals.items():
        for part, offsets in (("during", np.arange(_FESTIVAL_DAYS)), ("before", np.arange(-_RUN_UP, 0))):
            share = count_within(np.sort((starts[:, None] + offsets).ravel()), first, following) / len(offsets)
            yield _amount(f"{part} {name}", HOLIDAYS, share, LIKELY if name in moving else UNLIKELY)
    if len(on_weekdays := days_off[calendars.weekday(days_off) < 5]):
        share = count_within(on_weekdays, first, following) / (following - first)
        yield _amount("holidays on weekdays", HOLIDAYS, share, POSSIBLE)._replace(likely_size=_LIKELY_DAY_EFFECT)


def _amount(name: str, group: str, amounts: Floats, threshold: float) -> Term:
    return Term(name, group, np.zeros(len(amounts), np.int64), np.array([threshold]), amounts)


def _place_in_month(days: Ints) -> tuple[Ints, Ints]:
    """The days since the first of the month, and until its last."""
    month = _dates(days).astype("M8[M]")
    first, following = (start.astype("M8[D]").astype(np.int64) for start in (month, month + np.timedelta64(1, "M")))
    return days - first, following - 1 - days


def _dates(days: Ints) -> np.ndarray:
    return days.astype("M8[D]")
