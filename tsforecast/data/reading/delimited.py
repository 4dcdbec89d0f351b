"""From the bytes of a CSV, TSV or text table to its grid of cells."""

import codecs
import csv
import io
import re
from collections import Counter
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
lazy import pyarrow.compute as pc
lazy import pyarrow.csv

from tsforecast.data.reading import eurostat
from tsforecast.data.reading.grid import Grid, by_column, joined, lowest_byte
from tsforecast.data.reading.kinds import VALUES, kind
from tsforecast.data.reading.limits import HEAD_ROWS, MAX_CELLS, MAX_COLUMNS, check_size
from tsforecast.support.errors import DataError, quoted
from tsforecast.support.notes import note
from tsforecast.support.text import composed

# Text tables are split at runs of blanks. Runs of two or more let a name or a time hold a single blank.
_BLANK_SEPARATED = frozendict({"  ": re.compile(r'"[^"]*"|\S+(?: \S+)*'), " ": re.compile(r'"[^"]*"|\S+')})
_MARKS = ("\t", ";", "|", ",")
_BLANK_DISCOUNT = 0.8  # blanks also pad real separators, so they must do clearly better
_ASSUMED_ENCODING = "cp1252"  # what Windows saves in Western Europe and the Americas
_HEAD_BYTES = 1_000_000  # hold the rows that show the separator and the usual width
_SAMPLED_CHARACTERS = 2_000  # of a line show its separator as well as all of it would
_SAMPLED_FIELDS = 50  # likewise
_BLOCK_BYTES = 2**24  # Arrow needs a whole row in a block: this holds the most columns at 800 bytes each


def text_cells(data: bytes, sep: str | None, encoding: str | None) -> tuple[Grid, str]:
    """The cells of a delimited file, and its separator (" " for runs of blanks)."""
    if encoding or not data.isascii() or b"\0" in data:
        data = composed(_decode(data, encoding).removeprefix("\ufeff")).encode(errors="replace")
    if re.match(rb'\s*(<[!?a-zA-Z]|[{\[]\s*["{\[])', data) and not re.match(rb"<\w+>[,;\t]", data):
        raise DataError("The file holds HTML, XML or JSON, not a table. Download or save it as CSV, Excel or Parquet.")
    if hint := re.match(rb'"?sep=([ !#-~\t])"?(?=[\r\n])', data):
        sep, data = sep or hint[1].decode(), data[hint.end() :]
    data = _without_quoted_lines(data)
    lines = [line.decode(errors="ignore") for line in data[:_HEAD_BYTES].splitlines()[:HEAD_ROWS]]
    try:
        sep = sep or _separator([line[:_SAMPLED_CHARACTERS] for line in lines])
        widths = Counter(_width(line, sep) for line in lines if line.strip())
        if not widths:
            raise DataError("The file is empty. Download or export it again.")
        check_size(max(widths), MAX_COLUMNS, "columns")
        delimiter, escaped = sep, re.escape(sep)
        if sep in _BLANK_SEPARATED:
            rows = (_BLANK_SEPARATED[sep].findall(line.decode()) for line in data.splitlines())
            delimiter, data = "\t", "\n".join(map("\t".join, rows)).encode()
        elif any(f'{sep} "' in line for line in lines):  # Arrow sees a quote only right after the separator.
            data = re.sub(f'(?<={escaped}) +(?="(?!"[^{escaped}\r\n]))'.encode(), b"", data)
        return _parse(data, delimiter, max(widths.most_common(1)[0][0], 1)), sep[0]
    except (csv.Error, pa.ArrowInvalid) as error:
        raise DataError(f"Not a readable table ({quoted(error)}). Check its quotes, or pass sep=.") from error


def _decode(data: bytes, encoding: str | None) -> str:
    """Nothing is detected, as detectors misread short headers: an encoding is given, declared, or assumed and noted."""
    if encoding:
        try:
            return data.decode(encoding)
        except LookupError as error:
            raise ValueError(f"encoding= names no known encoding: {encoding!r}.") from error
        except UnicodeError as error:
            raise DataError(f"The file is not {encoding} text. Pass another encoding=.") from error
    is_utf16 = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    for name in ["utf-16"] if is_utf16 else ["utf-8", _ASSUMED_ENCODING]:
        try:
            text = data.decode(name)
        except UnicodeError:
            continue
        if "\0" in text:
            break
        if name == _ASSUMED_ENCODING:
            note("encoding_assumed", encoding=name)
        return text
    raise DataError("The file is not UTF-8, UTF-16 or Windows text. Unpack it if compressed, or pass encoding=.")


def _without_quoted_lines(data: bytes) -> bytes:
    """A spreadsheet that expected another separator saves each line as one cell."""
    whole_lines = data[:10_000].splitlines()[:-1]
    if not whole_lines or not all(re.fullmatch(rb'"(?:[^"]|"")+"', line) for line in whole_lines):
        return data
    return b"\n".join(line.removeprefix(b'"').removesuffix(b'"').replace(b'""', b'"') for line in data.splitlines())


