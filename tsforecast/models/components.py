"""Forecast the seasons, the cycle and the trend, and add them up."""

from __future__ import annotations

from itertools import product
from typing import Any

import numpy as np

from tsforecast.core.arrays import Floats, Ints, ranges, ratio
from tsforecast.core.compiled import in_chunks, kernel
from tsforecast.core.panel import Panel
from tsforecast.features.seasons import confirmed_periods
from tsforecast.features.shapes import fit_shapes, is_curve, seasons_ahead, without_seasons
from tsforecast.features.waves import Waves
from tsforecast.models.base import Forecaster

# How fast the level, the slope and the seasons follow new values.
_GAINS = np.array(list(product((0.003, 0.03, 0.1, 0.25, 0.5, 0.75, 1.0), (0.0, 0.1), (0.02, 0.08, 0.2, 0.4))))
_PERSISTENCES = np.array([0.0, 0.5, 0.7, 0.8, 0.9, 0.95, 0.98])
_DAMPING = 0.9
_MOST_SCORED = 5_000


class Components(Forecaster):
    """The sum of a forecast for each part.

    The fit finds each series' average seasons, its drift and any regular cycle; these continue. Exponential smoothing
    of what they leave then brings the trend and the seasons up to each origin, and the latest unexplained swing fades
    away, as in Taylor's double seasonal method (2003). A grid of gains is averaged, weighted by their past errors.

    >>> model = Components().fit([11, 9] * 6, horizon=3, period=2)
    >>> model.predict().to_frame()["forecast"].round(6).tolist()
    [11.0, 9.0, 11.0]
    """

    def _shortest(self, panel: Panel) -> int:
        return 3

    def _fit(self, panel: Panel, horizon: int) -> None:
        periods = self._once("periods", lambda: confirmed_periods(panel))
        whole = [round(period) for period in periods if not is_curve(panel, period)]
        self.lags_ = np.array([1, 1, *whole][-2:])  # the two seasons that adapt; 1 stands for none
        self.shapes_ = fit_shapes(panel, periods)
        self.waves_ = Waves(without_seasons(panel, self.shapes_), 1.5 * max([*whole, 4]))
        rest = self._rest(panel)
        self.drift_ = np.zeros(panel.n_series)
        self.drift_[panel.series] = _drifts(rest.values, rest.start, rest.stop)
        rest, steps = rest.recent(_MOST_SCORED), np.array([1, (horizon + 3) // 4, horizon])
        fits = np.empty((2, len(panel), len(_GAINS)))

        def score(first: int, last: int) -> None:
            rows = rest.take(slice(first, last))
            fits[:, first:last] = _scores(
                rows.values, rows.start, rows.stop, self.drift_[rows.series], self.lags_, steps
            )

        in_chunks(score, len(panel), 200)
        # Likelihood weights, softened because the errors of overlapping forecasts are not independent.
        evidence = rest.observations[:, None] / (2 * np.sqrt(horizon))
        weights = np.exp((fits[0].min(axis=1, keepdims=True) - fits[0]) * evidence)
        weights[weights < 0.01] = 0
        self.weights_, self.persistence_ = np.zeros((2, panel.n_series, len(_GAINS)))
        self.weights_[panel.series], self.persistence_[panel.series] = weights / weights.sum(1)[:, None], fits[1]

    def _predict(self, panel: Panel, horizon: int) -> Floats:
        rest, state = self._rest(panel), (self.drift_, self.weights_, self.persistence_)
        trend = _forecast(rest.values, rest.series, rest.start, rest.stop, rest.runs(), *state, self.lags_, horizon)
        cycle = self.waves_.at(panel.series[:, None], panel.origin[:, None] + np.arange(1, horizon + 1))
        return trend + cycle + seasons_ahead(panel, self.shapes_, horizon)

    def _rest(self, panel: Panel) -> Panel:
        """What the fixed seasons and the regular cycle leave."""
        values, series = without_seasons(panel, self.shapes_).values.copy(), np.flatnonzero(self.waves_.amplitude)
        sizes = np.diff(panel.bounds)[series]
        waves = self.waves_.at(np.repeat(series, sizes), ranges(panel.first_tick[series], sizes))
        values[ranges(panel.bounds[series], sizes)] -= waves
        return panel.with_values(values)

    def _learnt(self) -> dict[str, Any]:
        if not hasattr(self, "weights_"):
            return {}
        gains = dict(zip(("level_gain", "slope_gain", "season_gain"), (self.weights_ @ _GAINS).T, strict=True))
        cycle = {"cycle_period": ratio(2 * np.pi, self.waves_.speed), "cycle_amplitude": self.waves_.amplitude}
        seasons = {f"season_{shape.period:g}_range": np.ptp(shape.table, axis=1) for shape in self.shapes_}
        return {"drift": self.drift_} | gains | cycle | seasons


@kernel
def _drifts(values: Floats, start: Ints, stop: Ints) -> Floats:
    """The slope of each row's least-squares line: all of it if the line is the whole story, and at least half."""
    drifts = np.zeros(len(start))
    for row in range(len(start)):
        count = times = squares = total = products = energy = 0.0
        for t in range(stop[row] - start[row]):
            value = values[start[row] + t] - values[start[row]]
            if not np.isnan(value):
                count, times, squares = count + 1, times + t, squares + float(t) * t
                total, products, energy = total + value, products + t * value, energy + value * value
        covariance, variance = products - times * total / count, energy - total * total / count
        if variance > 0:
            slope = covariance / (squares - times * times / count)
            drifts[row] = slope * (1 + (slope * covariance / variance) ** 10) / 2
    return drifts


@kernel(inline="always")
def _update(
    value: float, t: int, level: float, slope: float, drift: float, gains: Floats, short: Floats, long: Floats
) -> tuple[float, float, float]:
    """Take in the value at step t. Gives the level, the slope and what is left unexplained; seasons change in place."""
    level, slope = level + drift + slope, _DAMPING * slope
    one, two = t % len(short), t % len(long)
    error = value - level - short[one] - long[two]
    if np.isnan(error):
        return level, slope, 0.0
    gain = max(gains[0], 1 / (t + 1))  # a plain mean at first, so that the first value has no special weight
    change = gains[2] * (1 - 0.7 * gain) * error  # a quick level leaves less for the seasons
    if len(short) > 1:
        short[one] += change
    if len(long) > 1:
        long[two] += change
    return level + gain * error, slope + gains[0] * gains[1] * error, (1 - gain) * error


@kernel
def _scores(values: Floats, start: Ints, stop: Ints, drift: Floats, lags: Ints, steps: Ints) -> Floats:
    """(2, rows, gains): the mean log squared error over `steps` ahead, and the persistence that gives it."""
    result = np.zeros((2, len(start), len(_GAINS)))
    reach = (1 - _DAMPING**steps) / (1 - _DAMPING)
    for row in range(len(start)):
        series = values[start[row] : stop[row]]
        for choice in range(len(_GAINS)):
            short, long, sums = np.zeros(lags[0]), np.zeros(lags[1]), np.zeros((len(steps), 3))
            level, slope, gains = series[0] - drift[row], 0.0, _GAINS[choice]
            for t in range(len(series)):
                level, slope, left = _update(series[t], t, level, slope, drift[row], gains, short, long)
                for i in range(len(steps)):
                    later = t + steps[i]
                    if later < len(series) and not np.isnan(series[later]):
                        season = short[later % len(short)] + long[later % len(long)]
                        error = series[later] - level - steps[i] * drift[row] - reach[i] * slope - season
                        sums[i, 0] += error * error
                        sums[i, 1] += error * left
                        sums[i, 2] += left * left
            result[0, row, choice] = np.inf
            for persistence in _PERSISTENCES:
                score = 0.0
                for i in range(len(steps)):
                    kept = persistence ** steps[i]
                    score += np.log(max(sums[i, 0] - 2 * kept * sums[i, 1] + kept**2 * sums[i, 2], 1e-300)) / len(steps)
                if score < result[0, row, choice] - 1e-9:
                    result[0, row, choice], result[1, row, choice] = score, persistence
    return result


@kernel
def _forecast(
    values: Floats,
    series: Ints,
    start: Ints,
    stop: Ints,
    runs: Ints,
    drifts: Floats,
    weights: Floats,
    persistence: Floats,
    lags: Ints,
    horizon: int,
) -> Floats:
    """(rows, horizon): the weighted mean over the gains. One pass over a run of rows visits all its origins."""
    result = np.zeros((len(start), horizon))
    for run in range(len(runs) - 1):
        first, number = start[runs[run]], series[runs[run]]
        for choice in range(len(_GAINS)):
            if not weights[number, choice]:
                continue
            short, long, drift, gains = np.zeros(lags[0]), np.zeros(lags[1]), drifts[number], _GAINS[choice]
            t, level, slope, left = 0, values[first] - drift, 0.0, 0.0
            for row in range(runs[run], runs[run + 1]):
                while first + t < stop[row]:
                    level, slope, left = _update(values[first + t], t, level, slope, drift, gains, short, long)
                    t += 1
                trend, bend, swing = level, slope, left
                for step in range(horizon):
                    trend, bend, swing = trend + drift + bend, _DAMPING * bend, persistence[number, choice] * swing
                    season = short[(t + step) % len(short)] + long[(t + step) % len(long)]
                    result[row, step] += weights[number, choice] * (trend + swing + season)
    return result
