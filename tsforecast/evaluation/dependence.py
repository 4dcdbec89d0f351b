"""How forecast errors go together, over steps and between series: a Gaussian copula.

It is measured on the fitted model's own forecasts from recent origins. Each error becomes the normal score of its place
in the predictive distribution, so the shape of that distribution plays no part.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr, ndtri

from tsforecast.core.distribution import Distribution
from tsforecast.core.panel import Panel
from tsforecast.evaluation.fitting import Fit
from tsforecast.evaluation.outputs import Outputs
from tsforecast.support.arrays import Floats, Ints, finite_mean, ratio, spread
from tsforecast.support.notes import quietly

# A series' scores over the steps are a sum of independent parts: an error in the level that all steps share, a random
# walk, a quickly and a slowly fading autoregression, and what is left, which is white noise.
_AUTOREGRESSIONS = np.array([0.6, 0.93])
_PRIOR_SHARES = np.array([0.1, 0.3, 0.1, 0.1])  # between noise about a level and a pure random walk
_PRIOR_ORIGINS = 2  # the prior counts as this many separate origins beside the whole panel
_PANEL_ORIGINS = 6  # and the panel as this many beside one series
_SWEEPS = 60  # of coordinate descent, for four shares
_ROWS_WANTED, _ERRORS_WANTED = 6_000, 400_000  # more origins would take longer than they are worth
_FEWEST_ORIGINS, _MOST_ORIGINS = 4, 200
_MOST_BLOCKS, _BLOCK = 16, 4  # a long horizon is measured on blocks of neighbouring steps
_MOST_FACTORS = 16
_GRID = ndtr(np.linspace(-2.5, 2.5, 21))  # ranks an error; past its ends an outlier counts no further


@dataclass(frozen=True, eq=False)
class Dependence:
    """`shares` is (rows, 4): the variance of each part but the white noise. `loadings` is (rows, common factors)."""

    shares: Floats
    loadings: Floats

    @classmethod
    def prior(cls, n_rows: int) -> Dependence:
        return cls(np.tile(_PRIOR_SHARES, (n_rows, 1)), np.zeros((n_rows, 0)))

    @classmethod
    def measured(cls, fit: Fit, panel: Panel, horizon: int) -> Dependence:
        """For a panel with one row a series. The fit has seen these origins, which flatters sizes but not patterns."""
        count = min(_ROWS_WANTED, _ERRORS_WANTED // horizon) // len(panel)
        usable = max(2 * int(np.median(panel.lengths)) // 3, 1)  # earlier origins have too little history
        count = min(int(np.clip(count, _FEWEST_ORIGINS, _MOST_ORIGINS)), usable)
        nearest = max(min(horizon, usable - count + 1), 1)
        stride = max(min((usable - nearest) // max(count - 1, 1), horizon), 1)
        stops = panel.stop[:, None] - nearest - stride * np.arange(count)[::-1]
        row, origin = np.nonzero(stops > panel.start[:, None])
        if not len(row):
            return cls.prior(len(panel))
        rows = panel.cut(row, stops[row, origin])
        steps = np.unique((spread(horizon, _MOST_BLOCKS)[:, None] + np.arange(_BLOCK)).clip(max=horizon - 1))
        scores = np.full((len(panel), count, len(steps)), np.nan)
        with quietly():
            distribution = Outputs().bounded(fit.distribution(rows, horizon), rows, fit.traits)
            scores[row, origin] = _normal_scores(distribution, rows.ahead(horizon, within=panel))[:, steps]
        # Not centred: a steady bias is an error that all steps share.
        scores = ratio(scores, np.sqrt(finite_mean(scores.reshape(len(panel), -1) ** 2, axis=1))[:, None, None])
        return cls(_shares(scores, steps, min(stride / horizon * 2, 1)), _loadings(scores))

    def scores(self, rows: slice, horizon: int, n_paths: int, seed: np.random.SeedSequence) -> Floats:
        """(rows, horizon, paths) standard normal scores. Slices drawn with one seed share their common factors."""
        loadings = self.loadings[rows].astype(np.float32)
        own_share = np.sqrt(1 - (loadings**2).sum(axis=1, keepdims=True).clip(max=1))
        common, own = (
            np.random.default_rng(np.random.SeedSequence(seed.entropy, spawn_key=(*seed.spawn_key, key)))
            for key in (0, 1 + rows.start)
        )

        def innovations() -> Floats:
            draws = own_share * own.standard_normal((len(loadings), n_paths), np.float32)
            if loadings.shape[1]:
                draws += loadings @ common.standard_normal((loadings.shape[1], n_paths), np.float32)
            return draws

        shares = self.shares[rows]
        sizes = np.sqrt(np.column_stack([shares, 1 - shares.sum(axis=1)]).clip(0)).astype(np.float32)
        level, walk, *fading, noise = sizes.T[:, :, None]
        scores = np.empty((len(loadings), horizon, n_paths))
        shared_error, position = level * innovations(), np.zeros((len(loadings), n_paths), np.float32)
        states = [innovations() for _ in fading]
        for step in range(horizon):
            position += innovations()
            total = shared_error + walk * (step + 1) ** -0.5 * position + noise * innovations()
            for size, state, kept in zip(fading, states, _AUTOREGRESSIONS.tolist(), strict=True):
                total += size * state
                state *= kept
                state += (1 - kept**2) ** 0.5 * innovations()
            scores[:, step] = total
        return scores


def _normal_scores(distribution: Distribution, actual: Floats) -> Floats:
    """Where each outcome fell. One that ties with many quantiles, as a zero may, takes the middle of them."""
    edges, scores = np.concatenate([[0], _GRID, [1]]), np.empty(actual.shape)
    for rows in distribution.slices(len(_GRID)):
        table, outcome = distribution.quantiles(_GRID, rows), actual[rows, :, None]
        below, up_to = (table < outcome).sum(axis=-1), (table <= outcome).sum(axis=-1)
        scores[rows] = ndtri((edges[below] + edges[up_to + 1]) / 2)
    return np.where(np.isnan(actual), np.nan, scores)


def _shares(scores: Floats, steps: Ints, independence: float) -> Floats:
    """Least squares of the products of each pair of steps on the parts' correlations, with no share below zero.

    Each series is shrunk towards the panel, and the panel towards the prior.
    """
    first, second = np.triu_indices(len(steps), 1)
    if not len(first):
        return np.tile(_PRIOR_SHARES, (len(scores), 1))
    early, late = steps[first] + 1, steps[second] + 1
    parts = np.column_stack([np.ones(len(first)), np.sqrt(early / late), _AUTOREGRESSIONS ** (late - early)[:, None]])
    parts_by_pair = np.zeros((len(steps), len(steps), parts.shape[1]))
    parts_by_pair[first, second] = parts / len(first) * independence
    seen, values = np.isfinite(scores).astype(float), np.nan_to_num(scores)
    moments = np.einsum("soi,soj,ijk->sk", values, values, parts_by_pair, optimize=True)
    squares_by_pair = np.zeros((*parts_by_pair.shape, parts.shape[1]))
    squares_by_pair[first, second] = parts_by_pair[first, second, :, None] * parts[:, None, :]
    gram = np.einsum("soi,soj,ijkl->skl", seen, seen, squares_by_pair, optimize=True)
    one_origin = parts.T @ parts / len(first)

    def shrunk(gram: Floats, moments: Floats, target: Floats, origins: int) -> Floats:
        gram, moments = gram + origins * one_origin, moments + origins * one_origin @ target
        shares = np.tile(target, (len(gram), 1))
        for _ in range(_SWEEPS):
            for part in range(shares.shape[1]):
                change = (moments[:, part] - (gram[:, part] * shares).sum(axis=1)) / gram[:, part, part]
                shares[:, part] = np.maximum(shares[:, part] + change, 0)
        return shares / np.maximum(shares.sum(axis=1, keepdims=True), 1)

    pooled = shrunk(gram.sum(axis=0)[None], moments.sum(axis=0)[None], _PRIOR_SHARES, _PRIOR_ORIGINS)[0]
    return shrunk(gram, moments, pooled, _PANEL_ORIGINS)


def _loadings(scores: Floats) -> Floats:
    """The principal components of one-step errors that stand out from noise, and a factor for what all series share.

    Noise alone gives eigenvalues up to the edge of Marchenko and Pastur (1967). A weak link between very many series
    stays under it, yet decides how uncertain their sum is, so the mean correlation is matched as well.
    """
    n_series, n_origins = scores.shape[:2]
    if n_series < 2:
        return np.zeros((n_series, 0))
    vectors, singular_values, _ = np.linalg.svd(_unit_rows(scores[:, :, 0]), full_matrices=False)
    eigenvalues, aspect = singular_values**2, n_series / n_origins
    kept = min(int((eigenvalues > (1 + aspect**0.5) ** 2).sum()), _MOST_FACTORS, len(eigenvalues) - 1)
    noise = eigenvalues[kept:].mean()
    loadings = vectors[:, :kept] * np.sqrt(eigenvalues[:kept] - noise)
    every_step = _unit_rows(scores.reshape(n_series, -1))
    measured, explained = (((part.sum(axis=0) ** 2).sum() - (part**2).sum()) for part in (every_step, loadings))
    common = max(measured - explained, 0) / (n_series * (n_series - 1))
    loadings = np.column_stack([loadings, np.full(n_series, common**0.5)])
    return loadings / np.maximum(np.linalg.norm(loadings, axis=1, keepdims=True), 1)


def _unit_rows(scores: Floats) -> Floats:
    values = np.nan_to_num(scores)
    return ratio(values, np.linalg.norm(values, axis=1, keepdims=True), 0.0)
