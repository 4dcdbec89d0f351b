"""What the `freq=` argument means."""

import re
from typing import Any

import numpy as np
import pandas as pd

from tsforecast.support.errors import DataError
from tsforecast.support.limits import whole_number
from tsforecast.time.axis import Encoding
from tsforecast.time.steps import LAST_DAY, Fixed, Monthly, Rule
from tsforecast.time.uneven import DaysOfMonth

# Spellings that pandas has dropped, and that people still type.
_RENAMED = {
    "M": "ME", "Q": "QE", "Y": "YE", "A": "YE", "AS": "YS", "BM": "BME", "BQ": "BQE", "BY": "BYE", "BA": "BYE",
    "H": "h", "BH": "bh", "T": "min", "S": "s", "L": "ms", "d": "D", "w": "W", "b": "B",
}  # fmt: skip
_MONTHS = {"Year": 12, "Quarter": 3, "Month": 1}
_ROWS_A_PERIOD = 5  # at which under 1% of periods are empty by chance


def offset_of(freq: Any) -> Any:
    """The pandas offset that `freq` names."""
    name = freq
    if isinstance(freq, str):
        name = re.sub("[A-Za-z]+", lambda word: _RENAMED.get(word[0], word[0]), freq, count=1)
    try:
        return pd.tseries.frequencies.to_offset(name)
    except ValueError, TypeError, OverflowError:
        raise ValueError(f"freq={freq!r} is not a pandas frequency such as 'h', 'D', 'B', 'W' or 'MS'.") from None


def skips_weekends(freq: Any) -> bool:
    return freq is not None and type(offset_of(freq)) in (pd.offsets.BusinessDay, pd.offsets.BusinessHour)


def suggested(rows: int, span: pd.Timedelta) -> str:
    """The shortest usual frequency at which so many rows of a log would fill each period."""
    usual = {"min": "1min", "h": "1h", "D": "1D", "W": "7D"}
    return next((freq for freq, step in usual.items() if rows >= _ROWS_A_PERIOD * span / pd.Timedelta(step)), "MS")


def monthly_rules(months: int, day: int) -> list[Rule]:
    return [Monthly(months, day), Monthly(months, day, "last"), Monthly(months, day, "first")]


def rules_for(freq: Any, encoding: Encoding) -> list[Rule]:
    """The rules that `freq` may stand for, likeliest first. It gives the step; the data says where steps fall."""
    day = encoding.day
    if not day and encoding.dtype.kind != "m":
        if isinstance(freq, str):
            raise DataError(f"freq={freq!r} needs dates, but the times are plain numbers. Pass period= for a season.")
        return [Fixed(whole_number("freq", freq), 0)]
    offset = offset_of(freq)
    kind, number = type(offset).__name__, whole_number("freq", offset.n)
    anchored = re.fullmatch("(B|Business)?(Year|Quarter|Month)(Begin|End)", kind)
    if day and anchored:
        rules = monthly_rules(_MONTHS[anchored[2]] * number, day)
        on_a_weekday = rules[1] if anchored[3] == "End" else rules[2]
        return [on_a_weekday, *rules] if anchored[1] else rules
    if day and kind.startswith("SemiMonth") and number == 1:
        days = (1, offset.day_of_month) if kind.endswith("Begin") else (offset.day_of_month, LAST_DAY)
        return [DaysOfMonth(days, day)]
    hours = {"Week": 168 * number, "Day": 24 * number}
    if number == 1:
        hours |= {"BusinessDay": 24, "BusinessHour": 1}
    if kind in hours or isinstance(offset, pd.offsets.Tick):
        nanoseconds = hours[kind] * 3600 * 10**9 if kind in hours else offset.nanos
        size, rest = divmod(nanoseconds, pd.Timedelta(1, encoding.unit or np.datetime_data(encoding.dtype)[0]).value)
        if not rest and size < 2**62:
            return [Fixed(size, day)]
    raise ValueError(f"freq={freq!r} is not supported. Use a fixed step, 'B', 'SMS', or whole weeks or months.")
