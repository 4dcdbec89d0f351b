"""From a workbook to the grid of one sheet, with each cell spelled as a CSV file would hold it."""

import datetime as dt
import io
import zipfile
from typing import Any

import numpy as np
lazy from python_calamine import CalamineWorkbook, MergedCellsNotSupported, SheetTypeEnum, SheetVisibleEnum

from tsforecast.data.reading.grid import Grid
from tsforecast.data.reading.kinds import VALUES, kind
from tsforecast.data.reading.limits import HEAD_ROWS, MAX_BYTES, check_size
from tsforecast.data.reading.numbers import AMBIGUOUS
from tsforecast.support.errors import DataError, listing, quoted
from tsforecast.support.notes import note
from tsforecast.support.text import composed

type Rows = list[list[Any]]
type Merge = tuple[tuple[int, int], tuple[int, int]]  # the row and column of the first cell, and of the last

_COVER_SHARE = 0.1  # a sheet with less than this share of the fullest one's numbers is a cover or an index
_EPOCH = dt.datetime(1970, 1, 1)
_SERIAL_ONE = dt.date(1900, 1, 1)  # how a clock time of 24:00 is stored
_MOST_DRIFT = 0.01  # seconds a row: a spreadsheet that fills times down loses about 5 ms on each


def sheet_cells(data: bytes, sheet_name: str | int | None) -> Grid:
    """The named sheet of a workbook, or the first visible one that is not a mere cover or index."""
    try:
        if data.startswith(b"PK"):
            unpacked = sum(member.file_size for member in zipfile.ZipFile(io.BytesIO(data)).infolist())
            check_size(unpacked, MAX_BYTES, "bytes")
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        sheets = {name: _load(book, name) for name in _candidates(book, sheet_name)}
    except DataError:
        raise
    except Exception as error:  # Damage surfaces as many types, from zipfile and from calamine.
        raise DataError(f"Not a readable workbook ({quoted(error)}). If it is a zip archive, unpack it.") from error
    if not sheets:
        names = listing(map(quoted, book.sheet_names), most=20)
        raise DataError(f"No sheet {sheet_name!r}. Pass sheet_name= one of {names}.")
    sizes = {name: _count_values(rows) for name, (rows, _) in sheets.items()}
    chosen = next(name for name, size in sizes.items() if size >= _COVER_SHARE * max(sizes.values()))
    others = [name for name in book.sheet_names if name != chosen and (name not in sheets or sheets[name][0])]
    if others and sheet_name is None:
        note("sheet_chosen", sheet=chosen, others=others)

    rows, merges = sheets[chosen]
    _fill_merged(rows, merges)
    _mend_midnights(rows)
    _remove_drift(rows)
    return Grid.of_rows([[_as_text(cell) for cell in row] for row in rows])


def _candidates(book: CalamineWorkbook, sheet_name: str | int | None) -> list[str]:
    if sheet_name is None:
        worksheets = [sheet for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
        visible = [sheet for sheet in worksheets if sheet.visible == SheetVisibleEnum.Visible]
        return [sheet.name for sheet in visible or worksheets]
    named = [name for name in book.sheet_names if name.casefold() == str(sheet_name).casefold()]
    return named or [name for position, name in enumerate(book.sheet_names) if str(position) == str(sheet_name)]


def _load(book: CalamineWorkbook, name: str) -> tuple[Rows, list[Merge]]:
    try:
        sheet = book.get_sheet_by_name(name, load_merged_cells=True)
        merges = sheet.merged_cell_ranges
    except MergedCellsNotSupported:  # An OpenDocument file.
        sheet, merges = book.get_sheet_by_name(name, load_merged_cells=False), []
    return sheet.to_python(skip_empty_area=False), merges


def _count_values(rows: Rows) -> int:
    head = (cell for row in rows[:HEAD_ROWS] for cell in row)
    return sum(isinstance(cell, float) or kind(_as_text(cell)) in VALUES for cell in head)


def _fill_merged(rows: Rows, merges: list[Merge]) -> None:
    """Only the first cell of a merged range holds its value. A title or remark, alone in its row, stays there."""
    filled_rows = []
    for (top, left), (bottom, right) in merges:
        if top >= len(rows) or left >= len(rows[top]):
            continue
        if right > left and sum(cell != "" for cell in rows[top]) < 2:
            continue
        value = rows[top][left]
        is_number = isinstance(value, int | float)  # Spread across columns, it would be counted several times.
        width = 1 if is_number else min(right + 1, len(rows[top])) - left
        for row in rows[top : bottom + 1]:
            row[left : left + width] = [value] * width
        filled_rows.append(top + 1)
    if filled_rows:
        note("merged_cells", row=min(filled_rows))


def _mend_midnights(rows: Rows) -> None:
    """Beside a clock time, the first day of the spreadsheet's calendar is the end of a day."""
    for number, row in enumerate(rows):
        if _SERIAL_ONE not in row:
            continue
        for position, cell in enumerate(row):
            above_and_below = [other[position] for other in rows[max(number - 1, 0) : number + 2]]
            beside = row[max(position - 1, 0) : position + 2]
            if cell == _SERIAL_ONE and any(isinstance(other, dt.time) for other in above_and_below + beside):
                row[position] = dt.timedelta(days=1)


def _remove_drift(rows: Rows) -> None:
    """Make the steps of a column of times whole seconds, if each is within a few milliseconds of that."""
    with_fractions = {
        position
        for row in rows
        for position, cell in enumerate(row)
        if isinstance(cell, dt.datetime | dt.time | dt.timedelta) and _seconds(cell) % 1
    }
    for position in sorted(with_fractions):
        timed = [row for row in rows if isinstance(row[position], dt.date | dt.time | dt.timedelta)]
        distinct, codes = np.unique([_seconds(row[position]) for row in timed], return_inverse=True)
        steps = np.diff(distinct)
        usual = np.median(steps).round() if len(steps) else 0
        if not usual or (np.abs(steps - steps.round()) > _MOST_DRIFT * np.maximum(steps / usual, 1)).any():
            continue
        mended = np.cumsum([distinct[0].round(), *steps.round()])
        for row, seconds in zip(timed, mended[codes].tolist(), strict=True):
            since_midnight = dt.timedelta(seconds=seconds)
            row[position] = _EPOCH + since_midnight if isinstance(row[position], dt.date) else since_midnight
        note("drift_removed", column=position + 1)


def _seconds(cell: dt.date | dt.time | dt.timedelta) -> float:
    """Since 1970 for a date, and since midnight for a clock time."""
    match cell:
        case dt.timedelta():
            return cell.total_seconds()
        case dt.time():
            return _seconds(dt.datetime.combine(_EPOCH, cell))
        case dt.datetime():
            return (cell - _EPOCH).total_seconds()
    return _seconds(dt.datetime.combine(cell, dt.time()))


def _as_text(cell: Any) -> str:
    if isinstance(cell, float):
        text = repr(cell).removesuffix(".0")
        return text + "0" if AMBIGUOUS.fullmatch(text) else text  # A stored 1.234 must not pass for 1,234.
    if isinstance(cell, dt.timedelta) and dt.timedelta() <= cell <= dt.timedelta(days=1):
        return "24:00:00" if cell.days else str((_EPOCH + cell).time())
    return composed(str(cell).strip())
