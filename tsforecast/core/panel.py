"""The one data structure: flat values, and rows that each mean "this series, as known up to here"."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from tsforecast.support.arrays import Bools, Floats, Ints, ranges, run_starts
from tsforecast.support.compiled import kernel
from tsforecast.support.errors import naming
from tsforecast.time.axis import Axis
from tsforecast.time.events import SpecialDays


class Covariates(NamedTuple):
    """Numeric columns, categories already one-hot. `values` is (columns, cells), or (columns, series) if static."""

    names: tuple[str, ...] = ()
    values: Floats = np.empty((0, 0))


class Moments(NamedTuple):
    """Statistics of each row's observed history. The changes are over `lag` steps, and NaN if there are none."""

    mean: Floats
    low: Floats
    high: Floats
    absolute_change: Floats
    squared_change: Floats


@dataclass(frozen=True, eq=False)
class Panel:
    """Series on one time axis. Nothing here is ever modified.

    Series s owns the cells `bounds[s]:bounds[s + 1]` of `values`, one a step, with NaN in gaps. Row r is
    `values[start[r]:stop[r]]`: it begins with an observed value and may end in a gap. Rows are ordered by series,
    then stop. Only known covariates may be read at or past a row's stop; their cells reach a horizon past the data.
    A tick numbers the steps of the axis, alike for all series, so `tick % period` is a position in the season.
    """

    values: Floats
    series: Ints
    start: Ints
    stop: Ints
    bounds: Ints
    first_tick: Ints
    axis: Axis
    target: str = "value"
    labels: pd.Index | None = None
    given_periods: tuple[float, ...] | None = None
    # The periods that the data shows, shortest first. A fit decides them once, and hands them to its model.
    seasons: tuple[float, ...] | None = None
    past: Covariates = field(default_factory=Covariates)
    known: Covariates = field(default_factory=Covariates)
    static: Covariates = field(default_factory=Covariates)
    special_days: SpecialDays = field(default_factory=SpecialDays)
    classes: tuple[Any, ...] = ()
    # Arrays derived from all cells, shared by every choice of rows.
    _memo: dict[Any, Any] = field(default_factory=dict, repr=False)

    def __len__(self) -> int:
        return len(self.series)

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_memo": {}}

    @property
    def n_series(self) -> int:
        """The size of an array of learned state indexed by `series`."""
        return len(self.first_tick)

    @property
    def periods(self) -> tuple[float, ...]:
        """Seasonal periods, shortest first: the user's, or those that the frequency suggests."""
        return tuple(self.axis.cycles) if self.given_periods is None else self.given_periods

    @property
    def lengths(self) -> Ints:
        return self.stop - self.start

    @property
    def origin(self) -> Ints:
        """The tick of each row's last cell."""
        return self.stop - 1 + (self.first_tick - self.bounds[:-1])[self.series]

    @property
    def has_covariates(self) -> bool:
        return bool(self.past.names or self.known.names or self.static.names)

    @property
    def has_gaps(self) -> bool:
        return bool(self._remember("gaps", lambda: np.isnan(self.values).any()))

    @property
    def observations(self) -> Ints:
        """How many values each row holds, gaps aside."""
        if not self.has_gaps:
            return self.lengths
        seen = self._seen()
        return seen[self.stop] - seen[self.start]

    @property
    def trailing_gap(self) -> Ints:
        """How many steps of each row follow its last value."""
        return self.stop - 1 - self.recent(1).start

    def with_rows(self, series: Ints, start: Ints, stop: Ints) -> Panel:
        other = object.__new__(Panel)  # a backtest makes these by the hundred, and `replace` is ten times slower
        vars(other).update(vars(self), series=series, start=start, stop=stop)
        return other

    def with_values(self, values: Floats) -> Panel:
        """The same rows over other cells. To stay causal, a new cell may depend only on cells up to it."""
        return replace(self, values=values, _memo={})

    def keeping(self, roles: tuple[str, ...]) -> Panel:
        """The same rows with only the covariates of these roles."""
        dropped: dict[str, Any] = {role: Covariates() for role in ("past", "known", "static") if role not in roles}
        return replace(self, **dropped)

    def without_later_covariates(self) -> Panel:
        """Known covariates past a row's stop belong to its forecast, not to its fit."""
        if not self.known.names:
            return self
        known, cells = np.full_like(self.known.values, np.nan), ranges(self.start, self.lengths)
        known[:, cells] = self.known.values[:, cells]
        return replace(self, known=Covariates(self.known.names, known))

    def first_series(self, count: int) -> Panel:
        """The same rows, which must be among the first `count` series, without the cells of the later ones."""
        if count == self.n_series:
            return self
        cells = self.bounds[count]
        return replace(
            self,
            values=self.values[:cells],
            bounds=self.bounds[: count + 1],
            first_tick=self.first_tick[:count],
            labels=None if self.labels is None else self.labels[:count],
            past=self.past._replace(values=self.past.values[:, :cells]),
            known=self.known._replace(values=self.known.values[:, :cells]),
            static=self.static._replace(values=self.static.values[:, :count]),
            _memo={},
        )

    def take(self, rows: Any) -> Panel:
        return self.with_rows(self.series[rows], self.start[rows], self.stop[rows])

    def with_missing_series(self, other: Panel) -> Panel:
        """These rows, then those of `other` whose series they lack. Both must be over the same cells."""
        missing = other.take(~np.isin(other.series, self.series))
        start, stop = np.append(self.start, missing.start), np.append(self.stop, missing.stop)
        return self.with_rows(np.append(self.series, missing.series), start, stop)

    def chunks(self, size: int) -> Iterator[Panel]:
        return (self.take(slice(first, first + size)) for first in range(0, len(self), size))

    def cut(self, rows: Ints, stop: Ints) -> Panel:
        """The given rows, repeats allowed, as they were known at earlier stops."""
        return self.with_rows(self.series[rows], self.start[rows], stop)

    def every_origin(self, least: int = 1, ahead: int = 1) -> Panel:
        """A row for each stop with at least `least` cells before it and `ahead` cells after it."""
        counts = np.maximum(self.lengths - least - ahead + 1, 0)
        return self.cut(np.repeat(np.arange(len(self)), counts), ranges(self.start + least, counts))

    def recent(self, length: int) -> Panel:
        """Each row's last `length` cells, less any gap that they begin with. An empty stretch keeps one value."""
        start = np.maximum(self.start, self.stop - length)
        if self.has_gaps:
            seen = self._seen()
            start = np.searchsorted(seen, np.minimum(seen[start] + 1, seen[self.stop])) - 1
        return self.with_rows(self.series, start, self.stop)

    def until(self, tick: int | np.integer) -> Panel:
        """The rows that have begun by a tick, as they were known then."""
        stop = np.minimum(self.stop, self.stop - self.origin + tick)
        begun = np.flatnonzero(stop > self.start)
        return self.cut(begun, stop[begun])

    def runs(self) -> Ints:
        """Edges of the runs of rows that share a start. One pass over a run's last row visits all its origins."""
        return np.append(run_starts(self.start), len(self))

    def rows_holding(self, cells: int) -> int:
        """How many rows of average length hold this many cells; at least one."""
        return max(cells * len(self) // max(int(self.lengths.sum()), 1), 1)

    def series_of(self, cells: Ints) -> Ints:
        return np.searchsorted(self.bounds, cells, "right") - 1

    def cell_series(self) -> Ints:
        """The series of every cell."""
        return np.repeat(np.arange(self.n_series), np.diff(self.bounds))

    def filled(self, period: int = 1) -> Panel:
        """Each gap takes the value a period before it, or failing that the one just before."""
        if not self.has_gaps:
            return self
        values, memo = self._remember(("filled", period), lambda: (fill(self.values, self.bounds, period), {}))
        return replace(self, values=values, _memo=memo)

    def last(self) -> Floats:
        """Each row's last observed value."""
        return self.filled().values[self.stop - 1]

    def tail(self, depth: int) -> Floats:
        """(rows, depth): the last cells of each row, oldest first, with NaN before its start."""
        return self._block(self.stop - depth, depth, self.start, self.stop)

    def lagged(self, lags: Ints) -> Floats:
        """(rows, lags): lag 1 is each row's last cell, and lags before its start are NaN. `lags` is increasing."""
        if len(lags) and lags[-1] == len(lags):
            return self._block(self.stop - len(lags), len(lags), self.start, self.stop, newest_first=True)
        cells = self.stop[:, None] - lags
        return np.where(cells >= self.start[:, None], self.values.take(cells, mode="clip"), np.nan)

    def ahead(self, horizon: int, within: Panel) -> Floats:
        """(rows, horizon): what followed each row, for targets and scores. NaN past its series' row in `within`."""
        return self._block(self.stop, horizon, self.stop, within.stop[np.searchsorted(within.series, self.series)])

    def moments(self, lag: int = 1) -> Moments:
        return Moments(*_moments(self.values, self.start, self.stop, lag))

    def share_of(self, value: float) -> Floats:
        """The share of each row's observations that equal a value."""
        flags = self._remember(("equal", value), lambda: np.where(np.isnan(self.values), np.nan, self.values == value))
        return self.with_values(flags).moments().mean.clip(0, 1)

    def ids(self, rows: Ints | Bools) -> pd.Index | None:
        """The labels of these rows' series, for a note."""
        return None if self.labels is None else self.labels[np.unique(self.series[rows])]

    def name(self, rows: Ints | Bools) -> str:
        """The series of these rows, for an error message."""
        return naming(self.ids(rows))

    def once[T](self, name: str, compute: Callable[[], T]) -> T:
        """A small finding about exactly these rows, which is worked out only the first time that it is asked for."""
        return self._remember((name, self.start.tobytes(), self.stop.tobytes()), compute)

    def _block(self, first: Ints, width: int, low: Ints, high: Ints, newest_first: bool = False) -> Floats:
        block = np.empty((len(first), width))  # NumPy asks for huge pages, and numba does not
        _copy_windows(self.values, first, low, high, newest_first, block)
        return block

    def _seen(self) -> Ints:
        return self._remember("seen", lambda: np.append(0, np.cumsum(~np.isnan(self.values))))

    def _remember(self, key: object, compute: Callable[[], Any]) -> Any:
        if key not in self._memo:
            self._memo[key] = compute()
        return self._memo[key]


@kernel
def fill(values: Floats, bounds: Ints, period: int) -> Floats:
    """Fill each series' gaps from its own past."""
    result = values.copy()
    for series in range(len(bounds) - 1):
        for cell in range(bounds[series] + 1, bounds[series + 1]):
            if np.isnan(result[cell]):
                result[cell] = result[cell - period if cell - period >= bounds[series] else cell - 1]
    return result


@kernel
def _copy_windows(values: Floats, first: Ints, low: Ints, high: Ints, newest_first: bool, block: Floats) -> None:
    """Fill each row of `block` with the cells from `first` on, or NaN for those outside `low:high`."""
    width = block.shape[1]
    for row in range(len(first)):
        out, window = block[row], values[first[row] : first[row] + width]
        if first[row] < low[row] or first[row] + width > high[row]:
            for i in range(width):
                cell = first[row] + (width - 1 - i if newest_first else i)
                out[i] = values[cell] if low[row] <= cell < high[row] else np.nan
        elif newest_first:
            for i in range(width):
                out[i] = window[np.uint64(width - 1 - i)]  # unsigned, so that the loop is vectorised
        else:
            for i in range(width):
                out[i] = window[i]


@kernel
def _moments(values: Floats, start: Ints, stop: Ints, lag: int) -> Floats:
    result = np.empty((5, len(start)))
    cell = seen = changes = 0
    total = low = high = absolute = squared = 0.0
    for row in range(len(start)):
        first = start[row]
        if row == 0 or first != start[row - 1] or stop[row] < cell:
            cell, seen, changes = first, 0, 0
            total = absolute = squared = 0.0
            low = high = values[first]
        while cell < stop[row]:
            value = values[cell]
            if not np.isnan(value):
                seen += 1
                total += value - values[first]  # summing departures keeps a constant series exact
                low, high = min(low, value), max(high, value)
                if cell - lag >= first and not np.isnan(values[cell - lag]):
                    changes += 1
                    absolute += abs(value - values[cell - lag])
                    squared += (value - values[cell - lag]) ** 2
            cell += 1
        result[0, row], result[1, row], result[2, row] = values[first] + total / seen, low, high
        result[3, row], result[4, row] = absolute / changes, squared / changes
    return result
