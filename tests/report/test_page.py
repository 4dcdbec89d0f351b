import base64
import gzip
import io
import os
import re
import shutil
from html import unescape
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from samples import daily, monthly_panel

import tsforecast as tsf
from tsforecast.plots.diagnosis import plot_residuals
from tsforecast.report import insight, outlook
from tsforecast.report.findings import Findings
from tsforecast.report.tables import confusion

ODD = "=</script><img src=x onerror=alert(1)> $\\frac{$ \x1b[31m東京 {{ 7 * 7 }}"


def page_of(backtest, folder, **options):
    return backtest.to_html(folder / "report.html", **options).read_text(encoding="utf-8")


def downloaded(page):
    return pd.read_csv(io.BytesIO(base64.b64decode(re.search(r'text/csv;base64,([^"]+)', page)[1])))


def pictures(page):
    return [ElementTree.fromstring(base64.b64decode(svg)) for svg in re.findall(r'svg\+xml;base64,([^"]+)', page)]


def test_one_series_gets_every_section_and_leaves_matplotlib_alone(tmp_path):
    data = monthly_panel([96]).drop(columns="unique_id")
    backtest = tsf.backtest(data, 3, models=["linear", "mean"], refit="once")
    with matplotlib.rc_context({"text.usetex": True}):  # a user's setting that would fail without LaTeX
        before, figures = dict(matplotlib.rcParams.copy()), pyplot.get_fignums()
        page = page_of(backtest, tmp_path)
        assert dict(matplotlib.rcParams.copy()) == before and pyplot.get_fignums() == figures
    sections = ["verdict", "forecast", "scores", "actuals", "errors", "closer-look", "drivers", "notes", "method"]
    assert re.findall(r'<section id="([^"]+)"', page) == sections
    assert backtest.verdict() in unescape(page)
    assert all(address.startswith("data:") for address in re.findall(r'(?:src|href)="([^"]*)', page))
    assert len(page.encode()) < 1.5e6
    expected = tsf.forecast(data, 3, model=backtest.winner).to_frame()
    np.testing.assert_allclose(downloaded(page).iloc[:, 1:], expected.iloc[:, 1:])


def test_users_text_stays_text_in_a_panel(tmp_path):
    data = monthly_panel([60] * 12).rename(columns={"y": ODD})
    data["unique_id"] = ODD + data["unique_id"]
    backtest = tsf.backtest(data, 3, target=ODD, id="unique_id", models={ODD: "theta"}, refit="once")
    page = page_of(backtest, tmp_path, title=ODD)
    for html in (page, backtest._repr_html_(), backtest.forecast()._repr_html_()):
        assert "<img src=x" not in html and "&lt;img src=x" in html
    assert "\x1b" not in repr(backtest) + repr(backtest.forecast()) + backtest.verdict()
    assert any("=</script>" in "".join(picture.itertext()) for picture in pictures(page))
    assert downloaded(page)["unique_id"].str.startswith("'=").all()
    assert len(set(re.findall(r"\}\}(s\d+)", page))) <= 4  # never every series
    mase = backtest.scores("series").loc[backtest.winner, "mase"]
    assert f"Best series: {mase.idxmin()}<" in unescape(page) and f"Worst series: {mase.idxmax()}<" in unescape(page)


def test_known_covariates_need_their_future(tmp_path):
    x = np.random.default_rng(0).normal(size=103)
    table = pd.DataFrame({"time": range(103), "x": x, "y": 50 + 5 * x})
    backtest = tsf.backtest(table[:100], 3, target="y", known="x", models=["linear"], levels=(), refit="once")
    assert "Pass future=" in (without := page_of(backtest, tmp_path))
    with pytest.raises(tsf.DataError, match="Future values"):
        page_of(backtest, tmp_path, future=table[100:101])
    assert (tmp_path / "report.html").read_text(encoding="utf-8") == without
    page = page_of(backtest, tmp_path, future=table[100:])
    np.testing.assert_allclose(downloaded(page)["forecast"], table["y"][100:], atol=2)


def test_the_default_model_shows_its_blend_and_the_inputs_that_matter(tmp_path):
    x = np.random.default_rng(0).normal(size=(2, 120))
    table = pd.DataFrame({"time": range(120), "lead": x[0], "y": 50 + 5 * np.roll(x[0], 1) + x[1]})
    page = page_of(tsf.backtest(table, 1, target="y", past="lead", models=["auto"], refit="once"), tmp_path)
    assert "The models in the blend" in page and "What ridge relies on" in page
    assert any("lead_lag_1" in "".join(picture.itertext()) for picture in pictures(page))


