"""The candidates that ETS considers: a fixed grid to average over, or a search within a named form."""

from collections.abc import Callable, Sequence
from itertools import product

import numpy as np

from tsforecast.models.ets.recursion import (
    ADDITIVE,
    ALPHA,
    BETA,
    GAMMA,
    LANES,
    MULTIPLICATIVE,
    NO_SEASON,
    PHI,
    RHO,
    SEASON,
    SETTINGS,
    START,
)
from tsforecast.support.arrays import Floats, Ints

LONG_HISTORY = 200  # with fewer values, errors that fade cannot be told from a level that wanders

_SLOW_SEASON = 24  # one step ahead a level can follow a longer season, so the fit cannot tell that it is needed
_ALPHAS = (0.02, 0.08, 0.16, 0.27, 0.4, 0.55, 0.75, 0.98)  # closer where the forecast changes most
_GAMMAS = (0, 0.1, 0.25, 0.5)  # as shares of 1 - alpha
# (beta / alpha, phi, start): no trend, two steady drifts, then trends that adapt ever faster and fade ever sooner.
_STEADY = ((0, 1, 0), (0, 1, 0.5), (0, 1, 1))
_DAMPED = ((0.03, 0.98, 1), (0.12, 0.98, 1), (0.1, 0.85, 0), (0.3, 0.9, 0), (0.6, 0.8, 0))
# A slow level with errors that fade (Taylor 2003), as in weather and load.
_SLOW_ALPHAS = (0.001, 0.007, 0.03, 0.1)
_RHOS = (0.55, 0.75, 0.88, 0.96)
_SLOW_GAMMAS = (0.04, 0.1, 0.2, 0.35)
_DELTAS = (0, 0.04, 0.12, 0.3)

_LEVEL_PARAMETERS = 2  # alpha and the first level
_DAMPED_PARAMETERS = 3  # beta, phi and the first slope
_DRIFT_PARAMETERS = 0.3  # a steady drift is not tuned to the errors, and trends are common
_FADING_PARAMETERS = 4  # a random walk seems to revert by chance, as in a unit-root test
_VALUES_A_PARAMETER = 4  # a season is shrunk, so in a short series it counts for less than all its positions
_TEMPERATURE = 3  # weights flatter than Akaike's 2 forecast better, since no candidate is the truth
_NEGLIGIBLE = 150  # in AICc; smaller weights would only slow the exponential down
_FIRST_MARK = 0.4871  # near a half, but off the round shares where ties fall

# The search within a named form.
_FIRST_POINTS = 8 * LANES  # enough to land in the best basin of up to five settings
_RADII = 0.4 * 0.85 ** np.arange(40)  # of the scatter in each round; the last is under 0.001
_MOVED_SHARE = 0.6  # of the settings in each try, so that the search can slide along a bound
_LEAST_ALPHA, _PHI_RANGE = 1e-4, (0.8, 0.98)  # the usual bounds (Hyndman et al. 2008)
_START_RANGE = (-1, 3)  # the first slope may oppose the overall one, or be far steeper


def grid(periods: Sequence[float], long: bool) -> Floats:
    """(candidates, SETTINGS), a whole number of blocks, for data with up to two seasons that adapt."""
    seasons = len(periods)
    kinds = (ADDITIVE, MULTIPLICATIVE) if seasons else ()
    rows: list[tuple[float, ...]] = []
    if seasons < 2:  # within a day, a quick level wins one step ahead and is far off after a few
        rows += [
            (alpha, alpha * beta, (1 - alpha) * gamma, 0, phi, 0, start, kind)
            for kind, gamma in [(NO_SEASON, 0), *product(kinds, _GAMMAS)]
            for (beta, phi, start), alpha in product(_STEADY + _DAMPED, _ALPHAS)
        ]
    if seasons == 2 or long:
        rows += [
            (alpha, 0, gamma, delta, 1, rho, start, kind)
            for kind, gamma, delta in [
                (NO_SEASON, 0, 0),
                *product(kinds, _SLOW_GAMMAS, _DELTAS if seasons == 2 else [0]),
            ]
            for start, rho, alpha in product((0, 1), _RHOS, _SLOW_ALPHAS)
        ]
    is_slow = max(periods, default=0) > _SLOW_SEASON
    return np.array([row for row in rows if row[SEASON] != NO_SEASON or not is_slow], float)


