"""Find the table among titles, metadata and footers, and name its columns."""

import re
from collections import Counter

import numpy as np
import pandas as pd

from tsforecast.data.reading.grid import Grid
from tsforecast.data.reading.kinds import EMPTY, NUMBER, TIME, VALUES, WORDS, are_times, kind, shapes_of
from tsforecast.data.reading.limits import HEAD_ROWS
from tsforecast.support.arrays import Bools
from tsforecast.support.errors import DataError, count, listing, quoted
from tsforecast.support.names import distinct_columns
from tsforecast.support.notes import note
from tsforecast.time.parsing.cells import is_season
from tsforecast.time.parsing.names import MEANS_TIME, time_name_rank

NO_DATA = "The file has no rows with times or numbers. Check the export, or pass sep= or skiprows=."
UNNAMED = re.compile(r"column \d+")

_TOTAL = re.compile(r"\b((sub)?totals?|totale|totaal|sum|summe|gesamt|insgesamt|average|mean)\b", re.IGNORECASE)
_COMMENT = re.compile(r"#(?![A-Z/0]+[!?]?$|#+$)")  # but not #REF! or ####
_HEAD_CELLS = 50_000  # show a table's layout; in a wide one they are reached long before HEAD_ROWS
_METADATA_ROWS = 30  # may follow the first row that looks like a record, before the real header
_FULL_SHARE = 0.9  # of the fullest column's values make a column full; the rest may be missing
_REGULAR_ROWS = 20  # show which kinds of cell a record has
_ROW_OF_TIMES = -1  # in place of the anchor column, where the times are in the header


def find_table(grid: Grid, sep: str, skiprows: int | None, skipfooter: int, names: list[str]) -> Grid:
    """The filled rows below the header, under distinct column names."""
    grid = grid.take_rows(slice(skiprows, None))
    filled = grid.filled()
    has_content = np.asarray(filled.any(axis=0))
    if skipfooter:
        has_content[np.flatnonzero(has_content)[-skipfooter:]] = False
    if not has_content.all():
        grid, filled = grid.take_rows(has_content), filled[:, has_content]
    enough = np.searchsorted(filled[:, :HEAD_ROWS].sum(axis=0).cumsum(), _HEAD_CELLS)
    head = grid.take_rows(slice(min(max(enough, _METADATA_ROWS), HEAD_ROWS)))
    rows, shapes = head.to_lists(), shapes_of(head)
    start, anchor = _first_record(rows, shapes)
    width = Counter(map(len, rows[start:])).most_common(1)[0][0]
    above = [_uncommented(row, sep) for row in rows[:start]]
    numbers = head.numbers[:start].tolist()
    header = 0 if skiprows is not None and start else _header_row(above, numbers, shapes[start:], anchor, width, sep)

    labels: list[str] = []
    if header is not None:
        labels, start = _labels(above, header, anchor), header + 1
    if skipped := start - (header is not None):
        note("rows_above_table", rows=skipped, first=_joined(rows[0]))
    body, filled = grid.take_rows(slice(start, None)), filled[:, start:]
    if not len(body):
        raise DataError(NO_DATA)
    is_used = np.asarray(filled.any(axis=1))
    if names:
        if not np.flatnonzero(is_used).max() < len(names) <= len(is_used):
            raise DataError(f"names= gives {count(len(names), 'name')}, but the table has {count(width, 'column')}.")
        labels = list(names)
    elif header is None:
        note("no_header")
    labels = labels or [""] * width
    _check_ragged_rows(body, filled, len(labels), sep)
    kept = [place for place, label in enumerate(labels) if label or is_used[place]]
    return body.take_columns(kept).named(distinct_columns(labels[place] or f"column {place + 1}" for place in kept))


