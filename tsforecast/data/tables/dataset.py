"""A validated table: its panel, and what is needed to answer in the caller's own terms."""

import re
from collections.abc import Hashable
from copy import deepcopy
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from tsforecast.core.panel import Panel
from tsforecast.data.tables import covariates, layout, rows, values
from tsforecast.data.tables.columns import Columns, DataOptions, likely_ids, resolve
from tsforecast.data.tables.shapes import as_frame, as_pandas
from tsforecast.data.tables.times import times_like
from tsforecast.support.arrays import Floats, Ints
from tsforecast.support.errors import DataError
from tsforecast.support.limits import refuse_oversized
from tsforecast.support.notes import note, relay
from tsforecast.time.axis import Axis, spell
from tsforecast.time.frequency import Timeline

# Fewer rows than this may not show their step or their weekends, so the frequency that their index carries is used.
_FEW_ROWS = 8
_PLAIN_FREQUENCIES = re.compile(r"B|\d*(D|h|min|s|W|B?[MQY][SE])(-\w+)?")


@dataclass(frozen=True, eq=False)
class Dataset:
    """`panel` has one row a series. `cells` gives each row of `table` its cell in the panel, or -1.

    `table` is the dataset's own copy of the columns in use, in the caller's row order.
    """

    panel: Panel
    table: pd.DataFrame
    cells: Ints
    columns: Columns
    ids: pd.DataFrame
    categories: dict[Hashable, pd.Index | None]
    options: DataOptions
    reach: int

    def frame(
        self, series: Ints, ticks: Ints, after: dict[str, Any], before: dict[str, Any] | None = None
    ) -> pd.DataFrame:
        """A result table: the id columns, `before`, the time column, then `after`."""
        keys = {name: self.ids[name].array.take(series) for name in self.columns.ids}
        if clash := [name for name in (*keys, self.columns.time) if name in after or name in (before or {})]:
            raise DataError(f"The result has its own column called {clash[0]!r}. Rename that column of the data.")
        times = {self.columns.time: self.panel.axis.times(ticks, series)}
        return pd.DataFrame(keys | (before or {}) | times | after, copy=False)

    def history(self, panel: Panel | None = None) -> pd.DataFrame:
        """Ids, time and target of the panel's rows (by default all), with a row for each gap too."""
        panel = self.panel if panel is None else panel
        steps = panel.every_origin(ahead=0)
        return self.frame(
            steps.series, steps.origin, {str(self.columns.target): self.decode(panel.values[steps.stop - 1])}
        )

    def decode(self, numbers: Floats) -> Any:
        """Values of the target as the caller wrote them: labels, if it is categorical."""
        if not self.panel.classes:
            return numbers
        return pd.Categorical.from_codes(np.nan_to_num(numbers, nan=-1).astype(int), list(self.panel.classes))

    def with_future(self, future: Any, horizon: int) -> Panel:
        """The panel, with the known covariates of the next `horizon` steps in place."""
        return covariates.join_future(self, future, horizon)

    def continued(self, data: Any) -> Dataset:
        """The series of `data`, each after whatever this dataset holds from before it.

        Series keep their numbers, and unseen ones take the next. The new rows come last in `table`.
        """
        table, time, ids = self._table_like(data), self.columns.time, self.columns.ids
        begins = table[time].min()
        if ids:
            firsts = table.groupby(ids, observed=True)[time].min()
            begins = firsts.array.take(firsts.index.get_indexer(rows.labels_of(self.table[ids])), allow_fill=True)
        earlier = self.table[np.asarray(self.table[time].array < begins)]
        if table[time].max() < self.table[time].max() and not len(earlier):
            note("history_replaced")
        newer = self._rebuilt(earlier, table)
        if (absent := ~np.isin(self.panel.series, newer.panel.series)).any():
            note("absent_from_new_data", self.panel.ids(absent))
        return newer

    def updated(self, new_rows: Any) -> Dataset:
        """All that this dataset holds, and `new_rows`. A new row replaces an old one of the same id and time.

        Series keep their numbers, and unseen ones take the next.
        """
        table, time = self._table_like(new_rows), self.columns.time
        keys = [*self.columns.ids, time]
        # Most updates touch few old times, and matching ids as well costs far more than this first sieve.
        suspects = np.flatnonzero(self.table[time].isin(table[time].unique()))
        is_kept = np.ones(len(self.table), bool)
        old_keys = pd.MultiIndex.from_frame(self.table[keys].iloc[suspects])
        is_kept[suspects] = ~old_keys.isin(pd.MultiIndex.from_frame(table[keys]))
        return self._rebuilt(self.table[is_kept], table)

    def _rebuilt(self, earlier: pd.DataFrame, newer: pd.DataFrame) -> Dataset:
        table = pd.concat([earlier, newer], ignore_index=True) if len(earlier) else _own_copy(newer)
        return _build(table, self.columns, self.options, self.reach, self)

    def _table_like(self, data: Any) -> pd.DataFrame:
        """Other data as a long table with this one's column names and type of time."""
        data, time, encoding = as_pandas(data), self.columns.time, self.panel.axis.encoding
        options, names = self.options.copy(), list(as_frame(data).columns)
        if self.columns.wide:
            options["target"] = self.columns.wide
        elif len(names) > 1:
            options["target"], options["id"] = self.columns.target, self.columns.ids
        elif self.columns.ids:
            raise DataError(f"The new data needs the id column {self.columns.ids[0]!r}, like the fitted data.")
        elif isinstance(data, pd.Series):
            options.update({"target": None, "time": None})
        if time in names:
            options["time"] = time
        table, columns = resolve(data, options, numbered=encoding.unit is None)
        table = table.rename(columns={columns.time: time, columns.target: self.columns.target})
        times = times_like(table[time], encoding, "The new data's time column")
        if times.dtype != self.table[time].dtype and self.panel.axis.is_dated:
            present = np.asarray(times.notna())
            same_type = encoding.times(encoding.stamps(times[present]))
            times = same_type.array.take(np.where(present, np.cumsum(present) - 1, -1), allow_fill=True)
        table[time] = times
        _refuse_other_id_types(table, self.ids)
        return table


