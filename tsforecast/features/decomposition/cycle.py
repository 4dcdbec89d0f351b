"""Tell the trend from the cycle in a series that has no season left.

The model is a smooth trend (its slope is a random walk), a damped AR(2) oscillation and noise, fitted by maximum
likelihood; see Harvey, Forecasting, Structural Time Series Models and the Kalman Filter (1989). A fixed band-pass
filter would be simpler, but it reports a cycle in pure noise and bends the trend at both ends.
"""

import numpy as np
from scipy.interpolate import CubicSpline
from scipy.linalg.lapack import dpbsv
from scipy.optimize import minimize, minimize_scalar

from tsforecast.support.arrays import Floats, ratio

_EVIDENCE = 4.0  # the least gain in twice the log-likelihood that a cycle must bring
_IRREGULAR = np.log(0.15)  # the damping past which a cycle has no clear period
_MOST_FITTED = 3_000  # blocks that the parameters are estimated on
_STIFFNESS = (-4.0, 23.0)  # the log of the noise's variance over that of the trend's bends


def trend_and_cycle(values: Floats, band: tuple[float, float] | None) -> tuple[Floats, Floats]:
    """Both are finite everywhere; `values` may have gaps. `band` is the shortest and longest cycle, in steps."""
    time, seen = np.arange(len(values)), ~np.isnan(values)
    if seen.sum() < 2:
        return np.full(len(values), values[seen][0]), np.zeros(len(values))
    base = values[seen][0]
    line = base + np.polynomial.Polynomial.fit(time[seen], values[seen] - base, 1)(time)
    rest = np.where(seen, values - line, 0.0)
    # Nothing shorter than the band is wanted, so averages of a few steps lose nothing and are much quicker.
    width = max(int(min(band[0] / 6, len(values) / 24) if band else len(values) / 500), 1)
    block, scale = time // width, np.abs(rest).max()
    counts = np.bincount(block, seen)
    if np.count_nonzero(counts) < 6 or scale <= 1e-13 * np.abs(line).max():
        return line, np.zeros(len(values))
    means = ratio(np.bincount(block, rest / scale), counts, 0.0)
    parts = _separate(means, counts / width, (band[0] / width, band[1] / width) if band else None)
    centres = np.bincount(block, time) / np.bincount(block)
    trend, cycle = scale * (parts if width == 1 else CubicSpline(centres, parts, axis=1, bc_type="natural")(time))
    return line + trend, cycle


def _separate(values: Floats, weights: Floats, band: tuple[float, float] | None) -> Floats:
    """(2, steps): the trend and the cycle."""
    fitted = np.flatnonzero(weights)[-_MOST_FITTED:]
    whole, sample = _Smoother(values, weights), _Smoother(*(x[fitted[0] :] for x in (values, weights)))
    plain = minimize_scalar(lambda x: sample.solve(x)[0], bounds=_STIFFNESS, options={"xatol": 0.1})
    trend, cycle = whole.solve(plain.x)[1]
    if band is None or len(fitted) < 12:
        return np.array([trend, cycle])
    score, (stiffness, variance, damping, period) = _likeliest_cycle(sample, band)
    # Short cycles need more evidence, as there are more of them for noise to resemble.
    found = plain.fun - score > _EVIDENCE + 2.5 * np.log(max(len(sample.values) / np.exp(period), 1))
    if found:
        trend, cycle = whole.solve(stiffness, variance, damping, period)[1]
    # The likelihood does not know the band. Where a series wanders at every speed, as prices do, the band divides it.
    visible = max(0.4 * np.std((values - trend - cycle)[weights > 0]), 0.02 * np.std(values))
    if (found and damping > _IRREGULAR) or np.std(trend - _low_pass(trend, band[1] / 2.5)) > visible:
        slow = _low_pass(trend + cycle, band[1])
        trend, cycle = slow, trend + cycle - slow
    return np.array([trend, _low_pass(cycle, 0.8 * band[0])])


