"""The ETS recursion, run for a block of candidates at once so that the processor's vector units do the work."""

from typing import Any

import numpy as np

from tsforecast.features.shape_kernels import LEAST_FACTOR
from tsforecast.support.arrays import Floats, Ints
from tsforecast.support.compiled import kernel

LANES = 32  # candidates in a block: several vector registers' worth, and enough draws to average
# A candidate's settings. GAMMA smooths the main season and DELTA a shorter one. RHO is the share of an error that
# carries over to the next step. START is the share of the series' overall slope that the trend begins with.
ALPHA, BETA, GAMMA, DELTA, PHI, RHO, START, SEASON = range(8)
SETTINGS = 8
NO_SEASON, ADDITIVE, MULTIPLICATIVE = range(3)

# Settings and states share one flat array: at fixed offsets the compiler can tell that they do not overlap.
_ALPHA, _BETA, _GAMMA, _DELTA, _PHI, _RHO, _START, _SEASON = range(0, SETTINGS * LANES, LANES)
_LEVEL, _SLOPE, _ERROR, _LOSS, _RELATIVE, _PRODUCT, _LOGS, _SIZE = range(
    SETTINGS * LANES, (SETTINGS + 8) * LANES, LANES
)
_LARGEST_ERROR = 6  # that a season learns from, in mean absolute errors: about five standard deviations
_LARGEST_RELATIVE_ERROR = 4.0  # beside a level near zero, more would blow a seasonal factor up
_STEPS_A_LOGARITHM = 128  # a logarithm at every step would cost the most, and a longer product could overflow
_TINY = 1e-100  # stands in for a level of zero in a division


@kernel(fastmath={"contract"})
def smooth(
    values: Floats,
    bounds: Ints,
    edges: Ints,
    stop: Ints,
    at: Ints,
    offset: Ints,
    settings: Floats,
    slopes: Floats,
    short: Floats,
    main: Floats,
    automatic: bool,
    forecasts: Floats,
    scores: Floats,
) -> None:
    """Filter a batch's runs with every candidate (Hyndman et al. 2008, tables 2.2 and 2.3).

    `settings` is (runs or 1, blocks, SETTINGS * LANES). `short` and `main` are the seasons' starting shapes, as
    (kind of season, runs, positions), and `at`, (2, ticks), has their positions at the batch's ticks.
    Each block's mean forecast is added to `forecasts`, (rows, horizon). `scores` is (runs, 3, candidates) and gets
    the loss on the errors, the loss on the relative errors and the sum of log(one-step forecast / value).

    The level starts at the first value, and the loss is squared. If `automatic`, the loss is absolute, which outliers
    sway less, and the level is at least as quick as a running mean, so that a small alpha is not stuck at its start.
    """
    n_main, n_short = main.shape[2], short.shape[2]
    state, mains, shorts = np.empty(_SIZE), np.empty(n_main * LANES), np.empty(n_short * LANES)
    for job in range(len(slopes) * settings.shape[1]):
        run, block = job // settings.shape[1], job % settings.shape[1]
        first, row, seen = bounds[run], edges[run], 0
        for i in range(_SIZE):
            state[i] = settings[run if len(settings) > 1 else 0, block, i] if i < _LEVEL else 0.0
        for i in range(LANES):
            kind = int(state[_SEASON + i])
            base, least = (1.0, LEAST_FACTOR) if kind == MULTIPLICATIVE else (0.0, -np.inf)
            for position in range(n_main):
                mains[position * LANES + i] = max(base + main[kind, run, position], least)
            for position in range(n_short):
                shorts[position * LANES + i] = max(base + short[kind, run, position], least)
            main_now = mains[at[1, first + offset[run]] * LANES + i]
            short_now = shorts[at[0, first + offset[run]] * LANES + i]
            if kind == MULTIPLICATIVE:
                state[_LEVEL + i] = values[first] / (main_now * short_now)
            else:
                state[_LEVEL + i] = values[first] - main_now - short_now
            state[_SLOPE + i], state[_PRODUCT + i] = slopes[run] * state[_START + i], 1.0
        for cell in range(first, bounds[run + 1]):
            value, now = values[cell], cell + offset[run]
            if np.isnan(value):
                for i in range(LANES):
                    state[_SLOPE + i] *= state[_PHI + i]
                    state[_LEVEL + i] += state[_SLOPE + i]
                    state[_ERROR + i] *= state[_RHO + i]
            else:
                seen += 1
                if seen > 1:
                    offsets = np.uint64(at[1, now] * LANES), np.uint64(at[0, now] * LANES)
                    _update(state, mains, shorts, offsets, value, seen, automatic)
            if (cell + 1 - first) % _STEPS_A_LOGARITHM == 0 or cell + 1 == bounds[run + 1]:
                for i in range(LANES):
                    state[_LOGS + i] += np.log(state[_PRODUCT + i])
                    state[_PRODUCT + i] = 1.0
            while row < edges[run + 1] and stop[row] == cell + 1:
                for i in range(LANES if forecasts.shape[1] else 0):
                    level, slope, error = state[_LEVEL + i], state[_SLOPE + i], state[_ERROR + i]
                    for step in range(forecasts.shape[1]):
                        slope *= state[_PHI + i]
                        error *= state[_RHO + i]
                        level += slope
                        then = now + 1 + step
                        main_now, short_now = mains[at[1, then] * LANES + i], shorts[at[0, then] * LANES + i]
                        if state[_SEASON + i] == MULTIPLICATIVE:
                            forecasts[row, step] += (level + error) * main_now * short_now / LANES
                        else:
                            forecasts[row, step] += (level + error + main_now + short_now) / LANES
                row += 1
        for i in range(LANES):
            for score in range(3):
                scores[run, score, block * LANES + i] = state[(_LOSS, _RELATIVE, _LOGS)[score] + i]


