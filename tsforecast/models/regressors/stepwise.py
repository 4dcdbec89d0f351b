"""A model for each step of the horizon, where the steps' tables differ in only a few columns.

Known covariates give each step columns of its own, but the lags, which are most of the table, are common to all.
Sharing the work on them gives the same models as separate fits, at about the cost of one.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.linalg import lu_factor, lu_solve
from sklearn.base import clone

from tsforecast.models.regressors.neighbours import KNN
from tsforecast.models.regressors.search import Search, offer
from tsforecast.models.regressors.threads import one_blas_thread
from tsforecast.support.arrays import Bools, Floats, Ints, ratio
from tsforecast.support.compiled import kernel

_JITTER = 1e-10  # times a column's sum of squares; makes collinear columns share their weight
_ROUNDING = 1e-13  # a spread below this share of a column's mean is rounding noise
_CHUNK_CELLS = 1_000_000  # of the steps' own columns that are held at once

# The columns that vary by step, as (columns, steps, rows), for a range of steps counted from 0.
type Varying = Callable[[range], Floats]


@dataclass(frozen=True)
class StepwiseLinear:
    """`coef` is (steps, columns), of which those in `varies` differ by step. `penalty` is each step's ridge penalty."""

    coef: Floats
    intercept: Floats
    penalty: Floats
    varies: Bools

    @classmethod
    @one_blas_thread()
    def fit(cls, X: Floats, varies: Bools, varying: Varying, Y: Floats, penalty: Floats) -> StepwiseLinear:
        """`X` is the first step's table. `Y` is (rows, steps), and each step leaves out the rows where it is NaN."""
        # Each step's own columns get a gain of zero here, which is cheaper than taking them out.
        mean = X.mean(axis=0)
        common = np.ones((len(X), X.shape[1] + 1))  # the last column has the intercept
        np.subtract(X, mean, out=common[:, :-1])
        size = np.sqrt(np.einsum("rc,rc->c", common, common))[:-1]
        gain = ratio(1.0, np.where(~varies & (size > _ROUNDING * np.abs(mean) * np.sqrt(len(X))), size, 0), 0.0)
        common *= np.append(gain, 1)
        gram = common.T @ common

        factors: dict[tuple[float, bytes], Any] = {}

        def factor_for(penalty: float, missing: bytes) -> Any:
            if (key := (penalty, missing)) not in factors:
                factors.clear()  # neighbouring steps are the likeliest to be alike
                left_out = common[np.frombuffer(missing, np.int64)]
                diagonal = np.append(penalty * gain**2 + _JITTER, 0)
                factors[key] = lu_factor(gram - left_out.T @ left_out + np.diag(diagonal), check_finite=False)
            return factors[key]

        coef, intercept = np.empty((Y.shape[1], X.shape[1])), np.empty(Y.shape[1])
        for steps in _chunks(Y.shape[1], len(X) * (varies.sum() + 1)):
            own = np.concatenate([varying(steps), Y[:, steps.start : steps.stop].T[None]])
            missing = np.isnan(own[-1])
            offset = own[:, np.arange(len(steps)), missing.argmin(axis=1)]  # so that large levels cancel
            own -= offset[..., None]
            own[:, missing] = 0
            cross = (own.reshape(-1, len(X)) @ common).reshape(len(own), len(steps), -1).swapaxes(0, 1)
            inner = own.swapaxes(0, 1) @ own.transpose(1, 2, 0)
            alike = defaultdict(list)
            for place, step in enumerate(steps):
                alike[penalty[step], np.flatnonzero(missing[place]).astype(np.int64).tobytes()].append(place)
            for key, places in alike.items():
                counts = len(X) - missing[places].sum(axis=1)
                shared, slopes = _solve(factor_for(*key), cross[places], inner[places], counts, key[0])
                chosen = steps.start + np.array(places)
                coef[chosen] = shared[:, :-1] * gain
                coef[np.ix_(chosen, varies)] = slopes
                at_offset = shared[:, -1] + offset[-1, places]
                intercept[chosen] = at_offset - shared[:, :-1] @ (gain * mean) - (slopes * offset[:-1, places].T).sum(1)
        return cls(coef, intercept, penalty, varies)

    def predict(self, X: Floats, varying: Varying, horizon: int) -> Floats:
        result = X @ (self.coef[:horizon] * ~self.varies).T + self.intercept[:horizon]
        for steps in _chunks(horizon, len(X) * self.varies.sum()):
            chosen = slice(steps.start, steps.stop)
            result[:, chosen] += np.einsum("csr,sc->rs", varying(steps), self.coef[chosen, self.varies])
        return result

    def for_step(self, step: int, estimator: Any) -> Any:
        """A copy of the unfitted `estimator` that predicts one step, counted from 0."""
        fitted = clone(estimator)
        fitted.coef_, fitted.intercept_, fitted.alpha_ = self.coef[step], self.intercept[step], self.penalty[step]
        fitted.n_features_in_ = len(self.varies)
        return fitted


