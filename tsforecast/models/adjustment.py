"""What is taken out of a series before its recursion runs, and put back on the forecasts."""

from collections.abc import Sequence

import numpy as np

from tsforecast.core.batches import Batch
from tsforecast.core.panel import Panel
from tsforecast.features.observed import Observed
from tsforecast.features.outliers import can_have_outliers, most_outliers, outlier_limits, outliers_in
from tsforecast.features.shapes import FADING, Shapes
from tsforecast.support.arrays import Bools, Floats, Ints, ranges, ratio
from tsforecast.support.notes import note

_WILD = 5  # times the range of the ordinary values; a smaller outlier may be the start of a new level
_GROWTH_DAMPING = 0.99  # no growth compounds for ever
_LARGEST_EXPONENT = 700  # more would overflow
_GROWTH_PARTS = 8  # growth is measured over this part of the history: enough steps to outweigh the noise
_FEWEST_RISES = 6  # fewer cannot show that growth is steady
_STEADY = 0.2  # the most that steady growth rates vary, as a share of their mean
_CLEARER = 3  # times as much that the amounts must vary, since a line is the safer forecast


class Adjustment:
    """Fixed seasons, as shares or terms, whichever leaves less. If `automatic`, two more things are dealt with:

    - an outlier far outside the range of the other values, such as a typo, becomes a gap. After the fit, a second in a
      row is believed: the level has moved;
    - compound growth that has been clearly steadier than growth in amount is divided out, and goes on, slowly fading.
      It is measured over whole numbers of `span` steps, so that a season cancels.
    """

    def __init__(self, panel: Panel, periods: Sequence[float], automatic: bool, span: float = 1) -> None:
        self.shapes = Shapes(panel, periods, FADING)
        self.automatic = automatic
        self.span = round(span)
        self.usual = np.tile([-np.inf, np.inf], (panel.n_series, 1))  # the range of the ordinary values
        self.has_wild = np.zeros(panel.n_series, bool)
        self.growth = np.zeros(panel.n_series)  # of the logarithm, a step
        self.origin = np.zeros(panel.n_series, np.int64)
        self.origin[panel.series] = panel.origin

    def learn(self, batch: Batch) -> Batch:
        """Learn from a batch with one row a series, and return it adjusted."""
        if self.automatic:
            self.usual[batch.series] = _usual_ranges(batch, (*batch.rows.periods, self.span))
            batch, self.has_wild[batch.series] = self._without_wild(batch)
            self.growth[batch.series] = _steady_growth(batch, self.span)
            batch = self._without_growth(batch)
        if not self.shapes.periods:
            return batch
        divided = self.shapes.learn(batch, relative=True).values
        shares = [table[batch.series] for table in self.shapes.tables]
        subtracted = self.shapes.learn(batch).values
        relative = (batch.low > 0) & (_total_change(divided, batch) < _total_change(subtracted, batch))
        self.shapes.relative[batch.series] = relative
        for table, share in zip(self.shapes.tables, shares, strict=True):
            table[batch.series[relative]] = share[relative]
        return batch.with_values(np.where(batch.each_cell(relative), divided, subtracted))

    def remove(self, batch: Batch) -> Batch:
        return self.shapes.remove(self._without_growth(self._without_wild(batch)[0]))

    def restore(self, batch: Batch, forecasts: Floats) -> Floats:
        forecasts, series = self.shapes.restore(batch, forecasts), batch.rows.series
        if not self.growth[series].any():
            return forecasts
        ahead = np.cumsum(_GROWTH_DAMPING ** np.arange(forecasts.shape[1]))
        steps = (batch.rows.origin - self.origin[series])[:, None] + ahead
        return forecasts * np.exp(self.growth[series, None] * steps)

    def describe(self, name: str, panel: Panel) -> None:
        """Say what the fit on this panel found."""
        if (rows := self.has_wild[panel.series]).any():
            note("wild_value_skipped", panel.ids(rows), model=name)
        if (rows := self.growth[panel.series] > 0).any():
            note("steady_growth", panel.ids(rows), model=name)

    def _without_wild(self, batch: Batch) -> tuple[Batch, Bools]:
        """The batch with gaps for its wild values, and which runs had one."""
        low, high = self.usual[batch.series].T
        floor, ceiling = low - _WILD * (high - low), high + _WILD * (high - low)
        has_wild = (batch.low < floor) | (np.fmax.reduceat(batch.values, batch.bounds[:-1]) > ceiling)
        if not has_wild.any():
            return batch, has_wild
        observed = Observed.of(batch.values, batch.bounds)
        at = np.flatnonzero((observed.values < observed.each(floor)) | (observed.values > observed.each(ceiling)))
        cells, run = observed.cells[at], np.searchsorted(observed.bounds, at, "right") - 1
        is_first = cells == batch.bounds[run]
        is_later = batch.ticks[cells + batch.offset[run]] > self.origin[batch.series[run]]
        is_skipped = ~(np.isin(at - 1, at) & is_later) | is_first
        values = batch.values.copy()
        # A run cannot begin with a gap.
        values[cells[is_skipped]] = np.where(is_first, values[cells].clip(low[run], high[run]), np.nan)[is_skipped]
        return batch.with_values(values), has_wild

    def _without_growth(self, batch: Batch) -> Batch:
        if not len(runs := np.flatnonzero(self.growth[batch.series])):
            return batch
        growing, values = batch.runs.take(runs), batch.values.copy()
        steps = ranges(growing.origin + 1 - growing.lengths - self.origin[growing.series], growing.lengths)
        rates = np.repeat(self.growth[growing.series], growing.lengths)
        values[ranges(batch.bounds[runs], growing.lengths)] *= np.exp(np.minimum(-rates * steps, _LARGEST_EXPONENT))
        return batch.with_values(values)


