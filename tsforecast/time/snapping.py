"""Find the grid behind stamps that are a little off it, such as a sensor's or a weekly report's around a holiday."""

from collections.abc import Iterator

import numpy as np

from tsforecast.support.arrays import Ints, spread
from tsforecast.time.steps import Fixed, Rule

NEAR = 0.2  # of a step: a stamp this close to the grid is plainly on it
_NEAR_SHARE = 0.75  # of the stamps must be that close; of random ones, 40% are
_FARTHEST = 0.45  # of a step; half way between two steps, a stamp belongs to neither
_ROUNDING = 0.05  # of a step: stamps that all run this late are still meant for the round time
_SAMPLED_STAMPS = 2_000
# The round lengths of time that clocks are set to: a week, a day, an hour, 15 minutes, and so on, in milliseconds.
_ROUND_LENGTHS = (604_800_000, 86_400_000, 3_600_000, 900_000, 300_000, 60_000, 10_000, 1_000, 100, 10, 1)
_MILLISECONDS_A_DAY = 86_400_000


def round_rules(step: float, day: int) -> Iterator[Rule]:
    """Fixed steps close to a typical one, roundest first."""
    sizes = (round(step / length) * length for length in _round_lengths(day))
    yield from (Fixed(size, day) for size in dict.fromkeys(sizes) if abs(size - step) <= _ROUNDING * step)


def likely_phase(rule: Rule, stamps: Ints) -> Ints:
    """The roundest phase among those around which the stamps gather, as an array of one."""
    stamps = stamps[spread(len(stamps), _SAMPLED_STAMPS)]
    first = np.zeros(1, np.int64)
    # Measured from a stamp's own phase, the offsets of the others do not wrap round, unless that stamp is a stray.
    trials = (rule.phases(stamps[[row]], first) for row in spread(len(stamps), 7))
    offsets = min((offsets_from(rule, stamps, phase) for phase in trials), key=lambda each: np.abs(each).mean())
    middle = np.argsort(offsets)[len(offsets) // 2]
    scatter = np.quantile(np.abs(offsets - offsets[middle]), _NEAR_SHARE)
    centre, leeway = int(stamps[middle]), max(scatter, _ROUNDING) * rule.days * rule.day
    rounded = ((centre + length // 2) // length * length for length in _round_lengths(rule.day) if length <= rule.day)
    roundest = next((stamp for stamp in rounded if abs(stamp - centre) <= leeway), centre)
    return rule.phases(np.array([roundest]), first)


def offsets_from(rule: Rule, stamps: Ints, phase: Ints) -> np.ndarray:
    """How far each stamp lies after its nearest time on the grid, in steps."""
    return (stamps - rule.stamps(rule.nearest_slots(stamps, phase), phase)) / (rule.days * rule.day)


def are_close(offsets: np.ndarray, grid_is_known: bool) -> bool:
    """Whether stamps with these offsets can be snapped. A grid that is only a guess needs more evidence."""
    distances = np.abs(offsets)
    return bool(distances.max() <= _FARTHEST and (grid_is_known or np.mean(distances <= NEAR) >= _NEAR_SHARE))


def _round_lengths(day: int) -> list[int]:
    return [stamps for length in _ROUND_LENGTHS if (stamps := length * day // _MILLISECONDS_A_DAY)]
