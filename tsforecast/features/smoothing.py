"""Simple and exponential moving averages: one kernel each, behind the smoothers, forecasters and window features."""

from collections.abc import Callable
from numbers import Real
from typing import Any, Unpack

import numpy as np
import pandas as pd

from tsforecast.core.panel import Panel
from tsforecast.data.tables import rows, values
from tsforecast.data.tables.columns import DataOptions, refuse_unknown, resolve
from tsforecast.data.tables.dataset import load
from tsforecast.data.tables.shapes import as_pandas
from tsforecast.data.tables.times import is_time_type, looks_like_dates
from tsforecast.support.arrays import Bools, Floats, Ints, run_starts
from tsforecast.support.compiled import kernel
from tsforecast.support.errors import DataError
from tsforecast.support.limits import whole_number
from tsforecast.support.notes import quietly

# Smooths each slice values[first[i]:last[i]] with setting[i], and writes the results end to end.
type Smoother = Callable[[Floats, Ints, Ints, Floats, Floats], None]


def sma(data: Any, window: int, **options: Unpack[DataOptions]) -> Any:
    """The mean of the last `window` rows, NaN until the window is full or while it holds a gap.

    Empty rows at times when the source is closed, such as exchange holidays, are no gaps: they are passed over, and
    stay empty. An array gives an array. A Series or long DataFrame gives a Series with the same index, each series
    smoothed on its own in time order; a wide DataFrame gives a DataFrame.

    >>> sma([1, 2, 3, 4], window=2).tolist()
    [nan, 1.5, 2.5, 3.5]
    """
    return _smooth(data, options, moving_average, whole_number("window", window, most=2**53))


def ema(data: Any, alpha: float | None = None, span: float | None = None, **options: Unpack[DataOptions]) -> Any:
    """The exponential moving average, starting at the first value, as pandas' `ewm(adjust=False)`.

    Give `alpha`, the weight of the newest value, or `span`, for alpha = 2 / (span + 1). Shapes and closed
    times are as for `sma`.

    >>> ema([1, 2, 3, 4], alpha=0.5).tolist()
    [1.0, 1.5, 2.25, 3.125]
    """
    return _smooth(data, options, exponential_average, smoothing_weight(alpha, span))


def smoothing_weight(alpha: float | None, span: float | None) -> float:
    if (alpha is None) == (span is None):
        raise ValueError("Pass either alpha= or span=.")
    if span is not None:
        if not (isinstance(span, Real) and 1 <= span < np.inf):
            raise ValueError(f"span= must be at least 1, not {span!r}.")
        return 2 / (span + 1)
    if not (isinstance(alpha, Real) and 0 < alpha <= 1):
        raise ValueError(f"alpha= must be above 0 and at most 1, not {alpha!r}.")
    return float(alpha)


def at_origins(smoother: Smoother, panel: Panel, setting: float | Floats) -> Floats:
    """The smoothed value at the end of each row. `setting` is one number, or one for each row."""
    if not len(panel):
        return np.empty(0)
    edges = panel.runs()
    first, last = panel.start[edges[:-1]], np.maximum.reduceat(panel.stop, edges[:-1])
    smoothed = _run(smoother, panel.values, first, last, np.broadcast_to(setting, len(panel))[edges[:-1]])
    if not len(smoothed):
        return np.full(len(panel), np.nan)
    shift = np.cumsum(last - first) - last  # from a run's cells to their places in `smoothed`
    ends = panel.stop - 1 + np.repeat(shift, np.diff(edges))
    return np.where(panel.lengths > 0, smoothed.take(ends, mode="clip"), np.nan)


def _run(smoother: Smoother, flat: Floats, first: Ints, last: Ints, setting: float | Floats) -> Floats:
    result = np.empty((last - first).sum())
    frozen = flat.view()
    frozen.flags.writeable = False  # pandas hands out read-only arrays, and numba compiles once for each kind
    smoother(frozen, first, last, np.full(len(first), setting, float), result)
    return result


