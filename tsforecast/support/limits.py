"""Stated limits, set above what users bring, and the check for whole-number arguments."""

from numbers import Integral

MAX_HORIZON = 10_000
MAX_LAGS = 10_000
MAX_MAGNITUDE = 1e100  # errors are squared and summed
MAX_CATEGORIES = 200
MAX_FORECAST_VALUES = 50_000_000  # series times steps; their table takes about 8 GB to make
MAX_RESULT_NUMBERS = 600_000_000  # those times the bounds, quantiles and models; about 5 GB
MAX_SAMPLED_VALUES = 100_000_000  # a table of paths takes about 50 bytes a value
MAX_TABLE_VALUES = 1_000_000_000
MAX_LOG_CELLS = 100_000_000  # series times periods
# Past FREE_GRID_STEPS, the time grid may have only so many steps for each row of data.
FREE_GRID_STEPS = 100_000
MAX_GRID_STEPS_PER_ROW = 20


def refuse_oversized(rows: int, horizon: int, columns: int = 1) -> None:
    """`columns` counts the forecast, its bounds and its quantiles, over all the models of a backtest."""
    most = min(MAX_FORECAST_VALUES, MAX_RESULT_NUMBERS // columns)
    if rows * horizon > most:
        wide = f" with {columns:,} columns" if most < MAX_FORECAST_VALUES else ""
        raise ValueError(
            f"{rows:,} forecasts of {horizon:,} steps are past the limit of {most:,} values{wide}. "
            "Use a shorter horizon, or fewer series, origins, models or quantiles."
        )


def whole_number(name: str, value: object, least: int = 1, most: int | None = None) -> int:
    """Return an argument as an int, or raise a ValueError that names it."""
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise ValueError(f"{name}= must be a whole number of at least {least}, not {value!r}.")
    if most is not None and int(value) > most:
        raise ValueError(f"{name}={int(value):,} is past the limit of {most:,}.")
    return int(value)
