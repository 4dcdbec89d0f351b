"""Turn a column of text into times. The whole column settles what a single cell leaves open."""

import datetime as dt
import re

import numpy as np
import pandas as pd
import pyarrow as pa
lazy import pyarrow.compute as pc

from tsforecast.data.reading import dates
from tsforecast.data.reading.job import TEXT, Job, quoted, sample
from tsforecast.support.errors import DataError, count

_NAT = np.datetime64("NaT", "us")
_PLAIN_NUMBER = r"[0-9]{1,19}(?:[.,][0-9]+)?"
_COMPACT = {6: "%Y%m", 7: "%Y%j", 8: "%Y%m%d", 10: "%Y%m%d%H", 12: "%Y%m%d%H%M", 14: "%Y%m%d%H%M%S"}
_SPANS = ["day", "week", "month", "quarter", "half", "year"]
_ORDERS = {"dmy": "day first", "mdy": "month first", "ymd": "year first"}


def to_times(column: pd.Series, job: Job) -> tuple[pd.Series, np.ndarray]:
    """Times, missing where a cell is none, and which rows sum up a longer span than the others (years among months).

    Years and step numbers stay whole numbers.
    """
    seen = sample(column)
    none = np.zeros(len(column), dtype=bool)
    if job.date_format:
        return _with_format(column, job.date_format, job), none
    if (times := _iso(column, seen)) is not None:
        return times, none
    if re.search("w(ee)?k|woche|kw", str(column.name), re.IGNORECASE):
        column = column.str.replace(r"^((?:19|20)\d\d)(?:[-/_. ](\d\d?)|(\d\d))$", r"\1 W\2\3", regex=True)
        seen = sample(column)
    with_digits = [cell for cell in seen if re.search(r"\d", cell)]
    numeric = [cell for cell in with_digits if re.fullmatch(_PLAIN_NUMBER, cell)]
    if 2 * len(numeric) > len(with_digits) and (times := _from_numbers(column, numeric, job)) is not None:
        return times, none
    return _from_text(column, job)


def _with_format(column: pd.Series, date_format: str, job: Job) -> pd.Series:
    def parse(text: str) -> dt.datetime | None:
        try:  # %y wants two digits, where the other fields take one or two.
            return dt.datetime.strptime(re.sub(r"(?<![\d.])(\d)\b", r"0\1", text), date_format)
        except ValueError:
            return None
        except re.error as error:
            raise ValueError(f"date_format= repeats a field: {date_format!r}.") from error

    codes, distinct = pd.factorize(column)
    times = [parse(text) for text in distinct.tolist()]
    local = np.array([time and time.replace(tzinfo=None) for time in times], dtype="M8[us]")
    offsets = np.array([time and time.utcoffset() for time in times], dtype="m8[us]") / np.timedelta64(1, "s")
    return _zoned(local[codes], offsets[codes], column, job)


def _iso(column: pd.Series, seen: list[str]) -> pd.Series | None:
    """The whole column in one cast, where every cell is an ISO date or time."""
    if not seen or not all(re.match(r"[12]\d{3}-\d\d-\d\d", cell) for cell in seen):
        return None
    zone = re.search(r":\d\d(?:\.\d+)?(Z|[-+]\d\d:\d\d)$", seen[0])
    try:
        cast = pa.array(column).cast(pa.timestamp("us", "UTC" if zone else None))
    except pa.ArrowInvalid:
        return None
    times = pd.Series(cast.to_numpy(zero_copy_only=False), column.index, copy=False)
    if not zone:
        return times
    if column.str.endswith(zone[1]).all():
        return _at_offset(times, offset) if np.isfinite(offset := dates.clock("0:00" + zone[1])[1]) else None
    return _at_offset(times, 0) if len({cell[11:16] for cell in seen}) > 1 else None  # Local dates are for `_zoned`.


def _at_offset(utc: pd.Series, seconds: float) -> pd.Series:
    return utc.dt.tz_localize("UTC").dt.tz_convert(dt.timezone(dt.timedelta(seconds=seconds)))


