"""Forecast 14 days of temperature, and compare the default model and four regressors with the baselines.

python examples/weather.py [FILE [TARGET]]
"""

import argparse
from pathlib import Path

import tsforecast as tsf

parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
parser.add_argument("file", nargs="?", default=Path(__file__).resolve().parents[1] / "data" / "seattle-weather.csv")
parser.add_argument("target", nargs="?", help="the column to forecast (default: temp_max, or the only one)")
arguments = parser.parse_args()
output = Path("output")

regressors = ["linear", "knn", "tree", "mlp"]
models = ["auto", *regressors, "naive", "seasonal_naive", "mean"]
try:
    weather = tsf.read(arguments.file)
    target = arguments.target or ("temp_max" if "temp_max" in weather else None)
    backtest = tsf.backtest(weather, 14, target=target, models=models)
except tsf.DataError as error:
    parser.error(str(error))
print(backtest, end="\n\n")
backtest.to_html(output / "weather.html")
backtest.plot().figure.savefig(output / "weather-backtest.png")

forecast = backtest.forecast()
print(forecast, end="\n\n")
forecast.plot().figure.savefig(output / "weather-forecast.png")

if "temp_min" in weather:  # the chance that any night freezes is that of the fortnight's lowest value
    frost = tsf.forecast(weather, 14, target="temp_min").minimum().probability(below=0)["probability"].item()
    print(f"The chance of frost on any day of the fortnight is {frost:.0%}.", end="\n\n")

if "weather" in weather and target != "weather":  # a column of words gets a probability for each of them
    kinds = tsf.backtest(weather, 3, target="weather", models=regressors, step=14)
    print(kinds.verdict(), end="\n\n")
    kinds.to_html(output / "weather-kinds.html", title="The kind of weather, three days ahead")

print(f"The plots and reports are in {output.resolve()}; start with weather.html.")
