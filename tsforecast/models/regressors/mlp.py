"""A multilayer perceptron that stops early on the latest rows."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, MultiOutputMixin, RegressorMixin

from tsforecast.models.regressors.checks import checked_queries, checked_table
from tsforecast.models.regressors.linear import solve, sums_of_products
from tsforecast.models.regressors.network import Network
from tsforecast.models.regressors.threads import one_blas_thread
from tsforecast.support.arrays import Floats, ratio, spread

_HELD_SHARE = 0.1
_CHECKS = 6
_PATIENCE = 3
_TOLERANCE = 1.02  # held-out error wanders by about this much while the learning rate is high
_SMALL_TABLE = 25_000
_MEMORY = 5  # passes over the rows in which weight decay forgets a weight that is no longer needed


class MLP(MultiOutputMixin, RegressorMixin, BaseEstimator):
    """A network for all targets at once, aimed at their medians. Inputs and targets are standardised inside.

    It starts as a ridge regression and trains on all but the latest tenth of the rows, stopping early if those get
    worse. Then it settles on all rows at a falling learning rate.

    hidden_layer_sizes: by default two layers of 64, or of 128 past 25,000 rows.
    max_steps: by default 20 passes over the rows, within 300 to 1,500 steps (2,000 for large tables).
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

    @one_blas_thread()
    def fit(self, X: Any, y: Any, target_weight: Floats | None = None) -> Self:
        """`target_weight`, shaped like y, weighs each target's error; 0 ignores it."""
        X, y = checked_table(self, X, y)
        self.one_target_, Y = y.ndim == 1, y.reshape(len(y), -1)
        weight = np.ones(Y.shape) if target_weight is None else np.reshape(target_weight, Y.shape)
        sample = X[spread(len(X), 5_000)]
        self.x_mean_, x_spread = sample.mean(axis=0), sample.std(axis=0)
        self.x_gain_ = ratio(1.0, np.where(x_spread > 1e-9 * np.abs(self.x_mean_), x_spread, 0), 0.0)
        self.y_mean_ = ratio((Y * weight).sum(axis=0), weight.sum(axis=0), 0.0)
        self.y_scale_ = ratio((np.abs(Y - self.y_mean_) * weight).sum(axis=0), weight.sum(axis=0), 0.0)
        inputs = np.subtract(X, self.x_mean_, out=np.empty(X.shape, np.float32))
        inputs *= self.x_gain_.astype(np.float32)
        targets = ratio(Y - self.y_mean_, self.y_scale_, 0.0).astype(np.float32)
        rng, skip = np.random.default_rng(self.random_state), _ridge(inputs, targets, weight)
        weight = weight.astype(np.float32)
        self.networks_ = [self._train(inputs, targets, weight, skip, rng) for _ in range(self.n_networks)]
        return self

    def predict(self, X: Any) -> Floats:
        inputs = (checked_queries(self, X) - self.x_mean_) * self.x_gain_
        Y = self.y_mean_ + self.y_scale_ * np.mean([network.predict(inputs) for network in self.networks_], axis=0)
        return Y[:, 0] if self.one_target_ else Y

    def _train(
        self, X: np.ndarray, Y: np.ndarray, weight: np.ndarray, skip: Floats, rng: np.random.Generator
    ) -> Network:
        is_small, rate = len(X) <= _SMALL_TABLE, self.learning_rate
        hidden = self.hidden_layer_sizes or ((64, 64) if is_small else (128, 128))
        batch = min(128 if is_small else 256, len(X))
        steps = self.max_steps or int(np.clip(20 * len(X) / batch, 300, 1_500 if is_small else 2_000))
        decay = batch / (rate * _MEMORY * max(len(X), 4_000))
        network = Network([X.shape[1], *np.atleast_1d(hidden), Y.shape[1]], skip, decay, rng)
        early = _early_rows(len(X))
        held = early + spread(len(X) - early, 1_000)
        X_held, Y_held, weight_held = X[held], Y[held], weight[held]

        def held_error() -> float:
            return float((np.abs(network.predict(X_held) - Y_held) * weight_held).sum())

        stride = max(steps // 3 // _CHECKS, 1)
        least, best, best_check = held_error(), network.weights.copy(), 0
        for check in range(1, _CHECKS + 1):
            network.train(X, Y, weight, rng.integers(early, size=(stride, batch)), np.full(stride, rate))
            if (error := held_error()) <= least * _TOLERANCE:
                least, best, best_check = min(error, least), network.weights.copy(), check
            elif check - best_check >= _PATIENCE:
                network.weights[:] = best
                steps = 3 * stride * max(best_check, 1)
                break
        rates = np.linspace(rate, 0, max(steps * 2 // 3, 1), endpoint=False)
        network.train(X, Y, weight, rng.integers(len(X), size=(len(rates), batch)), rates)
        return network


def _early_rows(rows: int) -> int:
    return rows - int(_HELD_SHARE * rows)


def _ridge(X: np.ndarray, Y: np.ndarray, weight: Floats) -> Floats:
    rows = np.flatnonzero(weight[: _early_rows(len(X))].all(axis=1))
    rows = rows[spread(len(rows), 8_000)]
    if len(rows) < 2:
        return np.zeros((X.shape[1], Y.shape[1]))
    offset, penalty = np.zeros(X.shape[1] + Y.shape[1]), 0.2 * X.shape[1] + 0.001 * len(rows)
    return solve(sums_of_products(X[rows], Y[rows].clip(-10, 10), offset), offset, X.shape[1], penalty)[0]
