"""Confirm on the data the seasons that the frequency suggests."""

from collections.abc import Iterator, Sequence

import numpy as np
lazy from scipy.special import fdtrc

from tsforecast.core.panel import Panel
from tsforecast.data.tables.dataset import checked_periods
from tsforecast.support.arrays import Floats, finite_mean, spread

Periods = float | Sequence[float] | None

_SAMPLED_SERIES = 60
_SHARE_OF_SERIES = 0.05
_SIGNIFICANCE = 0.001
_MOST_CYCLES = 100
_BINS = 12
_LONGEST_EXACT = 2016  # a week of five-minute steps
_LONGEST_REPEAT = 400


def confirmed_periods(panel: Panel) -> tuple[float, ...]:
    """The periods, shortest first, that a fair share of the series show. The user's own are taken on trust.

    Times that are plain numbers suggest none, so there the strongest repeat in the data is the candidate.
    """
    return tuple(_confirm(panel))


def candidate_periods(panel: Panel, period: Periods) -> tuple[float, ...]:
    """A model's own periods or else the panel's, shortest first, if any series has two of them.

    Only curves need confirming, where each series shrinks away a short season that it does not show.
    """
    if (periods := checked_periods(period)) is None:
        periods = tuple(p for p in panel.periods if not is_curve(panel, p))
        if not panel.axis.is_dated or periods != panel.periods:
            periods += confirmed_periods(panel)
    return tuple(sorted({p for p in periods if 2 * round(p) <= panel.lengths.max()}))


def is_curve(panel: Panel, period: float) -> bool:
    """Whether a season is a smooth curve, since its positions do not recur exactly or are too many to learn."""
    is_year = period > 200 and round(period * (panel.axis.rule.days or 1)) in (364, 365, 366)
    return is_year or period % 1 > 0 or period > _LONGEST_EXACT


def scaling_period(panel: Panel) -> int:
    """The lag that scales MASE: the shortest season, or 1 for none or for a yearly one in daily or weekly data."""
    period = next(_confirm(panel), 1.0)
    return 1 if panel.axis.cycles.get(period) == "year" and period > 50 else round(period)


def _confirm(panel: Panel) -> Iterator[float]:
    if panel.given_periods is not None:
        yield from panel.given_periods
    elif not panel.classes and len(long_enough := np.flatnonzero(panel.observations >= 8)):
        rows = long_enough[spread(len(long_enough), _SAMPLED_SERIES)]
        series, shorter = [panel.values[panel.start[row] : panel.stop[row]] for row in rows], 1
        for period in panel.periods if panel.axis.is_dated else _strongest_repeat(series):
            verdicts = [has_season(values, period, shorter) for values in series if len(values) >= 2 * period]
            if verdicts and np.mean(verdicts) >= _SHARE_OF_SERIES:
                yield period
                shorter = round(period)


def has_season(values: Floats, period: float, shorter: int = 1) -> bool:
    """Whether the pattern within a period recurs from cycle to cycle, beyond any season of length `shorter`.

    The test is on changes, which is as fair to a random walk as to noise. A long period is averaged into a few bins
    first, since a slow swing is lost in step-to-step changes.
    """
    cycles = min(int(len(values) / period), _MOST_CYCLES)
    nested = shorter > 1 and period % shorter == 0 and period / shorter <= _BINS
    bins = int(period // shorter) if nested else int(period) if period <= 2 * _BINS else _BINS
    width = int(period / bins) // shorter * shorter or shorter
    first = (len(values) - np.arange(cycles * bins, 0, -1) * period / bins).astype(int)
    blocks = values.take(first[:, None] + np.arange(width), mode="clip")
    if _recurs(finite_mean(blocks, axis=1), bins):
        return True
    # Weekends may differ from weekdays in the shape of the day alone, so look at the times of day that vary most.
    if nested:
        shapes = blocks - finite_mean(blocks, axis=1)[:, None]
        return _recurs(shapes[:, np.nan_to_num(finite_mean(np.diff(shapes, axis=0) ** 2, axis=0)).argmax()], bins)
    return False


def _recurs(values: Floats, period: int) -> bool:
    """An F test of whether the change into each position of the period depends on the position."""

    changes = np.diff(values, prepend=np.nan).reshape(-1, period)
    pattern, counts = finite_mean(changes, axis=0), np.isfinite(changes).sum(axis=0)
    between = np.nansum(counts * (pattern - finite_mean(changes)) ** 2)
    within, freedom = np.nansum((changes - pattern) ** 2), counts.sum() - period
    if freedom < 1 or between <= 1e-18 * np.nansum(changes**2) + 1e-26 * np.nansum(values**2):
        return False
    return bool(within == 0 or fdtrc(period - 1, freedom, between / (period - 1) / (within / freedom)) < _SIGNIFICANCE)


def _strongest_repeat(series: list[Floats]) -> tuple[float, ...]:
    """The first lag whose autocorrelation, after a straight line is removed, peaks nearly as high as any."""
    longest = min(int(np.median([len(values) for values in series])) // 3, _LONGEST_REPEAT)
    total = np.zeros(longest + 2)
    for values in series:
        values = values[-20 * _LONGEST_REPEAT :]
        time = np.arange(len(values))
        seen = ~np.isnan(values)
        if seen.sum() < 3:
            continue
        rest = np.where(seen, values - np.polyval(np.polyfit(time[seen], values[seen], 1), time), 0)
        power = np.fft.irfft(np.abs(np.fft.rfft(rest, 2 * len(rest) + 2 * longest)) ** 2)[: longest + 2]
        if power[0] > 1e-20 * np.nansum(values**2):
            total += power / power[0] / len(series)
    lags = np.arange(2, longest + 1)
    prominence = total[lags] - np.minimum.accumulate(total)[lags]
    peaks = (
        (total[lags] > total[lags - 1]) & (total[lags] >= total[lags + 1]) & (prominence > 0.3) & (total[lags] > 0.3)
    )
    if not peaks.any():
        return ()
    return (float(lags[peaks & (total[lags] >= 0.9 * total[lags[peaks]].max())][0]),)
