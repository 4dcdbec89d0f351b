"""Tell the trend from the cycle in a series that has no season left.

The model is a smooth trend (its slope is a random walk), a damped AR(2) oscillation and noise, fitted by maximum
likelihood; see Harvey, Forecasting, Structural Time Series Models and the Kalman Filter (1989). A fixed band-pass
filter would be simpler, but it reports a cycle in pure noise and distorts the trend at both ends.
"""

from typing import NamedTuple

import numpy as np
from scipy.interpolate import CubicSpline
from scipy.optimize import minimize, minimize_scalar

from tsforecast.features.decomposition.smoother import CycleSettings, Smoother, low_pass
from tsforecast.support.arrays import Floats, ratio

type Band = tuple[float, float]

_EVIDENCE = 4.0  # the least gain in twice the log-likelihood that a cycle must bring
_EVIDENCE_PER_LOG_CYCLE = 2.5  # short cycles need more, as there are more of them for noise to resemble
_LONG_EVIDENCE = 9.0  # a long cycle comes round only a few times, as the swings of a random walk seem to
_IRREGULAR = np.log(0.15)  # the damping past which a cycle has no clear period
_FEWEST_LONG_CYCLES = 1.8  # with fewer in the history, a swing is part of the trend
_LONG_BAND = 1.5  # a long cycle's period may be this many times that of the strongest swing, or less by as much
_SAFELY_INSIDE = 2.5  # the band's filter keeps a swing whole only if it is this many times shorter than the limit
_VISIBLE_NOISE, _VISIBLE_SWING = 0.4, 0.02  # wandering under these shares of the noise or the series is trend
_PASSED = 0.8  # of the band's shortest period, where the filter cuts, so that the shortest itself passes

_BLOCKS_A_CYCLE = 6  # nothing shorter than the band is wanted, so averages of a few steps lose nothing
_FEWEST_BLOCKS, _BLOCKS_WITHOUT_CYCLE = 24, 500  # enough to fit a cycle, and to draw a smooth trend
_FEWEST_FOR_TREND, _FEWEST_FOR_CYCLE = 6, 12  # three values for each parameter
_MOST_FITTED = 3_000  # blocks that the parameters are estimated on; more only take longer

# The search runs over logarithms. The stiffness is the noise's variance over that of the changes in the trend's slope.
_STIFFNESS, _VARIANCE, _DAMPING = (-4.0, 23.0), (-6.0, 14.0), (np.log(0.001), np.log(0.5))
_START_STIFFNESS, _START_VARIANCE, _START_DAMPING = (4, 8, 12, 20), (0, 3, 7), (-6, -1.5)
_FIRST_MOVES = (2, 1.5, 0.7, 0.04)


