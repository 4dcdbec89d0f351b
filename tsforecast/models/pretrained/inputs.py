"""What the network sees of each series. Training and forecasting share this code.

The experts, weighted by their records, make a first forecast: the baseline. Nearly everything is then measured from
the baseline, in units of a typical change of the adjusted series, which is the values less the experts' component.
"""

from typing import Any, NamedTuple

import numpy as np

from tsforecast.models.pretrained import rows
from tsforecast.models.pretrained.dynamics import autoregression, straying, strongest_repeat
from tsforecast.models.pretrained.experts import ERRORS, EXPERTS, Experts, consult, records
from tsforecast.models.pretrained.layout import FUTURE, PAST, WINDOW, Calendar, Singles
from tsforecast.models.pretrained.seasonal import MEDIUM, SLOW, Cycles
from tsforecast.support.arrays import Floats

# Candidate forecasts: the experts', four seasonal medians, the guide itself and two autoregressions.
CANDIDATES = EXPERTS + 7
ANCHORS = 6  # other levels to start from: the last value, a recent median, and four means
SLOPES = 4  # over the whole window, and over three ever shorter memories
PAST_CHANNELS = 12
# What follows the candidates among the channels of a future step.
SEASON, ECHO, REPEAT, HEIGHT, RELATIVE_HEIGHT = range(CANDIDATES, CANDIDATES + 5)
FUTURE_CHANNELS = CANDIDATES + 15
STRAYING = FUTURE_CHANNELS - 1
# The facts begin with the slopes, then how far the last value was clipped.
CLIPPED = SLOPES
FACTS = 27
# The columns of a candidate's record: whether it exists, its errors and its anchors.
RECORD = 1 + ERRORS + ANCHORS

_SHARPNESS = 9.0  # an expert with 10% more error gets 40% of the weight
_LARGEST = 3e4  # inputs are stored in half precision for training
_SEASONAL_FIT_NEEDS = 129  # values; fewer cannot fit a dozen lags of a raw seasonal series


class Inputs(NamedTuple):
    """NumPy arrays when forecasting, and tensors in training."""

    past: Any  # (series, steps, PAST_CHANNELS)
    future: Any  # (series, horizon, FUTURE_CHANNELS)
    records: Any  # (series, CANDIDATES, RECORD)
    facts: Any  # (series, FACTS)


class Description(NamedTuple):
    """The network's answer is in multiples of `unit` (series, 1) above `baseline` (series, horizon)."""

    inputs: Inputs
    baseline: Floats
    unit: Floats


class _Standardised(NamedTuple):
    """Histories less a recent median, over their spread. Columns are (series, 1)."""

    values: Singles
    tamed: Singles  # with lone wild values clipped
    is_zero: Singles
    guide: Singles | None
    zero: Singles  # NaN for a series with negative values
    centre: Floats
    scale: Floats
    resolution: Singles  # the least distance between two different recent values, or 0 for a constant


class _Blend(NamedTuple):
    """The experts, weighted by their records."""

    component: Singles  # (series, window + horizon)
    adjusted: Singles  # (series, window)
    level: Singles  # (series, 1)
    unit: Singles  # (series, 1)
    errors: Singles  # (series, ERRORS)


