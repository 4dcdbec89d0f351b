"""Numbers and times as a reader wants them."""

from numbers import Integral, Real
from typing import Any

import numpy as np
import pandas as pd

from tsforecast.core.panel import Panel
from tsforecast.plots.forecast import series_name
from tsforecast.support.arrays import Ints
from tsforecast.support.errors import count
from tsforecast.time.axis import Axis, spell

NO_VALUE = "–"
_PLAIN_SIZES = 1e-4, 1e15  # outside these, a number is easier to read with a power of ten


def number(value: float, like: float | None = None) -> str:
    """Three significant digits or all the whole ones; or as many decimals as `like` would get."""
    size = abs(like or value)
    if not np.isfinite(value):
        return NO_VALUE
    if not _PLAIN_SIZES[0] <= size < _PLAIN_SIZES[1]:
        return f"{value:z.{3 if like is None else 6}g}"
    return f"{value:z,.{max(2 - int(np.floor(np.log10(size))), 0)}f}"


def percent(share: float) -> str:
    """Whole percents, with a decimal where rounding would hide a difference from none or all."""
    if not np.isfinite(share):
        return NO_VALUE
    return f"{share:z,.1%}" if 0 < abs(share) < 0.02 or 0.99 < share < 1 else f"{share:z,.0%}"


def p_number(p_value: float) -> str:
    if np.isnan(p_value):
        return NO_VALUE
    return "< 0.001" if p_value < 0.001 else f"{p_value:.{3 if p_value < 0.1 else 2}f}"


def cell_text(value: Any) -> str:
    """Any value of a result table."""
    if value is None:
        return NO_VALUE
    if isinstance(value, Real) and not isinstance(value, Integral):
        return number(float(value))
    return series_name(value) if isinstance(value, tuple) else spell(value)


def steps_text(axis: Axis, steps: int) -> str:
    """A number of steps in the data's own unit, such as "14 days", where a step is one of those."""
    size, _, unit = axis.frequency.partition(" ")
    return count(steps, unit if axis.is_dated and size == "1" else "step")


def time_labels(axis: Axis, ticks: Ints, series: Ints) -> list[str]:
    """Times written alike, and no finer than the step needs: daily rows get no clock, and hourly ones no seconds."""
    times = axis.times(ticks, series)
    if not isinstance(times, pd.DatetimeIndex):
        return [str(time) for time in times]
    if axis.rule.days >= 1:
        return list(np.datetime_as_string(axis.local(ticks, series), "D"))
    on_minutes = not (times.second.any() or times.microsecond.any() or times.nanosecond.any())
    return [time.isoformat(" ", "minutes" if on_minutes else "auto") for time in times]


def decimals(panel: Panel) -> Ints:
    """For each row, the decimals that give three digits of its usual step. Whole digits are never rounded away."""
    if panel.classes:
        return np.full(len(panel), 3)
    moments = panel.moments()
    # A series that never changes has only its size to go by.
    usual = np.where(moments.absolute_change > 0, moments.absolute_change, np.abs(moments.mean) / 1000)
    return np.maximum(2 - np.floor(np.log10(np.where(usual > 0, usual, 1))), 0).astype(np.int64)
