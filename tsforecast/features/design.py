"""A window's features as a regressor sees them: each row relative to its own level and scale.

That lets one model serve series of any size, and lets trees and neighbours, which cannot leave the range they were
trained on, follow a trend.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tsforecast.core.arrays import Floats, finite_mean, ranges, ratio
from tsforecast.core.panel import Covariates, Moments, Panel
from tsforecast.features.window import Features

_FAR = 3.0  # in window scales; a trend takes the long-run mean ever further away


class Inputs(NamedTuple):
    """A regressor's output z stands for `centre + scale * z`. Both are (rows, 1)."""

    X: Floats
    centre: Floats
    scale: Floats


class Design:
    """Learns how to scale covariates. Without `normalize`, the columns are the window's own."""

    def __init__(self, features: Features, panel: Panel, normalize: bool) -> None:
        self.features, self.normalize = features, normalize
        self.relative = normalize and not panel.classes
        spread = (
            np.sqrt(panel.moments().squared_change)
            if self.relative and (panel.past.names or panel.known.names)
            else 1.0
        )
        self.past, self.known = (_Scaling(covariates, panel, spread) for covariates in (panel.past, panel.known))
        static = features.static(panel)
        self.static_mean = np.nan_to_num(finite_mean(static, axis=0))
        self.static_gain = ratio(1.0, np.sqrt(finite_mean((static - self.static_mean) ** 2, axis=0)), 0.0)

    def names(self, panel: Panel, steps: Sequence[int]) -> list[str]:
        """The columns of `inputs`, before any is dropped."""
        known = [name if len(steps) == 1 else f"{name}_step_{step}" for step in steps for name in panel.known.names]
        names = self.features.own_names(panel) + ([f"{panel.target}_long_run_mean"] if self.relative else [])
        names += self.features.past_names(panel) + known
        if self.relative:
            names += [f"{name}_{part}" for part in ("lag_1", "window_mean") for name in panel.known.names]
        return names + self.features.time_names() + list(panel.static.names)

    def inputs(
        self, rows: Panel, steps: Sequence[int], moments: Moments | None = None, rolled: Panel | None = None
    ) -> Inputs:
        """The matrix for forecasting `steps` after each row. NaN in it stands for history that a row lacks.

        When forecasting recursively, `rolled` is the rows' history extended by forecasts to just before the step.
        """
        features, history = self.features, rows if rolled is None else rolled
        own = features.own(history)
        centre, scale = np.zeros((len(rows), 1)), np.ones((len(rows), 1))
        damping = scale
        blocks = [own]
        if self.relative:
            moments = rows.moments() if moments is None else moments
            blocks, centre, scale = self._relative(own, history, moments)
            damping = ratio(np.nan_to_num(moments.absolute_change)[:, None], scale, 0.0)
        elif self.normalize:
            blocks = [np.nan_to_num(own)]
        if rows.past.names:
            blocks.append(self._scaled(self.past, features.past(rows), rows, scale, len(features.past_lags)))
        if rows.known.names:
            known = [features.known(rows, step) for step in steps]
            if self.relative:
                known += self._known_history(
                    rows if rolled is None else rows.with_rows(rows.series, rows.start, rows.stop + steps[0] - 1)
                )
            blocks += [self._scaled(self.known, block, rows, scale) for block in known]
        if features.dates or features.fourier:
            blocks.append(features.time(rows, steps[0]) * (2 * damping if self.relative else 1.0))
        if rows.static.names:
            static = features.static(rows)
            static = np.where(np.isnan(static), self.static_mean, static)
            blocks.append((static - self.static_mean) * self.static_gain if self.normalize else static)
        return Inputs(np.hstack(blocks) if len(blocks) > 1 else np.ascontiguousarray(blocks[0]), centre, scale)

    def _relative(self, own: Floats, history: Panel, moments: Moments) -> tuple[list[Floats], Floats, Floats]:
        n_lags, last = len(self.features.lags), history.values[history.stop - 1, None]
        is_level = np.array(
            [True] * n_lags + [name != "std" for name, _ in self.features.rolling] + [True] * len(self.features.spans),
            bool,
        )
        own = own - last * is_level  # exact for a constant series, whatever its size
        lags = own[:, :n_lags] if n_lags else np.zeros_like(last)
        gappy = np.isnan(own).any()
        mean = np.nan_to_num(finite_mean(lags, axis=1) if gappy else lags.mean(axis=1))[:, None]
        deviations = np.abs(lags - mean)
        spread = np.nan_to_num(finite_mean(deviations, axis=1) if gappy else deviations.mean(axis=1))[:, None]
        scale = spread + 0.25 * np.nan_to_num(moments.absolute_change)[:, None]
        weight = ratio(1.0, scale, 0.0)
        own -= mean * is_level
        own *= weight
        far = np.clip((moments.mean[:, None] - last - mean) * weight, -_FAR, _FAR)
        return [np.nan_to_num(own, copy=False) if gappy else own, far], last + mean, scale

    def _known_history(self, rows: Panel) -> list[Floats]:
        """What the covariates were while the window formed, so that their past effect is not taken for the level."""
        lags = self.features.lags if len(self.features.lags) else np.ones(1, np.int64)
        means = [finite_mean(rows.with_values(column).lagged(lags), axis=1) for column in rows.known.values]
        return [self.features.known(rows, 0), np.column_stack(means)]

    def _scaled(self, scaling: _Scaling, block: Floats, rows: Panel, scale: Floats, repeat: int = 1) -> Floats:
        mean, gain = (np.repeat(state[rows.series], repeat, axis=1) for state in (scaling.mean, scaling.gain))
        block = np.where(np.isnan(block), mean, block)
        return (block - mean) * gain * ratio(1.0, scale, 0.0) if self.normalize else block


class _Scaling:
    """For each series and covariate: its mean, and the gain that gives its changes the size of the target's."""

    def __init__(self, covariates: Covariates, panel: Panel, target_spread: Floats | float) -> None:
        self.mean, self.gain = np.zeros((2, panel.n_series, len(covariates.names)))
        if not covariates.names:
            return
        cells, row = ranges(panel.start, panel.lengths), np.repeat(np.arange(len(panel)), panel.lengths)

        def row_means(values: Floats) -> Floats:
            return ratio(np.bincount(row, np.nan_to_num(values)), np.bincount(row, ~np.isnan(values)), 0.0)

        for i, column in enumerate(covariates.values):
            values = column[cells]
            changes = np.where(np.diff(row, prepend=-1) == 0, np.diff(values, prepend=np.nan), np.nan)
            spread = np.sqrt(row_means(changes**2))
            if np.isin(values[~np.isnan(values)], (0, 1)).all():  # a flag means the same in every series, however rare
                spread[:] = spread.mean()
            self.mean[panel.series, i] = row_means(values)
            self.gain[panel.series, i] = ratio(np.nan_to_num(target_spread), spread, 0.0)
