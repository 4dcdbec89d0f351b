"""Decide which column plays which role, whatever shape the data came in."""

from __future__ import annotations

import re
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypedDict

import numpy as np
import pandas as pd
from pandas.api import types

from tsforecast.core.errors import DataError, listing
from tsforecast.core.notes import note

Names = Hashable | Sequence[Hashable] | None

_TIME_NAME = re.compile(r"(?i)t|ds|time(_?idx)?|timestamp|date(time)?|year|quarter|month|week|day|period|step")
_DATE_TEXT = re.compile(r"\d{4}[-/ ]?[QWM]\d|\d{4}[-/]\d\d?\b|\d\d?[-/.]\d\d?[-/.]\d\d|\d\d?[- ][A-Za-z]{3,9}[- ]\d\d")


class DataOptions(TypedDict, total=False):
    """How to read `data`; the same in every call that takes it. All are optional where there is one sensible reading.

    time, target, id: column names. `id` may be a list; a list of targets makes each column a series.
    past, known, static: covariate columns that are seen up to the origin, known in advance, or constant per series.
    freq: a pandas frequency. period: one or more seasonal periods, in steps; 1 for none.
    calendar: a country or exchange code of the holidays package.
    """

    time: Hashable
    target: Names
    id: Names
    past: Names
    known: Names
    static: Names
    freq: Any
    period: float | Sequence[float] | None
    calendar: str | None


@dataclass(frozen=True)
class Columns:
    """The names of the columns in each role. `wide` holds the columns that were stacked into one target."""

    time: Hashable
    target: Hashable
    ids: list[Hashable]
    past: list[Hashable]
    known: list[Hashable]
    static: list[Hashable]
    wide: list[Hashable]

    @property
    def used(self) -> list[Hashable]:
        return list(dict.fromkeys([*self.ids, self.time, self.target, *self.past, *self.known, *self.static]))


def as_frame(data: Any) -> pd.DataFrame:
    """A DataFrame whose named index levels are columns too."""
    if hasattr(data, "to_pandas"):  # Polars and Arrow
        data = data.to_pandas()
    if isinstance(data, str | bytes) or hasattr(data, "__fspath__"):
        raise DataError(f"data must be a table or a series, not a file name. Use tsf.read({str(data)!r}).")
    if not isinstance(data, pd.DataFrame | pd.Series):
        if np.ndim(data) != 1:
            raise DataError(f"data must be a DataFrame, a Series or a 1-D array, not {np.ndim(data)}-D {type(data)}.")
        data = pd.Series(data)
    if isinstance(data, pd.Series):
        data = data.to_frame("value" if data.name is None else data.name)
    if data.columns.has_duplicates:
        raise DataError(f"The column name {data.columns[data.columns.duplicated()][0]!r} is used twice. Rename one.")
    if data.columns.nlevels > 1:
        data = data.set_axis([" ".join(map(str, name)).strip() for name in data.columns], axis=1)
    if data.index.nlevels > 1:
        return data.reset_index()
    return data


def find(frame: pd.DataFrame, names: Names, role: str) -> list[Hashable]:
    """The frame's own spelling of each name, matched whatever its case if there is no exact match."""
    found = []
    for name in [] if names is None else list(names) if types.is_list_like(names) else [names]:  # type: ignore[arg-type]
        matches = [name] if name in frame else [c for c in frame if str(c).casefold() == str(name).strip().casefold()]
        if len(matches) != 1:
            raise DataError(f"{role}={name!r} is not a column. The columns are {_quoted(frame.columns, 20)}.")
        found += matches
    return found


