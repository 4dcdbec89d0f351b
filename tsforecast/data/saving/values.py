"""Plain values, arrays and pandas objects to JSON and back.

None, booleans, integers, finite floats, text and lists stand for themselves. Anything else is an object with one key,
its tag, which holds a list of arguments. A tag only ever picks from the fixed ways below to make a value.
"""

from math import isfinite, prod
from typing import Any

import numpy as np
import pandas as pd
from numpy.lib.format import descr_to_dtype, dtype_to_descr
from pandas.api import types
from pandas.api.extensions import ExtensionArray, ExtensionDtype

from tsforecast.data.saving.archive import ArrayReader, ArrayWriter
from tsforecast.data.saving.scalars import SCALARS, Unsaveable

type Node = Any  # what `json` can write

_COLLECTIONS = frozendict(tuple=tuple, set=set, frozenset=frozenset)
_MAPPINGS = frozendict(dict=dict, frozendict=frozendict)
_POINTER_BYTES = 8


class Encoder:
    """A subclass adds kinds of value by extending `tagged`."""

    def __init__(self, arrays: ArrayWriter) -> None:
        self.arrays = arrays

    def encode(self, value: Any) -> Node:
        if value is None or type(value) in (bool, int, str) or (type(value) is float and isfinite(value)):
            return value
        if type(value) is list:
            return [self.encode(item) for item in value]
        tag, arguments = self.tagged(value)
        return {tag: [self.encode(argument) for argument in arguments]}

    def tagged(self, value: Any) -> tuple[str, list[Any]]:
        """A value's tag, and the simpler values from which it can be made again."""
        match value:
            case np.generic():
                return "element", [np.asarray(value)]
            case np.ndarray():
                return self._array(value)
            case tuple():
                return "tuple", list(value)
            case set() | frozenset():
                return "set" if isinstance(value, set) else "frozenset", sorted(value, key=repr)
            case dict() | frozendict():
                return "dict" if isinstance(value, dict) else "frozendict", [list(pair) for pair in value.items()]
            case pd.DataFrame():
                return "table", [value.columns, value.index, [_cells(column) for _, column in value.items()]]
            case pd.Series():
                return "series", [value.name, value.index, _cells(value)]
            case pd.RangeIndex():
                return "range_index", [value.start, value.stop, value.step, value.name]
            case pd.MultiIndex():
                return "multi_index", [list(value.levels), list(value.codes), list(value.names)]
            case pd.Index():
                return "index", [value.name, _cells(value)]
            case ExtensionArray():
                return self._column(value)
        for tag, scalar in SCALARS.items():
            if isinstance(value, scalar.kind):
                return tag, scalar.arguments(value)
        if isinstance(value, np.dtype | ExtensionDtype):
            return "dtype", [_dtype_name(value)]
        return self.unknown(value)

    def unknown(self, value: Any) -> tuple[str, list[Any]]:
        raise Unsaveable(f"a value of the type {type(value).__name__}")

    def _array(self, array: np.ndarray) -> tuple[str, list[Any]]:
        if array.dtype.hasobject:
            if array.ndim == 1 and types.infer_dtype(array, skipna=False) == "string":
                return self._labels(array)
            return "objects", [list(array.shape), array.ravel().tolist()]
        # The order in memory is kept, since sums of products round differently in another.
        order: Any = "F" if array.flags.f_contiguous and not array.flags.c_contiguous else "C"
        offset = self.arrays.add(np.asarray(array).ravel(order).view(np.uint8))
        return "array", [dtype_to_descr(array.dtype), list(array.shape), order, offset]

    def _column(self, column: ExtensionArray) -> tuple[str, list[Any]]:
        dtype = column.dtype
        if isinstance(column, pd.Categorical):
            return "categorical", [column.categories, column.codes, bool(column.ordered)]
        if isinstance(dtype, pd.DatetimeTZDtype):
            return "zoned_times", [column.tz_convert(None).to_numpy(), dtype.tz]
        if dtype.kind in "biuf":
            numbers = column.to_numpy(getattr(dtype, "numpy_dtype", None), na_value=dtype.type(0))
            return "nullable", [_dtype_name(dtype), numbers, np.asarray(column.isna())]
        return self._labels(column)

    def _labels(self, column: Any) -> tuple[str, list[Any]]:
        """Each distinct value once, and a number for each cell: -1 if it is empty."""
        codes, distinct = pd.factorize(column)
        labels = distinct.tolist()
        self.arrays.demand += _spelled_out_size(labels, codes)
        return "labels", [_dtype_name(column.dtype), labels, codes.astype(np.min_scalar_type(-len(labels) - 1))]


