"""A validated table: its panel, and what is needed to answer in the caller's own terms."""

import re
from collections.abc import Collection, Hashable
from copy import deepcopy
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from tsforecast.core.panel import Panel
from tsforecast.data.tables import covariates, logs, rows, values
from tsforecast.data.tables.columns import Columns, DataOptions, resolve
from tsforecast.data.tables.layout import lay_out
from tsforecast.data.tables.schedule import Decisions, Schedule
from tsforecast.data.tables.shapes import as_frame, as_pandas
from tsforecast.data.tables.times import times_like
from tsforecast.support.arrays import Floats, Ints
from tsforecast.support.errors import DataError, count
from tsforecast.support.limits import refuse_oversized
from tsforecast.support.notes import Note, gathering, note, relay
from tsforecast.time.axis import Axis
from tsforecast.time.frequency import Hints

# Fewer rows than this may not show their step or their weekends, so the frequency that their index carries is used.
_FEW_ROWS = 8
_PLAIN_FREQUENCIES = re.compile(r"B|\d*(D|h|min|s|W|B?[MQY][SE])(-\w+)?")
_CHOICES = frozendict(aggregate=logs.AGGREGATES, absent=("missing", "zero"), start=("shared", "own"))


@dataclass(frozen=True, eq=False)
class Dataset:
    """`panel` has one row a series. `cells` gives each row of `table` its cell in the panel, or -1.

    `table` is the dataset's own copy of the columns in use, in the caller's row order. If the caller gave a `log`,
    `table` has a row for each of its periods.
    """

    panel: Panel
    table: pd.DataFrame
    cells: Ints
    columns: Columns
    ids: pd.DataFrame
    categories: dict[Hashable, pd.Index | None]
    options: DataOptions
    reach: int
    schedule: Schedule
    log: pd.DataFrame | None = None
    is_part: bool = False  # of more series than fit in memory
    n_new: int = 0  # the last so many series are yet to be launched, and their cells are only stand-ins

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
        steps = panel.take(panel.series < len(self.ids) - self.n_new).every_origin(ahead=0)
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
            begins = firsts.array.take(firsts.index.get_indexer(rows.labels_of(self._records[ids])), allow_fill=True)
        earlier = self._records[np.asarray(self._records[time].array < begins)]
        if table[time].max() < self._records[time].max() and not len(earlier):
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
        suspects = np.flatnonzero(self._records[time].isin(table[time].unique()))
        if not len(suspects):
            return self._rebuilt(self._records, table)
        is_kept = np.ones(len(self._records), bool)
        old_keys = pd.MultiIndex.from_frame(self._records[keys].iloc[suspects])
        is_kept[suspects] = ~old_keys.isin(pd.MultiIndex.from_frame(table[keys]))
        if self.log is not None and not is_kept.all():  # they may have been meant to add to the old ones
            note("log_rows_replaced", rows=count(int((~is_kept).sum()), "earlier row"))
        return self._rebuilt(self._records[is_kept], table)

    def as_known_at(self, time: Any, all_times: pd.Index | None = None) -> Dataset:
        """The same rows, but with the closed times and the meaning of absent rows that those up to `time` show."""
        context = Whole(self.categories, all_times, self.panel.axis, Decisions(known_until=time), self.ids)
        return _build(self._records, self.columns, self.options, self.reach, context)

    def with_all_rows(self) -> Dataset:
        """Undo `as_known_at`."""
        if self.schedule.decisions.known_until is None:
            return self
        return _build(self._records, self.columns, self.options, self.reach, None)

    @property
    def _records(self) -> pd.DataFrame:
        """The rows as the caller gave them."""
        return self.table if self.log is None else self.log

    def _rebuilt(self, earlier: pd.DataFrame, newer: pd.DataFrame) -> Dataset:
        table = pd.concat([earlier, newer], ignore_index=True) if len(earlier) else _own_copy(newer)
        # What the fitted rows showed to be zeros stay zeros, but it may take the new rows to show it.
        decisions = Decisions(zeros=self.schedule.decisions.zeros or None)
        context = Whole(self.categories, None, self.panel.axis, decisions, self.ids)
        return _build(table, self.columns, self.options, self.reach, context)

    def _table_like(self, data: Any) -> pd.DataFrame:
        """Other data as a long table with this one's column names and type of time."""
        data, time, encoding = as_pandas(data), self.columns.time, self.panel.axis.encoding
        data, options = logs.prepared(data, self.options)
        options, names = options.copy(), list(as_frame(data).columns)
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
        if times.dtype != self._records[time].dtype and self.panel.axis.is_dated:
            present = np.asarray(times.notna())
            same_type = encoding.times(encoding.stamps(times[present]))
            times = same_type.array.take(np.where(present, np.cumsum(present) - 1, -1), allow_fill=True)
        table[time] = times
        _refuse_other_id_types(table, self.ids)
        return table


class Whole(NamedTuple):
    """What some rows cannot tell by themselves, because they are one part of the data or follow a fit.

    times: those at which any series has a value. ids: the series that already have numbers.
    """

    categories: dict[Hashable, pd.Index | None]
    times: pd.Index | None
    axis: Axis | None = None
    decisions: Decisions = Decisions()
    ids: pd.DataFrame | None = None


def load(data: Any, options: DataOptions, reach: int = 0, whole: Whole | None = None) -> Dataset:
    """Validate the caller's data. Known covariates get room for `reach` steps past each series' end."""
    check_options(options)
    data = as_pandas(data)
    with gathering() as inferred:
        table, columns = resolve(*logs.prepared(data, options), numbered=whole is not None)
    relay([*reading_notes(data, columns.ids), *inferred])
    if len(data) < _FEW_ROWS and options.get("freq") is None and isinstance(data.index, pd.DatetimeIndex):
        is_the_time = options.get("time") in (None, data.index.name) and columns.time not in list(as_frame(data))
        if is_the_time and _PLAIN_FREQUENCIES.fullmatch(data.index.freqstr or ""):
            options = {**options, "freq": data.index.freqstr}
    return _build(_own_copy(table), columns, deepcopy(options), reach, whole, source=data)


