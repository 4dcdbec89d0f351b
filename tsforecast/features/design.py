"""A window's features as a regressor sees them: each row relative to its own level and scale.

That lets one model serve series of any size, and lets trees and neighbours, which cannot leave the range they were
trained on, follow a trend.
"""

from collections.abc import Sequence
from copy import replace
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from tsforecast.core.panel import Covariates, Panel
from tsforecast.features.columns import Features
from tsforecast.support.arrays import Bools, Floats, finite_mean, ranges, ratio
from tsforecast.support.compiled import kernel

_FARTHEST_MEAN = 3.0  # in window scales; a trend takes the long-run mean ever further away
_LARGEST_RATIO = 4  # of a long-run change to the window's scale, which a flat window would make endless
TIME_GAIN = 2  # brings 0/1 columns and waves to about the size of the scaled lags
_LONG_RUN_SHARE = 0.25  # of the long-run change is added to a window's own, which steadies a quiet window's scale
_MOST_STEADYING = 3  # times the window's own change, so that one wild value long ago cannot swamp it
_ANCHOR_DIVISOR = 4  # with no season, the latest quarter of the lags balances noise against delay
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

    def take(self, rows: np.ndarray | slice) -> LongRun:
        return LongRun(*(column[rows] for column in self))


class Form(NamedTuple):
    """How the columns are suited to a regressor.

    normalize: without it, the columns are the window's own.
    shaped: adds the window's mean seasonal shape to the centre, which a linear model would find by itself.
    context: adds columns that describe the window, which only a flexible model can put to use.
    multiplicative: the target is a multiple of the window's level, so it stays positive, as a Poisson loss needs.
    fixed_waves: Fourier terms are those of the first step. Any later step's are a rotation of them, which changes
        neither a linear model nor a distance.
    """

    normalize: bool = True
    shaped: bool = False
    context: bool = False
    multiplicative: bool = False
    fixed_waves: bool = False


@dataclass(frozen=True)
class Scaling:
    """(series, covariates): each one's mean, and the gain that gives its changes the size of the target's.

    A 0/1 flag means the same in every series, however rare, so all share its `flag_spread`. That is NaN for the rest.
    """

    mean: Floats
    gain: Floats
    flag_spread: Floats

    @classmethod
    def of(cls, covariates: Covariates, panel: Panel, relative: bool, flag_spread: Floats | None = None) -> Scaling:
        mean, gain = np.zeros((2, panel.n_series, len(covariates.names)))
        finds_flags = flag_spread is None
        flag_spread = np.full(len(covariates.names), np.nan) if flag_spread is None else flag_spread
        if not (covariates.names and len(panel)):
            return cls(mean, gain, flag_spread)
        target_spread = np.nan_to_num(np.sqrt(panel.moments().squared_change)) if relative else 1.0
        cells = ranges(panel.start, panel.lengths)
        firsts = np.cumsum(panel.lengths) - panel.lengths

        def row_means(values: Floats) -> Floats:
            present = ~np.isnan(values)
            totals = np.add.reduceat(np.where(present, values, 0), firsts)
            return ratio(totals, np.add.reduceat(present, firsts, dtype=np.int64), 0.0)

        for number, column in enumerate(covariates.values):
            values = column[cells]
            changes = np.diff(values, prepend=np.nan)
            changes[firsts] = np.nan
            spread = np.sqrt(row_means(changes**2))
            if finds_flags and ((values == 0) | (values == 1) | np.isnan(values)).all():
                flag_spread[number] = spread.mean()
            if not np.isnan(flag_spread[number]):
                spread[:] = flag_spread[number]
            mean[panel.series, number] = row_means(values)
            gain[panel.series, number] = ratio(target_spread, spread, 0.0)
        return cls(mean, gain, flag_spread)


