"""Turn a column of text into times. The whole column settles what a single cell leaves open."""

import datetime as dt
import re

import numpy as np
import pandas as pd
import pyarrow as pa
lazy import pyarrow.compute as pc

from tsforecast.support.arrays import Bools, Floats
from tsforecast.support.errors import DataError, quoted
from tsforecast.support.notes import note, quietly
from tsforecast.support.text import TEXT, as_cells, sample
from tsforecast.time.parsing import cells
from tsforecast.time.parsing.names import MEANS_TIME, time_name_rank
from tsforecast.time.parsing.order import NAT, SPANS, settle_days
from tsforecast.time.parsing.spelling import TimeSpelling

_PLAIN_NUMBER = r"[0-9]{1,19}(?:[.,][0-9]+)?"
_COMPACT = frozendict({6: "%Y%m", 7: "%Y%j", 8: "%Y%m%d", 10: "%Y%m%d%H", 12: "%Y%m%d%H%M", 14: "%Y%m%d%H%M%S"})
_COMPACT_SHARE = 0.9  # of the cells must be compact dates; other numbers of that length fit only by chance
_COMPACT_YEARS = range(1800, 2201)  # outside these, a whole number is more likely a step
_EPOCH_UNITS = frozendict(seconds=1, milliseconds=1e3, microseconds=1e6, nanoseconds=1e9)
# Numbers tell their meaning by their typical size. Each pair is from, and up to.
_EPOCH_SECONDS = 1e8, 5e9  # 1973 to 2128
_SERIAL_DAYS = 10_000, 80_000  # 1927 to 2119; smaller whole numbers are years or steps
_DECIMAL_YEARS = 1000, 2200
# A single cell past these is no time.
_LAST_EPOCH_SECOND, _LAST_SERIAL_DAY, _LAST_STEP, _LAST_YEAR = 1e10, 100_000, 1e9, 9999
_MONTH_ROUNDING = 0.15  # months: a year written with two decimals is up to 0.06 off, and a step twice that
_MOST_DAILY_CLOCKS = 3  # daily rows may have a winter time, a summer time and none; more make the data intraday


def parse_times(column: pd.Series) -> pd.Series:
    """Times from a DataFrame's column of text. Index and name are kept, and empty cells become NaT."""
    if column.dtype.kind == "M":
        return column
    codes, distinct = pd.factorize(column)
    texts = as_cells(pd.Series(distinct, name=column.name))
    texts.index = column.index[~pd.Series(codes).duplicated().to_numpy() & (codes >= 0)]
    with quietly():  # The notes and the advice name options of `read`, which are no help to a DataFrame's owner.
        times, coarser = to_times(texts, TimeSpelling(advice="Convert the column with pandas.to_datetime."))
    if (unread := (times.isna() & (texts != "")).to_numpy(dtype=bool) | coarser).any():
        raise DataError(
            f"Row {texts.index[unread][0]}: {quoted(texts[unread].iloc[0])} in {quoted(column.name)} is not a time "
            "like the others. Correct it, or convert the column with pandas.to_datetime."
        )
    return without_mask(pd.Series(times.array.take(codes, allow_fill=True), column.index, name=column.name))


def compact_dates(numbers: Floats) -> np.ndarray | None:
    """Whole numbers such as 202401 or 2024013123 as times, if all that are not NaN spell one. Otherwise None."""
    if np.isnan(numbers).all():
        return None
    ends = [f"{end:.0f}" for end in (np.nanmin(numbers), np.nanmax(numbers))]
    width = len(ends[0])
    # Seven digits would be a day of the year, as any of 2000001 to 2000365 is: steps are likelier.
    if width not in _COMPACT or width % 2 or len(ends[1]) != width:
        return None
    if any(int(end[:4]) not in _COMPACT_YEARS for end in ends):
        return None
    codes, distinct = pd.factorize(numbers)
    times = _compact(as_cells(pd.Series(distinct.astype(np.int64))), width, TimeSpelling())
    return None if times.hasnans else np.append(times.to_numpy(), NAT)[codes]


def without_mask(times: pd.Series) -> pd.Series:
    """Years or steps as plain integers, once none is missing."""
    return times.astype("int64") if times.dtype == "Int64" and not times.hasnans else times


def to_times(column: pd.Series, spelling: TimeSpelling) -> tuple[pd.Series, Bools]:
    """Times, missing where a cell is none, and which rows sum up a longer span than the others (years among months).

    Years and step numbers stay whole numbers.
    """
    seen = sample(column)
    none_coarser = np.zeros(len(column), dtype=bool)
    if spelling.date_format:
        return _with_format(column, spelling.date_format, spelling), none_coarser
    if (times := _iso(column, seen)) is not None:
        return times, none_coarser
    if re.search("w(ee)?k|woche|kw", str(column.name), re.IGNORECASE):
        column = column.str.replace(r"^((?:19|20)\d\d)(?:[-/_. ](\d\d?)|(\d\d))$", r"\1 W\2\3", regex=True)
        seen = sample(column)
    with_digits = [cell for cell in seen if re.search(r"\d", cell)]
    numeric = [cell for cell in with_digits if re.fullmatch(_PLAIN_NUMBER, cell)]
    if 2 * len(numeric) > len(with_digits) and (times := _from_numbers(column, numeric, spelling)) is not None:
        return times, none_coarser
    return _from_text(column, spelling)


