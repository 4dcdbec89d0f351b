"""Find the table among titles, metadata and footers, and name its columns."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise

import numpy as np
import pandas as pd

from tsforecast.data.reading.dates import YEAR, is_season, looks_like_time, time_name_rank
from tsforecast.data.reading.job import Job, quoted
from tsforecast.data.reading.numbers import MISSING, spelled_number
from tsforecast.support.errors import DataError, count, listing

HEAD_ROWS = 1000
NO_DATA = "The file has no rows with times or numbers. Check the export, or pass sep= or skiprows=."
UNNAMED = re.compile(r"column \d+")
TOTAL = re.compile(r"\b((sub)?totals?|totale|totaal|sum|summe|gesamt|insgesamt|average|mean)\b", re.IGNORECASE)


@lru_cache(maxsize=4096)
def kind(cell: str) -> str:
    """What a cell looks like: "n" a number, "t" a time, "w" words, "-" nothing."""
    if not cell or MISSING.fullmatch(cell):
        return "-"
    return "n" if spelled_number(cell) else "t" if looks_like_time(cell) else "w"


def are_times(labels: Sequence[str], least: int = 3) -> bool:
    """Whether these could head the columns of a wide table: distinct times, or evenly spaced years."""
    if len(set(labels)) < max(least, len(labels)):
        return False
    if all(YEAR.fullmatch(label) for label in labels):
        return len({int(after) - int(before) for before, after in pairwise(labels)}) == 1 or len(labels) >= 10
    return all(kind(label) == "t" or YEAR.fullmatch(label) for label in labels)


def find_table(
    cells: pd.DataFrame, sep: str, skiprows: int | None, skipfooter: int, names: list[str], job: Job
) -> pd.DataFrame:
    """The filled rows below the header, under unique column names, with "" for an empty cell."""
    cells = cells.iloc[skiprows:]
    filled = np.array([_is_filled(column) for _, column in cells.items()], dtype=bool).reshape(cells.shape[::-1])
    has_content = np.asarray(filled.any(axis=0))
    if skipfooter:
        has_content[np.flatnonzero(has_content)[-skipfooter:]] = False
    cells = cells if has_content.all() else cells[has_content]
    head = cells.iloc[:HEAD_ROWS]
    rows = [[cell for cell in row if cell is not pd.NA] for row in head.to_numpy().tolist()]
    shapes = ["".join(map(kind, row)) for row in rows]
    start, anchor = _first_record(rows, shapes)
    width = Counter(map(len, rows[start:])).most_common(1)[0][0]
    above = [_uncommented(row, sep) for row in rows[:start]]
    numbers = head.index[:start].tolist()
    header = 0 if skiprows is not None and start else _header_row(above, numbers, shapes[start:], anchor, width, sep)

    labels: list[str] = []
    if header is not None:
        labels, start = _labels(above, header, anchor), header + 1
    if skipped := start - (header is not None):
        job.notes.append(f"Skipped {count(skipped, 'row')} above the table, from {_shown(rows[0])}; see skiprows=.")
    body = cells.iloc[start:]
    if body.empty:
        raise DataError(NO_DATA)
    used = np.asarray((filled & has_content)[:, body.index[0] - (skiprows or 0) - 1 :].any(axis=1))
    if names:
        if not np.flatnonzero(used).max() < len(names) <= len(used):
            raise DataError(f"names= gives {count(len(names), 'name')}, but the table has {count(width, 'column')}.")
        labels = list(names)
    elif header is None:
        job.notes.append("No header row was found, so the columns are numbered from 'column 1'; names= names them.")
    labels = labels or [""] * width
    _check_ragged_rows(body, len(labels), sep, job)
    kept = [place for place, label in enumerate(labels) if label or used[place]]
    return body[kept].fillna("").set_axis(unique([labels[place] or f"column {place + 1}" for place in kept]), axis=1)


def _is_filled(column: pd.Series) -> np.ndarray:
    return (column != "").to_numpy(dtype=bool, na_value=False)


def _first_record(rows: list[list[str]], shapes: list[str]) -> tuple[int, int]:
    """The first row of data, and the column that shows it: the one of times, or else the first full of numbers."""
    times = Counter(place for shape in shapes for place, letter in enumerate(shape) if letter == "t")
    values = Counter(place for shape in shapes for place, letter in enumerate(shape) if letter in "nt")
    if not values:
        raise DataError(NO_DATA)
    most = max(values.values())
    anchors = [place for place in times if 2 * times[place] > most] or [
        p for p in values if values[p] >= 0.9 * most - 1
    ]
    anchor = min(anchors)
    records = [row for row, shape in enumerate(shapes) if shape[anchor : anchor + 1] in ("n", "t")]

    for row in range(min(len(rows) - 1, records[0] + 30)):
        places = [place for place, letter in enumerate(shapes[row]) if letter in "nt"]
        under_names = row and shapes[row - 1].count("w") >= len(shapes[row].rstrip("-"))
        under_record = row and shapes[row - 1] == shapes[row]
        if (
            under_names
            or under_record
            or not are_times([rows[row][place] for place in places], 2 if is_season(rows[row + 1][0]) else 3)
        ):
            continue
        if "t" not in shapes[row + 1][places[1] :] and shapes[row][0] != "n":
            return row + 1, -1

    # Metadata can look like a record, but then it is unlike the real ones and a row of names comes between.
    for row in range(records[0], min(len(rows), records[0] + 30)):
        before, after = [shapes[r] for r in records if r < row], [shapes[r] for r in records if r > row]
        is_names = set(shapes[row].rstrip("-")) == {"w"} and shapes[row].count("w") > 1
        if is_names and len(after) > len(before) and set(before).isdisjoint(after):
            return records[len(before)], anchor
    return records[0], anchor


def _uncommented(row: list[str], sep: str) -> list[str]:
    """A comment can hold the column names, if one of them names a time."""
    if not row[0].startswith("#") or (row[0] == "#" and sep != " "):
        return row
    row = [row[0].lstrip("# "), *row[1:]][row[0] == "#" :]
    return row if any(map(time_name_rank, row)) else []


def _header_row(
    above: list[list[str]], numbers: list[int], shapes: list[str], anchor: int, width: int, sep: str
) -> int | None:
    """Of the rows above the data, the one that best names its columns. An anchor of -1 means a row of times."""
    if anchor < 0:
        return len(above) - 1
    columns = {place for shape in shapes for place, letter in enumerate(shape) if letter != "-" and place < width}
    columns.discard(anchor)
    scores = {}
    for place, row in enumerate(above):
        labels = [row[column] for column in columns if column < len(row) and row[column]]
        corner = row[anchor] if anchor < len(row) else ""
        is_last = place == len(above) - 1
        if sep == " " and (len(row) != width or place < len(above) - 3):
            continue
        if 2 * len(labels) < len(columns) and not (is_last and time_name_rank(corner) == 2):
            continue
        if re.match(r"\d", corner) and any(kind(label) == "n" for label in labels):
            continue
        next_to_data = numbers[-1] - numbers[place] == len(above) - 1 - place
        words = {label for label in labels if kind(label) != "t"}
        scores[place] = (next_to_data, not corner.endswith(":"), len(words), max(map(time_name_rank, row), default=0))
    return max(scores, key=scores.__getitem__, default=None)


def _labels(above: list[list[str]], header: int, anchor: int) -> list[str]:
    """The header's names, completed from the header rows around it."""
    labels = list(above[header])
    for other in range(max(header - 1, 0), len(above)):
        named = [label for label in labels if label]
        if len(set(named)) < len(named) and len(above[other]) == len(labels):
            groups = pd.Series([cell or None for cell in above[other]]).ffill().fillna("").tolist()
            pairs = zip(groups, labels, strict=True) if other < header else zip(labels, groups, strict=True)
            joined = [" ".join(pair).strip() for pair in pairs]
            if len(set(joined)) == len(joined):
                labels = [new if named.count(old) > 1 else old for old, new in zip(labels, joined, strict=True)]
    if 0 <= anchor < len(labels) and not time_name_rank(labels[anchor]):
        for row in above[max(header - 1, 0) :]:
            stands_alone = not labels[anchor] or sum(map(bool, row)) == 1
            if anchor < len(row) and time_name_rank(row[anchor]) == 2 and stands_alone:
                labels[anchor] = row[anchor]
    return [" ".join(label.splitlines()) for label in labels]


