"""When each series is forecast, though some have ended, some are late and some are closed on certain days."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from tsforecast.core.panel import Panel
from tsforecast.data.tables.absent import Closures, find_closures
from tsforecast.data.tables.columns import DataOptions
from tsforecast.data.tables.rows import Rows
from tsforecast.support.arrays import Bools, Ints, run_starts
from tsforecast.time.axis import Axis

# A series has ended once it has been silent for longer than a late report explains: this many steps and days.
_LATE_STEPS, _LATE_DAYS = 3, 28


@dataclass(frozen=True)
class Decisions:
    """How a table was understood, where the options left it open. None is not decided yet.

    known_until: the latest time whose rows may inform the closed times and `zeros`, as in a backtest.
    """

    zeros: bool | None = None
    shared_start: bool | None = None
    known_until: Any = None


@dataclass(frozen=True)
class Schedule:
    """When each series is forecast. The arrays have an entry for each series number.

    origin: the tick after which its forecast starts. ended: whether it needs no forecast, having long been silent.
    keeps_ended: whether those that have ended are forecast all the same, where they can be.
    """

    decisions: Decisions
    origin: Ints
    ended: Bools
    keeps_ended: bool
    closures: Closures | None

    def extended(self, panel: Panel) -> Panel:
        """The panel's rows, continued with a gap up to their origins if they have the cells for it."""
        stop = panel.stop + self.origin[panel.series] - panel.origin
        return panel.cut(np.arange(len(panel)), np.minimum(stop, panel.bounds[panel.series + 1]))


def find_schedule(
    rows: Rows, ticks: Ints, present: Bools, axis: Axis, all_ticks: Ints, options: DataOptions, decisions: Decisions
) -> Schedule:
    """`present` rows have a value on the axis. `all_ticks` are those at which any series has one, here or elsewhere."""
    first, last = rows.ends(ticks, present)
    has_rows, latest, zeros = last >= first, int(all_ticks.max()), bool(decisions.zeros)
    is_active = present & (rows.target != 0) if zeros else present
    active: Any = slice(None) if is_active.all() else is_active
    series, ticks = rows.series[active], ticks[active]
    ended = _have_ended(axis, series, ticks, latest, rows.n_series)

    shared = decisions.shared_start
    if shared is None:
        shared = axis.is_dated and (zeros or _end_together(last[has_rows], ended[has_rows]))
    closures = None
    if rows.are_numbers and options.get("absent") != "missing":
        closures = find_closures(axis, series, ticks, rows.target[active], None if zeros else all_ticks)
    origin = np.full(rows.n_series, latest) if shared else last
    keeps_ended = zeros or options.get("start") == "shared"
    return Schedule(replace(decisions, shared_start=shared), origin, ended & shared, keeps_ended, closures)


def _have_ended(axis: Axis, series: Ints, ticks: Ints, latest: int, n_series: int) -> Bools:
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


def _end_together(ends: Ints, ended: Bools) -> bool:
    """Whether at least half of the series are current: they end at the latest tick, or together shortly before it."""
    counts = np.unique(ends[~ended], return_counts=True)[1]
    together = counts[:-1][counts[:-1] > 1].max(initial=0)
    return bool(2 * (counts[-1:].sum() + together) >= len(ends))