@kernel(inline="always")
def _update(
    state: Floats, mains: Floats, shorts: Floats, offsets: Any, value: float, seen: int, automatic: bool
) -> None:
    """Show one value to every lane. Branches and signed indices here would stop the loop being vectorised."""
    (at_main, at_short), per_value, per_seen = offsets, 1 / value, 1 / seen
    for i in range(LANES):
        factors = state[_SEASON + i] == MULTIPLICATIVE
        main_now, short_now = mains[at_main + np.uint64(i)], shorts[at_short + np.uint64(i)]
        slope = state[_SLOPE + i] * state[_PHI + i]
        level = state[_LEVEL + i] + slope
        expected = level * main_now * short_now if factors else level + main_now + short_now
        level_size = max(abs(level), _TINY)
        size = level_size * main_now * short_now if factors else max(abs(expected), _TINY)
        per_size = 1 / size
        error = value - expected
        carried = state[_RHO + i] * state[_ERROR + i]
        innovation = error - (carried * main_now * short_now if factors else carried)
        relative = innovation * per_size
        loss = state[_LOSS + i] + abs(innovation) * (1.0 if automatic else abs(innovation))
        relative_loss = state[_RELATIVE + i] + abs(relative) * (1.0 if automatic else abs(relative))
        state[_LOSS + i], state[_RELATIVE + i] = loss, relative_loss
        state[_PRODUCT + i] *= size * per_value
        # What the seasons learn. An outlier must not come back a period later, nor a level near zero blow them up.
        seasonal_error = min(max(error * per_size, -1.0), _LARGEST_RELATIVE_ERROR) if factors else error
        limit = _LARGEST_ERROR * per_seen * (relative_loss if factors else loss)
        seasonal_error = min(max(seasonal_error, -limit), limit) if automatic else seasonal_error
        gamma, delta = state[_GAMMA + i], state[_DELTA + i]
        main_factor = max(main_now + main_now * gamma * seasonal_error, LEAST_FACTOR)
        short_factor = max(short_now + short_now * delta * seasonal_error, LEAST_FACTOR)
        mains[at_main + np.uint64(i)] = main_factor if factors else main_now + gamma * seasonal_error
        shorts[at_short + np.uint64(i)] = short_factor if factors else short_now + delta * seasonal_error
        error = error * level_size * per_size if factors else error
        state[_LEVEL + i] = level + max(state[_ALPHA + i], automatic * per_seen) * error
        state[_SLOPE + i] = slope + state[_BETA + i] * error
        state[_ERROR + i] = error
