"""Maximum likelihood for one form, and the stepwise search over forms.

The first of `columns` is the series and the others are regressors, whose slopes are concentrated out by generalised
least squares. `free` is shaped like `terms` and holds unbounded numbers that map to partial autocorrelations
(Jones 1980), so every process tried is stationary and invertible.
"""

import numpy as np

from tsforecast.models.arima.filters import CONSTANT, arma, kalman, whiten_differences
from tsforecast.support.arrays import Floats, Ints
from tsforecast.support.compiled import kernel

SEARCH_TOLERANCE = 0.05  # in deviance; far less than the 2 that one more parameter must gain
_LARGEST_CORRELATION = 0.999  # at 1 the stationary variance is infinite
_MOST_ITERATIONS = 100  # only a guard against a fit that never settles
_FINITE_DIFFERENCE = 1e-5  # for the derivatives: well above rounding, and well below any curvature
_LARGEST_STEP = 1.0  # in the unbounded numbers; a longer one would land where tanh is flat
_LARGEST_START = 1.5  # for the same reason, a neighbouring form starts no further out
_FIRST_DAMPING, _LEAST_RAISED_DAMPING, _MOST_DAMPING = 0.02, 0.01, 1e3  # past the last, steps are too small to gain
_DAMPING_FALL, _DAMPING_RISE = 4, 8  # a failed step costs a pass of the filter, so the damping rises faster
_MOST_FORMS = 60  # bounds the time of a walk that keeps gaining a little
# Changes to (p, q, P, Q, constant). The first four are starting forms, the rest are steps from the best so far.
_STARTS = 4
_MOVES = np.array(
    [(0, 0, 0, 0, 1), (1, 0, 1, 0, 1), (0, 1, 0, 1, 1), (1, 1, 1, 1, 1)]
    + [
        tuple(sign * change for change in move)
        for move in [
            (0, 0, 0, 0, 1),
            (0, 0, 1, 0, 0),
            (0, 0, 0, 1, 0),
            (1, 0, 0, 0, 0),
            (0, 1, 0, 0, 0),
            (1, 1, 0, 0, 0),
        ]
        for sign in (-1, 1)
    ]
)


@kernel(fastmath={"reassoc", "contract"})
def _least_squares(rows: Floats, damping: float, slopes: Floats) -> None:
    """Regress the first row on the next `len(slopes)`. One that is empty, or repeats earlier ones, gets no slope."""
    size = len(slopes)
    gram = np.empty((size, size + 2))  # then the products with the first row, and the smallest usable pivot
    for i in range(size):
        for j in range(i, size + 1):
            other, total = (j + 1) % (size + 1), 0.0
            for t in range(rows.shape[1]):
                total += rows[i + 1, t] * rows[other, t]
            gram[i, j] = total
        gram[i, i] += damping
        gram[i, size + 1] = 1e-9 * gram[i, i] + 1e-13 * rows.shape[1]
    for i in range(size):
        if gram[i, i] <= gram[i, size + 1]:
            gram[i, i] = np.inf
        for k in range(i + 1, size):
            for j in range(k, size + 1):
                gram[k, j] -= gram[i, k] / gram[i, i] * gram[i, j]
    for i in range(size - 1, -1, -1):
        total = gram[i, size]
        for j in range(i + 1, size):
            total -= gram[i, j] * slopes[j]
        slopes[i] = total / gram[i, i]