def resolve(data: Any, options: DataOptions) -> tuple[pd.DataFrame, Columns]:
    """The used columns as a long table, in the caller's row order, with times of a type that the axis takes."""
    if unknown := options.keys() - DataOptions.__annotations__.keys():
        raise TypeError(f"Unexpected argument {listing(sorted(unknown))}.")
    frame = as_frame(data)
    if frame.empty:
        raise DataError("The data has no rows." if len(frame.columns) else "The data has no columns.")
    index_name = frame.index.name
    if index_name is not None and index_name not in frame and not _is_time_type(frame.index):
        frame = frame.reset_index()
    roles: Any = options
    targets, ids, past, known, static = (
        find(frame, roles.get(r), r) for r in ("target", "id", "past", "known", "static")
    )
    if not ids and "unique_id" in frame and options.get("id") is None:
        ids = ["unique_id"]
    if len(targets) == 1 and options.get("time") is None and len(frame.columns) == 1:
        time = None
    else:
        time = _time_column(frame, options.get("time"), [*targets, *ids, *past])
    if time is None:
        time, times = _times_from_index(frame, ids)
    else:
        times = frame[time]
    free = [name for name in frame if name not in (time, *targets, *ids, *past, *known, *static)]
    times = as_times(times, time)
    targets = targets or _targets(frame, free, may_be_wide=time not in frame and not (ids or past or known or static))
    if options.get("id") is None and not ids:
        ids = _id_column(frame, times, [name for name in free if name not in targets])
    if clash := [name for name in (*ids, time, *past, *known, *static) if name in targets]:
        raise DataError(f"{clash[0]!r} is the target, so it cannot have another role. Its own past is always used.")
    if clash := [name for name in past if name in known]:
        raise DataError(f"{clash[0]!r} is given as both past= and known=. Keep one.")

    columns = Columns(time, targets[0], ids, past, known, static, [])
    table = pd.DataFrame(
        {name: times if name == time else frame[name].array for name in (*columns.used, *targets)},
        frame.index,
        copy=False,
    )
    if len(targets) == 1:
        return table, columns
    label, value = (_unused(name, table.drop(columns=targets)) for name in ("series", "value"))
    table = pd.concat([table.drop(columns=targets).assign(**{label: name, value: table[name]}) for name in targets])
    return table, replace(columns, target=value, ids=[*ids, label], wide=targets)


def as_times(column: Any, name: Hashable) -> Any:
    """An array of datetimes, periods, timedeltas or whole numbers."""
    if isinstance(column.dtype, np.dtype | pd.DatetimeTZDtype | pd.PeriodDtype) and _is_time_type(column):
        return column.array
    column = pd.Series(column.array)
    if isinstance(column.dtype, pd.CategoricalDtype):
        column = column.astype(object).infer_objects()
    if isinstance(column.dtype, pd.ArrowDtype):
        column = column.array.__arrow_array__().to_pandas(date_as_object=False, coerce_temporal_nanoseconds=False)
    if _is_time_type(column):
        return column.array
    if types.is_numeric_dtype(column):
        return _numbered_times(column, name)
    if types.infer_dtype(column) in ("date", "datetime", "datetime64"):
        zones = {getattr(time, "tzinfo", None) for time in column.dropna().unique()}
        return pd.to_datetime(column, utc=len(zones) > 1).array
    from tsforecast.reading import parse_times

    return parse_times(column.rename(name)).array


def likely_ids(frame: pd.DataFrame, times: Any, candidates: list[Hashable], most_repeats: int = 0) -> list[Hashable]:
    """Columns of labels that, with the time, tell the rows apart."""
    return [
        name
        for name in candidates
        if not types.is_float_dtype(frame[name])
        and 1 < frame[name].nunique() <= max(len(frame) / 2, 2)
        and pd.DataFrame({"id": frame[name].array, "time": times}).dropna().duplicated().sum() <= most_repeats
    ]


def _is_time_type(column: Any) -> bool:
    return column.dtype.kind in "Mm" or isinstance(column.dtype, pd.PeriodDtype)


def _looks_like_dates(column: pd.Series | pd.Index) -> bool:
    if types.is_numeric_dtype(column):
        return False
    first = next(iter(column.array[:100].dropna()), None)
    return hasattr(first, "toordinal") or (isinstance(first, str) and bool(_DATE_TEXT.match(first.strip())))


