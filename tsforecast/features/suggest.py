"""The window that a regression uses when none is given."""

import numpy as np

from tsforecast.core.panel import Panel
from tsforecast.features.window import Window

_LONGEST_DENSE = 200


def suggest_window(panel: Panel, horizon: int, periods: tuple[float, ...]) -> Window:
    """Lags that reach back over the confirmed `periods`, as far as the history can support."""
    typical = int(np.median(panel.lengths))
    room = max(typical // 3 if len(panel) < 10 else typical * 2 // 3, 1)
    cycles = panel.axis.cycles
    smooth = [p for p in periods if p > _LONGEST_DENSE and cycles.get(p, "year") == "year"]
    lagged = [round(p) for p in periods if p not in smooth]
    recent = max([8, *(3 * p if p <= 12 else 2 * p if p <= 60 else p for p in lagged if p <= _LONGEST_DENSE)])
    lags = set(range(1, recent + 1))
    for period in lagged:
        if period > _LONGEST_DENSE:
            lags |= set(range(1, 25)) | set(range(max(period - min(horizon, 96) + 1, 1), period + 2))
    chosen = sorted(lag for lag in lags if lag <= room)
    fourier = {p: 2 for p in periods if p in smooth or round(p) > room}
    return Window(chosen, fourier=fourier)
