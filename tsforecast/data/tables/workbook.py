"""A table as an Excel workbook, with real dates and numbers, and text that no spreadsheet will run or convert."""

import datetime as dt
import io
import math
from collections.abc import Callable
from functools import cache
from typing import Any

import pandas as pd
lazy import xlsxwriter

from tsforecast.support.errors import DataError

type Writer = Callable[[int, int, Any], Any]  # takes a row, a column and a value

# Excel's own limits.
MAX_ROWS, MAX_COLUMNS, MAX_CHARACTERS = 1_048_576, 16_384, 32_767
_FIRST_DAY = pd.Timestamp("1900-03-01")  # Excel has no dates before 1900, and gives that year a 29 February
_LARGEST_EXACT = 10**15 - 1  # it keeps 15 digits of a number

_WIDTHS = 10, 50  # of a column, in characters: room for a number, and short of a screen
_MEASURED_ROWS = 100  # show how wide a column must be


def workbook_bytes(table: pd.DataFrame) -> bytes:
    """An .xlsx file of one sheet, without the index. Zoned times are written by their local clock."""
    for size, limit, unit in ((len(table), MAX_ROWS - 1, "rows"), (table.shape[1], MAX_COLUMNS, "columns")):
        if size > limit:
            raise DataError(
                f"The table has {size:,} {unit}, and an Excel sheet holds {limit:,}. Save it as .csv or .parquet."
            )
    file = io.BytesIO()
    with xlsxwriter.Workbook(file, {"constant_memory": True, "use_zip64": True}) as book:
        sheet = _Sheet(book)
        columns = [sheet.add_column(place, name, column) for place, (name, column) in enumerate(table.items())]
        for row in range(len(table)):  # In constant memory, a sheet must be written row by row.
            for place, (values, write) in enumerate(columns):
                if (value := values[row]) is not None:
                    write(row + 1, place, value)
    return file.getvalue()


class _Sheet:
    def __init__(self, book: Any) -> None:
        self.sheet = book.add_worksheet()
        self.sheet.freeze_panes(1, 0)
        self.format = cache(lambda **properties: book.add_format(properties))

    def add_column(self, place: int, name: object, column: pd.Series) -> tuple[list[Any], Writer]:
        """Write the header. Returns the values, with None for a missing one, and the way to write them."""
        if isinstance(column.dtype, pd.CategoricalDtype):
            column = column.astype(object).infer_objects()
        if isinstance(column.dtype, pd.PeriodDtype):
            column = column.dt.start_time
        self._text(0, place, name, bold=True)
        shown = [name] if column.dtype.kind == "f" else [name, *column.head(_MEASURED_ROWS).astype(str).fillna("")]
        longest = max(len(str(text)) for text in shown)
        self.sheet.set_column(place, place, min(max(longest + 2, _WIDTHS[0]), _WIDTHS[1]))
        return column.astype(object).where(column.notna(), None).tolist(), self._writer(column.dropna())

    def _writer(self, column: pd.Series) -> Writer:
        match column.dtype.kind:
            case "b":
                return self.sheet.write_boolean
            case "f":
                return self._number
            case "i" | "u" if column.between(-_LARGEST_EXACT, _LARGEST_EXACT).all():
                return lambda row, place, value: self.sheet.write_number(row, place, value, self.format(num_format="0"))
            case "M" if (local := column.dt.tz_localize(None)).min() >= _FIRST_DAY:
                return self._time_writer(local)
            case "M":
                texts = dict(zip(column, column.astype(str), strict=True))
                return lambda row, place, time: self._text(row, place, texts[time])
        return self._text

    def _text(self, row: int, place: int, value: object, bold: bool = False) -> None:
        text, style = str(value), self.format(num_format="@", bold=bold)  # "@" keeps it text when it is edited.
        if len(text) > MAX_CHARACTERS:
            raise DataError(f"Row {row} has a text too long for an Excel cell. Save the table as .csv or .parquet.")
        if text.startswith("<r>") and text.endswith("</r>"):  # In one piece, the library would take it for markup.
            self.sheet.write_rich_string(row, place, text[:1], text[1:2], text[2:], style)
        else:
            self.sheet.write_string(row, place, text, style)

    def _number(self, row: int, place: int, value: float) -> None:
        write = self.sheet.write_number if math.isfinite(value) else self._text
        write(row, place, value)

    def _time_writer(self, local: pd.Series) -> Writer:
        """Times shown as finely as they need. A cell has no zone, so the UTC offset is part of its format."""
        clocks = {"D": "", "min": " hh:mm", "s": " hh:mm:ss"}
        clock = next((text for unit, text in clocks.items() if local.dt.floor(unit).equals(local)), " hh:mm:ss.000")

        def write(row: int, place: int, time: pd.Timestamp) -> None:
            offset = f' "{time:%:z}"' if clock and time.tzinfo else ""
            naive = dt.datetime.combine(time.date(), time.time())
            self.sheet.write_datetime(row, place, naive, self.format(num_format=f"yyyy-mm-dd{clock}{offset}"))

        return write