def draw(candidates: Floats, deviance: Floats, errors: Ints, positions: float) -> Ints:
    """(runs, LANES): equally weighted candidates that stand for them all, in proportion to their weights by AICc.

    `deviance` is (runs, kind of error, candidates), from `errors` errors a run. A season has `positions` parameters.
    """
    size = errors[:, None, None]
    parameters = _parameters(candidates, np.minimum(positions, size / _VALUES_A_PARAMETER))
    aicc = deviance + 2 * parameters * size / np.maximum(size - parameters - 1, 0.5)
    fades = candidates[:, RHO] > 0
    if not fades.all():
        np.copyto(aicc, np.inf, where=(size < LONG_HISTORY) & fades)
    excess = np.minimum(aicc - aicc.min(axis=(1, 2), keepdims=True), _NEGLIGIBLE)
    cumulative = np.exp(-excess / _TEMPERATURE).sum(axis=1).cumsum(axis=1)
    # A candidate is drawn once for each evenly spaced mark in its share.
    marks = np.diff((cumulative * (LANES / cumulative[:, -1:]) + _FIRST_MARK).astype(np.int64), prepend=0)
    run, chosen = np.nonzero(marks)
    return np.repeat(chosen, marks[run, chosen]).reshape(-1, LANES)


def _parameters(candidates: Floats, positions: Floats) -> Floats:
    """How many parameters each candidate counts as having."""
    trend = np.where(candidates[:, BETA] > 0, _DAMPED_PARAMETERS, _DRIFT_PARAMETERS * (candidates[:, START] > 0))
    adapting_season = candidates[:, GAMMA] > 0  # it leans less on its fitted start
    fading_errors = _FADING_PARAMETERS * (candidates[:, RHO] > 0)
    season = np.where(candidates[:, SEASON] == NO_SEASON, 0, positions)
    return (_LEVEL_PARAMETERS + trend + fading_errors - adapting_season) + season


def search(given: dict[int, float], kinds: Ints, deviance: Callable[[Floats], Floats]) -> Floats:
    """(runs, SETTINGS): the settings with the least deviance, by a seeded scatter that closes in on the best so far.

    `kinds` is each run's kind of season. `deviance` maps (runs, candidates, SETTINGS) to (runs, candidates).
    """
    random, runs = np.random.default_rng(0), np.arange(len(kinds))
    points = np.tile(random.random((_FIRST_POINTS, SETTINGS)), (len(runs), 1, 1))
    for radius in _RADII:
        settings = _within_bounds(points, given)
        settings[..., SEASON] = kinds[:, None]
        best = deviance(settings).argmin(axis=1)
        moves = random.normal(0, radius, (LANES, SETTINGS)) * (random.random((LANES, SETTINGS)) < _MOVED_SHARE)
        moves[0] = 0
        points = (points[runs, best, None] + moves).clip(0, 1)
    return settings[runs, best]


def _within_bounds(points: Floats, given: dict[int, float]) -> Floats:
    """From the unit cube to the usual region: beta <= alpha <= 1 - gamma, and phi from 0.8 to 0.98."""
    settings = np.zeros_like(points)

    def place(setting: int, low: float, high: float | Floats) -> None:
        settings[..., setting] = given.get(setting, low + (high - low) * points[..., setting])

    place(ALPHA, max(given.get(BETA, 0), _LEAST_ALPHA), 1 - given.get(GAMMA, 0))
    place(BETA, 0, settings[..., ALPHA])
    place(GAMMA, 0, 1 - settings[..., ALPHA])
    place(PHI, *_PHI_RANGE)
    place(START, *_START_RANGE)
    return settings
