"""A series of no particular field: any mix of seasons, noise, cycles, walks, trends and events, through any link."""

import numpy as np
from scipy.special import expit

from training.simulator import movements, seasons
from training.simulator.dice import fade, resonate, standard
from training.simulator.process import Process


def general(dice, setting):
    is_settled = dice.chance(0.1 if setting.is_slow else 0.25)  # like the weather, it has no lasting change
    season, strength = _seasons(dice, setting, is_settled)
    rest = _noise(dice, setting, season, is_settled)
    unit = 0.7 * np.abs(np.diff(rest)).mean() + 0.15 * strength + 0.1
    size, history = setting.size, setting.history
    if not is_settled and dice.chance(0.85 if setting.is_slow else 0.45):
        growth = history if setting.calendar.short <= 4 else history**0.8
        reach = dice.log_between(0.03, 2) * growth if setting.is_slow else dice.log_between(1, 40)
        rest += unit * reach * movements.trend(dice, size, history)
    if not is_settled or dice.chance(0.4):
        rest += max(unit, 0.4 * strength) * movements.events(dice, size, history)

    shown = (season + rest)[:history]
    spread = shown.std() + 1e-9
    link, observe = _link(dice, lowest=(shown.min() - shown.mean()) / spread)
    effect = (unit + 0.15 * rest[:history].std()) / spread
    return Process(season / spread, (rest - shown.mean()) / spread, link, effect, observe)


def _seasons(dice, setting, is_settled):
    """The sum of the seasons, and the strength of the short one."""
    (short, long, _), size = setting.calendar, setting.size
    season, strength = np.zeros(size), 0.0
    if short and dice.chance(0.75 if setting.is_slow else 0.4 if short == 5 else 0.82):
        strength = dice.log_between(0.5, 50) if setting.step_days < 1 else dice.log_between(0.3, 12)
        if setting.calendar.is_nested and dice.chance(0.55):
            season += strength * _working_week(dice, size, round(short), round(long / short))
        elif short == 7 and dice.chance(0.6):
            season += strength * seasons.weekdays(dice, size, 7)[0]
        else:
            season += strength * seasons.season(dice, size, short, restless=1 if setting.is_slow else 0.7)
    if long and dice.chance(0.08 if setting.calendar.is_nested else 0.9 if is_settled else 0.65):
        kind = seasons.sun if is_settled and dice.chance(0.5) else seasons.season
        season += dice.log_between(0.4, 5) * kind(dice, size, long)
    if dice.chance(0.06 if setting.calendar.step_days else 0.25):  # a period that the calendar does not tell
        period = dice.pick({30.44: 3, 14: 1, 28: 1}) if short == 7 else dice.log_between(3, 80)
        season += dice.log_between(0.4, 8) * seasons.season(dice, size, round(period) if dice.chance(0.5) else period)
    return season, strength


def _working_week(dice, size, day, days):
    """A daily shape that differs at weekends and on holidays."""
    workday, other = seasons.shape(dice, day), seasons.shape(dice, day)
    lift = dice.between(-1.5, 0.2) if dice.chance(0.85) else 0.8
    weekend = dice.between(0.1, 1) * workday + dice.between(0, 0.7) * other + lift
    quirks = dice.maybe(0.6, 0.02, 0.25) * dice.normals((days, 3)) @ np.stack([np.ones(day), other, workday])
    date, hour = np.divmod(np.arange(size) + dice.whole(0, day * days), day)
    is_off = (date % days >= 5) | (dice.arrays.random(date[-1] + 1) < dice.maybe(0.5, 0.005, 0.04))[date]
    above_night = np.where(is_off, weekend[hour], workday[hour]) - workday.min()
    strength = np.exp(dice.drift(size, day * dice.log_between(0.4, 40), dice.maybe(0.8, 0.015, 0.3)))
    morph = dice.drift(size, day * dice.log_between(1, 60), dice.maybe(0.6, 0.03, 0.4))
    return strength * above_night + quirks[date % days, hour] + morph * other[hour]


