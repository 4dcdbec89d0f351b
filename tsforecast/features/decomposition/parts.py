"""Decompose one row of a panel, as arrays."""

from dataclasses import replace
from typing import Literal, NamedTuple

import numpy as np
lazy from statsmodels.tsa.seasonal import STL

from tsforecast.core.batches import Batch
from tsforecast.core.panel import Panel
from tsforecast.features.seasons import is_curve
from tsforecast.features.shapes import Shapes, is_cycle
from tsforecast.support.arrays import Floats
from tsforecast.time.steps import YEAR_DAYS
lazy from tsforecast.features.decomposition.cycle import trend_and_cycle

Band = tuple[float, float] | Literal["auto"] | None

_CHANGING_SEASON = 5  # periods of history from which a season may change shape
_LONGEST_CYCLE_YEARS = 12
_ROBUST_ROUNDS = 8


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
    """The parts of one row. `periods` usually come from `confirmed_periods`; the row must hold each twice."""
    observed = panel.values[panel.start[row] : panel.stop[row]]
    periods = tuple(period for period in periods if len(observed) >= 2 * round(period))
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
    if panel.given_periods is None and any(is_curve(alone, period) for period in periods):
        shapes = zip(periods, _fixed_shapes(alone, periods).tables, strict=True)
        periods = tuple(period for period, table in shapes if not (is_curve(alone, period) and is_cycle(table)[0]))
    band = _default_band(alone, periods) if cycle == "auto" else cycle
    parts = _split(alone, periods, band)
    for _ in range(_ROBUST_ROUNDS if robust else 0):
        # The worst go first: a large outlier drags the fit away from good values too.
        size = np.abs(parts.residual)
        limit = max(7 * np.nanmedian(size), np.nanmax(size) / 2, 1e-9 * np.nanmedian(np.abs(observed)))
        if not (size > limit).any():
            break
        parts = _split(alone.with_values(np.where(size > limit, np.nan, parts.observed)), periods, band)
    return parts._replace(observed=observed)


def _default_band(row: Panel, periods: tuple[float, ...]) -> tuple[float, float] | None:
    """From one and a half seasons to half the history. A yearly curve does not count if there is a shorter season."""
    season = max((period for period in periods if not is_curve(row, period)), default=min(periods, default=4))
    longest = len(row.values) / 2
    if row.axis.rule.days:
        longest = min(longest, max(_LONGEST_CYCLE_YEARS * YEAR_DAYS / row.axis.rule.days, 20))
    return (1.5 * season, longest) if longest > 1.5 * season else None


def _split(row: Panel, periods: tuple[float, ...], band: tuple[float, float] | None) -> Parts:

    values, seen = row.values, np.flatnonzero(~np.isnan(row.values))
    # Fixed shapes follow the clock through holidays and clock changes, and bridge gaps; STL adds how they change.
    shapes, blank = _fixed_shapes(row, periods), Batch.of(row).with_values(np.zeros(len(values)))
    seasons = {period: -shapes.remove(blank, only=period).values for period in periods}
    rest = np.interp(np.arange(len(values)), seen, (values - sum(seasons.values()))[seen])
    changing = [period for period in periods if not is_curve(row, period) and len(values) >= _CHANGING_SEASON * period]
    for period, change in zip(changing, _stl(rest - rest[0], changing), strict=True):
        seasons[period] += change
    return Parts(values, *trend_and_cycle(values - sum(seasons.values()), band), seasons, band)


def _fixed_shapes(row: Panel, periods: tuple[float, ...]) -> Shapes:
    """Found again without a first guess at the trend, whose bends would otherwise pass for part of a long season."""
    shapes = Shapes(row, periods)
    if not periods:
        return shapes
    time, seen = np.arange(len(row.values)), np.flatnonzero(~np.isnan(row.values))
    batch, bends = Batch.of(row), min(int(len(seen) / periods[-1]) + 1, 5)
    values, trend = row.values - row.values[seen[0]], np.zeros(len(time))
    for _ in range(2):
        adjusted = shapes.learn(batch.with_values(values - trend)).values + trend
        trend = np.polynomial.Legendre.fit(seen, adjusted[seen], bends)(time)
    shapes.learn(batch.with_values(values - trend))
    return shapes


def _stl(values: Floats, periods: list[float]) -> Floats:
    """(periods, steps): MSTL with its usual windows, but with each LOESS evaluated at every tenth of its window."""
    seasons = np.zeros((len(periods), len(values)))
    if not periods:
        return seasons

    for _ in range(min(len(periods), 2)):
        for number, period in enumerate(map(int, periods)):
            jumps = {"trend_jump": period // 6 + 1, "low_pass_jump": period // 10 + 1}
            rest = values - seasons.sum(axis=0) + seasons[number]
            seasons[number] = STL(rest, period, seasonal=11 + 4 * number, **jumps).fit(inner_iter=2).seasonal
    return seasons