def _smooth(data: Any, options: DataOptions, smoother: Smoother, setting: float) -> Any:
    if isinstance(data, np.ndarray | list | tuple | range):
        return np.asarray(_smooth(as_pandas(data), options, smoother, setting).array)
    data = as_pandas(data)
    wide: list[Any] = []
    order: Ints | slice = slice(None)
    times = None
    if isinstance(data, pd.Series) and (data.empty or not _has_keys(data.index)):
        refuse_unknown(**options)
        column, first = data, np.zeros(1, np.int64)
    else:
        table, columns = resolve(data, options)
        column, wide = table[columns.target], columns.wide
        order, first = _series_in_order(table, columns.time, columns.ids)
        times = pd.Index(table[columns.time].array, copy=False)
    flat = values.numbers(column, lambda row: f"row {row}", copy=False)
    if times is not None and (is_closed := _closed_rows(times, flat, options)).any():
        order = np.arange(len(flat))[order]
        is_kept = ~is_closed[order]
        order, first = order[is_kept], (np.cumsum(is_kept) - is_kept)[first]
    ordered = np.ascontiguousarray(flat[order])
    smoothed = _run(smoother, ordered, first, np.append(first[1:], len(ordered)), setting)
    if not isinstance(order, slice):
        smoothed, in_order = np.full(len(flat), np.nan), smoothed
        smoothed[order] = in_order
    if wide:
        return pd.DataFrame(smoothed.reshape(len(wide), -1).T, data.index, wide)
    return pd.Series(smoothed, data.index, name=data.name if isinstance(data, pd.Series) else column.name, copy=False)


def _closed_rows(times: pd.Index, flat: Floats, options: DataOptions) -> Bools:
    """The empty rows whose times are no steps of the axis that a forecast would use."""
    is_empty = np.isnan(flat)
    is_closed = np.zeros(len(flat), bool)
    if not is_empty.any() or is_empty.all() or pd.api.types.is_numeric_dtype(times):
        return is_closed
    try:
        with quietly():
            open_times = pd.Series(0.0, times[~is_empty].unique().rename(None))
            axis = load(open_times, DataOptions(freq=options.get("freq"), calendar=options.get("calendar"))).panel.axis
    except DataError:  # times with no regular step, which may be smoothed all the same
        return is_closed
    if axis.sessions is not None:
        is_closed[is_empty] = ~axis.locate(times[is_empty], np.zeros(is_empty.sum(), np.int64))[1]
    return is_closed


def _has_keys(index: pd.Index) -> bool:
    """Whether an index holds times or ids. Under any other, rows are taken in the order given."""
    return index.nlevels > 1 or is_time_type(index) or looks_like_dates(index)


def _series_in_order(table: pd.DataFrame, time: Any, ids: list[Any]) -> tuple[Any, Ints]:
    times = pd.Index(table[time].array, copy=False)
    keys = rows.sortable(times)
    # NaT sorts first, so it can be nowhere else in rising times.
    if not ids and (keys[1:] > keys[:-1]).all() and not times[:1].hasnans:
        return slice(None), np.zeros(1, np.int64)
    if len(blank := np.flatnonzero(table[[time, *ids]].isna().any(axis=1))):
        raise DataError(f"Row {blank[0]} has no time or id, so it has no place in a series. Fill it in or drop it.")
    series = rows.number_series(table, ids)[0]
    order = rows.time_order(series, times)
    advice = "Drop the repeats, or pass id= if they are different series."
    rows.repeated_hours(times[order], series[order], lambda _: "a series", lambda _: advice)
    return order, run_starts(series[order])


@kernel
def moving_average(flat: Floats, first: Ints, last: Ints, windows: Floats, result: Floats) -> None:
    """Each window is the end of one block plus the start of the next, so nothing is ever subtracted.

    A running sum would carry the rounding of one huge value for ever; here it leaves with the value.
    """
    written = 0
    for part in range(len(first)):
        series, window = flat[first[part] : last[part]], int(windows[part])
        out = result[written : written + len(series)]
        written += len(series)
        if window > len(series):
            out[:] = np.nan
            continue
        earlier, later = np.full(window + 1, np.nan), np.zeros(window + 1)
        earlier[window] = 0.0
        for start in range(0, len(series), window):
            block, averages = series[start : start + window], out[start : start + window]
            size, forward, backward = len(block), 0.0, 0.0
            for i in range(size):
                forward += block[i]
                averages[i] = (forward + earlier[i + 1]) / window
                back = np.uint64(size - 1 - i)
                backward += block[back]
                later[back] = backward
            earlier, later = later, earlier


@kernel(fastmath={"contract"})
def exponential_average(flat: Floats, first: Ints, last: Ints, alphas: Floats, result: Floats) -> None:
    """Over a gap the average stands still while its weight keeps decaying, as in pandas."""
    written = 0
    for part in range(len(first)):
        alpha, average, weight = alphas[part], np.nan, 0.0
        keep, steady = 1 - alpha, False
        for value in flat[first[part] : last[part]]:
            if np.isnan(value):
                weight, steady = weight * keep, False
            elif steady:
                average = keep * average + alpha * value
            else:
                average = value if np.isnan(average) else (weight * average + alpha * value) / (weight + alpha)
                weight, steady = keep, True
            result[written] = average
            written += 1