@kernel(fastmath={"reassoc", "contract"})
def _deviance(
    columns: Floats, exact: bool, form: Ints, free: Floats, terms: Floats, slopes: Floats, white: Floats, out: Floats
) -> tuple[float, int]:
    """Minus twice the log likelihood, up to a constant, and the observations in it. Fills the last four arguments.

    `out` gets the innovations, scaled so that the least sum of squares is the greatest likelihood.
    """
    for part in range(4):
        sign = -1.0 if part % 2 else 1.0
        for k in range(form[part]):
            correlation = _LARGEST_CORRELATION * np.tanh(free[part, k])
            for j in range((k + 1) // 2):
                near, far = terms[part, j], terms[part, k - 1 - j]
                terms[part, j], terms[part, k - 1 - j] = near - correlation * far, far - correlation * near
            terms[part, k] = sign * correlation
    process = arma(form, terms)
    if exact:
        log_variance, seen = kalman(columns, form, process, white, form[:0], white)
    else:
        log_variance, seen = whiten_differences(columns, process, white)
    _least_squares(white, 0.0, slopes)
    scale, squares = np.exp(log_variance / (2 * seen)), 0.0
    for t in range(len(out)):
        out[t] = white[0, t] * scale
    for c in range(len(slopes)):
        slope = slopes[c] * scale
        for t in range(len(out)):
            out[t] -= slope * white[c + 1, t]
    for t in range(len(out)):
        squares += out[t] ** 2
    # The floor makes perfect fits tie, so that the simplest wins.
    return seen * np.log(squares / seen + 1e-14), seen


@kernel
def maximise(
    columns: Floats, exact: bool, form: Ints, free: Floats, terms: Floats, slopes: Floats, tolerance: float
) -> tuple[float, Floats]:
    """Levenberg-Marquardt from `free`. Updates it, `terms` and `slopes`; returns the AICc and the whitened columns.

    The columns are undifferenced if `exact`, and otherwise already differenced.
    """
    size, steps = form[0] + form[1] + form[2] + form[3], columns.shape[1]
    white, rows = np.empty((len(columns), steps)), np.empty((size + 1, steps))
    trial, step = np.empty(free.shape), np.zeros(size)
    best, seen, damping = np.inf, 0, _FIRST_DAMPING
    for _ in range(_MOST_ITERATIONS):
        k = 0
        for part in range(4):
            for j in range(form[part]):
                trial[part, j] = free[part, j] + min(max(step[k], -_LARGEST_STEP), _LARGEST_STEP)
                k += 1
        spare = rows[0] if best == np.inf else np.empty(steps)
        deviance, seen = _deviance(columns, exact, form, trial, terms, slopes, white, spare)
        gain = best - deviance
        if gain > 0:
            best, damping = deviance, damping / _DAMPING_FALL
            for part in range(4):
                for j in range(form[part]):
                    free[part, j] = trial[part, j]
            if gain < tolerance or size == 0:
                break
            k = 0
            for t in range(steps):
                rows[0, t] = spare[t]
            for part in range(4):
                for j in range(form[part]):
                    k += 1
                    trial[part, j] += _FINITE_DIFFERENCE
                    _deviance(columns, exact, form, trial, terms, slopes, white, rows[k])
                    trial[part, j] = free[part, j]
                    for t in range(steps):
                        rows[k, t] = (rows[0, t] - rows[k, t]) / _FINITE_DIFFERENCE
        else:
            damping = max(damping * _DAMPING_RISE, _LEAST_RAISED_DAMPING)
            if damping > _MOST_DAMPING or best == np.inf or gain > -tolerance / 10:
                _deviance(columns, exact, form, free, terms, slopes, white, spare)
                break
        _least_squares(rows, damping * seen * np.exp(best / seen), step)
    count = size + len(slopes) + 1
    return best + 2 * count * seen / max(seen - count - 1, 1e-3), white


@kernel
def search(
    columns: Floats, exact: bool, low: Ints, high: Ints, width: int
) -> tuple[Floats, Ints, Floats, Floats, Floats]:
    """Walk downhill in AICc among the forms from `low` to `high`, after Hyndman and Khandakar (2008).

    `columns` is the series and the constant's regressor. Returns, for each form tried, its AICc, the form, `free`,
    `terms` and the constant.
    """
    scores, constants = np.zeros(_MOST_FORMS), np.zeros(_MOST_FORMS)
    forms = np.empty((_MOST_FORMS, len(low)), np.int64)
    free, terms = np.zeros((_MOST_FORMS, 4, width)), np.zeros((_MOST_FORMS, 4, width))
    tried = best = move = 0
    while move < len(_MOVES) and tried < _MOST_FORMS:
        form, stepping = forms[tried], move >= _STARTS
        for i in range(len(form)):
            wanted = (forms[best, i] if stepping else 0) + (_MOVES[move, i] if i <= CONSTANT else 0)
            form[i] = min(max(wanted, low[i]), high[i])
        move += 1
        new = True
        for earlier in range(tried):
            differs = False
            for i in range(len(form)):
                differs |= forms[earlier, i] != form[i]
            new &= differs
        if not new:
            continue
        if stepping:
            for part in range(4):
                for j in range(form[part]):
                    free[tried, part, j] = min(max(free[best, part, j], -_LARGEST_START), _LARGEST_START)
        slopes = constants[tried : tried + form[CONSTANT]]
        used = columns[: 1 + len(slopes)]
        scores[tried] = maximise(used, exact, form, free[tried], terms[tried], slopes, SEARCH_TOLERANCE)[0]
        if scores[tried] < scores[best]:
            best, move = tried, min(move, _STARTS)
        tried += 1
    return scores[:tried], forms, free, terms, constants