def describe(history: Floats, guide: Floats | None, calendar: Calendar, horizon: int) -> Description:
    """`history` is (series, steps): each row ends in a value, and the steps fill whole patches if under PAST.

    `guide` is (series, steps + horizon): another model's estimate of each step, made without seeing that step. A
    series without one has NaN. Nothing about a step depends on the guide's later steps, or on the other series.
    """
    series = _standardise(history, guide, calendar)
    count, window = len(history), min(history.shape[1], WINDOW)
    experts = consult(series.tamed, series.zero, series.guide, calendar, window, horizon)
    recent = series.tamed[:, -window:]
    seen = ~np.isnan(recent)
    adjusted = (rows.zero_filled(recent)[:, None] - experts.components[..., :window]) * seen[:, None]
    errors = records(adjusted, seen, calendar)
    levels, anchors = _anchors(adjusted, seen, calendar)
    blend = _blend(recent, experts, errors, levels, calendar)
    baseline = blend.level + blend.component[:, window:]

    future = np.zeros((FUTURE_CHANNELS, count, horizon), np.float32)
    record = np.zeros((count, CANDIDATES, RECORD), np.float32)
    forecasts = (experts.components[..., window:] + levels[..., None] - baseline[:, None]) / blend.unit[..., None]
    future[experts.places] = (forecasts * experts.exist[..., None]).swapaxes(0, 1)
    columns = [np.ones_like(errors[..., :1]), errors, anchors / blend.unit[..., None]]
    record[:, experts.places] = np.concatenate(columns, axis=2) * experts.exist[..., None]

    others, exist, fit_errors = _other_candidates(series, experts, blend, calendar, horizon)
    future[EXPERTS:CANDIDATES] = rows.zero_filled((others - baseline) / blend.unit) * exist.T[..., None]
    record[:, EXPERTS:, 0] = exist
    record[:, EXPERTS:, 1 : 1 + ERRORS] = blend.errors[:, None] * exist[..., None]

    repeat, *strengths = strongest_repeat((blend.adjusted - blend.level) / blend.unit, horizon)
    future[CANDIDATES:] = _future_channels(series, blend, repeat, calendar)
    facts = _facts(series, blend, calendar, [*fit_errors, *strengths])
    parts = _past_channels(series, blend, calendar), future.transpose(1, 2, 0), record, facts
    inputs = Inputs(*(part.clip(-_LARGEST, _LARGEST) for part in parts))
    return Description(inputs, series.centre + series.scale * baseline, series.scale * blend.unit)


def _standardise(history: Floats, guide: Floats | None, calendar: Calendar) -> _Standardised:
    observed = rows.packed(history)
    centre = rows.quantile(observed[:, -max(16, calendar.span) :], 0.5)[:, None]
    recent = observed[:, -max(256, 2 * calendar.span) :]
    distances = np.abs(recent - centre)
    usual = rows.quantile(distances, 0.9)[:, None]
    # A series that is nearly always at its median has no usual distance, so none of its values is wild.
    usual = np.where(usual > 0, usual, np.inf)
    scale = rows.mean(np.minimum(distances, 8 * usual))[:, None]
    scale = np.maximum(scale, 0.01 * rows.mean(np.minimum(np.abs(history - centre), 100 * usual))[:, None])
    scale = np.where(scale > 1e-12 * np.abs(centre), scale, np.where(centre == 0, 1, np.abs(centre)))

    def standard(values: Floats) -> Singles:
        return ((values - centre) / scale).clip(-1e6, 1e6).astype(np.float32)

    values, standard_guide = standard(history), None if guide is None else standard(guide)
    # A value is wild if it is far out, and neither its neighbours, nor those a cycle away, nor the guide are.
    sizes = np.abs(values)
    support = np.broadcast_to(1.5 * usual / scale, values.shape).astype(np.float32)
    for lag in {1, round(calendar.short), round(calendar.long)} - {0}:
        support = np.fmax(support, np.fmax(rows.lagged(sizes, lag), rows.lagged(sizes, -lag)))
    if standard_guide is not None:
        support = np.fmax(support, np.abs(standard_guide[:, : history.shape[1]]))
    tamed = np.minimum(np.maximum(values, -2 * support), 2 * support)

    distinct = np.diff(np.sort(recent, axis=1), axis=1) / scale
    resolution = np.where(distinct > 1e-9, distinct, np.inf).min(1, keepdims=True, initial=np.inf)
    resolution = np.where(np.isinf(resolution), 0, resolution).astype(np.float32)
    zero = np.where((history < 0).any(1, keepdims=True), np.nan, -centre / scale).astype(np.float32)
    is_zero = np.where(np.isnan(values), np.nan, (history == 0).astype(np.float32))
    return _Standardised(values, tamed, is_zero, standard_guide, zero, centre, scale, resolution)


def _anchors(adjusted: Singles, seen: np.ndarray, calendar: Calendar) -> tuple[Singles, Singles]:
    """Each expert's latest level (series, experts), and its ANCHORS as distances from that."""

    def mean_of_last(steps: int) -> Singles:
        weights = seen[:, -steps:, None].astype(np.float32)
        return (adjusted[..., -steps:] @ weights)[..., 0] / weights.sum(1)

    level = mean_of_last(calendar.span)
    latest = min(calendar.span, 6) + 1
    median = rows.quantile(np.where(seen[:, None, -latest:], adjusted[..., -latest:], np.nan), 0.5)
    anchors = [adjusted[..., -1], median, *map(mean_of_last, (3, 3 * calendar.span, 10 * calendar.span, WINDOW))]
    return level, np.stack(anchors, axis=2) - level[..., None]


