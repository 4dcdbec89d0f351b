"""The target transforms. Each learns from a panel when it is made, and is causal for the values that come later."""

from dataclasses import replace
from typing import Any

import numpy as np

from tsforecast.core.batches import Batch, in_batches, predict_in_batches
from tsforecast.core.panel import Panel
from tsforecast.features.outliers import Detector, note_cells
from tsforecast.features.seasons import nominal_period
from tsforecast.features.shapes import Shapes
from tsforecast.support.arrays import Floats, Ints, finite_mean, ranges, ratio, run_starts
from tsforecast.support.notes import note


class Step:
    def __init__(self, panel: Panel) -> None:
        """Learn from a panel with one row a series."""

    def apply(self, panel: Panel) -> Panel:
        """The same origins, transformed."""
        raise NotImplementedError

    def undo(self, forecasts: Floats, panel: Panel) -> Floats:
        """(rows, horizon) forecasts back in the units of `panel`, which is what `apply` was given."""
        return forecasts

    def learnt(self) -> dict[str, Any]:
        return {}


class Log(Step):
    """The logarithm of each value over its series' mean, so that the data's units do not matter.

    A series with zeros is first raised by a tenth of its mean. One with negative values is left as it is.
    """

    def __init__(self, panel: Panel) -> None:
        moments = panel.moments()
        self.mean, self.shift, self.least, self.power = np.full((4, panel.n_series), np.nan)
        usable, zeros = (moments.low >= 0) & (moments.high > 0), (moments.low == 0) & (moments.high > 0)
        series = panel.series[usable]
        self.mean[series], self.shift[series] = moments.mean[usable], 0.1 * zeros[usable]
        self.least[series] = (moments.low[usable] / self.mean[series] + self.shift[series]) / 2
        self.power[series] = 0
        if zeros.any():
            note("log_shifted", panel.ids(zeros))
        if (negative := moments.low < 0).any():
            note("log_skipped", panel.ids(negative))

    def forward(self, values: Floats, series: Ints) -> Floats:
        power, relative = self.power[series], values / self.mean[series] + self.shift[series]
        result = np.log(np.where(relative <= 0, self.least[series], relative))
        if (power > 0).any():
            result = np.where(power > 0, ratio(np.expm1(power * result), power), result)
        return np.where(np.isnan(power), values, result)

    def backward(self, values: Floats, series: Ints) -> Floats:
        power = self.power[series]
        logs = np.where(power > 0, ratio(np.log(np.maximum(1 + power * values, 1e-300)), power), values)
        result = (np.exp(np.minimum(logs, 100)) - self.shift[series]) * self.mean[series]
        return np.where(np.isnan(power), values, result)

    def apply(self, panel: Panel) -> Panel:
        if (outside := panel.moments().low / self.mean[panel.series] + self.shift[panel.series] <= 0).any():
            note("log_clipped", panel.ids(outside))
        return panel.with_values(self.forward(panel.values, panel.cell_series()))

    def undo(self, forecasts: Floats, panel: Panel) -> Floats:
        return self.backward(forecasts, panel.series[:, None])


class BoxCox(Log):
    """The power, from 0 (the log) to 1 (no change), that makes the spread the same at every level.

    If the spread within a period grows as the level to the power b, that power is 1 - b (Guerrero, 1993).
    """

    def __init__(self, panel: Panel) -> None:
        super().__init__(panel)
        in_batches(panel.take(self.power[panel.series] == 0), self._learn)

    def _learn(self, batch: Batch) -> None:
        rows, width = batch.rows, max(round(nominal_period(batch.rows)), 4)
        counts = rows.lengths // width
        row = np.repeat(np.arange(len(rows)), counts)
        blocks = rows.cut(row, rows.stop[row] - width * ranges(0 * counts, counts)).tail(width)
        blocks = blocks / self.mean[rows.series[row], None] + self.shift[rows.series[row], None]
        level = finite_mean(blocks, 1)
        variance = finite_mean((blocks - level[:, None]) ** 2, 1)
        varies = variance > 1e-20
        row, x, y = row[varies], np.log(level[varies]), np.log(variance[varies]) / 2
        x -= ratio(np.bincount(row, x, len(rows)), np.bincount(row, minlength=len(rows)))[row]
        # The small constant means that a series whose level hardly moves is left nearly as it is.
        slope = np.bincount(row, x * y, len(rows)) / (np.bincount(row, x * x, len(rows)) + 0.01)
        self.power[rows.series] = (1 - slope).clip(0, 1)

    def learnt(self) -> dict[str, Any]:
        return {"boxcox_power": self.power}


