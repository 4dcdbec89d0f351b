"""From bytes to a grid of stripped text cells, indexed by row number. Cells past the end of a short row are NA."""

import csv
import io
import os
import re
import zipfile
from collections import Counter
from typing import Any, BinaryIO

import numpy as np
import pandas as pd
import pyarrow as pa
lazy import pyarrow.csv
lazy import pyarrow.parquet
lazy from charset_normalizer import from_bytes
lazy from python_calamine import CalamineWorkbook

from tsforecast.data.reading.job import LARGE_BYTES, MAX_BYTES, MAX_CELLS, MAX_COLUMNS, TEXT, Job, check_size, quoted
from tsforecast.data.reading.layout import HEAD_ROWS, kind
from tsforecast.data.reading.numbers import AMBIGUOUS
from tsforecast.support.errors import DataError, listing

# Text tables are split at runs of blanks. Runs of two or more let a name or a time hold a single blank.
BLANK_SEPARATED = {"  ": re.compile(r'"[^"]*"|\S+(?: \S+)*'), " ": re.compile(r'"[^"]*"|\S+')}


def load(source: str | os.PathLike[str] | BinaryIO) -> pa.Buffer:
    if isinstance(source, str | os.PathLike):
        with open(path := os.path.expanduser(source), "rb") as file:
            check_size(size := os.path.getsize(path), MAX_BYTES, "bytes")
            return pa.memory_map(path).read_buffer() if size >= LARGE_BYTES else load(file)
    if isinstance(source, io.TextIOBase) or not hasattr(source, "read"):
        raise ValueError("read takes a path or a file opened in binary mode.")
    chunks, size = [], 0
    while chunk := source.read(MAX_BYTES + 1 - size):
        chunks.append(chunk)
        check_size(size := size + len(chunk), MAX_BYTES, "bytes")
    return pa.py_buffer(b"".join(chunks))


def parquet_frame(data: bytes) -> pd.DataFrame:

    try:
        file = pyarrow.parquet.ParquetFile(pa.BufferReader(data))
        check_size(file.metadata.num_rows * file.metadata.num_columns, MAX_CELLS, "cells")
        table = file.read()
        table.validate(full=True)
        frame = table.to_pandas(date_as_object=False)
    except DataError:
        raise
    except Exception as error:  # Damage surfaces as many types, from Arrow and from pandas' stored metadata.
        raise DataError(f"The Parquet file is damaged ({quoted(error)}). Download it again.") from error
    for name, column_type in zip(table.column_names, table.schema.types, strict=True):
        if pa.types.is_decimal(column_type) and name in frame:
            frame[name] = frame[name].astype(float)
    if isinstance(frame.index, pd.PeriodIndex):
        frame = frame.to_timestamp()
    bare_index = frame.index.names == [None] and frame.index.dtype.kind == "i"
    frame = frame.reset_index(drop=bare_index or frame.index.name in frame.columns, allow_duplicates=True)
    return frame.set_axis(range(1, len(frame) + 1))


def sheet_cells(data: bytes, sheet_name: str | int | None, job: Job) -> pd.DataFrame:
    """The named sheet of a workbook, or the first that is not a mere cover or index."""

    try:
        if data.startswith(b"PK"):
            unpacked = sum(member.file_size for member in zipfile.ZipFile(io.BytesIO(data)).infolist())
            check_size(unpacked, MAX_BYTES, "bytes")
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        names = book.sheet_names
        wanted = [name for name in names if sheet_name is None or name.casefold() == str(sheet_name).casefold()]
        wanted = wanted or [name for place, name in enumerate(names) if str(place) == str(sheet_name)]
        sheets = {name: book.get_sheet_by_name(name).to_python(skip_empty_area=False) for name in wanted}
    except DataError:
        raise
    except Exception as error:  # Damage surfaces as many types, from zipfile and from calamine.
        raise DataError(f"Not a readable workbook ({quoted(error)}). If it is a zip archive, unpack it.") from error
    if not sheets:
        raise DataError(f"No sheet {sheet_name!r}. Pass sheet_name= one of {listing(map(quoted, names), most=20)}.")
    sizes = {
        name: sum(kind(_as_text(c)) in "nt" for row in rows[:HEAD_ROWS] for c in row) for name, rows in sheets.items()
    }
    chosen = next(name for name, size in sizes.items() if 10 * size >= max(sizes.values()))
    if others := [quoted(name) for name, rows in sheets.items() if rows and name != chosen]:
        job.notes.append(f"Read the sheet {quoted(chosen)}, not {listing(others)}; sheet_name= picks another.")
    rows = [[_as_text(cell) for cell in row] for row in sheets[chosen]]
    return pd.DataFrame(rows, index=range(1, len(rows) + 1), dtype=TEXT)