def _blend(recent: Singles, experts: Experts, errors: Singles, levels: Singles, calendar: Calendar) -> _Blend:
    window = recent.shape[1]
    scores = np.where(experts.exist, -_SHARPNESS * errors.mean(2), -np.inf)
    weights = np.exp(scores - scores.max(1, keepdims=True))
    weights = (weights / weights.sum(1, keepdims=True))[:, None]
    component = (weights @ experts.components)[:, 0]
    adjusted = recent - component[:, :window]
    changes = np.abs(np.diff(rows.packed(adjusted), axis=1))
    unit = rows.mean(changes, rows.recency(window - 1, max(3 * calendar.span, 32)))[:, None]
    # The values' spread sets a least unit, which matters most where there are too few changes to go by.
    unit += 0.002 + 1 / (1 + (~np.isnan(changes)).sum(1, keepdims=True, dtype=np.float32)) ** 2
    return _Blend(component, adjusted, (weights @ levels[..., None])[:, 0], unit, (weights @ errors)[:, 0])


def _other_candidates(
    series: _Standardised, experts: Experts, blend: _Blend, calendar: Calendar, horizon: int
) -> tuple[Singles, np.ndarray, list[Singles]]:
    """The forecasts (7, series, horizon) that have no record, which series have them, and the two fits' errors."""
    count, window = blend.adjusted.shape
    short, long = round(calendar.short), round(calendar.long)
    weights = rows.recency(window, WINDOW) * ~np.isnan(blend.adjusted)
    forecasts = np.full((CANDIDATES - EXPERTS, count, horizon), np.nan, np.float32)
    forecasts[:4] = experts.medians
    if series.guide is not None:
        forecasts[4] = rows.forward_filled(series.guide)[:, -horizon:]

    lags = [2, 3, 4, 6, short, short + 1, 2 * short, long] if short else list(range(2, 11))
    filled = rows.forward_filled(blend.adjusted)
    path, adjusted_error = autoregression((filled - blend.level) / blend.unit, lags, weights, horizon)
    forecasts[5] = blend.level + blend.unit * path + blend.component[:, window:]

    raw_error = np.zeros(count, np.float32)
    is_long = (~np.isnan(series.tamed)).sum(1) >= _SEASONAL_FIT_NEEDS
    if short and is_long.any():
        periods = [short, 2 * short, long, 2 * long] if calendar.is_nested else [k * short for k in (1, 2, 3, 4)]
        lags = [2, 3, short - 1, short + 2, periods[2] + 2, *periods, *(period + 1 for period in periods)]
        values = rows.forward_filled(series.tamed).copy()
        values[:, -window:] = filled + blend.component[:, :window]
        path, raw_error[is_long] = autoregression((values / blend.unit)[is_long], lags, weights[is_long], horizon)
        forecasts[6, is_long] = path * blend.unit[is_long]
    exist = np.column_stack([experts.has_seasons.repeat(2, axis=1), ~np.isnan(forecasts[4:, :, 0].T)])
    return forecasts, exist, [adjusted_error, raw_error]


