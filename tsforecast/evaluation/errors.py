"""A predictive distribution for any model, from its out-of-sample errors.

The size of an error is modelled from what is known at its origin: how much the series has been moving, the level of
the forecast, the step, the place in the season and the series' own record. Errors divided by that size are alike
enough to pool, and their quantiles give the bounds.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy.special import stdtrit

from tsforecast.core.distribution import ALL, Distribution
from tsforecast.core.folds import Holdout
from tsforecast.core.panel import Panel
from tsforecast.features.seasons import scaling_period
from tsforecast.support.arrays import Floats, Ints, ratio
from tsforecast.support.compiled import in_chunks
from tsforecast.support.notes import note

# Shrinkage: how many independent errors it takes before each thing learnt from them is trusted halfway.
_SLOPE_PENALTY = 10
_STEP_PENALTY, _SERIES_PENALTY, _SEASON_PENALTY = 20, 40, 20
_SKEW_PENALTY = 300
# How the log of an error's size is expected to follow the log of each feature, before any error is seen.
_PRIOR_SLOPES = frozendict(
    recent_change=0.2,
    long_run_change=0.2,
    change_at_other_lag=0.1,
    forecast_over_level=0.5,
    level_over_change=0.0,
    distance_from_level=0.2,
    step=0.4,
    share_of_horizon=0.0,
)
_PRIOR = np.array(list(_PRIOR_SLOPES.values()))
_PASSES = 3  # the cushion under the log flattens the first fit, and later passes mend that
_SHORTEST_SPAN = 8  # steps that count as recent where the period is shorter
_MOST_KEPT = 4_000  # order statistics of the errors: enough for a 99.9% interval
_CHUNK_CELLS = 30_000  # keeps the features in the processor's cache
_ZERO_STEPS, _ZERO_CYCLES = 24, 8  # how far back to look for zeros


class Shape(NamedTuple):
    """The distribution of an error over its size: sorted `errors`, of which `effective` are independent."""

    errors: Floats = np.empty(0)
    effective: float = 0.0

    def quantiles(self, probabilities: Floats) -> Floats:
        """Few errors give symmetric quantiles; many may show skew."""
        sizes = np.sort(np.abs(self.errors)) if len(self.errors) else np.ones(1)
        n, level = len(sizes), np.abs(2 * probabilities - 1)
        effective, upper = np.clip(self.effective, 1, n), 0.5 + level / 2
        rank = np.ceil((n + 1) * level - 1e-9).astype(np.int64)  # as in split conformal prediction
        width = sizes[rank.clip(1, n) - 1]
        if (rank > n).any():
            note("few_errors")
            width = np.where(rank > n, np.maximum(width, np.sqrt(np.mean(sizes**2)) * stdtrit(n, upper)), width)
        # Errors that overlap say less about their own spread than their number suggests.
        width *= ratio(stdtrit(effective, upper), stdtrit(n, upper), 0.0)
        symmetric = np.sign(probabilities - 0.5) * width
        if not len(self.errors):
            return symmetric
        trust = effective / (effective + _SKEW_PENALTY)
        return (1 - trust) * symmetric + trust * np.quantile(self.errors, probabilities)


@dataclass(frozen=True, eq=False)
class Scaled(Distribution):
    """The point plus `size` times an error from `shape`. Quantiles below `chance_of_zero` are at most zero."""

    size: Floats
    shape: Shape
    chance_of_zero: Floats | None

    def quantiles(self, probabilities: Floats, rows: slice = ALL) -> Floats:
        values = self.size[rows, :, None] * self.shape.quantiles(probabilities)
        values += self.point[rows, :, None]
        if self.chance_of_zero is not None:
            np.minimum(values, 0.0, out=values, where=self.chance_of_zero[rows, :, None] > probabilities)
        return values


class ErrorModel:
    """Learns how large errors are from a holdout. With none, or an empty one, it keeps to its prior."""

    def __init__(self, horizon: int, holdout: Holdout | None = None) -> None:
        self.horizon, self.period, self.lags = horizon, 1, (1, 1)
        self.slopes, self.shape = _PRIOR, Shape()
        self.step_effects, self.season_effects = np.zeros(horizon), np.zeros(1)
        # By id, in a dict: Dask's threads share it, and a pandas Index is not safe for that.
        self.series_effects: dict[Any, float] = {}
        if holdout is not None and len(holdout.folds.rows):
            self._learn(holdout)

    def effects_for(self, panel: Panel) -> Floats:
        """The log of how much larger each series' errors were than others'; 0 for one that was not in the holdout."""
        return np.array([self.series_effects.get(label, 0.0) for label in _labels(panel)])

    def distribution(self, rows: Panel, point: Floats, series_effects: Floats) -> Scaled:
        size = np.empty(point.shape)

        def measure(first: int, last: int) -> None:
            part = rows.take(slice(first, last))
            yardstick, features = self._features(part, point[first:last])
            step, series, season = self._groups(part, point.shape[1])
            effects = self.step_effects[step] + series_effects[series] + self.season_effects[season]
            size[first:last] = yardstick * np.exp(features @ self.slopes + effects)

        in_chunks(measure, len(rows), max(_CHUNK_CELLS // self.horizon, 1))
        return Scaled(point, size, self.shape, _chance_of_zero(rows, point, self.period))

    def _learn(self, holdout: Holdout) -> None:
        folds, rows, actual = holdout.folds, holdout.folds.rows, holdout.folds.actual
        self.period = scaling_period(folds.first_training)
        self.season_effects = np.zeros(self.period)
        season_is_steadier = np.sign(rows.moments().absolute_change - rows.moments(self.period).absolute_change)
        self.lags = (self.period, 1) if np.nansum(season_is_steadier) > 0 else (1, self.period)
        moments = rows.moments()
        predicted = np.maximum(holdout.forecasts, np.where(moments.low >= 0, 0.0, -np.inf)[:, None])
        yardstick, features = self._features(rows, predicted)
        errors = ratio(actual - predicted, yardstick)
        if not (scored := np.isfinite(errors)).any():
            return
        effective = min(max(folds.effective_sample_size, _independent(errors), 1), int(scored.sum()))
        groups = [np.broadcast_to(group, scored.shape)[scored] for group in self._groups(rows, self.horizon)]
        series_effects = np.zeros(rows.n_series)
        errors = self._regress(errors[scored], features[scored], groups, series_effects, effective)
        tested = np.flatnonzero(series_effects)
        self.series_effects = dict(zip(_labels(rows, tested), series_effects[tested].tolist(), strict=True))
        # A zero that was foreseen, as at night, can err only one way and would skew the rest.
        foreseen = ((actual == 0) & (np.abs(predicted) < 0.1 * moments.mean[:, None]))[scored]
        errors = np.sort(errors if foreseen.mean() > 0.9 else errors[~foreseen])
        if len(errors) > _MOST_KEPT:
            errors = errors[(np.arange(_MOST_KEPT) * 2 + 1) * len(errors) // (2 * _MOST_KEPT)]
        self.shape = Shape(errors, effective)

    def _regress(
        self, errors: Floats, features: Floats, groups: list[Ints], series_effects: Floats, effective: float
    ) -> Floats:
        """Ridge regression of the log of each error's size, by backfitting. Returns the errors over their sizes."""
        # Sizes are less correlated between neighbouring errors than the errors themselves, hence the root.
        redundancy = np.sqrt(len(errors) / effective)
        centred, penalty = features - features.mean(axis=0), _SLOPE_PENALTY * redundancy
        gram = centred.T @ centred + penalty * np.eye(len(_PRIOR))
        effects = self.step_effects, series_effects, self.season_effects
        penalties = redundancy * np.array([_STEP_PENALTY, _SERIES_PENALTY, _SEASON_PENALTY])
        errors = errors / np.exp(features @ self.slopes)
        for _ in range(_PASSES):
            sizes = np.abs(errors)
            cushion = 0.3 * np.median(sizes) + 0.01 * sizes.mean() + 1e-12  # an error of zero has no log
            residuals = np.log(sizes + cushion)
            residuals -= residuals.mean()
            change = np.linalg.solve(gram, centred.T @ residuals - penalty * (self.slopes - _PRIOR))
            self.slopes = self.slopes + change
            residuals -= centred @ change
            errors /= np.exp(features @ change)
            for effect, group, shrinkage in zip(effects, groups, penalties, strict=True):
                gradient = np.bincount(group, residuals, len(effect)) - shrinkage * effect
                change = gradient / (np.bincount(group, minlength=len(effect)) + shrinkage)
                effect += change
                residuals -= change[group]
                errors /= np.exp(change[group])
        return errors

    def _groups(self, rows: Panel, horizon: int) -> tuple[Ints, Ints, Ints]:
        steps = np.arange(horizon)
        return steps, rows.series[:, None], (rows.origin[:, None] + 1 + steps) % self.period

    def _features(self, rows: Panel, predicted: Floats) -> tuple[Floats, Floats]:
        """A (rows, 1) yardstick in the data's units, and (rows, horizon, features) free of units."""
        lag, other_lag = self.lags
        span = max(_SHORTEST_SPAN, self.period)
        whole = rows.moments()
        # One value shows no change at all, so a share of its size has to stand in.
        stand_in = (np.abs(whole.mean) + whole.high - whole.low) / 10
        usual = np.where(np.isnan(whole.absolute_change), stand_in, whole.absolute_change)

        def change(part: Panel, lag: int) -> Floats:
            """Never quite zero, so that a series that has been still for a while keeps a band."""
            measured = part.moments(lag).absolute_change
            return (np.where(np.isnan(measured), usual, measured) + 0.05 * usual)[:, None]

        yardstick = change(rows.recent(4 * span + lag), lag)
        unit = np.where(yardstick > 0, yardstick, np.nan)
        level = rows.recent(span).moments().mean[:, None]
        height, never_negative = np.abs(level) + unit, whole.low[:, None] >= 0
        steps = np.arange(1, predicted.shape[1] + 1)
        features = {
            "recent_change": change(rows.recent(span + lag), lag) / unit,
            "long_run_change": change(rows, lag) / unit,
            "change_at_other_lag": change(rows.recent(4 * span + other_lag), other_lag) / unit,
            "forecast_over_level": np.where(never_negative, (np.abs(predicted) + unit) / height, 1),
            "level_over_change": np.where(never_negative, np.minimum(height / unit, 100), 1),
            "distance_from_level": 1 + np.abs(predicted - level) / unit,
            "step": steps + rows.trailing_gap[:, None] if rows.has_gaps else steps,
            "share_of_horizon": np.exp(steps / self.horizon),
        }
        logs = (np.nan_to_num(np.log(features[name])) for name in _PRIOR_SLOPES)
        return yardstick, np.stack(np.broadcast_arrays(*logs), axis=-1)


