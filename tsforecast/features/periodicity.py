"""The statistics behind the choice of seasons: a test for a given period, and a search for an unknown one.

Both work on (series, steps) arrays that end together, with NaN in gaps and before a series' start.
"""

import numpy as np
lazy from scipy.special import fdtrc

from tsforecast.support.arrays import Floats, finite_mean, ratio

_LOG_SHIFT = 0.1  # of the mean, added before the logarithm so that zeros stay near the other values
_LARGEST_CHANGE = 4  # times the upper quartile of the changes; a typo or a break counts as no more than this
_ROUNDING = 1e-12  # of a series' variance; what is left of an exact fit
# Filters that whiten noise, a short memory, a random walk and a smooth trend: the weights of the two previous values.
_WHITENING = np.array([(0, 0), (0.25, 0), (0.5, 0), (0.75, 0), (1, 0), (1.5, -0.5), (2, -1)])
_TREND_TERMS = 2
# A wandering level mimics one or two slow waves far more often than the F test allows. The log p-value loses this
# share, over the number of cycles; simulated random walks then pass about as often as noise.
_CHANCE_SWING = 0.5
_SLOW_SHARE = 0.35  # of the largest harmonic's amplitude, that one of the first two must reach in a long season
_LEAST_CORRELATION = 0.3  # at a period, and above the dip before it; less is of little use in a forecast
_NEARLY_AS_HIGH = 0.8  # multiples of a period correlate about as well as the period itself
_TUNING_HARMONICS = 3  # a sharp pattern has little power in its first harmonic alone
_OVERSAMPLING = 32  # of the spectrum, so that a period is right to a fiftieth of a cycle over the history
_LEAST_DRIFT = 0.15  # of a cycle over the whole history; a period that drifts less from a whole number is whole


def steadied(values: Floats) -> Floats:
    """Each series with a mean of 0 and a variance of 1; if it is never negative, on a logarithmic scale."""
    mean = finite_mean(values, axis=1)[:, None]
    centred = values - mean
    is_amount = (np.fmin.reduce(values, axis=1) >= 0) & (mean[:, 0] > 0)
    centred[is_amount] = np.log1p(centred[is_amount] / ((1 + _LOG_SHIFT) * mean[is_amount]))
    centred = _centred(centred)
    deviation = np.sqrt(finite_mean(centred**2, axis=1))[:, None]
    return centred / np.where(deviation > 0, deviation, 1)


def seasonal_p_values(values: Floats, phases: Floats, harmonics: int, long: bool = False) -> Floats:
    """For each series, the chance of so clear a pattern if there were no season. NaN where there are too few values.

    `phases` says how far through the period each value is, from 0 to 1. This is the F test of a harmonic regression
    against a straight line, where each side takes the whitening filter that suits it best. It is made for one wave,
    which can show in little over a cycle, and for the whole pattern. In a `long` period the whole pattern
    must have come twice, and must not lie only in the faster harmonics: a 90-day cycle recurs every year too.
    """
    order = np.argsort(~np.isnan(values), axis=1, kind="stable")  # closes up the gaps
    values, phases = np.take_along_axis(values, order, 1), np.take_along_axis(phases, order, 1)
    values = _without_jumps(values)
    previous = np.stack([values[:, 1:-1], values[:, :-2]], axis=-1)
    whitened = values[:, 2:, None] - previous @ _WHITENING.T
    seen = ~np.isnan(whitened[..., -1:])
    whitened = np.where(seen, whitened, 0)
    explained, terms = _sequential_fit(_design(phases[:, 2:], harmonics) * seen, whitened)

    count = seen.sum(axis=1)
    by_filter = (whitened**2).sum(axis=1, keepdims=True) - explained.cumsum(axis=1)
    residual = np.maximum(by_filter.min(axis=2), _ROUNDING * count)
    line, alternatives = _TREND_TERMS - 1, [_TREND_TERMS + 1, -1]  # the last terms of the line, one wave, and all
    added = terms[:, alternatives] - _TREND_TERMS
    freedom = count - terms[:, alternatives]
    statistic = ratio((residual[:, [line]] - residual[:, alternatives]) * freedom, residual[:, alternatives] * added)
    one_wave, whole_pattern = fdtrc(added, freedom, statistic).T

    persistence = np.minimum(_WHITENING[by_filter[:, line].argmin(axis=1), 0], 1)
    cycles = np.maximum(np.isfinite(values).sum(axis=1) / (2 * harmonics), 1)
    one_wave **= 1 - _CHANCE_SWING * persistence / cycles
    if long:
        whole_pattern[(cycles < 2) | ~_has_slow_harmonics(explained, harmonics)] = 1
    return len(alternatives) * np.fmin(one_wave, whole_pattern)


def _without_jumps(values: Floats) -> Floats:
    changes = np.diff(values, axis=1)
    typical = _quantile(changes, 0.5)
    limit = _LARGEST_CHANGE * _quantile(np.abs(changes - typical), 0.75)
    limit[limit < np.sqrt(_ROUNDING)] = np.inf  # in a series that seldom moves, the jumps are all there is
    excess = np.nan_to_num(changes - np.clip(changes, typical - limit, typical + limit))
    return values - np.pad(excess.cumsum(axis=1), ((0, 0), (1, 0)))


