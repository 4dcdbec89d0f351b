"""The candidates that ETS chooses among, and how they are judged."""

from itertools import product

import numpy as np

from tsforecast.core.arrays import Floats, Ints
from tsforecast.models.ets.recursion import (
    ADDITIVE,
    BETA,
    LANES,
    MULTIPLICATIVE,
    NO_SEASON,
    PHI,
    RHO,
    SEASON,
    SETTINGS,
    START,
)

Y = dict(
    alphas=(0.02, 0.08, 0.16, 0.27, 0.4, 0.55, 0.75, 0.98),
    trends=((0, 1, 0), (0, 1, 0.5), (0, 1, 1), (0.03, 0.98, 1), (0.1, 0.95, 1), (0.1, 0.85, 0), (0.3, 0.85, 0), (0.6, 0.8, 0)),
    gammas=(0, 0.1, 0.25, 0.5),
    T=4, n0=1e9, ks=1.0, kt=2, kd=1, kr=1, kg=0, long=200,
    la=(0.002, 0.01, 0.04, 0.15), lr=(0.4, 0.7, 0.87, 0.96), lg=(0, 0.05, 0.15, 0.3),
)


def grid(seasons: int, carry_over: bool) -> Floats:
    """(candidates, SETTINGS), in whole blocks, for data with 0, 1 or 2 seasons."""
    kinds = (ADDITIVE, MULTIPLICATIVE) if seasons else ()
    rows = [
        (alpha, alpha * beta, (1 - alpha) * gamma, 0, phi, 0, start, kind)
        for kind, gamma in [(NO_SEASON, 0), *product(kinds, Y["gammas"])]
        for (beta, phi, start), alpha in product(Y["trends"], Y["alphas"])
    ]
    if carry_over:
        rows += [
            (alpha, 0, gamma, delta, 1, rho, 0, kind)
            for kind, gamma, delta in [(NO_SEASON, 0, 0), *product(kinds, Y["lg"], Y["lg"] if seasons > 1 else [0])]
            for rho, alpha in product(Y["lr"], Y["la"])
        ]
    return np.array(rows + rows[-1:] * (-len(rows) % LANES), float)


def in_blocks(settings: Floats) -> Floats:
    """From (runs, candidates, SETTINGS) to the layout that the recursion reads."""
    blocks = settings.reshape(len(settings), -1, LANES, SETTINGS).swapaxes(2, 3)
    return np.ascontiguousarray(blocks).reshape(len(settings), -1, SETTINGS * LANES)


def parameter_counts(settings: Floats, positions: int) -> Floats:
    trend = Y["kt"] * (settings[:, BETA] > 0) + Y["kd"] * ((settings[:, BETA] == 0) & (settings[:, START] > 0)) + Y["kr"]*(settings[:, PHI] < 1)
    return 2 + trend + (settings[:, RHO] > 0) + (settings[:, SEASON] != NO_SEASON) * positions * Y["ks"] + Y["kg"] * (settings[:, 2] > 0)


def draw(deviance: Floats, counts: Floats, errors: Ints) -> Ints:
    """(runs, LANES) equally weighted candidates that stand for all of them, in proportion to exp(-AICc / 4)."""
    n = errors[:, None, None]
    aicc = deviance + 2 * counts * n / np.maximum(n - counts - 1, 0.5)
    excess = (aicc - aicc.min(axis=(1, 2), keepdims=True)) / (Y["T"] * np.maximum(1, n / Y["n0"]))
    weights = np.exp(-np.minimum(excess, 50)).sum(axis=1).cumsum(axis=1)
    # How many of the evenly spaced marks each candidate's share covers.
    marks = np.diff(np.floor(weights * (LANES / weights[:, -1:]) + 0.49).astype(np.int64), prepend=0)
    run, chosen = np.nonzero(marks)
    return np.repeat(chosen, marks[run, chosen]).reshape(-1, LANES)
