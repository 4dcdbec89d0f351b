"""The default model."""

from tsforecast.core.arrays import Floats
from tsforecast.core.panel import Panel
from tsforecast.models.base import Forecaster
from tsforecast.models.regression import Regression


class Auto(Forecaster):
    """The best default available: ridge regression on a window chosen from the data."""

    roles = ("past", "known", "static")
    classifies = True
    pooled = True

    def _fit(self, panel: Panel, horizon: int) -> None:
        self.model_ = Regression("ridge").fit_panel(panel, horizon)

    def _predict(self, panel: Panel, horizon: int) -> Floats:
        return self.model_.predict_panel(panel, horizon)
