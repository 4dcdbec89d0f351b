"""The one way to split a panel in time: for backtests, and for a model's own weights, intervals and tuning.

Origins are ticks, the same for every series, so a model that pools series never sees one's future through another.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from tsforecast.core.panel import Panel
from tsforecast.support.arrays import Floats, Ints, ranges, ratio, run_starts, spread
from tsforecast.support.limits import refuse_oversized

# An inner backtest: its size is set so that it takes about as long as the fit itself.
_MOST_SERIES = 5_000
_MOST_ERRORS = 600_000
_ROWS_WANTED = 3_000  # over all series
_FEWEST_ORIGINS, _MOST_ORIGINS = 4, 400
_HORIZONS_WANTED = 50  # held out over all series: many series give enough errors from one horizon each
_SHORT_HORIZON = 14  # shorter ones count as this, or a lone series would be judged on its last few weeks
_SPARED_PART = 4  # a fit on the rest is still much like one on the whole
_FEWEST_VALUES = 4  # a shorter series has no say, unless there are no others


@dataclass(frozen=True)
class Folds:
    """`rows` has a row for each (series, origin) that can be scored, and `actual` its (rows, horizon) outcomes.

    `fitted_at` is, for each of `origins`, the origin at which its model is fitted. `gap` steps are skipped after each
    origin. `history` is the most steps that a model is shown.
    """

    panel: Panel
    origins: Ints
    fitted_at: Ints
    gap: int
    history: int | None
    rows: Panel
    actual: Floats

    @classmethod
    def of(cls, panel: Panel, horizon: int, origins: Ints, gap: int = 0, history: int | None = None) -> Folds:
        """Folds at sorted `origins`, all served by one fit at the first."""
        first = np.searchsorted(origins, panel.origin - panel.lengths + 1)
        counts = np.maximum(np.searchsorted(origins, panel.origin - gap) - first, 0)
        refuse_oversized(int(counts.sum()), gap + horizon)
        row = np.repeat(np.arange(len(panel)), counts)
        rows = panel.cut(row, (panel.stop - panel.origin)[row] + origins[ranges(first, counts)])
        actual = rows.ahead(gap + horizon, within=panel)[:, gap:]
        scored = ~np.isnan(actual).all(axis=1)
        rows = rows.take(scored) if history is None else rows.take(scored).recent(history)
        origins = np.unique(rows.origin)
        return cls(panel, origins, np.repeat(origins[:1], len(origins)), gap, history, rows, actual[scored])

    @classmethod
    def inner(cls, panel: Panel, horizon: int, origins: int | None = None) -> Folds:
        """A backtest on the end of a model's own training history, which may have no rows.

        It holds out at most a third of the typical series or, for so many `origins` a horizon apart, at most half.
        """
        panel = panel.take(panel.observations >= np.clip(panel.observations.max(initial=0), 2, _FEWEST_VALUES))
        most_series = np.clip(_MOST_ERRORS // (_FEWEST_ORIGINS * horizon), 1, _MOST_SERIES)
        panel = panel.take(spread(len(panel), int(most_series))).without_later_covariates()
        ticks = _inner_origins(panel, horizon, origins) if len(panel) else np.empty(0, np.int64)
        if len(ticks):  # a series that begins later has not been fitted, and its errors would be the fallback's
            panel = panel.take(panel.origin - panel.lengths < ticks[0])
        return cls.of(panel, horizon, ticks)

    @property
    def horizon(self) -> int:
        return self.actual.shape[1]

    @property
    def row_origin(self) -> Ints:
        """Each row's position in `origins`."""
        return np.searchsorted(self.origins, self.rows.origin)

    @property
    def first_training(self) -> Panel:
        """All series as known at the first origin."""
        return self.training(self.origins[0]) if len(self.origins) else self.rows

    @property
    def effective_sample_size(self) -> float:
        """Roughly how many independent errors there are: those less than half a horizon apart go together."""
        if not len(self.rows):
            return 0.0
        steps = self.panel.stop[np.searchsorted(self.panel.series, self.rows.series)] - self.rows.stop
        held_out = steps[run_starts(self.rows.series)]
        separate = np.maximum(held_out / max(self.horizon / 2, 1), np.minimum(held_out, 2))
        return float(np.isfinite(self.actual[:, 0]).mean() * separate.sum())

    def training(self, tick: int | np.integer) -> Panel:
        """All series as known at a tick."""
        return self.window(self.panel.until(tick))

    def window(self, rows: Panel) -> Panel:
        """As much of each row as a model is shown."""
        return rows if self.history is None else rows.recent(self.history)

    def fits(self) -> Iterator[tuple[int, Ints]]:
        """For each fit, its tick and the positions in `rows` that it forecasts."""
        fitted_at = self.fitted_at[self.row_origin]
        for tick in np.unique(self.fitted_at):
            yield tick, np.flatnonzero(fitted_at == tick)


class Holdout(NamedTuple):
    """A model's forecasts of `folds.rows`: its errors by series, origin and step."""

    folds: Folds
    forecasts: Floats

    def scaled_errors(self, scale: Floats) -> Floats:
        """The errors over each series' `scale`, with NaN where there is nothing to score.

        For a categorical target they are the errors of each class's probability.
        """
        rows, actual = self.folds.rows, self.folds.actual
        if not rows.classes:
            return ratio(actual - self.forecasts, scale[rows.series, None])
        happened = actual[..., None] == np.arange(len(rows.classes))
        return np.where(np.isnan(actual[..., None]), np.nan, happened) - self.forecasts


def _inner_origins(panel: Panel, horizon: int, wanted: int | None) -> Ints:
    """Origins before the end of the typical series, so that a few that run on or stop early do not move them."""
    end = int(np.quantile(panel.origin, 0.5, method="lower"))
    running = panel.take(panel.origin >= end).until(end)
    length = int(np.median(running.lengths))
    if wanted is not None:
        count = int(np.clip(length // 2 // horizon, 1, wanted))
        return end - max(min(count * horizon, length // 2), 1) + horizon * np.arange(count)
    # Origins lie where there are values: a forecast from inside a long hole says little of those that follow a value.
    ticks = _observed_ticks(running, end)
    held_out = horizon + _HORIZONS_WANTED * max(horizon, _SHORT_HORIZON) // len(panel)
    # A long history can spare more, and then its errors are not all from one time of year.
    held_out = max(held_out, min(_MOST_ORIGINS * horizon // len(panel), min(length, len(ticks)) // _SPARED_PART))
    held_out = min(held_out, max(min(length, len(ticks)) // 3, 1), len(ticks) - 1)
    count = np.clip(_ROWS_WANTED // len(panel), _FEWEST_ORIGINS, _MOST_ORIGINS)
    count = min(count, max(_MOST_ERRORS // (len(panel) * horizon), _FEWEST_ORIGINS), held_out)
    return ticks[len(ticks) - 1 - held_out + np.arange(count) * held_out // max(count, 1)]


def _observed_ticks(panel: Panel, end: int) -> Ints:
    """The ticks at which any row has a value. All rows stop at `end`."""
    longest = int(panel.lengths.max())
    if not panel.has_gaps:
        return np.arange(end - longest + 1, end + 1)
    cells = ranges(panel.start, panel.lengths)
    steps_back = np.repeat(panel.stop - 1, panel.lengths) - cells
    return end - np.flatnonzero(np.bincount(steps_back[~np.isnan(panel.values[cells])]))[::-1]