def _likeliest_cycle(model: _Smoother, band: tuple[float, float]) -> tuple[float, Floats]:
    """The best score and its parameters. A regular cycle and an irregular one are separate optima: both are tried."""
    bounds = np.array([_STIFFNESS, (-6, 14), np.log([0.001, 0.5]), np.log(band)])
    period, fits = np.log(_strongest_swing(model.values, model.weights, band)), []
    moves = np.diag([2, 1.5, 0.7, 0.04 if period < bounds[3].mean() else -0.04])
    for damping in (-6, -1.5):
        starts = [(stiffness, variance, damping, period) for stiffness in (4, 8, 12, 20) for variance in (0, 3, 7)]
        start = np.array(min(starts, key=lambda x: model.solve(*x)[0]))
        options = {"initial_simplex": np.vstack([start, start + moves]), "xatol": np.inf, "fatol": 0.05, "maxfev": 150}
        fit = minimize(lambda x: model.solve(*x)[0], start, method="Nelder-Mead", bounds=bounds, options=options)
        fits.append((fit.fun, fit.x))
    return min(fits, key=lambda fit: fit[0])


class _Smoother:
    """The model as one banded least-squares problem, with trend and cycle interleaved. Time is linear in length."""

    def __init__(self, values: Floats, weights: Floats) -> None:
        self.values, self.weights = values, weights
        self.bends = _penalty(np.array([1.0, -2.0, 1.0]), len(values))
        self.target, self.freedom = np.repeat(values * weights, 2), np.count_nonzero(weights) - 2

    def solve(self, stiffness: float, *cycle: float) -> tuple[float, Floats]:
        """Minus twice the log-likelihood, and the (2, steps) parts.

        `cycle` is empty, or the logs of its variance relative to the noise, its damping per radian and its period.
        """
        steps = len(self.values)
        system, prior = np.zeros((5, 2 * steps), order="F"), (steps - 2) * stiffness
        system[::2, ::2] = np.exp(stiffness) * self.bends
        system[0, ::2] += self.weights
        if cycle:
            variance, damping, period = np.exp(cycle)
            radius = np.exp(-damping * 2 * np.pi / period)
            one, two = 2 * radius * np.cos(2 * np.pi / period), -(radius**2)
            stationary = (1 + two) * ((1 - two) ** 2 - one**2)
            precision = (1 - two) / stationary / variance
            swings = _penalty(np.array([-two, -one, 1.0]), steps)
            swings[0, :2] += 1 - two**2  # the first two values come from the stationary distribution
            swings[1, 0] -= one * (1 + two)
            system[::2, 1::2], system[1, ::2] = precision * swings, self.weights
            system[0, 1::2] += self.weights
            prior += steps * np.log(precision) + np.log((1 + two) * stationary)
        else:
            system[0, 1::2] = 1
        factor, solution, failed = dpbsv(system, self.target, lower=1, overwrite_ab=1)
        parts = solution.reshape(-1, 2).T * [[1], [bool(cycle)]]
        misfit = max(self.target[::2] @ (self.values - parts[0] - parts[1]), 1e-9)
        return np.inf if failed else self.freedom * np.log(misfit) + 2 * np.log(factor[0]).sum() - prior, parts


def _penalty(taps: Floats, steps: int) -> Floats:
    """The lower bands of F'F, where F applies the filter `taps` wherever it fits."""
    bands, rows = np.zeros((len(taps), steps)), steps - len(taps) + 1
    for lag in range(len(taps)):
        for first in range(len(taps) - lag):
            bands[lag, first : first + rows] += taps[first] * taps[first + lag]
    return bands


def _low_pass(values: Floats, period: float) -> Floats:
    """Whittaker's smoother on third differences, which halves a swing of this period and keeps longer ones."""
    if (stride := int(period / 100)) > 1 and len(values) > 10 * stride:  # a stiffer system would lose its precision
        time = np.arange(len(values))
        block = time // stride
        centres, means = (np.bincount(block, x) / np.bincount(block) for x in (time, values))
        return CubicSpline(centres, _low_pass(means, period / stride))(time)
    system = _penalty(np.array([-1.0, 3, -3, 1]), len(values)) / (2 * np.sin(np.pi / np.clip(period, 2, 300))) ** 6
    system[0] += 1
    return dpbsv(system, values, lower=1)[1]


def _strongest_swing(values: Floats, weights: Floats, band: tuple[float, float]) -> float:
    """The period in the band at which the periodogram peaks."""
    time = np.arange(len(values))
    filled = np.interp(time, time[weights > 0], values[weights > 0])
    power = np.abs(np.fft.rfft(filled - _low_pass(filled, 1.3 * band[1]), 8 * len(values)))[1:]
    periods = 8 * len(values) / np.arange(1, len(power) + 1)
    return float(np.clip(periods[np.argmax(power * (periods >= band[0]) * (periods <= band[1]))], *band))
