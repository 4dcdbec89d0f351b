"""From one series to its weighted candidates: scale it, difference it, search the forms and estimate the slopes."""

from typing import NamedTuple

import numpy as np

from tsforecast.models.arima.differencing import difference, kpss, seasonal_strength
from tsforecast.models.arima.filters import (
    AR,
    CONSTANT,
    DIFFERENCES,
    MA,
    PERIOD,
    SEASONAL_AR,
    SEASONAL_DIFFERENCES,
    SEASONAL_MA,
)
from tsforecast.models.arima.likelihood import SEARCH_TOLERANCE, maximise, search
from tsforecast.support.arrays import Floats, Ints, finite_mean

KEPT = 6  # candidates that are averaged; later ones have next to no weight
_SEARCHED_VALUES = 1_500  # enough to choose the orders; the kept ones are then fitted on all
# The 10% point for a first difference. A second extrapolates the latest slope for ever, so it needs far more evidence.
_KPSS_LIMITS = (0.347, 1.2)
_STRONG_SEASON = 0.4  # the share of the detrended variance from which a seasonal difference is taken
_LEAST_DIFFERENCES = 0.5  # the share that gaps must leave for the search to use the fast filter
_FOURIER_PENALTY = 4  # error variances that a pair must explain: twice what two terms explain of noise
_TEMPERATURE = 4  # Akaike's 2 trusts the winner more than forecasts bear out
_FINAL_TOLERANCE, _SLOPE_TOLERANCE = 1e-6, 1e-4  # in deviance; a given order should agree with other programs
# A lone AR term stands in for the unknown form, so that a trend or a random walk cannot distort the first slopes.
_STAND_IN = np.array([1, 0, 0, 0, 1, 0, 0, 1])


class Fit(NamedTuple):
    """One series' candidates, best first, and the regression that they share, in the data's units.

    The model holds the same fields with a leading axis for the series.
    """

    forms: Ints
    terms: Floats
    constants: Floats
    weights: Floats
    slopes: Floats
    centres: Floats  # of the regressors; they stand in for unknown values


def select(values: Floats, design: Floats, fourier_terms: int, low: Ints, high: Ints, fit: Fit) -> None:
    """Fill `fit` with the best forms from `low` to `high`. `design` ends with its Fourier terms, in pairs."""
    given, width = np.array_equal(low, high), fit.terms.shape[-1]
    slopes, scales = np.zeros(len(design)), np.ones(len(design))
    if len(design):
        covered = np.where(np.isnan(design).any(axis=0), np.nan, values)
        values = covered if 2 * np.isfinite(covered).sum() > np.isfinite(values).sum() else values
        least = np.fmin.reduce(design, axis=1)  # averaging the excess leaves a constant column exactly zero
        fit.centres[:] = np.nan_to_num(least + finite_mean(design - least[:, None], axis=1))
        design, scales = _standardised(np.nan_to_num(design - fit.centres[:, None]))
    observed = np.flatnonzero(np.isfinite(values))
    recent, centre = slice(observed[-_SEARCHED_VALUES:][0], None), values[observed[0]]
    series, scale = _standardised(values - centre)
    if len(design):
        slopes = _slopes(series, design, fourier_terms, _STAND_IN, np.ones((4, width)))
    # With no constant, only a difference can hold a level that is far from zero.
    needs_difference = not high[CONSTANT] and np.fmin.reduce(values) * np.fmax.reduce(values) > 0
    low, high = _settle_differencing((series - slopes @ design)[recent], low, high, needs_difference)
    differenced = low[DIFFERENCES] + low[SEASONAL_DIFFERENCES] > 0
    if not (differenced or high[CONSTANT]):  # nothing absorbs a shift, so the centring is undone
        series, design = series + centre / scale, design + (fit.centres / scales)[:, None]

    columns, exact = _columns(
        (series - slopes @ design)[recent], design[:0, recent], high, least_share=_LEAST_DIFFERENCES
    )
    scores, forms, free, terms, constants = search(columns, exact, low, high, width)
    kept = np.argsort(scores, kind="stable")[: min(len(fit.weights), np.isfinite(scores).sum())]
    if not len(kept):
        fit.weights[0] = np.nan  # so that the forecast is NaN, and the fallback takes over
        return
    if len(design):
        slopes = _slopes(series, design, fourier_terms, forms[kept[0]], free[kept[0]])
    if given or len(design) or len(observed) > _SEARCHED_VALUES or len(observed) < len(values):
        for k in kept:  # the search took short cuts
            columns, exact = _columns(series - slopes @ design, design[:0], forms[k])
            constant = constants[k : k + forms[k, CONSTANT]]
            maximise(
                columns, exact, forms[k], free[k], terms[k], constant, _FINAL_TOLERANCE if given else SEARCH_TOLERANCE
            )

    weights = np.exp((scores[kept[0]] - scores[kept]) / _TEMPERATURE)
    fit.forms[: len(kept)], fit.terms[: len(kept)] = forms[kept], terms[kept]
    fit.weights[: len(kept)] = weights / weights.sum()
    fit.slopes[:] = slopes * scale / scales
    shift = centre - fit.slopes @ fit.centres if high[CONSTANT] and not differenced else 0.0
    fit.constants[: len(kept)] = constants[kept] * scale + shift


