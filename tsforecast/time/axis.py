"""The time axis: from ticks to real times and back."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from tsforecast.support.arrays import Bools, Floats, Ints
from tsforecast.support.errors import DataError
from tsforecast.support.limits import MAX_HORIZON
from tsforecast.time.sessions import Sessions
from tsforecast.time.snapping import NEAR, offsets_from
from tsforecast.time.steps import YEAR_DAYS, Fixed, Monthly, Rule
from tsforecast.time.uneven import Uneven

_LAST_NANOSECOND_DAY = 2**63 // (86400 * 10**9)
_HOLIDAY_SHARE = 9 / 261  # of working days, at a typical exchange
_GREGORIAN_YEAR_DAYS = 365.2425


@dataclass(frozen=True)
class Encoding:
    """Turns times of the caller's type into integer stamps and back."""

    dtype: Any
    unit: str | None  # None for plain numbers
    on_wall_clock: bool = True  # for times with a zone: whether steps are regular in local time or in UTC
    home: Any = None  # the zone of the local clock, where the caller's is only a fixed offset from UTC

    @property
    def day(self) -> int:
        return int(np.timedelta64(1, "D").astype(f"m8[{self.unit}]").astype(np.int64)) if self.unit else 0

    @property
    def zone(self) -> Any:
        return getattr(self.dtype, "tz", None)

    def accepts(self, times: pd.Index) -> bool:
        """Whether other times are of the same sort as these: dates, durations or plain numbers."""
        return _sort(times.dtype) == _sort(self.dtype)

    def stamps(self, times: pd.Index) -> Ints:
        if self.unit is None:
            return np.asarray(times.astype(self.dtype)).astype(np.int64, copy=False)
        if isinstance(times, pd.PeriodIndex):
            times = times.to_timestamp()
        if self.zone is not None:
            times = (localized(times, self.zone) if times.tz is None else times).tz_convert(self.home or self.zone)
        if times.tz is not None and self.on_wall_clock:
            times = times.tz_localize(None)
        try:
            return (times if times.unit == self.unit else times.as_unit(self.unit)).asi8
        except pd.errors.OutOfBoundsDatetime as error:
            raise DataError(f"A time is too far from those of the data. Correct it. {error}") from None

    def times(self, stamps: Ints) -> pd.Index:
        if self.unit is None:
            return pd.Index(stamps.astype(self.dtype if self.dtype.kind in "mf" else np.int64))
        times = pd.DatetimeIndex(stamps.view(f"M8[{self.unit}]"), copy=False)
        if isinstance(self.dtype, pd.PeriodDtype):
            return times.to_period(self.dtype.freq)
        if self.zone is None:
            return times
        return localized(times, (self.home or self.zone) if self.on_wall_clock else "UTC").tz_convert(self.zone)

    def duration(self, size: int) -> str:
        """A difference of stamps in words."""
        if not (day := self.day):
            return str(self.times(np.array([size]))[0])
        units = {"week": 7 * day, "day": day, "hour": day // 24, "minute": day // 1440, "second": day // 86400}
        return _in_words(size, units)

    def local(self, stamps: Ints) -> Ints:
        """Stamps as the local clock shows them."""
        if self.zone is None or self.on_wall_clock:
            return stamps
        return self.times(stamps).tz_convert(self.home or self.zone).tz_localize(None).asi8


@dataclass(frozen=True, eq=False)
class Axis:
    """Ticks are the rule's slots, renumbered to skip closed ones. Each series has its own phase in a slot.

    With `snaps`, the data's times lie only near those of the axis, and each counts as the nearest.
    """

    rule: Rule
    encoding: Encoding
    phase: Ints
    sessions: Sessions | None = None
    snaps: bool = False

    @property
    def is_dated(self) -> bool:
        return self.encoding.unit is not None

    @property
    def slots_per_day(self) -> int:
        """0 unless a day is a whole number of steps, each of a second or more."""
        rule = self.rule
        if not (self.is_dated and isinstance(rule, Fixed)) or rule.day % rule.size or rule.size * 86400 < rule.day:
            return 0
        return rule.day // rule.size

    @cached_property
    def cycles(self) -> dict[float, str]:
        """The periods that the frequency suggests, shortest first, each with its name: day, week or year."""
        days = self.rule.days
        if not days:
            return {}
        lengths = {"day": 1 / days, "week": 7 / days, "year": YEAR_DAYS / days}
        if (sessions := self.sessions) is not None:
            week, months = sessions.week, sessions.months
            if self.slots_per_day:
                lengths |= {"day": float(week.sum(1).max()), "week": float(week.sum())}
                lengths["year"] *= week.mean() * (1 - _HOLIDAY_SHARE if sessions.calendar else 1)
            lengths["year"] -= (~months).sum() * (1 if isinstance(self.rule, Monthly) else lengths["year"] / 12)
        rounded = {name: round(float(length), 2) for name, length in lengths.items()}
        return {p: name for name, p in rounded.items() if p >= 2 and (p.is_integer() or name == "year")}

    @property
    def frequency(self) -> str:
        """The step in words, such as "15 minutes"."""
        if isinstance(self.rule, Monthly):
            return _in_words(self.rule.months, {"year": 12, "quarter": 3, "month": 1})
        if isinstance(self.rule, Uneven):
            return self.rule.name
        assert isinstance(self.rule, Fixed)
        skips_days = self.sessions is not None and (self.sessions.calendar or not self.sessions.week.all())
        return self.encoding.duration(self.rule.size).replace("day", "working day" if skips_days else "day")

    def times(self, ticks: Ints, series: Ints) -> pd.Index:
        """The real times, in the caller's type, of equally long arrays of ticks and series."""
        return self.encoding.times(self._stamps(ticks, series))

    def local(self, ticks: Ints, series: Ints) -> np.ndarray:
        """What the local clock shows, as datetime64."""
        return self.encoding.local(self._stamps(ticks, series)).view(f"M8[{self.encoding.unit}]")

    def turn(self, ticks: Ints, series: Ints, period: float) -> Floats:
        """How far through the period each tick is, from 0 to 1. Days, weeks and years follow the local clock."""
        name = self.cycles.get(period)
        if name is None or not self.is_dated or not isinstance(self.rule, Fixed):
            return ticks % period / period
        days, rest = np.divmod(self.local(ticks, series).view(np.int64), self.rule.day)
        length = {"day": 1, "week": 7, "year": _GREGORIAN_YEAR_DAYS}[name]
        return (days + rest / self.rule.day) % length / length

    def locate(self, times: pd.Index, series: Ints) -> tuple[Ints, Bools]:
        """The tick at or before each time, and whether the time is exactly on it."""
        stamps, phase = self.encoding.stamps(times), self.phase[series]
        if self.snaps:
            is_near = np.abs(offsets_from(self.rule, stamps, phase)) <= NEAR
            stamps = np.where(is_near, self.rule.stamps(self.rule.nearest_slots(stamps, phase), phase), stamps)
        slots = self.rule.slots_before(stamps, phase)
        if self.sessions is not None:  # a mistyped year must not have every session up to it listed
            slots = np.minimum(slots, self.sessions.slots[-1] + self.sessions.span_of(2 * MAX_HORIZON))
        ticks = self.ticks(slots, "right")
        return ticks, self._stamps(ticks, series) == stamps

    def slots(self, times: pd.Index) -> Ints:
        """The slot of each of the data's own times."""
        stamps = self.encoding.stamps(times)
        return self.rule.nearest_slots(stamps, self.phase[:1]) if self.snaps else self.rule.slots(stamps)

    def ticks(self, slots: Ints, side: Any = "left") -> Ints:
        """A closed slot gets the tick after it, or with side="right" the one before."""
        if self.sessions is None:
            return slots
        open_slots = self.sessions.through(int(slots.max()), self.clock)
        return np.searchsorted(open_slots, slots, side) - (side == "right") + self.sessions.first_tick

    def slots_at(self, ticks: Ints) -> Ints:
        if self.sessions is None or not len(ticks):
            return ticks
        places = np.maximum(ticks - self.sessions.first_tick, 0)
        return self.sessions.extended(max(int(places.max()) + 1 - len(self.sessions.slots), 0), self.clock)[places]

    def clock(self, slots: Ints) -> tuple[Ints, Ints]:
        """Each slot's local day number, and its position among `slots_per_day`."""
        day, rest = np.divmod(self.encoding.local(self.rule.stamps(slots, self.phase[:1])), self.rule.day)
        return day, rest // (self.rule.day // max(self.slots_per_day, 1))

    def refuse_overflow(self, tick: int) -> None:
        """Times in nanoseconds end in 2262, and later ones would wrap round to 1677."""
        if self.encoding.unit == "ns" and self.sessions is None and (tick + 1) * self.rule.days > _LAST_NANOSECOND_DAY:
            raise DataError(
                "The forecast would pass the year 2262, where times in nanoseconds end. "
                "Shorten the horizon, or convert the times with .as_unit('s')."
            )

    def _stamps(self, ticks: Ints, series: Ints) -> Ints:
        return self.rule.stamps(self.slots_at(ticks), self.phase[series])


def spell(time: Any) -> str:
    """A time for a message, without a midnight that says nothing."""
    if isinstance(time, pd.Timestamp) and time.time() == time.time().min and not time.nanosecond:
        return str(time.date())
    return str(time)


def spell_each(times: pd.Index) -> np.ndarray:
    codes, distinct = pd.factorize(times)
    return np.array([spell(time) for time in distinct], object)[codes]


def _sort(dtype: Any) -> str:
    if dtype.kind == "M" or isinstance(dtype, pd.PeriodDtype):
        return "dates"
    return "durations" if dtype.kind == "m" else "numbers"


def localized(times: pd.DatetimeIndex, zone: Any) -> pd.DatetimeIndex:
    return times.tz_localize(zone, ambiguous=np.ones(len(times), bool), nonexistent="shift_forward")


def _in_words(size: int, units: dict[str, int]) -> str:
    name = next((name for name in units if size % units[name] == 0), list(units)[-1])
    return f"{size / units[name]:g} {name}{'' if size == units[name] else 's'}"