class Whole(NamedTuple):
    """What a part of the data cannot tell by itself. `times` are those at which any series has a value."""

    categories: dict[Hashable, pd.Index | None]
    times: pd.Index
    axis: Axis | None = None


def load(data: Any, options: DataOptions, reach: int = 0, whole: Whole | None = None) -> Dataset:
    """Validate the caller's data. Known covariates get room for `reach` steps past each series' end."""
    if not isinstance(options.get("calendar"), str | None):
        raise ValueError(f"calendar= must be a code such as 'US' or 'NYSE', not {options['calendar']!r}.")
    data = as_pandas(data)
    if isinstance(from_reading := data.attrs.get("notes"), list | tuple):
        relay(from_reading)
    table, columns = resolve(data, options, numbered=whole is not None)
    if len(data) < _FEW_ROWS and options.get("freq") is None and isinstance(data.index, pd.DatetimeIndex):
        is_the_time = options.get("time") in (None, data.index.name) and columns.time not in list(as_frame(data))
        if is_the_time and _PLAIN_FREQUENCIES.fullmatch(data.index.freqstr or ""):
            options = {**options, "freq": data.index.freqstr}
    return _build(_own_copy(table), columns, deepcopy(options), reach, source=data, whole=whole)


def _own_copy(table: pd.DataFrame) -> pd.DataFrame:
    """Copy-on-write is not enough: the caller may also edit the NumPy array behind a column."""
    return pd.DataFrame({name: column.array.copy() for name, column in table.items()}, copy=False)


