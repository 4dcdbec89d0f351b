"""The sizes past which a file is refused, or read another way."""

from tsforecast.support.errors import DataError

MAX_BYTES = 1_000_000_000
MAX_CELLS = 200_000_000
MAX_COLUMNS = 20_000
HEAD_ROWS = 1000  # the table must start within these; no export has a longer preamble
LARGE_BYTES = 5_000_000  # from here on, a look at the head costs less than holding every cell as text
MANY_COLUMNS = 50  # past this, pandas' cost for each column outweighs that of its cells


def check_size(size: int, limit: int, unit: str) -> None:
    if size > limit:
        raise DataError(f"The file holds more than the limit of {limit:,} {unit}. Split it, or keep fewer columns.")
