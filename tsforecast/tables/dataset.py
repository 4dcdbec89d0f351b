"""A validated table: its panel, and what is needed to answer in the caller's own terms."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from tsforecast.core.arrays import Floats, Ints, run_starts
from tsforecast.core.axis import spell
from tsforecast.core.errors import DataError, count, listing
from tsforecast.core.frequency import Timeline
from tsforecast.core.notes import note
from tsforecast.core.panel import Panel
from tsforecast.tables import covariates, rows, values
from tsforecast.tables.columns import Columns, DataOptions, as_frame, likely_ids, resolve


@dataclass(frozen=True, eq=False)
class Dataset:
    """`panel` has one row a series. `cells` gives each row of `table` its cell in the panel, or -1."""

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
        """Newer data, after whatever this dataset holds from before it. The new rows come last in `table`."""
        time, ids = self.columns.time, self.columns.ids
        options = self.options.copy()
        if self.columns.wide:
            options["target"] = self.columns.wide
        elif len(as_frame(data).columns) > 1:
            options.update({"target": self.columns.target, "id": ids})
        table, columns = resolve(data, options)
        table = table.rename(columns={columns.time: time, columns.target: self.columns.target})
        if table[time].dtype.kind != self.table[time].dtype.kind and {"M", "O"} & {
            table[time].dtype.kind,
            self.table[time].dtype.kind,
        }:
            raise DataError(f"The new times are {table[time].dtype}, but the fitted ones are {self.table[time].dtype}.")
        encoding = self.panel.axis.encoding
        if encoding.zone is not None:
            table[time] = encoding.times(encoding.stamps(pd.Index(table[time])))
        if ids:
            begins = (
                self.table[ids].merge(table.groupby(ids, observed=True)[time].min().reset_index(), "left")[time].array
            )
        else:
            begins = table[time].min()
        earlier = self.table[np.asarray(self.table[time].array < begins)]
        return _build(
            pd.concat([earlier, table]) if len(earlier) else table, self.columns, self.options, self.reach, self
        )


def load(data: Any, options: DataOptions, reach: int = 0) -> Dataset:
    """Validate the caller's data. Known covariates get room for `reach` steps past each series' end."""
    for sentence in getattr(data, "attrs", {}).get("notes", ()):
        note(sentence)
    table, columns = resolve(data, options)
    return _build(table, columns, options, reach, source=data)


def _build(
    table: pd.DataFrame,
    columns: Columns,
    options: DataOptions,
    reach: int,
    like: Dataset | None = None,
    source: Any = None,
) -> Dataset:
    def place(row: int) -> str:
        series = "".join(f", {name} {table[name].iloc[row : row + 1].tolist()[0]!r}" for name in columns.ids)
        return f"row {row} (time {spell(table[columns.time].iloc[row])}{series})"

    names = [columns.target, *columns.past, *columns.known, *columns.static]
    categories = like.categories if like else {name: values.categories_of(table[name]) for name in names}
    target = _target(table[columns.target], categories[columns.target], place)
    kept = _usable_rows(table, columns, target, place)
    series, ids = rows.number_series(table.iloc[kept], columns.ids)
    kept, series, ids = _without_empty_series(kept, series, ids, target)
    times = pd.Index(table[columns.time].array[kept], copy=False)
    order = rows.time_order(series, times)
    if not isinstance(order, slice):
        kept, series, times = np.arange(len(table))[kept][order], series[order], times[order]
    if like:
        series, ids = _fitted_numbers(ids, like)[series], like.ids
    labels, target = rows.labels_of(ids), target[kept]

    def name(number: int) -> str:
        return "the series" if labels is None else f"series {labels[[number]].tolist()[0]!r}"

    classes = categories[columns.target]
    if len(repeats := rows.repeated_hours(times, series, name, partial(_repeat_advice, source, table, columns))):
        rows.merge_repeats(times, target, repeats, average=classes is None)
    observed = ~np.isnan(target)
    calendar = options.get("calendar")
    axis, ticks = Timeline(times, series, observed, name).axis(
        len(ids), options.get("freq"), calendar, like.panel.axis if like else None
    )
    panel, cells = _lay_out(series, ticks, target, observed, len(ids), reach if columns.known or calendar else 0, axis)
    panel = replace(
        panel,
        target=str(columns.target),
        labels=labels,
        given_periods=_periods(options.get("period")),
        classes=() if classes is None else tuple(classes),
    )
    table_cells = np.full(len(table), -1)
    table_cells[kept] = cells
    dataset = Dataset(panel, table, table_cells, columns, ids, categories, options, reach)
    _describe(panel, dated_by_user=options.get("freq") is not None, has_future=bool(columns.known), cells=cells)
    return replace(dataset, panel=covariates.attach(dataset, place))


def _target(column: pd.Series, classes: pd.Index | None, place: values.Place) -> Floats:
    if classes is None:
        return values.numbers(column, place)
    target = values.codes(column, classes)
    if len(new := np.flatnonzero(target < 0)):
        raise DataError(f"The class {column.iloc[new[0]]!r} at {place(new[0])} was not in the fitted data. Fit again.")
    return target


def _usable_rows(table: pd.DataFrame, columns: Columns, target: Floats, place: values.Place) -> Ints | slice:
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
    kept: Ints | slice, series: Ints, ids: pd.DataFrame, target: Floats
) -> tuple[Ints | slice, Ints, pd.DataFrame]:
    missing = np.isnan(target[kept])
    if not missing.any() or (has_value := np.bincount(series[~missing], minlength=len(ids)) > 0).all():
        return kept, series, ids
    empty = rows.labels_of(ids[~has_value])
    assert empty is not None
    note(f"Left out {count(len(empty), 'series')} with no values: {listing(map(repr, empty.tolist()))}.")
    keep = has_value[series]
    return (
        np.arange(len(target))[kept][keep],
        (np.cumsum(has_value) - 1)[series[keep]],
        ids[has_value].reset_index(drop=True),
    )


def _fitted_numbers(ids: pd.DataFrame, fitted: Dataset) -> Ints:
    labels, known = rows.labels_of(ids), fitted.panel.labels
    if labels is None or known is None:
        return np.zeros(1, np.int64)
    numbers = known.get_indexer(labels)
    if (numbers < 0).any():
        raise DataError(
            f"Series {listing(map(repr, labels[numbers < 0].tolist()))}: not in the fitted data. Fit again."
        )
    return numbers


def _repeat_advice(source: Any, table: pd.DataFrame, columns: Columns, repeats: int) -> str:
    if source is not None and not columns.wide:
        frame = as_frame(source)
        keys = table.groupby([*columns.ids, columns.time], observed=True).ngroup().array
        if ids := likely_ids(frame, keys, [name for name in frame if name not in columns.used], repeats // 10):
            choices = " or ".join(f"id={[*columns.ids, name] if columns.ids else name!r}" for name in ids[:3])
            return f"If these are different series, pass {choices}; otherwise drop or add up the repeats."
    return "Drop or add up the repeats, or pass id= if they are different series."


def _lay_out(
    series: Ints, ticks: Ints, target: Floats, observed: np.ndarray, n_series: int, reach: int, axis: Any
) -> tuple[Panel, Ints]:
    """Give each series its cells: from its first value to its last row, and `reach` more."""
    firsts = run_starts(series)
    ends = np.append(firsts[1:], len(series))
    if observed.all():
        first_seen, last_seen = firsts, ends - 1
    else:
        seen = np.flatnonzero(observed)
        first_seen, last_seen = seen[np.searchsorted(seen, firsts)], seen[np.searchsorted(seen, ends) - 1]
    present = series[firsts]
    first_tick, sizes, lengths = np.zeros((3, n_series), np.int64)
    first_tick[present] = ticks[first_seen]
    lengths[present] = ticks[last_seen] - ticks[first_seen] + 1
    sizes[present] = ticks[ends - 1] - ticks[first_seen] + 1 + reach
    bounds = np.append(0, np.cumsum(sizes))
    cells = ticks + np.repeat(bounds[present] - first_tick[present], ends - firsts)
    flat = np.full(bounds[-1], np.nan)
    if observed.all():
        flat[cells] = target
    else:
        flat[cells[observed]] = target[observed]
        cells[cells < bounds[series]] = -1
    present = np.sort(present)
    return Panel(flat, present, bounds[present], bounds[present] + lengths[present], bounds, first_tick, axis), cells


def _periods(period: Any) -> tuple[float, ...] | None:
    if period is None:
        return None
    periods = np.atleast_1d(period)
    if periods.size and (
        periods.dtype.kind not in "iuf" or not (np.isfinite(periods) & ((periods >= 2) | (periods == 1))).all()
    ):
        raise ValueError(f"period= must be 1 (no season), or one or more numbers of at least 2, not {period!r}.")
    return tuple(sorted({float(p) for p in periods if p > 1}))


def _describe(panel: Panel, dated_by_user: bool, has_future: bool, cells: Ints) -> None:
    if panel.axis.is_dated and not dated_by_user:
        note(f"The step is {panel.axis.frequency}.")
    if not panel.has_gaps:
        return
    gaps = panel.lengths - panel.observations
    if gaps.any():
        row = np.flatnonzero(gaps)[:1]
        offset = np.isnan(panel.values[panel.start[row[0]] :]).argmax()
        first = spell(panel.axis.times(panel.first_tick[panel.series[row]] + offset, panel.series[row])[0])
        note(
            f"Missing values in {panel.name(gaps > 0)}: {count(int(gaps.sum()), 'step')}, the first at {first}. "
            "Gaps keep their place in time, are filled only from earlier values, and are never scored."
        )
    trailing = np.isin(panel.stop, cells) & np.isnan(panel.values.take(panel.stop, mode="clip"))
    if trailing.any() and not has_future:
        note(f"Empty rows follow the last value of {panel.name(trailing)}; the forecast starts right after that value.")
