"""Compiled kernels on disk, reused for as long as all the code and constants that went into them are unchanged.

numba's own cache watches only a kernel's file. It misses a change to anything that the kernel takes from another file,
and it raises on a damaged file or a full disk.
"""

import inspect
import pickle
import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import cache, cached_property
from hashlib import sha256
from pathlib import Path
from types import CodeType, FunctionType, LazyImportType, ModuleType
from typing import Any
from uuid import uuid4

import numba
import numpy as np
from numba.core.caching import CompileResultCacheImpl, NullCache
from numba.core.serialize import dumps

_CHECKSUM_BYTES = sha256().digest_size


class KernelCache(NullCache):
    """A file for each signature of one kernel. A file that cannot be read, trusted or written costs only a compile.

    It holds a checksum of the kernel's fingerprint and its machine code, then that code.
    """

    def __init__(self, kernel: Any) -> None:
        self.kernel = kernel

    def load_overload(self, signature: Any, context: Any) -> Any:
        context.refresh()
        stored = b""
        if self._store is not None:
            with suppress(OSError):
                stored = self._file(signature, context.codegen()).read_bytes()
        checksum, code = stored[:_CHECKSUM_BYTES], stored[_CHECKSUM_BYTES:]
        if checksum == self._checksum(code):
            return self._store.rebuild(context, pickle.loads(code))
        _explain_the_wait()
        return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        if self._store is None or not self._store.check_cachable(compiled):
            return
        code = dumps(self._store.reduce(compiled))
        file = self._file(signature, compiled.codegen)
        draft = file.with_suffix(f".{uuid4().hex[:8]}")  # other processes must never see half a file
        with suppress(OSError):
            try:
                draft.write_bytes(self._checksum(code) + code)
                draft.replace(file)
            finally:
                draft.unlink(missing_ok=True)

    @cached_property
    def _store(self) -> Any:
        """numba's choice of folder, and its way to serialise code. None if no folder can be written."""
        try:
            return CompileResultCacheImpl(self.kernel.py_func)
        except RuntimeError:
            return None

    @cached_property
    def _fingerprint(self) -> bytes:
        package = self.kernel.py_func.__module__.partition(".")[0]
        return repr([numba.__version__, *_ingredients(self.kernel, package, set())]).encode()

    def _checksum(self, code: bytes) -> bytes:
        return sha256(self._fingerprint + code).digest()

    def _file(self, signature: Any, codegen: Any) -> Path:
        function = self.kernel.py_func
        variant = sha256(repr((function.__module__, signature, codegen.magic_tuple())).encode()).hexdigest()[:16]
        name = f"{function.__name__}.{sys.implementation.cache_tag}.{variant}.nbc"
        return Path(self._store.locator.get_cache_path(), name)


def _ingredients(value: Any, package: str, seen: set[FunctionType]) -> Iterator[object]:
    """What numba freezes into code that uses `value`, following the functions of `package`. Layout plays no part."""
    parts: list[Any] = []
    if options := getattr(value, "targetoptions", None):
        parts += sorted(options.items())
    value = inspect.unwrap(value) if callable(value) else value
    match value:
        case FunctionType() if _belongs(value.__module__, package) and value not in seen:
            seen.add(value)
            enclosed = [cell.cell_contents for cell in value.__closure__ or ()]
            parts += [value.__code__, value.__defaults__, *enclosed, *_globals_used(value, package)]
        case FunctionType() | type():
            yield value.__module__, value.__qualname__, getattr(value, "_fields", None)
        case CodeType():
            yield value.co_code, value.co_names, value.co_varnames, value.co_exceptiontable
            parts += value.co_consts
        case ModuleType():
            yield value.__name__
        case np.ndarray():
            yield value.dtype, value.shape, value.tobytes()
        case tuple():
            yield len(value), getattr(value, "_fields", None)
            parts += value
        case set() | frozenset():
            yield sorted(map(repr, value))
        case _:
            yield value
    for part in parts:
        yield from _ingredients(part, package, seen)


def _globals_used(function: FunctionType, package: str) -> list[Any]:
    """The globals that a function names, and what it names within modules of the package.

    Lazy imports among them are resolved in place, since numba reads the namespace and would find only placeholders.
    """
    names = _names(function.__code__)
    namespaces = [function.__globals__]
    found: list[Any] = []
    for namespace in namespaces:
        for name in filter(namespace.__contains__, names):
            if isinstance(namespace[name], LazyImportType):
                namespace[name] = namespace[name].resolve()
            value = namespace[name]
            is_new_module = isinstance(value, ModuleType) and not any(value is other for other in found)
            if is_new_module and _belongs(value.__name__, package):
                namespaces.append(vars(value))
            found.append(value)
    return found


def _names(code: CodeType) -> list[str]:
    nested = [name for constant in code.co_consts if isinstance(constant, CodeType) for name in _names(constant)]
    return [*code.co_names, *nested]


def _belongs(module: str | None, package: str) -> bool:
    return module is not None and module.partition(".")[0] == package


@cache  # once is enough
def _explain_the_wait() -> None:
    print("tsforecast: compiling numerical code; later runs reuse it.", file=sys.stderr)
