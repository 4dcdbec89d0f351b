"""What the steps of one reading share: the caller's options, the notes so far and the type of a cell."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import pandas as pd

from tsforecast.support.errors import DataError, listing

LARGE_BYTES = 5_000_000
MAX_BYTES = 1_000_000_000
MAX_CELLS = 200_000_000
MAX_COLUMNS = 20_000
TEXT = pd.StringDtype("pyarrow")


@dataclass
class Job:
    """The options of `read` that settle how cells are understood, and the notes written on the way."""

    decimal: str | None = None
    dayfirst: bool | None = None
    date_format: str | None = None
    century: int | None = None
    na_values: Sequence[str] = ()
    keep_default_na: bool = True
    notes: list[str] = field(default_factory=list)
    remarks: dict[str, list[str]] = field(default_factory=dict)

    def remark(self, column: str, sentence: str) -> None:
        """A note that often holds for many columns, and is then told once."""
        self.remarks.setdefault(sentence, []).append(column)

    def all_notes(self) -> list[str]:
        return self.notes + [f"In {listing(columns)}, {sentence}" for sentence, columns in self.remarks.items()]


def check_size(size: int, limit: int, unit: str) -> None:
    if size > limit:
        raise DataError(f"The file holds more than the limit of {limit:,} {unit}. Split it, or keep fewer columns.")


def sample(column: pd.Series) -> list[str]:
    """Filled cells from all along a column: enough to tell what it holds."""
    cells = column.iloc[:: len(column) // 200 + 1].tolist()
    filled = [cell for cell in cells if cell]
    return filled if 2 * len(filled) >= len(cells) else sample(column[column != ""])


def quoted(text: object) -> str:
    """The file's own text, made short and harmless enough for a message."""
    text = str(text)
    return repr(text if len(text) <= 60 else text[:57] + "...")
