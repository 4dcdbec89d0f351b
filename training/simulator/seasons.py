"""Seasons: their shapes, and the ways in which they change."""

import numpy as np
from scipy.signal import lfilter

from training.simulator.dice import standard

_MOST_PHASES = 2016  # a week of five-minute steps


def shape(dice, period):
    """One cycle, with mean 0 and variance 1."""
    size = min(round(period), _MOST_PHASES)
    phase = np.arange(size) / size
    kind = dice.pick({_waves: 52, _peaks: 24, _plateau: 17, _sawtooth: 7}) if size > 5 else _waves
    cycle = standard(kind(dice, phase))
    if roughness := dice.maybe(0.7 if size <= 53 else 0.3, 0.03, 0.5):
        cycle += roughness * dice.shocks(size, wild=0.05)
    if dice.chance(0.3):  # feast days, month ends, nightly jobs
        sign = dice.sign(0.6)
        for _ in range(1 + int(dice.uniform() * min(size / 8, 6))):
            cycle[dice.whole(0, size - 1)] += sign * dice.log_between(0.7, 5)
    return standard(cycle)


def _waves(dice, phase):
    size = len(phase)
    count = size // 2 if size <= 12 else min(size // 2, int(dice.log_between(2, 14)))
    decay = dice.between(0, 1.6) if size <= 12 else dice.between(0.5, 3.5)
    harmonics = np.arange(1, count + 1)
    heights = dice.normals(count) * harmonics**-decay
    heights[0] = 1
    return heights @ np.cos(2 * np.pi * (np.outer(harmonics, phase) + dice.arrays.random((count, 1))))


def _peaks(dice, phase):
    peaks = (bump(phase, dice.uniform(), dice.log_between(0.025, 0.2)) for _ in range(dice.whole(1, 3)))
    return sum(dice.between(0.3, 1) * peak for peak in peaks)


def _plateau(dice, phase):
    wave = np.cos(2 * np.pi * (phase - dice.uniform())) - dice.between(-0.7, 0.5)
    ripple = dice.between(0, 0.4) * np.cos(2 * np.pi * (2 * phase + dice.uniform()))
    return np.tanh(dice.log_between(1.5, 25) * wave) + ripple


def _sawtooth(dice, phase):
    """Builds up, then starts afresh, as under a yearly allowance or budget."""
    return dice.sign(0.7) * ((phase + dice.uniform()) % 1) ** dice.log_between(0.4, 2.5)


def bump(phase, centre, width):
    distance = (phase - centre + 0.5) % 1 - 0.5
    return np.exp(-0.5 * (distance / max(width, 0.35 / len(phase))) ** 2)


def season(dice, size, period, restless=1.0):
    """A season of variance about 1 whose shape, strength and timing may drift, the more so if `restless`."""
    cycle = shape(dice, period)
    position = (np.arange(size) + dice.whole(0, int(period)) + 0.5) / period + 1
    if period > 20 and dice.chance(0.12 * restless):
        position += dice.wander(size, period * dice.log_between(1, 10), dice.log_between(0.005, 0.06))
    phases = (position % 1 * len(cycle)).astype(int) % len(cycle)
    values = cycle[phases]
    if dice.chance(0.4):
        morph = dice.drift(size, period * dice.log_between(2, 60), restless * dice.log_between(0.04, 0.6))
        values += morph * shape(dice, period)[phases]
    if period < 60 and dice.chance(0.55):  # each phase goes its own way from one cycle to the next
        cycles = position.astype(int).clip(0)
        steps = dice.normals((cycles.max() + 1, len(cycle))) * restless * dice.log_between(0.015, 0.3)
        values += lfilter([1.0], [1.0, -dice.between(0.85, 1)], steps, axis=0)[cycles, phases]
    if dice.chance(0.55):
        values *= np.exp(dice.drift(size, period * dice.log_between(0.5, 40), restless * dice.log_between(0.02, 0.4)))
    return values


def sun(dice, size, period):
    """A season that keeps its time, and is nearly one wave."""
    angle = 2 * np.pi * (np.arange(size) / period + dice.uniform())
    return 1.4 * np.sin(angle) + dice.normal(0, 0.17) * np.sin(2 * angle + dice.between(0, 2 * np.pi))


def weekdays(dice, size, days):
    """A week of days, in which the weekend mostly stands apart. Returns it, and what a day off is like."""
    week = dice.log_between(0.08, 0.8) * shape(dice, days)
    if days == 7:
        weekend = dice.sign(0.35)
        week[5:] += 2 * weekend * np.array([dice.between(0.3, 1.1), dice.between(0.6, 1.4)])
        week[4] += weekend * dice.maybe(0.5, 0.1, 1)
    week = standard(week)
    day = (np.arange(size) + dice.whole(0, days - 1)) % days
    values = (
        week[day] + dice.drift(size, dice.log_between(20, 600), dice.maybe(0.6, 0.04, 0.5)) * shape(dice, days)[day]
    )
    return values * np.exp(dice.drift(size, dice.log_between(10, 400), dice.maybe(0.7, 0.04, 0.4))), week[-1]


def holidays(dice, days, working_week=7):
    """Which of so many days are holidays: some on fixed dates, some on a fixed weekday, and some that move."""
    off = np.zeros(days, bool)
    year = 365.25 * working_week / 7
    years = year * (np.arange(-1, days / year + 1) + dice.uniform())
    for _ in range(dice.whole(3, 11)):
        dates = years + dice.uniform() * year
        kind = dice.pick({"date": 5, "weekday": 4, "moving": 1.5})
        if kind == "moving":
            dates = dates + dice.arrays.uniform(-15, 15, len(dates))
        if kind != "date":
            dates = dates // working_week * working_week + dice.whole(0, working_week - 1)
        for extra in range(dice.pick({1: 7, 2: 2, 4: 0.7, 9: 0.5})):
            steps = dates.astype(int) + extra
            off[steps[(steps >= 0) & (steps < days)]] = True
    return off


def working_days(dice, size):
    """The departure of each month's count of working days, or of all its days, from the usual, as a share."""
    months = np.datetime64("1950-01") + (dice.whole(0, 335) + np.arange(size + 1)).astype("m8[M]")
    starts = months.astype("M8[D]")
    counts = np.busday_count(starts[:-1], starts[1:], weekmask=dice.pick({"1111100": 5, "0001110": 3, "1111111": 2}))
    return counts / counts.mean() - 1


def daily_rhythm(dice, phases):
    """How busy a place is through a working day and through a day off, from near 0 at night to about 1."""
    phase = np.arange(phases) / phases
    midday = dice.between(0.5, 0.65)
    awake = 0.5 + 0.5 * np.tanh(
        dice.log_between(1.2, 7) * (np.cos(2 * np.pi * (phase - midday)) + dice.between(-0.4, 0.5))
    )
    rushes = [dice.between(0.29, 0.39), dice.between(0.48, 0.58), dice.between(0.68, 0.82)]
    sharpness = dice.log_between(0.025, 0.09)
    working = awake + sum(dice.maybe(0.7, 0.1, 3) * bump(phase, rush, sharpness) for rush in rushes)
    leisure = np.roll(awake, int(phases * dice.between(0, 0.08))) * (0.5 + bump(phase, dice.between(0.5, 0.9), 0.15))
    alike = dice.between(0, 0.9) if dice.chance(0.6) else 0
    off = alike * working / working.max() + (1 - alike) * leisure / leisure.max()
    return working / working.max(), off
