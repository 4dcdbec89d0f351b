"""The ETS model."""

from typing import Any

import numpy as np

from tsforecast.core.arrays import Floats, ratio
from tsforecast.core.panel import Panel
from tsforecast.models.base import Forecaster
from tsforecast.models.batches import Batch, fit_in_batches, predict_in_batches
from tsforecast.models.ets.candidates import Y, draw, grid, in_blocks, parameter_counts
from tsforecast.models.ets.recursion import ADDITIVE, LANES, MULTIPLICATIVE, SEASON, smooth
from tsforecast.models.shapes import Adjustment, Periods, is_curve, learn_shapes, periods_for


class ETS(Forecaster):
    """Exponential smoothing."""

    def __init__(self, period: Periods = None) -> None:
        self.period = period

    def _shortest(self, panel: Panel) -> int:
        return 3

    def _fit(self, panel: Panel, horizon: int) -> None:
        periods = periods_for(self.period, panel)
        self.periods_ = [p for p in periods if not is_curve(p)][:2]
        self.adjustment_ = Adjustment([p for p in periods if p not in self.periods_], panel.n_series)
        self.shapes_ = [np.zeros((panel.n_series, 3, int(p))) for p in [1, 1, *self.periods_][-2:]]
        for shape in self.shapes_:
            shape[:, MULTIPLICATIVE] = 1
        self.slope_ = np.zeros(panel.n_series)
        self.grid_ = grid(len(self.periods_), panel.lengths.max() > Y["long"])
        self.chosen_ = np.zeros((panel.n_series, LANES), np.int16)
        fit_in_batches(panel, self._fit_batch)

    def _fit_batch(self, batch: Batch) -> None:
        batch = self.adjustment_.learn(batch)
        for kind in (MULTIPLICATIVE, ADDITIVE):
            shapes, adjusted = learn_shapes(batch, self.periods_, kind == MULTIPLICATIVE)
            for kept, shape in zip(self.shapes_[::-1], shapes[::-1], strict=False):
                kept[batch.series, kind] = shape
        self.slope_[batch.series] = _slopes(batch._replace(values=adjusted))
        deviance, errors = self._deviance(batch, self.grid_[None])
        counts = parameter_counts(self.grid_, int(self.periods_[0]) if self.periods_ else 0)
        self.chosen_[batch.series] = draw(deviance, counts, errors)

    def _deviance(self, batch: Batch, settings: Floats) -> Any:
        """(runs, 2, candidates): -2 log likelihood, less a constant, with additive and with multiplicative errors."""
        scores = self._smooth(batch, settings, 0)[1]
        first, low = batch.bounds[:-1], batch.low
        errors = np.add.reduceat(~np.isnan(batch.values), first, dtype=np.int64) - 1
        size = np.fmax.reduceat(np.abs(batch.values), first)
        with np.errstate(all="ignore"):
            logs = np.nan_to_num(np.log(batch.values / batch.each_cell(size)))
            logs[first] = 0
            scores[:, 0] /= size[:, None] ** 2
            deviance = errors[:, None, None] * np.log(scores[:, :2] + 1e-20)
            deviance[:, 1] += 2 * (scores[:, 2] + np.add.reduceat(logs, first)[:, None])
        deviance[~np.isfinite(deviance)] = 1e30
        deviance[low <= 0, 1] = 1e40
        if (low < 0).any():
            deviance += 1e40 * ((low < 0)[:, None] & (settings[..., SEASON] == MULTIPLICATIVE))[:, None]
        return deviance, errors

    def _predict(self, panel: Panel, horizon: int) -> Floats:
        def predict(batch: Batch) -> Floats:
            forecasts = self._smooth(self.adjustment_.remove(batch), self.grid_[self.chosen_[batch.series]], horizon)[0]
            return self.adjustment_.restore(batch.rows, forecasts)

        return predict_in_batches(panel, horizon, predict)

    def _smooth(self, batch: Batch, settings: Floats, horizon: int) -> tuple[Floats, Floats]:
        forecasts, scores = np.zeros((len(batch.rows), horizon)), np.empty((len(batch.series), 3, settings.shape[1]))
        short, main = (shape[batch.series] for shape in self.shapes_)
        runs = batch.values, batch.ticks, batch.bounds, batch.edges, batch.stop
        smooth(*runs, in_blocks(settings), self.slope_[batch.series], main, short, forecasts, scores)
        return forecasts, scores


def _slopes(batch: Batch) -> Floats:
    """The least-squares slope of each run."""
    first, seen = batch.bounds[:-1], ~np.isnan(batch.values)
    time = (batch.ticks - batch.each_cell(batch.ticks[first])) * seen
    time = (time - batch.each_cell(np.add.reduceat(time, first) / np.add.reduceat(seen, first, dtype=float))) * seen
    rise = np.where(seen, batch.values - batch.each_cell(batch.values[first]), 0)
    return ratio(np.add.reduceat(time * rise, first), np.add.reduceat(time * time, first), 0.0)
