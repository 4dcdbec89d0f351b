"""Read a table as people download it into a DataFrame: time column first, oldest row first."""

from collections.abc import Sequence
from functools import partial
from os import PathLike
from typing import BinaryIO

import numpy as np
import pandas as pd

from tsforecast.data.reading import cells, layout, numbers, timeline
from tsforecast.data.reading.dates import DOTTED, time_name_rank
from tsforecast.data.reading.job import TEXT, Job, quoted
from tsforecast.data.reading.large import read_large
from tsforecast.data.reading.times import to_times
from tsforecast.support.errors import DataError, listing

__all__ = ["parse_times", "read"]


def read(
    source: str | PathLike[str] | BinaryIO,
    *,
    time: str | Sequence[str] | None = None,
    dayfirst: bool | None = None,
    date_format: str | None = None,
    century: int | None = None,
    wide: bool = True,
    decimal: str | None = None,
    na_values: str | Sequence[str] | None = None,
    keep_default_na: bool = True,
    text: str | Sequence[str] | None = None,
    sep: str | None = None,
    skiprows: int | None = None,
    skipfooter: int = 0,
    names: Sequence[str] | None = None,
    sheet_name: str | int | None = None,
    encoding: str | None = None,
) -> pd.DataFrame:
    """Read a CSV, TSV, text, Excel or Parquet file. What was inferred or skipped is told in `attrs["notes"]`.

    Every option overrides a guess; a file that stays ambiguous raises a DataError naming the option to pass.

    Args:
        source: A path, or a file opened in binary mode.
        time: The column of times, or several: a date and a clock time, or year, month, day, hour and minute.
        dayfirst: Whether 01/02/2024 is 1 February.
        date_format: The spelling of the times, in `strptime` codes.
        century: The century of the earliest two-digit year, such as 1900.
        wide: False keeps columns named after months or times apart, instead of stacking them.
        decimal: The decimal mark, "." or ","; the other one then separates thousands.
        na_values: More texts or numbers that mean a missing value.
        keep_default_na: False keeps marks such as "-" and codes such as -999.
        text: Columns to keep as text.
        sep: The field separator; " " stands for any run of blanks.
        skiprows: How many rows stand above the header.
        skipfooter: How many filled rows to drop at the end.
        names: Column names, in place of the file's own.
        sheet_name: The sheet of a workbook, by name or by position from 0.
        encoding: The text encoding, if it is not UTF-8, UTF-16 or Windows-1252.
    """
    sep = {"\\t": "\t", "\\s+": " "}.get(sep or "", sep)
    if sep is not None and (len(sep) != 1 or not sep.isascii() or sep in '"\r\n\0'):
        raise ValueError(f"sep= takes one character, such as ';', not {sep!r}.")
    if decimal not in (None, ".", ","):
        raise ValueError(f"decimal= takes '.' or ',', not {decimal!r}.")
    if century is not None and century not in range(100, 9900, 100):
        raise ValueError(f"century= takes a year such as 1900, not {century!r}.")
    if min(skiprows or 0, skipfooter) < 0:
        raise ValueError("skiprows= and skipfooter= cannot be negative.")
    job = Job(decimal, dayfirst, date_format, century, _as_list(na_values), keep_default_na)

    is_unguided = job == Job(na_values=[]) and wide and not (text or sep or skiprows or skipfooter or names or encoding)
    buffer = cells.load(source)
    frame = read_large(buffer, partial(read, time=time), job) if is_unguided else None
    data = bytes(buffer) if frame is None else b""
    needs_copy = frame is None
    del buffer
    if data.startswith(b"PAR1"):
        frame = _typed_table(cells.parquet_frame(data), _as_list(time), job)
    elif frame is None:
        if data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
            grid, sep = cells.sheet_cells(data, sheet_name, job), "\t"
        else:
            grid, sep = cells.text_cells(data, sep, encoding)
        table = layout.find_table(grid, sep, skiprows, skipfooter, _as_list(names), job)
        if wide:
            table = timeline.unpivot(table, job)
        dotted_dates = any(map(DOTTED.match, table.iloc[len(table) // 2]))
        times, table = _take_time(table, _as_list(time), job)
        table = layout.without_row_numbers(table, job)
        as_text = timeline.match_names(_as_list(text), table.columns, "text")
        frame = _with_time_first(times, numbers.parse_table(table, as_text, sep, dotted_dates, job))
    del data  # Sorting needs room for a second copy of the table.
    # Columns that Arrow has parsed are read-only until they are copied.
    frame = timeline.oldest_first(frame.copy() if needs_copy else frame)
    frame.attrs = {"notes": job.all_notes()}
    return frame


def parse_times(column: pd.Series) -> pd.Series:
    """Times from a column of text, by the rules of `read`. Index and name are kept, and empty cells become NaT."""
    if column.dtype.kind == "M":
        return column
    codes, distinct = pd.factorize(column)
    texts = _as_cells(pd.Series(distinct, name=column.name))
    texts.index = column.index[~pd.Series(codes).duplicated().to_numpy() & (codes >= 0)]
    try:
        times, coarser = to_times(texts, Job())
    except DataError as error:  # The options of `read` are no help to someone who holds a DataFrame.
        raise DataError(f"{str(error).rpartition('. ')[0]}. Convert the column with pandas.to_datetime.") from None
    if (unread := (times.isna() & (texts != "")).to_numpy(dtype=bool) | coarser).any():
        raise DataError(
            f"Row {texts.index[unread][0]}: {quoted(texts[unread].iloc[0])} in {quoted(column.name)} is not a time "
            "like the others. Correct it, or convert the column with pandas.to_datetime."
        )
    return _plain(pd.Series(times.array.take(codes, allow_fill=True), column.index, name=column.name))


def _as_list(option: str | Sequence[str] | None) -> list[str]:
    return [] if option is None else [str(item) for item in np.atleast_1d(np.array(option, dtype=object))]


def _as_cells(column: pd.Series) -> pd.Series:
    """Typed values as the text that a CSV file would hold."""
    text = column.astype(TEXT).fillna("").str.strip()
    return text.str.removesuffix(".0") if column.dtype.kind == "f" else text


def _plain(times: pd.Series) -> pd.Series:
    return times.astype("int64") if times.dtype == "Int64" and not times.hasnans else times


def _take_time(table: pd.DataFrame, wanted: list[str], job: Job) -> tuple[pd.Series, pd.DataFrame]:
    """The times, and the other columns, of the rows that have a time."""
    if table.empty:
        raise DataError(layout.NO_DATA)
    used, texts = timeline.find_time(table, wanted, job)
    times, coarser = to_times(texts, job)
    timed = times.notna().to_numpy()
    if not timed.any():
        raise DataError(
            f"The values in {listing(map(quoted, used))}, such as {quoted(texts.iloc[len(texts) // 2])}, are not times "
            "in a known spelling. Pass date_format=, such as '%y-%m', or name another column with time=."
        )
    if not timed.all():
        layout.note_timeless_rows(table, timed, used, job)
    if (dropped := coarser | ~timed).any():
        times, table = times[~dropped], table[~dropped]
    name = "time" if layout.UNNAMED.fullmatch(str(texts.name)) else texts.name
    return _plain(times).rename(name), table.drop(columns=used)


def _typed_table(frame: pd.DataFrame, wanted: list[str], job: Job) -> pd.DataFrame:
    """Parquet columns have their types already, so only the time is looked for."""
    frame.columns = layout.unique([str(name).strip() for name in frame.columns])
    wanted = timeline.match_names(wanted, frame.columns, "time")
    typed = [name for name in wanted or frame.columns if frame[name].dtype.kind == "M"]
    if typed and len(wanted) < 2 and len(frame):
        name = max(typed, key=time_name_rank)
        if frame[name].hasnans:
            raise DataError(
                f"Row {frame[name].isna().idxmax()} has no time in {quoted(name)}. Fill it in or remove it."
            )
        if len(typed) > 1:
            job.notes.append(f"Took the time from {quoted(name)}; time= picks another column.")
        return _with_time_first(frame[name], frame.drop(columns=name))
    times, others = _take_time(pd.DataFrame({name: _as_cells(frame[name]) for name in frame}), wanted, job)
    return _with_time_first(times, frame.loc[times.index, others.columns])


def _with_time_first(times: pd.Series, others: pd.DataFrame) -> pd.DataFrame:
    name = layout.unique([*others.columns, str(times.name)])[-1]
    columns = {name: times.array} | {label: column.array for label, column in others.items()}
    return pd.DataFrame(columns, copy=False)
