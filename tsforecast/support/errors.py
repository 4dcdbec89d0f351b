"""The one exception that bad data raises, and the wording shared by errors and notes."""

from collections.abc import Iterable
from itertools import islice
from typing import Any, SupportsIndex

_LONGEST_QUOTE = 60  # characters: half a line of a message


class DataError(ValueError):
    """The data cannot be used as given. The message names the series, the row or time, and the fix."""


def listing(items: Iterable[object], total: int | None = None, most: int = 5) -> str:
    """Join the first few items for a message. Pass `total` when `items` is lazy or already cut short."""
    if total is None:
        items = list(items)
        total = len(items)
    shown = [str(item) for item in islice(items, most)]
    return ", ".join(shown) + (f" and {total - len(shown):,} more" if total > len(shown) else "")


def naming(labels: Any) -> str:
    """Series for a message, from a pandas Index of their ids. None stands for a lone series with no id."""
    if labels is None:
        return "the series"
    labels = labels.unique()
    names = listing(map(repr, labels[:5].tolist()), len(labels))
    return f"series {names}" if len(labels) == 1 else f"{count(len(labels), 'series')} ({names})"


def count(number: SupportsIndex, noun: str) -> str:
    """`count(3, "row")` is "3 rows"."""
    return f"{number:,} {noun}{'' if number == 1 or noun.endswith('series') else 's'}"


def quoted(text: object) -> str:
    """A file's own text, made short and harmless enough for a message."""
    return repr(shown if len(shown := str(text)) <= _LONGEST_QUOTE else shown[: _LONGEST_QUOTE - 3] + "...")
