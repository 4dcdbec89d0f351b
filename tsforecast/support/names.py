"""Names for new columns and models that must not clash with the user's own."""

from collections import Counter
from collections.abc import Container, Iterable
from itertools import count
from typing import Any


def unused(name: Any, taken: Container[Any], mark: str = "_", first: int = 2) -> Any:
    """The name itself if it is free, or else with `mark` and the lowest free number from `first` on.

    >>> unused("ets", ["ets", "ets_2"])
    'ets_3'
    """
    if name not in taken:
        return name
    return next(numbered for number in count(first) if (numbered := f"{name}{mark}{number}") not in taken)


def distinct_columns(names: Iterable[str]) -> list[str]:
    """Repeated column names, numbered as `pandas.read_csv` numbers them.

    >>> distinct_columns(["a", "b", "a", "a"])
    ['a', 'b', 'a.1', 'a.2']
    """
    result: dict[str, None] = {}
    seen: Counter[str] = Counter()
    for name in names:
        result[unused(name, result, mark=".", first=max(seen[name], 1))] = None
        seen[name] += 1
    return list(result)