def _with_format(column: pd.Series, date_format: str, spelling: TimeSpelling) -> pd.Series:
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
    return _zoned(local[codes], offsets[codes], column, spelling)


def _iso(column: pd.Series, seen: list[str]) -> pd.Series | None:
    """The whole column in one cast, where every cell is an ISO date or time."""
    if not seen or not all(re.match(r"[12]\d{3}-\d\d-\d\d", cell) for cell in seen):
        return None
    zone = re.search(r":\d\d(?:\.\d+)?(Z|[-+]\d\d:\d\d)$", seen[0])
    if zone and re.fullmatch(r"\d\d:\d\d-\d\d:\d\d", seen[0][len("2024-01-31 ") :]):
        return None  # It may be a range, which only the whole column can tell.
    try:
        cast = pa.array(column).cast(pa.timestamp("us", "UTC" if zone else None))
    except pa.ArrowInvalid:
        return None
    times = pd.Series(cast.to_numpy(zero_copy_only=False), column.index, copy=False)
    if not zone:
        return times
    if column.str.endswith(zone[1]).all():
        _, offset = cells.clock("0:00" + zone[1])
        return _at_offset(times, offset) if np.isfinite(offset) else None
    is_intraday = len({cell[11:16] for cell in seen}) > 1
    return _at_offset(times, 0) if is_intraday else None  # Local dates are for `_zoned`.


def _at_offset(utc: pd.Series, seconds: float) -> pd.Series:
    return utc.dt.tz_localize("UTC").dt.tz_convert(dt.timezone(dt.timedelta(seconds=seconds)))


def _zoned(local: np.ndarray, offsets: Floats, column: pd.Series, spelling: TimeSpelling) -> pd.Series:
    """Times at their one UTC offset, or naive with none. Several make them UTC, unless that would shift local dates."""
    known = np.isfinite(offsets) & ~np.isnat(local)
    if not known.any():
        return pd.Series(local, column.index)
    if (bare := ~known & ~np.isnat(local)).any():
        raise spelling.refusal(
            f"Row {column.index[bare][0]}: {quoted(column[bare].iloc[0])} has no UTC offset, but other times in "
            f"{quoted(column.name)} do.",
            "Give every time an offset, or none.",
        )
    distinct, steps = np.unique(offsets[known]), np.diff(local[known])
    if len(distinct) > 1 and steps.any() and not (steps % np.timedelta64(1, "D")).any():
        note("local_dates_kept", column=column.name)
        return pd.Series(local, column.index)
    return _at_offset(pd.Series(local - _duration(offsets), column.index), distinct[0] if len(distinct) == 1 else 0)


def _duration(seconds: Floats) -> np.ndarray:
    return np.round(seconds * 1e6).astype("m8[us]")


def _compact(column: pd.Series, width: int, spelling: TimeSpelling) -> pd.Series:
    """Cells of `width` digits, from the year down. The rules for text are quicker, but need a day."""
    if width < len("20240131"):
        return _with_format(column, _COMPACT[width], spelling)
    return _from_text(column, spelling)[0]


