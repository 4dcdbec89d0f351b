"""Learnt state, as a walk over the objects that hold it. Only the very code that wrote it may read it back."""

import sys
from collections.abc import Iterator
from dataclasses import fields
from functools import cache, cached_property
from hashlib import sha256
from importlib import metadata
from inspect import unwrap
from pkgutil import resolve_name
from types import CodeType
from typing import Any

import numpy as np

from tsforecast.core.contract import Model
from tsforecast.data.saving.archive import ArrayReader, ArrayWriter
from tsforecast.data.saving.values import Decoder, Encoder, Node
from tsforecast.models.saving.trust import MODEL_FOLDERS, PACKAGE, Trust, Unavailable, full_name, own_class, to_skops
from tsforecast.support.errors import quoted
from tsforecast.support.notes import Note

# What the included regressors and classifiers are built from, so that they need no skops.
_BUILDING_BLOCKS = frozenset(
    f"sklearn.{module}.{name}"
    for module, names in {
        "pipeline": "Pipeline",
        "preprocessing._data": "MinMaxScaler",
        "preprocessing._label": "LabelBinarizer LabelEncoder",
        "linear_model._logistic": "LogisticRegression",
        "neural_network._multilayer_perceptron": "MLPClassifier",
        "ensemble._hist_gradient_boosting.binning": "_BinMapper",
        "ensemble._hist_gradient_boosting.predictor": "TreePredictor",
        "ensemble._hist_gradient_boosting.gradient_boosting": (
            "HistGradientBoostingRegressor HistGradientBoostingClassifier"
        ),
    }.items()
    for name in names.split()
)
_LOSSES = frozenset(  # each is made anew from the number of classes, since it holds compiled code
    f"sklearn._loss.loss.{name}"
    for name in ("AbsoluteError", "HalfSquaredError", "HalfPoissonLoss", "HalfBinomialLoss", "HalfMultinomialLoss")
)
_NEVER_SHARED = (type(None), bool, int, float, str, list, tuple)


class StateEncoder(Encoder):
    """An object that the state holds in several places is written once, as `{"shared": [number, object]}`.

    `libraries` gathers the version of each other library whose objects are inside, and `classes` a digest of the code
    of each of the user's own models.
    """

    def __init__(self, arrays: ArrayWriter) -> None:
        super().__init__(arrays)
        self.libraries: dict[str, str] = {}
        self.classes: dict[str, str] = {}
        self._written: dict[int, tuple[Any, Node, int]] = {}  # holding each object keeps its id from being reused

    def encode(self, value: Any) -> Node:
        if type(value) in _NEVER_SHARED:
            return super().encode(value)
        if id(value) not in self._written:
            node = super().encode(value)
            self._written[id(value)] = value, node, len(self._written)
            return node
        _, node, number = self._written[id(value)]
        if "shared" not in node:
            node["shared"] = [number, dict([node.popitem()])]
        return {"shared": [number]}

    def tagged(self, value: Any) -> tuple[str, list[Any]]:
        kind, name = type(value), full_name(type(value))
        if kind is Note:
            return "note", [value.code, value.labels, value.figures]
        if isinstance(value, np.random.Generator | np.random.RandomState):
            return self._random(value)
        if name in _LOSSES:
            return "loss", [name, value.n_classes]
        if name in _BUILDING_BLOCKS:
            self._depend_on(name)
        elif own_class(name) is not kind:
            if isinstance(value, Model):
                self.classes[name] = _code_digest(kind)
            elif isinstance(value, tuple | dict) and kind not in (tuple, dict):  # it would come back as a plain one
                return self.unknown(value)
            else:
                return super().tagged(value)
        if isinstance(value, tuple):
            return "record", [name, list(value)]
        return "object", [name, _attributes(value)]

    def unknown(self, value: Any) -> tuple[str, list[Any]]:
        packed, names = to_skops(value)
        for name in ("sklearn", full_name(type(value)), *names):
            self._depend_on(name)
        return "skops", [packed]

    def _random(self, generator: Any) -> tuple[str, list[Any]]:
        if isinstance(generator, np.random.RandomState):
            return "random_state", [generator.get_state()]
        if isinstance(generator.bit_generator, np.random.PCG64):
            return "generator", [generator.bit_generator.state]
        return self.unknown(generator)

    def _depend_on(self, name: str) -> None:
        package = name.partition(".")[0]
        if package not in (*sys.stdlib_module_names, "tsforecast", "__main__"):
            for library in ["scikit-learn"] if package == "sklearn" else _libraries().get(package, ()):
                self.libraries[library] = metadata.version(library)