def _split(line: str, sep: str) -> list[str]:
    if sep in _BLANK_SEPARATED:
        return [cell.strip('"') for cell in _BLANK_SEPARATED[sep].findall(line)]
    return next(csv.reader([line], delimiter=sep, skipinitialspace=True))


def _width(line: str, sep: str) -> int:
    return len(_split(line, sep)) if '"' in line or sep in _BLANK_SEPARATED else line.count(sep) + 1


def _separator(lines: list[str]) -> str:
    """Blanks are no candidate where a header and all rows split evenly at something else, as times hold blanks too."""
    if lines and re.match(eurostat.CORNER + "\t", lines[0]):
        return "\t"
    has_header = bool(lines) and not re.search(r"\d", lines[0])
    widths = [{_width(line, mark) for line in lines[:50] if line} for mark in _MARKS]
    is_even = has_header and any(len(found) == 1 and found != {1} for found in widths)
    sampled = lines[:30] + lines[30::10]
    return max(_MARKS if is_even else [*_MARKS, *_BLANK_SEPARATED], key=lambda candidate: _fit(sampled, candidate))


def _fit(lines: list[str], sep: str) -> tuple[float, int]:
    """How well a separator cuts: the digits it leaves in whole numbers and times, then the rows of equal width."""
    rows = [row for line in lines if len(row := _split(line, sep)) > 1]
    values = [cell for row in rows for cell in row[:_SAMPLED_FIELDS] if kind(cell.strip()) in VALUES]
    digits = sum(map(str.isdigit, "".join(values)))
    equally_wide = max(Counter(map(len, rows)).values(), default=0)
    return digits * (_BLANK_DISCOUNT if sep in _BLANK_SEPARATED else 1), equally_wide


def _parse(data: bytes, delimiter: str, width: int) -> Grid:
    """Arrow parses the rows of the usual width; the few others are put back in their places."""
    odd_lines: dict[int, str] = {}

    def set_aside(row: Any) -> str:
        odd_lines[row.number] = row.text
        return "skip"

    names = [str(place) for place in range(width)]
    table = pyarrow.csv.read_csv(
        pa.BufferReader(data if data.endswith(b"\n") else data + b"\n"),
        pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=_BLOCK_BYTES),
        pyarrow.csv.ParseOptions(
            delimiter=delimiter, newlines_in_values=True, ignore_empty_lines=False, invalid_row_handler=set_aside
        ),
        pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.large_string()), check_utf8=False),
    )
    height = len(table) + len(odd_lines)
    check_size(height * width, MAX_CELLS, "cells")
    cells = joined([chunk for column in table.columns for chunk in column.chunks])
    del table
    lowest = lowest_byte(cells)
    if lowest <= ord("\r") or any(re.search("[\r\n]", line) for line in odd_lines.values()):
        _check_quotes(data, delimiter)
    if lowest <= ord(" "):
        cells = pc.utf8_trim_whitespace(cells)
    if not odd_lines:
        return Grid.of_cells(cells, pd.RangeIndex(1, height + 1))
    odd_rows = {
        number: [cell.strip() for cell in next(csv.reader([line], delimiter=delimiter), [])]
        for number, line in odd_lines.items()
    }
    return _with_odd_rows(cells, width, odd_rows)


def _with_odd_rows(cells: pa.Array, width: int, odd_rows: dict[int, list[str]]) -> Grid:
    """`cells` has the rows of the usual `width`, column by column. `odd_rows` has the others, by row number."""
    usual, odd = len(cells) // width, len(odd_rows)
    widest = max(width, *map(len, odd_rows.values()))
    check_size(widest, MAX_COLUMNS, "columns")
    check_size((usual + odd) * widest, MAX_CELLS, "cells")
    odd_cells = by_column([row + [""] * (widest - len(row)) for row in odd_rows.values()])
    blanks = pa.repeat(pa.scalar("", pa.large_string()), usual)
    chunks = []
    for place in range(widest):
        chunks += [cells.slice(place * usual, usual) if place < width else blanks, odd_cells.slice(place * odd, odd)]
    is_odd = np.zeros(usual + odd, dtype=bool)
    is_odd[np.array(list(odd_rows)) - 1] = True
    numbers = np.concatenate([np.flatnonzero(~is_odd), np.flatnonzero(is_odd)]) + 1
    widths = np.concatenate([np.full(usual, width), [len(row) for row in odd_rows.values()]])
    return Grid.of_cells(joined(chunks), pd.Index(numbers), widths).take_rows(np.argsort(numbers, kind="stable"))


def _check_quotes(data: bytes, delimiter: str) -> None:
    """A cell may hold a line break, but a quote left open would swallow the rows below it."""
    reader = csv.reader(io.StringIO(data.decode(), newline=""), delimiter=delimiter, strict=True)
    line = 1
    try:
        for _ in reader:
            line = reader.line_num + 1
    except csv.Error as error:
        raise DataError(f"A quote on line {line} is never properly closed. Close or remove it.") from error
