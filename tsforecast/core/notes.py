"""Plain sentences about what was inferred, filled or replaced, gathered without changing any model."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_gathered: ContextVar[list[str] | None] = ContextVar("notes", default=None)


def note(sentence: str) -> None:
    """Tell the user something, once, through the innermost `gathering` block."""
    notes = _gathered.get()
    if notes is not None and sentence not in notes:
        notes.append(sentence)


@contextmanager
def gathering() -> Iterator[list[str]]:
    """Collect the notes made inside the block. Inner trials use it to keep their notes from the user."""
    notes: list[str] = []
    token = _gathered.set(notes)
    try:
        yield notes
    finally:
        _gathered.reset(token)
