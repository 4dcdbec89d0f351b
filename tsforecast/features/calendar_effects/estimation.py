"""Estimate the terms' effects by backfitting: value = level x season x (1 + effects).

Most terms do nothing to most series, so an effect stays at its prior until the evidence passes its threshold.
"""

from typing import NamedTuple

import numpy as np

from tsforecast.features.blocks import MovingSum, Range, sums_by_place, zero_filled
from tsforecast.features.calendar_effects.terms import EXPECTED, LIKELY, MONTH, Term
from tsforecast.support.arrays import Bools, Floats, Ints, ratio, run_starts
from tsforecast.time.events import HOLIDAYS

_PASSES = 3  # a fourth changes little
_QUIET_NEAR, _QUIET_ON = 0.2, 0.02  # the weight, in the level and season, of steps near a holiday or event, and on it
_OUTLYING_DEVIATIONS = 3  # beyond this, a step counts less toward an effect: Christmas is not every 25th
_LARGEST_RESIDUAL = 30  # of the expected value, which can be almost zero
_FEWEST_UNEXPECTED = 3  # occurrences, for an effect of the month, which nobody asked for
_RARE_EVIDENCE = 2  # noise has heavy tails, so a threshold is raised by this share of it, over the occurrences


class Times(NamedTuple):
    """What the estimation needs to know of a block's columns.

    places: each step's place in the season that the terms must not be taken for, of which there are `period`.
    reach: the steps on either side over which the level is a mean.
    days: the steps of one day have the same number, since they are one piece of evidence.
    """

    terms: list[Term]
    places: Ints
    period: int
    reach: int
    days: Ints
    is_weekend: Bools


class Effects(NamedTuple):
    """By term, (rows, labels) relative effects. At weekends, holidays have `weekend_share` (rows,) of theirs."""

    by_term: dict[str, Floats]
    weekend_share: Floats


def amounts_of(term: Term, steps: Ints, is_weekend: Bools, weekend_share: Floats) -> Floats:
    """How much of its effect each of the steps has. The last argument must broadcast with them."""
    if term.amounts is not None:
        return term.amounts[steps]
    return np.where(is_weekend[steps], weekend_share, 1.0) if term.group == HOLIDAYS else np.ones(steps.shape)


def estimate(values: Floats, times: Times, priors: dict[str, Floats]) -> Effects:
    """`values` is (rows, steps) and never negative. A term's prior is (labels,), or zero if it has none."""
    quiet = _quiet_weights(times)
    values = np.where(Range.of(values).wild(values) & (quiet == 1), np.nan, values)
    weights = quiet * ~np.isnan(values)
    season = _season(values, weights, np.ones_like(values), np.ones_like(values), times)
    share = _weekend_share(season, weights, times.is_weekend)

    steps = {term.name: _steps_by_label(term) for term in times.terms}
    terms = [term for term in times.terms if len(steps[term.name])]
    priors = {term.name: priors.get(term.name, np.zeros(len(term.thresholds))) for term in terms}
    effects = {name: np.tile(prior, (len(values), 1)) for name, prior in priors.items()}
    total = np.zeros_like(values)
    for term in terms:
        if priors[term.name].any():
            at = steps[term.name]
            total[:, at] += amounts_of(term, at, times.is_weekend, share[:, None]) * priors[term.name][term.labels[at]]

    rows: Ints = np.arange(len(values))
    for number in range(_PASSES):
        factor = (1 + total).clip(min=0)
        if number:
            season = _season(values, weights, factor, season, times)
        residuals, precision = _residuals(values, weights, factor, season, times)
        residuals -= total * (precision > 0)
        count = (precision > 0).sum(axis=1, keepdims=True)
        freedom = np.maximum(count - times.period - 1, 1e-9)
        variance = (precision * residuals**2).sum(axis=1, keepdims=True) / freedom + 1e-30
        has_changed = np.zeros(len(rows), bool)
        for term in terms:
            at, prior = steps[term.name], priors[term.name]
            labels, old = term.labels[at], effects[term.name][rows]
            amounts = amounts_of(term, at, times.is_weekend, share[rows, None])
            departures = residuals[:, at] + amounts * (old - prior)[:, labels]
            new = prior + _believed(term, at, departures, amounts, precision[:, at], variance, prior, times.days)
            if (is_new := (new != old).any(axis=1)).any():
                change = amounts * (new - old)[:, labels]
                residuals[:, at] -= change
                total[:, at] += change
                effects[term.name][rows] = new
                has_changed |= is_new
        rows = rows[has_changed]
        values, weights, season, total = (part[has_changed] for part in (values, weights, season, total))
        if not len(rows):
            break
    return Effects(effects, share)


def _steps_by_label(term: Term) -> Ints:
    steps = np.flatnonzero(term.labels >= 0)
    return steps[np.argsort(term.labels[steps], stable=True)]


