"""Find the local clock behind times that were saved in UTC."""

from datetime import tzinfo

import numpy as np
import pandas as pd

from tsforecast.support.arrays import spread

# One zone for each common pairing of an offset with the dates on which clocks change.
_ZONES = (
    "America/New_York", "Europe/Berlin", "Europe/London", "Australia/Sydney", "America/Chicago", "America/Denver",
    "America/Los_Angeles", "Europe/Helsinki", "Asia/Jerusalem", "Pacific/Auckland", "Australia/Adelaide",
    "America/Mexico_City", "America/Sao_Paulo",
)  # fmt: skip
_SAMPLED_TIMES = 100_000
_MINUTES_A_DAY = 1440


def home_zone(times: pd.DatetimeIndex, step: pd.Timedelta) -> tzinfo | None:
    """The zone whose clock changes explain why times at a fixed UTC offset shift by an hour twice a year, if one does.

    On the right clock, daily or longer steps keep one time of day, and sessions keep their hours of the week.
    """
    if times.tz.utcoffset(None) is None:
        return None
    times = times[spread(len(times), _SAMPLED_TIMES)]
    intraday = step < pd.Timedelta(hours=16)
    cycle = _MINUTES_A_DAY * (7 if intraday else 1)

    def minutes_used(local: pd.DatetimeIndex) -> np.ndarray:
        minutes = local.tz_localize(None).to_numpy().astype("M8[m]").astype(np.int64)
        return np.flatnonzero(np.bincount(minutes % cycle))

    given = minutes_used(times)
    if intraday:
        hours = len(np.unique(given // 60))
        # Only a week with closed hours can show a clock, and only if each open hour is seen several times.
        if hours == 7 * 24 or len(times) < 3 * len(given):
            return None
    elif len(given) != 2:
        return None
    used = {zone: minutes_used(times.tz_convert(zone)) for zone in _ZONES}
    # Zones that change together fit equally well; dates are then taken to be stamped at midnight.
    best = min(used, key=lambda zone: (len(used[zone]), not intraday and used[zone][0] != 0))
    return times.tz_convert(best).tz if len(used[best]) < len(given) else None
