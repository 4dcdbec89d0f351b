"""Series that weather, wildlife and machines make."""

import numpy as np
from scipy.special import expit

from training.simulator import movements, seasons
from training.simulator.dice import fade, resonate, standard
from training.simulator.general import box_cox, counts
from training.simulator.process import Process


def temperature(dice, setting):
    """Also pressure or humidity: the sun's year and day, and spells of weather that are soon forgotten."""
    size, day = setting.size, setting.day
    year = seasons.sun(dice, size, setting.year) if setting.year > 2 else np.zeros(size)
    rest = _weather(dice, setting) * np.exp(dice.between(-0.2, 0.2) * year)
    season = dice.log_between(0.7, 3.5) * max(setting.step_days / 3, 1) ** 0.4 * year
    if day >= 2:
        sunshine = np.exp(dice.drift(size, day * dice.log_between(0.7, 4), dice.between(0.15, 0.5)))
        season += dice.log_between(0.2, 2) * seasons.sun(dice, size, day) * sunshine
    rest += dice.maybe(0.4, 0.003, 0.04) * np.arange(size) / setting.year
    if dice.chance(0.15):
        return Process(season, rest, lambda x: np.minimum(110 * expit(1 + 0.5 * x), 100), 1)
    offset = dice.between(0, 12)
    return Process(season, rest, lambda x: x + offset, 1)


def _weather(dice, setting):
    size, day = setting.size, setting.day
    memory = max(day * dice.log_between(1.2, 6), dice.between(0.2, 1))
    spells = dice.drift(size, memory) if day > 2 or dice.chance(0.4) else dice.wander(size, memory)
    spells += dice.between(-0.15, 0.15) * spells**2
    slow = dice.wander(size, max(day * dice.log_between(15, 150), 2), dice.between(0.05, 0.45))
    return spells + slow + dice.wander(size, max(day / 12, 0.3), dice.log_between(0.04, 0.4))


def rain(dice, setting):
    """Nothing on most steps, and far more in the wet season than in the dry."""
    size = setting.size
    season = dice.between(0.05, 0.7) * seasons.sun(dice, size, max(setting.year, 2.5))
    rest = 0.65 * _weather(dice, setting) + 0.65 * dice.normals(size) * min(setting.step_days, 1) ** 0.2
    threshold = dice.between(-0.3, 1) - 0.7 * np.log(setting.step_days) * (1 if setting.is_slow else 0.3)
    power = dice.between(1.2, 2)
    return Process(season, rest, lambda x: np.maximum(x - threshold, 0) ** power, 1)


def renewable_power(dice, setting):
    """A wind farm between calm and its capacity, or solar panels between clouds and the night."""
    size, day = setting.size, setting.day
    if day >= 4 and dice.chance(0.45):
        height = seasons.sun(dice, size, day) + dice.between(-0.3, 0.3) + 0.3 * seasons.sun(dice, size, setting.year)
        light, clearness = np.maximum(height, 0), dice.between(0, 3)
        clouds = dice.wander(size, day * dice.log_between(0.1, 2), dice.log_between(0.4, 2))
        passing = dice.wander(size, day * dice.log_between(0.03, 0.3), clouds.std() * dice.log_between(0.3, 1))
        return Process(np.zeros(size), passing, lambda x: light * expit(x + clearness), 0.7, drivers=clouds)
    wind = dice.drift(size, max(day * dice.log_between(0.3, 2), 0.5), dice.between(0.8, 2))
    gusts = dice.wander(size, max(day * dice.log_between(0.08, 0.5), 0.3), dice.between(0.4, 1.1)) - dice.between(
        0.3, 1.3
    )
    season = dice.maybe(0.6, 0.05, 0.4) * seasons.sun(dice, size, day if day >= 4 else setting.year)
    return Process(season, gusts, lambda x: (1.08 * expit(x) - 0.05).clip(0, 1), 0.7, drivers=wind)


def wildlife(dice, setting):
    """Booms and busts of a length that no calendar tells, as between predators and prey, or in sunspots."""
    size = setting.size
    length, lead_in = dice.log_between(4, max(setting.history / 4, 12)), 100
    cycle = resonate(dice.normals(size + lead_in), length, memory=length * dice.log_between(0.6, 6))[lead_in:]
    spread = dice.log_between(0.3, 1.4)
    rest = spread * (standard(cycle) + dice.wander(size, dice.log_between(0.5, 30), dice.log_between(0.05, 0.4)))
    return Process(np.zeros(size), rest, box_cox(dice.pick({0: 3, 0.5: 2})), 0.2 * spread)


def machine(dice, setting):
    """Load on a server or a sensor's reading: a flat floor, scheduled jobs, spikes, and sudden changes of regime."""
    size, history = setting.size, setting.history
    noise = dice.log_between(0.01, 0.5)
    rest = noise * fade(dice.shocks(size, dice.maybe(0.7, 0.005, 0.1), dice.between(0, 0.9)), dice.between(-0.5, 0.7))
    if dice.chance(0.4):
        rest *= np.exp(0.6 * movements.regimes(dice, size, history / dice.log_between(1, 8)))
    rest += dice.wander(size, dice.log_between(5, 500), noise * dice.maybe(0.6, 0.2, 3))
    if dice.chance(0.6):
        steps = movements.regimes(dice, size, history / dice.log_between(0.7, 15))
        rest += dice.log_between(0.1, 1.2) * (np.sign(steps) if dice.chance(0.3) else steps)
    if dice.chance(0.55):
        spikes = movements.bursts(dice, size, size / dice.log_between(8, 500), dice.log_between(0.2, 4))
        rest += np.log1p(dice.log_between(0.3, 30) * spikes)
    if dice.chance(0.2):
        height = dice.log_between(0.3, 3) * dice.sign(0.75)
        for spell in dice.spells(size, size / dice.log_between(50, 600), dice.log_between(3, 60)):
            rest[spell] = height + 0.3 * rest[spell].clip(max=1)

    season = np.zeros(size)
    for _ in range(dice.pick({0: 4, 1: 4, 2: 2})):
        every = round(setting.day * dice.pick({1 / 96: 1, 1 / 48: 1, 1 / 24: 4, 1 / 4: 1, 1: 3}))
        every = every if every > 1 else dice.whole(2, 24)
        running = (np.arange(size) + dice.whole(0, every)) % every < dice.pick({1: 5, 2: 2, 1 + every // 8: 2})
        season += running * noise * dice.log_between(1, 12) * (1 + dice.log_between(0.03, 0.5) * dice.normals(size))
    if setting.calendar.short:
        season += noise * dice.maybe(0.45, 0.3, 5) * seasons.season(dice, size, setting.calendar.short, restless=0.6)
    if dice.chance(0.15):
        return Process(season, rest + np.log(dice.log_between(0.3, 60)), box_cox(0), noise, counts(dice))
    return Process(season.clip(-4, 4), rest, box_cox(dice.pick({0: 2, 1: 1})), noise)