def _standardised(values: Floats) -> tuple[Floats, Floats]:
    """Rounded, so that the last digits, which depend on the data's units, cannot steer the search."""
    scale = np.fmax.reduce(np.abs(values), axis=-1, keepdims=True)
    scale[scale == 0] = 1
    return np.rint(values / scale * 2.0**32) / 2.0**32, scale[..., 0]


def _settle_differencing(values: Floats, low: Ints, high: Ints, needs_difference: bool) -> tuple[Ints, Ints]:
    """Narrow the bounds to one choice of differences, and to what that and the series' length allow."""
    low, high, period = low.copy(), high.copy(), int(low[PERIOD])
    if low[SEASONAL_DIFFERENCES] < high[SEASONAL_DIFFERENCES]:
        if len(values) < 2 * period:
            high[SEASONAL_AR] = high[SEASONAL_MA] = 0
        low[SEASONAL_DIFFERENCES] = high[SEASONAL_DIFFERENCES] = seasonal_strength(values, period) > _STRONG_SEASON
    seasonal = low[SEASONAL_DIFFERENCES]
    if low[DIFFERENCES] < high[DIFFERENCES]:
        values, times = difference(values, period, seasonal), 0
        while times + seasonal < 2 and kpss(values) > _KPSS_LIMITS[times + seasonal]:
            values, times = difference(values, 1, 1), times + 1
        low[DIFFERENCES] = high[DIFFERENCES] = max(times, needs_difference and not seasonal)
    if low[CONSTANT] < high[CONSTANT]:
        degree = low[DIFFERENCES] + seasonal
        drifts = degree == 1 and (low[AR] < high[AR] or low[MA] < high[MA])
        low[CONSTANT], high[CONSTANT] = degree == 0, degree == 0 or drifts
    return low, high


def _columns(series: Floats, design: Floats, form: Ints, least_share: float = 1.0) -> tuple[Floats, bool]:
    """The series, any constant's regressor and the design, and whether they are left undifferenced.

    They are if gaps spoil too many differences for the fast filter.
    """
    times, seasonal = form[DIFFERENCES], form[SEASONAL_DIFFERENCES]
    trend = np.arange(len(series), dtype=float)[None] ** (times + seasonal)
    columns = np.concatenate([series[None], trend[: form[CONSTANT]], design])
    changes = difference(difference(columns, form[PERIOD], seasonal), 1, times)
    exact = bool(np.isfinite(changes[0]).sum() < least_share * changes.shape[1])
    return (columns if exact else changes), exact


def _slopes(series: Floats, design: Floats, fourier_terms: int, form: Ints, free: Floats) -> Floats:
    """Estimated jointly with the form's terms. Each Fourier pair is then shrunk by how weak its evidence is."""
    columns, exact = _columns(series, design, form)
    slopes = np.zeros(len(columns) - 1)
    _, white = maximise(columns, exact, form, free, np.zeros_like(free), slopes, _SLOPE_TOLERANCE)
    if fourier_terms:
        variance = np.sum((white[0] - slopes @ white[1:]) ** 2) / np.isfinite(columns[0]).sum()
        explained = (
            ((slopes[-fourier_terms:, None] * white[-fourier_terms:]) ** 2).reshape(fourier_terms // 2, -1).sum(axis=1)
        )
        penalty = _FOURIER_PENALTY * variance
        slopes[-fourier_terms:] *= np.repeat(1 - penalty / np.maximum(explained, penalty + 1e-300), 2)
    return slopes[form[CONSTANT] :]
