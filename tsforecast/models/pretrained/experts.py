"""Experts: simple estimates of what moves a series around its level, at every step, each with its record.

A small network is slow to find a season by itself, and quick to learn which of several estimates to believe.
"""

from typing import NamedTuple

import numpy as np

from tsforecast.models.pretrained import rows
from tsforecast.models.pretrained.layout import Calendar, Singles
from tsforecast.models.pretrained.seasonal import KINDS, MEDIUM, STEADY, Cycles, seasonal_components
from tsforecast.support.arrays import Bools

# The experts' places: no season at all, the kinds of each season, and three readings of the guide.
_SHORT, _LONG, _GUIDE = 1, 1 + KINDS, 1 + 2 * KINDS
EXPERTS = _GUIDE + 3
ERRORS = 3  # over one step, over a few, and from one level to a later one


class Experts(NamedTuple):
    """The experts that any of the series has."""

    places: np.ndarray  # (experts,)
    exist: Bools  # (series, experts)
    components: Singles  # (series, experts, window + horizon)
    has_seasons: Bools  # (series, 2): whether the history holds a cycle of each period
    medians: Singles  # (4, series, horizon): forecasts by each season's medians, with and without the level, or NaN


def consult(
    values: Singles, zero: Singles, guide: Singles | None, calendar: Calendar, window: int, horizon: int
) -> Experts:
    """`values` are (series, steps) and `guide` reaches a horizon further. `zero` is NaN where values may cross it."""
    count, length = values.shape
    lengths = length - (~np.isnan(values)).argmax(1)
    places, exist = [0], [np.ones((count, 1), bool)]
    components = [np.zeros((count, 1, window + horizon), np.float32)]
    medians = np.full((2, 2, count, horizon), np.nan, np.float32)

    has_seasons = np.column_stack([(lengths + 0.5 >= period) & (period > 0) for period in calendar[:2]])
    shorter = None
    for season, (first, period) in enumerate([(_SHORT, calendar.short), (_LONG, calendar.long)]):
        if not has_seasons[:, season].any():
            continue
        level = rows.centred_mean(values, round(period))
        departures = values - level
        heights = np.where(np.isnan(zero), 1, np.maximum(level - zero, 1e-3))
        if shorter is not None:
            departures -= shorter[:, :length]
        cycles = Cycles(period, length, window, horizon)
        estimates = seasonal_components(departures, heights, cycles, window)
        medians[season] = level[:, -1:] + cycles.future_median(departures), cycles.future_median(values)
        if shorter is not None:
            estimates += shorter[:, None, -(window + horizon) :]
            medians[season, 0] += shorter[:, length:]
        elif calendar.long and not calendar.is_nested:
            # A year of days says nothing of weekdays, so it is estimated on what the week leaves.
            shorter = _steady_season(departures, period, length, horizon)
            shorter[:, -(window + horizon) :] = estimates[:, STEADY]
        places += range(first, first + KINDS)
        exist.append(np.repeat(has_seasons[:, season, None], KINDS, 1))
        components.append(estimates)

    if guide is not None:
        has_guide = ~np.isnan(guide[:, length - 1 : length])
        places += range(_GUIDE, EXPERTS)
        exist.append(np.repeat(has_guide, EXPERTS - _GUIDE, 1))
        components.append(_guide_components(values, zero, guide, calendar, window))
    stacked = np.concatenate(components, axis=1)
    return Experts(np.array(places), np.hstack(exist), stacked, has_seasons, np.concatenate(medians))


def _steady_season(departures: Singles, period: float, length: int, horizon: int) -> Singles:
    """(series, length + horizon): the mean season of the whole history."""
    cycles = Cycles(period, length, length, horizon)
    profile = rows.mean(cycles.fold(departures))
    return cycles.unfold(np.repeat(profile[..., None], cycles.count + 1, 2))


def _guide_components(values: Singles, zero: Singles, guide: Singles, calendar: Calendar, window: int) -> Singles:
    """The guide as given, scaled by its ratio to the values nearby, and corrected by the season of its misses."""
    length, horizon = values.shape[1], guide.shape[1] - values.shape[1]
    guide = rows.zero_filled(rows.forward_filled(guide))
    given = guide[:, -(window + horizon) :]

    floor, width = rows.zero_filled(zero), max(2 * calendar.span, 12)
    seen = ~np.isnan(values)
    actual, expected = (np.where(seen, part - floor, 0) for part in (values, guide[:, :length]))
    slack = 0.1 * rows.mean(np.abs(values - floor))[:, None] + 1e-3  # holds the ratio at 1 where both are near zero
    ratio = (rows.trailing_sums(actual, width) + slack) / (np.abs(rows.trailing_sums(expected, width)) + slack)
    ratio = np.where(np.isnan(zero), 1, ratio.clip(0.1, 10))
    ratio_before = np.pad(ratio, ((0, 0), (1, 0)), constant_values=1)
    scaled = floor + ratio_before[:, length + np.arange(-window, horizon).clip(max=0)] * (given - floor)

    corrected = given
    if calendar.short:
        misses = values - guide[:, :length]
        cycles = Cycles(calendar.short, length, window, horizon)
        folded = cycles.fold(misses - rows.centred_mean(misses, round(calendar.short)))
        weights = (~np.isnan(folded)).astype(np.float32)
        corrected = given + cycles.unfold(cycles.average(rows.zero_filled(folded), weights, MEDIUM))
    return np.stack([given, scaled, corrected], axis=1)


def records(adjusted: Singles, seen: Bools, calendar: Calendar) -> Singles:
    """(series, experts, ERRORS): the logarithms of each expert's errors over those of the first.

    `adjusted` (series, experts, window) is the values less each expert's component, and 0 where none is `seen`. An
    expert's error is how much that still changes, which no error in the level affects.
    """
    window = seen.shape[1]
    memory = max(5 * calendar.span, 2 * calendar.long, 48)
    weights = rows.recency(window, memory)

    def error(values: Singles, present: Bools, weights: Singles, lag: int) -> Singles:
        pairs = (present[:, lag:] & present[:, :-lag]) * weights[lag:]
        changes = np.abs(values[..., lag:] - values[..., :-lag])
        total = (changes @ pairs[..., None])[..., 0]
        # With few pairs, or none of any size, no expert is better than another.
        slack = total[:, :1] * (0.005 + 1 / (pairs.sum(1, keepdims=True) + 1)) + 1e-3
        return np.log((total + slack) / (total[:, :1] + slack))

    few_steps = max(round(0.4 * calendar.span), 2)
    block = calendar.span if calendar.long else 2
    padding = -window % block
    sums = np.pad(adjusted, ((0, 0), (0, 0), (padding, 0))).reshape(*adjusted.shape[:2], -1, block)
    counts = np.pad(seen, ((0, 0), (padding, 0))).reshape(len(seen), -1, block).sum(2, dtype=np.float32)
    levels = sums @ np.ones(block, np.float32) / np.maximum(counts, 1)[:, None]
    blocks_apart = max(round((calendar.long or calendar.span) / block / 7), 1)
    errors = [
        error(adjusted, seen, weights, 1),
        error(adjusted, seen, weights, few_steps),
        error(levels, 2 * counts > block, rows.recency(counts.shape[1], memory / block), blocks_apart),
    ]
    return np.stack(errors, axis=2)
