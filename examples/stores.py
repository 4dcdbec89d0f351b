"""Forecast two weeks of sales for many stores at once, using planned promotions, and decide what to order.

python examples/stores.py [FILE [TARGET]] [--id COLUMN ...] [--known COLUMN ...] [--service-level SHARE]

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
    table = pd.DataFrame({"sales": sales.ravel(), "promotion": promotion.ravel().astype(int)}, index).reset_index()
    return table.assign(region=np.resize(["east", "north", "south", "west"], stores).repeat(len(dates)))


parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
parser.add_argument("file", nargs="?", help="default: 200 simulated stores")
parser.add_argument("target", nargs="?", help="the column to forecast (default: sales, or the only one)")
parser.add_argument("--id", nargs="+", help="the columns that name a series (default: region and store)")
parser.add_argument("--known", nargs="+", help="the columns known in advance (default: promotion)")
parser.add_argument("--service-level", type=float, default=0.95, help="the chance of not running out (default: 0.95)")
arguments = parser.parse_args()
output = Path("output")

try:
    sales = tsf.read(arguments.file) if arguments.file else simulate()
    roles = {
        "target": arguments.target or ("sales" if "sales" in sales else None),
        "id": arguments.id or [name for name in ("region", "store") if name in sales] or None,
        "known": arguments.known or ("promotion" if "promotion" in sales else None),
    }
    models = ["linear", "ema", "seasonal_naive"]
    backtest = tsf.backtest(sales, 14, models=models, refit="once", **roles)
except tsf.DataError as error:
    parser.error(str(error))
print(backtest, end="\n\n")
backtest.to_html(output / "stores.html")
backtest.plot().figure.savefig(output / "stores-backtest.png")

# The grand total, and one for each value of the first id column if there are several, all adding up.
ids = [name for name in backtest.scores(by="series").index.names[1:] if name in sales]
levels = [[], ids[:1]] if ids else None
try:
    forecast = tsf.forecast(
        sales, 14, model=backtest.winner, hierarchy=levels, quantiles=arguments.service_level, **roles
    )
except ValueError as error:
    parser.error(str(error))

# Daily bounds do not add up, so the order comes from the distribution of the fortnight's total.
fortnight = forecast.total().to_frame()
is_total = (fortnight[ids] == "(all)").any(axis=1)
orders = fortnight.loc[~is_total, [*ids, "forecast"]].assign(order=np.ceil(fortnight.filter(like="q_").iloc[:, 0]))
orders.to_csv(output / "stores-orders.csv", index=False)
print(f"Order this much to last 14 days with a chance of {arguments.service_level:.0%}:")
print(orders.head().to_string(index=False, float_format="{:,.0f}".format), end="\n\n")
if ids:
    print("Expected sales over those days, reconciled so that the totals are the sums of their parts:")
    totals = fortnight.loc[is_total, [*ids, "forecast", "lower_95", "upper_95"]]
    print(totals.to_string(index=False, float_format="{:,.0f}".format), end="\n\n")

print(f"The plot, the orders and the report are in {output.resolve()}; start with stores.html.")
