"""Series that people make: economies, sales, prices, attention, crowds and epidemics. Most are built as logarithms."""

import numpy as np
from scipy.special import expit

from training.simulator import movements, seasons
from training.simulator.dice import fade, resonate, standard
from training.simulator.general import box_cox, counts
from training.simulator.process import Process


def economy(dice, setting):
    """Output, turnover, prices or population: growth that persists, recessions, and a steady season."""
    size, year = setting.size, setting.year
    unrest = dice.log_between(0.008, 0.2)  # the yearly spread of lasting changes
    wild, volatility = dice.maybe(0.7, 0.01, 0.12), movements.volatility(dice, size, setting.history)
    growth = dice.normal(0.03, 0.03) + unrest * dice.normal(0.2, 0.35)
    growth *= np.exp(-np.arange(size) / year * dice.maybe(0.5, 0.005, 0.06))  # fast growth slows
    growth += dice.wander(size, year * dice.log_between(0.7, 20), unrest * dice.maybe(0.8, 0.15, 1.5))
    if dice.chance(0.3):
        growth += unrest * dice.log_between(0.3, 2) * movements.regimes(dice, size, year * dice.log_between(2, 20))
    momentum = dice.between(0, 0.7) if dice.chance(0.35) else 0
    walk = fade(dice.shocks(size, wild, -dice.maybe(0.4, 0.1, 0.5)) * volatility, momentum) * (1 - momentum)
    rest = (growth / year + unrest * dice.log_between(0.25, 1.2) / year**0.5 * walk).cumsum()
    if dice.chance(0.35):  # the business cycle
        length = max(year * dice.between(3, 11), 4)
        cycle = resonate(dice.normals(size), length, memory=length * dice.log_between(0.2, 1))
        rest += unrest * dice.log_between(0.3, 2) * standard(cycle)
    if dice.chance(0.25):  # recessions come fast and heal slowly
        slumps = movements.bursts(dice, size, size / year / 9, year * dice.log_between(1, 8), rise=1.5 / year**0.7)
        rest -= unrest * dice.log_between(1, 4) * slumps
    noise = min(unrest * dice.maybe(0.85 if year > 2 else 0.5, 0.08, 3.5), 0.4)
    rest += noise * fade(dice.shocks(size, wild, dice.maybe(0.3, 0.1, 0.6)) * volatility, dice.between(-0.15, 0.5))
    unit = noise + unrest / year**0.5
    if dice.chance(0.4):
        rest += unit * movements.events(dice, size, setting.history)

    season = np.zeros(size)
    if setting.calendar.short and dice.chance(0.72):
        strength = min(unit * dice.log_between(0.4, 10), 0.8)
        season += strength * seasons.season(dice, size, setting.calendar.short, restless=0.6)
        if round(year) == 12 and dice.chance(0.4):
            season += min(dice.between(0.1, 1), 30 * unit) * seasons.working_days(dice, size)
    link = box_cox(dice.pick({0: 5, 0.5: 3, 1: 2}))
    return Process(season, rest - rest[setting.history // 2], link, unit)


def steady_counts(dice, setting):
    """Patients, offences or orders: mostly noise, about a level that moves slowly and sometimes steps."""
    size, history = setting.size, setting.history
    rate = dice.log_between(3, 3000)
    noise = rate**-0.5 + 0.03
    rest = noise * dice.log_between(0.04, 0.6) * dice.shocks(size, wild=0.03).cumsum() / max(history / 100, 1) ** 0.5
    rest += dice.wander(size, dice.log_between(1, 20), noise * dice.maybe(0.5, 0.2, 1.2))
    rest += dice.maybe(0.5, 0.05, 0.6) * movements.trend(dice, size, history)
    rest += noise * movements.events(dice, size, history)
    season = np.zeros(size)
    for period in filter(None, setting.calendar[:2]):
        season += noise * dice.maybe(0.7, 0.2, 3) * seasons.season(dice, size, period, restless=0.5)
    return Process(season, rest + np.log(rate), box_cox(0), noise, counts(dice, 0.8, 0.1))


def sparse_demand(dice, setting):
    """Spare parts and slow sellers: rare orders of uneven size, for things that come into use and go out of it."""
    size, history = setting.size, setting.history
    rest = dice.wander(size, history * dice.log_between(0.08, 2), dice.maybe(0.85, 0.15, 1.2))
    rest += dice.maybe(0.5, 0.2, 2) * dice.sign(0.35) * (np.arange(size) / history - 0.5).clip(max=2)
    season = np.zeros(size)
    for period in filter(None, setting.calendar[:2]):
        season += dice.maybe(0.3, 0.1, 1) * seasons.season(dice, size, period, restless=0.3)
    orders, lump = counts(dice, 0.6, 2), dice.maybe(0.4, 1.2, 50)

    def observe(expected):
        if not lump:
            return orders(expected)
        return np.round(dice.arrays.gamma(2 * orders(expected / lump), lump / 2))

    return Process(season, rest + np.log(dice.log_between(0.04, 3) * max(lump, 1)), box_cox(0), 0.3, observe)


def shelf(dice, setting):
    """Sales of one product in one shop: noisy, and multiplied by offers whether or not anyone has a record of them."""
    size = setting.size
    noise = dice.log_between(0.08, 0.45)
    rest = noise * fade(dice.shocks(size, wild=0.04, skew=0.3), dice.between(0, 0.4))
    rest += dice.wander(size, dice.log_between(5, 200), dice.log_between(0.05, 0.4))
    season = np.zeros(size)
    for period in filter(None, setting.calendar[:2]):
        season += dice.maybe(0.5, 0.03, 0.3) * seasons.season(dice, size, period, restless=0.5)
    on_offer = dice.wander(size, dice.log_between(0.2, 2)) > dice.between(0.2, 1.5)
    offers = on_offer * dice.log_between(0.4, 2) * np.exp(0.4 * dice.normals(size))
    offers += dice.log_between(0.03, 0.3) * movements.regimes(dice, size, dice.log_between(2, 20))  # the usual price
    return Process(season, rest + np.log(dice.log_between(5, 500)), box_cox(0), noise, counts(dice, 0), offers)


def price(dice, setting):
    """A traded price: a random walk with calm and wild times, whose past slope says nothing."""
    size = setting.size
    stride = dice.log_between(0.002, 0.03) * min(setting.step_days, 30) ** 0.4
    if dice.chance(0.25):
        steps = dice.normals(size)
    else:
        steps = dice.shocks(size, dice.maybe(0.8, 0.005, 0.06), -dice.between(0, 0.2))
        turmoil = dice.wander(size, dice.log_between(10, 150), dice.log_between(0.1, 0.5))
        steps *= np.exp(turmoil + dice.between(0, 0.08) * fade(-steps, 0.9))  # falls bring wild times
    rest = stride * (steps + dice.normal(0.02, 0.02)).cumsum()
    return Process(np.zeros(size), rest, box_cox(dice.pick({0: 3, 1: 1})), stride)


def life_cycle(dice, setting):
    """A launch that grows from nothing, levels off, and may be replaced."""
    size, history = setting.size, setting.history
    age = np.arange(1, size + 1) / history
    if dice.chance(0.5):
        level = age ** dice.log_between(0.4, 2) / (1 + age * dice.maybe(0.5, 0.1, 3))
    else:
        level = expit((age - dice.between(0.1, 1.3)) * dice.log_between(3, 20))
    if dice.chance(0.35):
        level = level * (0.002 + expit((dice.between(0.4, 1.6) - age) * dice.log_between(2, 30)))
    noise = dice.log_between(0.004, 0.25)
    rest = np.log(level + 1e-4) + noise * dice.shocks(size, wild=0.02)
    rest += noise * dice.log_between(0.1, 1) * dice.normals(size).cumsum() / max(history / 50, 1) ** 0.5
    season = np.zeros(size)
    if setting.calendar.short:
        season += dice.maybe(0.5, 0.03, 0.4) * seasons.season(dice, size, setting.calendar.short, restless=0.5)
    return Process(season, rest, box_cox(0), noise)


def daily_life(dice, setting):
    """Visits, sales, journeys or page views by the day: a week, a year, holidays, and bursts of attention."""
    size, short = setting.size, setting.calendar.short
    week = short if short in (5, 6) else 7
    noise = dice.log_between(0.02, 0.3)
    strength = min(noise * dice.maybe(0.9, 0.3, 8), 0.9)
    pattern, day_off = seasons.weekdays(dice, size, week)
    if dice.chance(0.65):
        off = seasons.holidays(dice, size, week)
        pattern = np.where(off, day_off * dice.between(0.6, 1.6) + dice.normal(-0.3, 0.6), pattern)
    season = strength * pattern
    year = 365.25 * week / 7
    if dice.chance(0.7):
        season += min(noise * dice.log_between(0.3, 4), 0.6) * seasons.season(dice, size, year, restless=0.6)
    if dice.chance(0.4):  # a rush or a lull, at the same time each year
        distance = (np.arange(size) + dice.uniform() * year) % year - year / 2
        around = np.exp(-np.abs(distance) / np.where(distance < 0, dice.log_between(1, 20), dice.log_between(1, 8)))
        season += min(noise * dice.log_between(2, 12), 1.5) * dice.sign(0.4) * around
    if dice.chance(0.15):  # pay days
        season += noise * dice.log_between(0.4, 3) * seasons.season(dice, size, year / 12, restless=0.3)

    wild, volatility = dice.maybe(0.8, 0.005, 0.06), movements.volatility(dice, size, setting.history)
    rest = noise * fade(dice.shocks(size, wild, dice.between(-0.4, 0.6)) * volatility, dice.between(0, 0.7))
    rest += dice.wander(size, dice.log_between(4, 120), noise * dice.maybe(0.8, 0.3, 2.5))
    rest += noise * dice.maybe(0.7, 0.02, 0.25) * dice.shocks(size, wild=0.02).cumsum()
    rest += dice.normal(0.03, 0.15) * dice.chance(0.6) * np.arange(size) / year
    if dice.chance(0.35):  # news: a leap that fades quickly, then slowly
        expected, memory = size / dice.log_between(20, 400), dice.log_between(0.7, 5)
        news = movements.bursts(dice, size, expected, memory) ** 2
        rest += np.log1p(dice.log_between(0.2, 4) * (news + dice.log_between(0.003, 0.06) * fade(news, 0.95)))
    if dice.chance(0.5):
        rest += noise * movements.events(dice, size, setting.history)
    rest -= rest[setting.history // 2]
    if dice.chance(0.3):
        return Process(season, rest + np.log(dice.log_between(5, 1000)), box_cox(0), noise, counts(dice, 0))
    return Process(season, rest, box_cox(dice.pick({0: 3, 0.5: 1, 1: 1})), noise)


def crowds(dice, setting):
    """Traffic, calls or electric load within the day: rush hours, days off, and weather that lasts for days."""
    size, day = setting.size, round(setting.calendar.short)
    week = round(setting.calendar.long / day) or 7
    date, hour = np.divmod(np.arange(size) + dice.whole(0, week * day), day)
    days = date[-1] + 1
    base = dice.log_between(0.004, 0.15) if dice.chance(0.45) else dice.log_between(0.3, 4)  # what goes on at night
    season = np.log(base + _rhythm(dice, day, days, week)[date, hour]) - np.log(base + 0.5)
    season = np.roll(season, dice.whole(0, day))
    swing = min(season.std(), 0.6)

    noise = swing * dice.log_between(0.04, 0.45)
    busy = expit(2 * standard(season))
    calm = np.exp(dice.drift(size, day * dice.log_between(1, 20), dice.maybe(0.7, 0.1, 0.6)))
    rest = dice.drift(size, day * dice.log_between(0.3, 4), noise * dice.log_between(0.4, 1.6)) * calm
    rest *= 1 + dice.between(-0.5, 2) * (busy - 0.3)
    rest += dice.drift(size, day * dice.log_between(0.05, 0.4), noise * dice.log_between(0.15, 0.9)) * calm
    rest += dice.drift(size, day * dice.log_between(8, 120), noise * dice.log_between(0.3, 3))
    rest += noise * dice.log_between(0.02, 0.7) * dice.shocks(size, dice.maybe(0.6, 0.003, 0.04))
    for _ in range(2):  # the shape of the day follows the weather and the daylight
        change = dice.drift(size, day * dice.log_between(1.5, 80), noise * dice.maybe(0.8, 0.2, 1.2))
        rest += change * seasons.shape(dice, day)[hour]
    if dice.chance(0.45):  # showers empty the streets, and matches fill them
        shocks = movements.bursts(dice, size, days / dice.log_between(2, 20), day * dice.log_between(0.03, 0.3), 0.6)
        rest += noise * dice.log_between(1, 6) * dice.sign(0.4) * shocks
    if dice.chance(0.25):
        rest += noise * movements.events(dice, size, setting.history)
    if base < 0.2 and dice.chance(0.7):
        return Process(season, rest + np.log(dice.log_between(5, 2000)), box_cox(0), noise, counts(dice, 0.6, 0.08))
    return Process(season, rest, box_cox(0), noise)


def _rhythm(dice, phases, days, open_days):
    """(days, phases): how busy each day is. Each weekday has its quirks, and a holiday is like a Sunday."""
    working, off = seasons.daily_rhythm(dice, phases)
    off = off * dice.log_between(0.15, 1.4) if dice.chance(0.85) else working
    saturday = dice.between(0, 0.4)
    week = np.stack([*[working] * 5, (saturday * working + (1 - saturday) * off) * dice.between(1, 1.3), off])
    late = np.linspace(0, 1, phases) ** 4
    week[4] += dice.between(0, 1) * late * (week[5] - week[4])  # Friday night belongs to the weekend
    week[4:6] *= 1 + dice.maybe(0.5, 0.1, 1.5) * late
    quirk = dice.log_between(0.01, 0.12)
    week *= np.exp(quirk * (dice.normals((7, 1)) + dice.normals((7, 1)) * seasons.shape(dice, phases)))
    week *= np.exp(dice.maybe(0.5, 0.01, 0.12) * dice.normals(phases))
    weekday = np.arange(days) % open_days
    if dice.chance(0.75):
        weekday[seasons.holidays(dice, days, open_days)] = 6
    return week[weekday]


def epidemic(dice, setting):
    """Waves that grow and fade exponentially, mostly once a year, never at quite the same time or height."""
    size, year = setting.size, setting.year
    time = np.arange(size) / year
    gap, lateness = (1, dice.log_between(0.02, 0.12)) if dice.chance(0.75) else (dice.log_between(0.3, 1.5), 0.2)
    peaks = gap * (np.arange(-1, time[-1] / gap + 1) + dice.uniform())
    if dice.chance(0.6):  # a second strain
        peaks = np.concatenate([peaks, peaks + dice.between(0.08, 0.25)])
    peaks = peaks + lateness * dice.normals(len(peaks))
    heights = np.exp(dice.between(0.25, 0.9) * dice.normals(len(peaks)))
    onset = dice.log_between(0.02, 0.07) * np.exp(0.25 * dice.normals(len(peaks)))
    decline = onset * dice.between(1, 2.2)
    distance = time[:, None] - peaks
    waves = (heights * expit(distance / onset) * expit(-distance / decline)).sum(1)
    noise = dice.log_between(0.02, 0.15)
    rest = np.log(4 * waves + dice.log_between(0.004, 0.3)) + noise * dice.normals(size)
    rest += dice.drift(size, year * dice.log_between(0.04, 0.4), dice.log_between(0.08, 0.4))
    season = np.zeros(size)
    if setting.calendar.short == 7:  # fewer reports at weekends
        season += dice.maybe(0.7, 0.03, 0.4) * seasons.weekdays(dice, size, 7)[0]
    return Process(season, rest + np.log(dice.log_between(20, 5000)), box_cox(0), noise, counts(dice, 0))
