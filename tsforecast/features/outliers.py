"""The one policy for outliers: a value or a pair, far from the median of its neighbours, that no season explains.

`outliers_in` decides. The notes, the "outliers" transform and the statistical models all go through it.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tsforecast.core.batches import Batch, in_batches
from tsforecast.core.panel import Panel
from tsforecast.features.breaks import note_breaks
from tsforecast.features.closures import Closures, common_closures
from tsforecast.features.observed import Observed
from tsforecast.features.seasons import confirmed_periods, is_curve
from tsforecast.features.shapes import Shapes
from tsforecast.support.arrays import Bools, Floats, Ints, finite_mean, ratio, spread
from tsforecast.support.notes import note
from tsforecast.time.axis import spell_each
from tsforecast.time.events import HOLIDAYS

_MOST_CHECKED = 500_000  # values; a note can name only a few anyway
_FEWEST_VALUES = 12  # fewer cannot show what is usual
_MOST_ZEROS = 0.2  # with a larger share, demand is intermittent and every sale stands out
_FEWEST_CYCLES = 3  # with fewer, an outlier cannot be told from the season

_LIMIT = 5.8  # times the roughness, which is one standard deviation of Gaussian noise
_SMALL_SAMPLE = 16  # the limit grows by this over the number of values, as the roughness is then less sure
_TRIMMED, _TRIMMING_ROUNDS = 4, 3  # a mean that sheds terms this many times itself is as robust as a median
_ROUNDING_STEPS = 2.5  # rounded values may stray by two of their smallest steps
_FEWEST_MOVES = 5  # fewer do not show the smallest step
_SKEWED, _MOST_SKEW = 3, 2.0  # the limit grows e-fold as it reaches this many means, and at most e² fold

_NEIGHBOURS = 2  # on each side: a pair of outliers is caught, and a level shift is not
_STEEP_END = 1.5  # times the neighbours' range; at an end, less may be a steep trend
_NEARBY = 12  # steps each way whose roughness a value must also stand out from
_NEARBY_LIMIT, _ROUGH_LIMIT = 5.5, 8  # times that roughness; more in a stretch that is rougher than its series
_ROUGH = 0.25  # of the limit: about one and a half times the series' own roughness
_RECURRING = 0.4  # a peak that comes back a period later with this share of its size belongs to the season
_LONGEST_FIXED_LAG = 50  # over longer periods a peak may move by a step, as leap years move it


def note_outliers(panel: Panel) -> None:
    """Name the likely outliers and the fresh breaks of a panel with one row a series. Nothing is changed."""
    if panel.classes:
        return
    checked = panel.take(spread(len(panel), panel.rows_holding(_MOST_CHECKED)))
    detector = Detector(checked)
    cells = detector.find(checked)[0]
    if len(cells := cells[~_is_announced(checked, cells)]):
        if len(checked) == len(panel):
            note_cells("outliers", panel, cells)
        else:
            note_cells("outliers_in_sample", panel, cells, sampled=len(checked))
    note_breaks(panel, detector.shapes.periods)


def _is_announced(panel: Panel, cells: Ints) -> Bools:
    """Whether the user has said why a cell is unusual: it is in an event, on a holiday, or closed by a flag."""
    announced = np.zeros(len(cells), bool)
    if not (len(cells) and panel.known.names):
        return announced
    groups = dict(panel.special_days.columns)
    for name, column in zip(*panel.known, strict=True):
        if name in groups and (groups[name] != HOLIDAYS or panel.axis.rule.days <= 1):  # most months hold a holiday
            announced |= column[cells] > 0
    closures = Closures.of(panel, common_closures(panel))
    return announced | closures.at(panel, panel.series_of(cells), cells) if closures else announced


def note_cells(code: str, panel: Panel, cells: Ints, **figures: int) -> None:
    """A note that gives the value, time and series of each cell."""
    series = panel.series_of(cells)
    times = spell_each(panel.axis.times(cells - panel.bounds[series] + panel.first_tick[series], series))
    labels = None if panel.labels is None else panel.labels[series]
    note(code, labels, values=panel.values[cells], times=times, **figures)


class Detector:
    """Learns, for each series, its seasons and how far a value may stray from its neighbours."""

    def __init__(self, panel: Panel) -> None:
        seasons = confirmed_periods(panel)
        self.periods = tuple(sorted({*seasons, *panel.periods}))
        self.shapes = Shapes(panel, [period for period in seasons if not is_curve(panel, period)])
        self.limit = np.full(panel.n_series, np.inf)
        in_batches(panel, self._learn)

    def _learn(self, batch: Batch) -> None:
        self.shapes.learn(batch)
        lengths, positions = batch.runs.lengths, np.zeros(len(batch.series))
        for period, table in zip(self.shapes.periods, self.shapes.tables, strict=True):
            is_known = lengths >= _FEWEST_CYCLES * period
            table[batch.series[~is_known]] = 0
            positions[is_known] = period
        limits = outlier_limits(Observed.of(batch.values, batch.bounds), self.shapes.remove(batch).values)
        self.limit[batch.series] = limits / (1 - positions / lengths)  # a fitted shape flatters its own residuals

    def find(self, panel: Panel, after: Ints | None = None) -> tuple[Ints, Floats]:
        """The outliers' cells, and an ordinary value for each. The panel has one row a series.

        With `after`, a tick for each series, only later values are judged, each from the values before it alone.
        """
        found = []

        def judge(batch: Batch) -> None:
            runs, adjusted = batch.runs, Observed.of(self.shapes.remove(batch).values, batch.bounds)
            first = None if after is None else batch.stop - runs.origin + after[runs.series]
            cells, excess = outliers_in(adjusted, self.limit[runs.series], self.periods, first)
            run = np.searchsorted(batch.bounds, cells, "right") - 1
            found.append((cells + (runs.stop - batch.stop)[run], batch.values[cells] - excess))

        in_batches(panel, judge)
        cells, ordinary = map(np.concatenate, zip(*found, strict=True))
        return np.sort(cells), ordinary[np.argsort(cells)]


def can_have_outliers(observed: Observed) -> Bools:
    """For each run: whether it is long enough, and seldom zero."""
    return (observed.counts >= _FEWEST_VALUES) & (observed.total(observed.values == 0) <= _MOST_ZEROS * observed.counts)


def most_outliers(counts: Ints) -> Floats:
    """One pair, and one value in thirty. More are a habit of the series."""
    return 2 + counts / 30


def outlier_limits(observed: Observed, adjusted: Floats | None = None) -> Floats:
    """How far a value of each run must stray to be an outlier. `adjusted` has the batch's cells less their seasons."""
    roughness = (observed if adjusted is None else observed._replace(values=adjusted[observed.cells])).roughness()
    usual = np.full(len(observed.counts), np.inf)
    for _ in range(1 + _TRIMMING_ROUNDS):
        is_kept = roughness <= observed.each(_TRIMMED * usual)
        kept = np.maximum(observed.total(is_kept), 1)
        usual = observed.total(np.where(is_kept, roughness, 0)) / kept
    limits = _LIMIT * usual * (1 + _SMALL_SAMPLE / kept)

    moves, firsts = observed.moves(), observed.bounds[:-1]
    smallest_step = np.minimum.reduceat(np.where(moves > 0, moves, np.inf), firsts)
    smallest_step[observed.total(moves > 0) < _FEWEST_MOVES] = 0
    size = observed.total(np.abs(observed.values)) / observed.counts
    limits = np.maximum(limits, np.maximum(_ROUNDING_STEPS * smallest_step, 1e-9 * size))

    # Amounts that vary by as much as their mean, such as rain, have a long upper tail by nature.
    is_amount = np.minimum.reduceat(observed.values, firsts) >= 0
    limits[is_amount] *= np.exp(np.minimum(ratio(limits, _SKEWED * size, 0.0), _MOST_SKEW))[is_amount]
    return np.where(can_have_outliers(observed), limits, np.inf)