def reading_notes(data: pd.DataFrame | pd.Series, ids: Collection[Hashable]) -> list[str]:
    """The notes that `read` left on a table. In the id columns, text among numbers is no fault and needs none."""
    notes, kept = data.attrs.get("notes"), []
    for one in notes if isinstance(notes, list | tuple) else ():
        if not (isinstance(one, Note) and one.code == "text_among_numbers"):
            kept.append(one)
        elif strays := [stray for stray in one.figures["strays"] if stray[0] not in ids]:
            kept.append(Note(one.code, figures={"strays": strays}))
    return kept


def check_options(options: DataOptions) -> None:
    if not isinstance(options.get("calendar"), str | None):
        raise ValueError(f"calendar= must be a code such as 'US' or 'NYSE', not {options['calendar']!r}.")
    for name, choices in _CHOICES.items():
        given = options.get(name)
        if given is not None and not (isinstance(given, str) and given in choices):
            raise ValueError(f"{name}= must be one of {', '.join(map(repr, choices))}, not {given!r}.")
    if options.get("aggregate") and options.get("freq") is None:
        raise ValueError("aggregate= needs the length of a period. Pass freq= too, such as 'D', 'W' or 'MS'.")
    if options.get("aggregate") and options.get("absent"):
        raise ValueError("aggregate= already says what an empty period means. Omit absent=.")


def _own_copy(table: pd.DataFrame) -> pd.DataFrame:
    """Copy-on-write is not enough: the caller may also edit the NumPy array behind a column."""
    return pd.DataFrame({name: column.array.copy() for name, column in table.items()}, copy=False)


def _build(
    table: pd.DataFrame, columns: Columns, options: DataOptions, reach: int, whole: Whole | None, source: Any = None
) -> Dataset:
    log = None
    if options.get("aggregate"):
        log, table, source = table, logs.aggregated(table, columns, options), None
    if whole is None:
        names = [columns.target, *columns.past, *columns.known, *columns.static]
        whole = Whole({name: values.categories_of(table[name]) for name in names}, None)
    classes = whole.categories[columns.target]
    arranged = rows.arranged(table, columns, classes, options.get("ignore"), whole.ids, source)
    refuse_oversized(arranged.n_series, reach)

    decisions = _decided(whole.decisions, options, columns, classes)
    # Zeros that were inferred on an axis with closed times leave those closed.
    sparse = options.get("absent") == "zero" or bool(decisions.zeros and whole.axis and not whole.axis.sessions)
    calendar = options.get("calendar")
    hints = Hints(options.get("freq"), calendar, whole.axis, whole.times, decisions.known_until, sparse)
    layout = lay_out(arranged, options, hints, decisions, reach, has_known=bool(columns.known))
    panel = replace(
        layout.panel,
        target=str(columns.target),
        given_periods=checked_periods(options.get("period")),
        classes=() if classes is None else tuple(classes),
    )
    cells = layout.cells
    if not isinstance(arranged.kept, slice):
        cells = np.full(len(table), -1)
        cells[arranged.kept] = layout.cells
    schedule, ids, is_part = layout.schedule, arranged.ids, whole.times is not None
    dataset = Dataset(panel, table, cells, columns, ids, whole.categories, options, reach, schedule, log, is_part)
    # Covariates are filled up to where the forecast starts, which may be later than the last value.
    with_covariates = covariates.attach(
        replace(dataset, panel=schedule.extended(panel)), rows.describer(table, columns, source)
    )
    return replace(dataset, panel=with_covariates.with_rows(panel.series, panel.start, panel.stop))


def _decided(earlier: Decisions, options: DataOptions, columns: Columns, classes: pd.Index | None) -> Decisions:
    """The earlier decisions, and those that the options make."""
    absent, start, aggregate = options.get("absent"), options.get("start"), options.get("aggregate")
    if absent == "zero" and classes is not None:
        raise DataError(f"absent='zero' needs numbers, but {columns.target!r} holds classes. Omit absent=.")
    zeros = earlier.zeros
    if absent or aggregate or classes is not None:
        zeros = absent == "zero" or aggregate in logs.TOTALS
    return replace(earlier, zeros=zeros, shared_start=earlier.shared_start if start is None else start == "shared")


def _refuse_other_id_types(table: pd.DataFrame, known: pd.DataFrame) -> None:
    """The id "7" is not the id 7, and would pass for an unseen series."""
    for name, old in known.items():
        new = table[name].dropna().head(1).tolist()
        if new and {isinstance(label, str) for label in old.tolist()} == {not isinstance(new[0], str)}:
            raise DataError(
                f"The new data has ids such as {new[0]!r} in {name!r}, but the fitted data has such as "
                f"{old.tolist()[0]!r}. Convert them to the same type."
            )


def checked_periods(period: Any) -> tuple[float, ...] | None:
    """A `period=` argument as seasons, shortest first."""
    if period is None:
        return None
    periods = np.atleast_1d(period)
    is_numeric = periods.ndim == 1 and periods.dtype.kind in "iuf"
    if not (is_numeric and all(p == 1 or 2 <= p < 2**40 for p in periods)):
        raise ValueError(f"period= must be 1 (no season), or one or more numbers of at least 2, not {period!r}.")
    return tuple(sorted({float(p) for p in periods if p > 1}))
