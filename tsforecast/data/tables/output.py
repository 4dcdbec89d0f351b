"""Results on their way to a file, a spreadsheet or a terminal."""

import os
import re
import secrets
import shutil
from pathlib import Path
from typing import Any

import pandas as pd

# A spreadsheet runs a cell that starts like this, unless it is a plain number such as -5.
_FORMULA = r"(?![+-]?\d+(?:\.\d+)?(?:e[+-]\d+)?\Z)(?:\s*[=+\-@]|[\t\r])"


def write_whole(path: str | os.PathLike[str], content: str | bytes) -> Path:
    """Write text (as UTF-8) or bytes, making the folder if need be. A failure leaves any older file as it was."""
    target = Path(path).expanduser().resolve()
    data = content.encode() if isinstance(content, str) else content
    if target.exists() and not target.is_file():  # a pipe or device must not be replaced, and a folder is an error
        target.write_bytes(data)
        return Path(path)
    target.parent.mkdir(parents=True, exist_ok=True)
    draft = target.with_name(f".{secrets.token_hex(8)}.tmp")
    try:
        draft.write_bytes(data)
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)
    return Path(path)


def csv_text(frame: pd.DataFrame) -> str:
    """CSV without the index. Headers and text that a spreadsheet would run as a formula get a leading apostrophe.

    >>> csv_text(pd.DataFrame({"id": ["=1+1"], "forecast": [-2.5]})).splitlines()
    ['id,forecast', "'=1+1,-2.5"]
    """
    safe = frame.set_axis(range(frame.shape[1]), axis=1)
    for position, dtype in safe.dtypes.items():
        if dtype.kind not in "biufcMm":  # Any other type may hold text, whichever library stores it.
            safe[position] = _as_text(safe[position])
    # With this line ending the writer quotes a cell that holds either kind of line break.
    return safe.to_csv(index=False, header=list(_as_text(pd.Series(list(frame.columns)))), lineterminator="\r\n")


def printable(value: Any) -> str:
    """Text on one line, with no control character for a terminal to act on."""
    return "".join(letter if letter.isprintable() else " " for letter in str(value))


def _as_text(cells: pd.Series) -> pd.Series:
    texts = cells.astype(str)
    risky = [text for text in texts.dropna().unique() if re.match(_FORMULA, text)]
    return cells.astype(object).mask(texts.isin(risky), "'" + texts) if risky else cells