def _as_text(cell: Any) -> str:
    if not isinstance(cell, float):
        return str(cell).strip()
    text = repr(cell).removesuffix(".0")
    return text + "0" if AMBIGUOUS.fullmatch(text) else text  # A stored 1.234 must not pass for 1,234.


def text_cells(data: bytes, sep: str | None, encoding: str | None) -> tuple[pd.DataFrame, str]:
    """The cells of a delimited file, and its separator (" " for runs of blanks)."""
    if encoding or not data.isascii() or b"\0" in data:
        data = _decode(data, encoding).removeprefix("\ufeff").encode(errors="replace")
    if re.match(rb'\s*(<[!?a-zA-Z]|[{\[]\s*["{\[])', data) and not re.match(rb"<\w+>[,;\t]", data):
        raise DataError("The file holds HTML, XML or JSON, not a table. Download or save it as CSV, Excel or Parquet.")
    if hint := re.match(rb'"?sep=([ !#-~\t])"?(?=[\r\n])', data):
        sep, data = sep or hint[1].decode(), data[hint.end() :]
    if all(re.fullmatch(rb'"(?:[^"]|"")+"', line) for line in data[:10_000].splitlines()[:-1] or [b""]):
        # A spreadsheet that expected another separator has saved each line as one cell.
        data = b"\n".join(line.removeprefix(b'"').removesuffix(b'"').replace(b'""', b'"') for line in data.splitlines())
    lines = [line[:100_000].decode(errors="ignore") for line in data[:1_000_000].splitlines()[:HEAD_ROWS]]
    sep = sep or _separator(lines)
    widths = Counter(len(_split(line, sep)) for line in lines if line.strip())
    if not widths:
        raise DataError("The file is empty. Download or export it again.")
    check_size(max(widths), MAX_COLUMNS, "columns")
    delimiter, escaped = sep, re.escape(sep)
    if sep in BLANK_SEPARATED:
        rows = (BLANK_SEPARATED[sep].findall(line.decode()) for line in data.splitlines())
        delimiter, data = "\t", "\n".join(map("\t".join, rows)).encode()
    elif any(f'{sep} "' in line for line in lines):  # Arrow sees a quote only right after the separator.
        data = re.sub(f'(?<={escaped}) +(?="(?!"[^{escaped}\r\n]))'.encode(), b"", data)
    try:
        return _parse(data, delimiter, max(widths.most_common(1)[0][0], 1)), sep[0]
    except (csv.Error, pa.ArrowInvalid) as error:
        raise DataError(f"Not a readable table ({quoted(error)}). Check its quotes, or pass sep=.") from error


def _decode(data: bytes, encoding: str | None) -> str:
    if encoding:
        try:
            return data.decode(encoding)
        except LookupError as error:
            raise ValueError(f"encoding= names no known encoding: {encoding!r}.") from error
        except UnicodeError as error:
            raise DataError(f"The file is not {encoding} text. Pass another encoding=.") from error

    # Tables look like noise to a detector made for prose, so any valid reading counts, in this order.
    known = ["utf_8", "utf_16", "cp1252"]
    matches = from_bytes(data, cp_isolation=known, threshold=100, preemptive_behaviour=False)
    text = next((str(match) for name in known for match in matches if name in match.could_be_from_charset), "\0")
    if "\0" in text:
        raise DataError("The file is not UTF-8, UTF-16 or Windows text. Unpack it if compressed, or pass encoding=.")
    return text


