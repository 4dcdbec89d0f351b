"""The baseline for a panel of classes whose series are all alike."""

from dataclasses import replace

import numpy as np

from tsforecast.core.panel import Panel
from tsforecast.models.baselines import Stateless
from tsforecast.support.arrays import Floats
from tsforecast.support.errors import DataError


class Shares(Stateless):
    """The share of each class in all the series together."""

    traits = replace(Stateless.traits, classifies=True)

    def _fit(self, panel: Panel, horizon: int) -> None:
        if not panel.classes:
            raise DataError("shares needs a categorical target. For numbers, use mean.")

        def shares() -> Floats:
            counts = np.array([panel.share_of(code) @ panel.observations for code in range(len(panel.classes))])
            return counts / counts.sum()

        self.shares_ = self._once("shares", shares)

    def _predict(self, panel: Panel, horizon: int) -> Floats:
        return np.tile(self.shares_, (len(panel), horizon, 1))
