"""A window's features as a regressor sees them: each row relative to its own level and scale.

That lets one model serve series of any size, and lets trees and neighbours, which cannot leave the range they were
trained on, follow a trend.
"""

from collections.abc import Sequence
from copy import copy
from typing import NamedTuple

import numpy as np

from tsforecast.core.panel import Covariates, Panel
from tsforecast.features.window import Features
from tsforecast.support.arrays import Floats, finite_mean, ranges, ratio
from tsforecast.support.compiled import kernel

_FAR = 3.0  # in window scales; a trend takes the long-run mean ever further away
_CONTEXT = ("relative_scale", "window_filled", "long_run_change", "seasonal_change", "window_change")


class Inputs(NamedTuple):
    """A regressor's output z stands for `centre + scale * z`. The scale is (rows, 1); the centre may vary by step."""

    X: Floats
    centre: Floats
    scale: Floats


class LongRun(NamedTuple):
    """Each row's whole history as (rows, 1) columns: its mean, and its mean change over a step and a period."""

    mean: Floats
    change: Floats
    seasonal_change: Floats


class Design:
    """Learns how to scale covariates. Without `normalize`, the columns are the window's own.

    A window's centre is the mean of its `anchor` latest lags, and its scale is how much its lags change.
    `shaped` adds the window's mean seasonal shape to the centre, which a linear model would find by itself.
    `context` adds columns that describe the window, which only a flexible model can put to use.
    """

    def __init__(
        self, features: Features, panel: Panel, normalize: bool, period: int, shaped: bool, context: bool
    ) -> None:
        self.features, self.normalize, self.period = features, normalize, period
        self.relative = normalize and not panel.classes
        self.context = context and self.relative
        self.anchor = int((features.lags <= period).sum()) if period > 1 else 0
        self.anchor = self.anchor or -(-len(features.lags) // 4)
        dense = int((features.lags == np.arange(1, len(features.lags) + 1)).sum())
        self.cycles = dense // period if shaped and period > 1 else 0
        self.flag_spreads: dict[str, float | None] = {}
        self.past, self.known = self._scalings(panel)
        static = features.static(panel)
        self.static_mean = np.nan_to_num(finite_mean(static, axis=0))
        self.static_gain = ratio(1.0, np.sqrt(finite_mean((static - self.static_mean) ** 2, axis=0)), 0.0)
        is_level = [True] * len(features.lags) + [name != "std" for name, _ in features.rolling]
        self.is_level = np.array(is_level + [True] * len(features.spans), bool)
        self.seasonal_change_column = len(self.is_level) + 1 + _CONTEXT.index("seasonal_change")

    def for_series(self, panel: Panel) -> Design:
        """The same columns, with the covariates scaled for the series of this panel."""
        design = copy(self)
        design.past, design.known = self._scalings(panel)
        return design

    def _scalings(self, panel: Panel) -> list[_Scaling]:
        has_covariates = panel.past.names or panel.known.names
        spread = np.sqrt(panel.moments().squared_change) if self.relative and has_covariates else 1.0
        return [_Scaling(covariates, panel, spread, self.flag_spreads) for covariates in (panel.past, panel.known)]

    def names(self, panel: Panel, steps: Sequence[int]) -> list[str]:
        """The columns of `inputs`, before any is dropped."""
        known = [name if len(steps) == 1 else f"{name}_step_{step}" for step in steps for name in panel.known.names]
        described = ["long_run_mean"] * self.relative + list(_CONTEXT) * self.context
        names = self.features.own_names(panel) + [f"{panel.target}_{name}" for name in described]
        names += self.features.past_names(panel) + known
        if self.relative:
            names += [f"{name}_{part}" for part in ("lag_1", "window_mean") for name in panel.known.names]
        return names + self.features.time_names() + list(panel.static.names)

    def long_run(self, rows: Panel) -> LongRun:
        moments = rows.moments()
        change = np.nan_to_num(moments.absolute_change)
        seasonal = rows.moments(self.period).absolute_change if self.context and self.period > 1 else change
        return LongRun(moments.mean[:, None], change[:, None], np.where(seasonal > 0, seasonal, change)[:, None])

    def inputs(
        self, rows: Panel, steps: Sequence[int], long_run: LongRun | None = None, rolled: Panel | None = None
    ) -> Inputs:
        """The matrix for forecasting `steps` after each row.

        When forecasting recursively, `rolled` is the rows' history extended by forecasts to just before the step.
        """
        features, history = self.features, rows if rolled is None else rolled
        own = features.own(history)
        centre, scale = np.zeros((len(rows), 1)), np.ones((len(rows), 1))
        blocks, time_gain = [own], scale
        if self.relative:
            long_run = long_run or self.long_run(rows)
            blocks, centre, scale = self._relative(own, history, long_run)
            if self.cycles:
                centre = centre + scale * self._shape(blocks[0], steps if rolled is None else [1])
            time_gain = 2 * np.minimum(ratio(long_run.change, scale, 0.0), 4)
        elif self.normalize:
            blocks = [np.nan_to_num(own)]
        if rows.past.names:
            blocks.append(self._scaled(self.past, features.past(rows), rows, scale, len(features.past_lags)))
        if rows.known.names:
            known = [features.known(rows, step) for step in steps]
            if self.relative:
                known += self._known_history(rows, 0 if rolled is None else steps[0] - 1)
            blocks += [self._scaled(self.known, block, rows, scale) for block in known]
        if features.dates or features.fourier:
            blocks.append(features.time(rows, steps[0]) * time_gain)
        if rows.static.names:
            static = features.static(rows)
            static = np.where(np.isnan(static), self.static_mean, static)
            blocks.append((static - self.static_mean) * self.static_gain if self.normalize else static)
        return Inputs(np.hstack(blocks) if len(blocks) > 1 else np.ascontiguousarray(blocks[0]), centre, scale)

    def _relative(self, own: Floats, history: Panel, long_run: LongRun) -> tuple[list[Floats], Floats, Floats]:
        own, last = np.ascontiguousarray(own), history.values[history.stop - 1]
        n_lags = len(self.features.lags)
        measures = _normalise(own, last, long_run.change.ravel(), self.is_level, n_lags, self.anchor)
        centre, scale, change, filled = measures[:, :, None]
        weight = ratio(1.0, scale, 0.0)
        blocks = [own, np.clip((long_run.mean - centre) * weight, -_FAR, _FAR)]
        if self.context:
            seasonal = np.minimum(long_run.seasonal_change * weight, 4)
            size = np.sqrt(ratio(scale, scale + np.abs(centre), 0.0))
            blocks += [size, filled, np.minimum(long_run.change * weight, 4), seasonal, change * weight]
        return blocks, centre, scale

    def _shape(self, own: Floats, steps: Sequence[int]) -> Floats:
        shape = own[:, : self.cycles * self.period].reshape(len(own), self.cycles, self.period).mean(axis=1)
        return shape[:, -np.array(steps) % self.period] - shape.mean(axis=1, keepdims=True)

    def _known_history(self, rows: Panel, later: int) -> list[Floats]:
        """What the covariates were while the window formed, so that their past effect is not taken for the level."""
        rows = rows.with_rows(rows.series, rows.start, rows.stop + later)
        lags = self.features.lags[: self.anchor] if self.anchor else np.ones(1, np.int64)
        means = [finite_mean(rows.with_values(column).lagged(lags), axis=1) for column in rows.known.values]
        return [self.features.known(rows, 0), np.column_stack(means)]

    def _scaled(self, scaling: _Scaling, block: Floats, rows: Panel, scale: Floats, repeat: int = 1) -> Floats:
        mean, gain = (np.repeat(state[rows.series], repeat, axis=1) for state in (scaling.mean, scaling.gain))
        block = np.where(np.isnan(block), mean, block)
        return (block - mean) * gain * ratio(1.0, scale, 0.0) if self.normalize else block


class _Scaling:
    """For each series and covariate: its mean, and the gain that gives its changes the size of the target's."""

    def __init__(
        self, covariates: Covariates, panel: Panel, target_spread: Floats | float, flag_spreads: dict[str, float | None]
    ) -> None:
        self.mean, self.gain = np.zeros((2, panel.n_series, len(covariates.names)))
        if not (covariates.names and len(panel)):
            return
        cells, row = ranges(panel.start, panel.lengths), np.repeat(np.arange(len(panel)), panel.lengths)

        def row_means(values: Floats) -> Floats:
            return ratio(np.bincount(row, np.nan_to_num(values)), np.bincount(row, ~np.isnan(values)), 0.0)

        for i, (name, column) in enumerate(zip(*covariates, strict=True)):
            values = column[cells]
            changes = np.where(np.diff(row, prepend=-1) == 0, np.diff(values, prepend=np.nan), np.nan)
            spread = np.sqrt(row_means(changes**2))
            if name not in flag_spreads:  # a flag means the same in every series, however rare
                flag_spreads[name] = spread.mean() if np.isin(values[~np.isnan(values)], (0, 1)).all() else None
            if flag_spreads[name] is not None:
                spread[:] = flag_spreads[name]
            self.mean[panel.series, i] = row_means(values)
            self.gain[panel.series, i] = ratio(np.nan_to_num(target_spread), spread, 0.0)


@kernel
def _normalise(
    own: Floats, last: Floats, long_run_change: Floats, is_level: np.ndarray, n_lags: int, anchor: int
) -> Floats:
    """Centre and scale each row in place, with 0 for history that it lacks.

    Returns (4, rows): the centre, the scale, the mean change between lags and the share of lags present.
    """
    measures = np.empty((4, len(own)))
    for row in range(len(own)):
        values, present, offset, change = own[row], 0, 0.0, 0.0
        while present < n_lags and not np.isnan(values[present]):
            if present < anchor:
                offset += values[present] - last[row]  # exact for a constant series, whatever its size
            if present:
                change += abs(values[present] - values[present - 1])
            present += 1
        centre, change = last[row] + offset / max(min(present, anchor), 1), change / max(present - 1, 1)
        # The long run steadies the scale of a quiet window, but one wild value long ago must not swamp it.
        scale = change + (min(0.25 * long_run_change[row], 3 * change) if change > 0 else 0.25 * long_run_change[row])
        weight = 1 / scale if scale > 0 else 0.0
        for column in range(len(values)):
            value = (values[column] - centre if is_level[column] else values[column]) * weight
            values[column] = 0.0 if np.isnan(value) else value
        measures[0, row], measures[1, row] = centre, scale
        measures[2, row], measures[3, row] = change, present / max(n_lags, 1)
    return measures