def _quiet_weights(times: Times) -> Floats:
    """Holidays and events say little of the level, until their own effects are known."""
    weights = np.ones(len(times.places))
    for term in times.terms:
        if term.group != MONTH and term.amounts is None:
            own = np.where(term.thresholds[term.labels] == EXPECTED, _QUIET_ON, _QUIET_NEAR)
            weights = np.minimum(weights, np.where(term.labels >= 0, own, 1.0))
    return weights


def _weekend_share(season: Floats, weights: Floats, is_weekend: Bools) -> Floats:
    """A holiday takes little from a weekend that is quiet anyway: its level over that of weekdays, at most 1."""
    weekend, weekdays = (ratio((season * weights) @ part, weights @ part, 0.0) for part in (is_weekend, ~is_weekend))
    return np.where(weekend > 0, ratio(weekend, weekdays, 1.0), 1.0).clip(max=1)


def _season(values: Floats, weights: Floats, factor: Floats, season: Floats, times: Times) -> Floats:
    """(rows, steps): each place's ratio to the centred mean of a cycle, given the last estimate of that ratio."""
    if times.period < 2:
        return season
    weighted, exposure = zero_filled(values) * weights, factor * weights
    half, other = times.period // 2, (times.period - 1) // 2
    sums = (MovingSum(weighted), MovingSum(exposure * season))
    in_cycle, expected_in_cycle = (total.between(-half, other) + total.between(-other, half) for total in sums)
    level = ratio(in_cycle, expected_in_cycle, 0.0)
    actual, expected = (sums_by_place(part, times.places, times.period) for part in (weighted, exposure * level))
    return ratio(actual, expected, 0.0)[:, times.places]


def _residuals(values: Floats, weights: Floats, factor: Floats, season: Floats, times: Times) -> tuple[Floats, Floats]:
    """Each value over what its neighbours and the season lead one to expect, less 1; and its precision, or 0."""
    weighted, exposure = zero_filled(values) * weights, factor * season * weights
    actual, expected = (MovingSum(part).between(-times.reach, times.reach) - part for part in (weighted, exposure))
    is_usable = (weights > 0) & (season > 0) & (expected > 1e-6) & (actual > 1e-9 * weighted.max(axis=1, keepdims=True))
    with np.errstate(invalid="ignore", divide="ignore"):
        residuals = np.minimum(values * expected / (actual * season) - 1, _LARGEST_RESIDUAL)
    # As for counts, a ratio is the more precise the busier its time of the week or year.
    return np.where(is_usable, residuals, 0.0), np.where(is_usable, season, 0.0)


def _believed(
    term: Term,
    steps: Ints,
    departures: Floats,
    amounts: Floats,
    precision: Floats,
    variance: Floats,
    prior: Floats,
    days: Ints,
) -> Floats:
    """(rows, labels): each effect's robust departure from its prior, shrunk by the evidence for it."""
    labels = term.labels[steps]
    firsts = run_starts(labels)
    present, sizes = labels[firsts], np.diff(firsts, append=len(labels))

    def by_label(values: np.ndarray) -> Floats:
        return np.add.reduceat(values, firsts, axis=-1, dtype=np.float64)

    def slopes(weights: Floats) -> tuple[Floats, Floats, Floats]:
        information = by_label(weights * amounts**2) + 1e-30
        slope = by_label(weights * amounts * departures) / information
        return slope, information, departures - amounts * np.repeat(slope, sizes, axis=1)

    _, information, misses = slopes(precision)
    weights = precision / np.maximum(precision * misses**2 / (_OUTLYING_DEVIATIONS**2 * variance), 1)
    slope, robust_information, misses = slopes(weights)
    # Its variance is the larger of what the series' noise implies, and what its own occurrences show.
    scatter = by_label((weights * amounts * misses) ** 2) / robust_information**2
    steps_a_day = sizes / by_label(np.diff(days[steps], prepend=-(2**62)) != 0).clip(min=1)
    slope_variance = np.maximum(variance / information, scatter) * steps_a_day
    evidence = slope**2 / slope_variance

    occurrences = by_label(precision > 0) / steps_a_day
    thresholds = np.where(prior[present] == 0, term.thresholds[present], np.minimum(term.thresholds[present], LIKELY))
    thresholds = thresholds * (1 + _RARE_EVIDENCE / occurrences.clip(min=1))
    # James and Stein's factor, phased in between the threshold and one and a half times it.
    belief = (1 - 1 / evidence.clip(min=1)) * (2 * evidence / (thresholds + 1e-9) - 2).clip(0, 1)
    belief /= 1 + slope_variance / term.likely_size**2
    if term.group == MONTH:
        belief *= occurrences >= _FEWEST_UNEXPECTED
    result = np.zeros((len(departures), len(prior)))
    result[:, present] = belief * slope
    return result
