"""What happens to a series whatever its field: closures, collapses and launches, and the faults of recording it."""

import numpy as np


def closures(dice, setting, is_guided):
    """The steps on which nothing is sold. Irregular ones are only made where a guide could know of them."""
    size, day = setting.size, max(round(setting.day), 1)
    closed = np.zeros(size // day + 1, bool)
    if setting.step_days <= 1 and setting.calendar.short >= 7 and dice.chance(0.1 if day == 1 else 0.02):
        first = dice.whole(0, 6)
        for weekday in range(dice.pick({1: 3, 2: 1})):
            closed[(first + weekday) % 7 :: 7] = True
    if is_guided and dice.chance(0.2):
        closed |= dice.arrays.random(len(closed)) < dice.log_between(0.005, 0.08)
    return np.repeat(closed, day)[:size]


def upheavals(dice, setting):
    """A factor for each step of a series that is never negative."""
    size, history = setting.size, setting.history
    factor = np.ones(size)
    if dice.chance(0.03):  # outages
        for spell in dice.spells(
            size, size * dice.log_between(0.5, 6) / history, dice.log_between(0.5, 3 + history / 40)
        ):
            factor[spell] = 0
    if dice.chance(0.05):  # a collapse, which may hold for a while before a slow return
        start = _break_time(dice, setting)
        left = dice.log_between(0.003, 0.1) if dice.chance(0.3) else dice.between(0.1, 0.85)
        since = np.maximum(np.arange(size - start) - dice.maybe(0.4, 1, 24), 0)
        factor[start:] *= left ** np.exp(-since / dice.log_between(1, 3 + min(history / 5, 100)))
        factor[start] **= dice.between(0.2, 1)  # it began part of the way through a step
    if dice.chance(0.04):  # a new contract, shop or definition
        factor[_break_time(dice, setting) :] *= dice.log_between(1.15, 4) ** dice.sign(0.55)
    if dice.chance(0.03):  # the end of its life, sudden or slow
        start = _break_time(dice, setting)
        ebb = np.exp(-np.arange(1, size - start + 1) / dice.log_between(0.1, 1 + history / 20))
        factor[start:] *= dice.maybe(0.55, 0.0005, 0.1) + np.where(ebb > 1e-4, ebb, 0)
    return factor


def _break_time(dice, setting):
    """Any step; but often a late one, since the choice between a blip and a break is only faced soon after."""
    if dice.chance(0.4):
        return max(setting.history - int(dice.log_between(1, 30)), 0)
    return dice.whole(0, setting.size - 1)


def record(dice, setting, values):
    """The values as they were written down."""
    size, history = setting.size, setting.history
    spread, is_positive = values[:history].std(), values.min() >= 0
    if dice.chance(0.06):
        resolution = spread * dice.log_between(0.05, 1) + 1e-9
        values = np.round(values / resolution) * resolution
    if dice.chance(0.02):  # a price that is seldom changed
        changed = dice.arrays.random(size) < dice.log_between(0.02, 0.5)
        values = values[np.maximum.accumulate(changed * np.arange(size))]
    if dice.chance(0.12):
        steps = dice.times(size, size * dice.log_between(0.3, 8) / max(history, 30))
        outliers = dice.arrays.standard_exponential(len(steps)) if dice.chance(0.5) else dice.normals(len(steps))
        values[steps] += spread * dice.log_between(0.5, 10) * outliers
    if dice.chance(0.02):  # a slipped decimal point
        for _ in range(dice.pick({1: 3, 2: 1})):
            values[min(_break_time(dice, setting), history - 1)] *= 10.0 ** dice.pick({1: 3, 2: 3, 3: 2, -1: 1})
    return np.maximum(values, 0) if is_positive else values


def gaps(dice, setting):
    """The steps that were not recorded."""
    size, history = setting.size, setting.history
    missing = np.zeros(size, bool)
    if dice.chance(0.08):
        length = dice.log_between(0.3, 2 + history / 40)
        for spell in dice.spells(size, min(size * dice.log_between(0.003, 0.2) / (1 + length), 200), length):
            missing[spell] = True
    if setting.calendar.short == 7 and dice.chance(0.05):  # closed on one day of each week, and on holidays
        missing[dice.whole(0, 6) :: 7] = True
        missing[dice.times(size, size / 40)] = True
    if dice.chance(0.015):  # one long outage
        end = _break_time(dice, setting)
        missing[max(end - int(history * dice.between(0.05, 0.5)), 1) : end] = True
    return missing
