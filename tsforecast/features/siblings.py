"""The season that the older series of a panel share, for those too young to show their own."""

from dataclasses import dataclass

import numpy as np

from tsforecast.core.panel import Panel
from tsforecast.features.blocks import MovingMean, crosses_zero, row_mean, sums_by_place, tick_block, zero_filled
from tsforecast.support.arrays import Floats, Ints, ratio, spread

_MATURE_CYCLES, _READ_CYCLES = 2, 5  # a series needs two cycles to show its season, and the latest five suffice
_MOST_CELLS, _FEWEST_SIBLINGS = 500_000, 20  # the sample of mature series
_MOST_PLACES = 168  # the hours of a week; a year of days is kept by the week
_STATIC_PENALTY = 1.0  # in series: a category with this many is shrunk halfway to the common season
_PRIOR_LOADING, _PRIOR_VARIANCE, _PRIOR_SIBLINGS = 0.5, 0.25, 1  # what is assumed where siblings are few
_LEAST_LOADING = 0.15  # less is not worth the change
_LOWEST_FACTOR = 0.05


@dataclass(frozen=True, eq=False)
class SharedSeason:
    """A series' season is its loading times the profile that its static covariates predict.

    slopes: (1 + static covariates, places) relative departures from the level; the first row is the common season.
    centre, scale: of the static covariates.
    loading, variance: how far the siblings follow the profile that the others predict for them.
    """

    period: float
    slopes: Floats
    centre: Floats
    scale: Floats
    loading: float
    variance: float

    @classmethod
    def of(cls, panel: Panel, period: float) -> SharedSeason | None:
        """None if no series is mature."""
        rows = panel.take(panel.observations >= _MATURE_CYCLES * period - 0.5)
        steps = min(int(_READ_CYCLES * period), int(rows.lengths.max(initial=1)))
        rows = rows.take(spread(len(rows), max(_MOST_CELLS // steps, _FEWEST_SIBLINGS)))
        values = rows.tail(steps)
        is_positive = ~crosses_zero(values) & (row_mean(values) > 0)
        if not is_positive.any():
            return None
        rows, profiles = rows.take(is_positive), _profiles(rows.take(is_positive), values[is_positive], period)

        static = _static(rows)
        centre, width = row_mean(static), np.ptp(zero_filled(static), axis=1)
        scale = np.where(width > 0, width, np.inf)
        design = _design(rows, centre, scale)
        # Each series counts by the inverse of its own swing, so that a few wild ones do not set the season.
        swing = (profiles**2).mean(axis=1)
        weights = 1 / np.maximum(swing / (np.median(swing) + 1e-12) / 4, 1)
        penalties = np.diag([1e-6, *[_STATIC_PENALTY] * len(centre)])
        solver = np.linalg.solve((design.T * weights) @ design + penalties, design.T * weights)
        slopes = solver @ profiles
        loading, variance = _PRIOR_LOADING, _PRIOR_VARIANCE
        if len(rows) > 1:
            leverage = np.vecdot(design, solver.T)[:, None]
            of_others = (design @ slopes - leverage * profiles) / (1 - leverage)
            loadings = ratio(np.vecdot(of_others, profiles), np.vecdot(of_others, of_others), 0.0).clip(-1, 3)
            share = len(rows) / (len(rows) + _PRIOR_SIBLINGS)
            loading = share * float(np.median(loadings)) + (1 - share) * _PRIOR_LOADING
            variance = share * float(loadings.var()) + (1 - share) * _PRIOR_VARIANCE
        return cls(period, slopes, centre, scale, loading, variance)

    def loadings(self, panel: Panel) -> Floats:
        """For each series, how much of the profile it takes: 0 if it is mature, or can be negative.

        It starts as the siblings' loading, and moves with how the series' own changes follow the profile's.
        """
        loadings = np.zeros(panel.n_series)
        rows = panel.take(panel.lengths < _MATURE_CYCLES * self.period - 0.5)
        for part in rows.chunks(max(int(_MOST_CELLS / self.period), 1)):
            steps = int(part.lengths.max())
            values, ticks = part.tail(steps), tick_block(part, steps, 0)
            profile = self.at(part, np.repeat(part.series, steps), ticks.ravel()).reshape(ticks.shape)
            lag = max(round(self.period / 12), 1)
            changes, expected = (
                _changes(block, lag) for block in (values, np.where(np.isnan(values), np.nan, 1 + profile))
            )
            information = np.nansum(expected**2, axis=1)
            own = ratio(np.nansum(expected * changes, axis=1), information, 0.0)
            count = (~np.isnan(changes * expected)).sum(axis=1)
            noise = ratio(np.nansum((changes - own[:, None] * expected) ** 2, axis=1), (count - 2).clip(min=0), np.inf)
            weight = ratio(self.variance * information, self.variance * information + noise, 0.0)
            loading = self.loading + weight * (own - self.loading)
            loadings[part.series] = np.where((loading < _LEAST_LOADING) | crosses_zero(values), 0, loading)
        return loadings

    def at(self, panel: Panel, series: Ints, ticks: Ints) -> Floats:
        """The profile of each series at its tick."""
        distinct, which = np.unique(series, return_inverse=True)
        profiles = _design(panel.with_rows(distinct, distinct, distinct), self.centre, self.scale) @ self.slopes
        return profiles[which, _places(panel, series, ticks, self.period)].clip(min=_LOWEST_FACTOR - 1)

    def factors(self, panel: Panel, loadings: Floats, series: Ints, ticks: Ints) -> Floats:
        factors, chosen = np.ones(len(series)), np.flatnonzero(loadings[series])
        if len(chosen):
            factors[chosen] = (1 + self.at(panel, series[chosen], ticks[chosen])) ** loadings[series[chosen]]
        return factors


def borrowed_periods(panel: Panel) -> list[float]:
    """The periods that no longer one holds a whole number of times."""
    periods = [period for period in panel.periods if period <= 400 or panel.axis.cycles.get(period) != "year"]
    return [period for period in periods if not any(longer > period and longer % period == 0 for longer in periods)]


def _profiles(rows: Panel, values: Floats, period: float) -> Floats:
    """(rows, places): the mean ratio to the centred mean of a cycle, less 1."""
    half, other = round(period) // 2, (round(period) - 1) // 2
    moving, steps = MovingMean(values), values.shape[1]
    level = (moving.between(-half, other) + moving.between(-other, half)) / 2
    # Near either end of a series the window holds only part of a cycle.
    is_whole = (np.arange(steps) - half >= steps - np.minimum(rows.lengths, steps)[:, None]) & (
        np.arange(steps) + half < steps
    )
    ratios = np.where(is_whole, ratio(values, level), np.nan)
    ticks = tick_block(rows, steps, 0)
    places = _places(rows, np.repeat(rows.series, steps), ticks.ravel(), period).reshape(ticks.shape)
    sums, counts = (
        sums_by_place(part, places, _n_places(period)) for part in (zero_filled(ratios), 1.0 * ~np.isnan(ratios))
    )
    means = ratio(sums, counts)
    return zero_filled(ratio(means, row_mean(means)[:, None]) - 1)


def _changes(values: Floats, lag: int) -> Floats:
    """Relative changes between the means of successive stretches of `lag` steps."""
    means = MovingMean(values).between(1 - lag, 0)[:, ::-lag]
    return ratio(means[:, :-1] - means[:, 1:], (means[:, :-1] + means[:, 1:]) / 2)


def _n_places(period: float) -> int:
    return min(round(period), _MOST_PLACES if period == round(period) else 52)


def _places(panel: Panel, series: Ints, ticks: Ints, period: float) -> Ints:
    count = _n_places(period)
    return np.floor(panel.axis.turn(ticks, series, period) * count + 1e-6).astype(np.int64) % count


def _static(rows: Panel) -> Floats:
    return rows.static.values[:, rows.series] if rows.static.names else np.empty((0, len(rows)))


def _design(rows: Panel, centre: Floats, scale: Floats) -> Floats:
    standardised = zero_filled((_static(rows).T - centre) / scale).clip(-1, 1)
    return np.column_stack([np.ones(len(rows)), standardised])
