"""The page as a reader uses it, in Chromium."""

import os
import re
import shutil

import numpy as np
import pandas as pd
import pytest
from samples import daily, monthly_panel

import tsforecast as tsf
from tsforecast.page import download

webdriver = pytest.importorskip("selenium.webdriver")
waiting = pytest.importorskip("selenium.webdriver.support.wait")
Keys = webdriver.Keys

MARKUP = "</script><img src=x onerror=document.title='run'> &amp; \"$&"


@pytest.fixture(scope="module")
def browser():
    chromium, driver = shutil.which("chromium"), shutil.which("chromedriver")
    if not (chromium and driver):
        pytest.skip("needs chromium and chromedriver on PATH")
    options = webdriver.ChromeOptions()
    options.binary_location = chromium
    flags = ["headless", "no-first-run", "disable-gpu", "disable-quic", "disable-sync"]
    flags += ["disable-background-networking", "disable-component-update"]
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        flags.append("no-sandbox")
    for flag in flags:
        options.add_argument(f"--{flag}")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as opened:
        yield opened


class Page:
    def __init__(self, browser, path, width=1100, scheme="light", scripts=True):
        self.browser = browser
        screen = {"width": width, "height": 900, "deviceScaleFactor": 1, "mobile": width < 500}
        theme = {"name": "prefers-color-scheme", "value": scheme}
        browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", screen)
        browser.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": [theme]})
        browser.execute_cdp_cmd("Emulation.setScriptExecutionDisabled", {"value": not scripts})
        browser.get(path.as_uri())
        if scripts:
            self.until(lambda: self.find("#readout").text)

    def until(self, condition):
        return waiting.WebDriverWait(self.browser, 30, poll_frequency=0.05).until(lambda _: condition())

    def find(self, selector):
        return self.browser.find_element("css selector", selector)

    def each(self, selector, expression="item.textContent"):
        script = f"return [...document.querySelectorAll(arguments[0])].map(item => {expression})"
        return self.browser.execute_script(script, selector)

    def sort(self, table, heading):
        self.browser.find_element("xpath", f"//table[@id='{table}']//button[text()='{heading}']").send_keys(Keys.ENTER)
        return self.each(f"#{table} tbody tr:not([hidden]) th > :first-child")

    def reading(self):
        """The time that is read out, and its figures."""
        figures = re.findall(r"-?[\d,.]+", " ".join(self.each("#readout b")))
        return self.find("#readout strong").text, [float(figure.replace(",", "")) for figure in figures]


@pytest.fixture(scope="module")
def data():
    table = monthly_panel([60] * 15)
    return table.assign(unique_id=table["unique_id"].replace({"s7": MARKUP, "s3": "Zürich"}))


@pytest.fixture(scope="module")
def backtest(data):
    return tsf.backtest(data, 3, models=["drift", "mean", "sma", "theta"], baseline="naive", refit="once")


