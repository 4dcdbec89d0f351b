"""The one exception that bad data raises, and the wording shared by errors and notes."""

from collections.abc import Iterable
from itertools import islice


class DataError(ValueError):
    """The data cannot be used as given. The message names the series, the row or time, and the fix."""


def listing(items: Iterable[object], total: int | None = None, most: int = 5) -> str:
    """Join the first few items for a message. Pass `total` when `items` is lazy or already cut short."""
    if total is None:
        items = list(items)
        total = len(items)
    shown = [str(item) for item in islice(items, most)]
    return ", ".join(shown) + (f" and {total - len(shown):,} more" if total > len(shown) else "")


def count(number: int, noun: str) -> str:
    """`count(3, "row")` is "3 rows"."""
    return f"{number:,} {noun}{'' if number == 1 or noun.endswith('series') else 's'}"