class Difference(Step):
    """The change from the previous value; across a gap, the mean change a step."""

    def apply(self, panel: Panel) -> Panel:
        seen = np.flatnonzero(~np.isnan(panel.values))
        changes = np.full(len(panel.values), np.nan)
        changes[seen[1:]] = np.diff(panel.values[seen]) / np.diff(seen)
        # These cells are in no row, but gaps are filled from them and must not see another series.
        changes[panel.bounds[:-1][np.diff(panel.bounds) > 0]] = 0
        return panel.with_values(changes).with_rows(
            panel.series, seen[np.searchsorted(seen, panel.start) + 1], panel.stop
        )

    def undo(self, forecasts: Floats, panel: Panel) -> Floats:
        return (panel.last() + panel.trailing_gap * forecasts[:, 0])[:, None] + forecasts.cumsum(axis=1)


class Season(Step):
    """Takes out each series' average seasons, and puts them back on the forecasts."""

    def __init__(self, panel: Panel) -> None:
        self.shapes = Shapes(panel, panel.seasons or ()).fit(panel)
        if not self.shapes.periods:
            note("no_season_to_remove")

    def apply(self, panel: Panel) -> Panel:
        return replace(self.shapes.without(panel), seasons=None)  # the inner model looks afresh at what is left

    def undo(self, forecasts: Floats, panel: Panel) -> Floats:
        def seasons(batch: Batch) -> Floats:
            return self.shapes.restore(batch, np.zeros((len(batch.rows), forecasts.shape[1])))

        return forecasts + predict_in_batches(panel, forecasts.shape[1], seasons)

    def learnt(self) -> dict[str, Any]:
        seasons = zip(self.shapes.periods, self.shapes.tables, strict=True)
        return {f"season_{period:g}_range": np.ptp(table, axis=1) for period, table in seasons}


class Outliers(Step):
    """Replaces likely outliers. Those in the fit are judged from both sides, later ones from the past alone."""

    def __init__(self, panel: Panel) -> None:
        self.detector = Detector(panel)
        cells, ordinary = self.detector.find(panel)
        if len(cells):  # learn again without them: a large outlier distorts the seasons, and hides smaller ones
            values = panel.values.copy()
            values[cells] = np.where(np.isin(cells, panel.start), ordinary, np.nan)
            self.detector = Detector(panel.with_values(values))
            cells, ordinary = self.detector.find(panel)
        if len(cells):
            note_cells("outliers_replaced", panel, cells)
        self.series = panel.series_of(cells)
        self.ticks = cells + (panel.first_tick - panel.bounds[:-1])[self.series]
        self.original, self.ordinary = panel.values[cells], ordinary
        self.fitted_until = np.zeros(panel.n_series, np.int64)
        self.fitted_until[panel.series] = panel.origin

    def apply(self, panel: Panel) -> Panel:
        values, offset = panel.values.copy(), panel.bounds[:-1] - panel.first_tick
        cells = self.ticks + offset[self.series]
        held = (cells >= panel.bounds[self.series]) & (cells < panel.bounds[self.series + 1])
        held &= values.take(cells, mode="clip") == self.original  # newer data may have corrected it
        values[cells[held]] = self.ordinary[held]
        firsts = run_starts(panel.series)
        series = panel.series[firsts]
        whole = panel.with_rows(series, panel.bounds[series], np.maximum.reduceat(panel.stop, firsts))
        cells, ordinary = self.detector.find(whole, after=self.fitted_until)
        if len(cells):
            note_cells("later_outliers_replaced", panel, cells)
        values[cells] = ordinary
        return panel.with_values(values)

    def learnt(self) -> dict[str, Any]:
        return {"outliers": np.bincount(self.series, minlength=len(self.fitted_until))}


STEPS = {"log": Log, "boxcox": BoxCox, "difference": Difference, "season": Season, "outliers": Outliers}