def _noise(dice, setting, season, is_settled):
    size, history, is_slow, short = setting.size, setting.history, setting.is_slow, round(setting.calendar.short)
    wild = dice.maybe(0.6, 0.005, 0.1)
    skew = dice.between(-0.5, 0.7) if dice.chance(0.3) else 0.0
    volatility = movements.volatility(dice, size, history)
    if short > 12 and dice.chance(0.25):  # busy hours are noisier
        volatility *= np.exp(dice.between(-0.2, 0.6) * np.tanh(standard(season)))

    def shocks():
        return dice.shocks(size, wild, skew) * volatility

    noise = np.zeros(size)
    if dice.chance(0.7 if short else 0.45):  # errors of measurement
        noise += dice.log_between(0.15 if is_slow else 0.06, 1.3) * fade(shocks(), dice.between(-0.3, 0.5))
    if dice.chance(0.45 if is_slow else 0.75) or (is_settled and not noise.any()):  # departures that revert
        part = fade(shocks(), np.exp(-1 / dice.log_between(0.7, 8 if is_slow else 100)))
        noise += dice.log_between(0.4, 2.5) * standard(fade(part, dice.between(0, 0.85)) if dice.chance(0.5) else part)
    if dice.chance(0.12 if short else 0.2):  # a cycle of no fixed length
        length = dice.log_between(5, 14 + history / 4)
        part = resonate(shocks(), length, memory=length / dice.log_between(0.15, 2.5))
        noise += dice.log_between(0.5, 4 if short else 12) * standard(part)
    if not is_settled and (not noise.any() or dice.chance(0.75 if is_slow else 0.55)):  # a random walk
        momentum = dice.between(-0.2, 0.75) if dice.chance(0.55 if is_slow else 0.2) else 0.0
        stride = dice.log_between(0.1, 1.2) if is_slow else dice.log_between(0.02, 0.7)
        noise += (stride if noise.any() else 1) * fade(shocks() - skew / 4, momentum).cumsum()
    if short and season.any() and dice.chance(0.25):  # this cycle's surprises come back in the next
        surprises = np.pad(noise - fade(0.3 * noise, 0.7), (short, -size % short)).reshape(-1, short)
        noise += dice.between(0.2, 0.7) * fade(surprises.T, dice.between(0.3, 0.95)).T.ravel()[:size]
    return noise


def _link(dice, lowest):
    """A function from standard scores to expected values, and one that draws values about those, or None."""
    kind = dice.pick({"signed": 12, "positive": 27, "power": 41, "counts": 14, "censored": 2.5, "share": 3.5})
    if kind in ("signed", "positive"):
        offset = dice.normal() if kind == "signed" else dice.log_between(0.3, 100) - min(lowest, 0)
        floor = 0 if kind == "positive" and dice.chance(0.7) else -np.inf
        return lambda x: np.maximum(x + offset, floor), None
    if kind == "power":
        return box_cox(dice.between(0, 0.5) if dice.chance(0.5) else 0, dice.log_between(0.05, 1.2)), None
    if kind == "counts":  # from a sale a month to hundreds a step
        rate, spread = dice.log_between(0.05, 200), dice.log_between(0.05, 1.2)
        return lambda x: rate * np.exp(np.minimum(spread * x, 4)), counts(dice)
    if kind == "censored":
        offset, power = dice.between(-0.8, 1.5), dice.between(1, 2)
        return lambda x: np.maximum(x + offset, 0) ** power, None
    steepness, middle, top = dice.log_between(0.5, 3), dice.normal(0, 1.5), dice.between(1, 1.3)
    return lambda x: np.minimum(top * expit(steepness * x + middle), 1), None


def box_cox(power, spread=1.0):
    """The inverse of a Box-Cox transform: at 0 effects multiply, and at 1 they add."""
    if power == 0:
        return lambda x: np.exp(np.clip(spread * x, -12, 9))
    return lambda x: np.maximum(1 + power * np.minimum(spread * x, 30), 0.02) ** (1 / power)


def counts(dice, overdispersed=0.6, most_dispersion=1.5):
    """Poisson or negative binomial draws."""
    dispersion = dice.maybe(overdispersed, most_dispersion / 50, most_dispersion)

    def observe(expected):
        if dispersion:
            expected = expected * dice.arrays.gamma(1 / dispersion, dispersion, len(expected))
        return dice.arrays.poisson(np.clip(expected, 0, 1e12)).astype(float)

    return observe
