"""Forecast two weeks of sales for many stores at once, using promotions that are planned in advance.

python examples/stores.py [FILE [TARGET]] [--id COLUMN ...] [--known COLUMN ...]

In a file of your own, put the planned values of known columns in rows that follow the last sale.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd

import tsforecast as tsf


def simulate(stores=200, days=365, planned=14):
    """Daily sales with a weekly shape, a drifting level and a lift from promotions. The last days are yet to come."""
    random, dates = np.random.default_rng(0), pd.date_range("2024-01-01", periods=days + planned)
    promotion = random.random((stores, len(dates))) < 0.1
    level = random.lognormal(4, 0.6, (stores, 1)) * np.exp(random.normal(0, 0.01, promotion.shape).cumsum(axis=1))
    week = np.array([0.8, 0.85, 0.9, 1.0, 1.2, 1.4, 0.85])[dates.day_of_week]
    sales = random.poisson(level * week * (1 + 0.5 * promotion)).astype(float)
    sales[:, days:] = np.nan
    index = pd.MultiIndex.from_product([[f"store {n + 1}" for n in range(stores)], dates], names=["store", "date"])
    return pd.DataFrame({"sales": sales.ravel(), "promotion": promotion.ravel().astype(int)}, index).reset_index()


parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
parser.add_argument("file", nargs="?", help="default: 200 simulated stores")
parser.add_argument("target", nargs="?", help="the column to forecast (default: sales, or the only one)")
parser.add_argument("--id", nargs="+", help="the columns that name a series (default: store)")
parser.add_argument("--known", nargs="+", help="the columns known in advance (default: promotion)")
arguments = parser.parse_args()
output = Path("output")

try:
    sales = tsf.read(arguments.file) if arguments.file else simulate()
    backtest = tsf.backtest(
        sales,
        14,
        target=arguments.target or ("sales" if "sales" in sales else None),
        id=arguments.id or ("store" if "store" in sales else None),
        known=arguments.known or ("promotion" if "promotion" in sales else None),
        models=["linear", "ema", "seasonal_naive"],
        refit="once",
    )
except tsf.DataError as error:
    parser.error(str(error))
print(backtest, end="\n\n")
backtest.to_html(output / "stores.html")
backtest.plot().figure.savefig(output / "stores-backtest.png")

print(f"The plot and the report are in {output.resolve()}; start with stores.html.")