def _future_channels(series: _Standardised, blend: _Blend, repeat: Singles, calendar: Calendar) -> Singles:
    """(channels, series, horizon): what is known of each future step beside the candidates."""
    (count, window), horizon = blend.adjusted.shape, repeat.shape[1]
    nothing = np.zeros((count, horizon), np.float32)
    baseline = blend.level + blend.component[:, window:]
    level = rows.mean(series.tamed[:, -calendar.span :])[:, None]
    height = rows.zero_filled(baseline - series.zero)
    relative_height = rows.zero_filled((baseline - level) / (level - series.zero + 0.01)).clip(-1, 5)
    step_before = np.diff(blend.component[:, window - 1 :], axis=1)

    noise = (blend.adjusted - rows.centred_mean(blend.adjusted, 2 * calendar.span)) / blend.unit
    echo = nothing
    by_phase: list[Singles] = []
    for season, period in enumerate((calendar.short, calendar.long)):
        if not period:
            by_phase += [nothing, nothing]
            continue
        cycles = Cycles(period, window, window, horizon)
        by_phase += [cycles.future_mean(np.abs(noise), SLOW), cycles.future_mean(series.is_zero[:, -window:], MEDIUM)]
        if season == 0:
            echo = cycles.future_mean(noise, MEDIUM)

    guide_is_zero = nothing
    if series.guide is not None:
        guide_is_zero = (np.abs(series.guide[:, -horizon:] - series.zero) < 1e-3).astype(np.float32)
    distance = nothing + np.log(np.arange(1, horizon + 1, dtype=np.float32).clip(max=FUTURE)) / 2 - 1
    named: list[Singles] = [(baseline - level) / blend.unit, echo, repeat, height / blend.unit, relative_height]
    strays, furthest = straying(blend.adjusted / blend.unit, horizon)
    about_step: list[Singles] = [guide_is_zero, distance, furthest - strays, strays]
    channels: list[np.ndarray] = [*named, baseline, step_before / blend.unit, *by_phase, *about_step]
    return np.stack(channels)


def _past_channels(series: _Standardised, blend: _Blend, calendar: Calendar) -> Singles:
    window = blend.adjusted.shape[1]
    shown = min(window, PAST)
    values = series.values[:, -shown:]
    component = blend.component[:, window - shown : window]
    adjusted = (values - component - blend.level) / blend.unit
    change = adjusted - rows.lagged(rows.forward_filled(adjusted), 1)
    level = rows.mean(series.tamed[:, -calendar.span :])[:, None]
    least = 0.003  # of the spread, so that zeros have a logarithm
    growth = np.log((np.maximum(values - series.zero, 0) + least) / (np.maximum(level - series.zero, 0) + least))

    def change_over(period: float) -> Singles:
        return (values - rows.lagged(series.values, round(period))[:, -shown:]) / blend.unit

    miss = np.zeros_like(values)
    if series.guide is not None:
        length = series.values.shape[1]
        miss = (values - series.guide[:, length - shown : length]) / blend.unit
    seen = (~np.isnan(values)).astype(np.float32)
    own = [seen, values, series.is_zero[:, -shown:], growth, change_over(1)]
    about_season = [change_over(calendar.short) / 2, change_over(calendar.long) / 2, (component + blend.level) * seen]
    channels = np.stack([*own, adjusted / 2, change, np.abs(change), *about_season, miss / 2], axis=2)
    return rows.zero_filled(channels)


def _facts(series: _Standardised, blend: _Blend, calendar: Calendar, fits: list[Singles]) -> Singles:
    window, unit = blend.adjusted.shape[1], blend.unit[:, 0]
    lengths = (~np.isnan(series.values)).sum(1)
    adjusted = (blend.adjusted - blend.level) / blend.unit
    memories = WINDOW, 3 * calendar.span, calendar.span, 1.5
    slopes = [rows.slope(adjusted, rows.recency(window, memory)) for memory in memories]
    clipped = (series.values[:, -1] - series.tamed[:, -1]) / unit

    changes = np.diff(rows.packed(series.values[:, -window:]), axis=1)
    directions = [rows.mean(np.sign(changes)), rows.mean(np.abs(np.sign(changes))), ~(changes < 0).any(1)]
    height = np.arcsinh(rows.zero_filled(-series.zero[:, 0])) / 2
    resolution = series.resolution[:, 0]
    sizes = [np.log(unit) / 2, np.log(lengths) / 2 - 2, np.minimum(resolution / unit, 4), resolution == 0]
    zeros = [~np.isnan(series.zero[:, 0]), height, rows.mean(series.is_zero[:, -window:])]
    cycles = [np.minimum(lengths / period, 8) / 4 if period else 0 for period in (calendar.short, calendar.long)]
    step = [calendar.step_days > 0, np.log(calendar.step_days or 1) / 3, np.log(calendar.short or 1) / 2]
    columns = [*slopes, clipped, *directions, *sizes, *zeros, *cycles, *step, *fits, *blend.errors.T]
    facts = np.empty((len(unit), FACTS), np.float32)
    for fact, column in zip(facts.T, columns, strict=True):
        fact[:] = column
    return facts
