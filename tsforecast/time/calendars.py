"""Public and exchange holidays, as day numbers counted from 1970-01-01."""

from functools import lru_cache

import numpy as np
lazy import holidays

from tsforecast.support.arrays import Ints

_MATCHED_DAYS = 3 * 365  # exchanges change their holidays, so only recent years are compared
_LEAST_AGREEMENT = 0.7


def weekday(days: Ints) -> Ints:
    """Monday is 0."""
    return (days + 3) % 7


def holidays_between(calendar: str, first: int, last: int) -> dict[int, str]:
    """Day number to holiday name, where a holiday moved off a weekend keeps its name."""
    years = np.array([first, last], "M8[D]").astype("M8[Y]").astype(int) + 1970
    by_year = (_holidays_in(calendar, year) for year in range(years[0], years[1] + 1))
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


@lru_cache(maxsize=4096)
def _holidays_in(calendar: str, year: int) -> dict[int, str]:
    code, _, region = calendar.upper().partition("-")
    build = holidays.financial_holidays if is_exchange(code) else holidays.country_holidays
    try:
        found = build(code, subdiv=region or None, years=year)
    except NotImplementedError:
        raise ValueError(
            f"calendar={calendar!r} is not a country or exchange code of the holidays package, "
            "such as 'US', 'DE-BY' or 'NYSE'."
        ) from None
    return {int(np.datetime64(date, "D").astype(int)): name.split(" (")[0] for date, name in found.items()}
