"""Kalman filters for an ARIMA process with unit innovation variance, in the state space form of Harvey (1989, 3.4).

A `form` is eight integers, indexed by the names below. `terms` is (4, width): a row of coefficients for each of the
form's first four entries. `columns` is (columns, steps); a NaN in the first column is a gap in them all.
"""

import numpy as np

from tsforecast.support.arrays import Floats, Ints
from tsforecast.support.compiled import kernel

AR, MA, SEASONAL_AR, SEASONAL_MA, CONSTANT, DIFFERENCES, SEASONAL_DIFFERENCES, PERIOD = range(8)
_DIFFUSE = 1e8  # the prior variance of the starting values that differencing leaves unknown
_SETTLED = 1e-11  # with less uncertainty left in the state, the gain has stopped changing


@kernel
def arma(form: Ints, terms: Floats) -> Floats:
    """(3, states + 1): the AR and MA lag polynomials, and the first row of the stationary state's covariance."""
    period = form[PERIOD]
    p, q = form[AR] + period * form[SEASONAL_AR], form[MA] + period * form[SEASONAL_MA]
    size = max(p, q + 1)
    result = np.zeros((3, size + 1))
    for side in range(2):
        sign = 2.0 * side - 1
        for i in range(form[side] + 1):
            for j in range(form[side + 2] + 1):
                plain = sign * terms[side, i - 1] if i else 1.0
                result[side, i + j * period] += plain * (sign * terms[side + 2, j - 1] if j else 1.0)

    # Autocovariances of the AR part alone, from the Durbin-Levinson recursion run backwards.
    ladder, pure = np.empty((p + 1, p + 1)), np.zeros(size + q)
    for j in range(p + 1):
        ladder[p, j] = -result[AR, j]
    pure[0] = 1.0
    for k in range(p, 0, -1):
        growth = 1 / (1 - ladder[k, k] ** 2)
        pure[0] *= growth
        for j in range(1, k):
            ladder[k - 1, j] = (ladder[k, j] + ladder[k, k] * ladder[k, k - j]) * growth
    for lag in range(1, size + q):
        k, total = min(lag, p), 0.0
        for j in range(1, k + 1):
            total += ladder[k, j] * pure[lag - j]
        pure[lag] = total

    for shift in range(q + 1):
        weight = 0.0
        for j in range(q + 1 - shift):
            weight += result[MA, j] * result[MA, j + shift]
        if weight != 0:
            for lag in range(size):
                result[2, lag] += weight * (pure[lag + shift] + (pure[abs(lag - shift)] if shift else 0.0))
    for lag in range(size - 1, 0, -1):
        for j in range(1, min(lag, p) + 1):
            result[2, lag] += result[AR, j] * result[2, lag - j]
    return result


@kernel(fastmath={"contract"})
def whiten_differences(columns: Floats, process: Floats, white: Floats) -> tuple[float, int]:
    """Put the standardised innovations of differenced columns in `white`. Returns their log variances' sum and count.

    The recursions of Morf, Sidhu and Kailath (1974) cost a vector a step, where `kalman` costs a matrix. They are exact
    without gaps; a gap is taken to equal its forecast.
    """
    size = process.shape[1] - 1
    state, gain, change = np.zeros((len(columns), size + 1)), np.zeros(size + 1), np.zeros(size + 1)
    for j in range(size):
        gain[j] = process[2, j]
        change[j] = process[2, j + 1] - process[AR, j + 1] * process[2, 0]
    log_variance, product, seen = 0.0, 1.0, 0
    for t in range(columns.shape[1]):
        variance, observed = gain[0], not np.isnan(columns[0, t])
        precision = 1 / variance
        root = np.sqrt(precision)
        for c in range(len(columns)):
            value = columns[c, t] if observed else state[c, 0]
            error = value - state[c, 0]
            white[c, t] = error * root
            error *= precision
            for j in range(size):
                state[c, j] = state[c, j + 1] + gain[j + 1] * error - process[AR, j + 1] * value
        if observed:
            seen += 1
            product *= variance
            if product > 1e100:  # a logarithm at every step would double the cost
                log_variance, product = log_variance + np.log(product), 1.0
        if variance > 1 + _SETTLED:
            reflection = change[0] * precision
            gain[0] -= reflection * change[0]
            for j in range(size):
                following = change[j + 1]
                change[j] = following - reflection * gain[j + 1]
                gain[j + 1] -= reflection * following
    return log_variance + np.log(product), seen


