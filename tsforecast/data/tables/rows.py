"""Group a long table's rows into series, in time order, with no time repeated."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

from tsforecast.data.tables import values
from tsforecast.data.tables.columns import Columns, likely_ids
from tsforecast.data.tables.ignored import Stretch, in_any, stretches_of
from tsforecast.data.tables.shapes import as_frame
from tsforecast.data.tables.values import Place
from tsforecast.support.arrays import Bools, Floats, Ints, run_starts
from tsforecast.support.errors import DataError, count, listing, naming
from tsforecast.support.notes import note
from tsforecast.time.axis import spell
from tsforecast.time.timeline import log_advice

_CLOCK_CHANGE_MONTHS = (2, 3, 4, 9, 10, 11)  # autumn in either hemisphere
_LATEST_CLOCK_CHANGE = 4  # o'clock in the morning
_STRAY_REPEATS = 0.1  # of the repeats may remain, and a column still be the missing id


@dataclass(frozen=True)
class Rows:
    """A table's usable rows, grouped by series and in time order within each. `kept` are their places in the table.

    `ids` has a row for each series number. `observed` rows have a value, which `ignored` ones are not to show.
    """

    kept: Ints | slice
    series: Ints
    times: pd.Index
    target: Floats
    observed: Bools
    ignored: Bools
    stretches: list[Stretch]
    ids: pd.DataFrame
    are_numbers: bool

    @property
    def n_series(self) -> int:
        return len(self.ids)

    @cached_property
    def firsts(self) -> Ints:
        """Where each series' rows begin."""
        return run_starts(self.series)

    def ends(self, ticks: Ints, among: Bools | None = None) -> tuple[Ints, Ints]:
        """Each series' first and last tick among some rows; 0 and -1 if it has none."""
        series, firsts = self.series, self.firsts
        if among is not None and not among.all():
            series, ticks = series[among], ticks[among]
            firsts = run_starts(series)
        first, last = np.zeros(self.n_series, np.int64), np.full(self.n_series, -1)
        first[series[firsts]] = ticks[firsts]
        last[series[firsts]] = ticks[np.append(firsts[1:], len(series)) - 1]
        return first, last

    def name(self, number: int) -> str:
        """A series, for a message."""
        return _name(self.ids, number)