def unique(labels: list[str]) -> list[str]:
    """Number repeated names as pandas does: a, a.1, a.2."""
    result: dict[str, None] = {}
    repeats: Counter[str] = Counter()
    for label in labels:
        name = label
        while name in result:
            repeats[label] += 1
            name = f"{label}.{repeats[label]}"
        result[name] = None
    return list(result)


def _check_ragged_rows(body: pd.DataFrame, width: int, sep: str, job: Job) -> None:
    """Refuse records whose cells may sit under the wrong names. Lines of prose may have any width."""
    long = body.iloc[:, width:].fillna("").ne("").any(axis=1).to_numpy(dtype=bool)
    short = body.iloc[:, width - 1].isna().to_numpy()
    if not (long | short).any():
        return
    regular = body.iloc[np.flatnonzero(~(long | short))[-20:], :width].to_numpy().tolist()
    kinds = {(place, kind(cell)) for row in regular for place, cell in enumerate(row)}
    usual = {pair for pair in kinds if pair[1] == "t"} or {pair for pair in kinds if pair[1] == "n"}
    padded = []
    for number, row in zip(body.index[long | short], body[long | short].to_numpy().tolist(), strict=True):
        cells = [cell for cell in row if cell is not pd.NA]
        shape = "".join(map(kind, cells))
        is_prose = shape[0] == "w" and (sep == " " or not usual & set(enumerate(shape)))
        if cells[0].startswith("#") or (is_prose and 2 * shape.count("w") > len(shape)):
            continue
        if len(cells) > width or (sep == " " and number != body.index[-1]):
            raise DataError(
                f"Row {number} has {count(len(cells), 'field')} where the table has {width}: {_shown(cells)}. "
                "Quote values that hold the separator and fill in empty ones, or pass sep=, names= or skipfooter=."
            )
        if "n" in shape or "t" in shape:
            padded.append(number)
    if padded:
        job.notes.append(f"Rows that end early were filled up with missing values: {listing(padded)}.")


