"""What a cell looks like, as one letter. The letters of a row are its shape, such as "tnn-"."""

import re
from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise

import numpy as np
lazy import pyarrow.compute as pc

from tsforecast.data.reading.grid import Grid
from tsforecast.data.reading.numbers import MISSING, spelled_number
from tsforecast.time.parsing.cells import YEAR, looks_like_time

NUMBER, TIME, WORDS, EMPTY = "n", "t", "w", "-"
VALUES = NUMBER + TIME
LEAST_VALUE_SHARE = 0.2  # of a column's cells: the rest may be labels and remarks, of which a short table has many

_PLAIN_NUMBER = r"^-?\d{1,30}([.,]\d{1,30})?$"
_FEWEST_UNEVEN_YEARS = 10  # so many distinct numbers that all pass for years are no row of measurements


@lru_cache(maxsize=2**15)  # above the most columns of a table, whose names are looked at several times
def kind(cell: str) -> str:
    if not cell or MISSING.fullmatch(cell):
        return EMPTY
    if spelled_number(cell):
        return NUMBER
    return TIME if looks_like_time(cell) else WORDS


def shapes_of(grid: Grid) -> list[str]:
    """The kinds of each row's cells. Plain numbers, which are most of them, are told in one go."""
    cells = grid.flat_by_row()
    is_other = pc.invert(pc.match_substring_regex(cells, _PLAIN_NUMBER))
    others = cells.filter(is_other).dictionary_encode()
    other_kinds = np.array([kind(cell) for cell in others.dictionary.to_pylist()], dtype="S1")
    letters = np.full(len(cells), NUMBER, dtype="S1")
    letters[is_other.to_numpy(zero_copy_only=False)] = other_kinds[others.indices.to_numpy()]
    rows = letters.reshape(len(grid), len(grid.columns))
    return [row[:width].tobytes().decode() for row, width in zip(rows, grid.widths.tolist(), strict=True)]


def are_times(labels: Sequence[str], least: int = 3) -> bool:
    """Whether these could head the columns of a wide table: distinct times, or evenly spaced years."""
    if len(set(labels)) < max(least, len(labels)):
        return False
    if all(YEAR.fullmatch(label) for label in labels):
        steps = {int(after) - int(before) for before, after in pairwise(labels)}
        return len(steps) == 1 or len(labels) >= _FEWEST_UNEVEN_YEARS
    return all(kind(label) == TIME or YEAR.fullmatch(label) for label in labels)


def mostly(cells: list[str], pattern: str | re.Pattern[str]) -> bool:
    """Whether most of the cells that are numbers or times fit the pattern."""
    fitting = sum(bool(re.fullmatch(pattern, cell)) for cell in cells)
    return fitting > LEAST_VALUE_SHARE * len(cells) and 2 * fitting > sum(kind(cell) in VALUES for cell in cells)
