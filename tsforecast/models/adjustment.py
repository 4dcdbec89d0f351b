"""What is taken out of a series before its recursion runs, and put back on the forecasts."""

from collections.abc import Sequence

import numpy as np

from tsforecast.core.batches import Batch
from tsforecast.core.panel import Panel
from tsforecast.features.shapes import FADING, Shapes
from tsforecast.support.arrays import Bools, Floats, Ints, ranges
from tsforecast.support.compiled import kernel
from tsforecast.support.notes import note

_FEWEST = 12  # values that can show what is usual
_WILD = 5  # times the range of all the other values
_GROWTH_DAMPING = 0.99
_UNEVEN = 0.2  # the most that steady growth rates vary, as a share of their mean
_CLEARER = 3  # times as much that the amounts must vary


class Adjustment:
    """Fixed seasons, as shares or terms, whichever leaves less. If `automatic`, two more things are dealt with:

    - a lone wild value, such as a typing slip, becomes a gap. A second in a row is believed: the level has moved;
    - compound growth that has been clearly steadier than growth in amount is divided out, and goes on, slowly fading.
      It is measured over whole numbers of `span` steps, so that a season cancels.
    """

    def __init__(self, panel: Panel, periods: Sequence[float], automatic: bool, span: float = 1) -> None:
        self.shapes, self.automatic, self.span = Shapes(panel, periods, FADING), automatic, round(span)
        self.usual = np.tile([-np.inf, np.inf], (panel.n_series, 1))
        self.has_wild = np.zeros(panel.n_series, bool)
        self.growth = np.zeros(panel.n_series)  # of the logarithm, a step
        self.origin = np.zeros(panel.n_series, np.int64)
        self.origin[panel.series] = panel.origin

    def learn(self, batch: Batch) -> Batch:
        """Learn from a batch with one row a series, and return it adjusted."""
        if self.automatic:
            _usual_ranges(batch.values, batch.bounds, batch.series, self.usual)
            batch, self.has_wild[batch.series] = self._without_wild(batch)
            _steady_growth(batch.values, batch.bounds, batch.series, self.span, self.growth)
            batch = self._without_growth(batch)
        if not self.shapes.periods:
            return batch
        divided, shares = self.shapes.learn(batch, True), [table[batch.series] for table in self.shapes.tables]
        less = self.shapes.learn(batch)
        gain = np.abs(np.diff(less.values, prepend=0)) - np.abs(np.diff(divided.values, prepend=0))
        gain[batch.bounds[:-1]] = gain[np.isnan(gain)] = 0
        relative = (batch.low > 0) & (np.add.reduceat(gain, batch.bounds[:-1]) > 0)
        self.shapes.relative[batch.series] = relative
        for table, share in zip(self.shapes.tables, shares, strict=True):
            table[batch.series[relative]] = share[relative]
        return self.shapes.remove(batch)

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
        values = batch.values.copy()
        return batch.with_values(values), _skip_wild(values, batch.bounds, batch.series, self.usual)

    def _without_growth(self, batch: Batch) -> Batch:
        if not len(runs := np.flatnonzero(self.growth[batch.series])):
            return batch
        growing, values = batch.runs.take(runs), batch.values.copy()
        steps = ranges(growing.origin + 1 - growing.lengths - self.origin[growing.series], growing.lengths)
        rates = np.repeat(self.growth[growing.series], growing.lengths)
        values[ranges(batch.bounds[runs], growing.lengths)] *= np.exp(np.minimum(-rates * steps, 700))
        return batch.with_values(values)


@kernel
def _usual_ranges(values: Floats, bounds: Ints, series: Ints, usual: Floats) -> None:
    """Put each run's second lowest and second highest value in `usual`, unless it is short, flat or often zero."""
    for run in range(len(series)):
        lowest = low = np.inf
        highest = high = -np.inf
        seen = zeros = 0
        for value in values[bounds[run] : bounds[run + 1]]:
            if not np.isnan(value):
                lowest, low = min(lowest, value), min(low, max(lowest, value))
                highest, high = max(highest, value), max(high, min(highest, value))
                seen, zeros = seen + 1, zeros + (value == 0)
        if seen >= _FEWEST and zeros <= seen / 5 and low < high:
            usual[series[run], 0], usual[series[run], 1] = low, high


@kernel
def _skip_wild(values: Floats, bounds: Ints, series: Ints, usual: Floats) -> Bools:
    """Changes `values`, and says which runs had a wild one. A run cannot begin with a gap, so there it is clipped."""
    found = np.zeros(len(series), np.bool_)
    for run in range(len(series)):
        low, high, follows = usual[series[run], 0], usual[series[run], 1], False
        for cell in range(bounds[run], bounds[run + 1]):
            value = values[cell]
            wild = max(low - value, value - high) > _WILD * (high - low)
            if wild and not follows:
                values[cell], found[run] = np.nan if cell > bounds[run] else min(max(value, low), high), True
            follows = follows if np.isnan(value) else wild
    return found


@kernel
def _steady_growth(values: Floats, bounds: Ints, series: Ints, span: int, growth: Floats) -> None:
    """Compare how much the rises over an eighth of each run vary, as shares and as amounts."""
    for run in range(len(series)):
        lag = span * max((bounds[run + 1] - bounds[run]) // (8 * span), 1)
        seen = shares = share_squares = rises = rise_squares = 0.0
        for cell in range(bounds[run] + lag, bounds[run + 1]):
            before, rise = values[cell - lag], values[cell] - values[cell - lag]
            if not np.isnan(rise):
                share = rise / before if before > 0 else np.nan
                seen, shares, share_squares = seen + 1, shares + share, share_squares + share**2
                rises, rise_squares = rises + rise, rise_squares + rise**2
        # Both are squared coefficients of variation.
        by_share, by_amount = seen * share_squares / shares**2 - 1, seen * rise_squares / rises**2 - 1
        if seen >= max(6, lag) and shares > 0 and by_share < _UNEVEN**2 and by_amount > _CLEARER**2 * by_share + 1e-6:
            growth[series[run]] = np.log(1 + shares / seen) / lag
