"""What holidays, events and the make-up of the month do to each series, as a factor on each step."""

from dataclasses import dataclass, replace

import numpy as np

from tsforecast.core.panel import Panel
from tsforecast.features.blocks import MovingMean, blocks_by_tick, crosses_zero, sums_by_place, values_at
from tsforecast.features.calendar_effects.estimation import Times, amounts_of, estimate
from tsforecast.features.calendar_effects.terms import Term, is_weekend, terms_at
from tsforecast.support.arrays import Bools, Floats, Ints, finite_mean, ratio, spread
from tsforecast.time.events import days_covered, distinct_ticks
from tsforecast.time.steps import YEAR_DAYS

_MOST_YEARS, _FEWEST_STEPS, _MOST_STEPS = 12, 50, 40_000  # of history; habits change, and long series take time
_LEVEL_DAYS, _FEWEST_LEVEL_STEPS = 21, 2  # on either side: the level must reach past a festival's days
_MOST_POOLED_CELLS, _FEWEST_POOLED = 1_000_000, 20  # the sample of series whose average gives the priors
_LARGEST_RELATIVE = 30  # times its level, so that no one series rules that average
_LEAST_FACTOR = 1e-3  # only a flag can promise a zero
_SHIFT_RANGES = 100  # moved this far from zero, a series' factors act as sums


