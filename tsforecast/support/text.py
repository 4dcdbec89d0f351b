"""Columns of text cells, as a file holds them: stripped, and with "" for an empty one."""

import unicodedata

import pandas as pd

TEXT = pd.StringDtype("pyarrow")
_SAMPLE_CELLS = 200  # enough to tell what a column holds, and few enough to look at one by one


def as_cells(column: pd.Series) -> pd.Series:
    """Typed values as the text that a CSV file would hold."""
    text = column.astype(TEXT).fillna("").str.strip()
    return text.str.removesuffix(".0") if column.dtype.kind == "f" else text


def composed(text: str) -> str:
    """With each accent joined to its letter. Macs may store them apart, which would split a series in two."""
    return unicodedata.normalize("NFC", text)


def sample(column: pd.Series) -> list[str]:
    """Filled cells from all along a column."""
    cells = column.array[:: len(column) // _SAMPLE_CELLS + 1].tolist()
    filled = [cell for cell in cells if cell]
    return filled if 2 * len(filled) >= len(cells) else sample(column[column != ""])
