"""Run the shipped network on arrays of histories, for any horizon."""

from functools import cache
from importlib.resources import files

import numpy as np

from tsforecast.models.pretrained import rows
from tsforecast.models.pretrained.inputs import describe
from tsforecast.models.pretrained.layout import FUTURE, MEDIAN, REACH, Calendar, past_patches
from tsforecast.models.pretrained.network import Network
from tsforecast.support.arrays import Floats, finite_mean, ratio

_YEAR_DAYS = 365.25
_MANYFOLD = 20  # a ratio of highest to lowest value that a series moving by sums seldom has
_PLAIN_BLOCK = 8  # steps in a coarse one, where no season suggests a number


@cache
def shipped_network() -> Network:
    with files(__package__).joinpath("weights.npz").open("rb") as file, np.load(file) as weights:
        return Network({name: weights[name].astype(np.float32) for name in weights})


def reach(calendar: Calendar, horizon: int) -> int:
    """The most steps of history that a forecast reads."""
    return REACH if horizon <= FUTURE else REACH * _coarser(calendar)[0]


def forecast(history: Floats, guide: Floats | None, calendar: Calendar, horizon: int) -> tuple[Floats, Floats]:
    """Quantiles (series, horizon, QUANTILES) and means (series, horizon). The arguments are those of `describe`."""
    if horizon <= FUTURE:
        return _direct(history, guide, calendar, horizon)
    # The network's level and spread stop changing after FUTURE steps. A forecast of the means of blocks of steps,
    # which reaches further and may show a longer season, tells how they go on.
    block, coarse_calendar = _coarser(calendar)
    blocks = horizon // block + 2
    coarse_guide = None
    if guide is not None:
        guide = np.pad(guide, ((0, 0), (0, blocks * block - horizon)), constant_values=np.nan)
        coarse_guide = rows.forward_filled(_block_means(guide, block))
    quantiles, mean = _direct(history, guide, calendar, blocks * block)
    coarse = forecast(_block_means(history, block), coarse_guide, coarse_calendar, blocks)[0]
    _carry_on(quantiles, mean, coarse, is_positive=~(history < 0).any(1))
    return quantiles[:, :horizon], mean[:, :horizon]


def _direct(history: Floats, guide: Floats | None, calendar: Calendar, horizon: int) -> tuple[Floats, Floats]:
    steps = min(max(history.shape[1], sum(past_patches(history.shape[1]))), REACH)
    history = _last(history, steps)
    inputs, baseline, unit = describe(
        history, None if guide is None else _last(guide, steps + horizon), calendar, horizon
    )
    in_units, mean_in_units = shipped_network()(inputs)
    quantiles = baseline[..., None] + unit[..., None] * in_units
    mean = baseline + unit * mean_in_units

    # The network may favour a direction where nothing has ever moved; a user expects the same value again.
    last, lowest = history[:, -1:], np.nanmin(history, axis=1)
    if (is_constant := lowest == np.nanmax(history, axis=1)).any():
        quantiles[is_constant] += (last - quantiles[..., MEDIAN])[is_constant, :, None]
        quantiles[is_constant, :, MEDIAN] = mean[is_constant] = last[is_constant]
    _keep_to_zero(quantiles, mean, history)
    return quantiles, mean


def _keep_to_zero(quantiles: Floats, mean: Floats, history: Floats) -> None:
    """Change the forecasts of series that have come to zero, or close to it, and never crossed it."""
    lowest, highest = np.nanmin(history, axis=1), np.nanmax(history, axis=1)
    # The network was trained with these cut off at zero. It cannot hit zero exactly, so what is nearer to zero than
    # to any other value seen is zero, up to the median.
    if (touches := lowest == 0).any():
        least_sale = np.where(history[touches] > 0, history[touches], np.inf).min(axis=1)[:, None, None]
        cut = np.where(np.arange(quantiles.shape[2]) <= MEDIAN, least_sale / 2, 0)
        quantiles[touches] *= quantiles[touches] > cut
        mean[touches] = np.maximum(mean[touches], 0)
    # A series that has fallen so far without reaching zero moves by factors. Under half its low it only nears zero.
    if (nears := (lowest > 0) & (highest > _MANYFOLD * lowest)).any():
        for values in (quantiles, mean[..., None]):
            part, knee = values[nears], lowest[nears, None, None] / 2
            values[nears] = np.where(part < knee, knee / (2 - np.minimum(part / knee, 1)), part)


def _last(values: Floats, steps: int) -> Floats:
    padding = max(steps - values.shape[1], 0)
    return np.pad(values, ((0, 0), (padding, 0)), constant_values=np.nan) if padding else values[:, -steps:]


def _coarser(calendar: Calendar) -> tuple[int, Calendar]:
    """How many steps make a coarse one, and the coarse series' calendar: days from hours, and weeks from days."""
    block = round(calendar.short) or _PLAIN_BLOCK
    days = calendar.step_days
    if 0 < days < 1:
        week = calendar.long / block or 7
        return block, Calendar(week, week * _YEAR_DAYS / 7, 1)
    if days == 1:
        return block, Calendar(_YEAR_DAYS / 7, 0, 7)
    return block, Calendar(calendar.long / block if calendar.long >= 2 * block else 0, 0, min(days * block, _YEAR_DAYS))


def _block_means(values: Floats, block: int) -> Floats:
    return finite_mean(_last(values, -(-values.shape[1] // block) * block).reshape(len(values), -1, block), axis=2)


def _carry_on(quantiles: Floats, mean: Floats, coarse: Floats, is_positive: np.ndarray) -> None:
    """Change the steps past FUTURE, so that their level and spread move on as the `coarse` quantiles do."""
    blocks = coarse.shape[1]
    block = mean.shape[1] // blocks
    handover = slice(FUTURE // 2 // block, max(FUTURE // block, 1))
    position = ((np.arange(FUTURE, mean.shape[1]) + 0.5) / block - 0.5).clip(0, blocks - 1)
    before = np.minimum(position.astype(int), blocks - 2)

    def by_step(values: Floats) -> Floats:
        share = (position - before).reshape(-1, *[1] * (values.ndim - 2))
        return values[:, before] + share * (values[:, before + 1] - values[:, before])

    level = _block_means(mean, block)
    gap = coarse[..., MEDIAN] - level
    # Where the two disagree at the handover, the forecast passes smoothly to the coarse one.
    fading = np.exp(1 - np.arange(FUTURE, mean.shape[1]) / FUTURE)
    shift = by_step(gap) - fading * gap[:, handover].mean(1, keepdims=True)
    distances = coarse - coarse[..., MEDIAN, None]
    growth = by_step(np.maximum(distances**2 - (distances[:, handover] ** 2).max(1, keepdims=True), 0))

    # A series that is never negative changes in proportion, so that its nights and closed days stay empty.
    late, late_mean, level = quantiles[:, FUTURE:], mean[:, FUTURE:], by_step(level)
    is_scaled = is_positive[:, None] & (level > 0)
    factor = np.where(is_scaled, 1 + ratio(shift, level, 0.0), 1).clip(0)
    shift = np.where(is_scaled, 0, shift)
    share = np.where(is_scaled, ratio(late_mean, level, 1.0), 1)
    late[:] = late * factor[..., None] + shift[..., None]
    late_mean[:] = late_mean * factor + shift
    median = late[..., MEDIAN, None]
    sides = np.sign(np.arange(late.shape[2]) - MEDIAN)
    late[:] = np.sort(median + sides * np.sqrt((late - median) ** 2 + growth * share[..., None] ** 2), axis=2)
