"""Training examples: simulated histories as the network sees them, and what followed."""

from typing import NamedTuple

import numpy as np

from training.simulator import Setting, simulate
from tsforecast.models.pretrained.inputs import describe
from tsforecast.models.pretrained.layout import FUTURE, PAST, REACH, Calendar

YEARLY, HALF_YEARLY = Calendar(0, 0, 365.25), Calendar(2, 0, 182.6)
QUARTERLY, MONTHLY, WEEKLY = Calendar(4, 0, 91.3), Calendar(12, 0, 30.44), Calendar(52.18, 0, 7)
DAILY, WORKING_DAYS = Calendar(7, 365.25, 1), Calendar(5, 260.89, 1)
UNDATED = Calendar()


def any_period(dice, longest):
    """No dates, and one or two periods that the user gave or that were found in the data."""
    short = dice.pick({4: 2, 7: 2, 12: 3, 24: 2, round(dice.log_between(2, longest / 4)): 8})
    return Calendar(short, short * dice.pick({0: 12, 7: 2, dice.whole(2, 12): 1, dice.between(3, 50): 1}))


def any_hours(dice, longest):
    return Calendar(steps := dice.whole(2, 16), steps * dice.whole(5, 7), 1 / steps)


def any_days(dice, longest):
    return Calendar(365.25 / (days := dice.log_between(2, 60)), 0, days)


def within_day(steps):
    return Calendar(steps, 7 * steps if steps < 1000 else 0, 1 / steps)


class Stream(NamedTuple):
    """Examples of one size, which can share a batch. A source is (calendar, shortest, longest history): its share."""

    past: int
    horizon: int
    chunk: int  # examples made at a time, which share a calendar
    sources: dict


STREAMS = (
    Stream(128, 32, 192, {
        (YEARLY, 10, 70): 17, (YEARLY, 40, 128): 3, (YEARLY, 1, 12): 1.5, (HALF_YEARLY, 6, 80): 0.5,
        (QUARTERLY, 16, 128): 15, (QUARTERLY, 1, 16): 1, (MONTHLY, 36, 128): 29, (MONTHLY, 1, 40): 7,
        (any_days, 8, 128): 1, (WEEKLY, 50, 128): 6, (WEEKLY, 1, 60): 2, (DAILY, 20, 128): 5, (DAILY, 1, 24): 2,
        (WORKING_DAYS, 3, 128): 1, (within_day(24), 3, 128): 1.5, (UNDATED, 15, 128): 6, (UNDATED, 1, 15): 1,
        (any_period, 8, 128): 2,
    }),
    Stream(PAST, 64, 64, {
        (YEARLY, 100, 400): 1, (QUARTERLY, 110, 320): 4, (MONTHLY, 120, 220): 12, (MONTHLY, 180, 800): 16,
        (WEEKLY, 100, 400): 9, (WEEKLY, 300, 2600): 7, (DAILY, 128, 800): 11, (DAILY, 700, REACH): 13,
        (WORKING_DAYS, 128, 3000): 4, (within_day(24), 150, 1200): 6, (within_day(24), 1000, REACH): 6,
        (within_day(288), 300, REACH): 2, (any_days, 128, 1000): 1, (UNDATED, 128, 1500): 4, (any_period, 128, 1500): 3,
    }),
    Stream(PAST, FUTURE, 48, {
        (within_day(24), 50, 1200): 14, (within_day(24), 1000, REACH): 22, (within_day(48), 200, REACH): 7,
        (within_day(96), 300, REACH): 7, (within_day(144), 300, REACH): 3, (within_day(288), 500, REACH): 6,
        (within_day(1440), 300, REACH): 2, (any_hours, 100, 2500): 4, (DAILY, 3, 400): 4, (DAILY, 380, 1200): 9,
        (DAILY, 1000, REACH): 6, (WORKING_DAYS, 200, 3000): 4, (WEEKLY, 20, 1000): 4, (MONTHLY, 5, 600): 3,
        (UNDATED, 3, 1500): 4, (any_period, 100, 2500): 2,
    }),
)  # fmt: skip

_CUTS = 3  # histories cut from each simulated series, which costs more to make than to describe
_GUIDED = 0.3  # of the chunks


def histories(dice, calendar, count, shortest, longest, horizon, is_guided=False):
    """Histories (count, steps) that end together, their guides or None, and what followed (count, horizon)."""
    steps = _padded(longest)
    history, future = np.full((count, steps), np.nan), np.empty((count, horizon))
    guide = np.full((count, steps + horizon), np.nan) if is_guided else None
    row = 0
    while row < count:
        longest_cut = int(dice.log_between(shortest, longest + 1))
        step_days = calendar.step_days or dice.pick({365.25: 3, 30.44: 2, 7: 2, 1: 3})
        typical = max(longest_cut, 12)  # a very short history is the start of an ordinary series
        series = simulate(dice, Setting(calendar, step_days, typical + horizon, typical), is_guided)
        if not np.abs(series.values).max() < 1e15:
            continue
        for cut in range(min(_CUTS, count - row)):
            length = dice.whole(max(int(0.6 * longest_cut), 1), longest_cut) if cut else longest_cut
            history[row, -length:] = np.where(series.missing[:length], np.nan, series.values[:length])
            history[row, [-length, -1]] = series.values[[0, length - 1]]
            future[row] = series.values[length : length + horizon]
            if series.guide:
                guide[row, steps - length :] = series.guide(length)[: length + horizon]
            row += 1
    return history, guide, future


def _padded(length):
    return 128 if length <= 128 else max(length, PAST)


def make_chunk(dice, stream):
    """Arrays for `stream.chunk` examples: the four inputs, the targets, and the floor, all in the network's units."""
    calendar, shortest, longest = dice.pick(stream.sources)
    if callable(calendar):
        calendar = calendar(dice, longest)
    if longest > PAST:  # histories of like length waste less padding
        longest = int(dice.log_between(max(shortest, PAST), longest))
        shortest = shortest if longest < 1.3 * PAST else int(longest / 1.3)
    is_guided = dice.chance(_GUIDED if calendar.short > 4 else _GUIDED / 3)
    history, guide, future = histories(dice, calendar, stream.chunk, shortest, longest, stream.horizon, is_guided)
    if history.shape[1] < stream.past:
        padding = ((0, 0), (stream.past - history.shape[1], 0))
        history, guide = (
            part if part is None else np.pad(part, padding, constant_values=np.nan) for part in (history, guide)
        )

    inputs, baseline, unit = describe(history, guide, calendar, stream.horizon)
    targets = ((future - baseline) / unit).clip(-1e6, 1e6)
    # Where zero has been seen, and nothing less, forecasts are cut off at zero.
    is_floored = (history == 0).any(1) & ~(history < 0).any(1)
    floor = np.where(is_floored[:, None], -baseline / unit, -1e9)
    halves = (np.nan_to_num(part).astype(np.float16) for part in inputs)
    return *halves, np.maximum(targets, floor).astype(np.float32), floor.astype(np.float32)