def _first_record(rows: list[list[str]], shapes: list[str]) -> tuple[int, int]:
    """The first row of data, and its anchor: the column of times, or else the first that is full of numbers."""
    times, values = _column_counts(shapes, TIME), _column_counts(shapes, VALUES)
    if not values.any():
        raise DataError(NO_DATA)
    is_dated = 2 * times > values.max()
    is_full = (values > 0) & (values >= _FULL_SHARE * values.max() - 1)
    anchor = int(np.argmax(is_dated if is_dated.any() else is_full))
    records = [row for row, shape in enumerate(shapes) if shape[anchor : anchor + 1] in (NUMBER, TIME)]

    for row in range(min(len(rows) - 1, records[0] + _METADATA_ROWS)):
        if _is_header_of_times(rows, shapes, row):
            return row + 1, _ROW_OF_TIMES

    # Metadata can look like a record, but then it is unlike the real ones and a row of names comes between.
    for row in range(records[0], min(len(rows), records[0] + _METADATA_ROWS)):
        if set(shapes[row].rstrip(EMPTY)) == {WORDS} and shapes[row].count(WORDS) > 1:
            before = [shapes[record] for record in records if record < row]
            after = [shapes[record] for record in records if record > row]
            if len(after) > len(before) and set(before).isdisjoint(after):
                return records[len(before)], anchor
    return records[0], anchor


def _column_counts(shapes: list[str], kinds: str) -> np.ndarray:
    """For each column, how many rows have one of these kinds of cell in it."""
    width = max(map(len, shapes), default=0)
    letters = np.frombuffer("".join(shape.ljust(width) for shape in shapes).encode(), np.uint8)
    return np.isin(letters, list(kinds.encode())).reshape(len(shapes), width).sum(axis=0)


def _is_header_of_times(rows: list[list[str]], shapes: list[str], row: int) -> bool:
    shape = shapes[row]
    under_names = row > 0 and shapes[row - 1].count(WORDS) >= len(shape.rstrip(EMPTY))
    under_record = row > 0 and shapes[row - 1] == shape
    if under_names or under_record or shape[0] == NUMBER:
        return False
    places = [place for place, letter in enumerate(shape) if letter in VALUES]
    least = 2 if is_season(rows[row + 1][0]) else 3  # Beside months, two years are enough.
    return are_times([rows[row][place] for place in places], least) and TIME not in shapes[row + 1][places[1] :]


def _uncommented(row: list[str], sep: str) -> list[str]:
    """A comment can hold the column names, if one of them names a time."""
    if not row[0].startswith("#") or (row[0] == "#" and sep != " "):
        return row
    row = row[1:] if row[0] == "#" else [row[0].lstrip("# "), *row[1:]]
    return row if any(map(time_name_rank, row)) else []


def _header_row(
    above: list[list[str]], numbers: list[int], shapes: list[str], anchor: int, width: int, sep: str
) -> int | None:
    """Of the rows above the data, the one that best names its columns. `numbers` are their rows in the file."""
    if anchor == _ROW_OF_TIMES:
        return len(above) - 1
    is_used = _column_counts(shapes, VALUES + WORDS)[:width] > 0
    columns = [column for column in np.flatnonzero(is_used).tolist() if column != anchor]
    candidates = {}
    for place, row in enumerate(above):
        labels = [row[column] for column in columns if column < len(row) and row[column]]
        corner = row[anchor] if anchor < len(row) else ""
        is_last = place == len(above) - 1
        if sep == " " and (len(row) != width or place < len(above) - 3):  # Any sentence splits at blanks.
            continue
        if 2 * len(labels) < len(columns) and not (is_last and time_name_rank(corner) == MEANS_TIME):
            continue
        if re.match(r"\d", corner) and any(kind(label) == NUMBER for label in labels):
            continue
        candidates[place] = corner, labels

    def merit(place: int) -> tuple[bool, bool, int, int]:
        corner, labels = candidates[place]
        is_next_to_data = numbers[-1] - numbers[place] == len(above) - 1 - place
        distinct_words = len({label for label in labels if kind(label) != TIME})
        return is_next_to_data, not corner.endswith(":"), distinct_words, max(map(time_name_rank, above[place] or [""]))

    return max(candidates, key=merit) if len(candidates) > 1 else next(iter(candidates), None)


def _labels(above: list[list[str]], header: int, anchor: int) -> list[str]:
    """The header's names, completed from the header rows around it."""
    labels = list(above[header])
    for other in range(max(header - 1, 0), len(above)):
        repeats = Counter(filter(None, labels))
        if len(repeats) < repeats.total() and len(above[other]) == len(labels):
            groups = pd.Series([cell or None for cell in above[other]]).ffill().fillna("").tolist()
            pairs = zip(groups, labels, strict=True) if other < header else zip(labels, groups, strict=True)
            joined = [" ".join(pair).strip() for pair in pairs]
            if len(set(joined)) == len(joined):
                labels = [new if repeats[old] > 1 else old for old, new in zip(labels, joined, strict=True)]
    if 0 <= anchor < len(labels) and not time_name_rank(labels[anchor]):
        for row in above[max(header - 1, 0) :]:
            stands_alone = not labels[anchor] or sum(map(bool, row)) == 1
            if anchor < len(row) and time_name_rank(row[anchor]) == MEANS_TIME and stands_alone:
                labels[anchor] = row[anchor]
    return [" ".join(label.splitlines()) for label in labels]


