"""A model's settings, as public names and constructor arguments, from which any later release can make it again."""

from importlib import import_module
from inspect import signature
from typing import Any

import sklearn
from sklearn.base import BaseEstimator

from tsforecast.data.saving.archive import ArrayReader
from tsforecast.data.saving.values import Decoder, Encoder, Node
from tsforecast.models.regressors import names as regressors
from tsforecast.models.saving.trust import Trust, Unavailable, Untrusted, full_name, public_name, quoted_name, to_skops
from tsforecast.support.errors import quoted
lazy from tsforecast.models.regressors.wrapped import CompleteRows


class SettingsEncoder(Encoder):
    def unknown(self, value: Any) -> tuple[str, list[Any]]:
        kind = type(value)
        if isinstance(value, type) or not hasattr(value, "get_params"):
            return "skops", [to_skops(value)[0]]
        settings = value.get_params(deep=False)
        if not kind.__module__.startswith("tsforecast."):
            return "estimator", [public_name(kind), _without_defaults(kind, settings)]
        if getattr(_package(), kind.__name__, None) is kind:
            return "model", [kind.__name__, settings]
        if kind is CompleteRows:
            return "regressor", [settings.pop("estimator"), settings]
        for name in regressors.NAMES:
            if type(regressors.regressor(name)) is kind:
                return "regressor", [name, settings]
        return "estimator", [full_name(kind), settings]


class SettingsDecoder(Decoder):
    def __init__(self, arrays: ArrayReader, trust: Trust) -> None:
        super().__init__(arrays)
        self.trust = trust
        self._untrusted: list[str] = []

    def decode_all(self, document: dict[str, Node]) -> dict[str, Any]:
        """Every untrusted class is named at once, so that the caller need not find them one by one."""
        parts = {name: self.decode(node) for name, node in document.items()}
        if self._untrusted:
            raise Untrusted(sorted(set(self._untrusted)))
        return parts

    def made(self, node: list[Any]) -> Any:
        try:
            return self._made(node)
        except Untrusted as refusal:
            self._untrusted += refusal.names
        except Unavailable:
            if not self._untrusted:  # otherwise it comes of the hole that the untrusted part left
                raise
        return None

    def _made(self, node: list[Any]) -> Any:
        match node:
            case "model", name, settings:
                return _constructed(_public_model(name), settings)
            case "regressor", name, settings:
                return _constructed(lambda **given: regressors.regressor(name, **given), settings)
            case "estimator", name, settings:
                if (kind := _scikit_learn_estimator(name)) is not None:
                    settings.pop("memory", None)  # a folder of cached pickles, which a file must not get to choose
                return _constructed(kind or self.trust.find(name), settings)
            case "skops", packed:
                return self.trust.from_skops(packed)
        return super().made(node)


def _package() -> Any:
    """Its public names are the ones that no release takes away."""
    return import_module("tsforecast")


def _public_model(name: str) -> type:
    kind = getattr(_package(), name) if name in _package().__all__ else None
    if not (isinstance(kind, type) and issubclass(kind, BaseEstimator)):
        raise Unavailable(f"it holds the model {quoted_name(name)}, which only a newer tsforecast has")
    return kind


def _scikit_learn_estimator(name: str) -> type | None:
    """scikit-learn's public estimators, which are also those that skops trusts."""
    match name.split("."):
        case "sklearn", module, attribute if module in sklearn.__all__:
            kind = getattr(getattr(sklearn, module), attribute, None)
            return kind if isinstance(kind, type) and issubclass(kind, BaseEstimator) else None
    return None


def _constructed(make: Any, settings: dict[str, Any]) -> Any:
    try:
        return make(**settings)
    except (TypeError, ValueError) as error:
        cause = quoted(str(error).rpartition("() ")[2])
        raise Unavailable(f"it has a setting that the installed version does not take ({cause})") from error


def _without_defaults(kind: type, settings: dict[str, Any]) -> dict[str, Any]:
    """Another library may drop a setting in its next release, which must not matter to those who never used it."""
    defaults = {name: repr(parameter.default) for name, parameter in signature(kind).parameters.items()}
    return {name: value for name, value in settings.items() if repr(value) != defaults.get(name)}
