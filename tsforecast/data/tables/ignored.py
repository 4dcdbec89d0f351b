"""The stretches of time that `ignore=` leaves out."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from tsforecast.support.arrays import Bools
from tsforecast.support.notes import note
from tsforecast.time.axis import spell


@dataclass(frozen=True)
class Stretch:
    """From `first` to `last`, both included. None is an open end, and text such as "2020-03" covers all it names."""

    first: Any
    last: Any

    def holds(self, times: pd.Index) -> Bools:
        inside = np.ones(len(times), bool)
        times = times.to_timestamp() if isinstance(times, pd.PeriodIndex) else times
        first, last = _bound(self.first, times, is_end=False), _bound(self.last, times, is_end=True)
        if first is not None and last is not None and first > last:
            raise ValueError(f"ignore= has a period that ends before it begins: {self}. Swap its ends.")
        if first is not None:
            inside &= _comparable(times, first) >= first
        if last is not None:
            inside &= _comparable(times, last) <= last
        return inside

    def __str__(self) -> str:
        if self.first == self.last:
            return spell(self.first)
        return f"{spell(self.first or 'the start')} to {spell(self.last or 'the end')}"


def stretches_of(ignore: Any) -> list[Stretch]:
    """An `ignore=` argument that is not a column's name: a pair, or a list of pairs and single times."""
    if ignore is None:
        return []
    is_pair = isinstance(ignore, tuple) and len(ignore) == 2 and not any(map(pd.api.types.is_list_like, ignore))
    found = []
    for item in ignore if pd.api.types.is_list_like(ignore) and not is_pair else [ignore]:
        ends = list(item) if pd.api.types.is_list_like(item) else [item, item]
        if len(ends) != 2 or any(isinstance(end, bool | np.bool_) for end in ends):
            raise _unusable(item)
        found.append(Stretch(*ends))
    return found


def in_any(stretches: list[Stretch], times: pd.Index, note_unused: bool = False) -> Bools:
    inside = np.zeros(len(times), bool)
    for stretch in stretches:
        held = stretch.holds(times)
        if note_unused and not held.any():
            note("nothing_to_ignore", stretch=str(stretch))
        inside |= held
    return inside


def _bound(end: Any, times: pd.Index, is_end: bool) -> Any:
    if end is None:
        return None
    try:
        if not isinstance(times, pd.DatetimeIndex):
            return pd.Timedelta(end) if times.dtype.kind == "m" else float(end)
        if isinstance(end, int | np.integer) or type(end).__name__ == "date":
            end = str(end)  # a whole year, or a whole day
        if isinstance(end, pd.Period) or (isinstance(end, str) and pd.Timestamp(end).tz is None):
            period = pd.Period(end)
            return period.end_time if is_end else period.start_time
        return pd.Timestamp(end) if times.tz else pd.Timestamp(end).tz_localize(None)
    except ValueError, TypeError, AttributeError:
        raise _unusable(end) from None


def _comparable(times: pd.Index, bound: Any) -> pd.Index:
    """A bound with no zone is read on the data's own clock."""
    return times.tz_localize(None) if isinstance(bound, pd.Timestamp) and bound.tz is None else times


def _unusable(item: Any) -> ValueError:
    return ValueError(
        f"ignore= has {item!r}, which is neither a column nor a time like those of the data. "
        "Pass the name of a true/false column, or periods such as [('2020-03', '2021-06')]."
    )