def _from_numbers(column: pd.Series, seen: list[str], spelling: TimeSpelling) -> pd.Series | None:
    """Compact dates, or counts of time. None leaves the numbers to the rules for text, as with 2020.01."""
    if all(cell.endswith(".0") for cell in seen):
        column, seen = column.str.removesuffix(".0"), [cell.removesuffix(".0") for cell in seen]
    if all(re.fullmatch(r"\d\d?\.\d{4}|\d{4}\.(0[1-9]|1[0-2])", cell) for cell in seen):
        return None
    typical = sorted(seen, key=len)[len(seen) // 2]
    if (width := len(typical)) in _COMPACT:
        fitting = pd.Series([cell for cell in seen if len(cell) == width and cells.YEAR.match(cell)], dtype=TEXT)
        compact = column.where(column.str.len() == width, "")
        if _with_format(fitting, _COMPACT[width], spelling).count() > _COMPACT_SHARE * len(seen):
            return _compact(compact, width, spelling)
        if width in (6, 8) and typical.isdigit() and time_name_rank(str(column.name)) == MEANS_TIME:  # 31012024
            return _from_text(compact.str.replace(r"^(\d\d)(\d\d)(\d+)$", r"\1/\2/\3", regex=True), spelling)[0]
    numbers = column.where(column.str.fullmatch(_PLAIN_NUMBER)).str.replace(",", ".", regex=False)
    values = pa.array(numbers).cast(pa.float64()).to_numpy(zero_copy_only=False)
    return pd.Series(_from_counts(values, column.name), column.index)


def _from_counts(values: Floats, name: object) -> np.ndarray | pd.api.extensions.ExtensionArray:
    """Seconds since 1970, spreadsheet serial dates, plain years or steps, or years with a fraction."""

    def below(last: float) -> Floats:
        return np.where(values < last, values, np.nan)

    size = np.nanmedian(values)
    for unit, per_second in _EPOCH_UNITS.items():
        if _EPOCH_SECONDS[0] <= size / per_second < _EPOCH_SECONDS[1]:
            note("epoch_times", column=name, unit=unit)
            return np.datetime64(0, "us") + _duration(below(_LAST_EPOCH_SECOND * per_second) / per_second)
    if _SERIAL_DAYS[0] <= size < _SERIAL_DAYS[1]:
        note("serial_dates", column=name)
        return np.datetime64("1899-12-30", "us") + _duration(np.round(below(_LAST_SERIAL_DAY) * 86_400))
    if size < _SERIAL_DAYS[0] and not (values % 1 > 0).any():
        return pd.array(below(_LAST_STEP), dtype="Int64")
    months_apart = np.diff(np.unique(values[np.isfinite(values)])) * 12
    is_monthly = (np.abs(months_apart - np.maximum(np.round(months_apart), 1)) < _MONTH_ROUNDING).all()
    if _DECIMAL_YEARS[0] <= size < _DECIMAL_YEARS[1] and is_monthly:
        note("decimal_years", column=name)
        months = np.floor((below(_LAST_YEAR) - 1970) * 12 + 0.1)  # A month's start may have been rounded down.
        return (np.datetime64("1970-01") + months.astype("m8[M]")).astype("M8[us]")
    return np.full(len(values), NAT)


def _from_text(column: pd.Series, spelling: TimeSpelling) -> tuple[pd.Series, Bools]:
    """Split each cell into a date and a clock time. Each takes few distinct values, which are parsed once."""
    codes, distinct = pd.factorize(column)
    dates, clocks, has_ranges = _dates_and_clocks(pa.array(distinct))
    day_codes, day_texts = _distinct(dates)
    clock_codes, clock_texts = _distinct(clocks)
    clock_starts = cells.starts_of_ranges(clock_texts)
    if has_ranges or clock_starts != clock_texts:
        note("time_ranges", column=column.name)

    days, spans = settle_days(day_texts, len(clock_texts) > _MOST_DAILY_CLOCKS, column.name, spelling)
    seconds, offsets = np.array([cells.clock(text) for text in clock_starts]).reshape(-1, 2).T
    local = days[day_codes] + _duration(seconds)[clock_codes]
    times = _zoned(local[codes], offsets[clock_codes][codes], column, spelling)
    return _of_one_span(times, spans[day_codes][codes], column)


def _dates_and_clocks(texts: pa.Array) -> tuple[pa.Array, pa.Array, bool]:
    """The two parts of each cell, or of its start if it is a range, and whether any was one."""
    if pc.all(pc.match_substring_regex(texts, cells.PLAIN_DATE_AND_CLOCK)).as_py():  # a test is quicker than a capture
        halves = pc.split_pattern(texts, " ")
        return pc.list_element(halves, 0), pc.list_element(halves, 1), False
    if not pc.all(pc.string_is_ascii(texts), min_count=0).as_py():
        texts = pc.replace_substring_regex(texts, cells.ODD_SPACES, " ")
    starts = pc.replace_substring_regex(texts, cells.RANGE_END, "")
    has_ranges = not starts.equals(texts)
    for pattern, replacement in cells.RESPELLINGS.items():
        starts = pc.replace_substring_regex(starts, pattern, replacement)
    parts = pc.extract_regex(starts, cells.DATE_AND_CLOCK)
    return pc.struct_field(parts, "date"), pc.struct_field(parts, "clock"), has_ranges


def _distinct(texts: pa.Array) -> tuple[np.ndarray, list[str]]:
    codes, distinct = pd.factorize(pd.array(texts.fill_null(""), dtype=TEXT))
    return codes, distinct.tolist()


def _of_one_span(times: pd.Series, spans: np.ndarray, column: pd.Series) -> tuple[pd.Series, Bools]:
    """Offices stack annual and quarterly figures with monthly ones. Other cells of an odd span are mistakes."""
    timed = times.notna().to_numpy()
    usual = np.bincount(spans[timed], minlength=1).argmax()
    if usual < SPANS.index("month"):
        return times.mask(timed & (spans != usual)), np.zeros(len(times), dtype=bool)
    coarser = timed & (spans > usual)
    if coarser.any():
        note("longer_spans_left_out", span=SPANS[usual], rows=int(coarser.sum()), example=column[coarser].iloc[0])
    return times.mask(timed & (spans < usual)), coarser
