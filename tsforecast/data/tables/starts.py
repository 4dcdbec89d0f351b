"""Where each series' forecast starts, when series end at different times."""

import numpy as np

from tsforecast.support.arrays import Bools, Ints, run_starts
from tsforecast.time.axis import Axis

# A series has ended once it has been silent for longer than a late report explains: this many steps and days.
_LATE_STEPS, _LATE_DAYS = 3, 28


def have_ended(axis: Axis, series: Ints, ticks: Ints, latest: int, n_series: int) -> Bools:
    """For each series, whether it has been silent up to the tick `latest` for too long to be merely late.

    The rows are those that show activity, grouped by series and in time order.
    """
    ended = np.zeros(n_series, bool)
    firsts = run_starts(series)
    lasts = np.append(firsts[1:], len(series))[: len(firsts)] - 1
    silence = latest - ticks[lasts]
    if not (silence > _LATE_STEPS).any():
        return ended
    gaps = np.diff(ticks, prepend=ticks[0]) - 1
    gaps[firsts] = 0
    late_steps = _LATE_DAYS / axis.rule.days if axis.rule.days else 0
    lateness = np.maximum(np.minimum(late_steps, ticks[lasts] - ticks[firsts]), _LATE_STEPS)
    # A silence that merely sets a new record is to be expected of a sparse series; twice the record is not.
    ended[series[firsts]] = silence > np.maximum(lateness, 2 * np.maximum.reduceat(gaps, firsts))
    return ended


def end_together(ends: Ints, ended: Bools) -> bool:
    """Whether at least half of the series are current: they end at the latest tick, or together shortly before it."""
    ticks, counts = np.unique(ends[~ended], return_counts=True)
    return bool(len(ticks)) and 2 * (counts[-1] + (counts[:-1] * (counts[:-1] > 1)).max(initial=0)) >= len(ends)
