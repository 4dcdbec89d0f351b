"""Stated limits, set above what users bring, and the check for whole-number arguments."""

from numbers import Integral

MAX_HORIZON = 10_000
MAX_LAGS = 10_000
MAX_MAGNITUDE = 1e100  # errors are squared and summed
MAX_CATEGORIES = 200
MAX_FORECAST_VALUES = 200_000_000
MAX_SAMPLED_VALUES = 100_000_000  # a table of paths takes about 50 bytes a value
MAX_TABLE_VALUES = 1_000_000_000
MAX_LOG_CELLS = 100_000_000  # series times periods
# Past FREE_GRID_STEPS, the time grid may have only so many steps for each row of data.
FREE_GRID_STEPS = 100_000
MAX_GRID_STEPS_PER_ROW = 20


def refuse_oversized(rows: int, horizon: int) -> None:
    if rows * horizon > MAX_FORECAST_VALUES:
        raise ValueError(
            f"{rows:,} forecasts of {horizon:,} steps are past the limit of {MAX_FORECAST_VALUES:,} values. "
            "Use a shorter horizon, fewer origins or fewer series."
        )


def whole_number(name: str, value: object, least: int = 1, most: int | None = None) -> int:
    """Return an argument as an int, or raise a ValueError that names it."""
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise ValueError(f"{name}= must be a whole number of at least {least}, not {value!r}.")
    if most is not None and int(value) > most:
        raise ValueError(f"{name}={int(value):,} is past the limit of {most:,}.")
    return int(value)
