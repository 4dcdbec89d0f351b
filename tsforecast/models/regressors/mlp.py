"""A multilayer perceptron that stops early on the latest rows."""

from typing import Any, NamedTuple, Self

import numpy as np
from sklearn.base import MultiOutputMixin

from tsforecast.models.regressors.checks import TableRegressor, checked_queries, training_rows
from tsforecast.models.regressors.linear import solve, sums_of_products
from tsforecast.models.regressors.network import Network, Trainer
from tsforecast.models.regressors.threads import one_blas_thread
from tsforecast.support.arrays import Floats, ratio, spread

_HELD_SHARE = 0.1  # the latest rows, which decide when to stop
_MOST_HELD_ROWS = 1_000  # enough to tell a worse network from a better
_CHECKS = 6  # of the held-out error, during the first third of the steps
_PATIENCE = 3  # checks with no improvement before training stops early
_TOLERANCE = 1.02  # held-out error wanders by about this much while the learning rate is high
_PASSES = 20  # over the rows, of which early stopping may use fewer
_FEWEST_STEPS = 300  # Adam needs about this many to move far from its start
_SMALL_TABLE = 25_000  # rows; more can support a wider network
_MEMORY = 5  # passes over the rows in which weight decay forgets a weight that is no longer needed
_FEWEST_DECAY_ROWS = 4_000  # a shorter table would get a decay so strong that nothing is learnt
_SCALING_ROWS = 5_000  # enough to find each column's mean and spread
_ROUNDING = 1e-9  # a spread below this share of a column's mean is noise
# The ridge regression is only a start, so it takes a sample, clips outliers and has a fixed, mild penalty.
_RIDGE_ROWS, _RIDGE_CLIP = 8_000, 10
_RIDGE_PENALTY_PER_COLUMN, _RIDGE_PENALTY_PER_ROW = 0.2, 0.001


class _Size(NamedTuple):
    hidden: tuple[int, ...]
    batch: int
    most_steps: int  # bounds the time of a fit


_SMALL, _LARGE = _Size((64, 64), 128, 1_500), _Size((128, 128), 256, 2_000)


class MLP(MultiOutputMixin, TableRegressor):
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
        X, y, kept = training_rows(self, X, y)
        self.one_target_ = y.ndim == 1
        Y = y.reshape(len(y), -1)
        weight = np.ones(Y.shape) if target_weight is None else np.asarray(target_weight)[kept].reshape(Y.shape)

        sample = X[spread(len(X), _SCALING_ROWS)]
        self.x_mean_, x_spread = sample.mean(axis=0), sample.std(axis=0)
        self.x_gain_ = ratio(1.0, np.where(x_spread > _ROUNDING * np.abs(self.x_mean_), x_spread, 0), 0.0)
        self.y_mean_ = ratio((Y * weight).sum(axis=0), weight.sum(axis=0), 0.0)
        self.y_scale_ = ratio((np.abs(Y - self.y_mean_) * weight).sum(axis=0), weight.sum(axis=0), 0.0)
        inputs = np.subtract(X, self.x_mean_, out=np.empty(X.shape, np.float32))
        inputs *= self.x_gain_.astype(np.float32)
        targets = ratio(Y - self.y_mean_, self.y_scale_, 0.0).astype(np.float32)

        skip = _ridge(inputs, targets, weight)
        rng = np.random.default_rng(self.random_state)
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
        size = _SMALL if len(X) <= _SMALL_TABLE else _LARGE
        rate = self.learning_rate
        batch = min(size.batch, len(X))
        steps = self.max_steps or int(np.clip(_PASSES * len(X) / batch, _FEWEST_STEPS, size.most_steps))
        hidden = np.atleast_1d(self.hidden_layer_sizes or size.hidden).tolist()
        network = Network.starting_as(skip, hidden, rng)
        trainer = Trainer(network, X, Y, weight, decay=batch / (rate * _MEMORY * max(len(X), _FEWEST_DECAY_ROWS)))

        early = _early_rows(len(X))
        held = early + spread(len(X) - early, _MOST_HELD_ROWS)
        X_held, Y_held, weight_held = X[held], Y[held], weight[held]

        def held_error() -> float:
            return float((np.abs(network.predict(X_held) - Y_held) * weight_held).sum())

        stride = max(steps // 3 // _CHECKS, 1)
        least_error, best_weights, best_check = held_error(), network.weights.copy(), 0
        for check in range(1, _CHECKS + 1):
            trainer.run(rng.integers(early, size=(stride, batch)), np.full(stride, rate))
            if (error := held_error()) <= least_error * _TOLERANCE:
                least_error, best_weights, best_check = min(error, least_error), network.weights.copy(), check
            elif check - best_check >= _PATIENCE:
                network.weights[:] = best_weights
                steps = 3 * stride * max(best_check, 1)
                break
        rates = np.linspace(rate, 0, max(steps * 2 // 3, 1), endpoint=False)
        trainer.run(rng.integers(len(X), size=(len(rates), batch)), rates)
        return network


def _early_rows(rows: int) -> int:
    return rows - int(_HELD_SHARE * rows)


def _ridge(X: np.ndarray, Y: np.ndarray, weight: Floats) -> Floats:
    rows = np.flatnonzero(weight[: _early_rows(len(X))].all(axis=1))
    rows = rows[spread(len(rows), _RIDGE_ROWS)]
    if len(rows) < 2:
        return np.zeros((X.shape[1], Y.shape[1]))
    offset = np.zeros(X.shape[1] + Y.shape[1])
    penalty = _RIDGE_PENALTY_PER_COLUMN * X.shape[1] + _RIDGE_PENALTY_PER_ROW * len(rows)
    return solve(sums_of_products(X[rows], Y[rows].clip(-_RIDGE_CLIP, _RIDGE_CLIP), offset), offset, penalty)[0]
