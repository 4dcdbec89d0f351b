"""Forecast the seasons, the cycle and the trend, and add them up."""

from dataclasses import replace
from typing import Any

import numpy as np

from tsforecast.core.panel import Panel
from tsforecast.evaluation.fitting import Fit
from tsforecast.features.seasons import confirmed_periods, shortest_cycle, without_cycle
from tsforecast.features.shapes import Shapes
from tsforecast.features.waves import Waves
from tsforecast.models.base import Forecaster
from tsforecast.models.ets import ETS
from tsforecast.support.arrays import Floats, ranges, ratio


class Components(Forecaster):
    """The sum of a forecast for each part.

    A regular cycle, if the seasonally adjusted series has one, continues as a sine wave. `ETS` of what it leaves brings
    the trend and the seasons up to each origin, and continues them.

    >>> model = Components().fit([11, 9] * 6, horizon=3, period=2)
    >>> model.predict().to_frame()["forecast"].round(6).tolist()
    [11.0, 9.0, 11.0]
    """

    def _shortest(self, panel: Panel) -> int:
        return ETS()._shortest(panel)

    def _fit(self, panel: Panel, horizon: int) -> None:
        seasons = without_cycle(panel, confirmed_periods(panel))
        self.waves_ = Waves(Shapes(panel, seasons).fit(panel).without(panel), shortest_cycle(panel, seasons))
        self.smoother_ = Fit.of(ETS(), self._without_cycle(panel), horizon, shared=self._once("ets", dict))

    def _predict(self, panel: Panel, horizon: int) -> Floats:
        cycle = self.waves_.at(panel.series[:, None], panel.origin[:, None] + np.arange(1, horizon + 1))
        return self.smoother_.point(self._without_cycle(panel), horizon) + cycle

    def _without_cycle(self, panel: Panel) -> Panel:
        values, series = panel.values.copy(), np.flatnonzero(self.waves_.amplitude)
        sizes = np.diff(panel.bounds)[series]
        waves = self.waves_.at(np.repeat(series, sizes), ranges(panel.first_tick[series], sizes))
        values[ranges(panel.bounds[series], sizes)] -= waves
        return replace(panel.with_values(values), seasons=None)  # a cycle can pass for a season

    def _learnt(self) -> dict[str, Any]:
        cycle = {"cycle_period": ratio(2 * np.pi, self.waves_.frequency), "cycle_amplitude": self.waves_.amplitude}
        return cycle | self.smoother_.model._learnt()
