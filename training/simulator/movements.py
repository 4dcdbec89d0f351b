"""Ways in which a level moves: trends, breaks and bursts, and the effects of things known in advance."""

import numpy as np

from training.simulator.dice import fade, standard
from training.simulator.seasons import holidays


def trend(dice, size, history):
    """A lasting slope, one that changes in regimes and one that wanders. They come to about 1 over the history."""
    slope = dice.wander(size, max(history * dice.log_between(0.03, 1), 1), dice.maybe(0.6, 0.15, 2))
    if dice.chance(0.75):
        fading = np.exp(-dice.maybe(0.3, 0.2, 2) / history * np.arange(size))
        slope += dice.between(0.2, 1.3) * dice.sign(0.8) * fading
    if dice.chance(0.5):
        slope += dice.log_between(0.2, 2) * regimes(dice, size, history * dice.log_between(0.12, 1.5))
    return slope.cumsum() / history


def regimes(dice, size, length, lasting=False):
    """A normal draw that is made afresh, or added to if `lasting`, about every `length` steps."""
    changes = dice.times(size, size / length)
    levels = dice.normals(len(changes) + 1)
    return (levels.cumsum() if lasting else levels)[np.searchsorted(changes, np.arange(size), "right")]


def bursts(dice, size, expected, memory, rise=1.0):
    """Shocks of mean height 1 that fade over `memory` steps. Under 1, `rise` spreads their onset."""
    shocks = np.zeros(size)
    steps = dice.times(size, expected)
    shocks[steps] = dice.arrays.standard_exponential(len(steps))
    values = fade(shocks, np.exp(-1 / memory))
    return values if rise >= 1 else fade(rise * values, 1 - rise)


def events(dice, size, history):
    """Steps that last, shocks that fade and spells that end, in units of the ordinary movement."""
    values = np.zeros(size)
    if dice.chance(0.25):
        steps = regimes(dice, size, history / dice.log_between(0.4, 6), lasting=dice.chance(0.6))
        values += dice.log_between(0.7, 8) * steps
    if dice.chance(0.22):
        expected = size * min(dice.log_between(0.5, 40) / history, 0.15)
        shocks = bursts(dice, size, expected, dice.log_between(0.7, 4 + history / 15), dice.log_between(0.25, 1.5))
        values += dice.log_between(0.7, 8) * dice.sign(0.6) * shocks
    if dice.chance(0.12):
        height = dice.log_between(1, 6) * dice.sign(0.6)
        expected = size * min(dice.log_between(1, 30) / history, 0.12)
        for spell in dice.spells(size, expected, dice.log_between(0.5, 3 + history / 30)):
            values[spell] += height * dice.between(0.6, 1.4)
    return values


def volatility(dice, size, history):
    """A factor for the size of shocks, which has calm and wild times."""
    return np.exp(dice.wander(size, dice.log_between(3, 10 + history), dice.maybe(0.55, 0.1, 0.6)))


def drivers(dice, setting, season):
    """The effect, of size about 1, of weather, prices, promotions and holidays."""
    size, day = setting.size, max(round(setting.day), 1)
    effect = np.zeros(size)
    if dice.chance(0.55):
        memory = dice.log_between(0.5, 4 + 5 * day)
        weather = dice.drift(size, memory) if day > 1 and dice.chance(0.7) else dice.wander(size, memory)
        if dice.chance(0.3):  # only rain, or only heat, matters
            weather = dice.sign() * np.maximum(weather - dice.between(-1, 1.3), 0)
        effect += weather * np.exp(dice.between(0, 0.7) * np.tanh(standard(season)))
    if setting.step_days <= 1 and dice.chance(0.4):
        off = holidays(dice, size // day + 1)
        depth = dice.log_between(1, 8) * dice.sign(0.25) * np.exp(dice.between(0, 0.6) * dice.normals(len(off)))
        effect += np.repeat(off * depth, day)[:size]
    if dice.chance(0.5) or not effect.any():
        length = day if day > 1 and dice.chance(0.6) else dice.pick({1: 5, 2: 1, 3: 1, 5: 1, 7: 1})
        count = size // length + 2
        running = dice.arrays.random(count) < dice.log_between(0.015, 0.5)
        heights = running * np.exp(dice.between(0, 0.6) * dice.normals(count))
        start = dice.whole(0, length - 1)
        effect += dice.log_between(1, 5) * dice.sign(0.7) * np.repeat(heights, length)[start : start + size]
    return effect
