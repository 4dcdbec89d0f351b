"""The window that a regression uses when none is given."""

import numpy as np

from tsforecast.core.panel import Panel
from tsforecast.features.window import Window

LONGEST_DENSE = 200  # a longer period gets lags only around its own length, and a year gets none
MANY_SERIES = 10  # from here on, what the series share says more than any one of them
_VALUES_PER_LAG = 6  # with fewer, the lags' coefficients are mostly noise
_FEWEST_LAGS = 8  # enough to measure a window's level and scale
_MOST_UNSEASONAL_LAGS = 56  # twice the horizon, but older values than this add little without a season
_LAGS_BESIDE_SPARSE = 24  # the recent lags that go with those around a long period
_MOST_SPARSE_LAGS = 96  # around a long period there is one for each step, up to a day of quarter hours
_YEAR_HARMONICS = 3  # a smooth curve, which a few years can pin down
_DAY_HARMONICS = 4  # enough for a morning and an evening peak
_MEAN_DAYS = (30, 365)  # slow swings about a yearly curve are cheaper to see in a few means than in many lags


def suggest_window(panel: Panel, horizon: int, periods: tuple[float, ...], flexible: bool) -> Window:
    """Lags that reach back over the confirmed `periods`, as far as the history can support.

    A `flexible` regressor can learn from windows that reach before a series' start, and from times of day.
    """
    cycles = panel.axis.cycles
    longest_lag = _longest_lag(panel, horizon, flexible)
    smooth = [period for period in periods if period > LONGEST_DENSE and cycles.get(period, "year") == "year"]
    lagged = [period for period in periods if period not in smooth]
    dense = [round(period) for period in lagged if round(period) <= LONGEST_DENSE]
    sparse = [round(period) for period in lagged if round(period) > LONGEST_DENSE]

    wanted = max([_FEWEST_LAGS, *(_lags_for(period, dense[0]) for period in dense)])
    if not periods and len(panel) >= MANY_SERIES:
        wanted = max(wanted, min(2 * horizon, _MOST_UNSEASONAL_LAGS))
    affordable = max(int(panel.lengths.sum()) // _VALUES_PER_LAG, dense[-1] + 1 if dense else 1)
    lags = set(range(1, min(wanted, affordable) + 1))
    for period in sparse:
        lags.update(range(1, _LAGS_BESIDE_SPARSE + 1))
        lags.update(range(period - min(horizon, _MOST_SPARSE_LAGS) + 1, period + 2))

    fourier = {period: _YEAR_HARMONICS for period in periods if period in smooth or round(period) > longest_lag}
    if flexible and "day" in cycles.values():
        fourier |= dict.fromkeys(lagged, _DAY_HARMONICS)
    is_daily_with_year = bool(smooth) and panel.axis.rule.days == 1
    rolling = [size for size in _MEAN_DAYS if is_daily_with_year and size <= longest_lag // 2]
    return Window(sorted(lag for lag in lags if lag <= longest_lag), rolling=rolling, fourier=fourier)


def _longest_lag(panel: Panel, horizon: int, flexible: bool) -> int:
    """A third of a typical series, which leaves the rest to learn from. Many series can spare up to half."""
    typical = int(np.median(panel.lengths))
    spared = (typical - horizon) // 2 if flexible and len(panel) >= MANY_SERIES else 0
    return max(spared, typical // 3, 1)


def _lags_for(period: int, shortest_period: int) -> int:
    """Several cycles of a short period, to average out their noise; of a long one, a cycle and a little more."""
    if period <= 7:
        return 4 * period
    if period <= 12:
        return 3 * period
    return period + shortest_period
