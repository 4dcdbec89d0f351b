"""From whatever names a model to the model itself."""

from collections.abc import Mapping
from importlib import import_module
from typing import Any

from sklearn.base import clone

from tsforecast.core.contract import Model
from tsforecast.models.regressors.names import NAMES as REGRESSORS
from tsforecast.support.errors import listing
from tsforecast.support.names import unused

# Imported on first use: a forecast should not pay for models that it does not run.
_HOMES = {
    "auto": "auto.Auto",
    "pretrained": "pretrained.Pretrained",
    "naive": "baselines.Naive",
    "seasonal_naive": "baselines.SeasonalNaive",
    "seasonal_mean": "seasonal_mean.SeasonalMean",
    "drift": "baselines.Drift",
    "mean": "baselines.Mean",
    "sma": "smoothers.SMA",
    "ema": "smoothers.EMA",
    "components": "components.Components",
    "regression": "regression.Regression",
    "ets": "ets.ETS",
    "theta": "theta.Theta",
    "arima": "arima.ARIMA",
    "intermittent": "intermittent.Intermittent",
    "chronos": "chronos.Chronos",
    "ensemble": "ensemble.Ensemble",
    "tuned": "tuned.Tuned",
}


def as_model(model: Any) -> Any:
    """A fresh, unfitted model from a name, a model object or a scikit-learn regressor."""
    if isinstance(model, Model):
        return clone(model)
    if isinstance(model, str) and (name := model.strip().lower()) in _HOMES:
        module, _, attribute = _HOMES[name].partition(".")
        return getattr(import_module(f"tsforecast.models.{module}"), attribute)()
    if _names_a_checkpoint(model):
        return as_model("chronos").set_params(checkpoint=model.strip().partition(":")[2])
    if isinstance(model, str) and name in REGRESSORS:
        return as_model("regression").set_params(regressor=name)
    if hasattr(model, "fit") and hasattr(model, "get_params") and not isinstance(model, type):
        return as_model("regression").set_params(regressor=clone(model))
    raise ValueError(
        f"{model!r} is not a model. Pass a model object, a scikit-learn regressor, or one of "
        f"{listing([*_HOMES, *REGRESSORS], most=99)}."
    )


def as_models(models: Any) -> dict[str, Any]:
    """Label to model. Models that would share a label are numbered."""
    if isinstance(models, Mapping):
        return {str(label): as_model(model) for label, model in models.items()}
    labelled: dict[str, Any] = {}
    for given in models if isinstance(models, list | tuple) else [models]:
        model = as_model(given)
        labelled[unused(given if _names_a_checkpoint(given) else model.name, labelled)] = model
    return labelled


def _names_a_checkpoint(model: Any) -> bool:
    """As in "chronos:amazon/chronos-2", which is how the command picks one."""
    return isinstance(model, str) and model.strip().lower().startswith("chronos:")
