"""Turn a log, with a row for each event, into a table with a row for each series and period."""

from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd

from tsforecast.data.tables import rows, values
from tsforecast.data.tables.columns import Columns, DataOptions
from tsforecast.data.tables.times import is_time_type
from tsforecast.support import limits
from tsforecast.support.arrays import Floats, Ints, ranges, ratio
from tsforecast.support.errors import DataError
from tsforecast.support.names import unused
from tsforecast.support.notes import note
from tsforecast.time.axis import spell
from tsforecast.time.bins import Bins

TOTALS = ("sum", "count")
AGGREGATES = ("sum", "mean", "last", "count")


def prepared(data: pd.DataFrame | pd.Series, options: DataOptions) -> tuple[Any, DataOptions]:
    """The data and options from which `resolve` finds a log's columns."""
    if not options.get("aggregate"):
        return data, options
    if options.get("id") is None and "unique_id" not in getattr(data, "columns", ()) and data.index.nlevels == 1:
        options = options | {"id": []}  # repeated times are no sign of several series here
    if options["aggregate"] != "count" or options.get("target") is not None:
        return data, options
    if isinstance(data, pd.Series) and not is_time_type(data):
        return data, options
    frame = data.to_frame(data.name or "time") if isinstance(data, pd.Series) else data.copy(deep=False)
    name = unused("count", frame)
    frame[name] = np.ones(len(frame), np.int8)
    return frame, options | {"target": name}


def aggregated(log: pd.DataFrame, columns: Columns, options: DataOptions) -> pd.DataFrame:
    """The same columns, with a row for each period from a series' first to the log's last.

    A numeric covariate takes its mean over the period, and any other its last value.
    """
    how = options["aggregate"]
    place = rows.describer(log, columns)
    amounts = _amounts(log[columns.target], how, place)
    if np.isnan(amounts).any() or any(log[name].hasnans for name in (columns.time, *columns.ids)):
        kept = rows.usable(log, columns, amounts, place)
        kept = np.arange(len(log))[kept]
        kept = kept[~np.isnan(amounts[kept])]
        log, amounts = log.iloc[kept], amounts[kept]
    times = _dates(log[columns.time])
    bins = Bins.over(times, options["freq"])
    first, stop = (0, len(bins)) if how == "last" else _whole_periods(bins, times)
    grid = _Grid(log, columns.ids, bins.of(times), len(bins))

    table = {name: log[name].array.take(grid.example[grid.series]) for name in columns.ids}
    table[columns.time] = bins.labels.array.take(grid.period)
    if how == "last":
        latest = grid.carried_forward(grid.last_rows(times.asi8))
        table[columns.target] = log[columns.target].array.take(latest)
    else:
        table[columns.target] = grid.mean(amounts) if how == "mean" else grid.sum(amounts)
    for name in columns.used:
        if name not in table:
            table[name] = _covariate(log[name], name, columns, grid, times)
    note("aggregated", how=how, rows=len(log), periods=stop - first)
    return pd.DataFrame(table, copy=False)[(grid.period >= first) & (grid.period < stop)].reset_index(drop=True)


