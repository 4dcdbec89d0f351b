"""Find where a table keeps its time: in one column, or in several."""

import re
from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from tsforecast.data.reading.grid import Grid
from tsforecast.data.reading.kinds import LEAST_VALUE_SHARE, NUMBER, TIME, VALUES, WORDS, kind, mostly, shapes_of
from tsforecast.data.reading.layout import UNNAMED
from tsforecast.data.reading.limits import MANY_COLUMNS
from tsforecast.support.arrays import spread
from tsforecast.support.errors import DataError, listing, quoted
from tsforecast.support.notes import note, quietly
from tsforecast.support.text import TEXT, composed, sample
from tsforecast.time.parsing import TimeSpelling, to_times
from tsforecast.time.parsing.cells import YEAR, days, is_season, words
from tsforecast.time.parsing.names import MEANS_TIME, parts_named, time_name_rank
from tsforecast.time.parsing.order import full_years

type Samples = dict[str, list[str]]  # some cells of each column
type Parts = dict[str, str]  # the column that holds the "date", the "year", the "hour" and so on

CLOCK = r"\d\d?:\d\d.*|\d\d?\.\d\d\.00|[012]\d\s-\s[012]\d"
_ROUND_CLOCK = r"\d\d?(:\d[05].*|\.\d[05]\.00|\s-\s[012]\d)"
_PACKED_CLOCK = r"0|(?:[01]?\d|2[0-4])?[0-5]?[05](?:00)?"
_LARGEST = frozendict(quarter=4, month=12, week=53, day=31, doy=366, hour=24, minute=59)
_COUNTERS = frozenset({"t", "step", "index"})
_LEAST_DATE_SHARE = 1 / 3  # of the values must be spelled as times; the rest may be plain years among months
_STEPPED_ROWS = 100  # show whether numbers rise by equal steps
_EXAMINED_COLUMNS = 10  # of a wide table's first columns, and as many of its likeliest: a time has at most 5 parts
_EXAMINED_ROWS = 5  # show which columns of a wide table hold more than numbers


def match_names(wanted: Sequence[str], names: Iterable[str], option: str) -> list[str]:
    """The table's spelling of each wanted name, whatever its case. What is no name may be several, with commas."""
    names, found = list(names), []
    for name in wanted:
        folded = composed(name).strip().casefold()
        alike = [name] if name in names else [other for other in names if other.casefold() == folded]
        if not alike and "," in name:
            alike = match_names(name.split(","), names, option)
        elif len(alike) != 1:
            raise DataError(f"No column {name!r}. Pass {option}= one of {listing(map(quoted, names), most=20)}.")
        found += alike
    return found


def find_time(table: Grid, wanted: Sequence[str], spelling: TimeSpelling) -> tuple[list[str], pd.Series]:
    """The columns that hold the time, and their cells joined into one text per row."""
    names = list(dict.fromkeys(match_names(wanted, table.names, "time")))
    is_given = bool(names)
    if len(names) == 1 or (is_given and spelling.date_format):
        return names, _join([table[name] for name in names]).rename(" ".join(names))
    frame = table.select(names or _candidates(table)).to_frame()
    parts = _time_parts(frame, is_given, spelling)
    used = list(parts.values())
    if is_given and set(used) != set(names):
        raise DataError("time= takes one column, a date and a clock time, or the year, month, day, hour and minute.")
    if len(used) == 1:
        return used, frame[used[0]]
    if not is_given:
        note("time_from_parts", columns=used)
    return used, _assemble({part: frame[name] for part, name in parts.items()}, spelling)


def _candidates(table: Grid) -> Sequence[str]:
    """The columns that could hold the time: all, or of very many the first and those that stand out."""
    if len(table.names) <= MANY_COLUMNS:
        return table.names
    kinds = zip(*shapes_of(table.take_rows(spread(len(table), _EXAMINED_ROWS))), strict=True)
    signs = {
        name: (TIME in found, bool(parts_named(name)), time_name_rank(name), WORDS in found)
        for name, found in zip(table.names, kinds, strict=True)
    }
    likeliest = sorted(signs, key=signs.__getitem__, reverse=True)[:_EXAMINED_COLUMNS]
    return sorted({*table.names[:_EXAMINED_COLUMNS], *likeliest}, key=table.positions.__getitem__)


