"""Text and numbers to times, by the same rules for a file and for a DataFrame.

`cells` reads one cell, `names` one column name, and `columns` and `order` settle what only a whole column can tell.
"""

from tsforecast.time.parsing.cells import are_dates, looks_like_time
from tsforecast.time.parsing.columns import compact_dates, parse_times, to_times
from tsforecast.time.parsing.spelling import TimeSpelling

__all__ = ["TimeSpelling", "are_dates", "compact_dates", "looks_like_time", "parse_times", "to_times"]
