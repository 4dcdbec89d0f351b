"""Single values that JSON has no word for: times, zones, frequencies and the like. Each is a list of arguments."""

import datetime as dt
from collections.abc import Callable
from decimal import Decimal
from pathlib import Path, PurePath
from typing import Any, NamedTuple
from uuid import UUID
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd


class Unsaveable(TypeError):
    """A value that the file has no way to hold."""


class Scalar(NamedTuple):
    """`make(*arguments(value))` gives the value back."""

    kind: type
    arguments: Callable[[Any], list[Any]]
    make: Callable[..., Any]


def _zone_arguments(zone: dt.tzinfo) -> list[Any]:
    """A zone's name, or its fixed offset in seconds."""
    file = getattr(zone, "_filename", "").rpartition("zoneinfo/")[2]  # dateutil keeps no name
    if name := getattr(zone, "key", None) or getattr(zone, "zone", None) or file:
        return [name]
    if (offset := zone.utcoffset(None)) is None:
        raise Unsaveable(f"the time zone {zone!r}, which has no name")
    return [offset.total_seconds()]


def _zone(name: str | float) -> dt.tzinfo:
    return ZoneInfo(name) if isinstance(name, str) else dt.timezone(dt.timedelta(seconds=name))


def _timestamp(utc: np.datetime64, zone: dt.tzinfo | None) -> pd.Timestamp:
    return pd.Timestamp(utc) if zone is None else pd.Timestamp(utc).tz_localize("UTC").tz_convert(zone)


def _offset_arguments(offset: Any) -> list[Any]:
    # A business calendar is made again from the holidays and the week mask beside it.
    keywords = {name: value for name, value in offset.kwds.items() if name != "calendar"}
    return [type(offset).__name__, offset.n, keywords]


def _offset(name: str, n: int, keywords: dict[str, Any]) -> Any:
    kind = vars(pd.offsets)[name]
    if not issubclass(kind, pd.offsets.BaseOffset):
        raise ValueError(f"{name} is not a frequency")
    return kind(n, **keywords)


# A subclass comes before its base.
SCALARS = frozendict(
    float=Scalar(float, lambda value: [repr(float(value))], float),
    range=Scalar(range, lambda value: [value.start, value.stop, value.step], range),
    slice=Scalar(slice, lambda value: [value.start, value.stop, value.step], slice),
    bytes=Scalar(bytes, lambda value: [value.hex()], bytes.fromhex),
    decimal=Scalar(Decimal, lambda value: [str(value)], Decimal),
    uuid=Scalar(UUID, lambda value: [str(value)], UUID),
    path=Scalar(PurePath, lambda value: [value.as_posix()], Path),
    missing=Scalar(type(pd.NA), lambda _: [], lambda: pd.NA),
    missing_time=Scalar(type(pd.NaT), lambda _: [], lambda: pd.NaT),
    timestamp=Scalar(pd.Timestamp, lambda value: [value.to_datetime64(), value.tz], _timestamp),
    datetime=Scalar(dt.datetime, lambda value: [pd.Timestamp(value)], pd.Timestamp.to_pydatetime),
    date=Scalar(dt.date, lambda value: [value.isoformat()], dt.date.fromisoformat),
    time=Scalar(dt.time, lambda value: [value.isoformat()], dt.time.fromisoformat),
    duration=Scalar(pd.Timedelta, lambda value: [value.to_timedelta64()], pd.Timedelta),
    timedelta=Scalar(dt.timedelta, lambda value: [value.days, value.seconds, value.microseconds], dt.timedelta),
    period=Scalar(pd.Period, lambda value: [value.ordinal, value.freqstr], lambda n, f: pd.Period(ordinal=n, freq=f)),
    interval=Scalar(pd.Interval, lambda value: [value.left, value.right, value.closed], pd.Interval),
    zone=Scalar(dt.tzinfo, _zone_arguments, _zone),
    frequency=Scalar(pd.offsets.BaseOffset, _offset_arguments, _offset),
    zoned_dtype=Scalar(pd.DatetimeTZDtype, lambda value: [value.unit, value.tz], pd.DatetimeTZDtype),
)
