"""A file's cells as text, in one Arrow array, so that thousands of columns cost no more than their cells do."""

import copy
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import zip_longest
from typing import Any, Self

import numpy as np
import pandas as pd
import pyarrow as pa
lazy import pyarrow.compute as pc

from tsforecast.support.arrays import Bools, Ints
from tsforecast.support.text import TEXT


@dataclass(frozen=True, eq=False)
class Grid:
    """Stripped cells, with "" for an empty one. Choosing rows or columns copies no text.

    cells: (all columns x `height`,), one column after another.
    columns, rows: the positions in `cells` of those chosen.
    numbers: each row's number in the file, from 1.
    widths: how many fields each row had in the file.
    names: of the columns, once the header has been found.
    """

    cells: pa.Array
    height: int
    columns: Ints
    rows: pd.Index
    numbers: pd.Index
    widths: Ints
    names: Sequence[str] = ()

    @classmethod
    def of_cells(cls, cells: pa.Array, numbers: pd.Index, widths: Ints | None = None) -> Self:
        height = len(numbers)
        width = len(cells) // max(height, 1)
        widths = np.broadcast_to(width, height) if widths is None else widths
        return cls(cells, height, np.arange(width), pd.RangeIndex(height), numbers, widths)

    @classmethod
    def of_columns(cls, columns: dict[str, Any], numbers: pd.Index) -> Grid:
        """From Arrow arrays of large strings, chunked or not."""
        chunks = [chunk for column in columns.values() for chunk in getattr(column, "chunks", [column])]
        return cls.of_cells(joined(chunks), numbers).named(list(columns))

    @classmethod
    def of_rows(cls, rows: list[list[str]]) -> Self:
        widths = np.array([len(row) for row in rows], dtype=np.int64)
        return cls.of_cells(by_column(rows), pd.RangeIndex(1, len(rows) + 1), widths)

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, name: str) -> pd.Series:
        """A column, indexed by row number."""
        cells = self.take_columns([self.positions[name]]).flat()
        return pd.Series(pd.array(cells, dtype=TEXT), self.numbers, name=name, copy=False)

    @cached_property
    def positions(self) -> dict[str, int]:
        return {name: position for position, name in enumerate(self.names)}

    def named(self, names: Sequence[str]) -> Grid:
        """With a header, under which every row counts as whole."""
        return copy.replace(self, names=names, widths=np.broadcast_to(len(names), len(self)))

    def take_rows(self, which: Any) -> Grid:
        """By a slice, a mask or positions."""
        return copy.replace(self, rows=self.rows[which], numbers=self.numbers[which], widths=self.widths[which])

    def take_columns(self, positions: Sequence[int]) -> Grid:
        names = [self.names[position] for position in positions] if self.names else ()
        return copy.replace(self, columns=self.columns[list(positions)], names=names)

    def select(self, names: Iterable[str]) -> Grid:
        return self.take_columns([self.positions[name] for name in names])

    def drop(self, names: Iterable[str]) -> Grid:
        dropped = set(names)
        return self.select(name for name in self.names if name not in dropped)

    def flat(self) -> pa.Array:
        """The chosen cells, one column after another."""
        starts = self.columns * self.height
        if len(starts) == 1 and isinstance(self.rows, pd.RangeIndex) and self.rows.step == 1:
            return self.cells.slice(starts[0] + self.rows.start, len(self))
        return self.cells.take(np.add.outer(starts, np.asarray(self.rows)).ravel())

    def flat_by_row(self) -> pa.Array:
        """The chosen cells, one row after another."""
        return self.cells.take(np.add.outer(np.asarray(self.rows), self.columns * self.height).ravel())

    def filled(self) -> Bools:
        """(columns, rows): which cells are not empty."""
        is_filled = pc.cast(pc.binary_length(self.cells), pa.bool_()).to_numpy(zero_copy_only=False)
        return is_filled.reshape(-1, max(self.height, 1))[self.columns][:, self.rows]

    def to_lists(self) -> list[list[str]]:
        """Each row, as long as it was in the file."""
        rows = self.flat_by_row().to_numpy(zero_copy_only=False).reshape(len(self), len(self.columns)).tolist()
        return [row[:width] for row, width in zip(rows, self.widths.tolist(), strict=True)]

    def to_frame(self) -> pd.DataFrame:
        return pd.DataFrame({name: self[name].array for name in self.names}, self.numbers, copy=False)


def by_column(rows: list[list[str]]) -> pa.Array:
    """The cells of rows of any length, padded to the longest, one column after another."""
    return pa.array([cell for column in zip_longest(*rows, fillvalue="") for cell in column], pa.large_string())


def joined(chunks: list[pa.Array]) -> pa.Array:
    if not chunks:
        return pa.array([], pa.large_string())
    return pa.concat_arrays(chunks, pa.system_memory_pool())  # Arrow's own pool spends longer in page faults.


def lowest_byte(cells: pa.Array) -> int:
    """A quick test for blanks and line breaks. Text beyond ASCII, which has blanks of its own, counts as a blank."""
    data = np.frombuffer(cells.buffers()[2] or b"", np.uint8)
    return int(data.min(initial=127 if data.max(initial=0) < 128 else ord(" ")))
