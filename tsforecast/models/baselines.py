"""The simple forecasts that any other must beat."""

from dataclasses import replace

import numpy as np

from tsforecast.core.contract import Traits
from tsforecast.core.panel import Panel
from tsforecast.features.seasons import nominal_period
from tsforecast.models.base import Forecaster
from tsforecast.support.arrays import Floats, finite_mean, ranges, ratio
from tsforecast.support.limits import whole_number
from tsforecast.support.notes import note


class Stateless(Forecaster):
    """A rule applied to each row's own history, with nothing to learn."""

    traits = Traits(pooled=True, learns=False, seasonal=False)


class Naive(Stateless):
    """The last observed value.

    For a categorical target it is "same as today", with the probability that this has held, for each step ahead.

    >>> Naive().fit([3, 5, 4], horizon=2).predict().to_frame()["forecast"].tolist()
    [4.0, 4.0]
    """

    traits = replace(Stateless.traits, classifies=True)

    def _fit(self, panel: Panel, horizon: int) -> None:
        def persistence() -> Floats:
            rows = panel.every_origin()
            later = rows.ahead(horizon, within=panel)
            same = finite_mean(np.where(np.isnan(later), np.nan, later == rows.last()[:, None]), axis=0)
            # Kept above chance, so that today's class stays the forecast.
            return np.clip(np.nan_to_num(same), 1.01 / self.seen_.sum(), 0.999)

        if panel.classes:
            # A class that has yet to appear must not take a share.
            shown = panel.values[ranges(panel.start, panel.lengths)]
            self.seen_ = self._once("seen", lambda: np.isin(np.arange(len(panel.classes)), shown))
            self.persistence_ = self._once("persistence", persistence)

    def _predict(self, panel: Panel, horizon: int) -> Floats:
        if not panel.classes:
            return np.repeat(panel.last()[:, None], horizon, axis=1)
        same = self.persistence_[:horizon, None]
        today = np.eye(len(panel.classes), dtype=bool)[panel.last().astype(int), None]
        others = self.seen_ & ~today
        shares = np.where(today, same, (1 - same) * others / np.maximum(others.sum(axis=-1, keepdims=True), 1))
        return shares / shares.sum(axis=-1, keepdims=True)


class SeasonalNaive(Stateless):
    """The value one period earlier. `period` defaults to the shortest that the frequency suggests."""

    def __init__(self, period: int | None = None) -> None:
        self.period = period

    def period_for(self, panel: Panel) -> int:
        if self.period is not None:
            return whole_number("period", self.period)
        return round(nominal_period(panel))

    def _shortest(self, panel: Panel) -> int:
        is_learnt = self.period is None and panel.given_periods is None and not panel.axis.is_dated
        self.period_ = self._once("period", lambda: self.period_for(panel)) if is_learnt else self.period_for(panel)
        return self.period_

    def _fit(self, panel: Panel, horizon: int) -> None:
        if self.period_ == 1 and self.period is None:
            note("no_season_to_repeat")

    def _predict(self, panel: Panel, horizon: int) -> Floats:
        cells = panel.stop[:, None] - self.period_ + np.arange(horizon) % self.period_
        return panel.filled(self.period_).values[cells]


class Drift(Stateless):
    """The line through the first and last observations, continued."""

    def _shortest(self, panel: Panel) -> int:
        return 2

    def _predict(self, panel: Panel, horizon: int) -> Floats:
        last_cell = panel.recent(1).start
        slope = ratio(panel.last() - panel.values[panel.start], last_cell - panel.start)
        return panel.last()[:, None] + slope[:, None] * ((panel.stop - last_cell)[:, None] + np.arange(horizon))


class Mean(Stateless):
    """The mean of the history; for a categorical target, the share of each class."""

    traits = replace(Stateless.traits, classifies=True)

    def _predict(self, panel: Panel, horizon: int) -> Floats:
        if not panel.classes:
            return np.repeat(panel.moments().mean[:, None], horizon, axis=1)
        shares = np.column_stack([panel.share_of(code) for code in range(len(panel.classes))])
        return np.repeat(shares[:, None], horizon, axis=1)