@dataclass(frozen=True)
class Design:
    """Builds a regressor's table. `past` and `known` are by series, and the rest is shared.

    A window's centre is the mean of its `anchor` latest lags, and its scale is how much its lags change. Its seasonal
    shape is the mean of `cycles` whole periods.
    """

    features: Features
    form: Form
    relative: bool  # whether the target is normalised, which classes are not
    period: int
    anchor: int
    cycles: int
    past: Scaling
    known: Scaling
    static_mean: Floats
    static_gain: Floats

    @classmethod
    def of(cls, features: Features, panel: Panel, period: int, form: Form) -> Design:
        relative = form.normalize and not panel.classes
        form = form._replace(context=form.context and relative, multiplicative=form.multiplicative and relative)
        lags = features.lags
        within_period = int((lags <= period).sum()) if period > 1 else 0
        anchor = within_period or -(-len(lags) // _ANCHOR_DIVISOR)
        unbroken = int((lags == np.arange(1, len(lags) + 1)).sum())
        cycles = unbroken // period if form.shaped and not form.multiplicative and period > 1 else 0
        past, known = (Scaling.of(covariates, panel, relative) for covariates in (panel.past, panel.known))
        static = features.static(panel)
        static_mean = np.nan_to_num(finite_mean(static, axis=0))
        static_gain = ratio(1.0, np.sqrt(finite_mean((static - static_mean) ** 2, axis=0)), 0.0)
        return cls(features, form, relative, period, anchor, cycles, past, known, static_mean, static_gain)

    def for_series(self, panel: Panel) -> Design:
        """The same columns, with the covariates scaled for the series of this panel."""
        past = Scaling.of(panel.past, panel, self.relative, self.past.flag_spread)
        known = Scaling.of(panel.known, panel, self.relative, self.known.flag_spread)
        return replace(self, past=past, known=known)

    @property
    def seasonal_change_column(self) -> int:
        return len(self.features.is_level) + 1 + _CONTEXT.index("seasonal_change")

    def names(self, panel: Panel, steps: Sequence[int]) -> list[str]:
        """The columns of `inputs`, before any is dropped."""
        return [name for _, block in self._named_blocks(panel, steps) for name in block]

    def varies_by_step(self, panel: Panel) -> Bools:
        """Which of one step's columns `by_step` gives."""
        return np.array([varies for varies, block in self._named_blocks(panel, [1]) for _ in block], bool)

    def _named_blocks(self, panel: Panel, steps: Sequence[int]) -> list[tuple[bool, Sequence[str]]]:
        features, known = self.features, panel.known.names
        described = (["long_run_mean"] if self.relative else []) + list(_CONTEXT if self.form.context else ())
        known_history = ("lag_1", "window_mean") if self.relative else ()
        return [
            (False, features.own_names(panel)),
            (False, [f"{panel.target}_{name}" for name in described]),
            (False, features.past_names(panel)),
            (True, known if len(steps) == 1 else [f"{name}_step_{step}" for step in steps for name in known]),
            (False, [f"{name}_{part}" for part in known_history for name in known]),
            (True, features.calendar_names()),
            (False, features.wave_names()),
            (False, panel.static.names),
        ]

    def long_run(self, rows: Panel) -> LongRun | None:
        """None where the target is not normalised."""
        if not self.relative:
            return None
        moments = rows.moments()
        change = np.nan_to_num(moments.absolute_change)
        seasonal = rows.moments(self.period).absolute_change if self.form.context and self.period > 1 else change
        return LongRun(moments.mean[:, None], change[:, None], np.where(seasonal > 0, seasonal, change)[:, None])

    def inputs(
        self,
        rows: Panel,
        steps: Sequence[int],
        long_run: LongRun | None = None,
        *,
        rolled: Panel | None = None,
        centred_for: Sequence[int] | None = None,
    ) -> Inputs:
        """The matrix for forecasting `steps` after each row.

        rolled: when forecasting recursively, the rows' history extended by forecasts to just before the step.
        centred_for: the steps to give centres for, if not those of the matrix.
        """
        features = self.features
        history = rows if rolled is None else rolled
        own = features.own(history)
        long_run = long_run or self.long_run(rows)
        if long_run:
            blocks, centre, scale = self._relative(own, history, long_run)
        else:
            blocks = [np.nan_to_num(own) if self.form.normalize else own]
            centre, scale = np.zeros((len(rows), 1)), np.ones((len(rows), 1))
        if long_run and self.cycles:
            centre = centre + scale * self._shape(blocks[0], [1] if rolled is not None else centred_for or steps)
        if rows.past.names:
            lagged = features.past(rows).reshape(len(rows), len(rows.past.names), -1).transpose(1, 2, 0)
            blocks.append(self._scaled(self.past, lagged, rows, scale).reshape(-1, len(rows)).T)
        if rows.known.names:
            known = features.known(rows, steps)
            if self.relative:
                known = np.hstack([known, self._known_history(rows, 0 if rolled is None else steps[0] - 1)])
            blocks.append(self._scaled(self.known, known, rows, scale).T.reshape(len(rows), -1))
        if features.dates:
            blocks.append(features.calendar(rows, steps[0]) * self._time_gain(long_run, scale))
        if features.fourier:
            step = 1 if self.form.fixed_waves else steps[0]
            blocks.append(features.waves(rows, step) * self._time_gain(long_run, scale))
        if rows.static.names:
            static = features.static(rows)
            static = np.where(np.isnan(static), self.static_mean, static)
            blocks.append((static - self.static_mean) * self.static_gain if self.form.normalize else static)
        X = np.hstack(blocks) if len(blocks) > 1 else blocks[0]
        return Inputs(np.ascontiguousarray(X), centre, scale)

    def by_step(self, rows: Panel, steps: Sequence[int], long_run: LongRun | None, scale: Floats) -> Floats:
        """(columns, steps, rows): the known covariates and calendar terms of each step's own matrix."""
        known = self._scaled(self.known, self.features.known(rows, steps), rows, scale)
        if not self.features.dates:
            return known
        calendar = np.stack([self.features.calendar(rows, step).T for step in steps], axis=1)
        return np.concatenate([known, calendar * self._time_gain(long_run, scale).T])

    def _time_gain(self, long_run: LongRun | None, scale: Floats) -> Floats:
        """A date's effect is in the series' units, so it counts for less in a window of large scale."""
        if not long_run:
            return scale
        return TIME_GAIN * np.minimum(ratio(long_run.change, scale, 0.0), _LARGEST_RATIO)

    def _relative(self, own: Floats, history: Panel, long_run: LongRun) -> tuple[list[Floats], Floats, Floats]:
        own = np.ascontiguousarray(own)
        last = history.values[history.stop - 1]
        features = self.features
        measures = _normalise(own, last, long_run.change.ravel(), features.is_level, len(features.lags), self.anchor)
        centre, scale, change, filled = measures[:, :, None]
        if self.form.multiplicative:
            # Sparse counts leave a window's mean noisy or zero, and adding the typical change steadies it.
            lags = own[:, : len(features.lags)]
            window_mean = centre + scale * lags.sum(axis=1, keepdims=True) / max(lags.shape[1], 1)
            level = np.maximum(window_mean, 0) + long_run.change
            own *= ratio(scale, level, 0.0)
            scale = level
        weight = ratio(1.0, scale, 0.0)
        blocks = [own, np.clip((long_run.mean - centre) * weight, -_FARTHEST_MEAN, _FARTHEST_MEAN)]
        if self.form.context:
            relative_scale = np.sqrt(ratio(scale, scale + np.abs(centre), 0.0))
            long_run_change = np.minimum(long_run.change * weight, _LARGEST_RATIO)
            seasonal_change = np.minimum(long_run.seasonal_change * weight, _LARGEST_RATIO)
            blocks += [relative_scale, filled, long_run_change, seasonal_change, change * weight]
        return blocks, np.zeros_like(centre) if self.form.multiplicative else centre, scale

    def _shape(self, own: Floats, steps: Sequence[int]) -> Floats:
        shape = own[:, : self.cycles * self.period].reshape(len(own), self.cycles, self.period).mean(axis=1)
        return shape[:, -np.array(steps) % self.period] - shape.mean(axis=1, keepdims=True)

    def _known_history(self, rows: Panel, later: int) -> Floats:
        """(covariates, 2, rows): their last values and their means while the window formed.

        Without these, the covariates' past effect would be taken for the level.
        """
        rows = rows.with_rows(rows.series, rows.start, rows.stop + later)
        lags = self.features.lags[: self.anchor] if self.anchor else np.ones(1, np.int64)
        means = np.array([_mean_of_lags(column, rows.start, rows.stop, lags) for column in rows.known.values])
        return np.hstack([self.features.known(rows, [0]), means[:, None]])

    def _scaled(self, scaling: Scaling, block: Floats, rows: Panel, scale: Floats) -> Floats:
        """Changes a (covariates, any, rows) block in place. A missing value becomes its series' mean."""
        mean, gain = (state.T[:, None, rows.series] for state in (scaling.mean, scaling.gain))
        if (missing := np.isnan(block)).any():
            np.copyto(block, mean, where=missing)
        if self.form.normalize:
            block -= mean
            block *= gain * ratio(1.0, scale.T, 0.0)
        return block


@kernel
def _mean_of_lags(values: Floats, start: np.ndarray, stop: np.ndarray, lags: np.ndarray) -> Floats:
    """NaN for a row that has none of them."""
    means = np.empty(len(stop))
    for row in range(len(stop)):
        total, count = 0.0, 0
        for lag in lags:
            cell = stop[row] - lag
            if cell >= start[row] and not np.isnan(values[cell]):
                total += values[cell]
                count += 1
        means[row] = total / count
    return means


@kernel
def _normalise(own: Floats, last: Floats, long_run_change: Floats, is_level: Bools, n_lags: int, anchor: int) -> Floats:
    """Centre and scale each row in place, with 0 for history that it lacks.

    Returns (4, rows): the centre, the scale, the mean change between lags and the share of lags present.
    """
    measures = np.empty((4, len(own)))
    for row in range(len(own)):
        values = own[row]
        present, offset, change = 0, 0.0, 0.0
        while present < n_lags and not np.isnan(values[present]):
            if present < anchor:
                offset += values[present] - last[row]  # exact for a constant series, whatever its size
            if present:
                change += abs(values[present] - values[present - 1])
            present += 1
        centre = last[row] + offset / max(min(present, anchor), 1)
        change /= max(present - 1, 1)
        steadying = _LONG_RUN_SHARE * long_run_change[row]
        scale = change + (min(steadying, _MOST_STEADYING * change) if change > 0 else steadying)
        weight = 1 / scale if scale > 0 else 0.0
        for column in range(len(values)):
            value = (values[column] - centre if is_level[column] else values[column]) * weight
            values[column] = 0.0 if np.isnan(value) else value
        measures[0, row], measures[1, row] = centre, scale
        measures[2, row], measures[3, row] = change, present / max(n_lags, 1)
    return measures