def _quantile(values: Floats, share: float) -> Floats:
    """(series, 1). `np.nanquantile` loops over the series."""
    rank = share * np.maximum(np.isfinite(values).sum(axis=1, keepdims=True) - 1, 0)
    return np.take_along_axis(np.sort(values, axis=1), rank.astype(np.int64), 1)


def _design(phases: Floats, harmonics: int) -> Floats:
    """(series, steps, terms): a constant, a slope, then the cosine and sine of each harmonic."""
    terms = np.empty((*phases.shape, 1 + harmonics), complex)
    terms[..., 0] = 1 + 1j * np.linspace(-1, 0, phases.shape[1])
    terms[..., 1:] = np.exp(2j * np.pi * phases)[..., None]
    np.cumprod(terms[..., 1:], axis=-1, out=terms[..., 1:])
    return terms.view(float)


def _sequential_fit(design: Floats, targets: Floats) -> tuple[Floats, Floats]:
    """The sum of squares that each term adds to those before it, (series, terms, targets), and the rank so far."""
    ridge = 1e-14 * design.shape[1] * design.shape[2]  # keeps a repeated term from stopping the factorisation
    factor = np.linalg.cholesky(design.mT @ design + ridge * np.eye(design.shape[2]))
    is_new = np.diagonal(factor, axis1=1, axis2=2) ** 2 > 1e4 * ridge
    return np.linalg.solve(factor, design.mT @ targets) ** 2, is_new.cumsum(axis=1)


def _has_slow_harmonics(explained: Floats, harmonics: int) -> np.ndarray:
    """Amplitudes are read from the changes, which a bending trend hardly touches."""
    in_changes = explained[:, _TREND_TERMS:, (_WHITENING == (1, 0)).all(axis=1).argmax()]
    gain = np.sin(np.pi * np.arange(1, harmonics + 1) / (2 * harmonics + 1))
    amplitudes = np.sqrt(in_changes.reshape(len(explained), harmonics, 2).sum(axis=2)) / gain
    return amplitudes[:, :2].max(axis=1) >= _SLOW_SHARE * amplitudes.max(axis=1)


def repeating_periods(values: Floats, longest: int) -> list[float]:
    """Up to two periods worth testing: where the mean autocorrelation peaks, in the values and in their changes.

    A slow cycle shows in the values, and a quick one on a wandering level only in the changes.
    """
    values = _without_jumps(values)
    found = []
    for view in (values, np.diff(values, axis=1)):
        correlations = _mean_autocorrelation(view)
        if lag := _first_peak(correlations[: longest + 2]):
            found.append(_refined(lag, correlations))
    return found


def detrended(values: Floats) -> Floats:
    """Each series less its least-squares parabola, since a line is curved on a logarithmic scale."""
    time = np.where(np.isnan(values), np.nan, np.arange(values.shape[1]))
    time = _centred(time)
    curve = _less_multiple(_centred(time**2), time)
    return _less_multiple(_less_multiple(_centred(values), time), curve)


def _centred(values: Floats) -> Floats:
    return values - finite_mean(values, axis=1)[:, None]


def _less_multiple(values: Floats, term: Floats) -> Floats:
    return values - term * ratio(finite_mean(term * values, axis=1), finite_mean(term**2, axis=1), 0.0)[:, None]


def _mean_autocorrelation(values: Floats) -> Floats:
    rest = np.nan_to_num(detrended(values))
    rest /= np.sqrt(np.maximum((rest**2).sum(axis=1, keepdims=True), _ROUNDING * rest.shape[1]))
    power = np.abs(np.fft.rfft(rest, _power_of_two(2 * rest.shape[1]))) ** 2
    return np.fft.irfft(power.mean(axis=0))[: rest.shape[1]]


def _power_of_two(least: int) -> int:
    return 1 << (least - 1).bit_length()


def _first_peak(correlations: Floats) -> int:
    """The first lag that peaks nearly as high as any, or 0."""
    lags = np.arange(2, len(correlations) - 1)
    height = correlations[lags]
    rise = height - np.minimum.accumulate(correlations)[lags]
    is_peak = (height > correlations[lags - 1]) & (height >= correlations[lags + 1])
    is_peak &= np.minimum(height, rise) > _LEAST_CORRELATION
    if not is_peak.any():
        return 0
    first = lags[is_peak & (height >= _NEARLY_AS_HIGH * height[is_peak].max())][0]
    # Noise puts ripples on the flank of a broad peak.
    return int(first + correlations[first : first + first // 4 + 1].argmax())


def _refined(lag: int, correlations: Floats) -> float:
    """The period near a lag whose first harmonics hold the most power."""
    length = len(correlations)
    power = np.fft.rfft(correlations, _power_of_two(_OVERSAMPLING * length)).real
    reach = max(0.6, 0.05 * lag)
    periods = np.linspace(max(lag - reach, 2), lag + reach, 481)
    harmonics = np.arange(1, min(lag // 2, _TUNING_HARMONICS) + 1)
    best = periods[np.interp(harmonics / periods[:, None], np.linspace(0, 0.5, len(power)), power).sum(axis=1).argmax()]
    drift = length * abs(1 / best - 1 / round(best))
    return float(round(best) if drift < _LEAST_DRIFT else round(best, 2))
