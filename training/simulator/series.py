"""Put a series together: its kind, its drivers, what befalls it, and the guide that a regression would give."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from training.simulator import movements, nature, recording, society
from training.simulator.dice import fade
from training.simulator.general import general

# How common each kind of series is, by the length of a step in days.
_KINDS = {
    0.99: {
        general: 32,
        society.crowds: 36,
        nature.machine: 13,
        nature.temperature: 8,
        nature.renewable_power: 6,
        nature.rain: 1,
        society.price: 2,
        society.sparse_demand: 2,
    },
    6: {
        general: 27,
        society.daily_life: 38,
        society.price: 6,
        society.sparse_demand: 5,
        society.steady_counts: 3,
        society.epidemic: 2,
        society.shelf: 2,
        society.life_cycle: 2,
        nature.temperature: 9,
        nature.rain: 3,
        nature.renewable_power: 2,
        nature.machine: 3,
    },
    20: {
        general: 38,
        society.economy: 27,
        society.steady_counts: 8,
        society.epidemic: 9,
        society.shelf: 4,
        society.sparse_demand: 5,
        society.price: 6,
        society.life_cycle: 3,
        nature.temperature: 3,
        nature.rain: 1,
    },
    np.inf: {
        general: 36,
        society.economy: 42,
        society.steady_counts: 6,
        society.sparse_demand: 5,
        society.price: 3,
        society.life_cycle: 3.5,
        nature.wildlife: 2,
        nature.temperature: 2,
        nature.rain: 0.5,
    },
}
# Kinds that come with covariates more often than others do, by whether the steps are within the day.
_GUIDED_KINDS = {True: {nature.renewable_power: 18}, False: {society.shelf: 25}}


@dataclass
class Series:
    values: np.ndarray  # with no gaps
    missing: np.ndarray  # the steps to hide from the history
    guide: Callable | None  # from the length of a history, to an estimate of every step


def simulate(dice, setting, is_guided=False):
    shares = next(shares for longest, shares in _KINDS.items() if setting.step_days <= longest)
    if setting.calendar.short == 5 and dice.chance(0.5):  # most data kept on working days are prices
        shares = {society.price: 1}
    if is_guided:
        shares = shares | _GUIDED_KINDS[setting.step_days < 1]
    if setting.step_days < 7 and setting.calendar.short not in (0, 5, 7, round(setting.day)):
        shares = {general: 1}  # the other kinds follow the calendar, and this period does not
    process = dice.pick(shares)(dice, setting)
    effect = np.zeros(setting.size)
    if process.drivers is not None:
        effect = process.drivers
    elif is_guided and dice.chance(0.88):
        effect = movements.drivers(dice, setting, process.season) * process.effect * dice.log_between(0.4, 5)
        effect = effect.clip(-4, 4)
    # Covariates may turn out not to matter, and their effect is never quite steady.
    true_effect = effect * dice.chance(0.92)
    if effect.any():
        true_effect *= np.exp(dice.wander(setting.size, dice.log_between(1, 200), dice.log_between(0.03, 0.4)))

    values = process.link(process.season + process.rest + true_effect)
    is_open, is_meter = np.ones(setting.size, bool), False
    if values.min() >= 0:
        is_open = ~recording.closures(dice, setting, is_guided)
        values = values * is_open * recording.upheavals(dice, setting)
        if dice.chance(0.03):  # padded with zeros before its launch
            values = np.concatenate([np.zeros(int(dice.uniform() * 0.85 * setting.history)), values])[: setting.size]
            is_guided = False
        is_meter = not is_guided and dice.chance(0.02)
    if process.observe:
        values = process.observe(values)
    values = values.cumsum() if is_meter else recording.record(dice, setting, values)
    guide = _guide(dice, setting, process, effect, true_effect, is_open) if is_guided else None
    return Series(values, recording.gaps(dice, setting), guide)


def _guide(dice, setting, process, effect, true_effect, is_open):
    """What a cross-fitted regression on covariates and the calendar, or a sibling's season, would estimate."""
    size, span = setting.size, setting.calendar.span
    explained = effect * dice.between(0.7, 1.1) + process.season * dice.chance(0.88) * dice.between(0.8, 1.03)
    unexplained = process.season + process.rest + true_effect - explained
    noise = np.abs(process.rest[span:] - process.rest[:-span]).mean() if size > span else 0
    error = dice.log_between(0.01, 0.25) * explained.std() + dice.log_between(0.03, 0.5) * noise
    errors = dice.wander(size, dice.log_between(0.3, 3 * span), error)
    worse_ahead = dice.log_between(1, 2.5) if dice.chance(0.4) else 1
    level_kind = dice.pick({"mean": 4, "follows": 3, "interpolates": 3})
    keep = np.exp(-1 / dice.log_between(span, span + setting.history / 4))
    share = dice.between(0.1, 1) if dice.chance(0.5) else 1

    def guide(length):
        known = unexplained[:length]
        level = np.full(size, known[int((1 - share) * length) :].mean())
        if level_kind != "mean" and length > 2 * span:
            start = known[: 2 * span].mean()
            smooth = start + fade((1 - keep) * (known - start), keep)
            level[:span], level[span:length], level[length:] = start, smooth[:-span], smooth[-1]
            if level_kind == "interpolates":  # trees that know the date learn each block's level from both sides
                later = smooth[-1] + fade((1 - keep) * (known[::-1] - smooth[-1]), keep)[::-1]
                level[: length - span] = (level[: length - span] + later[span:]) / 2
        return process.link(explained + level + errors * np.where(np.arange(size) < length, 1, worse_ahead)) * is_open

    return guide
