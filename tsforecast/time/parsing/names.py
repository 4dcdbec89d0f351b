"""What a column's name says about time."""

import re
from functools import lru_cache

from tsforecast.time.parsing.cells import words

PART_NAMES = frozendict(
    year="year|yr|yyyy|yy|jahr|jaar|annee|an|ano|anno|ar",
    quarter="quarter|qtr|quartal|trimestre|kwartaal",
    month="month|mon|mo|mm|mn|monat|maand|mois|mes|mese",
    week="week|wk|weeknumber|isoweek|kw|woche|semaine|semana",
    day="day|dy|dd|da|dayofmonth|tag|dag|jour|dia|giorno",
    doy="doy|dayofyear",
    hour="hour|hr|hh|he|hourending|stunde|uur|heure|hora|ora|time|hhmm|zeit|uhrzeit|tijd",
    minute="minute|min|mi|mn|mm",
)
# The ranks of `time_name_rank`, above 0 for any other name.
MENTIONS_TIME, MEANS_TIME = 1, 2

_ANY_PART = re.compile("|".join(PART_NAMES.values()))
_TIME_NAME = re.compile(
    "date|datetime|timestamp|ds|period|datum|fecha|data|zeitraum|periode|yyyymm(dd)?|unix|epoch|"
    "year|(year)?(quarter|month|week)|day|time|jahr|jaar|annee|ano|anno|monat|mois|tag|zeit"
)
_CAMEL_CASE = re.compile(r"(?<=[a-z])(?=[A-Z])")
_UNIT = re.compile(r"[(\[].*")


@lru_cache(maxsize=2**15)  # above the most columns of a table, whose names are ranked several times
def time_name_rank(name: str) -> int:
    """MEANS_TIME for "Date", MENTIONS_TIME for "Order Date", and 0 for "Sales"."""
    parts = words(_CAMEL_CASE.sub(" ", name))
    if _TIME_NAME.fullmatch("".join(parts)):
        return MEANS_TIME
    # "data" is Italian for a date, but within a longer name it is English.
    return MENTIONS_TIME if any(_TIME_NAME.fullmatch(part) and part != "data" for part in parts) else 0


def parts_named(name: str) -> list[str]:
    """The parts of a time that a column's name could stand for.

    >>> parts_named("MM (UTC)")
    ['month', 'minute']
    """
    key = "".join(words(_UNIT.sub("", name)))
    if not _ANY_PART.fullmatch(key):
        return []
    return [part for part, pattern in PART_NAMES.items() if re.fullmatch(pattern, key)]