class Decoder:
    """A subclass adds kinds of value by extending `made`."""

    def __init__(self, arrays: ArrayReader) -> None:
        self.arrays = arrays

    def decode(self, node: Node) -> Any:
        if type(node) is list:
            return [self.decode(item) for item in node]
        if type(node) is not dict:
            return node
        [(tag, arguments)] = node.items()
        return self.made([tag, *map(self.decode, arguments)])

    def made(self, node: list[Any]) -> Any:
        """The value for a tag and its decoded arguments."""
        match node:
            case "array", description, shape, order, offset:
                dtype = descr_to_dtype(description)
                if dtype.hasobject or not dtype.itemsize:
                    raise ValueError(f"an array cannot hold {dtype}")
                return self.arrays.take(offset, prod(shape) * dtype.itemsize).view(dtype).reshape(shape, order=order)
            case "element", array:
                return array[()]
            case "objects", shape, items:
                return np.fromiter(items, object, len(items)).reshape(shape)
            case "table", names, index, columns:
                cells = {place: _series(column, index) for place, column in enumerate(columns)}
                return pd.DataFrame(cells, index, copy=False).set_axis(names, axis=1)
            case "series", name, index, column:
                return _series(column, index).rename(name)
            case "range_index", start, stop, step, name:
                return pd.RangeIndex(start, stop, step, name=name)
            case "multi_index", levels, codes, names:
                return pd.MultiIndex(levels, codes, names=names)
            case "index", name, column:
                return pd.Index(column, column.dtype, name=name, tupleize_cols=False)
            case "categorical", categories, codes, ordered:
                return pd.Categorical.from_codes(codes, categories, ordered)
            case "zoned_times", utc, zone:
                return pd.array(utc).tz_localize("UTC").tz_convert(zone)
            case "nullable", dtype, numbers, is_empty:
                return pd.array(numbers, dtype).take(np.where(is_empty, -1, np.arange(len(numbers))), allow_fill=True)
            case "labels", dtype, labels, codes:
                self.arrays.charge(_spelled_out_size(labels, codes))
                distinct = np.fromiter(labels, object, len(labels))
                cells = pd.array(distinct, dtype).take(codes.astype(np.intp), allow_fill=True)
                return cells.to_numpy() if dtype == "object" else cells
            case "dtype", name:
                return types.pandas_dtype(name)
        tag, *arguments = node
        if tag in _COLLECTIONS:
            return _COLLECTIONS[tag](arguments)
        if tag in _MAPPINGS:
            return _MAPPINGS[tag](arguments)
        return SCALARS[tag].make(*arguments)


def _cells(column: pd.Series | pd.Index) -> Any:
    return column.to_numpy() if isinstance(column.dtype, np.dtype) else column.array


def _series(cells: Any, index: pd.Index) -> pd.Series:
    if len(cells) != len(index):
        raise ValueError("a column and its index differ in length")
    return pd.Series(cells, index, cells.dtype, copy=False)


def _dtype_name(dtype: Any) -> str:
    """A type that pandas cannot make from its name, such as Arrow's decimals, is read back as Python objects."""
    try:
        types.pandas_dtype(str(dtype))
    except TypeError, NotImplementedError:
        return "object"
    return str(dtype)


def _spelled_out_size(labels: list[Any], codes: np.ndarray) -> int:
    """About how many bytes a column takes once every cell holds its own label."""
    lengths = np.array([len(label) if isinstance(label, str | bytes) else 0 for label in labels] + [0])
    return int(lengths[codes].sum()) + _POINTER_BYTES * len(codes)