class _Grid:
    """A cell for each series and period. `cells` has each row's, and `example` a row of each series."""

    def __init__(self, log: pd.DataFrame, ids: list[Hashable], period: Ints, n_periods: int) -> None:
        if ids:
            series = log.groupby(ids, observed=True).ngroup().to_numpy(np.int64)
            first = np.full(series.max() + 1, n_periods)
            np.minimum.at(first, series, period)
            self.example = np.empty(len(first), np.int64)
            self.example[series] = np.arange(len(series))
        else:
            first = self.example = np.zeros(1, np.int64)
        lengths = n_periods - first
        if lengths.sum() > limits.MAX_LOG_CELLS:
            raise DataError(
                f"{len(first):,} series over {n_periods:,} periods are past the limit of {limits.MAX_LOG_CELLS:,} "
                "values from a log. Pass a longer freq=, or fewer id= columns."
            )
        self.series, self.period = np.repeat(np.arange(len(first)), lengths), ranges(first, lengths)
        self.cells = period + (np.cumsum(lengths) - n_periods)[series] if ids else period

    def sum(self, amounts: Floats) -> Floats:
        totals = np.zeros(len(self.series))
        np.add.at(totals, self.cells, amounts)
        return totals

    def mean(self, amounts: Floats) -> Floats:
        """NaN in a cell with no value."""
        given = ~np.isnan(amounts)
        if given.all():
            return ratio(self.sum(amounts), np.bincount(self.cells, minlength=len(self.series)))
        return ratio(self.sum(np.where(given, amounts, 0)), self.sum(given.astype(float)))

    def last_rows(self, stamps: Ints, among: Any = slice(None)) -> Ints:
        """Each cell's latest row, or -1. Of rows at one time, the one further down the log is the later."""
        cells, stamps = self.cells[among], stamps[among]
        latest = np.full(len(self.series), np.iinfo(np.int64).min)
        np.maximum.at(latest, cells, stamps)
        tied = np.flatnonzero(stamps == latest[cells])
        last = np.full(len(self.series), -1)
        np.maximum.at(last, cells[tied], tied if isinstance(among, slice) else among[tied])
        return last

    def carried_forward(self, last_rows: Ints) -> Ints:
        """No row passes from one series to the next, as each begins with a cell that has one."""
        return last_rows[np.maximum.accumulate(np.where(last_rows >= 0, np.arange(len(last_rows)), 0))]


def _amounts(column: pd.Series, how: Any, place: values.Place) -> Floats:
    """What each row adds to its period, or NaN if it has no value."""
    if how in ("count", "last"):
        has_value = values.has_value(column).to_numpy()
        return np.broadcast_to(1.0, len(column)) if has_value.all() else np.where(has_value, 1.0, np.nan)
    if isinstance(column.dtype, pd.CategoricalDtype) and column.cat.categories.dtype == bool:
        column = column.astype("boolean")  # the sum of true and false is a count, and their mean a share
    if values.categories_of(column) is not None:
        raise DataError(f"{column.name!r} holds labels, which have no {how}. Pass aggregate='count' or 'last'.")
    return values.bounded(column, place, copy=False)


def _dates(column: pd.Series) -> pd.DatetimeIndex:
    times = pd.Index(column.array, copy=False)
    times = times.to_timestamp() if isinstance(times, pd.PeriodIndex) else times
    if not isinstance(times, pd.DatetimeIndex):
        raise DataError(f"aggregate= needs dates, but {column.name!r} holds {column.dtype} values. Pass time=.")
    return times


def _whole_periods(bins: Bins, times: pd.DatetimeIndex) -> tuple[int, int]:
    """The first period that the log covers in full, and the one after the last."""
    begins_late, ends_early = bins.partial_ends(times)
    first, stop = int(begins_late), len(bins) - int(ends_early)
    if first >= stop:
        raise DataError(
            f"The log runs from {spell(bins.ends[0])} to {spell(bins.ends[1])}, which is no whole period. "
            "Pass a shorter freq=."
        )
    if begins_late:
        note("partial_period", which="first", period=spell(bins.labels[0]), time=spell(bins.ends[0]))
    if ends_early:
        note("partial_period", which="last", period=spell(bins.labels[-1]), time=spell(bins.ends[1]))
    return first, stop


def _covariate(column: pd.Series, name: Hashable, columns: Columns, grid: _Grid, times: pd.DatetimeIndex) -> Any:
    if name == columns.ignore:
        return grid.sum(rows.flags(column).astype(float)) > 0
    if name not in columns.static and values.categories_of(column) is None:
        return grid.mean(values.bounded(column, lambda row: f"the row with time {spell(times[row])}", copy=False))
    last = grid.last_rows(times.asi8, np.flatnonzero(values.has_value(column)))
    if name in columns.static:  # a constant of its series, so only the latest counts
        has_row = last >= 0
        latest = np.full(len(grid.example), -1)
        latest[grid.series[has_row]] = last[has_row]
        last = latest[grid.series]
    return column.array.take(last, allow_fill=True)