def _solve(factor: Any, cross: Floats, inner: Floats, counts: Ints, penalty: float) -> tuple[Floats, Floats]:
    """Each step's coefficients of the common columns and of its own, by Frisch and Waugh (1933).

    A step's own columns and its target are regressed on the common ones, and then what is left of the target on what
    is left of those columns. `cross` is (steps, own + 1, common) and `inner` (steps, own + 1, own + 1), target last.
    """
    explained = lu_solve(factor, cross.reshape(-1, cross.shape[-1]).T, check_finite=False).T.reshape(cross.shape)
    left = inner - cross @ explained.mT
    variation = np.diagonal(inner, axis1=1, axis2=2)[:, :-1] - cross[:, :-1, -1] ** 2 / counts[:, None]
    diagonal = np.where(variation > 0, penalty + _JITTER * variation, 1)
    square = left[:, :-1, :-1] + diagonal[..., None] * np.eye(diagonal.shape[1])
    slopes = np.linalg.solve(square, left[:, :-1, -1:])
    return explained[:, -1] - (slopes * explained[:, :-1]).sum(axis=1), slopes[..., 0]


@dataclass(frozen=True)
class StepwiseKNN:
    """`search` holds the common columns, `own` is (rows, steps, columns), and `Y` is (rows, steps) with NaN."""

    search: Search
    own: np.ndarray
    Y: Floats
    n_neighbors: int
    varies: Bools

    @classmethod
    def fit(cls, X: Floats, varies: Bools, varying: Varying, Y: Floats, n_neighbors: int) -> StepwiseKNN:
        return cls(
            Search(X.compress(~varies, axis=1)), _by_row(varying, len(X), Y.shape[1], varies), Y, n_neighbors, varies
        )

    @one_blas_thread()
    def predict(self, X: Floats, varying: Varying, horizon: int) -> Floats:
        common, own = X[:, ~self.varies], _by_row(varying, len(X), horizon, self.varies)
        result = np.empty((len(X), horizon))
        size = self.search.queries_per_tile()
        for first in range(0, len(X), size):
            tile = slice(first, first + size)
            distances = self.search.distances(common[tile])
            order = distances.argsort(axis=1)
            _average_nearest(distances, order, own[tile], self.own, self.Y, self.n_neighbors, result[tile])
        return result

    def for_step(self, step: int, estimator: KNN) -> KNN:
        """A copy of the unfitted `estimator` that predicts one step, counted from 0."""
        X = np.empty((len(self.Y), len(self.varies)))
        X[:, ~self.varies], X[:, self.varies] = self.search.X, self.own[:, step]
        return clone(estimator).set_params(n_neighbors=self.n_neighbors).fit(X, self.Y[:, step])


def _by_row(varying: Varying, rows: int, horizon: int, varies: Bools) -> np.ndarray:
    own = np.empty((rows, horizon, varies.sum()), np.float32)  # half the memory, and enough to rank distances
    for steps in _chunks(horizon, rows * varies.sum()):
        own[:, steps.start : steps.stop] = varying(steps).T
    return own


def _chunks(horizon: int, cells_per_step: int | np.integer) -> Iterator[range]:
    size = max(_CHUNK_CELLS // max(int(cells_per_step), 1), 1)
    return (range(first, min(first + size, horizon)) for first in range(0, horizon, size))


@kernel
def _average_nearest(
    distances: Floats, order: Ints, queries: np.ndarray, own: np.ndarray, Y: Floats, k: int, result: Floats
) -> None:
    """A step's own columns only add distance, so rows are visited nearest first until none can enter any heap."""
    horizon = result.shape[1]
    heaps, nearest, limits = np.empty((horizon, k)), np.zeros((horizon, k), np.int64), np.empty(horizon)
    for query in range(len(result)):
        heaps[:] = np.inf
        limits[:] = np.inf
        for row in order[query]:
            common, is_in_reach = distances[query, row], False
            for step in range(horizon):
                if common <= limits[step]:
                    is_in_reach = True
                    distance = common
                    for column in range(own.shape[2]):
                        distance += (np.float64(own[row, step, column]) - queries[query, step, column]) ** 2
                    if distance <= limits[step] and not np.isnan(Y[row, step]):
                        offer(heaps[step], nearest[step], distance, row)
                        limits[step] = heaps[step, 0]
            if not is_in_reach:
                break
        for step in range(horizon):
            total = 0.0
            for row in nearest[step]:
                total += Y[row, step]
            result[query, step] = total / k
