"""`events=` from the table that `--events` names."""

from typing import Any

import tsforecast as tsf

_SIDES = ("before", "after")


def events_in(table: Any, file: str) -> dict[str, tuple[Any, int, int]]:
    """The table's first column holds dates. It may have a column of names, and the columns `before` and `after`."""
    date, *others = table.columns
    sides = {side: column for side in _SIDES for column in others if str(column).casefold() == side}
    names = [column for column in others if column not in sides.values()]
    if len(names) > 1:
        raise tsf.DataError(f"events={file!r} may have only dates, names, 'before' and 'after', but it has {names}.")
    if names and table[names[0]].isna().any():
        raise tsf.DataError(f"In events={file!r}, a date has no name. Fill in the column {names[0]!r}.")
    events = {}
    for name, rows in table.groupby(names[0], sort=False) if names else [("event", table)]:
        before, after = (_steps(rows[sides[side]], name, file) if side in sides else 0 for side in _SIDES)
        events[str(name)] = (rows[date], before, after)
    return events


def _steps(column: Any, name: Any, file: str) -> Any:
    """The one number that an event's rows give. Anything but a whole number is left for `forecast` to refuse."""
    given = column.dropna().unique().tolist() or [0]
    if len(given) > 1:
        raise tsf.DataError(f"In events={file!r}, {name!r} has several values of {column.name!r}. Give it one.")
    return int(given[0]) if isinstance(given[0], float) and given[0].is_integer() else given[0]
