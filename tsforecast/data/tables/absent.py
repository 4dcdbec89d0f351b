"""What a time with no row means: a value that is missing, or a zero, as in a table of sales."""

from dataclasses import dataclass

import numpy as np

from tsforecast.support.arrays import Bools, Floats, Ints, ranges, ratio, run_starts, spread
from tsforecast.time import calendars
from tsforecast.time.axis import Axis

_FEWEST_ABSENCES = 5  # separate ones; fewer are outages, and bias little either way
_STRAY_SHARE = 0.05  # returns leave a few zeros and negative values even in a table that omits its zeros
_SALES_SHARE = 0.75  # of the absences must be in series that look like sales
# The mean change between rows over the mean value: 1 for exponential amounts, and under 0.6 for wind speeds.
_LUMPY_CHANGE = 0.65
_LUMPY_ABSENCE = 0.1  # amounts as lumpy as that come from so few sales that at least this share of steps has none
_FALSE_CLOSURE = 1e-3  # the accepted chance that a series missed a time of the week every week by luck
_MOST_PRESENCE = 0.9  # even a series that never misses a row needs three weeks to show a closure
_WANDERING_LAG = 20  # steps: far enough for a random walk to show, and near enough for a yearly season not to
_SAMPLED_SERIES = 1_000


def are_zeros(series: Ints, ticks: Ints, target: Floats) -> bool:
    """Whether the absent steps look like the zeros of these rows, which are grouped by series and in time order.

    They do if no zeros are written down, and the values reach right down to zero: either they count some unit and
    are often just one of it, or they are lumpy amounts.
    """
    firsts = run_starts(series)
    lengths = np.diff(firsts, append=len(series))
    absent_steps = np.maximum(ticks[firsts + lengths - 1] - ticks[firsts] + 1 - lengths, 0)
    if absent_steps.sum() < _FEWEST_ABSENCES:
        return False
    if np.sum(target == 0) > _STRAY_SHARE * absent_steps.sum() or np.mean(target < 0) > _STRAY_SHARE:
        return False
    sampled = np.flatnonzero(absent_steps)
    sampled = sampled[spread(len(sampled), _SAMPLED_SERIES)]
    rows = ranges(firsts[sampled], lengths[sampled])
    return _look_like_sales(ticks[rows], target[rows], lengths[sampled])


def _look_like_sales(ticks: Ints, target: Floats, lengths: Ints) -> bool:
    firsts = np.cumsum(lengths) - lengths
    skipped = np.maximum(np.diff(ticks, prepend=ticks[0]) - 1, 0)
    skipped[firsts] = 0
    if np.count_nonzero(skipped) < _FEWEST_ABSENCES:
        return False

    def total(values: np.ndarray) -> Floats:
        return np.add.reduceat(np.nan_to_num(values.astype(float)), firsts)

    absences = total(skipped > 0)
    amounts = np.where(target > 0, target, np.nan)
    unit = np.fmin.reduceat(amounts, firsts)
    units = amounts / np.repeat(unit, lengths)
    is_whole = total(np.abs(units - units.round()) > 1e-6) == 0
    single_units = total(units == 1)
    is_constant = single_units == total(amounts > 0)
    counts_units = is_whole & (2 * single_units >= absences) & ((unit == 1) | ~is_constant)

    changes = np.abs(np.diff(amounts, prepend=np.nan))
    changes[firsts] = np.nan
    is_lumpy = ratio(total(changes), total(amounts)) >= _LUMPY_CHANGE
    is_often_absent = total(skipped) >= _LUMPY_ABSENCE * lengths
    return bool(absences[counts_units | (is_lumpy & is_often_absent)].sum() >= _SALES_SHARE * absences.sum())


@dataclass(frozen=True)
class Closures:
    """The times of the week at which some series never open, though the axis has them."""

    series: Ints  # increasing
    week: Bools  # (series, slots in a week)

    def at(self, axis: Axis, series: Ints, ticks: Ints) -> Bools:
        """Whether each series is closed at its tick."""
        closed = np.zeros(len(series), bool)
        if len(concerned := np.flatnonzero(np.isin(series, self.series))):
            rows = np.searchsorted(self.series, series[concerned])
            closed[concerned] = self.week[rows, _slots_of_week(axis, ticks[concerned])]
        return closed


def find_closures(axis: Axis, series: Ints, ticks: Ints, target: Floats, all_ticks: Ints | None) -> Closures | None:
    """From the rows that show a series open, grouped by series and in time order.

    `all_ticks` is None if absent rows are known to be zeros. Otherwise a series is closed only when others are open,
    and only if it does not look like a price: a share that is not traded at the weekend is not worth nothing then.
    """
    if not (per_week := 7 * axis.slots_per_day) or not len(series):
        return None
    firsts = run_starts(series)
    lengths = np.diff(firsts, append=len(series))
    spans = ticks[firsts + lengths - 1] - ticks[firsts] + 1
    steps_a_week = per_week if axis.sessions is None else axis.sessions.week.sum()
    weeks = spans // steps_a_week  # a closed series lacks at least one step in each
    suspects = np.flatnonzero((weeks >= 2) & (spans - lengths >= weeks))
    if not len(suspects):
        return None
    suspects = suspects[np.argsort(series[firsts[suspects]])]
    firsts, lengths, spans = firsts[suspects], lengths[suspects], spans[suspects]

    def by_slot(ticks: Ints, counts: Ints) -> Ints:
        places = np.repeat(np.arange(len(suspects)), counts) * per_week + _slots_of_week(axis, ticks)
        return np.bincount(places, minlength=len(suspects) * per_week).reshape(-1, per_week)

    hits, chances = by_slot(ticks[ranges(firsts, lengths)], lengths), by_slot(ranges(ticks[firsts], spans), spans)
    presence = np.minimum(lengths / (chances * (hits > 0)).sum(axis=1), _MOST_PRESENCE)
    closed = (hits == 0) & ((1 - presence[:, None]) ** chances <= _FALSE_CLOSURE)
    if all_ticks is not None and closed.any():
        closed &= np.bincount(_slots_of_week(axis, all_ticks), minlength=per_week) > 0
    rows = [
        row
        for row in np.flatnonzero(closed.any(axis=1))
        if all_ticks is None or _is_a_flow(target[firsts[row] : firsts[row] + lengths[row]])
    ]
    return Closures(series[firsts[rows]], closed[rows]) if rows else None


def _slots_of_week(axis: Axis, ticks: Ints) -> Ints:
    listed = np.arange(ticks.min(), ticks.max() + 1)
    day, position = axis.clock(axis.slots_at(listed))
    return (calendars.weekday(day) * axis.slots_per_day + position)[ticks - listed[0]]


def _is_a_flow(values: Floats) -> bool:
    """Never negative, and not wandering: over k steps a random walk moves sqrt(k) times as far as over one."""
    lag = min(_WANDERING_LAG, len(values) // 3)
    if values.min() < 0 or lag < 2:
        return False
    return bool(np.std(values[lag:] - values[:-lag]) <= lag**0.25 * np.std(np.diff(values)))
