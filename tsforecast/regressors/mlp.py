"""A multilayer perceptron that stops early on the latest rows."""

from __future__ import annotations

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, MultiOutputMixin, RegressorMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from tsforecast.core.arrays import Bools, Floats, ratio, spread
from tsforecast.regressors.linear import solve, sums_of_products
from tsforecast.regressors.network import Network

_HELD_SHARE = 0.15
_CHECKS = 10
_PATIENCE = 3
_SMALL_TABLE = 10_000


class MLP(MultiOutputMixin, RegressorMixin, BaseEstimator):
    """A network for all targets at once, aimed at their medians. Inputs and targets are standardised inside.

    It starts as a ridge regression, trains until the latest 15% of the rows stop improving, and then settles on all
    rows at a falling learning rate.

    hidden_layer_sizes: by default two layers of 64, or of 128 past 10,000 rows.
    max_steps: of the optimiser, before settling. By default 20 passes over the rows, from 200 to 4,000 steps.
    n_networks: how many to train from different seeds and average.
    """

    def __init__(
        self,
        hidden_layer_sizes: tuple[int, ...] | None = None,
        learning_rate: float = 0.003,
        max_steps: int | None = None,
        n_networks: int = 1,
        random_state: int = 0,
    ) -> None:
        self.hidden_layer_sizes = hidden_layer_sizes
        self.learning_rate = learning_rate
        self.max_steps = max_steps
        self.n_networks = n_networks
        self.random_state = random_state

    def fit(self, X: Any, y: Any, observed: Bools | None = None) -> Self:
        """`observed`, shaped like y, marks the targets to learn from; the rest are ignored."""
        X, y = validate_data(self, X, y, multi_output=True, y_numeric=True, dtype=np.float64)
        self.one_target_, Y = y.ndim == 1, y.reshape(len(y), -1)
        seen = np.ones(Y.shape, bool) if observed is None else np.reshape(observed, Y.shape)
        self.x_mean_ = X.mean(axis=0)
        self.x_gain_ = ratio(1.0, np.where(X.std(axis=0) > 1e-9 * np.abs(X).max(axis=0).clip(1), X.std(axis=0), 0), 0.0)
        self.y_mean_ = ratio((Y * seen).sum(axis=0), seen.sum(axis=0), 0.0)
        self.y_scale_ = ratio(np.abs((Y - self.y_mean_) * seen).sum(axis=0), seen.sum(axis=0), 0.0)
        inputs = ((X - self.x_mean_) * self.x_gain_).astype(np.float32)
        targets = (ratio(Y - self.y_mean_, self.y_scale_, 0.0) * seen).astype(np.float32)
        rng = np.random.default_rng(self.random_state)
        self.networks_ = [self._train(inputs, targets, seen.astype(np.float32), rng) for _ in range(self.n_networks)]
        return self

    def predict(self, X: Any) -> Floats:
        check_is_fitted(self)
        inputs = (validate_data(self, X, reset=False, dtype=np.float64) - self.x_mean_) * self.x_gain_
        Y = self.y_mean_ + self.y_scale_ * np.mean([network.predict(inputs) for network in self.networks_], axis=0)
        return Y[:, 0] if self.one_target_ else Y

    def _train(self, X: np.ndarray, Y: np.ndarray, seen: np.ndarray, rng: np.random.Generator) -> Network:
        is_small = len(X) <= _SMALL_TABLE
        hidden = self.hidden_layer_sizes or ((64, 64) if is_small else (128, 128))
        batch = min(128 if is_small else 256, len(X))
        steps = self.max_steps or int(np.clip(20 * len(X) / batch, 200, 4_000))
        early = max(len(X) - int(_HELD_SHARE * len(X)), 1)
        network = Network(
            [X.shape[1], *np.atleast_1d(hidden), Y.shape[1]], _ridge(X[:early], Y[:early], seen[:early]), rng
        )
        held = early + spread(len(X) - early, 2_000)
        X_held, Y_held, seen_held = X[held], Y[held], seen[held]

        def held_error() -> float:
            return float((np.abs(network.predict(X_held) - Y_held) * seen_held).sum())

        stride = max(steps // _CHECKS, 1)
        least, best, best_check = held_error(), network.weights.copy(), 0
        for check in range(1, _CHECKS + 1):
            network.train(X, Y, seen, rng.integers(early, size=(stride, batch)), np.full(stride, self.learning_rate))
            if (error := held_error()) <= least:
                least, best, best_check = error, network.weights.copy(), check
            elif check - best_check >= _PATIENCE:
                break
        network.weights[:] = best
        settling = stride * max(best_check, 1) // 2 + 1
        rates = np.linspace(self.learning_rate, 0, settling, endpoint=False) / (1 if best_check else 3)
        network.train(X, Y, seen, rng.integers(len(X), size=(settling, batch)), rates)
        return network


def _ridge(X: np.ndarray, Y: np.ndarray, seen: np.ndarray) -> Floats:
    rows = np.flatnonzero(seen.all(axis=1))
    rows = rows[spread(len(rows), 20_000)]
    if len(rows) < 2:
        return np.zeros((X.shape[1], Y.shape[1]))
    offset = np.zeros(X.shape[1] + Y.shape[1])
    return solve(sums_of_products(X[rows], Y[rows], offset), offset, X.shape[1], 0.2 * X.shape[1] + 0.001 * len(rows))[
        0
    ]