def _time_parts(table: pd.DataFrame, is_given: bool, spelling: TimeSpelling) -> Parts:
    """A column of dates, else named parts such as a year and a month, else numbers that run steadily."""
    seen = {name: sample(column) for name, column in table.items()}
    parts = _named_parts(seen)
    dated = [name for name in seen if _holds_dates(name, seen[name], spelling)]
    dated.sort(key=lambda name: (len(set(seen[name])) == 1, -time_name_rank(name)))
    if dated and not ("year" in parts and _is_aside(table, dated[0], parts)):
        date, *others = dated
        if others and not is_given:
            if (twin := f"{date}.1") in others and not table[twin].equals(table[date]):
                raise DataError(
                    f"Tables with different {quoted(date)} columns stand side by side. Pick one with time=."
                )
            note("time_column_chosen", column=date, others=others)
        return {"date": date} | _clock_parts(table, date, parts, seen, is_given)
    if "year" in parts and (within_year := [part for part in ("doy", "week", "month", "quarter") if part in parts]):
        finer = ["month", "day"] if {"month", "day"} <= parts.keys() else within_year[:1]
        clock = ["hour", "minute"] if finer[-1] in ("day", "doy") and "hour" in parts else []
        return {part: parts[part] for part in ["year", *finer, *clock] if part in parts}
    if is_given:
        return dict(zip(["year", "month", "day", "hour", "minute"], seen, strict=False))
    return {"year": parts["year"]} if "year" in parts else _numbered_time(table, seen)


def _is_aside(table: pd.DataFrame, date: str, parts: Parts) -> bool:
    """Whether a date says less than the year and month beside it, as a day of release does."""
    calendar = [name for part, name in parts.items() if part not in ("hour", "minute")]
    if time_name_rank(date) == MEANS_TIME or (len(calendar) == 1 and table[date].nunique() > 1):
        return False
    return table[date].nunique() < len(table[calendar].drop_duplicates())


def _holds_dates(name: str, cells: list[str], spelling: TimeSpelling) -> bool:
    """Text must look like dates. Plain numbers also need a name that says so."""
    values = cells if spelling.date_format else [cell for cell in cells if kind(cell) in VALUES]
    if len(values) <= LEAST_VALUE_SHARE * len(cells) or mostly(values, CLOCK):
        return False
    if spelling.date_format:
        return 2 * _tried(values, name, spelling).count() > len(values)
    rank = time_name_rank(name)
    if sum(kind(cell) == TIME for cell in values) > _LEAST_DATE_SHARE * len(values):
        return rank > 0 or not mostly(values, r"\d\d?[-/]\d\d?")  # 10-14 is more likely an age.
    if not rank or not mostly(values, r"\d{5,19}([.,]\d+)?|\d{4}[.,]\d+|\d\d\.\d{4}"):
        return False
    times = _tried(values, name, TimeSpelling())
    is_clear = rank == MEANS_TIME or mostly(values, r"\d{6,}") or "dat" in name.lower()
    return is_clear and times.dtype.kind == "M" and 2 * times.count() > len(values) and not _is_fraction(name, values)


def _tried(cells: list[str], name: str, spelling: TimeSpelling) -> pd.Series:
    """A sample as times, with no notes: its column may turn out not to be the time."""
    with quietly():
        return to_times(pd.Series(cells, dtype=TEXT, name=name), spelling)[0]


def _is_fraction(name: str, cells: list[str]) -> bool:
    """A "decimal date" accompanies the real year and month columns."""
    return time_name_rank(name) < MEANS_TIME and mostly(cells, r"\d{4}[.,]\d+")


