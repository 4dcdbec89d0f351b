"""The default model: an ensemble around the pretrained network."""

from dataclasses import replace

from tsforecast.core.contract import Model, Traits
from tsforecast.core.folds import Holdout
from tsforecast.core.panel import Panel
from tsforecast.features.launch import since_launch
from tsforecast.models.calendar_adjusted import CalendarAdjusted
from tsforecast.models.ensemble import Ensemble
from tsforecast.models.pretrained.model import Pretrained, intermittent_rows
lazy from tsforecast.models.covariate_adjusted import CovariateAdjusted

_WITHIN = 80  # the level of the network's band that holds the other members
_MOSTLY = 0.9  # of the series; the few others are then slow sellers too
# mlp takes seconds to fit. It earns them on many series, or on long ones if the horizon, and so its cost, is small.
_MANY_SERIES, _MANY_VALUES, _SHORT_HORIZON = 20, 2_000, 48


class Auto(CalendarAdjusted):
    """The pretrained network, averaged with models that are fitted to the data and held near its forecast.

    It first takes out the calendar's effects, and any zeros before a launch. After a fit, `model_` is the `Ensemble`.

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

    def _transform(self, panel: Panel) -> Panel:
        return since_launch(super()._transform(panel))

    def _choose(self, panel: Panel, horizon: int) -> tuple[Model, Holdout | None]:
        return self._once("ensemble", lambda: _ensemble(panel, horizon)), None


def _ensemble(panel: Panel, horizon: int) -> Ensemble:
    if panel.classes:
        return Ensemble(["linear", "naive"], weights=[4, 1])
    if panel.past.names:  # the network cannot read them, and only a backtest can tell how much they add
        return Ensemble(["pretrained", "ridge"])
    if panel.known.names and 0 < panel.axis.rule.days < 1:  # smoothing what they leave of a day adds nothing
        return Ensemble(["pretrained"], "mean")
    if panel.known.names:
        return Ensemble(["pretrained", CovariateAdjusted("ets")], "mean", weights=[1, 1], within=_WITHIN)
    is_intermittent = intermittent_rows(panel)
    if is_intermittent.mean() > _MOSTLY:  # the network's mean runs high on these, so it gives little but the bands
        return Ensemble(["pretrained", "intermittent"], "mean", weights=[1, 9])
    is_ample = len(panel) >= _MANY_SERIES or (panel.observations.sum() >= _MANY_VALUES and horizon <= _SHORT_HORIZON)
    if is_ample and not is_intermittent.any():  # mlp aims at the median, which would be zero
        return Ensemble(["pretrained", "ets", "mlp"], "mean", weights=[1, 1, 1], within=_WITHIN)
    return Ensemble(["pretrained", "ets"], "mean", weights=[1, 1], within=_WITHIN)