@pytest.fixture(scope="module")
def report(backtest, tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(download, "_MOST_PLAIN_VALUES", 0)
        return backtest.to_html(tmp_path_factory.mktemp("page") / "report.html")


@pytest.fixture
def page(browser, report):
    yield Page(browser, report)
    assert browser.get_log("browser") == [] and browser.title == "Forecast of y"


@pytest.mark.parametrize(("typed", "name"), [("s1", "s1"), ("ZURICH", "Zürich"), ("<img src=x", MARKUP)])
def test_a_search_shows_the_series_with_its_forecast_and_scores(page, backtest, typed, name):
    page.find("#search").send_keys(typed)
    assert page.each("#series-name") == [name] and not page.each("img[src=x]")
    expected = backtest.forecast().to_frame().query("unique_id == @name")
    assert page.each("#forecast-table tbody th") == expected["ds"].astype(str).tolist()
    cells = np.array(page.each("#forecast-table td"), float).reshape(3, -1)
    np.testing.assert_allclose(cells, expected.iloc[:, 2:], atol=0.051)
    scores = dict(zip(page.each("#series-scores dt"), page.each("#series-scores dd"), strict=True))
    assert float(scores["MAE"]) == pytest.approx(backtest.scores("series")["mae"][backtest.winner, name], rel=0.01)


def test_a_search_that_finds_nothing_says_so(page):
    page.find("#search").send_keys("s99")
    assert "No series" in page.find("#found").text and not page.each("#series-table tbody tr:not([hidden])")


def test_the_keyboard_reads_the_forecast_the_history_and_the_tests(page, backtest):
    page.find("#search").send_keys("s4", Keys.ENTER)
    chart = page.browser.switch_to.active_element
    assert chart.get_attribute("id") == "chart" and chart.value_of_css_property("outline-width") == "3px"
    chart.send_keys(Keys.END)
    last = backtest.forecast().to_frame().query("unique_id == 's4'").iloc[-1]
    assert page.reading() == ("2024-03-01", pytest.approx(last.iloc[2:].tolist(), abs=0.051))
    chart.send_keys(*[Keys.LEFT] * 4)
    tested = backtest.to_frame().query("unique_id == 's4' and model == @backtest.winner and ds >= '2023-11'")
    assert page.reading() == ("2023-11-01", pytest.approx(tested[["actual", "forecast"]].iloc[0].tolist(), abs=0.051))
    assert "2 steps ahead" in page.find("#readout").text


def test_pointing_reads_the_nearest_time(page):
    chart = page.find("#chart")
    webdriver.ActionChains(page.browser, 0).move_to_element_with_offset(
        chart, chart.size["width"] // 2 - 10, 0
    ).perform()
    assert page.reading()[0] == "2024-03-01"


def test_the_series_sort_to_the_worst_and_the_largest(page, backtest, data):
    mase = backtest.scores("series").loc[backtest.winner, "mase"].sort_values()
    assert page.sort("series-table", "MASE") == mase.index[::-1][:10].tolist()
    page.find("#more").send_keys(Keys.ENTER)
    assert page.sort("series-table", "MASE") == mase.index.tolist()
    sizes = data.query("ds >= '2023'").groupby("unique_id")["y"].mean().sort_values(ascending=False)
    assert page.sort("series-table", "Recent average") == sizes.index.tolist()
    page.find("#series-table tbody tr:last-child button").send_keys(Keys.ENTER)
    assert page.each("#series-name") == [sizes.index[-1]]


def test_the_leaderboard_sorts_by_value_with_the_best_first(page, backtest):
    gains = backtest.significance()["skill"].sort_values(ascending=False)
    assert (gains < 0).any() and page.sort("leaderboard", "Gain") == gains.index.tolist()
    assert page.sort("leaderboard", "Gain") == gains.index[::-1].tolist()
    assert page.sort("leaderboard", "Model") == sorted(gains.index)
    assert page.sort("leaderboard", "Luck")[-1] == page.sort("leaderboard", "Luck")[-1] == backtest.baseline


def test_a_packed_download_arrives_as_plain_csv(page, backtest, tmp_path):
    page.browser.execute_cdp_cmd("Browser.setDownloadBehavior", {"behavior": "allow", "downloadPath": str(tmp_path)})
    page.until(lambda: page.find("#download").get_attribute("download") == "forecast.csv")
    page.find("#download").send_keys(Keys.ENTER)
    page.until(lambda: (file := tmp_path / "forecast.csv").exists() and file.stat().st_size)
    table, expected = pd.read_csv(tmp_path / "forecast.csv"), backtest.forecast().to_frame()
    assert table["unique_id"].tolist() == expected["unique_id"].tolist()
    np.testing.assert_allclose(table.iloc[:, 2:], expected.iloc[:, 2:], atol=0.051)


def test_a_dark_phone_hides_no_score_and_reads_a_tap(browser, report):
    page = Page(browser, report, width=390, scheme="dark")
    assert page.each("html", "item.scrollWidth") == [390]
    assert page.each("body", "getComputedStyle(item).backgroundColor") == ["rgb(18, 23, 29)"]
    assert max(page.each("#leaderboard td", "item.getBoundingClientRect().right")) <= 390
    page.until(lambda: page.find("#series .sideways").is_displayed())
    edges = page.each("#chart .time", "[item.getBoundingClientRect().left, item.getBoundingClientRect().right]")
    assert len(edges) >= 2 and (np.diff(np.ravel(edges)) > 0).all()
    [box] = page.each("#chart", "(item.scrollIntoView(), item.getBoundingClientRect())")
    touch = {"type": "touchStart", "touchPoints": [{"x": box["left"] + 2, "y": box["top"] + 50}]}
    browser.execute_cdp_cmd("Input.dispatchTouchEvent", touch)
    browser.execute_cdp_cmd("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
    page.until(lambda: page.reading()[0] == "2019-01-01")


def test_without_scripts_the_page_still_has_a_chart_the_forecast_and_every_series(browser, report):
    page = Page(browser, report, scripts=False)
    assert page.find("#picture img").is_displayed() and not page.find("#search").is_displayed()
    assert "2024-03-01" in page.find("#forecast-table").text
    assert len(browser.find_elements("css selector", "#series-table tbody tr:not([hidden])")) == 15


def test_a_forecast_of_classes_has_a_page_of_its_own(browser, tmp_path):
    forecast = tsf.forecast(daily([MARKUP, "sun", "sun", "sun"] * 30), 2, model="mean")
    page = Page(browser, forecast.to_html(tmp_path / "forecast.html"))
    assert page.find("#readout strong").text == "Tue 2024-04-30"
    assert page.each("#readout span") == ["forecast sun ", "sun 75% ", f"{MARKUP} 25% "]
    assert browser.get_log("browser") == []


@pytest.mark.parametrize("size", [1e-9, 1.0, 1e18])
def test_values_of_any_size_are_read_at_their_hour(browser, tmp_path, size):
    values = pd.Series(size * np.arange(1.0, 49), pd.date_range("2024-03-30", periods=48, freq="h", tz="Europe/Paris"))
    page = Page(browser, tsf.forecast(values, 1, model="drift", levels=()).to_html(tmp_path / "forecast.html"))
    assert page.find("#readout strong").text == "Mon 2024-04-01 01:00+02:00"
    assert float(page.find("#readout b").text) == pytest.approx(49 * size, rel=1e-5, abs=0)
    assert browser.get_log("browser") == []
