"""The guide: what the known covariates and the seasons alone say about each step, for the network to weigh.

It is cross-fitted: a step of the history is estimated by models that did not see it, so the guide's misses in the
history show how far it can be trusted in the future.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from tsforecast.core.panel import Panel
from tsforecast.features.blocks import row_median
from tsforecast.models.pretrained.guide.design import Columns
from tsforecast.models.pretrained.guide.regression import Own, Regression
from tsforecast.support.arrays import Bools, Floats, Ints, ranges
from tsforecast.support.limits import MAX_HORIZON

type Once = Callable[[Any, Callable[[], Any]], Any]

_CHUNK_CELLS = 100_000  # each has some tens of columns


@dataclass(frozen=True, eq=False)
class Guide:
    """`by_series` has an entry for each of `series`, the fitted ones in increasing order, or is None for none."""

    shared: Regression
    series: Ints
    by_series: Own | None

    @classmethod
    def fit(cls, panel: Panel, once: Once | None = None, horizon: int = MAX_HORIZON) -> Guide | None:
        """None if no known covariate varies. `once` is the model's `_once`, which keeps the shared part."""
        if not panel.known.names:
            return None

        def fit_shared() -> Regression | None:
            return Regression.fit(panel, horizon) if len(panel) else None

        shared = once("guide", fit_shared) if once else fit_shared()
        if shared is None:
            return None
        size = max(_CHUNK_CELLS // int(panel.lengths.max(initial=1)), 1)
        parts = [shared.learn(rows) for rows in panel.chunks(size)]
        return cls(shared, panel.series, Own.joined(parts) if parts else None)

    def estimates(self, rows: Panel, steps: int, horizon: int) -> Floats:
        """(rows, steps + horizon): each row's last `steps` cells, NaN before its start, and then its future."""
        size = max(_CHUNK_CELLS // (self.shared.design.lookback + horizon + steps // 4), 1)
        return np.concatenate([self._estimates(part, steps, horizon) for part in rows.chunks(size)])

    def residuals(self, rows: Panel, horizon: int) -> Floats:
        """The panel's cells, in the regression's form and less its effects. NaN outside the rows' histories."""
        residuals, runs = np.full(len(rows.values), np.nan), rows.take(rows.runs()[1:] - 1)
        for part in runs.chunks(max(_CHUNK_CELLS // int(runs.lengths.max(initial=1)), 1)):
            own, steps, ahead = self.own(part), int(part.lengths.max()), min(self.shared.design.lookahead + 1, horizon)
            columns = self.shared.design.columns(part, own.units, steps, ahead)
            block = self.shared.transformed(part.tail(steps), own) - self.shared.effects(columns, own, 0)[:, :steps]
            is_own = np.arange(-steps, 0) >= -part.lengths[:, None]
            is_first = np.arange(-steps, 0) == -part.lengths[:, None]  # a row must begin with a value
            block[columns.wild.any(axis=0)[:, :steps] & ~is_first] = np.nan
            residuals[ranges(part.start, part.lengths)] = block[is_own]
        return residuals

    def future_effects(self, rows: Panel, horizon: int) -> Floats:
        """(rows, horizon), in the regression's form."""
        parts = rows.chunks(max(_CHUNK_CELLS // (self.shared.design.lookback + horizon), 1))
        return np.concatenate([self._last_effects(part, self.own(part), 0, horizon)[0] for part in parts])

    def _estimates(self, rows: Panel, steps: int, horizon: int) -> Floats:
        model, own = self.shared, self.own(rows)
        effects, is_wild = self._effects(rows, own, steps, horizon)
        values = rows.tail(steps)
        # The level is a constant, since following it is the network's job.
        misses = model.transformed(values, own) - effects[:, :steps]
        latest = np.cumsum(~np.isnan(misses[:, ::-1]), axis=1)[:, ::-1] <= 2 * model.design.level_reach
        level = row_median(np.where(latest, misses, np.nan))
        estimates = model.restored(effects + level[:, None], own)
        estimates[:, :steps] = np.where(is_wild & ~np.isnan(values), values, estimates[:, :steps])
        estimates = np.where((values < 0).any(axis=1, keepdims=True), estimates, estimates.clip(min=0))
        return np.where(np.arange(-steps, horizon) >= -rows.lengths[:, None], estimates, np.nan)

    def own(self, rows: Panel) -> Own:
        """A series that the fit did not see is learnt from each of its rows."""
        is_new = ~np.isin(rows.series, self.series)
        parts = [self.shared.learn(rows.take(is_new))] if is_new.any() else []
        if self.by_series is not None:
            parts.append(self.by_series.take(np.searchsorted(self.series, rows.series[~is_new])))
        return Own.joined(parts).take(np.argsort(np.argsort(~is_new, stable=True)))

    def _effects(self, rows: Panel, own: Own, steps: int, horizon: int) -> tuple[Floats, Bools]:
        """The effects, (rows, steps + horizon), and where in the history a covariate was taken for a mistake.

        Away from its end, a row's effects are those of its series, so they are worked out once for many origins.
        """
        model, design = self.shared, self.shared.design
        edge = min(design.lookahead + 1, steps)  # whether a value is wild depends on the next
        ends = self._last_effects(rows, own, edge, horizon)

        is_last = np.append(rows.start[1:] != rows.start[:-1], True) | ~np.isin(rows.series, self.series)
        is_last[:-1] |= np.diff(rows.stop) > steps
        lasts = np.flatnonzero(is_last)
        runs, run = rows.take(lasts), np.searchsorted(lasts, np.arange(len(rows)))
        earlier = runs.stop[run] - rows.stop
        width = design.lookback + steps + int(earlier.max())
        own = own.take(lasts)
        columns = design.columns(runs, own.units, width, 0)
        places = width - steps - earlier[:, None] + np.arange(steps - edge)
        bodies = (part[run[:, None], places] for part in (model.effects(columns, own, 0), columns.wild.any(axis=0)))
        return np.hstack([next(bodies), ends[0]]), np.hstack([next(bodies), ends[1]])

    def _last_effects(self, rows: Panel, own: Own, steps: int, horizon: int) -> tuple[Floats, Bools]:
        """As `_effects`, with every row worked out by itself."""
        design = self.shared.design
        columns = design.columns(rows, own.units, design.lookback + steps, horizon)
        columns = Columns._make(part[..., design.lookback :] for part in columns)
        design.note_mistakes(rows, columns.wild[..., steps:])
        return self.shared.effects(columns, own, horizon), columns.wild.any(axis=0)[:, :steps]