def _usual_ranges(batch: Batch, periods: Sequence[float]) -> Floats:
    """(runs, 2): the lowest and highest value but for outliers; infinite where the series is flat or not judged."""
    observed = Observed.of(batch.values, batch.bounds)
    low, high = _extremes(observed.values, observed.bounds)
    is_judged = can_have_outliers(observed)

    # Beside a wild value all ordinary moves look small, which rules out most series cheaply.
    moves = observed.moves()
    large_moves = observed.total(moves > observed.each((high - low) / (1 + _WILD)))
    has_leap = _extremes(moves, observed.bounds)[1] > (high - low) * _WILD / (1 + 2 * _WILD)
    if len(runs := np.flatnonzero(is_judged & has_leap & (large_moves <= 2 * most_outliers(observed.counts)))):
        lengths = np.diff(batch.bounds)[runs]
        values, bounds = batch.values[ranges(batch.bounds[runs], lengths)], np.append(0, np.cumsum(lengths))
        suspects = Observed.of(values.copy(), bounds)
        values[outliers_in(suspects, outlier_limits(suspects), [p for p in periods if p > 1])[0]] = np.nan
        low[runs], high[runs] = _extremes(values, bounds)
    return np.where((is_judged & (low < high))[:, None], np.column_stack([low, high]), [-np.inf, np.inf])


def _total_change(values: Floats, batch: Batch) -> Floats:
    changes = np.abs(np.diff(values, prepend=0))
    changes[batch.bounds[:-1]] = changes[np.isnan(changes)] = 0
    return np.add.reduceat(changes, batch.bounds[:-1])


def _extremes(values: Floats, bounds: Ints) -> tuple[Floats, Floats]:
    return np.fmin.reduceat(values, bounds[:-1]), np.fmax.reduceat(values, bounds[:-1])


def _steady_growth(batch: Batch, span: int) -> Floats:
    """Each run's growth in the logarithm, a step, if its rises vary clearly less as shares than as amounts; else 0."""
    growth, lengths = np.zeros(len(batch.series)), np.diff(batch.bounds)
    lags = span * np.maximum(lengths // (_GROWTH_PARTS * span), 1)
    has_fallen = batch.values[batch.bounds[1:] - 1] <= batch.values[batch.bounds[:-1]]
    runs = np.flatnonzero((batch.low > 0) & ~has_fallen & (lengths > lags))
    if not len(runs):
        return growth
    lags, counts = lags[runs], (lengths - lags)[runs]
    cells = ranges(batch.bounds[runs], counts)
    before = batch.values[cells]
    rises = batch.values[cells + np.repeat(lags, counts)] - before
    firsts, is_missing = np.cumsum(counts) - counts, np.isnan(rises)
    seen = counts - np.add.reduceat(is_missing, firsts, dtype=np.int64)

    def mean_and_variation(terms: Floats) -> tuple[Floats, Floats]:
        """The variation is the squared coefficient of variation."""
        terms[is_missing] = 0
        total = np.add.reduceat(terms, firsts)
        return ratio(total, seen), ratio(seen * np.add.reduceat(terms**2, firsts), total**2) - 1

    rate, by_share = mean_and_variation(rises / before)
    by_amount = mean_and_variation(rises)[1]
    is_steady = (rate > 0) & (by_share < _STEADY**2) & (by_amount > _CLEARER**2 * by_share + 1e-6)
    is_steady &= seen >= np.maximum(lags, _FEWEST_RISES)
    growth[runs[is_steady]] = np.log1p(rate[is_steady]) / lags[is_steady]
    return growth
