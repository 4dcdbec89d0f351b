"""Prediction intervals for every model, from its out-of-sample errors.

The size of an error is modelled from what is known at its origin: how much the series has been moving, the level of
the forecast, the step, the place in the season and the series' own record. Errors divided by that size are alike
enough to pool, and their quantiles give the bounds.
"""

from copy import copy

import numpy as np
from scipy.special import stdtrit

from tsforecast.core.panel import Panel
from tsforecast.support.arrays import Floats, Ints, ratio
from tsforecast.support.compiled import in_chunks
from tsforecast.support.notes import note

# How many independent errors it takes before each thing learnt from them is trusted halfway.
_DOUBT_OF_SLOPES, _DOUBT_OF_SKEW = 10, 300
_DOUBT_OF_EFFECTS = (20, 40, 20)  # of the step, the series and the place in the season
# How the log of an error's size is expected to follow each clue, before any error is seen.
_PRIOR = np.array([0.2, 0.2, 0.1, 0.5, 0.0, 0.2, 0.4, 0.0])
_CHUNK_CELLS = 30_000
_RECENT, _CYCLES = 24, 8  # how far back to look for zeros, in steps and in periods


class ErrorModel:
    """Learns from a trial: `predicted` and `actual` are (rows, horizon), worth `evidence` independent errors."""

    def __init__(self, rows: Panel, predicted: Floats, actual: Floats, evidence: float, period: int) -> None:
        self.period, self.horizon, self.labels = period, predicted.shape[1], rows.labels
        self.slopes, self.lags = _PRIOR, (1, period)
        self.effects = [np.zeros(size) for size in (self.horizon, rows.n_series, period)]
        self.errors, self.evidence = np.empty(0), 0.0
        if not len(rows):
            return
        if np.nansum(np.sign(rows.moments(period).absolute_change - rows.moments().absolute_change)) < 0:
            self.lags = (period, 1)
        base, clues = self._clues(rows, predicted)
        errors = ratio(actual - predicted, base)
        scored = np.isfinite(errors)
        if not scored.any():
            return
        self.evidence = min(max(evidence, _independent(errors), 1), scored.sum())
        groups = [np.broadcast_to(group, scored.shape)[scored] for group in self._groups(rows)]
        errors = self._learn_sizes(errors[scored], clues[scored], groups)
        # A zero that was foreseen, as at night, can err only one way and would skew the rest.
        foreseen = ((actual == 0) & (np.abs(predicted) < 0.1 * rows.moments().mean[:, None]))[scored]
        self.errors = np.sort(errors if foreseen.mean() > 0.9 else errors[~foreseen])

    def for_series(self, panel: Panel) -> ErrorModel:
        """The same calibration for another panel. A series that was not in the trial has no record of its own."""
        if self.labels is None or panel.labels is self.labels:
            return self
        model, (step, series, season) = copy(self), self.effects
        model.labels = panel.labels
        model.effects = [step, np.append(series, 0)[self.labels.get_indexer(panel.labels)], season]
        return model

    def _learn_sizes(self, errors: Floats, clues: Floats, groups: list[Ints]) -> Floats:
        """Ridge regression of the log of each error's size. Returns the errors over their fitted sizes."""
        # Sizes are less correlated between neighbouring errors than the errors themselves.
        worth = np.sqrt(self.evidence / len(errors))
        centred, penalty = clues - clues.mean(axis=0), _DOUBT_OF_SLOPES / worth
        normal = centred.T @ centred + penalty * np.eye(len(_PRIOR))
        errors = errors / np.exp(clues @ self.slopes)
        for _ in range(3):  # the cushion under the log flattens the fit, and later passes mend that
            sizes = np.abs(errors)
            rest = np.log(sizes + 0.3 * np.median(sizes) + 0.01 * sizes.mean() + 1e-12)
            rest -= rest.mean()
            change = np.linalg.solve(normal, centred.T @ rest - penalty * (self.slopes - _PRIOR))
            self.slopes, rest, errors = self.slopes + change, rest - centred @ change, errors / np.exp(clues @ change)
            for effect, group, doubt in zip(self.effects, groups, _DOUBT_OF_EFFECTS, strict=True):
                pull = np.bincount(group, rest, len(effect)) - doubt / worth * effect
                change = pull / (np.bincount(group, minlength=len(effect)) + doubt / worth)
                effect += change
                rest, errors = rest - change[group], errors / np.exp(change[group])
        return errors

    def quantiles(self, rows: Panel, predicted: Floats, probabilities: list[float]) -> list[Floats]:
        """A (rows, horizon) array for each probability."""
        size = np.empty(predicted.shape)

        def measure(first: int, last: int) -> None:
            part = rows.take(slice(first, last))
            base, clues = self._clues(part, predicted[first:last])
            effects = sum(effect[groups] for effect, groups in zip(self.effects, self._groups(part), strict=True))
            size[first:last] = base * np.exp(clues @ self.slopes + effects)

        in_chunks(measure, len(rows), max(_CHUNK_CELLS // self.horizon, 1))
        multiples, zeros = self._multiples(np.array(probabilities)), _chance_of_zero(rows, predicted, self.period)
        return [
            np.minimum(predicted + size * multiple, np.where(zeros > probability, 0.0, np.inf))
            for probability, multiple in zip(probabilities, multiples, strict=True)
        ]

    def _multiples(self, probabilities: Floats) -> Floats:
        """Quantiles of an error over its size. Few errors give symmetric ones; many may show skew."""
        sizes = np.abs(self.errors) if len(self.errors) else np.ones(1)
        n, worth, level = len(sizes), np.clip(self.evidence, 1, len(sizes)), np.abs(2 * probabilities - 1)
        rank, upper = np.ceil((n + 1) * level - 1e-9), 0.5 + level / 2
        width = np.quantile(sizes, np.minimum(rank / n, 1), method="inverted_cdf")
        if (rank > n).any():
            note("few_errors")
            width = np.where(rank > n, np.maximum(width, np.sqrt(np.mean(sizes**2)) * stdtrit(n, upper)), width)
        # Errors that overlap say less about their own spread than their number suggests.
        width *= ratio(stdtrit(worth, upper), stdtrit(n, upper), 0.0)
        symmetric = np.sign(probabilities - 0.5) * width
        if not len(self.errors):
            return symmetric
        trust = worth / (worth + _DOUBT_OF_SKEW)
        return (1 - trust) * symmetric + trust * np.quantile(self.errors, probabilities)

    def _groups(self, rows: Panel) -> tuple[Ints, Ints, Ints]:
        steps = np.arange(self.horizon)
        return steps, rows.series[:, None], (rows.origin[:, None] + 1 + steps) % self.period

    def _clues(self, rows: Panel, predicted: Floats) -> tuple[Floats, Floats]:
        """A (rows, 1) yardstick in the data's units, and (rows, horizon, clues) free of units."""
        lag, other = self.lags
        span = max(8, self.period)
        whole = rows.moments()
        # One value shows no change at all, so a share of its size has to stand in.
        stand_in = (np.abs(whole.mean) + whole.high - whole.low) / 10
        usual = np.where(np.isnan(whole.absolute_change), stand_in, whole.absolute_change)

        def movement(part: Panel, lag: int) -> Floats:
            change = part.moments(lag).absolute_change
            return (np.where(np.isnan(change), usual, change) + 0.05 * usual)[:, None]

        base = movement(rows.recent(4 * span + lag), lag)
        unit = np.where(base > 0, base, np.nan)
        level = rows.recent(span).moments().mean[:, None]
        height, steps = np.abs(level) + unit, np.arange(1, self.horizon + 1)
        ratios = [
            movement(rows.recent(span + lag), lag) / unit,
            movement(rows, lag) / unit,
            movement(rows.recent(4 * span + other), other) / unit,
            np.where(whole.low[:, None] >= 0, (np.abs(predicted) + unit) / height, 1),
            np.where(whole.low[:, None] >= 0, np.minimum(height / unit, 100), 1),
            1 + np.abs(predicted - level) / unit,
            steps,
            np.exp(steps / self.horizon),
        ]
        return base, np.stack(np.broadcast_arrays(*(np.nan_to_num(np.log(value)) for value in ratios)), axis=-1)


def _chance_of_zero(rows: Panel, predicted: Floats, period: int) -> Floats | float:
    """Demand that is often zero has zero for its lower quantiles, unless the forecast or the season says otherwise."""
    if not (is_demand := rows.moments().low == 0).any():
        return 0.0
    recent = rows.recent(_RECENT)
    share = np.where(is_demand, recent.share_of(0), 0.0)[:, None]
    share = share * np.clip(2 - ratio(predicted, recent.moments().mean[:, None], 0.0), 0, 1)
    if period == 1:
        return share
    back, never_zero = period - np.arange(predicted.shape[1]) % period, np.ones(predicted.shape, bool)
    for cycle in range(_CYCLES):
        cells = rows.stop[:, None] - back - cycle * period
        never_zero &= (cells >= rows.start[:, None]) & (rows.values.take(cells, mode="clip") > 0)
    return np.where(never_zero, 0.0, share)


def _independent(errors: Floats) -> float:
    """The times scored, discounted by how much the errors of neighbouring steps move together."""
    times = np.isfinite(errors[:, 0]).sum()
    products = np.nansum(errors[:, 1:] * errors[:, :-1])
    overlap = ratio(products, np.nansum(errors[:, 1:] ** 2 + errors[:, :-1] ** 2) / 2, 0.0) ** 2
    return float(times * (1 - overlap) / (1 + overlap))
