"""The sentence for each code of note. No other code words a note, or reads one.

A wording is a statement, or a statement and advice on which argument to pass; the report shows only the statement.
Each is a format string over the note's figures and `{series}`, or a function of the figures, `series` and `labels`.
"""

from typing import Any

lazy import pandas as pd

from tsforecast.support.errors import naming
from tsforecast.support.wording import data, drivers, evaluation, files, models, routine, times

WORDINGS: frozendict[str, Any] = (
    files.WORDINGS
    | data.WORDINGS
    | times.WORDINGS
    | drivers.WORDINGS
    | models.WORDINGS
    | routine.WORDINGS
    | evaluation.WORDINGS
)


def worded(code: str, labels: pd.Index | None, figures: dict[str, Any]) -> tuple[str, str]:
    """A note's statement, and its advice, which may be empty."""
    wording = WORDINGS[code]
    fields = figures | {"series": naming(labels), "labels": labels}
    parts = wording if isinstance(wording, tuple) else (wording, "")
    statement, advice = (part(**fields) if callable(part) else part.format_map(fields) for part in parts)
    return statement, advice
