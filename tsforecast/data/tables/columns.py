"""Decide which column plays which role, whatever shape the data came in."""

import inspect
import re
from annotationlib import Format
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, replace
from numbers import Number
from typing import Any, Literal, TypedDict

import pandas as pd
from pandas.api import types

from tsforecast.data.tables.shapes import as_frame, as_pandas, flat_names, stacked
from tsforecast.data.tables.times import as_times, is_time_type, looks_like_dates
from tsforecast.data.tables.values import as_target, has_value
from tsforecast.support.errors import DataError, listing
from tsforecast.support.names import unused
from tsforecast.support.notes import note
from tsforecast.time.events import Events

Names = Any  # a column name, a list of them, or None

_TIME_NAME = re.compile(r"(?i)t|ds|time(_?idx)?|timestamp|date(time)?|year|quarter|month|week|day|period|step")


class DataOptions(TypedDict, total=False):
    """How to read `data`; the same in every call that takes it. All are optional where there is one sensible reading.

    time, target, id: column names. `id` may be a list; a list of targets makes each column a series.
    past, known, static: covariate columns that are seen up to the origin, known in advance, or constant per series.
    freq: a pandas frequency. period: one or more seasonal periods, in steps; 1 for none.
    aggregate: for a log of events, how the rows in each period of `freq` become one value.
    absent: what a time with no row means. By default "zero" where the data looks like sales with no rows for zeros.
    start: "shared" forecasts all series for the same times, after the latest in the data; "own" each from its own
        end. By default shared, unless times are step numbers or most series end apart.
    ignore: periods such as [("2020-03", "2021-06")], or a true/false column, to leave out of fits and scores.
    calendar: a country or exchange code of the holidays package.
    events: each event's name with its past and coming dates, or with (dates, steps before, steps after).
    """

    time: Hashable
    target: Names
    id: Names
    past: Names
    known: Names
    static: Names
    freq: Any
    period: float | Sequence[float] | None
    aggregate: Literal["sum", "mean", "last", "count"] | None
    absent: Literal["missing", "zero"] | None
    start: Literal["shared", "own"] | None
    ignore: Any
    calendar: str | None
    events: Events | None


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
    ignore: Hashable = None

    @property
    def used(self) -> list[Hashable]:
        flags = [] if self.ignore is None else [self.ignore]
        return list(dict.fromkeys([*self.ids, self.time, self.target, *self.past, *self.known, *self.static, *flags]))


def find(frame: pd.DataFrame, names: Any, role: str) -> list[Hashable]:
    """The frame's own spelling of each name, matched whatever its case if there is no exact match."""
    if names is None:
        return []
    found = []
    for name in names if types.is_list_like(names) else [names]:
        if types.is_hashable(name) and name in frame:
            matches = [name]
        else:
            matches = [column for column in frame if str(column).strip().casefold() == str(name).strip().casefold()]
        if len(matches) != 1:
            raise DataError(f"{role}={name!r} is not a column. The columns are {_quoted(frame.columns, 20)}.")
        found += matches
    return list(dict.fromkeys(found))


def resolve(data: Any, options: DataOptions, numbered: bool = False) -> tuple[pd.DataFrame, Columns]:
    """The used columns as a long table, in the caller's row order. `numbered` is that of `as_times`."""
    refuse_unknown(**options)
    data = as_pandas(data)
    frame, levels = _with_index_levels(data)
    targets, ids, past, known, static = (
        find(frame, flat_names(data, options.get(role)), role) for role in ("target", "id", "past", "known", "static")
    )
    may_guess_id = options.get("id") is None
    if may_guess_id and "unique_id" in frame:
        ids = ["unique_id"]
    ignore = _ignore_column(frame, options.get("ignore"))
    taken = {*targets, *ids, *past, *known, *static, *ignore}
    time = _time_column(frame, options.get("time"), taken - set(known), levels)
    time, times = _times_from_index(frame, ids) if time is None else (time, frame[time])
    times = as_times(times, time, numbered)

    free = [name for name in frame.columns if name != time and name not in taken]
    keys = [name for name in levels if name in free]
    if may_guess_id and not ids and data.index.nlevels > 1 and _are_ids(frame[keys], times):
        ids = keys
    if not targets:
        may_be_wide = time not in frame and not taken
        targets = _targets(frame, [name for name in free if name not in keys], may_be_wide)
    if may_guess_id and not ids:
        chosen = set(targets)
        ids = _id_column(frame, times, [name for name in free if name not in chosen])

    columns = Columns(time, targets[0], ids, past, known, static, [], *ignore)
    _refuse_two_roles(columns, targets)
    # As Series, so that pandas copies on a later write by the caller, and a fitted model keeps its history.
    arrays = {name: times if name == time else frame[name] for name in columns.used}
    table = pd.DataFrame(arrays, frame.index, copy=False)
    if len(targets) > 1:
        table = table.drop(columns=[targets[0]])
        label, value = unused("series", table), unused("value", table)
        table = stacked(table, frame[targets], label, value)
        columns = replace(columns, target=value, ids=[*ids, label], wide=targets)
    table[columns.target] = as_target(table[columns.target])
    return table, columns


