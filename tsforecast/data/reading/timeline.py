"""Find where a table keeps its time: in one column, in several, or in its header. Then put the rows in order."""

import re
from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd
import pyarrow as pa

from tsforecast.data.reading import dates
from tsforecast.data.reading.job import TEXT, Job, quoted, sample
from tsforecast.data.reading.layout import UNNAMED, are_times, kind, unique
from tsforecast.data.reading.times import full_years, to_times
from tsforecast.support.errors import DataError, count, listing

_CLOCK = r"\d\d?:\d\d.*|\d\d?\.\d\d\.00|[012]\d\s-\s[012]\d"
_ROUND_CLOCK = r"\d\d?(:\d[05].*|\.\d[05]\.00|\s-\s[012]\d)"
_PACKED_CLOCK = r"0|(?:[01]?\d|2[0-4])?[0-5]?[05](?:00)?"
_LIMITS = {"quarter": 4, "month": 12, "week": 53, "day": 31, "doy": 366, "hour": 24, "minute": 59}
_COUNTERS = {"t", "step", "index"}


def match_names(wanted: Sequence[str], names: Iterable[str], option: str) -> list[str]:
    """The table's spelling of each wanted name, whatever its case. What is no name may be several, with commas."""
    names, found = list(names), []
    for name in wanted:
        alike = [name] if name in names else [other for other in names if other.casefold() == name.strip().casefold()]
        if not alike and "," in name:
            alike = match_names(name.split(","), names, option)
        elif len(alike) != 1:
            raise DataError(f"No column {name!r}. Pass {option}= one of {listing(map(quoted, names), most=20)}.")
        found += alike
    return found


def _mostly(cells: list[str], pattern: str | re.Pattern[str]) -> bool:
    """Whether most of the cells fit, allowing for the labels and remarks that a short table may have many of."""
    fitting = sum(bool(re.fullmatch(pattern, cell)) for cell in cells)
    return 5 * fitting > len(cells) and 2 * fitting > sum(kind(cell) in "nt" for cell in cells)


