"""Turn a column into times of a type that the axis takes. Text and compact numbers are read by `time.parsing`."""

from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd
from pandas.api import types

from tsforecast.support.arrays import spread
from tsforecast.support.errors import DataError
from tsforecast.support.notes import note
from tsforecast.time.axis import Encoding
lazy from tsforecast.time.parsing import are_dates, compact_dates, parse_times

_LARGEST_NUMBER = 2**61  # the difference of any two steps still fits in 64 bits
_SAMPLED_CELLS = 20  # enough that a stray text or two among dates is outvoted


def as_times(column: Any, name: Hashable, numbered: bool = False) -> Any:
    """An array of datetimes, periods, timedeltas or whole numbers. With `numbered`, 202401 is not taken for a month."""
    if isinstance(column.dtype, np.dtype | pd.DatetimeTZDtype | pd.PeriodDtype) and is_time_type(column):
        return column.array
    column = pd.Series(column.array, copy=False)
    if isinstance(column.dtype, pd.ArrowDtype):
        column = column.array.__arrow_array__().to_pandas(date_as_object=False, coerce_temporal_nanoseconds=False)
    if isinstance(column.dtype, pd.CategoricalDtype):
        column = column.astype(object)
    if column.dtype == object:
        column = column.infer_objects()
    if is_time_type(column):
        return column.array
    if types.is_numeric_dtype(column):
        return _numbered_times(column, name, numbered)
    if types.infer_dtype(column) in ("date", "datetime", "datetime64"):
        return _object_times(column)
    return as_times(parse_times(column.rename(name)), name, numbered)


def times_like(column: Any, encoding: Encoding, what: str) -> pd.Index:
    """Times that are to be placed on an existing axis. `what` names them in a message."""
    times = pd.Index(as_times(column, what, numbered=encoding.unit is None))
    if not encoding.accepts(times):
        raise DataError(f"{what} holds {times.dtype} values, but the times of the data are {encoding.dtype}.")
    return times


def is_time_type(column: Any) -> bool:
    return column.dtype.kind in "Mm" or isinstance(column.dtype, pd.PeriodDtype)


def looks_like_dates(column: pd.Series | pd.Index) -> bool:
    """Whether a column of text or objects holds dates."""
    if types.is_numeric_dtype(column):
        return False
    cells = column.array.take(spread(len(column), _SAMPLED_CELLS)).dropna().tolist()
    if cells and (hasattr(cells[0], "toordinal") or isinstance(cells[0], pd.Period)):
        return True
    texts = [cell.strip() for cell in cells if isinstance(cell, str) and cell.strip()]
    return bool(texts) and are_dates(texts)


def _object_times(column: pd.Series) -> Any:
    codes, distinct = pd.factorize(column)
    times = pd.to_datetime(distinct, utc=any(getattr(time, "tzinfo", None) for time in distinct)).as_unit("us")
    return times.array.take(codes, allow_fill=True)


def _numbered_times(column: pd.Series, name: Hashable, numbered: bool) -> Any:
    if column.dtype.kind in "bc":
        raise DataError(f"The time column {name!r} holds {column.dtype} values. Times must be dates or whole numbers.")
    numbers = column.to_numpy(float, na_value=np.nan)
    present = numbers[~np.isnan(numbers)]
    if len(odd := present[(present != np.round(present)) | (np.abs(present) > _LARGEST_NUMBER)]):
        raise DataError(f"The time column {name!r} holds {odd[0]}. Times must be dates or whole numbers.")
    # As plain numbers, each new year would look like a long gap.
    if not numbered and (dates := compact_dates(numbers)) is not None:
        note("numbers_are_dates", column=name)
        return pd.array(dates)
    return column.to_numpy(np.int64) if len(present) == len(numbers) and column.dtype.kind != "f" else numbers