def test_the_latest_residuals_of_a_long_series_have_no_warm_up(tmp_path, monkeypatch):
    monkeypatch.setattr(insight, "_MOST_STEPS", 100)
    values = np.random.default_rng(0).normal(size=300)
    drawn = []
    monkeypatch.setattr(
        insight, "plot_residuals", lambda tables, *_: drawn.append(tables) or plot_residuals(tables, *_)
    )
    page_of(tsf.backtest(values, 1, models=[tsf.SMA(50)], levels=()), tmp_path)
    expected = values - pd.Series(values).rolling(50).mean().shift()
    np.testing.assert_allclose(drawn[0]["fitted"]["residual"], expected[-100:])


def test_classes_get_a_confusion_table(tmp_path):
    labels = daily(np.random.default_rng(0).choice(["sun", "rain", "fog"], 120))
    backtest = tsf.backtest(labels, 2, models=["naive"])
    tested = backtest.to_frame()
    expected = pd.crosstab(tested["actual"], tested["forecast"])
    assert confusion(Findings(backtest.outcome)).stack().to_dict() == expected.stack().to_dict()
    assert 'id="confusion"' in page_of(backtest, tmp_path)


@pytest.mark.parametrize(
    ("data", "options", "words"),
    [
        (np.zeros(40), {"horizon": 2, "levels": ()}, "Nothing beats the naive baseline"),
        ([1, 2, 4], {"horizon": 1}, "Too few origins"),
        (pd.Series(np.arange(50.0), pd.period_range("2020", periods=50, freq="Q")), {"holdout": 0.2}, "10 quarters"),
        (np.arange(60.0) ** 1.5, {"horizon": 1, "gap": 2, "history": 10}, "on the latest 10 steps"),
    ],
)
def test_unusual_backtests(tmp_path, data, options, words):
    page = page_of(tsf.backtest(data, models=["drift"], **options), tmp_path)
    assert words in page
    assert not re.search(r"\b(nan|inf|None)\b", re.sub(r"base64,[^\"]+", "", page))


@pytest.mark.parametrize(("room", "columns", "whole"), [(10**6, 7, True), (9_000, 3, True), (2_000, 3, False)])
def test_a_large_download_says_what_it_leaves_out(monkeypatch, room, columns, whole):
    monkeypatch.setattr(outlook, "_MOST_PLAIN_VALUES", 0)
    monkeypatch.setattr(outlook, "_MOST_PACKED_BYTES", room)
    forecast = tsf.forecast(monthly_panel([30] * 100), 12, model="drift")
    file = outlook.download(forecast)
    table = pd.read_csv(io.BytesIO(gzip.decompress(base64.b64decode(file.content))))
    assert (table.shape[1], len(table) == 1200) == (columns, whole)
    assert ("central forecast only" in file.caveat, "for the first" in file.caveat) == (columns == 3, not whole)
    np.testing.assert_allclose(table["forecast"], forecast.to_frame()["forecast"][: len(table)], atol=0.051)


@pytest.fixture
def browser():
    chromium, driver = shutil.which("chromium"), shutil.which("chromedriver")
    if not (chromium and driver):
        pytest.skip("needs chromium and chromedriver on PATH")
    webdriver = pytest.importorskip("selenium.webdriver")
    options = webdriver.ChromeOptions()
    options.binary_location = chromium
    flags = ["headless", "no-first-run", "disable-gpu", "disable-quic", "disable-sync"]
    flags += ["disable-background-networking", "disable-component-update", "window-size=1100,900"]
    for flag in flags + ["no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0):
        options.add_argument(f"--{flag}")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as opened:
        yield opened


def test_the_leaderboard_sorts_in_a_browser(browser, tmp_path, monkeypatch):
    monkeypatch.setattr(outlook, "_MOST_PLAIN_VALUES", 0)
    backtest = tsf.backtest(monthly_panel(), 3, models=["drift", "mean", "sma", "naive"], levels=(), refit="once")
    browser.get(backtest.to_html(tmp_path / "report.html").as_uri())

    def sorted_by(heading):
        browser.find_element("xpath", f"//button[text()='{heading}']").click()
        return [cell.get_attribute("data-value") for cell in browser.find_elements("css selector", "th[data-value]")]

    by_bias = backtest.scores()["bias"].sort_values().index.tolist()
    assert sorted_by("Bias") == by_bias != backtest.scores().index.tolist()
    assert sorted_by("Bias") == by_bias[::-1]
    assert sorted_by("Model") == sorted(by_bias)
    assert sorted_by("Luck")[-1] == sorted_by("Luck")[-1] == backtest.baseline
    assert browser.find_element("id", "download").get_attribute("download") == "forecast.csv"
    assert browser.execute_script("return [...document.images].every(image => image.naturalWidth > 0)")
    assert browser.get_log("browser") == []