def unpivot(table: pd.DataFrame, job: Job) -> pd.DataFrame:
    """Give each value its own row, if the header holds times, or the months, quarters or hours of each row's time."""
    names = list(table.columns)
    seasons = [name for name in names if dates.is_season(name)]
    spread, label = [name for name in names if kind(name) in "nt"], "time"
    typical = {name: kind(table[name].iloc[len(table) // 2]) for name in names}
    has_dates = "t" in typical.values()
    if spread and all(re.fullmatch(_CLOCK, name) for name in spread):
        label, spread = "hour", spread if has_dates and len(spread) > 2 else []
    elif has_dates and not are_times([name for name in spread if kind(name) == "t"]):
        return table
    elif [name.lstrip("0") for name in spread] == [str(month) for month in range(1, 13)]:
        label = "month"
    elif are_times(spread, least=2):
        label = "year" if all(map(dates.YEAR.fullmatch, spread)) else "time"
    else:
        months = [name for name in seasons if dates.days(f"2000 {name}")[""].span == "month"]
        label, spread = ("month", months) if len(months) == 12 else ("quarter", seasons if len(seasons) == 4 else [])
    others = list(table.columns.drop(spread))
    if not spread or (label in ("month", "quarter") and not any(_mostly(sample(table[n]), dates.YEAR) for n in others)):
        return table

    # Numbers to the right of the spread columns sum them up: annual means, seasons, totals.
    summaries = [name for name in table.loc[:, spread[0] :].columns.drop(spread) if typical[name] != "w"]
    left_out = f" Left out {listing(map(quoted, summaries))}." if summaries else ""
    job.notes.append(
        f"Stacked the {count(len(spread), 'column')} {quoted(spread[0])} to {quoted(spread[-1])} into 'value'; "
        f"wide=False keeps them apart.{left_out}"
    )
    others = [name for name in others if name not in summaries]
    is_remark = (table.ne("").sum(axis=1) == 1) & table.iloc[:, 0].map(kind).eq("w")
    if is_remark.any() and not is_remark.all():
        job.notes.append(f"Skipped rows without values: {listing(map(quoted, table.iloc[:, 0][is_remark]), most=3)}.")
        table = table[~is_remark]
    stacked = table[others].iloc[np.repeat(np.arange(len(table)), len(spread))]
    label, value = unique([*others, label, "value"])[-2:]
    labels, values = np.tile(spread, len(table)), table[spread].to_numpy().ravel()
    return stacked.assign(**{label: pd.array(labels, dtype=TEXT), value: pd.array(values, dtype=TEXT)})


def find_time(table: pd.DataFrame, wanted: Sequence[str], job: Job) -> tuple[list[str], pd.Series]:
    """The columns that hold the time, and their cells joined into one text per row."""
    wanted = match_names(wanted, table.columns, "time")
    names = wanted or list(table.columns)
    seen = {name: sample(table[name]) for name in names}
    if len(wanted) == 1 or (wanted and job.date_format):
        return names, _join([table[name] for name in names]).rename(" ".join(names))
    parts = _named_parts(seen)
    dated = [name for name in names if _holds_dates(name, seen[name], job)]
    dated.sort(key=lambda name: (len(set(seen[name])) == 1, -dates.time_name_rank(name)))
    has_parts = "year" in parts and not parts.keys().isdisjoint({"quarter", "month", "week", "doy"})
    if dated and not ("year" in parts and _is_aside(table, dated[0], parts)):
        parts = {"date": dated[0]} | _clock_parts(table, dated[0], parts, seen, bool(wanted))
        if not wanted and (twin := f"{dated[0]}.1") in dated and not table[twin].equals(table[dated[0]]):
            raise DataError(
                f"Tables with different {quoted(dated[0])} columns stand side by side. Pick one with time=."
            )
        if dated[1:] and not wanted:
            job.notes.append(
                f"Took the time from {quoted(dated[0])}, not {listing(map(quoted, dated[1:]))}; see time=."
            )
    elif has_parts:
        finer = ["month", "day"] if {"month", "day"} <= parts.keys() else []
        finer = finer or [next(part for part in ("doy", "week", "month", "quarter") if part in parts)]
        clock = ["hour", "minute"] if finer[-1] in ("day", "doy") and "hour" in parts else []
        parts = {part: parts[part] for part in ["year", *finer, *clock] if part in parts}
    elif wanted:
        parts = dict(zip(["year", "month", "day", "hour", "minute"], names, strict=False))
    else:
        parts = {"year": parts["year"]} if "year" in parts else _numbered_time(table, seen, job)
    if wanted and set(parts.values()) != set(names):
        raise DataError("time= takes one column, a date and a clock time, or the year, month, day, hour and minute.")
    if len(parts) == 1:
        return list(parts.values()), table[next(iter(parts.values()))]
    if not wanted:
        job.notes.append(f"Put the time together from {listing(map(quoted, parts.values()))}; see time=.")
    return list(parts.values()), _assemble({part: table[name] for part, name in parts.items()}, job)


def _is_aside(table: pd.DataFrame, date: str, parts: dict[str, str]) -> bool:
    """Whether a date says less than the year and month beside it, as a day of release does."""
    calendar = [name for part, name in parts.items() if part not in ("hour", "minute")]
    if dates.time_name_rank(date) == 2 or (len(calendar) == 1 and table[date].nunique() > 1):
        return False
    return table[date].nunique() < len(table[calendar].drop_duplicates())


def _holds_dates(name: str, cells: list[str], job: Job) -> bool:
    """Text must look like dates. Plain numbers also need a name that says so, or the first place and a steady run."""
    filled, cells = len(cells), [cell for cell in cells if kind(cell) in "nt" or job.date_format]
    rank = dates.time_name_rank(name)
    if 5 * len(cells) <= filled or _mostly(cells, _CLOCK):
        return False
    if job.date_format:
        return 2 * to_times(pd.Series(cells, dtype=TEXT), job)[0].count() > len(cells)
    if 3 * sum(kind(cell) == "t" for cell in cells) > len(cells):
        return rank > 0 or not _mostly(cells, r"\d\d?[-/]\d\d?")
    if not _mostly(cells, r"\d{5,19}([.,]\d+)?|\d{4}[.,]\d+|\d\d\.\d{4}") or not rank:
        return False
    times = to_times(pd.Series(cells, dtype=TEXT, name=name), Job())[0]
    is_exact = rank == 2 or _mostly(cells, r"\d{6,}") or "dat" in name.lower()
    return is_exact and times.dtype.kind == "M" and 2 * times.count() > len(cells) and not _is_fraction(name, cells)


def _is_fraction(name: str, cells: list[str]) -> bool:
    """A "decimal date" accompanies the real year and month columns."""
    return dates.time_name_rank(name) < 2 and _mostly(cells, r"\d{4}[.,]\d+")


def _named_parts(seen: dict[str, list[str]]) -> dict[str, str]:
    """Columns whose name and values make them a year, a month, a day and so on."""
    parts: dict[str, str] = {}
    for name, cells in seen.items():
        key = "".join(dates.words(re.sub(r"[(\[].*", "", name)))
        numbers = [int(cell) for cell in cells if re.fullmatch(r"[0-9]{1,9}", cell)]
        if 2 * sum(map(dates.is_season, cells)) > len(cells):
            parts.setdefault("quarter" if re.search("[qQ]", cells[len(cells) // 2]) else "month", name)
            continue
        for part, pattern in dates.PART_NAMES.items():
            if part in parts or not re.fullmatch(pattern, key):
                continue
            if part == "year":
                fits = _mostly(cells, r"[12]\d{3}|\d\d?")
            else:
                fits = _mostly(cells, r"\d+") and 2 * sum(number <= _LIMITS[part] for number in numbers) > len(numbers)
            if part == "hour":
                fits = fits or _mostly(cells, _CLOCK) or _mostly(cells, _PACKED_CLOCK)
            if fits and not (key == "min" and "max" in map(str.lower, seen)):
                parts[part] = name
                break
    years = [name for name in seen if (parts and UNNAMED.fullmatch(name)) or dates.time_name_rank(name)]
    years = [name for name in years if name not in parts.values() and _mostly(seen[name], dates.YEAR)]
    return {"year": years[0]} | parts if years else parts


def _clock_parts(
    table: pd.DataFrame, date: str, parts: dict[str, str], seen: dict[str, list[str]], is_asked: bool
) -> dict[str, str]:
    """The columns that give the time of day, where the dates have none and repeat."""
    names = list(seen)
    beside = names[names.index(date) + 1 :][:1]
    hour = parts.get("hour") or next(
        (name for name in beside if _mostly(seen[name], _CLOCK if is_asked else _ROUND_CLOCK)), None
    )
    if hour is None or any(":" in cell for cell in seen[date] if kind(cell) == "t"):
        return {}
    is_number = not _mostly(seen[hour], _CLOCK)
    is_duration = is_number and dates.time_name_rank(hour) == 2 and not _mostly(seen[hour], _PACKED_CLOCK)
    if not is_asked and (is_duration or table[date].is_unique):
        return {}
    return {"hour": hour} | ({"minute": parts["minute"]} if "minute" in parts and is_number else {})


def _numbered_time(table: pd.DataFrame, seen: dict[str, list[str]], job: Job) -> dict[str, str]:
    """With no dates and no telling names: numbers that run steadily as years, compact dates or steps do."""
    names = list(seen)
    for place, name in enumerate(names):
        cells = [cell for cell in seen[name] if kind(cell) == "n"]
        is_named = dates.time_name_rank(name) > 0 or name.lower() in _COUNTERS
        if not (is_named or place == 0 or UNNAMED.fullmatch(name)) or not _mostly(cells, r"\d+([.,]\d+)?"):
            continue
        times = to_times(pd.Series(cells, dtype=TEXT, name=name), Job())[0].dropna()
        is_steady = len(set(cells)) > 1 and (times.is_monotonic_increasing or times.is_monotonic_decreasing)
        is_year = _mostly(cells, dates.YEAR)
        if is_year and UNNAMED.fullmatch(name) and (is_steady or len(set(cells)) == 1):
            parts = _unnamed_parts(table[names[place : place + 5]], seen)
            if is_steady or len(parts) > 1:
                return parts
        is_dated = is_year or (times.dtype.kind == "M" and not _mostly(cells, r"\d{5}([.,]\d+)?"))
        if not (is_named or UNNAMED.fullmatch(name)):  # Sales and populations rise too, but not by equal steps.
            steps = pd.to_numeric(table[name].iloc[:100], errors="coerce").astype(float).drop_duplicates().diff().abs()
            is_dated = is_dated and (steps == steps.min()).mean() > 0.5
        counts_steps = times.dtype.kind == "i" and len(times) > 0 and times.max() - times.min() < 2 * len(table)
        if 2 * len(times) > len(cells) and ((is_steady and is_dated) or (is_named and (is_year or counts_steps))):
            job.notes.append(f"Took the numbers in {quoted(name)} as the time; time= picks another column.")
            return {"date": name}
    raise DataError(
        f"No column of times was found among {listing(map(quoted, names), most=10)}. "
        "Name it with time=, and give its spelling with date_format= if that is unusual."
    )


def _unnamed_parts(table: pd.DataFrame, seen: dict[str, list[str]]) -> dict[str, str]:
    """A year and as many of the columns after it as it takes to tell the rows apart."""
    parts = {"year": table.columns[0]}
    for name, part in zip(table.columns[1:], ["month", "day", "hour", "minute"], strict=False):
        if not table[list(parts.values())].duplicated().any() or not _mostly(seen[name], r"\d{1,3}"):
            break
        largest = pd.to_numeric(table[name], errors="coerce").astype(float).max()
        if part == "month" and (largest > 12 or (largest == 4 and table.iloc[:, 0].nunique() > 2)):
            return parts | {"quarter" if largest == 4 else "week" if largest <= 53 else "doy": name}
        parts[part] = name
    return parts


def _assemble(parts: dict[str, pd.Series], job: Job) -> pd.Series:
    """Spell the parts as one text that the rules for a single column understand."""
    if "year" in parts:  # Spreadsheets name the year only in its first row.
        year = parts["year"] = parts["year"].mask(parts["year"] == "").ffill().fillna("")
        if short := [text for text in year.unique() if re.fullmatch("[0-9]{1,2}", text)]:
            full = full_years(np.array(short, dtype=int), job)
            job.notes.append(f"Read the years in {quoted(year.name)} as {full.min()} to {full.max()}; see century=.")
            parts["year"] = year.replace(short, [str(number) for number in full])
    if "month" in parts and "year" in parts:
        _check_calendar_year(parts["month"][parts["year"] == parts["year"].iloc[len(parts["year"]) // 2]])
    for part, marker in {"quarter": "Q", "week": "W", "doy": "doy "}.items():
        if part in parts:
            parts[part] = parts[part].str.replace(r"^(\d+)$", rf"{marker}\1", regex=True)
    if "hour" in parts:
        parts["hour"] = _clock_text(parts["hour"], parts.pop("minute", None))
    is_complete = np.all([(part != "").to_numpy(dtype=bool) for part in parts.values()], axis=0)
    name = parts["date"].name if "date" in parts else "time" if "hour" in parts else "date"
    return _join(list(parts.values())).where(is_complete, "").rename(name)


def _check_calendar_year(months: pd.Series) -> None:
    """Refuse a year that runs from, say, April to March: nothing tells whether it is named for its start or its end."""
    numbers = [day.month for text in months.unique() if (day := dates.days(f"2000 {text}").get(""))]
    if len(numbers) == 12 and numbers[0] != 1 and (np.diff(numbers) % 12 == 1).all():
        raise DataError(
            f"The years start in month {numbers[0]}, so they seem to be fiscal years. "
            "Give each month its calendar year, or keep a row per year with wide=False."
        )


def _clock_text(hour: pd.Series, minute: pd.Series | None) -> pd.Series:
    """Hours, ranges of hours and packed times such as 930, all spelled with a colon."""
    hour = hour.str.replace(r"^(\d\d?(?::\d\d)?)[ \xa0]?-[ \xa0]?\d.*", r"\1", regex=True)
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


def oldest_first(frame: pd.DataFrame) -> pd.DataFrame:
    """Sort by the first column. Rows with the same time, as at a clock change, keep their true order."""
    if not frame.iloc[:, 0].is_monotonic_increasing:
        ranks = _ranks(frame.iloc[:, 0])
        if np.count_nonzero(ranks[1:] < ranks[:-1]) > np.count_nonzero(ranks[1:] > ranks[:-1]):
            frame, ranks = frame.iloc[::-1], ranks[::-1]
        if not _only_clocks_go_back(frame.iloc[:, 0]):
            order = np.argsort(ranks, kind="stable")
            return pd.DataFrame({name: column.array.take(order) for name, column in frame.items()}, copy=False)
    return frame.reset_index(drop=True)


def _ranks(times: pd.Series) -> np.ndarray:
    """A panel has few distinct times, and NumPy sorts small integers in linear time."""
    encoded = pa.array(times).dictionary_encode()
    ranks = encoded.dictionary.to_numpy().argsort().argsort()
    return ranks.astype(np.min_scalar_type(len(ranks)))[encoded.indices.to_numpy()]


def _only_clocks_go_back(times: pd.Series) -> bool:
    """Whether the rows are in order but for an hour of some nights that runs twice."""
    if not pd.api.types.is_datetime64_dtype(times):
        return False
    values = times.to_numpy()
    if (np.diff(values[:10_000]) <= -np.timedelta64(1, "h")).any():  # Spares a long panel the full test.
        return False
    lag = np.maximum.accumulate(values) - values
    behind = lag > np.timedelta64(0, "s")
    if lag.max() >= np.timedelta64(1, "h") or np.ptp(values) < np.timedelta64(2, "h"):
        return False
    return bool(times[behind].dt.hour.isin([23, 0, 1, 2, 3]).all() and times.duplicated()[behind].all())
