"""Penalised least squares on banded matrices, so that time is linear in length."""

from typing import NamedTuple

import numpy as np
from scipy.interpolate import CubicSpline
from scipy.linalg.lapack import dpbsv

from tsforecast.support.arrays import Floats

_SECOND_DIFFERENCE, _THIRD_DIFFERENCE = np.array([1.0, -2, 1]), np.array([-1.0, 3, -3, 1])
_STEPS_A_SWING, _STIFFEST = 100, 300  # a stiffer filter would lose its precision, so longer swings use block means
_FEWEST_BLOCKS = 10  # for a spline through those means


class CycleSettings(NamedTuple):
    """Logarithms: of the cycle's variance over that of the noise, of its damping per radian, and of its period."""

    variance: float
    damping: float
    period: float


class Smoother:
    """A smooth trend, an AR(2) cycle and noise as one least-squares problem, with trend and cycle interleaved."""

    def __init__(self, values: Floats, weights: Floats) -> None:
        self.values, self.weights = values, weights
        self.curvature = _penalty(_SECOND_DIFFERENCE, len(values))
        self.target = np.repeat(values * weights, 2)
        self.freedom = np.count_nonzero(weights) - 2

    def solve(self, stiffness: float, cycle: CycleSettings | None = None) -> tuple[float, Floats]:
        """Minus twice the log-likelihood, and (2, steps): the trend and the cycle."""
        steps = len(self.values)
        system = np.zeros((5, 2 * steps), order="F")
        system[::2, ::2] = np.exp(stiffness) * self.curvature
        system[0, ::2] += self.weights
        prior_log_determinant = (steps - 2) * stiffness
        if cycle is None:
            system[0, 1::2] = 1
        else:
            system[::2, 1::2], log_determinant = _cycle_precision(cycle, steps)
            system[0, 1::2] += self.weights
            system[1, ::2] = self.weights
            prior_log_determinant += log_determinant
        factor, solution, failed = dpbsv(system, self.target, lower=1, overwrite_ab=1)
        parts = solution.reshape(-1, 2).T
        if cycle is None:
            parts[1] = 0
        if failed:
            return np.inf, parts
        misfit = max(self.target[::2] @ (self.values - parts[0] - parts[1]), 1e-9)
        return self.freedom * np.log(misfit) + 2 * np.log(factor[0]).sum() - prior_log_determinant, parts


def _cycle_precision(cycle: CycleSettings, steps: int) -> tuple[Floats, float]:
    """The lower bands of a stationary AR(2) process's inverse covariance, and its log determinant."""
    variance, damping, period = np.exp(cycle)
    radius = np.exp(-damping * 2 * np.pi / period)
    ar1, ar2 = 2 * radius * np.cos(2 * np.pi / period), -(radius**2)
    stationary = (1 + ar2) * ((1 - ar2) ** 2 - ar1**2)
    precision = (1 - ar2) / stationary / variance
    bands = _penalty(np.array([-ar2, -ar1, 1.0]), steps)
    bands[0, :2] += 1 - ar2**2  # the first two values come from the stationary distribution
    bands[1, 0] -= ar1 * (1 + ar2)
    return precision * bands, steps * np.log(precision) + np.log((1 + ar2) * stationary)


def low_pass(values: Floats, period: float) -> Floats:
    """Whittaker's smoother on third differences, which halves a swing of this period and keeps longer ones."""
    width = int(period / _STEPS_A_SWING)
    if width > 1 and len(values) > _FEWEST_BLOCKS * width:
        time = np.arange(len(values))
        block = time // width
        centres, means = (np.bincount(block, column) / np.bincount(block) for column in (time, values))
        return CubicSpline(centres, low_pass(means, period / width))(time)
    system = _penalty(_THIRD_DIFFERENCE, len(values)) / (2 * np.sin(np.pi / np.clip(period, 2, _STIFFEST))) ** 6
    system[0] += 1
    return dpbsv(system, values, lower=1)[1]


def _penalty(taps: Floats, steps: int) -> Floats:
    """The lower bands of F'F, where F applies the filter `taps` wherever it fits."""
    bands, rows = np.zeros((len(taps), steps)), steps - len(taps) + 1
    for lag in range(len(taps)):
        for first in range(len(taps) - lag):
            bands[lag, first : first + rows] += taps[first] * taps[first + lag]
    return bands
