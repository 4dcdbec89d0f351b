import runpy
import sys
from pathlib import Path

import matplotlib
import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot

EXAMPLES = Path(__file__).parent.parent / "examples"


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Runs an example in an empty folder, and gives what it printed and the files that it wrote."""

    def run(name, *arguments):
        monkeypatch.setattr(sys, "argv", [name, *arguments])
        runpy.run_path(str(EXAMPLES / name), run_name="__main__")
        return capsys.readouterr().out, {file.name for file in (tmp_path / "output").iterdir()}

    matplotlib.use("agg")
    monkeypatch.chdir(tmp_path)
    yield run
    pyplot.close("all")


def test_weather(run):
    printed, files = run("weather.py")
    assert "a real win" in printed and "named the right weather" in printed and "chance of frost" in printed
    assert files == {"weather.html", "weather-kinds.html", "weather-forecast.png", "weather-backtest.png"}


def test_stock(run):
    printed, files = run("stock.py")
    assert "Nothing beats the random walk" in printed and "chance that the price is below" in printed
    assert files == {"stock.html", "stock-forecast.png", "stock-averages.png"}


def test_stock_admits_a_win_in_a_file_with_empty_holiday_rows(run):
    prices = 100 + np.arange(420) + np.random.default_rng(0).normal(0, 0.3, 420)
    table = pd.DataFrame({"day": pd.bdate_range("2022-01-03", periods=420), "SP500": prices, "other": 1.5})
    table.loc[30::45, "SP500"] = np.nan
    table.to_csv("own.csv", index=False)
    assert "the random walk is beaten by" in run("stock.py", "own.csv", "SP500")[0]


@pytest.mark.parametrize("name", ["weather.py", "stock.py", "stores.py"])
def test_a_file_that_needs_a_target_gets_the_usage(run, capsys, name):
    pd.DataFrame({"day": pd.date_range("2024", periods=50), "a": np.arange(50) / 3, "b": 1.5}).to_csv(
        "own.csv", index=False
    )
    with pytest.raises(SystemExit):
        run(name, "own.csv")
    message = capsys.readouterr().err
    assert "[target]" in message and "'a', 'b'" in message


def test_stores(run):
    printed, files = run("stores.py")
    assert "across 200 series" in printed and "a real win" in printed
    assert files == {"stores.html", "stores-backtest.png", "stores-orders.csv"}
    orders = pd.read_csv("output/stores-orders.csv")
    assert len(orders) == 200 and (orders.order / orders.forecast).between(1.01, 1.5).all()
    assert f"(all) (all) {orders.forecast.sum():,.0f}" in " ".join(printed.split())
    assert "Download CSV" in Path("output/stores.html").read_text(encoding="utf-8")
