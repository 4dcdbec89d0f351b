"""The window that a regression uses when none is given."""

import numpy as np

from tsforecast.core.panel import Panel
from tsforecast.features.window import Window

LONGEST_DENSE = 200  # a longer period gets lags only around its own length, and a year gets none
MANY_SERIES = 10
_VALUES_PER_LAG = 6


def suggest_window(panel: Panel, horizon: int, periods: tuple[float, ...], flexible: bool) -> Window:
    """Lags that reach back over the confirmed `periods`, as far as the history can support.

    A `flexible` regressor can learn from windows that reach before a series' start, and from times of day.
    """
    typical, cycles = int(np.median(panel.lengths)), panel.axis.cycles
    room = max((typical - horizon) // 2 if flexible and len(panel) >= MANY_SERIES else 0, typical // 3, 1)
    smooth = [p for p in periods if p > LONGEST_DENSE and cycles.get(p, "year") == "year"]
    lagged = [round(p) for p in periods if p not in smooth]
    dense = [p for p in lagged if p <= LONGEST_DENSE]
    recent = max([8, *(4 * p if p <= 7 else 3 * p if p <= 12 else p + min(p, dense[0]) for p in dense)])
    if not periods and len(panel) >= MANY_SERIES:
        recent = max(recent, min(2 * horizon, 56))
    affordable = max(int(panel.lengths.sum()) // _VALUES_PER_LAG, dense[-1] + 1 if dense else 1)
    lags = set(range(1, min(recent, affordable) + 1))
    for period in set(lagged) - set(dense):
        lags |= set(range(1, 25)) | set(range(period - min(horizon, 96) + 1, period + 2))
    fourier = {p: 3 for p in periods if p in smooth or round(p) > room}
    if flexible and "day" in cycles.values():
        fourier |= {p: 4 for p in periods if p not in smooth}
    # Slow swings about a yearly curve are cheaper to see in a few means than in many lags.
    rolling = [size for size in (30, 365) if smooth and panel.axis.rule.days == 1 and size <= room // 2]
    return Window(sorted(lag for lag in lags if lag <= room), rolling=rolling, fourier=fourier)