def refuse_unknown(
    *,
    time: Any = None,
    target: Any = None,
    id: Any = None,
    past: Any = None,
    known: Any = None,
    static: Any = None,
    freq: Any = None,
    period: Any = None,
    aggregate: Any = None,
    absent: Any = None,
    start: Any = None,
    ignore: Any = None,
    calendar: Any = None,
    events: Any = None,
    **unknown: Any,
) -> None:
    """Refuse a name that is not in `DataOptions`.

    Editors that use Jedi cannot read `Unpack`, but offer these names in any function that passes its `**options` here.
    """
    if unknown:
        raise TypeError(f"Unexpected argument {listing(sorted(unknown))}.")


def showing_options[F: Callable[..., Any]](function: F) -> F:
    """List the `DataOptions` in place of `**options` in the signature that notebooks and `help` look at."""
    signature = inspect.signature(function, annotation_format=Format.FORWARDREF)
    *own, _ = signature.parameters.values()
    options = [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None) for name in DataOptions.__annotations__
    ]
    vars(function)["__signature__"] = signature.replace(parameters=[*own, *options])
    return function


def likely_ids(frame: pd.DataFrame, times: Any, candidates: list[Hashable], most_repeats: int = 0) -> list[Hashable]:
    """Columns of labels that, with the time, tell the rows apart."""
    return [
        name
        for name in candidates
        if not types.is_float_dtype(frame[name])
        and 1 < frame[name].nunique() <= max(len(frame) / 2, 2)
        and pd.DataFrame({"id": frame[name].array, "time": times}).dropna().duplicated().sum() <= most_repeats
    ]


def _ignore_column(frame: pd.DataFrame, ignore: Any) -> list[Hashable]:
    """The column that `ignore=` names, if any. Text that begins like a date is a period."""
    if not isinstance(ignore, str) or (ignore not in frame and ignore[:1].isdigit()):
        return []
    return find(frame, ignore, "ignore")


def _with_index_levels(data: pd.DataFrame | pd.Series) -> tuple[pd.DataFrame, list[Hashable]]:
    """The frame, with any index that may hold ids or numbered times among its columns, and those columns' names."""
    frame, index = as_frame(data), data.index
    if frame.empty:
        raise DataError("The data has no rows." if len(frame.columns) else "The data has no columns.")
    if index.nlevels > 1:
        return frame, list(frame.columns[: index.nlevels])
    if index.name is None or index.name in frame or is_time_type(index):
        return frame, []
    return frame.reset_index(), [index.name]


def _are_ids(keys: pd.DataFrame, times: Any) -> bool:
    """Whether the levels of an index tell series apart, rather than describe the time."""
    return pd.Index(times).has_duplicates or bool((keys.nunique() == 1).all())


def _refuse_two_roles(columns: Columns, targets: list[Hashable]) -> None:
    others = [*columns.ids, columns.time, *columns.past, *columns.known, *columns.static]
    if clash := [name for name in others if name in targets]:
        raise DataError(f"{clash[0]!r} is the target, so it cannot have another role. Its own past is always used.")
    if columns.time in columns.ids:
        raise DataError(f"{columns.time!r} is the time, so it cannot be an id too. Choose another id=.")
    if clash := [name for name in columns.past if name in columns.known]:
        raise DataError(f"{clash[0]!r} is given as both past= and known=. Keep one.")


