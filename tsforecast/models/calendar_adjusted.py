"""Any model, on a series from which the calendar's effects have been taken out."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from tsforecast.core.contract import Traits
from tsforecast.core.distribution import ALL, Distribution
from tsforecast.core.panel import Covariates, Panel
from tsforecast.features.calendar_effects import CalendarEffects, SharedEffects
from tsforecast.features.closures import Closures, common_closures
from tsforecast.features.siblings import SharedSeason, borrowed_periods
from tsforecast.models.wrapper import Wrapper
from tsforecast.support.arrays import Bools, Floats, Ints, ranges
from tsforecast.support.notes import note
from tsforecast.time.events import HOLIDAYS, SpecialDays

_LEAST_FACTOR = 0.3  # dividing by less magnifies the noise, so such a step becomes a gap
_EFFECT_ERROR = 0.6  # of the series' noise: the error of a large effect, learnt from about three occurrences
_LARGE_EFFECT = 0.5
_CHUNK_CELLS = 1_000_000


class CalendarAdjusted(Wrapper):
    """Takes the calendar's effects out of each series, forecasts the rest with `model`, and puts them back.

    The effects are those of each holiday and event and of the steps around it, of the day of the month, and of the
    number of days and working days in a month. A known flag that always came with zero gives zero, and a series too
    young to show its season takes that of the older ones. Each effect is used only as far as the history shows it.

    model: a name, a model object or a scikit-learn regressor.

    >>> import pandas as pd
    >>> days = pd.date_range("2024-01-01", "2024-12-29")
    >>> pay = pd.Series(100.0 + 50 * days.is_month_end, days)
    >>> CalendarAdjusted("mean").fit(pay, horizon=3).predict().to_frame()["forecast"].round().tolist()
    [100.0, 150.0, 100.0]
    """

    def __init__(self, model: Any = "ets") -> None:
        self.model = model

    @property
    def traits(self) -> Traits:  # type: ignore[override]
        traits = super().traits
        inner, roles = self._wrapped().traits, tuple(sorted({*traits.roles, "known", "static"}))
        # The inner fit decides its seasons, from the adjusted values.
        return replace(traits, roles=roles, pooled=inner.pooled, classifies=inner.classifies, seasonal=False)

    def _learn(self, panel: Panel) -> None:
        self.closures_: Closures | None = None
        self.effects_: CalendarEffects | None = None
        self.siblings_: list[tuple[SharedSeason, Floats]] = []
        if panel.classes:
            return
        own = _without_special_days(panel)
        if own.known.names:
            self.closures_ = Closures.of(own, self._once("closures", lambda: common_closures(own)))
        open_steps = self._adjusted(panel)

        # A price or a promotion may follow the month, and its effect is then not the month's.
        of_month = not own.known.names
        if shared := self._once("effects", lambda: SharedEffects.of(open_steps, of_month)):
            self.effects_ = CalendarEffects.of(open_steps, shared)
        for season in self._once("siblings", lambda: _shared_seasons(open_steps)):
            if (loadings := season.loadings(open_steps)).any():
                self.siblings_.append((season, loadings))
                note("season_borrowed", panel.ids(loadings[panel.series] > 0))
        if self.closures_:
            for column, value in np.argwhere(self.closures_.closes[panel.series].any(axis=0)):
                series = panel.ids(self.closures_.closes[panel.series, column, value])
                note("closed", series, flag=f"{own.known.names[column]} is {value}")

    def _transform(self, panel: Panel) -> Panel:
        if panel.classes:  # nothing can be taken out of a class, so the inner model reads the holidays' columns
            return panel
        # Within a day, a holiday also changes the hours' shape, which is left to the inner model.
        keeps_flag = 0 < panel.axis.rule.days < 1 and "known" in self._wrapped().traits.roles
        return _without_special_days(self._adjusted(panel), keeps_flag)

    def _restore(self, forecasts: Floats, panel: Panel) -> Floats:
        if not self._affected(panel).any():
            return forecasts
        return self._restored(forecasts, self._future_factors(panel, forecasts.shape[1]), panel)

    def _distribution(self, panel: Panel, horizon: int) -> Distribution:
        inner = self.inner_.distribution(self._transform(panel), horizon)
        if not self._affected(panel).any():
            return inner
        factors = self._future_factors(panel, horizon)
        error = _EFFECT_ERROR * np.minimum(np.abs(factors - 1) / _LARGE_EFFECT, 1)
        spread = np.where(factors > 0, np.hypot(factors, error), 0)
        return _Rescaled(self._restored(inner.point, factors, panel), inner, factors, spread)

    def _affected(self, panel: Panel) -> Bools:
        """The rows that have anything to take out."""
        affected = np.zeros(len(panel), bool)
        if self.closures_:
            affected |= self.closures_.closes[panel.series].any(axis=(1, 2))
        if self.effects_:
            affected |= self.effects_.affected()[panel.series]
        for _, loadings in self.siblings_:
            affected |= loadings[panel.series] > 0
        return affected

    def _adjusted(self, panel: Panel) -> Panel:
        affected = panel.take(self._affected(panel))
        if not len(affected):
            return panel
        values, runs = panel.values.copy(), affected.take(affected.runs()[1:] - 1)
        for rows in runs.chunks(runs.rows_holding(_CHUNK_CELLS)):
            cells, series = ranges(rows.start, rows.lengths), np.repeat(rows.series, rows.lengths)
            factors, shift = self._factors(panel, series, cells), self._shift(series)
            adjusted = (panel.values[cells] + shift) / np.maximum(factors, _LEAST_FACTOR) - shift
            values[cells] = np.where(factors < _LEAST_FACTOR, np.nan, adjusted)
        # A row must begin with a value, so one that has none left keeps its first.
        seen = np.flatnonzero(~np.isnan(values))
        start = np.append(seen, len(values))[np.searchsorted(seen, panel.start)]
        if (is_empty := start >= panel.stop).any():
            values[panel.start[is_empty]] = panel.values[panel.start[is_empty]]
        return panel.with_values(values).with_rows(panel.series, np.where(is_empty, panel.start, start), panel.stop)

    def _factors(self, panel: Panel, series: Ints, cells: Ints, left_out: tuple[str, ...] = ()) -> Floats:
        ticks = cells + (panel.first_tick - panel.bounds[:-1])[series]
        factors = self.effects_.factors(panel, series, ticks, left_out) if self.effects_ else np.ones(len(cells))
        for season, loadings in self.siblings_:
            factors *= season.factors(panel, loadings, series, ticks)
        return np.where(self.closures_.at(panel, series, cells), 0, factors) if self.closures_ else factors

    def _future_factors(self, panel: Panel, horizon: int) -> Floats:
        cells, series = panel.stop[:, None] + np.arange(horizon), np.repeat(panel.series, horizon)
        return self._factors(panel, series, cells.ravel(), panel.special_days.left_out).reshape(cells.shape)

    def _shift(self, series: Ints) -> Floats:
        return self.effects_.shift[series] if self.effects_ else np.zeros(len(series))

    def _restored(self, forecasts: Floats, factors: Floats, panel: Panel) -> Floats:
        shift = self._shift(panel.series)[:, None]
        return np.where(factors > 0, forecasts * factors + shift * (factors - 1), 0)


@dataclass(frozen=True, eq=False)
class _Rescaled(Distribution):
    """The inner distribution around a new point. Its `spread` also allows for the error of the `factors`."""

    inner: Distribution
    factors: Floats
    spread: Floats

    def quantiles(self, probabilities: Floats, rows: slice = ALL) -> Floats:
        departures = self.inner.quantiles(probabilities, rows) - self.inner.point[rows, :, None]
        return self.point[rows, :, None] + self.spread[rows, :, None] * departures

    def mean(self) -> Floats:
        return self.point + self.factors * (self.inner.mean() - self.inner.point)


def _shared_seasons(panel: Panel) -> list[SharedSeason]:
    seasons = (SharedSeason.of(panel, period) for period in borrowed_periods(panel))
    return [season for season in seasons if season]


def _without_special_days(panel: Panel, keeps_holidays: bool = False) -> Panel:
    special = panel.special_days
    if not (special.calendar or special.events):
        return panel
    dropped = {name for name, group in special.columns if not (keeps_holidays and group == HOLIDAYS)}
    kept = [place for place, name in enumerate(panel.known.names) if name not in dropped]
    known = Covariates(tuple(panel.known.names[place] for place in kept), panel.known.values[kept])
    return replace(panel, known=known if kept else Covariates(), special_days=SpecialDays())
