"""Public and exchange holidays, as day numbers counted from 1970-01-01."""

import re
import warnings
from collections.abc import Callable
from functools import lru_cache, partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
lazy import holidays

from tsforecast.support.arrays import Ints
from tsforecast.support.errors import listing

_MATCHED_DAYS = 3 * 365  # exchanges change their holidays, so only recent years are compared
_LEAST_AGREEMENT = 0.7  # leaves room for a few closures that no calendar lists
_WEEK = 7
_REFERENCE_YEARS = range(2015, 2030)  # fixed, so that what a festival is does not depend on the data's dates
_MOVED_DAY_OFF = re.compile(r"\(.*\d{4}.*\)")  # as in "Day off (substituted from 01/19/2020)"


def weekday(days: Ints) -> Ints:
    """Monday is 0."""
    return (days + 3) % 7


def holidays_between(calendar: str, first: int, last: int) -> dict[int, str]:
    """Day number to holiday name, where a holiday moved off a weekend keeps its name."""
    by_year = (_days_off(calendar, year) for year in _years(first, last))
    return {day: name for days in by_year for day, name in days.items() if first <= day <= last}


def is_exchange(calendar: str) -> bool:
    return calendar.upper() in holidays.list_supported_financial()


def matching_exchange(absent: Ints, observed: Ints) -> str | None:
    """The exchange whose holidays best explain the absent days, if one explains most of them."""
    first, last = max(observed[0], observed[-1] - _MATCHED_DAYS), observed[-1]
    missed = set(absent[absent >= first].tolist())
    if not missed:
        return None
    traded = set(observed[observed >= first].tolist())

    def agreement(exchange: str, least_matches: int) -> float:
        closed = holidays_between(exchange, first, last).keys() & (missed | traded)
        matches = len(closed & missed)
        return matches / len(closed | missed) if matches >= least_matches else 0.0

    scores = {"NYSE": agreement("NYSE", 1)}
    if scores["NYSE"] < 1:  # among so many exchanges, one or two days would match some by chance
        scores |= {code: agreement(code, 3) for code in holidays.list_supported_financial(include_aliases=False)}
    best = max(scores, key=scores.__getitem__)
    return best if scores[best] >= _LEAST_AGREEMENT else None


def uncovered_years(calendar: str, first: int, last: int) -> list[int]:
    """The years between two days for which the holidays package knows none of the holidays, or only some."""
    return [year for year in _years(first, last) if not _year(calendar, year).is_covered]


def festivals_between(calendar: str, first: int, last: int) -> dict[str, Ints]:
    """The first day of each occurrence of each festival, by name.

    A festival is a holiday on its own date, together with those that always follow within a week, as Easter Monday
    follows Good Friday. Days off in place of another day are no festivals.
    """
    followers = _followers(calendar)
    return {name: days for name, days in _first_days(calendar, _years(first, last)).items() if name not in followers}


@lru_cache(maxsize=256)
def moving_festivals(calendar: str) -> tuple[str, ...]:
    """The festivals that follow the moon, and so change their week and month."""
    days = _first_days(calendar, _REFERENCE_YEARS)
    yearly = [name for name in days if len(days[name]) > len(_REFERENCE_YEARS) / 2 and name not in _followers(calendar)]
    # From one year to the next, a lunar date moves by 11 days or more, and "the last Monday in May" by 6 at most.
    return tuple(name for name in yearly if np.median(np.abs(np.diff(days[name]) - 365)) > _WEEK)


class _Year(NamedTuple):
    own_dates: dict[int, str]  # without days off in place of another day
    is_covered: bool


def _years(first: int, last: int) -> range:
    years = np.array([first, last], "M8[D]").astype("M8[Y]").astype(int) + 1970
    return range(years[0], years[1] + 1)


def _first_days(calendar: str, years: range) -> dict[str, Ints]:
    found: dict[str, list[int]] = {}
    for year in years:
        for day, names in sorted(_year(calendar, year).own_dates.items()):
            for name in names.split("; "):
                if not _MOVED_DAY_OFF.search(name) and name != "Sunday":  # Sweden counts every Sunday
                    found.setdefault(name.split(" (")[0], []).append(day)
    return {name: np.array(days)[np.diff(days, prepend=-np.inf) > _WEEK] for name, days in sorted(found.items())}


@lru_cache(maxsize=256)
def _followers(calendar: str) -> frozenset[str]:
    """The holidays that always come the same few days after another."""
    days = _first_days(calendar, _REFERENCE_YEARS)

    def follows(name: str, leader: str) -> bool:
        later = days[name][days[name] > days[leader][0]]  # the first may follow a day before the reference years
        lags = later - days[leader][np.searchsorted(days[leader], later) - 1]
        return len(later) >= max(len(days[name]) - 1, 2) and lags.min() == lags.max() <= _WEEK

    return frozenset(name for name in days for leader in days if leader != name and follows(name, leader))


@lru_cache(maxsize=4096)
def _days_off(calendar: str, year: int) -> dict[int, str]:
    with warnings.catch_warnings(action="ignore"):  # `uncovered_years` reports what it warns of
        found = _builder(calendar)(years=year)
    return {_day_number(date): name.split(" (")[0] for date, name in found.items()}


@lru_cache(maxsize=4096)
def _year(calendar: str, year: int) -> _Year:
    with warnings.catch_warnings(record=True) as gaps:  # its way to say that a table of lunar dates has run out
        warnings.simplefilter("always")
        own = _builder(calendar)(years=year, observed=False)
    is_covered = own.start_year <= year <= own.end_year and not any(gap.category is UserWarning for gap in gaps)
    own_dates = {_day_number(date): names for date, names in own.items()}
    has_easter = any("Easter" in names or "Good Friday" in names for names in own_dates.values())
    if is_covered and isinstance(own, holidays.groups.ChristianHolidays) and not has_easter:
        # No law need make a Sunday a day off, but it moves trade and travel all the same.
        easter = _day_number(pd.Timestamp(year, 1, 1) + pd.offsets.Easter())
        own_dates[easter] = "; ".join(filter(None, [own_dates.get(easter), "Easter Sunday"]))
    return _Year(own_dates, is_covered)


@lru_cache(maxsize=256)
def _builder(calendar: str) -> Callable[..., Any]:
    """Makes the package's calendar, in English whatever the user's locale."""
    code, _, region = calendar.partition("-")
    build = holidays.financial_holidays if is_exchange(code) else holidays.country_holidays
    try:
        whole = build(code.upper())
    except NotImplementedError:
        raise ValueError(
            f"calendar={calendar!r} is not a country or exchange code of the holidays package, "
            "such as 'US', 'DE-BY' or 'NYSE'."
        ) from None
    regions = {name.casefold(): name for name in (*whole.subdivisions, *whole.subdivisions_aliases)}
    if region and region.casefold() not in regions:
        choices = f"Its regions are {listing(whole.subdivisions, most=60)}." if regions else "It has no regions."
        raise ValueError(f"calendar={calendar!r} names no region of {code.upper()}. {choices}")
    language = "en_US" if "en_US" in whole.supported_languages else whole.default_language
    return partial(build, code.upper(), subdiv=regions.get(region.casefold()), language=language)


def _day_number(date: Any) -> int:
    return int(np.datetime64(date, "D").astype(int))