def arranged(
    table: pd.DataFrame,
    columns: Columns,
    classes: pd.Index | None,
    ignore: Any,
    known_ids: pd.DataFrame | None = None,
    source: Any = None,
) -> Rows:
    """Check the rows and put them in order. Series of `known_ids` keep their numbers. `source` is the caller's data."""
    place = describer(table, columns, source)
    target = _target(table[columns.target], classes, place)
    kept = usable(table, columns, target, place)
    stretches = stretches_of(ignore if columns.ignore is None else None)
    is_ignored = np.zeros(len(table), bool) if columns.ignore is None else flags(table[columns.ignore])
    if stretches:
        is_ignored[kept] = in_any(stretches, pd.Index(table[columns.time].array[kept]), note_unused=True)
    is_empty = np.isnan(target) | is_ignored
    if is_empty.all():
        raise DataError(f"ignore= leaves no values of {columns.target!r}. It names what to leave out, not to keep.")

    series, ids = number_series(table if isinstance(kept, slice) else table.iloc[kept], columns.ids)
    kept, series, ids = _without_empty_series(kept, series, ids, is_empty)
    times = pd.Index(table[columns.time].array[kept], copy=False)
    order = time_order(series, times)
    if not isinstance(order, slice):
        kept, series, times = np.arange(len(table))[kept][order], series[order], times[order]
    if known_ids is not None:
        numbers, ids = _numbered_after(known_ids, ids)
        series = numbers[series]

    def advice(repeats: int) -> str:
        for_a_log = log_advice(times, len(times) // len(ids))
        return f"{_id_advice(source, table, columns, repeats)} {for_a_log} Otherwise drop the repeats."

    target = target[kept]
    if len(repeats := repeated_hours(times, series, partial(_name, ids), advice)):
        target = _with_repeats_merged(times, target, repeats, average=classes is None)
    return Rows(kept, series, times, target, ~np.isnan(target), is_ignored[kept], stretches, ids, classes is None)


def _name(ids: pd.DataFrame, number: int) -> str:
    return naming(labels_of(ids.iloc[[number]]))


def describer(table: pd.DataFrame, columns: Columns, source: Any = None) -> Place:
    """Says where a row of the table is, for an error message."""

    def place(row: int) -> str:
        series = "".join(f", {name} {table[name].iloc[row : row + 1].tolist()[0]!r}" for name in columns.ids)
        when = f"time {spell(table[columns.time].iloc[row])}{series}"
        # After reading or merging, a position is not the caller's row number, and would be taken for it.
        if source is None or "notes" in source.attrs:
            return f"the row with {when}"
        return f"row {row % (len(table) // len(columns.wide)) if columns.wide else row} ({when})"

    return place


def flags(column: pd.Series) -> Bools:
    """The column that `ignore=` names. An empty cell is false."""
    codes, labels = pd.factorize(column)
    truths = {"true": True, "1": True, "1.0": True, "yes": True}
    truths |= {"false": False, "0": False, "0.0": False, "no": False, "": False}
    words = [str(label).strip().lower() for label in labels]
    if odd := [label for label, word in zip(labels.tolist(), words, strict=True) if word not in truths]:
        raise DataError(f"ignore= needs a column of true and false, but {column.name!r} holds {odd[0]!r}.")
    return np.array([*(truths[word] for word in words), False])[codes]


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


def _without_empty_series(
    kept: Ints | slice, series: Ints, ids: pd.DataFrame, is_empty: Bools
) -> tuple[Ints | slice, Ints, pd.DataFrame]:
    missing = is_empty[kept]
    if not missing.any() or (has_value := np.bincount(series[~missing], minlength=len(ids)) > 0).all():
        return kept, series, ids
    note("empty_series", labels_of(ids[~has_value]))
    keep = has_value[series]
    renumbered = np.cumsum(has_value) - 1
    return np.arange(len(is_empty))[kept][keep], renumbered[series[keep]], ids[has_value].reset_index(drop=True)


def number_series(table: pd.DataFrame, ids: list[Hashable]) -> tuple[Ints, pd.DataFrame]:
    """Each row's series number, and the ids in sorted order, so that the order of the rows changes nothing."""
    if not ids:
        return np.zeros(len(table), np.int64), pd.DataFrame(index=pd.RangeIndex(1))
    # Ids usually come in long runs, and comparing neighbours is far cheaper than hashing every row.
    columns = {name: table[name].array for name in ids}
    changes = np.zeros(len(table), bool)
    changes[0] = True
    for labels in columns.values():
        changes[1:] |= np.asarray(labels[1:] != labels[:-1], bool)
    heads = np.flatnonzero(changes)
    number = np.zeros(len(heads), np.int64)
    for labels in columns.values():
        codes, distinct = pd.Series(labels.take(heads), copy=False).factorize(sort=True)
        number = pd.factorize(number * len(distinct) + codes, sort=True)[0]
    example = np.empty(number.max() + 1, np.int64)
    example[number] = heads
    keys = pd.DataFrame({name: labels.take(example) for name, labels in columns.items()}, copy=False)
    return np.repeat(number, np.diff(heads, append=len(table))), keys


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


def _target(column: pd.Series, classes: pd.Index | None, place: Place) -> Floats:
    if classes is None:
        return values.bounded(column, place, copy=False)
    target = values.codes(column, classes)
    if len(new := np.flatnonzero(target < 0)):
        raise DataError(f"The class {column.iloc[new[0]]!r} at {place(new[0])} was not in the fitted data. Fit again.")
    return target


def _numbered_after(known: pd.DataFrame, ids: pd.DataFrame) -> tuple[Ints, pd.DataFrame]:
    """The number of each of `ids` among the known ids, and those ids extended by the unseen ones."""
    if (labels := labels_of(known)) is None:
        return np.zeros(1, np.int64), known
    numbers = labels.get_indexer(labels_of(ids))
    if not (is_unseen := numbers < 0).any():
        return numbers, known
    note("unseen_series", labels_of(ids[is_unseen]))
    numbers[is_unseen] = len(known) + np.arange(is_unseen.sum())
    return numbers, pd.concat([known, ids[is_unseen]], ignore_index=True)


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


def _with_repeats_merged(times: pd.Index, target: Floats, repeats: Ints, average: bool) -> Floats:
    """Both rows of each repeat take one value: their mean, or the later of two class numbers."""
    target = target.copy()  # it may still be the table's own array
    first, second = target[repeats - 1], target[repeats]
    if average:
        merged = (np.fmin(first, second) + np.fmax(first, second)) / 2
    else:
        merged = np.where(np.isnan(second), first, second)
    target[repeats - 1] = target[repeats] = merged
    days = listing(times[repeats].normalize().unique().date)
    note("repeated_hour", days=days, outcome="its values are averaged" if average else "its later value is kept")
    return target


def _id_advice(source: Any, table: pd.DataFrame, columns: Columns, repeats: int) -> str:
    choices = "id="
    if source is not None and not columns.wide:
        frame = as_frame(source)
        keys = table.groupby([*columns.ids, columns.time], observed=True).ngroup().array
        free = [name for name in frame if name not in columns.used]
        if ids := likely_ids(frame, keys, free, int(_STRAY_REPEATS * repeats)):
            choices = " or ".join(f"id={[*columns.ids, name] if columns.ids else name!r}" for name in ids[:3])
    return f"If these are different series, pass {choices}."


def _at_clock_change(times: pd.Index, series: Ints, repeats: Ints) -> np.ndarray:
    """Clocks go back once a year, by an hour, on a weekend night in either hemisphere's autumn."""
    if not isinstance(times, pd.DatetimeIndex) or times.tz is not None:
        return np.zeros(len(repeats), bool)
    when, hour = times[repeats], pd.Timedelta(hours=1)
    before, after = times[np.maximum(repeats - 2, 0)], times[np.minimum(repeats + 1, len(times) - 1)]
    is_intraday = ((when > before) & (when - before <= hour)) | ((after > when) & (after - when <= hour))
    is_night = (when + hour).hour <= _LATEST_CLOCK_CHANGE
    in_year = pd.Series(when).groupby([series[repeats], when.year])
    is_one_hour = (in_year.transform("max") - in_year.transform("min") < hour).to_numpy()
    is_twice = np.diff(repeats, prepend=-1) > 1
    is_autumn_weekend = (when.day_of_week >= 4) & when.month.isin(_CLOCK_CHANGE_MONTHS)
    return is_intraday & is_night & is_one_hour & is_twice & is_autumn_weekend