def _zoned(local: np.ndarray, offsets: np.ndarray, column: pd.Series, job: Job) -> pd.Series:
    """Times at their one UTC offset, or naive with none. Several make them UTC, unless that would shift local dates."""
    known = np.isfinite(offsets) & ~np.isnat(local)
    if not known.any():
        return pd.Series(local, column.index)
    if (bare := ~known & ~np.isnat(local)).any():
        raise DataError(
            f"Row {column.index[bare][0]}: {quoted(column[bare].iloc[0])} has no UTC offset, but other times in "
            f"{quoted(column.name)} do. Give every time an offset, or none."
        )
    distinct, steps = np.unique(offsets[known]), np.diff(local[known])
    if len(distinct) > 1 and steps.any() and not (steps % np.timedelta64(1, "D")).any():
        job.notes.append(f"{quoted(column.name)} has one time of day at changing UTC offsets; kept the local dates.")
        return pd.Series(local, column.index)
    return _at_offset(pd.Series(local - _duration(offsets), column.index), distinct[0] if len(distinct) == 1 else 0)


def _duration(seconds: np.ndarray) -> np.ndarray:
    return np.round(seconds * 1e6).astype("m8[us]")


def _from_numbers(column: pd.Series, seen: list[str], job: Job) -> pd.Series | None:
    """Numbers tell their meaning by their size. None leaves them to the rules for text, as with 2020.01."""
    name = quoted(column.name)
    if all(cell.endswith(".0") for cell in seen):
        column, seen = column.str.removesuffix(".0"), [cell.removesuffix(".0") for cell in seen]
    typical = sorted(seen, key=len)[len(seen) // 2]
    if all(re.fullmatch(r"\d\d?\.\d{4}|\d{4}\.(0[1-9]|1[0-2])", cell) for cell in seen):
        return None
    if date_format := _COMPACT.get(len(typical)):
        fitting = [cell for cell in seen if len(cell) == len(typical) and dates.YEAR.match(cell)]
        compact = column.where(column.str.len() == len(typical), "")
        if _with_format(pd.Series(fitting, dtype=TEXT), date_format, job).count() > 0.9 * len(seen):
            return _with_format(compact, date_format, job) if len(typical) < 8 else _from_text(compact, job)[0]
        if len(typical) in (6, 8) and typical.isdigit() and dates.time_name_rank(name) == 2:
            return _from_text(compact.str.replace(r"^(\d\d)(\d\d)(\d+)$", r"\1/\2/\3", regex=True), job)[0]

    cells = column.where(column.str.fullmatch(_PLAIN_NUMBER)).str.replace(",", ".", regex=False)
    values = pa.array(cells).cast(pa.float64()).to_numpy(zero_copy_only=False)
    size, is_whole = np.nanmedian(values), not (values % 1 > 0).any()
    for unit, per_second in {"seconds": 1, "milliseconds": 1e3, "microseconds": 1e6, "nanoseconds": 1e9}.items():
        if 1e8 <= size / per_second < 5e9:
            job.notes.append(f"Read {name} as {unit} since 1970, in UTC.")
            seconds = np.where(values / per_second < 1e10, values / per_second, np.nan)
            return pd.Series(np.datetime64(0, "us") + _duration(seconds), column.index)
    if 10_000 <= size < 80_000:
        job.notes.append(f"Read {name} as spreadsheet serial dates, counted from 30 December 1899.")
        seconds = np.round(np.where(values < 100_000, values, np.nan) * 86_400)
        return pd.Series(np.datetime64("1899-12-30", "us") + _duration(seconds), column.index)
    if is_whole and size < 10_000:
        return pd.Series(np.where(values < 1e9, values, np.nan), column.index).astype("Int64")
    steps = np.diff(np.unique(values[np.isfinite(values)])) * 12
    if 1000 <= size < 2200 and (np.abs(steps - np.maximum(np.round(steps), 1)) < 0.15).all():
        job.notes.append(f"Read {name} as years with a fraction for the month.")
        months = np.floor((np.where(values < 9999, values, np.nan) - 1970) * 12 + 0.1)
        return pd.Series(months.astype("m8[M]") + np.datetime64("1970-01"), column.index).astype("M8[us]")
    return pd.Series(_NAT, column.index)


def _from_text(column: pd.Series, job: Job) -> tuple[pd.Series, np.ndarray]:
    """Split each cell into a date and a clock time. Each takes few distinct values, which are parsed once."""

    starts = pc.replace_substring_regex(pa.array(column), dates.RANGE_END, "")
    if not starts.equals(pa.array(column)):
        job.notes.append(f"{quoted(column.name)} holds ranges; each row is dated by its start.")
    for pattern, replacement in dates.RESPELLINGS.items():
        starts = pc.replace_substring_regex(starts, pattern, replacement)
    parts = pc.extract_regex(starts, dates.DATE_AND_CLOCK)
    (day_codes, day_texts), (clock_codes, clock_texts) = (
        pd.factorize(pd.array(pc.struct_field(parts, part).fill_null(""), dtype=TEXT)) for part in ("date", "clock")
    )
    days, spans = _settle_days(day_texts.tolist(), len(clock_texts) > 3, quoted(column.name), job)
    seconds, offsets = np.array([dates.clock(text) for text in clock_texts.tolist()]).reshape(-1, 2).T
    times = _zoned(days[day_codes] + _duration(seconds)[clock_codes], offsets[clock_codes], column, job)

    # Offices stack annual and quarterly figures with the monthly ones. A few odd cells are mistakes instead.
    spans = spans[day_codes]
    timed = times.notna().to_numpy()
    rows = np.bincount(spans[timed], minlength=1)
    coarser = timed & (spans > rows.argmax())
    if rows.argmax() < _SPANS.index("month"):
        return times.mask(timed & (spans != rows.argmax())), np.zeros(len(times), dtype=bool)
    if coarser.any():
        job.notes.append(
            f"Kept the rows by {_SPANS[rows.argmax()]} and left out {count(coarser.sum(), 'row')} for longer "
            f"spans, such as {quoted(column[coarser].iloc[0])}; skiprows= and skipfooter= choose another block."
        )
    return times.mask(timed & (spans < rows.argmax())), coarser


def _settle_days(texts: list[str], intraday: bool, name: str, job: Job) -> tuple[np.ndarray, np.ndarray]:
    """The day and the span of each distinct date, in the one field order that suits them all."""
    pairs = [re.fullmatch(r"(?:FY ?)?(\d{4}) ?[-/–] ?(\d\d|\d{4})", text) for text in texts]
    if sum(map(bool, pairs)) > 1 and all((int(pair[1]) + 1 - int(pair[2])) % 100 == 0 for pair in pairs if pair):
        job.notes.append(f"{name} holds split years; each is dated 1 January of its first year.")
        texts = [pair[1] if pair else text for pair, text in zip(pairs, texts, strict=True)]
    kw = [int(match[1]) for text in texts if (match := re.fullmatch(r"\d{4}.?KW ?(\d+)", text))]
    if len(kw) > 4 and max(kw) <= 4:  # KW is a week in German, but a quarter in Dutch.
        texts = [text.replace("KW", "Q") for text in texts]
    readings = [dates.days(text) for text in texts]
    open_texts = [text for text, reading in zip(texts, readings, strict=True) if reading and "" not in reading]
    orders = list(_ORDERS) if job.dayfirst is None else ["dmy"] if job.dayfirst else ["mdy"]
    nothing = dates.Day(-1, 1, 1, "day")
    fields = {
        order: [r.get("") or r.get(order, nothing) for r in readings]
        for order in (orders if open_texts else orders[:1])
    }
    candidates = {order: _calendar(days, job) for order, days in fields.items()}
    order = _choose_order(candidates, open_texts, intraday, name)
    if (other := candidates.get("mdy" if order == "dmy" else "dmy")) is not None and order != "ymd":
        _check_swapped(candidates[order], other, texts, name)

    if open_texts and job.dayfirst is None and not re.search(r"[^\W\d]", open_texts[0]):
        job.notes.append(f"Read the dates in {name} {_ORDERS[order]}; see dayfirst= and date_format=.")
    if short := [day for day in fields[order] if 0 <= day.year < 100]:
        _check_short_years(short, name)
        if job.century is None:
            years = pd.Series(candidates[order]).dt.year
            job.notes.append(f"Read the years in {name} as {years.min():.0f} to {years.max():.0f}; see century=.")
    return candidates[order], np.array([_SPANS.index(day.span) for day in fields[order]], dtype=int)


def _runs_one_way(days: np.ndarray) -> bool:
    return len(np.unique(np.sign(np.diff(days[~np.isnat(days)]).astype(int)))) < 2


def _check_swapped(days: np.ndarray, other: np.ndarray, texts: list[str], name: str) -> None:
    """A spreadsheet set to another country swaps day and month where it can, and leaves the rest."""
    mended = np.where(np.isnat(other), days, other)
    if len(days) > 12 and not _runs_one_way(days) and _runs_one_way(mended):
        example = quoted(texts[np.argmax(~np.isnat(other) & (other != days))])
        raise DataError(
            f"Day and month seem swapped in some dates of {name}, such as {example}, "
            "as a spreadsheet may save them. Download the file again, or pass dayfirst= to take them as written."
        )


def _check_short_years(days: list[dates.Day], name: str) -> None:
    if len({day.year for day in days}) == 100:
        raise DataError(f"The two-digit years in {name} span a century or more. Write them with four digits.")
    months = [day for day in days if day.span == "month" and day.year <= 31]
    if len(months) == len(days) > 1 and 2 * np.count_nonzero(np.diff([day.month for day in months])) < len(months) - 1:
        raise DataError(f"The dates in {name} seem to have no year. Add it, or pass date_format=, such as '%b-%y'.")


def full_years(short: np.ndarray, job: Job) -> np.ndarray:
    """Two-digit years run on from their widest gap, and end no later than ten years from now."""
    present = np.unique(short)
    first = present[np.diff(present, prepend=present[-1] - 100).argmax()]
    elapsed = (short - first) % 100
    latest_start = dt.date.today().year + 10 - elapsed.max()
    return elapsed + (job.century + first if job.century else latest_start - (latest_start - first) % 100)


def _calendar(days: list[dates.Day], job: Job) -> np.ndarray:
    """Days as datetime64, NaT for those that do not exist."""
    year, month, day = np.array([day[:3] for day in days], dtype=int).reshape(-1, 3).T
    is_short = (year >= 0) & (year < 100)
    if is_short.any():
        year[is_short] = full_years(year[is_short], job)
    months = np.datetime64("1970-01") + ((year - 1970) * 12 + month - 1)
    result = months.astype("M8[D]") + (day - 1)
    return np.where((year > 0) & (result.astype("M8[M]") == months), result.astype("M8[us]"), _NAT)


def _choose_order(candidates: dict[str, np.ndarray], texts: list[str], intraday: bool, name: str) -> str:
    """The field order under which most dates exist, then they run one way, then they are evenly spaced."""
    valid = {order: days[~np.isnat(days)] for order, days in candidates.items()}
    orders = [order for order in valid if len(valid[order]) == max(map(len, valid.values()))]
    has_points = all(dates.DOTTED.match(text) for text in texts)  # Nobody writes the month first with points.
    if {"dmy", "mdy"} <= set(orders) and (has_points or np.array_equal(valid["dmy"], valid["mdy"])):
        orders.remove("mdy")
    if len(orders) == 1 or not len(valid[orders[0]]):
        return orders[0]
    orders = [order for order in orders if _runs_one_way(valid[order])] or orders
    if "ymd" in orders and np.ptp(valid["ymd"]) > np.ptp(valid[orders[0]]):
        orders.remove("ymd")
    fill = {order: _fill(valid[order], intraday) for order in orders}
    best, *others = sorted(orders, key=fill.__getitem__, reverse=True)
    if not others or (fill[best] > 0.5 and fill[best] > 2 * fill[others[0]]):
        return best
    example = next((text for text in texts if len(set(dates.words(text)[:2])) > 1), texts[0])
    raise DataError(
        f"The dates in {name}, such as {quoted(example)}, could be {_ORDERS[best]} or {_ORDERS[others[0]]}. "
        "Pass dayfirst=True or dayfirst=False, or give date_format=."
    )


def _fill(times: np.ndarray, intraday: bool) -> float:
    """The share of an evenly spaced calendar, in months if possible, that these days occupy."""
    days = np.unique(times.astype("M8[D]"))
    if intraday:  # Hourly readings run on from day to day.
        return len(days) / (np.ptp(days).astype(int) + 1)
    months = days.astype("M8[M]")
    steps = np.diff(months if len(np.unique(days - months)) == 1 else days).astype(int)
    return len(steps) * np.gcd.reduce(steps) / steps.sum() if len(steps) else 1