def outliers_in(
    observed: Observed, limits: Floats, periods: Sequence[float], first: Ints | None = None
) -> tuple[Ints, Floats]:
    """The outliers' cells in the batch, and each one's distance from its neighbours' median.

    With `first`, a cell for each run, only the cells from there on are judged, each from the values before it alone.
    """
    jumps = observed.moves() > observed.each(limits)
    at = np.flatnonzero(jumps | np.roll(jumps, -1))
    run = np.searchsorted(observed.bounds, at, "right") - 1
    if first is not None:
        is_later = observed.cells[at] >= first[run]
        at, run = at[is_later], run[is_later]
    suspects = _Suspects(at, observed.bounds[run], observed.bounds[run + 1] if first is None else at + 1)
    beyond, excess = _stray(observed.values, suspects)
    strays = np.flatnonzero(np.abs(beyond) > limits[run])
    if len(strays):
        some = _Suspects(*(field[strays] for field in suspects))
        strays = strays[~_is_excused(observed, some, beyond[strays], limits[run[strays]], periods)]
    if first is None:
        strays = strays[np.bincount(run[strays])[run[strays]] <= most_outliers(observed.counts[run[strays]])]
    return observed.cells[at[strays]], excess[strays]


class _Suspects(NamedTuple):
    """Places among the observed values. Each is judged from the values in `low:high`."""

    at: Ints
    low: Ints
    high: Ints