def _split(line: str, sep: str) -> list[str]:
    if sep in BLANK_SEPARATED:
        return [cell.strip('"') for cell in BLANK_SEPARATED[sep].findall(line)]
    return next(csv.reader([line], delimiter=sep, skipinitialspace=True))


def _separator(lines: list[str]) -> str:
    """Blanks are no candidate where a header and all rows split evenly at something else, as times hold blanks too."""
    marks = ["\t", ";", "|", ","]
    has_header = bool(lines) and not re.search(r"\d", lines[0])
    widths = [{len(_split(line, mark)) for line in lines[:50] if line} for mark in marks]
    is_even = has_header and any(len(found) == 1 and found != {1} for found in widths)
    return max(marks if is_even else [*marks, *BLANK_SEPARATED], key=lambda candidate: _fit(lines, candidate))


def _fit(lines: list[str], sep: str) -> tuple[float, int]:
    """How well a separator cuts: the digits it leaves in whole numbers and times, then the rows of equal width."""
    rows = [row for line in lines[:30] + lines[30::10] if len(row := _split(line, sep)) > 1]
    digits = sum(sum(map(str.isdigit, cell)) for row in rows for cell in row[:50] if kind(cell.strip()) in "nt")
    # Blanks also pad real separators, so they must do clearly better.
    return digits * (0.8 if sep in BLANK_SEPARATED else 1), max(Counter(map(len, rows)).values(), default=0)


def _parse(data: bytes, delimiter: str, width: int) -> pd.DataFrame:
    """Arrow parses the rows of the usual width; the few others are put back in their places."""

    odd_rows: dict[int, str] = {}

    def set_aside(row: Any) -> str:
        odd_rows[row.number] = row.text
        return "skip"

    names = [str(place) for place in range(width)]
    table = pyarrow.csv.read_csv(
        pa.BufferReader(data if data.endswith(b"\n") else data + b"\n"),
        pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=1 << 24),
        pyarrow.csv.ParseOptions(
            delimiter=delimiter, newlines_in_values=True, ignore_empty_lines=False, invalid_row_handler=set_aside
        ),
        pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.large_string()), check_utf8=False),
    )
    total = len(table) + len(odd_rows)
    lowest = [lowest_byte(column) for column in table.columns]
    if min(lowest) <= ord("\r") or any(re.search("[\r\n]", row) for row in odd_rows.values()):
        _check_quotes(data, delimiter)
    odd = [next(csv.reader([row], delimiter=delimiter), []) for row in odd_rows.values()]
    widest = max([width, *map(len, odd)])
    check_size(widest, MAX_COLUMNS, "columns")
    check_size(total * widest, MAX_CELLS, "cells")
    cells = table.to_pandas(types_mapper=lambda _: TEXT).set_axis(range(width), axis=1)
    cells.index = pd.RangeIndex(1, total + 1).difference(list(odd_rows))
    for place, byte in enumerate(lowest):
        if byte <= ord(" "):
            cells[place] = cells[place].str.strip()
    if odd:
        padded = [[cell.strip() for cell in row] + [None] * (widest - len(row)) for row in odd]
        cells = pd.concat([cells, pd.DataFrame(padded, index=list(odd_rows), dtype=TEXT)]).sort_index()
    return cells.astype(TEXT)


def lowest_byte(column: pa.ChunkedArray) -> int:
    """A quick test for blanks and line breaks. Text beyond ASCII, which has blanks of its own, counts as a blank."""
    buffers = [np.frombuffer(chunk.buffers()[2] or b"", np.uint8) for chunk in column.chunks]
    return min((int(part.min(initial=127 if part.max() < 128 else 32)) for part in buffers if len(part)), default=127)


def _check_quotes(data: bytes, delimiter: str) -> None:
    """A cell may hold a line break, but a quote left open would swallow the rows below it."""
    reader, line = csv.reader(io.StringIO(data.decode(), newline=""), delimiter=delimiter, strict=True), 1
    try:
        for _ in reader:
            line = reader.line_num + 1
    except csv.Error as error:
        raise DataError(f"A quote on line {line} is never properly closed. Close or remove it.") from error