@dataclass(frozen=True, eq=False)
class SharedEffects:
    """What holds for all series.

    steps: how much of each history is read.
    usual: for terms with amounts, their mean at each place in the year. That much is part of the season.
    priors: by term, the effects on the average series.
    """

    steps: int
    period: int
    of_month: bool
    usual: dict[str, Floats]
    priors: dict[str, Floats]

    @classmethod
    def of(cls, panel: Panel, of_month: bool) -> SharedEffects | None:
        """None if there is no term. `of_month` adds the place in the month of days and weeks."""
        axis, special = panel.axis, panel.special_days
        if not len(panel) or not (axis.is_dated or special.events):
            return None
        steps = int(np.clip(_MOST_YEARS * YEAR_DAYS / (axis.rule.days or 1e-9), _FEWEST_STEPS, _MOST_STEPS))
        longest = min(int(panel.lengths.max()), steps)
        # The level passes over a week, or over a year of months. A year of days or weeks is in the level.
        periods = [period for period in panel.periods if axis.cycles.get(period) != "year" or period <= 24]
        period = max((round(period) for period in periods if 2 * period <= longest), default=1)
        last = int(panel.origin.max())
        ticks = np.arange(max(last - steps, int((panel.origin - panel.lengths).min())), last) + 1
        terms = terms_at(axis, special, ticks, of_month)
        has_season = period > 1 or not any(term.amounts is not None for term in terms)
        if not terms or not (has_season or special.events):
            return None
        places = ticks % period
        usual = {
            term.name: sums_by_place(term.amounts[None], places, period)[0] / np.bincount(places)
            for term in terms
            if term.amounts is not None and has_season
        }
        shared = cls(steps, period, of_month, usual, {})
        return replace(shared, priors=shared._pooled(panel, ticks))

    def terms(self, panel: Panel, ticks: Ints) -> list[Term]:
        terms = []
        for term in terms_at(panel.axis, panel.special_days, ticks, self.of_month):
            if term.amounts is None:
                terms.append(term)
            elif term.name in self.usual:
                amounts = (term.amounts - self.usual[term.name][ticks % self.period]).round(12)
                terms += [term._replace(amounts=amounts)] if amounts.any() else []
        return terms

    def times(self, panel: Panel, ticks: Ints) -> Times:
        axis, step = panel.axis, panel.axis.rule.days
        turns = axis.turn(ticks, np.zeros(len(ticks), np.int64), self.period)
        if step and step <= 1 and axis.sessions is not None:  # the week's open steps are not evenly spread
            places = np.unique(turns.round(9), return_inverse=True)[1] % self.period
        else:
            places = ticks % self.period if step > 1 else np.floor(turns * self.period + 1e-6).astype(int) % self.period
        days = days_covered(axis, ticks)[0] if axis.is_dated else ticks
        reach = max(round(_LEVEL_DAYS / step), _FEWEST_LEVEL_STEPS) if step else max(self.period, _LEVEL_DAYS)
        longest_event = max((event.before + event.after for event in panel.special_days.events), default=0)
        return Times(
            self.terms(panel, ticks), places, self.period, reach + longest_event, days, is_weekend(axis, ticks)
        )

    def _pooled(self, panel: Panel, ticks: Ints) -> dict[str, Floats]:
        """Series share the weather and the news, so their average is treated as one series, and not as many."""
        rows = panel.take((panel.observations >= 2 * max(self.period, 2)) & (panel.origin >= ticks[0]))
        rows = rows.take(spread(len(rows), max(_MOST_POOLED_CELLS // len(ticks), _FEWEST_POOLED)))
        values = values_at(rows, ticks, self.steps)
        values = values[~crosses_zero(values)].clip(min=0)
        if len(values) < 2:
            return {}
        times = self.times(panel, ticks)
        reach = max(4 * times.reach, self.period)
        average = finite_mean(ratio(values, MovingMean(values).between(-reach, reach)).clip(max=_LARGEST_RELATIVE), 0)
        return {
            name: effects[0] for name, effects in estimate(average[None], times, {}).by_term.items() if effects.any()
        }


@dataclass(frozen=True, eq=False)
class CalendarEffects:
    """By series: the (series, labels) effects of each term that has any, and the share of a holiday's at weekends.

    Factors apply to a value plus its series' `shift`, which is 0 unless the series is often negative.
    """

    shared: SharedEffects
    by_term: dict[str, np.ndarray]
    weekend_share: Floats
    shift: Floats

    @classmethod
    def of(cls, panel: Panel, shared: SharedEffects) -> CalendarEffects | None:
        """None if no series has any effect. A series with too little history has those of the average one."""
        by_term = {
            name: np.tile(prior.astype(np.float32), (panel.n_series, 1)) for name, prior in shared.priors.items()
        }
        weekend_share, shift = np.ones(panel.n_series), np.zeros(panel.n_series)
        moments, is_signed = panel.moments(), np.zeros(len(panel), bool)
        ever_negative = np.flatnonzero(moments.low < 0)
        for chosen, _, values in blocks_by_tick(panel.take(ever_negative), shared.steps):
            is_signed[ever_negative[chosen]] = crosses_zero(values)
        shift[panel.series] = np.where(is_signed, _SHIFT_RANGES * (moments.high - moments.low) - moments.low, 0)
        for pooled in by_term.values():
            pooled[panel.series[is_signed]] = 0
        is_long = panel.observations >= 2 * max(shared.period, 2)
        for rows, priors in ((panel.take(is_long & ~is_signed), shared.priors), (panel.take(is_long & is_signed), {})):
            times_at: dict[tuple[int, int], Times] = {}
            for chosen, ticks, values in blocks_by_tick(rows, shared.steps):
                series, span = rows.series[chosen], (ticks[0], ticks[-1])
                if span not in times_at:
                    times_at = {span: shared.times(panel, ticks)}
                found = estimate((values + shift[series, None]).clip(min=0), times_at[span], priors)
                weekend_share[series] = found.weekend_share
                for name, effects in found.by_term.items():
                    if name not in by_term and effects.any():
                        by_term[name] = np.zeros((panel.n_series, effects.shape[1]), np.float32)
                    if name in by_term:
                        by_term[name][series] = effects
        return cls(shared, by_term, weekend_share, shift) if by_term else None

    def affected(self) -> Bools:
        """For each series, whether it has any effect."""
        return np.any([effects.any(axis=1) for effects in self.by_term.values()], axis=0)

    def factors(self, panel: Panel, series: Ints, ticks: Ints, left_out: tuple[str, ...] = ()) -> Floats:
        """The factor of each series at its tick, without the groups of terms that are left out."""
        distinct, places = distinct_ticks(ticks)
        weekend, total = is_weekend(panel.axis, distinct), np.ones(len(ticks))
        for term in self.shared.terms(panel, distinct):
            if term.name in self.by_term and term.group not in left_out:
                chosen = np.flatnonzero((term.labels >= 0)[places]) if term.amounts is None else slice(None)
                at, of = places[chosen], series[chosen]
                amounts = amounts_of(term, at, weekend, self.weekend_share[of])
                total[chosen] += amounts * self.by_term[term.name][of, term.labels[at]]
        return total.clip(min=_LEAST_FACTOR)
