"""Whether the latest values left a series' usual course. Only later values can tell a break from a typo."""

from collections.abc import Sequence

import numpy as np

from tsforecast.core.panel import Panel
from tsforecast.support.arrays import Floats, Ints, finite_mean
from tsforecast.support.notes import note

_LATEST = 8  # steps; by then any model has taken up the new level
_FEWEST_EARLIER = 12  # changes that must show what is usual
_EARLIER, _MOST_EARLIER = 24, 400  # changes compared with: a whole season, so that a yearly peak is no surprise
_JUMP = 3  # times the largest earlier change, which is over six standard deviations of Gaussian noise
_LASTING = 0.5  # the share of the jump that every later value must keep
_MOST_STILL = 0.8  # with a larger share of earlier values unchanged, any change would look like a jump
_CHUNK_CELLS = 50_000  # keeps the working copies within the processor's cache


def note_breaks(panel: Panel, seasons: Sequence[float]) -> None:
    """Name the series whose latest values look like a break or a typo. The panel has one row a series."""
    steps = latest_breaks(panel, seasons)
    if steps.any():
        note("latest_break", panel.ids(steps > 0), steps=steps[steps > 0])


def latest_breaks(panel: Panel, seasons: Sequence[float]) -> Ints:
    """For each row, how many of its latest steps lie after a sudden jump that has lasted; 0 for none.

    The jump is measured from the value before, and from the value one season before.
    """
    lags = [1, *(round(season) for season in seasons[:1] if season < _MOST_EARLIER)]
    earlier = max([_EARLIER, *(round(period) + 2 for period in (*panel.periods, *seasons) if period < _MOST_EARLIER)])
    depth = min(earlier + lags[-1] + _LATEST, int(panel.lengths.max(initial=0)))
    found: list[np.ndarray] = [np.zeros(0, np.int64)]
    for rows in panel.chunks(_CHUNK_CELLS // max(depth, 1)):
        values = np.asfortranarray(rows.tail(depth))  # NumPy is far quicker across many rows than along short ones
        found.append(np.max([_steps_since_jump(values, lag) for lag in lags], axis=0))
    return np.concatenate(found)


def _steps_since_jump(values: Floats, lag: int) -> Ints:
    steps = np.zeros(len(values), np.int64)
    changes = values[:, lag:] - values[:, :-lag]
    latest = min(_LATEST, changes.shape[1] - _FEWEST_EARLIER)
    if latest < 1:
        return steps
    earlier, drift = changes[:, :-latest], finite_mean(changes[:, :-latest], axis=1)[:, None]
    largest = np.fmax.reduce(np.abs(earlier - drift), axis=1)
    largest = np.fmax(largest, 1e-9 * np.fmax.reduce(np.abs(values), axis=1))
    counts = np.isfinite(earlier).sum(axis=1)
    is_judged = (counts >= _FEWEST_EARLIER) & ((earlier == 0).sum(axis=1) <= _MOST_STILL * counts)
    jumps = np.abs(changes[:, -latest:] - drift) > _JUMP * largest[:, None]
    rows = np.flatnonzero(is_judged & jumps.any(axis=1))

    since = latest - jumps[rows].argmax(axis=1)
    after = np.minimum(np.arange(latest), since[:, None] - 1)  # steps after the jump, the last one repeated
    periods_back = after // lag + 1
    cells = after - since[:, None]
    moved = values[rows[:, None], cells] - values[rows[:, None], cells - lag * periods_back]
    moved -= periods_back * drift[rows]
    has_lasted = ~(moved / moved[:, :1] < _LASTING).any(axis=1)
    steps[rows[has_lasted]] = since[has_lasted]
    return steps