def _build(
    table: pd.DataFrame,
    columns: Columns,
    options: DataOptions,
    reach: int,
    like: Dataset | None = None,
    source: Any = None,
    whole: Whole | None = None,
) -> Dataset:
    def place(row: int) -> str:
        series = "".join(f", {name} {table[name].iloc[row : row + 1].tolist()[0]!r}" for name in columns.ids)
        source_row = row % (len(table) // len(columns.wide)) if columns.wide else row
        when = f"time {spell(table[columns.time].iloc[row])}{series}"
        # After reading, a position is not the file's row number, and would be taken for it.
        return f"the row with {when}" if "notes" in getattr(source, "attrs", ()) else f"row {source_row} ({when})"

    names = [columns.target, *columns.past, *columns.known, *columns.static]
    given = like or whole
    categories = given.categories if given else {name: values.categories_of(table[name]) for name in names}
    target = _target(table[columns.target], categories[columns.target], place)
    kept = rows.usable(table, columns, target, place)
    series, ids = rows.number_series(table if isinstance(kept, slice) else table.iloc[kept], columns.ids)
    kept, series, ids = rows.without_empty_series(kept, series, ids, target)
    refuse_oversized(len(ids), reach)
    times = pd.Index(table[columns.time].array[kept], copy=False)
    order = rows.time_order(series, times)
    if not isinstance(order, slice):
        kept, series, times = np.arange(len(table))[kept][order], series[order], times[order]
    if like:
        numbers, ids = _numbered_after(like.ids, ids)
        series = numbers[series]
    labels, target = rows.labels_of(ids), target[kept]

    def name(number: int) -> str:
        return "the series" if labels is None else f"series {labels[[number]].tolist()[0]!r}"

    classes = categories[columns.target]
    if len(repeats := rows.repeated_hours(times, series, name, partial(_repeat_advice, source, table, columns))):
        target = target.copy()  # it may still be the table's own array
        rows.merge_repeats(times, target, repeats, average=classes is None)
    observed = ~np.isnan(target)
    calendar = options.get("calendar")
    timeline = Timeline(times, series, observed, name, whole.times if whole else None)
    earlier = like.panel.axis if like else whole.axis if whole else None
    axis, ticks = timeline.axis(len(ids), options.get("freq"), calendar, earlier)
    axis.refuse_overflow(int(ticks.max()) + reach)
    room = reach if columns.known or calendar else 0
    panel, cells = layout.lay_out(series, ticks, target, observed, len(ids), room, axis)
    if axis.sessions is not None and len(empty := np.flatnonzero(~observed)):
        is_open = axis.locate(times[empty], series[empty])[1]
        cells[empty[~is_open]] = -1  # the covariates of a closed day must not pass for those of the next session
    panel = replace(
        panel,
        target=str(columns.target),
        labels=labels,
        given_periods=checked_periods(options.get("period")),
        classes=() if classes is None else tuple(classes),
    )
    table_cells = cells
    if not isinstance(kept, slice):
        table_cells = np.full(len(table), -1)
        table_cells[kept] = cells
    dataset = Dataset(panel, table, table_cells, columns, ids, categories, options, reach)
    if axis.is_dated and options.get("freq") is None:
        note("step", frequency=axis.frequency)
    layout.describe_gaps(panel, cells, forecasting=reach > 0, has_future=bool(columns.known))
    return replace(dataset, panel=covariates.attach(dataset, place))


def _target(column: pd.Series, classes: pd.Index | None, place: values.Place) -> Floats:
    if classes is None:
        return values.bounded(column, place, copy=False)
    target = values.codes(column, classes)
    if len(new := np.flatnonzero(target < 0)):
        raise DataError(f"The class {column.iloc[new[0]]!r} at {place(new[0])} was not in the fitted data. Fit again.")
    return target


def _numbered_after(known: pd.DataFrame, ids: pd.DataFrame) -> tuple[Ints, pd.DataFrame]:
    """The number of each of `ids` among the known ids, and those ids extended by the unseen ones."""
    if (labels := rows.labels_of(known)) is None:
        return np.zeros(1, np.int64), known
    numbers = labels.get_indexer(rows.labels_of(ids))
    if not (is_unseen := numbers < 0).any():
        return numbers, known
    note("unseen_series", rows.labels_of(ids[is_unseen]))
    numbers[is_unseen] = len(known) + np.arange(is_unseen.sum())
    return numbers, pd.concat([known, ids[is_unseen]], ignore_index=True)


def _refuse_other_id_types(table: pd.DataFrame, known: pd.DataFrame) -> None:
    """The id "7" is not the id 7, and would pass for an unseen series."""
    for name, old in known.items():
        new = table[name].dropna().head(1).tolist()
        if new and {isinstance(label, str) for label in old.tolist()} == {not isinstance(new[0], str)}:
            raise DataError(
                f"The new data has ids such as {new[0]!r} in {name!r}, but the fitted data has such as "
                f"{old.tolist()[0]!r}. Convert them to the same type."
            )


def _repeat_advice(source: Any, table: pd.DataFrame, columns: Columns, repeats: int) -> str:
    if source is not None and not columns.wide:
        frame = as_frame(source)
        keys = table.groupby([*columns.ids, columns.time], observed=True).ngroup().array
        if ids := likely_ids(frame, keys, [name for name in frame if name not in columns.used], repeats // 10):
            choices = " or ".join(f"id={[*columns.ids, name] if columns.ids else name!r}" for name in ids[:3])
            return f"If these are different series, pass {choices}; otherwise drop or add up the repeats."
    return "Drop or add up the repeats, or pass id= if they are different series."


def checked_periods(period: Any) -> tuple[float, ...] | None:
    """A `period=` argument as seasons, shortest first."""
    if period is None:
        return None
    periods = np.atleast_1d(period)
    is_numeric = periods.ndim == 1 and periods.dtype.kind in "iuf"
    if not (is_numeric and all(p == 1 or 2 <= p < 2**40 for p in periods)):
        raise ValueError(f"period= must be 1 (no season), or one or more numbers of at least 2, not {period!r}.")
    return tuple(sorted({float(p) for p in periods if p > 1}))