def _time_column(frame: pd.DataFrame, given: Hashable, taken: set[Hashable], levels: list[Hashable]) -> Hashable:
    """The time column's name, or None if the times are in the index."""
    if types.is_list_like(given):
        raise ValueError(f"time= takes one column, not {given!r}. Combine them with pandas.to_datetime.")
    if given is not None:
        in_index = given not in frame and str(given).casefold() == str(frame.index.name or "time").casefold()
        return None if in_index and is_time_type(frame.index) else find(frame, given, "time")[0]
    if len(frame.columns) == 1:
        return None
    if "ds" in frame:
        return "ds"
    if is_time_type(frame.index):
        return None
    free = [name for name in frame if name not in taken]
    typed = [name for name in free if is_time_type(frame[name])]
    if "notes" in frame.attrs and typed[:1] == [frame.columns[0]]:  # tsf.read puts the time first
        return typed[0]
    candidates = typed or [name for name in free if looks_like_dates(frame[name])]
    if not candidates and not looks_like_dates(frame.index):
        candidates = [name for name in free if _TIME_NAME.fullmatch(str(name))]
        candidates = candidates or [name for name in levels if name in free and types.is_numeric_dtype(frame[name])]
    if len(candidates) > 1:
        raise DataError(f"Pass time= to say which column holds the times: {_quoted(candidates)}.")
    return candidates[0] if candidates else None


def _times_from_index(frame: pd.DataFrame, ids: list[Hashable]) -> tuple[Hashable, Any]:
    index = frame.index
    name = unused("time" if index.name is None else index.name, frame)
    if is_time_type(index) or looks_like_dates(index) or (types.is_numeric_dtype(index) and not ids):
        if len(frame.columns) > 1 and types.is_numeric_dtype(index):
            note("index_is_time")
        return name, index
    note("rows_in_order")
    return name, frame.groupby(ids, observed=True, dropna=False).cumcount() if ids else pd.RangeIndex(len(frame))


def _targets(frame: pd.DataFrame, free: list[Hashable], may_be_wide: bool) -> list[Hashable]:
    if "y" in free or len(free) == 1:
        return ["y"] if "y" in free else free
    numeric = [name for name in free if types.is_numeric_dtype(frame[name])]
    if may_be_wide and numeric and numeric == free and is_time_type(frame.index):
        note("columns_are_series")
        return numeric
    # A column of numbers spoilt by a stray text is still a candidate: passing over it would forecast the wrong one.
    candidates = [name for name in free if name in numeric or _holds_numbers(frame[name])]
    if len(candidates) > 1:
        candidates = [name for name in candidates if has_value(frame[name]).any()]
    if len(candidates) != 1:
        choice = f"one of {_quoted(candidates or free, 20)} (or a list of them)" if free else "but there is none left"
        raise DataError(f"Pass target= to say which column to forecast, {choice}.")
    return candidates


def _holds_numbers(column: pd.Series) -> bool:
    cells = column.head(50).dropna().astype(object)
    if any(isinstance(cell, Number) for cell in cells):
        return True
    # Text with few distinct numbers is a code, not a measurement.
    numbers = pd.to_numeric(cells[[isinstance(cell, str) for cell in cells]], errors="coerce")
    return numbers.count() > len(cells) / 2 and numbers.nunique() > len(cells) / 4


def _id_column(frame: pd.DataFrame, times: Any, free: list[Hashable]) -> list[Hashable]:
    labels = [name for name in free if not types.is_numeric_dtype(frame[name]) and not is_time_type(frame[name])]
    if not labels or pd.Index(times).nunique() > 0.8 * len(frame):
        return []
    ids = likely_ids(frame, times, labels)
    # A name and a code that split the rows alike are one reading, not two.
    if ids and (len(ids) == 1 or (frame[ids].nunique() == len(frame[ids].drop_duplicates())).all()):
        note("id_inferred", column=ids[0])
        return ids[:1]
    return []


def _quoted(names: Any, most: int = 5) -> str:
    return listing(map(repr, list(names)), most=most)
