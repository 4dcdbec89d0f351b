"""Decompose one row of a panel, as arrays."""

from dataclasses import replace
from typing import Literal, NamedTuple

import numpy as np
lazy from statsmodels.tsa.seasonal import STL

from tsforecast.core.batches import Batch
from tsforecast.core.panel import Panel
from tsforecast.features.observed import Observed
from tsforecast.features.outliers import outlier_limits
from tsforecast.features.seasons import SHORTEST_CYCLE, is_curve, shortest_cycle, without_cycle
from tsforecast.features.shapes import Shapes, shortest_history
from tsforecast.support.arrays import Floats
from tsforecast.time.steps import YEAR_DAYS
lazy from tsforecast.features.decomposition.cycle import long_cycle, trend_and_cycle
lazy from tsforecast.features.decomposition.smoother import low_pass

type Band = tuple[float, float] | Literal["auto"] | None

_CHANGING_SEASON = 5  # periods of history from which a season may change shape
_LONGEST_CYCLE_YEARS, _LONGEST_CYCLE_STEPS = 12, 20  # business cycles; yearly data needs more steps to show a swing
_ROBUST_ROUNDS = 8  # each halves the largest residual that is kept
_TREND_ROUNDS, _MOST_DEGREE = 2, 5  # of the polynomial under the seasons; a higher degree would swing at the ends
_STL_WINDOW, _STL_WINDOW_STEP = 11, 4  # MSTL's own windows (Bandara, Hyndman and Bergmeir 2021)


class Parts(NamedTuple):
    """A value for each step of the row. Only `observed` and `residual` are NaN, in gaps. `seasons` is by period."""

    observed: Floats
    trend: Floats
    cycle: Floats
    seasons: dict[float, Floats]
    band: tuple[float, float] | None

    @property
    def seasonal(self) -> Floats:
        return sum(self.seasons.values(), np.zeros(len(self.observed)))

    @property
    def residual(self) -> Floats:
        return self.observed - self.trend - self.cycle - self.seasonal


def split(panel: Panel, row: int, periods: tuple[float, ...], cycle: Band = "auto", robust: bool = False) -> Parts:
    """The parts of one row. `periods` come from `confirmed_periods`; a cycle, or one too long, is left out."""
    observed = panel.values[panel.start[row] : panel.stop[row]]
    periods = tuple(period for period in without_cycle(panel, periods) if len(observed) >= shortest_history(period))
    ends, series = np.array([0, len(observed)]), panel.series[[row]]
    alone = Panel(
        observed,
        series=ends[:1],
        start=ends[:1],
        stop=ends[1:],
        bounds=ends,
        first_tick=panel.first_tick[series] + panel.start[row] - panel.bounds[series],
        axis=replace(panel.axis, phase=panel.axis.phase[series]),
    )
    parts = _split(alone, periods, cycle)
    for _ in range(_ROBUST_ROUNDS if robust else 0):
        size = np.abs(parts.residual)
        least = outlier_limits(Observed.of(parts.observed, ends), parts.residual)[0]
        limit = max(least, np.nanmax(size) / 2)  # the worst go first: a large outlier drags the fit off good values too
        if not (size > limit).any():
            break
        parts = _split(alone.with_values(np.where(size > limit, np.nan, parts.observed)), periods, cycle)
    return parts._replace(observed=observed)


def _usual_band(row: Panel, periods: tuple[float, ...]) -> tuple[float, float] | None:
    """From one and a half seasons to half the history, and at most the length of a business cycle."""
    shortest, longest = shortest_cycle(row, periods), len(row.values) / 2
    if periods and is_curve(row, periods[0]):  # with only a year, quicker swings are weather, not a cycle
        shortest = SHORTEST_CYCLE * periods[0]
    if row.axis.rule.days:
        longest = min(longest, max(_LONGEST_CYCLE_YEARS * YEAR_DAYS / row.axis.rule.days, _LONGEST_CYCLE_STEPS))
    return (shortest, longest) if longest > shortest else None


def _split(row: Panel, periods: tuple[float, ...], band: Band) -> Parts:
    seasons = _seasons(row, periods)
    adjusted = row.values - sum(seasons.values())
    if band != "auto":
        return Parts(row.values, *trend_and_cycle(adjusted, band), seasons, band)
    usual = _usual_band(row, periods)
    if usual is None:  # too short for a cycle; swings within a season are still no part of the trend
        trend, cycle = trend_and_cycle(adjusted, None)
        if periods and is_curve(row, periods[0]):
            trend = low_pass(trend, SHORTEST_CYCLE * periods[0])
        return Parts(row.values, trend, cycle, seasons, None)
    slow, widened = long_cycle(adjusted, usual)
    trend, cycle = trend_and_cycle(adjusted - slow, usual)
    return Parts(row.values, trend, cycle + slow, seasons, widened)


def _seasons(row: Panel, periods: tuple[float, ...]) -> dict[float, Floats]:
    """Fixed shapes follow the clock through holidays and clock changes, and bridge gaps; STL adds how they change."""
    values, seen = row.values, np.flatnonzero(~np.isnan(row.values))
    shapes, blank = _fixed_shapes(row, periods), Batch.of(row).with_values(np.zeros(len(values)))
    seasons = {period: -shapes.remove(blank, only=period).values for period in periods}
    rest = np.interp(np.arange(len(values)), seen, (values - sum(seasons.values()))[seen])
    changing = [period for period in periods if not is_curve(row, period) and len(values) >= _CHANGING_SEASON * period]
    for period, change in zip(changing, _stl(rest - rest[0], changing), strict=True):
        seasons[period] += change
    return seasons


def _fixed_shapes(row: Panel, periods: tuple[float, ...]) -> Shapes:
    """Found again without a first guess at the trend, whose curves would otherwise pass for part of a long season."""
    shapes = Shapes(row, periods)
    if not periods:
        return shapes
    time, seen = np.arange(len(row.values)), np.flatnonzero(~np.isnan(row.values))
    batch, degree = Batch.of(row), min(int(len(seen) / periods[-1]) + 1, _MOST_DEGREE)
    values, trend = row.values - row.values[seen[0]], np.zeros(len(time))
    for _ in range(_TREND_ROUNDS):
        adjusted = shapes.learn(batch.with_values(values - trend)).values + trend
        trend = np.polynomial.Legendre.fit(seen, adjusted[seen], degree)(time)
    shapes.learn(batch.with_values(values - trend))
    return shapes


def _stl(values: Floats, periods: list[float]) -> Floats:
    """(periods, steps): MSTL with its usual windows, but with each LOESS evaluated at every tenth of its window."""
    seasons = np.zeros((len(periods), len(values)))
    for _ in range(min(len(periods), 2)):  # a second round lets each season be found without the others
        for number, period in enumerate(map(int, periods)):
            rest = values - seasons.sum(axis=0) + seasons[number]
            window = _STL_WINDOW + _STL_WINDOW_STEP * number
            stl = STL(rest, period, seasonal=window, trend_jump=period // 6 + 1, low_pass_jump=period // 10 + 1)
            seasons[number] = stl.fit(inner_iter=2).seasonal
    return seasons
