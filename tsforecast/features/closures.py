"""Known flags that come with a target of zero, such as a shop's `open` column."""

from dataclasses import dataclass

import numpy as np

from tsforecast.core.panel import Panel
from tsforecast.support.arrays import Bools, Ints, ranges

_EXCEPTION_SHARE, _STEPS_FOR_EXCEPTION = 0.005, 20  # a flag or a value may be mistyped, but only in a long record
_LEAST_FLAG_SHARE = 0.99  # of a flag's values are 0 or 1
_MOST_CHANCE = 0.01  # that so many zeros came with the flag by luck, given how common they are without it


@dataclass(frozen=True, eq=False)
class Closures:
    """`closes` is (series, known covariates, 2): whether that covariate being 0, and being 1, means a zero."""

    closes: Bools

    @classmethod
    def of(cls, panel: Panel, common: Bools) -> Closures | None:
        """`common` comes from `common_closures`. It holds for a series until its own history shows otherwise."""
        counts = _counts(panel)
        closes = np.broadcast_to(common, (panel.n_series, *common.shape)).copy()
        closes[panel.series] = _is_shown(counts) | (common & _always_zero(counts))
        return cls(closes) if closes.any() else None

    def at(self, panel: Panel, series: Ints, cells: Ints) -> Bools:
        """Whether each series is closed in its cell."""
        closed = np.zeros(cells.shape, bool)
        for column, value in np.argwhere(self.closes.any(axis=0)):
            closed |= self.closes[series, column, value] & (
                panel.known.values[column].take(cells, mode="clip") == value
            )
        return closed


def common_closures(panel: Panel) -> Bools:
    """(known covariates, 2): the flags that came with zeros in at least half of the series that have met them."""
    counts = _counts(panel)
    has_met = counts[0] > 0
    agrees = has_met & _always_zero(counts)
    together = (counts * agrees.any(axis=2, keepdims=True)).sum(axis=1)
    return _is_shown(together) & (2 * agrees.sum(axis=0) >= has_met.sum(axis=0))


def _counts(panel: Panel) -> Ints:
    """(2, rows, known covariates, 2): the observations with each covariate at 0 and at 1, and the zeros among them."""
    counts = np.zeros((2, len(panel), len(panel.known.names), 2), np.int64)
    cells, firsts = ranges(panel.start, panel.lengths), np.cumsum(panel.lengths) - panel.lengths
    values = panel.values[cells]
    if (values == 0).any():
        for column, known in enumerate(panel.known.values):
            flags = known[cells]
            if np.mean((flags == 0) | (flags == 1) | np.isnan(flags)) < _LEAST_FLAG_SHARE:
                continue
            for value in (0, 1):
                is_set = (flags == value) & ~np.isnan(values)
                for kind, marks in enumerate((is_set, is_set & (values == 0))):
                    counts[kind, :, column, value] = np.add.reduceat(marks, firsts, dtype=np.int64)
    return counts


def _always_zero(counts: Ints) -> Bools:
    steps, zeros = counts
    return steps - zeros <= np.maximum(_EXCEPTION_SHARE * steps, steps >= _STEPS_FOR_EXCEPTION)


def _is_shown(counts: Ints) -> Bools:
    other_steps, other_zeros = counts[..., ::-1]
    usual_share = (other_zeros + 1) / (other_steps + 2)  # Laplace's rule, which doubts a short record
    return _always_zero(counts) & (other_steps > 0) & (counts[1] * np.log(usual_share) < np.log(_MOST_CHANCE))
