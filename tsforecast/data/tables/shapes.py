"""Bring the shapes that people hold their data in to one: a long DataFrame."""

from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd

from tsforecast.support.errors import DataError


def as_frame(data: Any) -> pd.DataFrame:
    """A DataFrame with one level of column names. The levels of a MultiIndex become its first columns."""
    data = as_pandas(data)
    if isinstance(data, pd.Series):
        data = data.to_frame("value" if data.name is None else data.name)
    if data.columns.nlevels > 1:
        data = data.set_axis([_joined(name) for name in data.columns], axis=1)
    if data.columns.has_duplicates:
        raise DataError(f"The column name {data.columns[data.columns.duplicated()][0]!r} is used twice. Rename one.")
    if data.index.nlevels > 1:
        data = data.reset_index(allow_duplicates=True)
        return data.loc[:, ~data.columns.duplicated()]
    return data


def is_dask(data: Any) -> bool:
    return type(data).__module__.startswith("dask") and hasattr(data, "map_partitions")


def as_pandas(data: Any) -> pd.DataFrame | pd.Series:
    if isinstance(data, pd.DataFrame | pd.Series):
        return data
    if is_dask(data):
        raise DataError("Dask data can only be the data of tsf.forecast or tsf.backtest. Call .compute() on it first.")
    if hasattr(data, "to_pandas"):  # Polars and Arrow
        return data.to_pandas()
    if isinstance(data, str | bytes) or hasattr(data, "__fspath__"):
        raise DataError(f"data must be a table or a series, not a file name. Use tsf.read({str(data)!r}).")
    if isinstance(data, np.ndarray) and data.shape[1:] == (1,):
        data = data[:, 0]
    if not isinstance(data, range) and np.ndim(data) != 1:
        raise DataError(f"data must be a DataFrame, a Series or a 1-D array, not {np.ndim(data)}-D {type(data)}.")
    return pd.Series(data, copy=False)


def flat_names(data: Any, names: Any) -> Any:
    """Under two header rows, a tuple names one column, and a name from the top row all the columns below it."""
    if names is None or not isinstance(data, pd.DataFrame) or data.columns.nlevels == 1:
        return names
    flat = []
    for name in names if isinstance(names, list) else [names]:
        flat += [_joined(column) for column in data.columns if name in (column, column[0])] or [name]
    return flat


def stacked(keys: pd.DataFrame, wide: pd.DataFrame, label: Hashable, value: Hashable) -> pd.DataFrame:
    """`keys` once for each column of `wide`, with that column's name under `label` and its cells under `value`."""
    table = keys.take(np.tile(np.arange(len(keys)), wide.shape[1]))
    table[label] = wide.columns.repeat(len(wide)).array
    if all(isinstance(dtype, np.dtype) and dtype.kind in "iuf" for dtype in wide.dtypes):
        table[value] = wide.to_numpy().ravel("F")
    else:
        table[value] = pd.concat([column for _, column in wide.items()]).array
    return table


def _joined(name: tuple[Hashable, ...]) -> str:
    return " ".join(map(str, name)).strip()
