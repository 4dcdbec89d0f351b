"""Which classes a file may name, and the road through skops for other people's objects."""

import io
import sys
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from pkgutil import resolve_name
from typing import Any
from zipfile import ZIP_STORED, ZipFile

import numpy as np
lazy import skops.io as skops

from tsforecast.data.saving.scalars import Unsaveable
from tsforecast.support.errors import listing, quoted

PACKAGE = Path(__file__).parents[2]
# The folders whose classes hold settings, data and learnt state. Saving itself is no part of any model.
MODEL_FOLDERS = ("time", "core", "data/tables", "features", "evaluation", "models")
INSTALL_SKOPS = "pip install 'tsforecast[skops]'"


class Unavailable(Exception):
    """Part of a file that is sound, but cannot be used here. The message says why, as a clause."""


class Untrusted(Unavailable):
    def __init__(self, names: list[str]) -> None:
        self.names = names
        super().__init__(f"it holds {listing(map(quoted_name, names), most=20)}, which trusted= does not list")


class Trust:
    """The classes that a file may name: our own, and those that the caller lists, as classes or by full name."""

    def __init__(self, trusted: Any = ()) -> None:
        trusted = list(trusted) if isinstance(trusted, Iterable) and not isinstance(trusted, str) else [trusted]
        if not all(isinstance(one, str) or hasattr(one, "__qualname__") for one in trusted):
            raise ValueError(f"trusted= must list classes, functions or their full names, not {trusted!r}.")
        self.names = {one if isinstance(one, str) else full_name(one) for one in trusted}
        # A class that was written in a script or notebook is known by its own name, wherever it lives now.
        self.classes = {one.__qualname__: one for one in trusted if isinstance(one, type)}

    def find(self, name: str) -> type:
        """Only our own modules, and those that the caller named, are ever imported."""
        if (own := own_class(name)) is not None:
            return own
        for own_name, kind in self.classes.items():
            if name.endswith(f".{own_name}"):
                return kind
        if not self._lists(name):
            raise Untrusted([name])
        try:
            return resolve_name(name)
        except ImportError, AttributeError, ValueError:
            raise Unavailable(f"it holds {quoted_name(name)}, which cannot be imported here") from None

    def from_skops(self, packed: np.ndarray) -> Any:
        if not find_spec("skops"):
            raise Unavailable(f"it holds objects that only skops reads ({INSTALL_SKOPS})")
        content = packed.tobytes()
        members = ZipFile(io.BytesIO(content)).infolist()
        is_plain = all(member.compress_type == ZIP_STORED for member in members)
        if not is_plain or sum(member.compress_size for member in members) > len(content):
            raise ValueError("an estimator is not stored as save writes it")
        needed = skops.get_untrusted_types(data=content)
        if untrusted := [name for name in needed if own_class(name) is None and not self._lists(name)]:
            raise Untrusted(untrusted)
        try:
            return skops.loads(content, trusted=needed)
        except Exception as error:  # such as a function whose module is not installed here
            raise Unavailable(f"it holds an object that skops cannot make here ({quoted(error)})") from error

    def _lists(self, name: str) -> bool:
        """A class has a public name and a full one, such as xgboost.XGBRegressor and xgboost.sklearn.XGBRegressor."""
        for listed in self.names - {name}:
            if listed.rpartition(".")[2] == name.rpartition(".")[2]:
                with suppress(ImportError, AttributeError, ValueError):
                    if name in (full_name(kind := resolve_name(listed)), public_name(kind)):
                        return True
        return name in self.names


def to_skops(value: Any) -> tuple[np.ndarray, list[str]]:
    """The bytes of an object, and the names of the types in it that skops does not trust by itself."""
    name = getattr(value, "__qualname__", type(value).__qualname__)
    if not find_spec("skops"):
        raise Unsaveable(f"{name}, which takes skops ({INSTALL_SKOPS})")
    try:
        content = skops.dumps(value)
        needed = skops.get_untrusted_types(data=content)
        skops.loads(content, trusted=needed)  # skops writes a lambda or a local class that it can never read
    except Exception as error:
        raise Unsaveable(f"{name}, which skops cannot keep ({quoted(error)})") from error
    return np.frombuffer(content, np.uint8), needed


def full_name(kind: Any) -> str:
    return f"{kind.__module__}.{kind.__qualname__}"


def public_name(kind: type) -> str:
    """The shortest name under which its library offers a class. That outlasts a move between private modules."""
    parts = kind.__module__.split(".")
    for depth in range(1, len(parts)):
        module = ".".join(parts[:depth])
        if getattr(sys.modules.get(module), kind.__qualname__, None) is kind:
            return f"{module}.{kind.__qualname__}"
    return full_name(kind)


def own_class(name: str) -> type | None:
    """The class of this full name, if one of our model folders defines it."""
    module, _, attribute = name.rpartition(".")
    if module not in _own_modules():
        return None
    kind = vars(import_module(module)).get(attribute)
    return kind if isinstance(kind, type) and kind.__module__ == module else None


def quoted_name(name: str) -> str:
    """In full, so that it can be pasted into `trusted=`, but with nothing for a terminal to act on."""
    return repr(name[:200])


@cache
def _own_modules() -> frozenset[str]:
    files = (file for folder in MODEL_FOLDERS for file in (PACKAGE / folder).rglob("*.py"))
    names = (".".join(file.relative_to(PACKAGE.parent).with_suffix("").parts) for file in files)
    return frozenset(name.removesuffix(".__init__") for name in names if not name.startswith(__package__ or ""))