def _named_parts(seen: Samples) -> Parts:
    """Columns whose name and values make them a year, a month, a day and so on."""
    parts: Parts = {}
    for name, cells in seen.items():
        if 2 * sum(map(is_season, cells)) > len(cells):
            parts.setdefault("quarter" if re.search("[qQ]", cells[len(cells) // 2]) else "month", name)
            continue
        is_minimum = words(name)[:1] == ["min"] and "max" in map(str.lower, seen)
        fitting = [part for part in parts_named(name) if part not in parts and _fits(part, cells)]
        if fitting and not is_minimum:
            parts[fitting[0]] = name
    years = [name for name in seen if (parts and UNNAMED.fullmatch(name)) or time_name_rank(name)]
    years = [name for name in years if name not in parts.values() and mostly(seen[name], YEAR)]
    return {"year": years[0]} | parts if years else parts


def _fits(part: str, cells: list[str]) -> bool:
    if part == "year":
        return mostly(cells, r"[12]\d{3}|\d\d?")
    if part == "hour" and (mostly(cells, CLOCK) or mostly(cells, _PACKED_CLOCK)):
        return True
    numbers = [int(cell) for cell in cells if re.fullmatch(r"[0-9]{1,9}", cell)]
    return mostly(cells, r"\d+") and 2 * sum(number <= _LARGEST[part] for number in numbers) > len(numbers)


def _clock_parts(table: pd.DataFrame, date: str, parts: Parts, seen: Samples, is_given: bool) -> Parts:
    """The columns that give the time of day, where the dates have none and repeat."""
    names = list(seen)
    beside = names[names.index(date) + 1 :][:1]
    clocks = [name for name in beside if mostly(seen[name], CLOCK if is_given else _ROUND_CLOCK)]
    hour = parts.get("hour") or next(iter(clocks), None)
    if hour is None or any(":" in cell for cell in seen[date] if kind(cell) == TIME):
        return {}
    is_number = not mostly(seen[hour], CLOCK)
    is_duration = is_number and time_name_rank(hour) == MEANS_TIME and not mostly(seen[hour], _PACKED_CLOCK)
    if not is_given and (is_duration or table[date].is_unique):
        return {}
    return {"hour": hour} | ({"minute": parts["minute"]} if "minute" in parts and is_number else {})


def _numbered_time(table: pd.DataFrame, seen: Samples) -> Parts:
    """With no dates and no telling names: numbers that run steadily as years, compact dates or steps do."""
    names = list(seen)
    for place, name in enumerate(names):
        cells = [cell for cell in seen[name] if kind(cell) == NUMBER]
        is_named = time_name_rank(name) > 0 or name.lower() in _COUNTERS
        if not (is_named or place == 0 or UNNAMED.fullmatch(name)) or not mostly(cells, r"\d+([.,]\d+)?"):
            continue
        times = _tried(cells, name, TimeSpelling()).dropna()
        is_steady = len(set(cells)) > 1 and (times.is_monotonic_increasing or times.is_monotonic_decreasing)
        is_year = mostly(cells, YEAR)
        if is_year and UNNAMED.fullmatch(name) and (is_steady or len(set(cells)) == 1):
            parts = _unnamed_parts(table[names[place : place + 5]], seen)
            if is_steady or len(parts) > 1:
                return parts
        is_dated = is_year or (times.dtype.kind == "M" and not mostly(cells, r"\d{5}([.,]\d+)?"))
        if not (is_named or UNNAMED.fullmatch(name)):  # Sales and populations rise too, but not by equal steps.
            is_dated = is_dated and _steps_evenly(table[name])
        counts_steps = times.dtype.kind == "i" and len(times) > 0 and times.max() - times.min() < 2 * len(table)
        if 2 * len(times) > len(cells) and ((is_steady and is_dated) or (is_named and (is_year or counts_steps))):
            note("time_from_numbers", column=name)
            return {"date": name}
    raise DataError(
        f"No column of times was found among {listing(map(quoted, names), most=10)}. "
        "Name it with time=, and give its spelling with date_format= if that is unusual."
    )


def _steps_evenly(column: pd.Series) -> bool:
    numbers = pd.to_numeric(column.iloc[:_STEPPED_ROWS], errors="coerce").astype(float)
    steps = numbers.drop_duplicates().diff().abs()
    return (steps == steps.min()).mean() > 0.5


def _unnamed_parts(table: pd.DataFrame, seen: Samples) -> Parts:
    """A year and as many of the columns after it as it takes to tell the rows apart."""
    parts = {"year": table.columns[0]}
    for name, part in zip(table.columns[1:], ["month", "day", "hour", "minute"], strict=False):
        if not table[list(parts.values())].duplicated().any() or not mostly(seen[name], r"\d{1,3}"):
            break
        largest = pd.to_numeric(table[name], errors="coerce").astype(float).max()
        if part == "month" and largest == _LARGEST["quarter"] and table.iloc[:, 0].nunique() > 2:
            return parts | {"quarter": name}
        if part == "month" and largest > _LARGEST["month"]:
            return parts | {"week" if largest <= _LARGEST["week"] else "doy": name}
        parts[part] = name
    return parts


def _assemble(parts: dict[str, pd.Series], spelling: TimeSpelling) -> pd.Series:
    """Spell the parts as one text that the rules for a single column understand."""
    if "year" in parts:  # Spreadsheets name the year only in its first row.
        year = parts["year"] = parts["year"].mask(parts["year"] == "").ffill().fillna("")
        if short := [text for text in year.unique() if re.fullmatch("[0-9]{1,2}", text)]:
            full = full_years(np.array(short, dtype=int), spelling.century)
            note("century_inferred", column=year.name, first=int(full.min()), last=int(full.max()))
            parts["year"] = year.replace(short, [str(number) for number in full])
    if "month" in parts and "year" in parts:
        _check_calendar_year(parts["month"][parts["year"] == parts["year"].iloc[len(parts["year"]) // 2]])
    for part, marker in {"quarter": "Q", "week": "W", "doy": "doy "}.items():
        if part in parts:
            parts[part] = parts[part].str.replace(r"^(\d+)$", rf"{marker}\1", regex=True)
    if "hour" in parts:
        parts["hour"] = _clock_text(parts["hour"], parts.pop("minute", None))
    is_complete = np.all([(part != "").to_numpy(dtype=bool) for part in parts.values()], axis=0)
    new_name = "time" if "hour" in parts else "date"
    name = parts["date"].name if "date" in parts else new_name
    return _join(list(parts.values())).where(is_complete, "").rename(name)


def _check_calendar_year(months: pd.Series) -> None:
    """Refuse a year that runs from, say, April to March: nothing tells whether it is named for its start or its end."""
    numbers = [day.month for text in months.unique() if (day := days(f"2000 {text}").get(""))]
    if len(numbers) == 12 and numbers[0] != 1 and (np.diff(numbers) % 12 == 1).all():
        raise DataError(
            f"The years start in month {numbers[0]}, so they seem to be fiscal years. "
            "Give each month its calendar year, or keep a row per year with wide=False."
        )


def _clock_text(hour: pd.Series, minute: pd.Series | None) -> pd.Series:
    """Hours, ranges of hours and packed times such as 930, all spelled with a colon."""
    hour = hour.str.replace(r"^(\d\d?(?::\d\d)?)[ \xa0]?[-–][ \xa0]?\d.*", r"\1", regex=True)
    if minute is not None:
        return hour + ":" + minute.str.zfill(2)
    if (width := hour[hour.str.isdigit()].str.len().to_numpy(dtype=int).max(initial=0)) > 2:
        hour = hour.mask(hour != "", hour.str.zfill(int(width + width % 2)))
    return hour.str.replace(r"^(\d\d?)\.?(\d\d(?:\.?\d\d)?)?$", r"\1:\2", regex=True)


def _join(columns: list[pd.Series]) -> pd.Series:
    text = columns[0]
    for column in columns[1:]:
        text = text + " " + column
    return text