def _check_ragged_rows(body: Grid, filled: Bools, width: int, sep: str) -> None:
    """Refuse records whose cells may sit under the wrong names. Lines of prose may have any width."""
    is_ragged = filled[width:].any(axis=0) | (body.widths < width)
    if not is_ragged.any():
        return
    regular = shapes_of(body.take_rows(np.flatnonzero(~is_ragged)[-_REGULAR_ROWS:]))
    telling = TIME if any(TIME in shape for shape in regular) else NUMBER
    telling_places = np.flatnonzero(_column_counts(regular, telling)).tolist()
    ragged, padded = body.take_rows(is_ragged), []
    for number, cells, shape in zip(ragged.numbers, ragged.to_lists(), shapes_of(ragged), strict=True):
        is_like_record = any(shape[place : place + 1] == telling for place in telling_places)
        is_prose = shape[0] == WORDS and (sep == " " or not is_like_record) and 2 * shape.count(WORDS) > len(shape)
        if cells[0].startswith("#") or is_prose:
            continue
        if len(cells) > width or (sep == " " and number != body.numbers[-1]):
            raise DataError(
                f"Row {number} has {count(len(cells), 'field')} where the table has {width}: {quoted(_joined(cells))}. "
                "Quote values that hold the separator and fill in empty ones, or pass sep=, names= or skipfooter=."
            )
        if NUMBER in shape or TIME in shape:
            padded.append(int(number))
    if padded:
        note("short_rows", rows=padded)


def note_timeless_rows(table: Grid, timed: Bools, time: list[str]) -> None:
    """Note the rows without a time, which must be remarks, repeated headers or totals. A record is an error."""
    first, last = table.numbers[timed][[0, -1]]
    timeless = table.take_rows(~timed)
    time_cells, other_shapes = timeless.select(time).to_lists(), shapes_of(timeless.drop(time))
    skipped = {}
    for number, row, cells, shape in zip(timeless.numbers, timeless.to_lists(), time_cells, other_shapes, strict=True):
        label = " ".join(cells).strip()
        is_inside, has_numbers = first < number < last, NUMBER in shape
        if row == table.names or _COMMENT.match(row[0]):
            is_remark = True
        elif is_inside and time_name_rank(label) == MEANS_TIME:
            raise DataError(f"A second table starts at row {number}. Choose one with skiprows= or skipfooter=.")
        elif re.match(r"\d", label) or kind(label) == TIME:
            is_units = number < first and kind(label) == WORDS and not has_numbers
            is_remark = is_units or set(shape) == {EMPTY} or bool(_TOTAL.search(label))
        else:
            is_worded = bool(re.fullmatch(r"[^\W\d]\D*(?::.*)?", label))
            at_edge = (is_worded and not is_inside) or (not label and number == table.numbers[-1])
            is_remark = not has_numbers or at_edge or any(map(_TOTAL.search, row))
        if not is_remark:
            raise DataError(
                f"Row {number}: {quoted(label)} in {listing(map(quoted, time))} is not a time like the others. "
                "Correct or remove the row, or pass time=, date_format= or skipfooter=."
            )
        skipped[int(number)] = _joined(row)
    note("rows_without_time", rows=skipped)


def without_row_numbers(table: Grid) -> Grid:
    """pandas and R save their row numbers as a nameless first column."""
    if len(table.names) < 2 or len(table) < 3 or table.names[0] not in ("column 1", "Unnamed: 0", "rownames"):
        return table
    offsets = pd.to_numeric(table[table.names[0]], errors="coerce").astype(float) - np.arange(len(table))
    if not ((offsets == 0).all() or (offsets == 1).all()):
        return table
    note("row_numbers")
    return table.drop(table.names[:1])


def _joined(row: list[str]) -> str:
    return ", ".join(filter(None, row))
