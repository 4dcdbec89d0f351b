"""Notes tell the user what was inferred, filled or replaced. They are gathered without changing any model."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, Self

import numpy as np
lazy import pandas as pd

from tsforecast.support.wording import worded


class Note(str):
    """A sentence that also holds what it is about.

    code: the kind of note, which stays the same when its wording changes.
    series: the ids of the series that it concerns; empty if it concerns the data as a whole.
    figures: the values in the sentence, by name.
    statement: the sentence without its advice on which argument to pass.
    """

    code: str
    labels: pd.Index | None
    figures: dict[str, Any]
    statement: str

    def __new__(cls, code: str, labels: pd.Index | None = None, figures: dict[str, Any] | None = None) -> Self:
        statement, advice = worded(code, labels, figures or {})
        self = super().__new__(cls, f"{statement} {advice}" if advice else statement)
        self.code, self.labels, self.figures, self.statement = code, labels, figures or {}, statement
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        return Note, (self.code, self.labels, self.figures)

    def __deepcopy__(self, memo: Any) -> Self:
        return self  # pandas copies a table's attrs, and so its notes, at every operation

    @property
    def series(self) -> list[Any]:
        return [] if self.labels is None else self.labels.unique().tolist()

    def _says_the_same(self, other: Note) -> bool:
        """Whether two notes differ at most in their series."""
        if self.labels is None or other.labels is None:
            return self == other
        return self.code == other.code and self._common_figures() == other._common_figures()

    def _common_figures(self) -> dict[str, Any]:
        return {name: value for name, value in self.figures.items() if not isinstance(value, np.ndarray)}

    def _joined(self, other: Note) -> Note:
        """One note on the series of both. Of a series in both, this note's figures are kept."""
        if self.labels is None or other.labels is None or not (is_new := ~other.labels.isin(self.labels)).any():
            return self
        labels = self.labels.append(other.labels[is_new])
        order = np.argsort(pd.factorize(labels, sort=True)[0], kind="stable")
        figures = {
            name: np.append(value, other.figures[name][is_new])[order] if isinstance(value, np.ndarray) else value
            for name, value in self.figures.items()
        }
        return Note(self.code, labels[order], figures)


class Notes(list[Note]):
    """A list of notes, in which those that say the same of different series are one. `ids` names the id columns."""

    def __init__(self, notes: Iterable[Note] = (), ids: Iterable[Any] = ()) -> None:
        super().__init__()
        self.ids = list(ids)
        for one in notes:
            self.add(one)

    def add(self, new: Note) -> None:
        for position, old in enumerate(self):
            if old._says_the_same(new):
                self[position] = old._joined(new)
                return
        self.append(new)

    def to_frame(self) -> pd.DataFrame:
        """The id columns, `code` and `note`: a row for each series that a note concerns, none left out.

        A note on the data as a whole has one row, with empty ids.
        """
        named = (one.labels.names for one in self if one.labels is not None)
        ids = self.ids or list(next(named, []))
        keys = [one.series or [None] for one in self]
        labels = [label for series in keys for label in series]
        if len(ids) > 1:
            labels = [label or (None,) * len(ids) for label in labels]
        table = pd.DataFrame(labels, columns=ids, dtype=object).convert_dtypes() if ids else pd.DataFrame()
        texts = pd.DataFrame({"code": [one.code for one in self], "note": [str(one) for one in self]}, dtype=str)
        rows = texts.take(np.repeat(np.arange(len(self)), [len(series) for series in keys]))
        return pd.concat([table, rows.reset_index(drop=True)], axis=1)


_gathered: ContextVar[Notes | None] = ContextVar("notes", default=None)


def note(code: str, series: pd.Index | None = None, /, **figures: Any) -> None:
    """Tell the user something, through the innermost `gathering` block. `wording.py` has the sentence for each code.

    `series` holds the ids concerned, as `Panel.ids` gives them. A figure that is an array has an entry for each id.
    """
    if (notes := _gathered.get()) is not None:
        notes.add(Note(code, series, figures))


def relay(notes: Iterable[str]) -> None:
    """Pass on notes that were gathered earlier. Those of a table that has been through a file are plain text."""
    if (gathered := _gathered.get()) is not None:
        for one in notes:
            gathered.add(one if isinstance(one, Note) else Note("reading", None, {"sentence": one}))


@contextmanager
def gathering() -> Iterator[Notes]:
    """Collect the notes made inside the block."""
    notes = Notes()
    token = _gathered.set(notes)
    try:
        yield notes
    finally:
        _gathered.reset(token)


@contextmanager
def quietly() -> Iterator[None]:
    """Drop the notes made inside the block, such as those of a fit that the user never sees."""
    token = _gathered.set(None)
    try:
        yield
    finally:
        _gathered.reset(token)