def note_timeless_rows(table: pd.DataFrame, timed: np.ndarray, time: list[str], job: Job) -> None:
    """Note the rows without a time, which must be remarks, repeated headers or totals. A record is an error."""
    first, last = table.index[timed][[0, -1]]
    skipped = {}
    for number, row in zip(table.index[~timed], table[~timed].to_numpy().tolist(), strict=True):
        label = " ".join(row[table.columns.get_loc(name)] for name in time).strip()
        kinds = {kind(cell) for name, cell in zip(table.columns, row, strict=True) if name not in time}
        has_numbers = "n" in kinds
        if row == list(table.columns) or re.match(r"#(?![A-Z/0]+[!?]?$|#+$)", row[0]):  # A comment, not #REF! or ####.
            is_remark = True
        elif first < number < last and time_name_rank(label) == 2:
            raise DataError(f"A second table starts at row {number}. Choose one with skiprows= or skipfooter=.")
        elif re.match(r"\d", label) or kind(label) == "t":
            is_units = number < first and kind(label) == "w" and not has_numbers
            is_remark = is_units or kinds == {"-"} or bool(TOTAL.search(label))
        else:
            is_worded = bool(re.fullmatch(r"[^\W\d]\D*(?::.*)?", label))
            at_edge = (is_worded and not first < number < last) or (not label and number == table.index[-1])
            is_remark = not has_numbers or at_edge or any(map(TOTAL.search, row))
        if not is_remark:
            raise DataError(
                f"Row {number}: {quoted(label)} in {listing(map(quoted, time))} is not a time like the others. "
                "Correct or remove the row, or pass time=, date_format= or skipfooter=."
            )
        skipped[number] = f"row {number} ({_shown(row)})"
    job.notes.append(f"Skipped {count(len(skipped), 'row')} without a time: {listing(skipped.values(), most=3)}.")


def without_row_numbers(table: pd.DataFrame, job: Job) -> pd.DataFrame:
    """pandas and R save their row numbers as a nameless first column."""
    if table.shape[1] > 1 and len(table) > 2 and table.columns[0] in ("column 1", "Unnamed: 0", "rownames"):
        steps = pd.to_numeric(table.iloc[:, 0], errors="coerce").astype(float) - np.arange(len(table))
        if (steps == 0).all() or (steps == 1).all():
            job.notes.append("Left out the first column, which only numbers the rows.")
            return table.iloc[:, 1:]
    return table


def _shown(row: list[str]) -> str:
    return quoted(", ".join(filter(None, row)))
