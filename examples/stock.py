"""Plot a price with its moving averages, forecast 20 trading days, and see if anything beats the random walk.

python examples/stock.py [FILE [TARGET]] [--below PRICE]
"""

import argparse
from pathlib import Path

from matplotlib import pyplot

import tsforecast as tsf

parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
parser.add_argument("file", nargs="?", default=Path(__file__).resolve().parents[1] / "data" / "goog.csv")
parser.add_argument("target", nargs="?", help="the column of prices (default: close, price, or the only one)")
parser.add_argument("--below", type=float, help="a price to give the chance of (default: 10%% under the last)")
arguments = parser.parse_args()
output = Path("output")

# The naive forecast, that the price stays where it is, is the random walk's.
models = ["auto", "drift", tsf.SMA(38), "ema", "linear", "knn", "tree", "mlp"]
try:
    prices = tsf.read(arguments.file)
    target = arguments.target or next((name for name in prices if name.lower().startswith(("close", "price"))), None)
    backtest = tsf.backtest(prices, 20, target=target, models=models, baseline="naive")
except tsf.DataError as error:
    parser.error(str(error))
print(backtest, end="\n\n")
tests = backtest.significance()
if tests["p_value"].isna().all():
    print("The history is too short to tell whether anything beats the random walk.")
elif winners := list(tests.index[tests["beats_baseline"]]):
    print(f"On this history, the random walk is beaten by: {', '.join(winners)}.")
else:
    print("Nothing beats the random walk by more than luck.")
backtest.to_html(output / "stock.html")
forecast = backtest.forecast()
forecast.plot().figure.savefig(output / "stock-forecast.png")

# Dropping the empty rows of holidays makes each window a number of trading days.
close = prices.set_index(prices.columns[0])[backtest.target].dropna()
level = 0.9 * close.iloc[-1] if arguments.below is None else arguments.below
chance = forecast.probability(below=level)["probability"].iloc[-1]
print(f"The chance that the price is below {level:,.2f} in 20 trading days is {chance:.0%}.")

figure, ax = pyplot.subplots(figsize=(9, 4), layout="constrained")
ax.plot(close, color="black", linewidth=0.7, label="price")
ax.plot(tsf.sma(close, window=38), color="#0072b2", label="38-day SMA")
ax.plot(tsf.sma(close, window=200), color="#e69f00", label="200-day SMA")
ax.plot(tsf.ema(close, span=100), color="#009e73", linestyle="--", label="EMA, 100-day span")
ax.legend(frameon=False)
figure.savefig(output / "stock-averages.png")

print(f"The plots and the report are in {output.resolve()}; start with stock.html.")
