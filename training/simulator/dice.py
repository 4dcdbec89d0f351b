"""Random draws, and the random processes from which series are built."""

import math
import random

import numpy as np
from scipy.signal import lfilter


class Dice:
    """Seeded draws. Single numbers come from `random`, which is ten times quicker at them than NumPy."""

    def __init__(self, seed):
        self.arrays = np.random.default_rng(seed)
        self._numbers = random.Random(int(self.arrays.integers(2**62)))
        self.uniform = self._numbers.random
        self.between = self._numbers.uniform
        self.whole = self._numbers.randint
        self.normal = self._numbers.gauss
        self.normals = self.arrays.standard_normal

    def chance(self, probability):
        return self.uniform() < probability

    def log_between(self, low, high):
        return low * (high / low) ** self.uniform()

    def maybe(self, probability, low, high):
        """With this probability a size between the bounds, and otherwise 0."""
        return self.log_between(low, high) if self.chance(probability) else 0.0

    def sign(self, positive=0.5):
        return 1.0 if self.chance(positive) else -1.0

    def pick(self, shares):
        """One of the keys, with chances in proportion to their values."""
        return self._numbers.choices(list(shares), list(shares.values()))[0]

    def times(self, size, expected):
        """The steps, in order, of events of which `expected` happen on average."""
        return np.sort(self.arrays.integers(0, size, self.arrays.poisson(min(expected, size))))

    def shocks(self, size, wild=0.0, skew=0.0):
        """Normal draws, of which a share `wild` are several times too large."""
        draws = self.normals(size)
        if wild:
            steps = self.times(size, wild * size)
            draws[steps] *= 2 + 2 * self.arrays.standard_exponential(len(steps))
        return draws + skew * (np.abs(draws) - 0.8) if skew else draws

    def wander(self, size, memory, spread=1.0):
        """A stationary first-order autoregression that forgets by a factor of e in `memory` steps."""
        if not spread:
            return np.zeros(size)
        keep = math.exp(-1 / memory)
        draws = self.normals(size)
        draws[1:] *= math.sqrt(1 - keep * keep)
        return spread * fade(draws, keep)

    def drift(self, size, memory, spread=1.0):
        """Like `wander`, but smooth from step to step."""
        if not spread:
            return np.zeros(size)
        keep = math.exp(-3 / memory)
        rough = self.wander(size, memory)
        rough[1:] *= 1 - keep
        return spread * fade(rough, keep)

    def spells(self, size, expected, length):
        """Slices, about `expected` of them, of about `length` steps each."""
        starts = self.times(size, expected)
        return [slice(start, start + 1 + int(self._numbers.expovariate(1 / length))) for start in starts]


def fade(shocks, keep):
    """x[t] = keep x[t - 1] + shocks[t]"""
    return lfilter([1.0], [1.0, -keep], shocks)


def resonate(shocks, length, memory):
    """A cycle of about `length` steps that is kept going by shocks, and loses its phase in `memory` steps."""
    radius = math.exp(-1 / memory)
    return lfilter([1.0], [1.0, -2 * radius * math.cos(2 * math.pi / length), radius**2], shocks)


def standard(values):
    """With mean 0 and variance 1."""
    values = values - values.sum() / len(values)
    return values / (math.sqrt(values @ values / len(values)) + 1e-9)
