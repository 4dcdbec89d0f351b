"""Group a long table's rows into series, in time order, with no time repeated."""

from collections.abc import Callable, Hashable

import numpy as np
import pandas as pd

from tsforecast.data.tables.columns import Columns
from tsforecast.data.tables.values import Place
from tsforecast.support.arrays import Floats, Ints
from tsforecast.support.errors import DataError, count, listing
from tsforecast.support.notes import note
from tsforecast.time.axis import spell


def usable(table: pd.DataFrame, columns: Columns, target: Floats, place: Place) -> Ints | slice:
    """Rows with no time or id are dropped only if they have no value either."""
    if np.isnan(target).all():
        raise DataError(f"{columns.target!r} has no values. Choose another target=.")
    blank = np.zeros(len(table), bool)
    for name in (columns.time, *columns.ids):
        missing = np.asarray(table[name].array.isna())
        if missing.any() and len(lost := np.flatnonzero(missing & ~np.isnan(target))):
            raise DataError(f"{name!r} is empty at {place(lost[0])}, which has a value. Fill it in or drop the row.")
        blank |= missing
    return np.flatnonzero(~blank) if blank.any() else slice(None)


def without_empty_series(
    kept: Ints | slice, series: Ints, ids: pd.DataFrame, target: Floats
) -> tuple[Ints | slice, Ints, pd.DataFrame]:
    missing = np.isnan(target[kept])
    if not missing.any() or (has_value := np.bincount(series[~missing], minlength=len(ids)) > 0).all():
        return kept, series, ids
    note("empty_series", labels_of(ids[~has_value]))
    keep = has_value[series]
    return (
        np.arange(len(target))[kept][keep],
        (np.cumsum(has_value) - 1)[series[keep]],
        ids[has_value].reset_index(drop=True),
    )


def number_series(table: pd.DataFrame, ids: list[Hashable]) -> tuple[Ints, pd.DataFrame]:
    """Each row's series number, and the ids in sorted order, so that the order of the rows changes nothing."""
    if not ids:
        return np.zeros(len(table), np.int64), pd.DataFrame(index=pd.RangeIndex(1))
    # Ids usually come in long runs, and comparing neighbours is far cheaper than hashing every row.
    changes = np.zeros(len(table), bool)
    changes[0] = True
    for name in ids:
        labels = table[name].array
        changes[1:] |= np.asarray(labels[1:] != labels[:-1], bool)
    heads = np.flatnonzero(changes)
    keys = table[ids].iloc[heads]
    number = keys.groupby(ids, observed=True).ngroup().to_numpy(np.int64)
    first_head = np.unique(number, return_index=True)[1]
    return np.repeat(number, np.diff(heads, append=len(table))), keys.iloc[first_head].reset_index(drop=True)


def labels_of(ids: pd.DataFrame) -> pd.Index | None:
    """One label a series: a tuple if there are several id columns."""
    if ids.shape[1] == 0:
        return None
    return pd.Index(ids.iloc[:, 0]) if ids.shape[1] == 1 else pd.MultiIndex.from_frame(ids)


def sortable(times: pd.Index) -> np.ndarray:
    return times.asi8 if isinstance(times, pd.DatetimeIndex | pd.PeriodIndex | pd.TimedeltaIndex) else times.to_numpy()


def time_order(series: Ints, times: pd.Index) -> Ints | slice:
    """Positions that bring each series' rows together, oldest first. Series stay in any order they already have."""
    keys = sortable(times)
    same = series[1:] == series[:-1]
    if len(series) - same.sum() == series.max() + 1 and not (same & (keys[1:] < keys[:-1])).any():
        return slice(None)
    return np.lexsort((keys, series))


def repeated_hours(times: pd.Index, series: Ints, name: Callable[[int], str], advice: Callable[[int], str]) -> Ints:
    """The rows that repeat the time before them because the clocks went back. Any other repeat is an error."""
    keys = sortable(times)
    repeats = np.flatnonzero((keys[1:] == keys[:-1]) & (series[1:] == series[:-1])) + 1
    if len(repeats) and len(wrong := repeats[~_at_clock_change(times, series, repeats)]):
        raise DataError(
            f"The time {spell(times[wrong[0]])} occurs more than once in {name(series[wrong[0]])} "
            f"({count(len(wrong), 'repeat')} in all). {advice(len(wrong))}"
        )
    return repeats


def merge_repeats(times: pd.Index, values: Floats, repeats: Ints, average: bool) -> None:
    """Give both rows of each repeat one value, in place: their mean, or the later of two class numbers."""
    first, second = values[repeats - 1], values[repeats]
    if average:
        merged = (np.fmin(first, second) + np.fmax(first, second)) / 2
    else:
        merged = np.where(np.isnan(second), first, second)
    values[repeats - 1] = values[repeats] = merged
    days = listing(times[repeats].normalize().unique().date)
    outcome = "its values are averaged" if average else "its later value is kept"
    note("repeated_hour", days=days, outcome=outcome)


def _at_clock_change(times: pd.Index, series: Ints, repeats: Ints) -> np.ndarray:
    """Clocks go back once a year, by an hour, on a weekend night in either hemisphere's autumn."""
    if not isinstance(times, pd.DatetimeIndex) or times.tz is not None:
        return np.zeros(len(repeats), bool)
    when, hour = times[repeats], pd.Timedelta(hours=1)
    before, after = times[np.maximum(repeats - 2, 0)], times[np.minimum(repeats + 1, len(times) - 1)]
    is_intraday = ((when > before) & (when - before <= hour)) | ((after > when) & (after - when <= hour))
    is_night = (when + hour).hour <= 4
    in_year = pd.Series(when).groupby([series[repeats], when.year])
    is_one_hour = (in_year.transform("max") - in_year.transform("min") < hour).to_numpy()
    is_twice = np.diff(repeats, prepend=-1) > 1
    return (
        is_intraday
        & is_night
        & is_one_hour
        & is_twice
        & (when.day_of_week >= 4)
        & when.month.isin([2, 3, 4, 9, 10, 11])
    )
