"""Climatology: what is usual at each place in the season."""

from dataclasses import replace
from typing import Any

import numpy as np

from tsforecast.core.panel import Panel
from tsforecast.data.tables.dataset import checked_periods
from tsforecast.features.seasons import confirmed_periods
from tsforecast.models.baselines import Stateless
from tsforecast.support.arrays import Floats, Ints, ratio
from tsforecast.support.compiled import kernel
from tsforecast.support.notes import note

_FEWEST_CYCLES = 1.5  # some places must repeat, or the season cannot be told from noise
_NOISE_MULTIPLE = 2.0  # a harmonic weaker than this many times the noise is dropped, as are 86% of those of pure noise
_LEAST_SHARE = 0.1  # of a class's overall share: that it has not yet happened at one place does not rule it out there
_CHUNK_CELLS = 20_000  # rows times places: larger arrays spend longer in page faults than in arithmetic
_CYCLE_DAYS = frozendict(day=1, week=7, year=365)


class SeasonalMean(Stateless):
    """The history's average at the same place in the season, smoothed as far as its noise calls for.

    period: one or several. By default all that the frequency suggests, such as the week and the year for daily data.

    For a categorical target it is each class's share at that place. With no season it is the mean.

    >>> SeasonalMean(2).fit([1, 5, 1, 5, 1, 5], horizon=2).predict().to_frame()["forecast"].tolist()
    [1.0, 5.0]
    """

    traits = replace(Stateless.traits, classifies=True)

    def __init__(self, period: Any = None) -> None:
        self.period = period

    def _fit(self, panel: Panel, horizon: int) -> None:
        if self.period is not None:
            self.periods_ = checked_periods(self.period) or ()
        elif panel.axis.is_dated or panel.given_periods is not None:
            self.periods_ = panel.periods
        else:
            self.periods_ = self._once("periods", lambda: confirmed_periods(panel))
        if not self.periods_ and self.period is None:
            note("no_season_to_average")

    def _predict(self, panel: Panel, horizon: int) -> Floats:
        if not panel.classes:
            return _usual(panel, self.periods_, horizon)
        shares = np.empty((len(panel), horizon, len(panel.classes)))
        for code in range(len(panel.classes)):
            happened = panel.with_values(np.where(np.isnan(panel.values), np.nan, panel.values == code))
            least = _LEAST_SHARE * happened.moments().mean.clip(0)
            shares[..., code] = np.maximum(_usual(happened, self.periods_, horizon), least[:, None])
        return shares / shares.sum(axis=-1, keepdims=True)


def _usual(panel: Panel, periods: tuple[float, ...], horizon: int) -> Floats:
    """(rows, horizon): the mean, plus the effect of each season that the row has seen often enough."""
    total = np.zeros((len(panel), horizon))
    counted: dict[float, Floats] = {}
    for period in periods:
        if not (has_repeated := panel.lengths >= _FEWEST_CYCLES * period).any():
            break
        # The hours of a week hold those of a day, which must not count twice.
        within = [effect for shorter, effect in counted.items() if period % shorter == 0]
        counted[period] = np.zeros_like(total)
        counted[period][has_repeated] = _effect(panel.take(has_repeated), period, horizon)
        counted[period][has_repeated] -= sum(effect[has_repeated] for effect in within)
        total += counted[period]
    return panel.moments().mean[:, None] + total


def _effect(panel: Panel, period: float, horizon: int) -> Floats:
    """(rows, horizon): how far each step's place in the season lies from the row's mean."""
    n_places, effects = _n_places(panel, period), []
    ticks = np.arange((panel.origin - panel.lengths).min() + 1, panel.origin.max() + horizon + 1)
    turn = panel.axis.turn(ticks, np.zeros(len(ticks), np.int64), period)
    places = (turn * n_places + 1e-6).astype(np.int64) % n_places  # the nudge keeps rounding off the place before
    for rows in panel.chunks(max(_CHUNK_CELLS // n_places, 1)):
        first_ticks = rows.origin - rows.lengths + 1
        totals = _totals_by_place(rows.values, rows.start, rows.stop, first_ticks - ticks[0], places, n_places)
        ahead = places[(rows.origin - ticks[0])[:, None] + np.arange(1, horizon + 1)]
        effects.append(np.take_along_axis(_smoothed(*totals), ahead, axis=1))
    return np.concatenate(effects)


def _n_places(panel: Panel, period: float) -> int:
    """A place for each step, closed ones included, as `Axis.turn` follows the clock. A year has at most one a day."""
    axis, cycle = panel.axis, panel.axis.cycles.get(period)
    if cycle is None or not axis.is_dated:
        return int(period)
    steps = round(_CYCLE_DAYS[cycle] / axis.rule.days)
    return min(steps, _CYCLE_DAYS["year"]) if cycle == "year" else steps


def _smoothed(counts: Floats, sums: Floats, squares: Floats) -> Floats:
    """(rows, places) departures from the mean, with each harmonic shrunk by its share of noise (a Wiener filter).

    A smooth season keeps its few harmonics and loses the noise of the rest. A sharp one that repeats keeps them all.
    """
    overall = sums.sum(axis=1, keepdims=True) / counts.sum(axis=1, keepdims=True)
    means = np.where(counts > 0, ratio(sums, counts, 0.0), overall)
    within_places = (squares - sums * means).sum(axis=1).clip(0)
    variance = ratio(within_places, counts.sum(axis=1) - (counts > 0).sum(axis=1), 0.0)
    noise_power = variance * ratio(1.0, counts, 0.0).sum(axis=1)
    harmonics = np.fft.rfft(means - overall)
    kept = 1 - _NOISE_MULTIPLE * ratio(noise_power[:, None], np.abs(harmonics) ** 2, 0.0)
    return np.fft.irfft(harmonics * kept.clip(0), counts.shape[1])


@kernel
def _totals_by_place(values: Floats, start: Ints, stop: Ints, first: Ints, places: Ints, n_places: int) -> Floats:
    """(3, rows, places): the count, sum and sum of squares of each row's departures from its first value.

    `places[first[row]]` is the place of a row's first cell. A row that continues the one before reuses its totals.
    """
    totals = np.zeros((3, len(start), n_places))
    for row in range(len(start)):
        begin = start[row]
        if row and start[row - 1] == begin and stop[row - 1] <= stop[row]:
            begin = stop[row - 1]
            for kind in range(3):
                for place in range(n_places):
                    totals[kind, row, place] = totals[kind, row - 1, place]
        for cell in range(begin, stop[row]):
            departure = values[cell] - values[start[row]]
            if not np.isnan(departure):
                place = places[first[row] + cell - start[row]]
                totals[0, row, place] += 1
                totals[1, row, place] += departure
                totals[2, row, place] += departure**2
    return totals