class StateDecoder(Decoder):
    """Objects are made without calling any of their code: their attributes are set, and that is all."""

    def __init__(self, arrays: ArrayReader, trust: Trust) -> None:
        super().__init__(arrays)
        self.trust = trust
        self._shared: dict[int, Any] = {}

    def made(self, node: list[Any]) -> Any:
        match node:
            case "shared", number, value:
                return self._shared.setdefault(number, value)
            case "shared", number:
                return self._shared[number]
            case "object", name, attributes:
                value = object.__new__(resolve_name(name) if name in _BUILDING_BLOCKS else self.trust.find(name))
                for attribute, content in attributes.items():
                    object.__setattr__(value, attribute, content)
                return value
            case "record", name, items:
                return tuple.__new__(self.trust.find(name), items)
            case "note", code, labels, figures:
                return Note(code, labels, figures)
            case "loss", name, n_classes if name in _LOSSES:
                return resolve_name(name)(**{"n_classes": n_classes} if name.endswith("MultinomialLoss") else {})
            case "generator", state:
                generator = np.random.default_rng()
                generator.bit_generator.state = state
                return generator
            case "random_state", state:
                legacy = np.random.RandomState()
                legacy.set_state(state)
                return legacy
            case "skops", packed:
                return self.trust.from_skops(packed)
        return super().made(node)


def fingerprint(encoder: StateEncoder) -> dict[str, Any]:
    """All that the state which went through `encoder` depends on."""
    return {"tsforecast": package_digest(), "libraries": encoder.libraries, "classes": encoder.classes}


def check_fingerprint(saved: dict[str, Any] | None, trust: Trust) -> None:
    """Raise `Unavailable` unless the state means here what it meant where it was written."""
    if saved is None:
        raise Unavailable("what it had learnt could not be saved")
    if saved["tsforecast"] != package_digest():
        raise Unavailable("it was saved by another version of tsforecast")
    for library, version in saved["libraries"].items():
        if version not in [one.version for one in metadata.distributions(name=library)][:1]:
            raise Unavailable(f"it was saved with {quoted(f'{library} {version}')}, which is not the version here")
    for name, digest in saved["classes"].items():
        if _code_digest(kind := trust.find(name)) != digest:
            raise Unavailable(f"the code of {kind.__name__} has changed")


@cache
def package_digest() -> str:
    """Of the code that reads learnt state, and of the network weights that ship beside it."""
    digest = sha256()
    for folder in ("support", "data/saving", *MODEL_FOLDERS):
        for file in sorted((PACKAGE / folder).rglob("*"), key=lambda file: file.parts):
            if file.is_file() and "__pycache__" not in file.parts and not file.name.startswith("."):
                digest.update(file.read_bytes())
    return digest.hexdigest()


def _attributes(value: Any) -> dict[str, Any]:
    """What an object holds, less what it can work out again."""
    state = value.__getstate__() or {}
    if not isinstance(state, dict):  # it has slots
        return {field.name: getattr(value, field.name) for field in fields(value)}
    kind = type(value)
    return {name: one for name, one in state.items() if not isinstance(getattr(kind, name, None), cached_property)}


def _code_digest(kind: type) -> str:
    """Of the methods of a user's model. Its source may be nowhere to be read, as in a notebook."""
    bases = [base for base in kind.__mro__ if not base.__module__.startswith(("tsforecast.", "sklearn.", "builtins"))]
    members = (getattr(member, "fget", member) for base in bases for _, member in sorted(vars(base).items()))
    codes = [unwrap(member).__code__ for member in members if hasattr(unwrap(member), "__code__")]
    return sha256(repr([list(_instructions(code)) for code in codes]).encode()).hexdigest()


def _instructions(code: CodeType) -> Iterator[object]:
    yield code.co_name, code.co_code, code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _instructions(constant)
        else:
            yield sorted(map(repr, constant)) if isinstance(constant, frozenset) else constant


@cache
def _libraries() -> Any:
    return metadata.packages_distributions()