@kernel
def _prior(form: Ints, process: Floats) -> tuple[Floats, Floats]:
    """The lag polynomials with differencing folded into the AR side, and the covariance of the first state."""
    stationary = process.shape[1] - 1
    lost = form[DIFFERENCES] + form[PERIOD] * form[SEASONAL_DIFFERENCES]
    p = form[AR] + form[PERIOD] * form[SEASONAL_AR]
    size = max(stationary, p + lost)
    polynomials, covariance = np.zeros((2, size + 1)), np.zeros((size + 1, size + 1))
    ar, ma, first = process[AR], process[MA], process[2]
    for i in range(stationary + 1):
        polynomials[AR, i], polynomials[MA, i] = ar[i], ma[i]
    for number in range(form[DIFFERENCES] + form[SEASONAL_DIFFERENCES]):
        lag = 1 if number < form[DIFFERENCES] else form[PERIOD]
        for i in range(size, lag - 1, -1):
            polynomials[AR, i] -= polynomials[AR, i - lag]
    for i in range(stationary - 1, -1, -1):
        for j in range(stationary):
            carried = ar[i + 1] * (ar[j + 1] * first[0] - first[j + 1]) - ar[j + 1] * first[i + 1]
            covariance[i, j] = covariance[i + 1, j + 1] + carried + ma[i] * ma[j]
    for shift in range(lost):
        for i in range(p + 1):
            for j in range(p + 1):
                covariance[shift + i, shift + j] += _DIFFUSE * ar[i] * ar[j]
    return polynomials, covariance


@kernel(fastmath={"contract"})
def kalman(
    columns: Floats, form: Ints, process: Floats, white: Floats, stops: Ints, paths: Floats
) -> tuple[float, int]:
    """As `whiten_differences`, but on undifferenced columns and exact across gaps.

    Also fills `paths`, (stops, horizon), with the first column's forecasts after each of the increasing `stops`.
    """
    polynomials, covariance = _prior(form, process)
    ar, ma, size = polynomials[AR], polynomials[MA], len(covariance) - 1
    state, gain = np.zeros((len(columns), size + 1)), np.zeros(size + 1)
    log_variance, seen, row, settled = 0.0, 0, 0, False
    for t in range(columns.shape[1]):
        for j in range(size):
            gain[j] = covariance[0, j]
        variance, observed = gain[0], not np.isnan(columns[0, t])
        counts = observed and variance < _DIFFUSE / 100
        if counts:
            log_variance += np.log(variance)
            seen += 1
        for c in range(len(columns)):
            value = columns[c, t] if observed else state[c, 0]
            error = (value - state[c, 0]) / variance
            white[c, t] = error * np.sqrt(variance) if counts else 0.0
            for j in range(size):
                state[c, j] = state[c, j + 1] + gain[j + 1] * error - ar[j + 1] * value
        if not (settled and observed):
            unknown = 0.0
            for i in range(size):
                along = -gain[i + 1] / variance if observed else -ar[i + 1]
                across = 0.0 if observed else ar[i + 1] * variance - gain[i + 1]
                shock = ma[i]
                for j in range(size):
                    carried = along * gain[j + 1] + across * ar[j + 1]
                    covariance[i, j] = covariance[i + 1, j + 1] + carried + shock * ma[j]
                unknown += abs(covariance[i, i] - shock * shock)
            settled = unknown < _SETTLED
        while row < len(stops) and stops[row] == t + 1:
            for step in range(paths.shape[1]):
                value = state[0, min(step, size)]
                for lag in range(1, min(step, size) + 1):
                    value -= ar[lag] * paths[row, step - lag]
                paths[row, step] = value
            row += 1
    return log_variance, seen


@kernel
def add_forecasts(
    errors: Floats, stops: Ints, forms: Ints, terms: Floats, constants: Floats, weights: Floats, result: Floats
) -> None:
    """Add the weighted forecasts of one series' candidates to `result`, (stops, horizon), in one pass each."""
    column, white, paths = np.empty((1, len(errors))), np.empty((1, len(errors))), np.empty(result.shape)
    for k in range(len(weights)):
        if weights[k] != 0:
            degree = forms[k, DIFFERENCES] + forms[k, SEASONAL_DIFFERENCES]
            # Starting from zero suits the diffuse prior, and makes the first forecasts of a row naive.
            offset = errors[0] if degree else 0.0
            for t in range(len(errors)):
                column[0, t] = errors[t] - offset - constants[k] * t**degree
            kalman(column, forms[k], arma(forms[k], terms[k]), white, stops, paths)
            for row in range(len(stops)):
                for step in range(result.shape[1]):
                    trend = offset + constants[k] * (stops[row] + step) ** degree
                    result[row, step] += weights[k] * (paths[row, step] + trend)
