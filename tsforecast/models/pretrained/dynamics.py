"""What a series' own history says of its dynamics: an autoregression, its strongest repeat, and how far it strays."""

import numpy as np

from tsforecast.models.pretrained import rows
from tsforecast.models.pretrained.layout import FUTURE, WINDOW, Singles

_PENALTY = 6.0  # in squared typical changes: a coefficient is expected to be about 0.4
_WILD_CHANGE = 5.0  # a change of this many typical ones counts half in the fit
_LONGEST_REPEAT = 400
_REPEATS_AVERAGED = 6
_DOUBLINGS = 9  # of the lag, from 1 to 512 steps, which is past the trained horizon
_PRIOR_PAIRS = 6.0  # a doubling is expected to add what the last one did, with the weight of so many pairs


def autoregression(values: Singles, lags: list[int], weights: Singles, horizon: int) -> tuple[Singles, Singles]:
    """A ridge autoregression for each row, shrunk towards a random walk.

    `values` have no gaps and are in units of their typical change. `weights` are those of the last WINDOW steps.
    A row uses the lags that are at most half its length. Returns the path ahead, and the mean absolute residual.
    """
    lengths = (~np.isnan(values)).sum(1)
    length, window = values.shape[1], weights.shape[1]
    lags = sorted({1, *(lag for lag in lags if 1 <= lag <= min(lengths.max() // 2, 2 * WINDOW))})
    usable = 2 * np.array(lags) <= lengths[:, None]
    centre = rows.mean(values[:, -window:])[:, None]
    padded = np.pad(rows.zero_filled(values - centre), ((0, 0), (lags[-1], 0)))
    end = length + lags[-1]

    previous = padded[:, end - window - 1 : end - 1]
    change = padded[:, -window:] - previous
    features = np.empty((len(values), len(lags) + 1, window), np.float32)
    features[:, 0] = previous
    for column, lag in enumerate(lags[1:], start=1):
        np.subtract(padded[:, end - window - lag : end - lag], previous, out=features[:, column])
    features[:, -1] = 1
    has_all_lags = np.arange(-window, 0) >= ((usable * lags).max(1, initial=1) - lengths)[:, None]
    weights = weights * has_all_lags

    weighted = features * (weights / (1 + (change / _WILD_CHANGE) ** 2))[:, None]
    used = np.column_stack([usable, np.ones(len(values))])
    gram = (weighted @ features.swapaxes(1, 2)) * used[:, None] * used[:, :, None]
    diagonal = np.einsum("rii->ri", gram)
    diagonal += _PENALTY + 1e-4 * diagonal  # the second term outweighs rounding in single precision
    fitted = np.linalg.solve(gram, (weighted @ change[..., None]) * used[..., None])[..., 0].astype(np.float32)
    residuals = change - (fitted[:, None] @ features)[:, 0]
    error = np.vecdot(np.abs(residuals), weights) / (weights.sum(1) + rows.TINY)

    coefficients = fitted[:, :-1].copy()
    coefficients[:, 0] += 1 - coefficients[:, 1:].sum(1)
    path = _iterate(padded, np.array(lags), coefficients, fitted[:, -1], horizon)
    return path + centre, error


def _iterate(values: Singles, lags: np.ndarray, coefficients: Singles, constant: Singles, horizon: int) -> Singles:
    limit = 3 * np.abs(values).max(1)  # an explosive fit stops here
    path = np.concatenate([values[:, -lags[-1] :].T, np.empty((horizon, len(values)), np.float32)])
    coefficients = np.ascontiguousarray(coefficients.T)
    for step in range(lags[-1], len(path)):
        value = (coefficients * path.take(step - lags, axis=0)).sum(0) + constant
        path[step] = np.minimum(np.maximum(value, -limit), limit)
    return path[lags[-1] :].T


def strongest_repeat(values: Singles, horizon: int) -> tuple[Singles, Singles, Singles]:
    """Carry on the pattern at the lag where each row best repeats itself, whatever the calendar says.

    `values` are in units of their typical change. Returns the pattern ahead, its autocorrelation, and that of its
    changes.
    """
    length = values.shape[1]
    lengths = (~np.isnan(values)).sum(1)[:, None]
    trend = rows.slope(values, np.ones(length, np.float32))[:, None] * np.arange(length, dtype=np.float32)
    rest = values - trend
    rest -= rows.mean(rest)[:, None]
    longest = min(length // 2, _LONGEST_REPEAT) + 1
    of_values = _autocorrelation(rest, longest)
    of_changes = _autocorrelation(rest - rows.lagged(rest, 1), longest)

    prominence = np.minimum(of_values - np.minimum.accumulate(of_values, axis=1), of_values)
    lags = np.arange(longest + 1)
    allowed = (lags >= 2) & (2 * lags <= lengths) & (lags <= _LONGEST_REPEAT)
    lag = np.where(allowed, prominence + of_changes, -np.inf).argmax(1)[:, None]
    strength, sharpness = (np.take_along_axis(part * allowed, lag, 1)[:, 0] for part in (prominence, of_changes))

    period = np.maximum(lag, 1)[..., None]
    cells = length + np.arange(horizon)[:, None] % period - period * np.arange(1, _REPEATS_AVERAGED + 1)
    cells = cells.reshape(len(values), -1)
    earlier = np.where(cells >= 0, np.take_along_axis(rest, cells.clip(0), 1), np.nan)
    level = rows.mean(np.where(np.arange(length)[::-1] < _REPEATS_AVERAGED * lag, rest, np.nan))
    pattern = rows.mean(earlier.reshape(len(values), horizon, -1)) - level[:, None]
    return pattern * (lag > 0), strength, sharpness


def _autocorrelation(values: Singles, longest: int) -> Singles:
    size = 1 << (values.shape[1] + longest - 1).bit_length()
    spectrum = np.fft.rfft(rows.zero_filled(values), size)
    covariance = np.fft.irfft(spectrum.real**2 + spectrum.imag**2, size)[:, : longest + 1]
    return covariance / (covariance[:, :1] + 1)


def straying(values: Singles, horizon: int) -> tuple[Singles, Singles]:
    """How changes grow with their length, steady drift aside: the logarithm of a variogram, relative to one step.

    Returns it for each step ahead, and for the longest lag. It stays near 0 for noise, and is half the logarithm of the
    step for a random walk.
    """
    lengths = (~np.isnan(values)).sum(1).astype(np.float32)

    def log_size(lag: int) -> Singles:
        changes = values[:, lag:] - values[:, :-lag]
        return np.log(rows.mean(np.abs(changes - rows.mean(changes)[:, None])) + 0.05)

    size, growth = log_size(1), np.full(len(values), 0.2, np.float32)
    curve = [np.zeros_like(size)]
    for lag in (2**doubling for doubling in range(1, _DOUBLINGS + 1)):
        pairs = np.maximum(lengths / lag - 3, 0)  # that are independent, less those that the drift uses up
        if pairs.any():
            size, shorter = log_size(int(lag)), size
            growth = growth + pairs / (pairs + _PRIOR_PAIRS) * ((size - shorter).clip(-0.1, 0.6) - growth)
        curve.append(curve[-1] + growth.clip(-0.02, 0.45))
    doublings = np.log2(np.arange(1, horizon + 1).clip(max=FUTURE))
    shares = np.maximum(1 - np.abs(doublings - np.arange(_DOUBLINGS + 1)[:, None]), 0).astype(np.float32)
    return np.column_stack(curve) @ shares, curve[-1][:, None]