def _time_column(frame: pd.DataFrame, given: Hashable, taken: list[Hashable]) -> Hashable:
    """The time column's name, or None if the times are in the index."""
    if given is not None:
        in_index = given not in frame and str(given).casefold() == str(frame.index.name or "time").casefold()
        return None if in_index and _is_time_type(frame.index) else find(frame, given, "time")[0]
    if "ds" in frame:
        return "ds"
    if _is_time_type(frame.index) or (len(frame.columns) == 1 and not _is_time_type(frame.iloc[:, 0])):
        return None
    free = [name for name in frame if name not in taken]
    typed = [name for name in free if _is_time_type(frame[name])]
    if free and "notes" in frame.attrs and typed[:1] == [frame.columns[0]]:  # tsf.read puts the time first
        return typed[0]
    candidates = typed or [name for name in free if _looks_like_dates(frame[name])]
    if not candidates and not _looks_like_dates(frame.index):
        candidates = [name for name in free if _TIME_NAME.fullmatch(str(name))]
    if len(candidates) > 1:
        raise DataError(f"Pass time= to say which column holds the times: {_quoted(candidates)}.")
    return candidates[0] if candidates else None


def _times_from_index(frame: pd.DataFrame, ids: list[Hashable]) -> tuple[Hashable, Any]:
    index = frame.index
    name = _unused("time" if index.name is None else index.name, frame)
    if _is_time_type(index) or _looks_like_dates(index) or (types.is_numeric_dtype(index) and not ids):
        if len(frame.columns) > 1 and types.is_numeric_dtype(index):
            note("No time column was found, so the index is taken as the time. Pass time= if there is one.")
        return name, index
    note("No time column was found, so rows are taken in order, oldest first. Pass time= if there is one.")
    return name, frame.groupby(ids, observed=True, dropna=False).cumcount() if ids else pd.RangeIndex(len(frame))


def _numbered_times(column: pd.Series, name: Hashable) -> Any:
    numbers = column.to_numpy(float, na_value=np.nan)
    present = numbers[~np.isnan(numbers)]
    if len(odd := present[(present != np.round(present)) | np.isinf(present)]):
        raise DataError(f"The time column {name!r} holds {odd[0]}. Times must be dates or whole numbers.")
    for pattern, low, high in (("%Y%m", 180001, 220012), ("%Y%m%d", 18000101, 22001231)):
        if len(present) and low <= present.min() and present.max() <= high:
            dates = pd.to_datetime(column.astype("Int64").astype("string"), format=pattern, errors="coerce")
            if dates.count() == len(present):  # as plain numbers, each new year would look like a long gap
                note(f"The numbers in {name!r} are read as dates.")
                return dates.array
    return column.to_numpy(np.int64) if len(present) == len(numbers) and column.dtype.kind != "f" else numbers


def _targets(frame: pd.DataFrame, free: list[Hashable], may_be_wide: bool) -> list[Hashable]:
    if "y" in free or len(free) == 1:
        return ["y"] if "y" in free else free
    numeric = [name for name in free if types.is_numeric_dtype(frame[name])]
    if may_be_wide and numeric and numeric == free and _is_time_type(frame.index):
        note("Each column is taken as a series. Pass target= to forecast only one.")
        return numeric
    # A column of numbers spoilt by a stray text is still a candidate: passing over it would forecast the wrong one.
    candidates = [
        n for n in free if n in numeric or any(isinstance(v, float | int) for v in frame[n].head(50).dropna())
    ]
    if len(candidates) != 1:
        choice = f"one of {_quoted(candidates or free, 20)} (or a list of them)" if free else "but there is none left"
        raise DataError(f"Pass target= to say which column to forecast, {choice}.")
    return candidates


def _id_column(frame: pd.DataFrame, times: Any, free: list[Hashable]) -> list[Hashable]:
    labels = [name for name in free if not types.is_numeric_dtype(frame[name]) and not _is_time_type(frame[name])]
    if not labels or pd.Index(times).nunique() > 0.8 * len(frame):
        return []
    if len(ids := likely_ids(frame, times, labels)) == 1:
        note(f"Times repeat, so {ids[0]!r} is taken as the series id.")
        return ids
    return []


def _unused(name: Any, frame: pd.DataFrame) -> Any:
    return _unused(f"{name}_", frame) if name in frame else name


def _quoted(names: Any, most: int = 5) -> str:
    return listing(map(repr, list(names)), most=most)
