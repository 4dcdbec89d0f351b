"""Ridge regression for each fold: one line for all series, and each series' own departure from it."""

from typing import NamedTuple

import numpy as np

from tsforecast.features.blocks import zero_filled
from tsforecast.models.pretrained.guide.design import FOLDS, Columns, Design
from tsforecast.support.arrays import Bools, Floats

# Penalties are in observations of a standardised column, and cross-validation chooses among them.
_POOLED_PENALTIES = (0.1, 3.0, 30.0, 300.0, 1e9)
_OWN_PENALTIES = (3.0, 30.0, 300.0, 1e9)
_DIRECT_SHARE = 0.1  # of the pooled penalty, on seasons and on a covariate at its own step, the likeliest effects
_WAVE_PENALTY = 2.0  # a series soon shows its own season
MOST_SPREADS = 5  # a larger departure from the level is an outlier, unless the covariates explain it
_WINSORISING_PASSES, _EXPECTED_GROWTH = 2, 3  # which lets through an effect of 60 spreads


class Sums(NamedTuple):
    """For the steps in each fold: X'X, (folds, rows, columns, columns), and X'y, (folds, rows, columns)."""

    gram: Floats
    products: Floats

    def of_other_folds(self) -> Sums:
        return Sums(self.gram.sum(0) - self.gram, self.products.sum(0) - self.products)

    def loss(self, slopes: Floats) -> float:
        """The sum of squared errors, less a constant."""
        return float(np.vecdot(slopes, np.matvec(self.gram, slopes) - 2 * self.products).sum())


class Table:
    """The columns less their levels, so that slopes are learnt from what changes faster than the level."""

    def __init__(self, design: Design, columns: Columns, used: Bools) -> None:
        covariates = np.where(used, columns.covariates, np.nan)
        for column in covariates:
            column -= design.level(column)
        self.values = np.concatenate([zero_filled(covariates), columns.waves * used]).swapaxes(0, 1)
        self.in_fold = columns.folds == np.arange(FOLDS)[:, None, None]
        parts = (self.values * chosen[:, None] for chosen in self.in_fold)
        self.gram = np.array([part @ part.mT for part in parts], np.float64)
        self.n_direct, self.n_covariates = len(design.known), len(covariates)

    def sums(self, target: Floats) -> Sums:
        """`target` is (rows, steps), less its level."""
        parts = (zero_filled(target) * self.in_fold).astype(np.float32)
        return Sums(self.gram, np.matvec(self.values, parts).astype(np.float64))

    def winsorised(self, target: Floats) -> Floats:
        """The target with its outliers clipped. A value may be the larger, the more the other folds expect of it."""
        clipped = target.clip(-MOST_SPREADS, MOST_SPREADS)
        for _ in range(_WINSORISING_PASSES if (np.abs(target) > MOST_SPREADS).any() else 0):
            slopes = self.own_slopes(
                self.sums(clipped), np.zeros(self.values.shape[1]), _OWN_PENALTIES[0] * _DIRECT_SHARE
            )
            expected = (np.vecmat(slopes.astype(np.float32), self.values) * self.in_fold).sum(axis=0)
            limit = MOST_SPREADS + _EXPECTED_GROWTH * np.abs(expected)
            clipped = target.clip(-limit, limit)
        return clipped

    def pooled_slopes(self, sums: Sums) -> Floats:
        """(folds, 1, columns), under the penalty with the least cross-validated error."""
        total = Sums(sums.gram.sum(1, keepdims=True), sums.products.sum(1, keepdims=True))
        gram, products = total.of_other_folds()
        candidates = (_solve(gram + self._penalties(size, _DIRECT_SHARE), products) for size in _POOLED_PENALTIES)
        return min(candidates, key=total.loss)

    def own_penalty(self, sums: Sums, pooled: Floats) -> float:
        return min(_OWN_PENALTIES, key=lambda penalty: sums.loss(self.own_slopes(sums, pooled, penalty)))

    def own_slopes(self, sums: Sums, pooled: Floats, penalty: float) -> Floats:
        """(folds, rows, columns), shrunk toward the pooled slopes."""
        gram, products = sums.of_other_folds()
        return pooled + _solve(gram + self._penalties(penalty, 1.0), products - np.matvec(gram, pooled))

    def _penalties(self, size: float, direct_share: float) -> Floats:
        penalties = np.full(self.values.shape[1], _WAVE_PENALTY)
        penalties[: self.n_covariates] = size
        penalties[: self.n_direct] *= direct_share
        penalties[self.n_covariates :] *= direct_share
        return np.diag(penalties)


def predict_lines(columns: Columns, slopes: Floats) -> tuple[np.ndarray, np.ndarray]:
    """Each fold's line, and its seasonal part. Both are (folds, rows, steps)."""
    by_row = slopes.swapaxes(0, 1).astype(np.float32)
    edge = len(columns.covariates)
    season = by_row[..., edge:] @ columns.waves.swapaxes(0, 1)
    lines = by_row[..., :edge] @ columns.covariates.swapaxes(0, 1) + season
    return lines.swapaxes(0, 1), season.swapaxes(0, 1)


def _solve(matrices: Floats, vectors: Floats) -> Floats:
    return np.linalg.solve(matrices, vectors[..., None])[..., 0]