def _stray(values: Floats, suspects: _Suspects) -> tuple[Floats, Floats]:
    """How far each value lies beyond its four nearest neighbours, and how far from their median; 0 without four."""
    (at, low, high), count = suspects, 2 * _NEIGHBOURS
    start = np.minimum(np.maximum(at - _NEIGHBOURS, low), high - count - 1)
    others = start[:, None] + np.arange(count)
    others += others >= at[:, None]
    lowest, lower, higher, highest = np.sort(values.take(others, mode="clip"), axis=1).T
    value = values.take(at, mode="clip")
    beyond_all = value - np.clip(value, lowest, highest)
    beyond_all[np.abs(beyond_all) < _STEEP_END * (highest - lowest)] = 0
    beyond = np.where(start == at - _NEIGHBOURS, value - np.clip(value, lower, higher), beyond_all)
    return np.where((start >= low) & (at >= low) & (at < high), beyond, 0), value - (lower + higher) / 2


def _is_excused(
    observed: Observed, suspects: _Suspects, beyond: Floats, limits: Floats, periods: Sequence[float]
) -> Bools:
    """Whether a stray lies in a rough stretch, lies beside a much larger one, or comes back a period later."""
    (at, low, high), size = suspects, np.abs(beyond)
    steps = np.arange(2, _NEARBY + 1)
    nearby = at[:, None] + np.append(-steps, steps)
    roughness = np.minimum(observed.roughness().take(nearby, mode="clip"), size[:, None] / 2)
    roughness = finite_mean(np.where((nearby > low[:, None]) & (nearby < high[:, None] - 1), roughness, np.nan), axis=1)
    excused = ~(size > np.where(roughness > _ROUGH * limits, _ROUGH_LIMIT, _NEARBY_LIMIT) * roughness)

    for step in range(-_NEIGHBOURS, _NEIGHBOURS + 1):
        excused |= np.abs(_stray(observed.values, suspects._replace(at=at + step))[0]) > 2 * size

    for lag in map(round, periods):
        for shift in (lag - 1, lag, lag + 1) if lag > _LONGEST_FIXED_LAG else (lag,):
            for cells in (observed.cells[at] - shift, observed.cells[at] + shift):
                other = np.searchsorted(observed.cells, cells)
                recurs = _stray(observed.values, suspects._replace(at=other))[0] / beyond > _RECURRING
                excused |= recurs & (observed.cells.take(other, mode="clip") == cells)
    return excused
