"""Place a table's rows in the cells of a panel."""

import numpy as np

from tsforecast.core.panel import Panel
from tsforecast.support.arrays import Bools, Floats, Ints, run_starts
from tsforecast.support.notes import note
from tsforecast.time.axis import Axis, spell_each


def lay_out(
    series: Ints, ticks: Ints, target: Floats, observed: Bools, n_series: int, reach: int, axis: Axis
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
    cells = np.repeat(bounds[present] - first_tick[present], ends - firsts)
    cells += ticks
    if len(cells) == bounds[-1] and observed.all() and (cells[1:] > cells[:-1]).all():  # the rows are the cells
        flat = target.copy()
    else:
        flat = np.full(bounds[-1], np.nan)
        flat[cells[observed]] = target[observed]
        cells[cells < bounds[series]] = -1
    present = np.sort(present)
    return Panel(flat, present, bounds[present], bounds[present] + lengths[present], bounds, first_tick, axis), cells


def describe_gaps(panel: Panel, cells: Ints, forecasting: bool, has_future: bool) -> None:
    """Note the gaps and, if forecasting, empty rows at the end unless they are there to hold future covariates."""
    if not panel.has_gaps:
        return
    gaps = panel.lengths - panel.observations
    if gaps.any():
        gappy, empty = panel.take(gaps > 0), np.flatnonzero(np.isnan(panel.values))
        gappy = gappy.cut(np.arange(len(gappy)), empty[np.searchsorted(empty, gappy.start)] + 1)
        first = spell_each(panel.axis.times(gappy.origin, gappy.series))
        note("gaps", panel.ids(gaps > 0), steps=gaps[gaps > 0], first=first, forecasting=forecasting)
    has_row = np.zeros(len(panel.values) + 1, bool)
    has_row[cells[cells >= 0]] = True
    trailing = has_row[panel.stop] & (panel.stop < panel.bounds[panel.series + 1])
    if trailing.any() and forecasting and not has_future:
        note("trailing_empty_rows", panel.ids(trailing))
