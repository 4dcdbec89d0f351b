"""The default model: an ensemble around the pretrained network."""

from dataclasses import replace

from tsforecast.core.contract import Model, Traits
from tsforecast.core.folds import Holdout
from tsforecast.core.panel import Panel
from tsforecast.models.calendar_adjusted import CalendarAdjusted
from tsforecast.models.ensemble import Ensemble
from tsforecast.models.pretrained import Pretrained
lazy from tsforecast.models.covariate_adjusted import CovariateAdjusted

_WITHIN = 80  # the level of the network's band that holds the other members


class Auto(CalendarAdjusted):
    """The pretrained network, averaged with exponential smoothing and the Theta method. `model_` is the `Ensemble`.

    >>> Auto().fit([7.0] * 30, horizon=2).predict().to_frame()["forecast"].tolist()
    [7.0, 7.0]
    """

    def __init__(self) -> None:
        pass

    @property
    def name(self) -> str:
        return "auto"

    @property
    def traits(self) -> Traits:  # type: ignore[override]
        return replace(super().traits, roles=("past", "known", "static"), classifies=True)

    def _wrapped(self) -> Model:
        return Pretrained()

    def _choose(self, panel: Panel, horizon: int) -> tuple[Model, Holdout | None]:
        return self._once("ensemble", lambda: _ensemble(panel)), None


def _ensemble(panel: Panel) -> Ensemble:
    if panel.classes:
        return Ensemble(["linear", "naive"], weights=[4, 1])
    if panel.past.names:  # the network cannot read them, and only a backtest can tell how much they add
        return Ensemble(["pretrained", "ridge"])
    if not panel.known.names:
        return Ensemble(["pretrained", "ets", "theta"], "mean", weights=[2, 1, 1], within=_WITHIN)
    if 0 < panel.axis.rule.days < 1:  # within the day, smoothing what the covariates leave adds nothing
        return Ensemble(["pretrained"], "mean")
    return Ensemble(["pretrained", CovariateAdjusted("ets")], "mean", weights=[1, 1], within=_WITHIN)
