"""The pretrained network as a model."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from tsforecast.core.contract import Traits
from tsforecast.core.distribution import ALL, Distribution, Quantiles
from tsforecast.core.panel import Panel
from tsforecast.models.base import Forecaster
from tsforecast.models.pretrained.forecasting import forecast, reach
from tsforecast.models.pretrained.layout import MEDIAN, PAST_PATCHES, QUANTILES, REACH, Calendar
from tsforecast.models.regressors.threads import one_blas_thread
from tsforecast.support.arrays import Bools, Floats, Ints, run_starts
from tsforecast.support.compiled import in_chunks
from tsforecast.support.errors import listing
from tsforecast.support.notes import note
lazy from tsforecast.models.pretrained.guide import Guide

_ZERO_SHARE = 0.3  # with this share of zeros, demand is intermittent
_BATCH_STEPS = 40_000  # of history in a batch of rows, so that its arrays stay in the processor's cache
_FUTURE_COST = 3  # steps of history that cost as much as one step ahead


class Pretrained(Forecaster):
    """A small neural network that learnt to forecast from simulated series, and ships with the package.

    It reads each series on its own and fits nothing to it. It gives its own quantiles and mean. Its forecast is
    the median, or the mean for intermittent demand, whose median is mostly zero. Known covariates reach it through a
    regression, which it trusts as far as that has been right.

    >>> Pretrained().fit([2, 4, 6, 8] * 10, horizon=4).predict().to_frame()["forecast"].round().tolist()
    [2.0, 4.0, 6.0, 8.0]
    """

    traits = Traits(roles=("known", "static"), pooled=True, spread="own")

    def _fit(self, panel: Panel, horizon: int) -> None:
        self.guide_ = Guide.fit(panel, self._once, horizon) if panel.known.names else None
        if panel.static.names and not self.guide_:  # they only tell the guide which series are alike
            note("covariates_unused", model=self.name, columns=listing(panel.static.names))

    def _distribution(self, panel: Panel, horizon: int) -> Distribution:
        calendar = _calendar(panel)
        point, mean, origin = (np.empty((len(panel), horizon)) for _ in range(3))
        unit = np.empty(len(panel))
        distances = np.empty((len(panel), horizon, len(QUANTILES) * self.intervals_), np.float32)
        if (is_intermittent := intermittent_rows(panel)).any():
            note("intermittent_mean", panel.ids(is_intermittent))
        # A row that ends in a gap is forecast from its last value, for that many more steps.
        gaps = panel.trailing_gap
        known = panel.with_rows(panel.series, panel.start, panel.stop - gaps)
        batches = list(_batches(np.minimum(known.lengths, reach(calendar, horizon)), gaps, horizon))

        def work(number: int, _: int) -> None:
            positions, steps, gap = batches[number]
            rows = known.take(positions)
            guide = self.guide_.estimates(rows, steps, gap + horizon) if self.guide_ else None
            quantiles, means = (part[:, gap:] for part in forecast(rows.tail(steps), guide, calendar, gap + horizon))
            mean[positions] = means
            point[positions] = np.where(is_intermittent[positions, None], means, quantiles[..., MEDIAN])
            if self.intervals_:
                # Rounding must not move a bound off zero, or the band would miss every step with no sale.
                origin[positions] = np.where((quantiles == 0).any(axis=2), 0, point[positions])
                quantiles -= origin[positions, :, None]
                unit[positions] = np.abs(quantiles).max(axis=(1, 2)).clip(min=np.finfo(float).tiny)
                distances[positions] = quantiles / unit[positions, None, None]

        with one_blas_thread():
            if self.guide_:  # its notes would be lost on another thread
                for number in range(len(batches)):
                    work(number, number + 1)
            else:
                in_chunks(work, len(batches), 1)
        return _Compact(point, np.array(QUANTILES), distances, mean, origin=origin, unit=unit)


@dataclass(frozen=True, eq=False, kw_only=True)
class _Compact(Quantiles):
    """`values` are distances from each step's `origin`, in each row's `unit`. So they fit in single precision."""

    origin: Floats
    unit: Floats

    def quantiles(self, probabilities: Floats, rows: slice = ALL) -> Floats:
        return self.origin[rows, :, None] + self.unit[rows, None, None] * super().quantiles(probabilities, rows)


def intermittent_rows(panel: Panel) -> Bools:
    """Never negative, and often zero but not always."""
    moments = panel.moments()
    touches_zero = (moments.low == 0) & (moments.high > 0)
    return touches_zero & (panel.share_of(0) >= _ZERO_SHARE) if touches_zero.any() else touches_zero


def _calendar(panel: Panel) -> Calendar:
    """The calendar's periods, which the network weighs for itself. Failing those, the ones given or found."""
    is_usual = panel.axis.is_dated and panel.periods == tuple(panel.axis.cycles)
    periods = [period for period in (panel.periods if is_usual else panel.seasons or ()) if 2 <= period <= REACH / 2]
    short, long = [*periods, 0.0, 0.0][:2]
    names = [panel.axis.cycles[period] for period in periods] if is_usual else []
    if names[:1] == ["day"]:
        return Calendar(short, long if names[1:2] == ["week"] else 0, 1 / short)
    if names[:1] == ["week"] and short <= 7:
        return Calendar(short, long, 1)
    # It has met no other steps of a day or less, so those are treated as undated.
    return Calendar(short, long, panel.axis.rule.days if is_usual and panel.axis.rule.days > 1 else 0)


def _batches(lengths: Ints, gaps: Ints, horizon: int) -> Iterator[tuple[Ints, int, int]]:
    """The positions of rows of like length and the same trailing gap, the most steps that they have, and that gap."""
    edges = np.cumsum(PAST_PATCHES[::-1])
    sizes = np.searchsorted(np.append(edges, edges[-1] * 1.5 ** np.arange(1, 30)), lengths)
    groups = gaps * (sizes.max() + 1) + sizes
    order = np.argsort(groups, stable=True)
    for group in np.split(order, run_starts(groups[order])[1:]):
        steps, gap = int(lengths[group].max()), int(gaps[group[0]])
        size = max(_BATCH_STEPS // (steps + _FUTURE_COST * (gap + horizon)), 1)
        for first in range(0, len(group), size):
            yield group[first : first + size], steps, gap
