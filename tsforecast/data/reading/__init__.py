"""Read a table as people download it into a DataFrame: time column first, oldest row first."""

from collections.abc import Sequence
from functools import partial
from os import PathLike
from typing import BinaryIO

import numpy as np
import pandas as pd
import pyarrow as pa

from tsforecast.data.reading import eurostat, layout, sources, timeline
from tsforecast.data.reading.columns import typed_columns
from tsforecast.data.reading.delimited import text_cells
from tsforecast.data.reading.grid import Grid
from tsforecast.data.reading.large import read_large
from tsforecast.data.reading.numbers import NumberSpelling
from tsforecast.data.reading.sheets import sheet_cells
from tsforecast.data.reading.sorting import oldest_first
from tsforecast.data.reading.stacking import stacked
from tsforecast.support.errors import DataError, listing, quoted
from tsforecast.support.names import distinct_columns
from tsforecast.support.notes import gathering, note
from tsforecast.support.progress import working
from tsforecast.support.text import as_cells
from tsforecast.time.parsing import TimeSpelling, to_times
from tsforecast.time.parsing.cells import DOTTED
from tsforecast.time.parsing.columns import without_mask
from tsforecast.time.parsing.names import time_name_rank

__all__ = ["read"]

_PARQUET = b"PAR1"
_WORKBOOKS = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"


@working("Reading")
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
        encoding: The text encoding, such as "cp949". Without it, a file that is not Unicode is read as Windows-1252.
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
    time_spelling = TimeSpelling(dayfirst, date_format, century)
    number_spelling = NumberSpelling(decimal, tuple(_as_list(na_values)), keep_default_na)
    is_spelled = time_spelling != TimeSpelling() or number_spelling != NumberSpelling()
    is_laid_out = not wide or any(map(_as_list, (text, names))) or any((sep, skiprows, skipfooter, encoding))

    def by_full_rules(data: bytes) -> pd.DataFrame:
        if data.startswith(_PARQUET):
            return _typed_table(sources.parquet_frame(data), _as_list(time), time_spelling)
        is_workbook = data.startswith(_WORKBOOKS)
        grid, separator = (sheet_cells(data, sheet_name), "\t") if is_workbook else text_cells(data, sep, encoding)
        table = layout.find_table(eurostat.without_codes(grid), separator, skiprows, skipfooter, _as_list(names))
        if wide:
            table = stacked(table)
        has_dotted_dates = any(map(DOTTED.match, table.take_rows([len(table) // 2]).to_lists()[0]))
        times, table = _take_time(table, _as_list(time), time_spelling)
        table = layout.without_row_numbers(table)
        as_text = timeline.match_names(_as_list(text), table.names, "text")
        return _with_time_first(times, typed_columns(table, as_text, separator, has_dotted_dates, number_spelling))

    with gathering() as notes:
        buffer = sources.load(source)
        frame = None if is_spelled or is_laid_out else read_large(buffer, partial(read, time=time))
        if frame is None:
            frame = by_full_rules(bytes(buffer)).copy()  # Columns that Arrow has parsed are read-only until copied.
    del buffer  # Sorting needs room for a second copy of the table.
    frame = oldest_first(frame)
    frame.attrs = {"notes": list(notes)}
    return frame


def _as_list(option: str | Sequence[str] | None) -> list[str]:
    return [] if option is None else [str(item) for item in np.atleast_1d(np.array(option, dtype=object))]


def _take_time(table: Grid, wanted: list[str], spelling: TimeSpelling) -> tuple[pd.Series, Grid]:
    """The times, and the other columns, of the rows that have a time."""
    if not len(table) or not table.names:
        raise DataError(layout.NO_DATA)
    used, texts = timeline.find_time(table, wanted, spelling)
    times, coarser = to_times(texts, spelling)
    timed = times.notna().to_numpy()
    if not timed.any():
        raise DataError(
            f"The values in {listing(map(quoted, used))}, such as {quoted(texts.iloc[len(texts) // 2])}, are not times "
            "in a known spelling. Pass date_format=, such as '%y-%m', or name another column with time=."
        )
    if not timed.all():
        layout.note_timeless_rows(table, timed, used)
    if not (kept := timed & ~coarser).all():
        times, table = times[kept], table.take_rows(kept)
    name = "time" if layout.UNNAMED.fullmatch(str(texts.name)) else texts.name
    return without_mask(times).rename(name), table.drop(used)


def _typed_table(frame: pd.DataFrame, wanted: list[str], spelling: TimeSpelling) -> pd.DataFrame:
    """Parquet columns have their types already, so only the time is looked for."""
    wanted = timeline.match_names(wanted, frame.columns, "time")
    typed = [name for name in wanted or frame.columns if frame[name].dtype.kind == "M"]
    if not typed or len(wanted) > 1 or frame.empty:
        cells = {name: pa.array(as_cells(column)) for name, column in frame.items()}
        times, others = _take_time(Grid.of_columns(cells, frame.index), wanted, spelling)
        return _with_time_first(times, frame.loc[times.index, others.names])
    name = max(typed, key=time_name_rank)
    if frame[name].hasnans:
        raise DataError(f"Row {frame[name].isna().idxmax()} has no time in {quoted(name)}. Fill it in or remove it.")
    if len(typed) > 1:
        note("time_column_chosen", column=name, others=[other for other in typed if other != name])
    return _with_time_first(frame[name], frame.drop(columns=name))


def _with_time_first(times: pd.Series, others: pd.DataFrame) -> pd.DataFrame:
    name = distinct_columns([*others.columns.tolist(), str(times.name)])[-1]
    first = pd.DataFrame({name: times.array}, copy=False)
    return pd.concat([first, others.reset_index(drop=True)], axis=1) if others.shape[1] else first