class _Blocks(NamedTuple):
    """A series less its straight line, scaled and averaged over blocks of `width` steps."""

    line: Floats
    scale: float
    width: int
    means: Floats
    weights: Floats

    @classmethod
    def of(cls, values: Floats, width: float) -> _Blocks:
        time, seen, width = np.arange(len(values)), ~np.isnan(values), max(int(width), 1)
        base = values[seen][0]
        line = np.full(len(values), base)
        if seen.sum() > 1:
            line += np.polynomial.Polynomial.fit(time[seen], values[seen] - base, 1)(time)
        rest = np.where(seen, values - line, 0.0)
        scale = np.abs(rest).max()
        counts = np.bincount(time // width, seen)
        return cls(line, scale, width, ratio(np.bincount(time // width, rest), scale * counts, 0.0), counts / width)

    def can_fit(self, fewest: int) -> bool:
        return bool(np.count_nonzero(self.weights) >= fewest and self.scale > 1e-13 * np.abs(self.line).max())

    def in_steps(self, part: Floats) -> Floats:
        time = np.arange(len(self.line))
        if self.width > 1:
            centres = np.bincount(time // self.width, time) / np.bincount(time // self.width)
            part = CubicSpline(centres, part, bc_type="natural")(time)
        return self.scale * part


def long_cycle(values: Floats, band: Band) -> tuple[Floats, Band]:
    """A regular cycle that is too long for `band` to hold whole, or zeros; and the band widened to take it in."""
    none = np.zeros(len(values)), band
    shortest, longest = max(band[0], band[1] / _SAFELY_INSIDE), len(values) / _FEWEST_LONG_CYCLES
    blocks = _Blocks.of(values, shortest / _LONG_BAND / _BLOCKS_A_CYCLE)
    if longest <= shortest or not blocks.can_fit(_FEWEST_FOR_CYCLE):
        return none
    shortest, longest = shortest / blocks.width, longest / blocks.width
    swing = _strongest_swing(blocks.means, blocks.weights, (shortest, longest))
    blocks_of_swing = _Blocks.of(values, swing * blocks.width / _FEWEST_BLOCKS)
    swing, longest = (steps * blocks.width / blocks_of_swing.width for steps in (swing, longest))
    blocks = blocks_of_swing
    model = Smoother(blocks.means, blocks.weights)
    score, stiffness, cycle = _likeliest_cycle(model, (swing / _LONG_BAND, min(swing * _LONG_BAND, longest)))
    if _plain_trend(model)[0] - score < _LONG_EVIDENCE or cycle.damping > _IRREGULAR:
        return none
    limit = _LONG_BAND * np.exp(cycle.period) * blocks.width
    return blocks.in_steps(model.solve(stiffness, cycle)[1][1]), (band[0], max(band[1], round(limit)))


def trend_and_cycle(values: Floats, band: Band | None) -> tuple[Floats, Floats]:
    """Both are finite everywhere; `values` may have gaps. `band` is the shortest and longest cycle, in steps."""
    width = (
        min(band[0] / _BLOCKS_A_CYCLE, len(values) / _FEWEST_BLOCKS) if band else len(values) / _BLOCKS_WITHOUT_CYCLE
    )
    blocks = _Blocks.of(values, width)
    if not blocks.can_fit(_FEWEST_FOR_TREND):
        return blocks.line, np.zeros(len(values))
    in_blocks = (band[0] / blocks.width, band[1] / blocks.width) if band else None
    trend, cycle = _separate(blocks.means, blocks.weights, in_blocks)
    return blocks.line + blocks.in_steps(trend), blocks.in_steps(cycle)


def _separate(values: Floats, weights: Floats, band: Band | None) -> tuple[Floats, Floats]:
    fitted = np.flatnonzero(weights)[-_MOST_FITTED:]
    whole, sample = Smoother(values, weights), Smoother(values[fitted[0] :], weights[fitted[0] :])
    plain_score, stiffness = _plain_trend(sample)
    trend, cycle = whole.solve(stiffness)[1]
    if band is None or len(fitted) < _FEWEST_FOR_CYCLE:
        return trend, cycle
    score, stiffness, settings = _likeliest_cycle(sample, band)
    cycles = max(len(sample.values) / np.exp(settings.period), 1)
    is_found = plain_score - score > _EVIDENCE + _EVIDENCE_PER_LOG_CYCLE * np.log(cycles)
    if is_found:
        trend, cycle = whole.solve(stiffness, settings)[1]

    # The likelihood does not know the band. Where a series wanders at every speed, as prices do, the band divides it.
    noise = np.std((values - trend - cycle)[weights > 0])
    wandering = np.std(trend - low_pass(trend, band[1] / _SAFELY_INSIDE))
    is_irregular = is_found and settings.damping > _IRREGULAR
    if is_irregular or wandering > max(_VISIBLE_NOISE * noise, _VISIBLE_SWING * np.std(values)):
        slow = low_pass(trend + cycle, band[1])
        trend, cycle = slow, trend + cycle - slow
    return trend, low_pass(cycle, _PASSED * band[0])


def _plain_trend(model: Smoother) -> tuple[float, float]:
    """The best score with no cycle, and its stiffness."""
    fit = minimize_scalar(lambda stiffness: model.solve(stiffness)[0], bounds=_STIFFNESS, options={"xatol": 0.1})
    return fit.fun, fit.x


def _likeliest_cycle(model: Smoother, band: Band) -> tuple[float, float, CycleSettings]:
    """The best score, stiffness and cycle. A regular cycle and an irregular one are separate optima: both are tried."""

    def score(point: Floats) -> float:
        return model.solve(point[0], CycleSettings(*point[1:]))[0]

    bounds = np.array([_STIFFNESS, _VARIANCE, _DAMPING, np.log(band)])
    period = np.log(_strongest_swing(model.values, model.weights, band))
    moves = np.diag(_FIRST_MOVES) * [1, 1, 1, 1 if period < bounds[-1].mean() else -1]
    fits = []
    for damping in _START_DAMPING:
        starts = [
            (stiffness, variance, damping, period) for stiffness in _START_STIFFNESS for variance in _START_VARIANCE
        ]
        start = min(np.array(starts), key=score)
        options = {"initial_simplex": np.vstack([start, start + moves]), "xatol": np.inf, "fatol": 0.05, "maxfev": 150}
        fits.append(minimize(score, start, method="Nelder-Mead", bounds=bounds, options=options))
    best = min(fits, key=lambda fit: fit.fun)
    return best.fun, best.x[0], CycleSettings(*best.x[1:])


def _strongest_swing(values: Floats, weights: Floats, band: Band) -> float:
    """The period in the band at which the periodogram peaks, once slower swings are out."""
    time, padded = np.arange(len(values)), 8 * len(values)
    filled = np.interp(time, time[weights > 0], values[weights > 0])
    power = np.abs(np.fft.rfft(filled - low_pass(filled, band[1] / _PASSED), padded))[1:]
    periods = padded / np.arange(1, len(power) + 1)
    is_inside = (periods >= band[0]) & (periods <= band[1])
    return float(np.clip(periods[np.argmax(np.where(is_inside, power, 0))], *band))
