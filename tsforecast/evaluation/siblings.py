"""Forecast a series that has no history from the forecasts of the others, its siblings.

Its size comes from a ridge regression of their sizes on what is known of each series, and its shape over the horizon
from those that resemble it. The regression's leave-one-out errors say how far off the size may be.
"""

import numpy as np
lazy from scipy.special import ndtr, stdtrit
lazy from sklearn.linear_model import RidgeCV

from tsforecast.core.distribution import Distribution, Quantiles
from tsforecast.support.arrays import Floats, finite_mean, ratio, spread

_MOST_SIBLINGS = 2_000
_PENALTIES = np.logspace(-3, 3, 13)
_FEWEST_TO_REGRESS = 4
_SIZE_OFFSET = 0.01  # of the mean size, added before taking logarithms, since a sibling may sell nothing
_LEAST_SPREAD = 0.3  # of the size: however alike the siblings are, a launch is no sure thing
_FEWEST_DEGREES = 4  # of freedom; with fewer, the tails of a logarithm's t distribution are absurd
_DIFFERENCE_WEIGHT = 2.0  # a sibling in another category counts for exp(-2 * 2), about 2%, of one in the same
_GRID = (np.arange(40) + 0.5) / 40  # the two uncertainties are combined over every pair of these probabilities
_SCORES = np.linspace(-2.5, 2.5, 11)  # the normal scores of the quantiles that are kept


def from_siblings(siblings: Distribution, known: Floats, new: Floats, intervals: bool) -> Distribution:
    """The distribution of the `new` series. `known` and `new` are (series, attributes), with NaN where not given."""
    chosen = spread(len(known), _MOST_SIBLINGS)
    known, new = _scaled(known[chosen], new)
    point = siblings.point[chosen]
    weights = _resemblance(known, new)
    if point.ndim == 3:  # the probabilities of classes
        return Distribution(np.tensordot(weights, point, 1))

    sizes = point.mean(axis=1)
    is_amount = bool(sizes.min() >= -_SIZE_OFFSET * sizes.mean() and sizes.mean() > 0)
    offset = _SIZE_OFFSET * sizes.mean()
    centres, error = _regressed(np.log(np.maximum(sizes, 0) + offset) if is_amount else sizes, known, new)
    error = max(error, _LEAST_SPREAD * (1 if is_amount else np.abs(point).mean()))

    def resized(values: Floats, row: int, size: Floats) -> Floats:
        """The siblings' weighted `values`, brought to each size."""
        usual = weights[row] @ sizes
        if not is_amount:
            return values + size - usual
        return ratio(values, usual, 1.0) * np.maximum(np.exp(size) - offset, 0)

    points = np.array([resized(weights[row] @ point, row, centres[row]) for row in range(len(new))])
    if not intervals:
        return Distribution(points)
    quantiles = _quantiles_of(siblings, chosen)
    departures = error * stdtrit(max(len(known) - 1, _FEWEST_DEGREES), _GRID)
    table = np.empty((*points.shape, len(_SCORES)))
    for row in range(len(new)):
        outcomes = resized(np.tensordot(weights[row], quantiles, 1)[..., None], row, centres[row] + departures)
        table[row] = np.quantile(outcomes.reshape(len(outcomes), -1), ndtr(_SCORES), axis=1).T
    return Quantiles(points, ndtr(_SCORES), table)


def _scaled(known: Floats, new: Floats) -> tuple[Floats, Floats]:
    """Attributes around zero, where a value that is not given lies too. Positive amounts act by their logarithms."""
    both = np.vstack([known, new])
    is_flag = (np.isin(both, (0, 1)) | np.isnan(both)).all(axis=0)
    is_amount = ~is_flag & ~(both <= 0).any(axis=0)
    both[:, is_amount] = np.log(both[:, is_amount])
    both -= finite_mean(both[: len(known)], axis=0)
    deviation = np.sqrt(finite_mean(both[: len(known)] ** 2, axis=0))
    both = np.nan_to_num(np.where(is_flag, both, ratio(both, deviation)))
    return both[: len(known)], both[len(known) :]


def _resemblance(known: Floats, new: Floats) -> Floats:
    """(new, known) weights that sum to 1."""
    distances = (new**2).sum(axis=1)[:, None] + (known**2).sum(axis=1) - 2 * new @ known.T
    weights = np.exp(-_DIFFERENCE_WEIGHT * (distances - distances.min(axis=1, keepdims=True)))
    return weights / weights.sum(axis=1, keepdims=True)


def _regressed(sizes: Floats, known: Floats, new: Floats) -> tuple[Floats, float]:
    """The size of each new series, and the typical error of such an estimate."""
    if len(sizes) < _FEWEST_TO_REGRESS or not known.any():
        error = sizes.std(ddof=1) * np.sqrt(1 + 1 / len(sizes)) if len(sizes) > 1 else 0.0
        return np.full(len(new), sizes.mean()), float(error)
    ridge = RidgeCV(_PENALTIES).fit(known, sizes)
    margin = np.ptp(sizes)  # a mistyped attribute must not give a size beyond all reason
    return ridge.predict(new).clip(sizes.min() - margin, sizes.max() + margin), float(np.sqrt(-ridge.best_score_))


def _quantiles_of(siblings: Distribution, chosen: np.ndarray) -> Floats:
    parts = []
    for rows in siblings.slices(len(_GRID)):
        inside = chosen[(chosen >= rows.start) & (chosen < rows.stop)]
        parts.append(siblings.quantiles(_GRID, rows)[inside - rows.start])
    return np.concatenate(parts)