def _labels(panel: Panel, series: Ints | slice = ALL) -> list[Any]:
    return np.full(1, None)[series].tolist() if panel.labels is None else panel.labels[series].tolist()


def _chance_of_zero(rows: Panel, predicted: Floats, period: int) -> Floats | None:
    """Demand that is often zero has zero for its lower quantiles, unless the forecast or the season says otherwise."""
    if not (is_demand := rows.moments().low == 0).any():
        return None
    recent = rows.recent(_ZERO_STEPS)
    share = np.where(is_demand, recent.share_of(0), 0.0)[:, None]
    share = share * np.clip(2 - ratio(predicted, recent.moments().mean[:, None], 0.0), 0, 1)
    if period == 1:
        return share
    never_zero = np.ones((len(rows), period), bool)
    for cycle in range(1, _ZERO_CYCLES + 1):
        cells = rows.stop[:, None] - cycle * period + np.arange(period)
        never_zero &= (cells >= rows.start[:, None]) & (rows.values.take(cells, mode="clip") > 0)
    return np.where(never_zero[:, np.arange(predicted.shape[1]) % period], 0.0, share)


def _independent(errors: Floats) -> float:
    """The times scored, discounted by how much the errors of neighbouring steps move together."""
    times = np.isfinite(errors[:, 0]).sum()
    products = np.nansum(errors[:, 1:] * errors[:, :-1])
    overlap = ratio(products, np.nansum(errors[:, 1:] ** 2 + errors[:, :-1] ** 2) / 2, 0.0) ** 2
    return float(times * (1 - overlap) / (1 + overlap))
