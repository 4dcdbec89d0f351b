"""The periods into which a log's times are gathered, named as pandas' `resample` names them."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from tsforecast.support import limits
from tsforecast.support.arrays import Ints
from tsforecast.support.compiled import kernel
from tsforecast.support.errors import DataError
from tsforecast.time import aliases
from tsforecast.time.axis import Encoding, localized, spell

_DAY = pd.Timedelta(days=1)
_COMPARED_STRETCHES = 52  # a year of weeks
_FEWEST_STRETCHES = 4
_SAMPLED_ROWS = 200_000
_LONG_SILENCE = 1.12  # times the usual one at that end of a period; months differ in length by a little less
_NEGLIGIBLE_SHARE = 0.02  # of a period's rows; a day is 3% of a month
_BUSY_ROWS, _HOLIDAY_SHARE = 10, 0.1  # a stretch that usually has so many rows is empty only on holidays


@dataclass(frozen=True)
class Bins:
    """Period i is called `labels[i]`, and runs from `edges[i]` up to `edges[i + 1]`. `ends` are the log's own."""

    labels: pd.DatetimeIndex
    edges: pd.DatetimeIndex
    ends: pd.DatetimeIndex

    def __len__(self) -> int:
        return len(self.labels)

    @classmethod
    def over(cls, times: pd.DatetimeIndex, freq: Any) -> Bins:
        """The periods from that of the earliest time to that of the latest, on the local clock."""
        offset, rule = aliases.offset_of(freq), aliases.rules_for(freq, Encoding(times.dtype, times.unit))[0]
        first, last = ends = times[[times.asi8.argmin(), times.asi8.argmax()]]
        periods = int((last - first) / _DAY / rule.days)
        if periods > max(limits.FREE_GRID_STEPS, limits.MAX_GRID_STEPS_PER_ROW * len(times)):
            raise DataError(
                f"{len(times):,} rows from {spell(first)} to {spell(last)} would need {periods:,} periods, past the "
                f"limit of {limits.MAX_GRID_STEPS_PER_ROW} a row. Correct a mistyped time, or pass a longer freq=."
            )
        # The hour that comes twice when clocks go back is two periods. Longer periods follow the wall clock.
        on_wall_clock = times.tz is not None and rule.days * 24 > 1
        labels, edges = _labels_and_edges(ends.tz_localize(None) if on_wall_clock else ends, offset)
        if on_wall_clock:
            labels, edges = localized(labels, times.tz), localized(edges, times.tz)
        low, high = edges.searchsorted(ends, "right")
        return cls(labels[low - 1 : high].as_unit(times.unit), edges[low - 1 : high + 1].as_unit(times.unit), ends)

    def of(self, times: pd.DatetimeIndex) -> Ints:
        """The period of each time."""
        periods = np.empty(len(times), np.int64)
        _find_periods(times.asi8, self.edges.asi8, periods)
        return periods

    def partial_ends(self, times: pd.DatetimeIndex) -> tuple[bool, bool]:
        """Whether the log begins part of the way into its first period, and ends part of the way through its last."""
        stamps, edges, day = times.asi8, self.edges.asi8, Encoding(times.dtype, times.unit).day
        ends = self.ends.asi8
        if len(self) == 1:
            return False, False
        return _stops_short(stamps, ends, edges, day), _stops_short(stamps, ends, edges[::-1], day)


@kernel
def _find_periods(stamps: Ints, edges: Ints, periods: Ints) -> None:
    """Periods are about equally long, so a guess in proportion is far quicker than a search."""
    last = len(edges) - 2
    rate = (last + 1) / (edges[-1] - edges[0])
    for row, stamp in enumerate(stamps):
        period = min(int((stamp - edges[0]) * rate), last)
        while stamp < edges[period]:
            period -= 1
        while stamp >= edges[period + 1]:
            period += 1
        periods[row] = period


def _labels_and_edges(ends: pd.DatetimeIndex, offset: Any) -> tuple[pd.DatetimeIndex, pd.DatetimeIndex]:
    """Periods that reach beyond both ends."""
    if isinstance(offset, pd.offsets.Tick | pd.offsets.Day):
        opening = ends[0].normalize()
        if isinstance(offset, pd.offsets.Tick):
            opening += (ends[0] - opening) // pd.Timedelta(offset) * pd.Timedelta(offset)
        edges = pd.date_range(opening, ends[1] + 2 * offset, freq=offset)
        return edges[:-1], edges
    dates = pd.date_range(ends[0].normalize(), ends[1] + 2 * offset, freq=offset)
    if isinstance(offset, pd.offsets.Week) or type(offset).__name__.endswith("End"):  # named for its last day
        return dates, dates.insert(0, dates[0] - offset) + _DAY
    opening = offset.rollback(ends[0].normalize())
    edges = pd.date_range(opening, dates[-1] + offset, freq=offset)
    return edges[:-1], edges


def _stops_short(stamps: Ints, ends: Ints, edges: Ints, day: int) -> bool:
    """Whether rows are lacking between the log and `edges[0]`, which is the first edge or the last.

    No log runs to the last second: shops close, and orders are rare. So the silent stretch at the edge is compared
    with the same stretch of other weeks. It counts as lost if it usually holds some of a period's rows, and the more
    it holds, the less sure that need be.
    """
    earliest, latest = ends.tolist()
    period = int(np.median(np.abs(np.diff(edges))))
    is_closing = edges[0] > latest
    edge = int(edges[0]) - int(is_closing)  # the outermost stamp that is inside the period
    silence = edge - latest if is_closing else earliest - edge
    shifts = (math.ceil(max(silence, 1) / length) * length for length in (7 * day, day))
    shift = next((shift for shift in shifts if latest - earliest >= _FEWEST_STRETCHES * shift), period)
    stretches = min((latest - earliest) // shift, _COMPARED_STRETCHES)
    if not (silence and stretches):
        return False

    reach = stretches * shift + silence
    stamps = stamps[:: max(int(len(stamps) * reach / (latest - earliest)) // _SAMPLED_ROWS, 1)]
    near = stamps[stamps >= edge - reach] if is_closing else stamps[stamps <= edge + reach]
    distances = np.sort(np.abs(near - edge))
    if not len(distances):
        return False
    other_edges = np.abs(edges[1:] - edges[0])
    other_edges = other_edges[other_edges <= distances[-1]]
    other_silences = distances[np.searchsorted(distances, other_edges)] - other_edges
    if len(other_edges) and silence <= _LONG_SILENCE * np.median(other_silences):
        return False

    shifted = shift * np.arange(1, stretches + 1)
    rows = np.searchsorted(distances, shifted + silence) - np.searchsorted(distances, shifted)
    rows_a_period = len(distances) * period / (stretches * shift)
    lost_share = rows.mean() / rows_a_period
    allowed_chance = max(lost_share**2, _HOLIDAY_SHARE if np.median(rows) >= _BUSY_ROWS else 0)
    return bool(lost_share > _NEGLIGIBLE_SHARE and np.mean(rows == 0) < allowed_chance)
