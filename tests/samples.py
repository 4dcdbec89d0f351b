"""Small seeded data sets for the tests."""

from pathlib import Path

import numpy as np
import pandas as pd

DATA = Path(__file__).parent.parent / "data"


def monthly_panel(lengths=(72, 60, 48), seed=0):
    """Trending, seasonal, positive series of different sizes that end together: unique_id, ds, y."""
    rng, parts = np.random.default_rng(seed), []
    for number, length in enumerate(lengths):
        t = np.arange(length)
        y = (1 + number % 5) * (100 + 0.5 * t + 12 * np.sin(2 * np.pi * t / 12 + number) + rng.normal(0, 3, length))
        times = pd.date_range(end="2023-12-01", periods=length, freq="MS")
        parts.append(pd.DataFrame({"unique_id": f"s{number}", "ds": times, "y": y}))
    return pd.concat(parts, ignore_index=True)


def daily(values, start="2024-01-01"):
    return pd.Series(values, pd.date_range(start, periods=len(values)), name="y")


def weather():
    return pd.read_csv(DATA / "seattle-weather.csv", parse_dates=["date"])
