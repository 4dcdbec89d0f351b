import base64
import gzip
import io
import json
import re
from concurrent.futures import ThreadPoolExecutor
from copy import replace
from html import unescape
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from samples import daily, monthly_panel

import tsforecast as tsf
from tsforecast.page import download, explorer, series
from tsforecast.plots.diagnosis import plot_residuals
from tsforecast.report import insight
from tsforecast.report.findings import Findings
from tsforecast.report.tables import confusion

ODD = "=</script><img src=x onerror=alert(1)> $\\frac{$ \x1b[31m東京 {{ 7 * 7 }}"


def page_of(backtest, folder, **options):
    return backtest.to_html(folder / "report.html", **options).read_text(encoding="utf-8")


def downloaded(page):
    return pd.read_csv(io.BytesIO(base64.b64decode(re.search(r'text/csv;base64,([^"]+)', page)[1])))


def words_of(page):
    return unescape(re.sub(r"(?s)<(script|style).*?</\1>|<[^>]*>", " ", page))


def packed(page):
    return json.loads(gzip.decompress(base64.b64decode(re.search(r'id="series-data">([^<]+)', page)[1])))


def listed(page):
    return re.findall(r'<th scope="row"><button>([^<]*)', page)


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
    mase = backtest.scores("series").loc[backtest.winner, "mase"]
    assert f"Best series: {mase.idxmin()}<" in unescape(page) and f"Worst series: {mase.idxmax()}<" in unescape(page)


def test_known_covariates_need_their_future(tmp_path):
    x = np.random.default_rng(0).normal(size=103)
    table = pd.DataFrame({"time": range(103), "x": x, "y": 50 + 5 * x})
    backtest = tsf.backtest(table[:100], 3, target="y", known="x", models=["linear"], levels=(), refit="once")
    assert "It needs the future values of x" in (without := page_of(backtest, tmp_path))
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
    assert not re.search(r"\b(nan|inf|None)\b", words_of(page))


@pytest.mark.parametrize(("room", "columns", "whole"), [(10**6, 7, True), (9_000, 3, True), (2_000, 3, False)])
def test_a_large_download_says_what_it_leaves_out(monkeypatch, room, columns, whole):
    monkeypatch.setattr(download, "_MOST_PLAIN_VALUES", 0)
    monkeypatch.setattr(download, "_MOST_PACKED_BYTES", room)
    forecast = tsf.forecast(monthly_panel([30] * 100), 12, model="drift")
    file = download.download(forecast.to_frame(), np.full(100, 1))
    table = pd.read_csv(io.BytesIO(gzip.decompress(base64.b64decode(file.content))))
    assert (table.shape[1], len(table) == 1200) == (columns, whole)
    assert ("central forecast only" in file.caveat, "for the first" in file.caveat) == (columns == 3, not whole)
    np.testing.assert_allclose(table["forecast"], forecast.to_frame()["forecast"][: len(table)], atol=0.051)


def test_two_threads_leave_the_callers_plot_settings_as_they_were(tmp_path):
    forecast = tsf.forecast(np.arange(30.0), 3, model="drift")
    with matplotlib.rc_context({"font.size": 31, "svg.fonttype": "path"}), ThreadPoolExecutor(2) as threads:
        before = dict(matplotlib.rcParams.copy())
        pages = list(threads.map(lambda number: page_of(forecast, tmp_path / str(number)), range(4)))
        assert dict(matplotlib.rcParams.copy()) == before and len(set(pages)) == 1


def test_a_forecast_has_a_page_in_plain_words(tmp_path):
    values = daily(np.linspace(30, 0, 40), start="2024-01-01 09:00")
    forecast = tsf.forecast(values, 3, model="drift")
    page = page_of(forecast, tmp_path)
    assert "floor=" in " ".join(forecast.notes) and "raised to the floor" in page and "=" not in words_of(page)
    assert packed(page)["labels"][-1] == "2024-02-12" and "09:00" not in words_of(page)
    np.testing.assert_allclose(downloaded(page).iloc[:, 1:], forecast.to_frame().iloc[:, 1:])


def test_the_first_and_the_typical_series_are_still_running(tmp_path):
    data = monthly_panel([48] * 9)
    data = data[(data["unique_id"] != "s4") | (data["ds"] < "2023-03")]
    data.loc[data["unique_id"] == "s4", "y"] *= 100
    data.loc[(data["unique_id"] == "s3") & (data["ds"] >= "2023"), "y"] = 0
    page = page_of(tsf.backtest(data, 3, models=["drift"], levels=(), refit="once"), tmp_path)
    assert listed(page)[0] == "s8" and listed(page)[-2:] == ["s4", "s3"] and page.count("<small>ended") == 1
    assert re.search(r'id="series-name">(\w+)', page)[1] == "s8"
    assert re.search(r"Typical series: (\w+)", page)[1] in ("s1", "s2", "s6", "s7")


def test_a_page_that_cannot_hold_every_series_keeps_the_largest_and_the_worst(tmp_path, monkeypatch):
    monkeypatch.setattr(explorer, "_MOST_SERIES", 8)
    data = monthly_panel([40] * 30)
    backtest = tsf.backtest(data, 3, models=["naive"], baseline="naive", levels=())
    page = page_of(backtest, tmp_path)
    largest = data.query("ds >= '2023'").groupby("unique_id")["y"].mean().nlargest(2).index
    worst = backtest.scores("series").loc["naive", "mase"].nlargest(2).index
    assert {*largest, *worst} <= set(listed(page)) and len(packed(page)["series"]) == len(listed(page)) == 8
    assert "keeps 8 of the 30 series: the largest and the worst" in page


@pytest.mark.parametrize(("room", "all_series", "all_history"), [(10**6, 1, 1), (9_000, 1, 0), (2_000, 0, 0)])
def test_history_is_shortened_before_a_series_is_left_out(tmp_path, monkeypatch, room, all_series, all_history):
    monkeypatch.setattr(series, "_MOST_PACKED_BYTES", room)
    page = page_of(tsf.forecast(monthly_panel([200] * 40), 3, model="naive", levels=()), tmp_path)
    kept = packed(page)["series"]
    assert (len(kept) == 40, len(kept[0]["actual"]) == 200) == (all_series, all_history)
    assert (f"keeps {len(kept)} of the 40 series" in page) != all_series


def test_forecasts_made_elsewhere_get_a_page_without_a_model(tmp_path):
    backtest = replace(tsf.backtest(monthly_panel(), 3, models=["drift"], levels=()), fits={})
    page = page_of(backtest, tmp_path)
    assert "were made elsewhere" in page and 'id="download"' not in page and 'id="drivers"' not in page
    assert all(any(one["tested"]) and not one["ahead"] for one in packed(page)["series"])


def test_a_blend_shows_one_set_of_weights_and_names_who_was_left_out(tmp_path):
    blend = tsf.Ensemble(["drift", "mean"], weights=[100, 1])
    words = words_of(page_of(tsf.backtest(np.arange(90.0), 3, models=[blend], levels=(), refit="once"), tmp_path))
    assert "drift (100%)" in words and "weighs" not in words
    assert re.search(r"Left out, as [^.]*: mean\.", words)


def test_ended_and_new_series_show_only_what_they_have(tmp_path):
    data = monthly_panel([48] * 4)
    data["price"] = np.random.default_rng(0).normal(size=len(data))
    future = data[data["ds"] >= "2023-10"].drop(columns="y").replace({"s1": "launch"})
    data = data[(data["ds"] < "2023-10") & ((data["unique_id"] != "s1") | (data["ds"] < "2022"))]
    backtest = tsf.backtest(data, 3, target="y", known="price", models=[], baseline="naive", levels=())
    page = page_of(backtest, tmp_path, future=future)
    rows = re.findall(r'data-series="(\d+)"><th scope="row"><button>(\w+)</button>(?: <small>(\w+))?', page)
    assert {name: status for _, name, status in rows if status} == {"s1": "ended", "launch": "new"}
    content = packed(page)
    shown = {name: content["series"][int(place)] for place, name, _ in rows}
    assert shown["launch"]["actual"] == [None] and shown["launch"]["ahead"] and not shown["s1"]["ahead"]
    assert content["labels"][shown["s1"]["firstLabel"] + len(shown["s1"]["actual"]) - 1] == "2021-12-01"
    tested = backtest.to_frame().query("unique_id == 's2'")["forecast"]
    np.testing.assert_allclose(
        np.array(shown["s2"]["tested"][-3:]) / 10 ** shown["s2"]["decimals"], tested[-3:], atol=0.06
    )


def test_test_forecasts_keep_their_dates_when_weekends_open_later(tmp_path):
    values = daily(np.arange(140.0))
    values = values[(values.index.day_of_week < 5) | (values.index > "2024-04-20")]
    backtest = tsf.backtest(values, 2, models=[], baseline="naive", levels=())
    content = packed(page_of(backtest, tmp_path))
    [shown], frame = content["series"], backtest.to_frame()
    pairs = zip(content["labels"], shown["tested"], strict=False)
    tested = {label: value / 10 ** shown["decimals"] for label, value in pairs if value is not None}
    assert tested == dict(zip(frame["time"].astype(str), frame["forecast"], strict=True))


def test_days_in_a_time_zone_show_no_midnight(tmp_path):
    forecast = tsf.forecast(daily(np.arange(30.0)).tz_localize("Europe/Paris"), 2, model="drift")
    for shown in (repr(forecast), forecast._repr_html_(), words_of(page_of(forecast, tmp_path))):
        assert "2024-01-31" in shown and "00:00" not in shown


@pytest.mark.parametrize("model", ["theta", "linear"])
def test_a_hierarchy_opens_on_its_total_and_is_scored_by_level(tmp_path, model):
    data = monthly_panel([48] * 4)
    data["state"] = data["unique_id"].isin(["s0", "s1"]).map({True: "north", False: "south"})
    options = {"id": ["state", "unique_id"], "hierarchy": [[], ["state"]], "levels": (), "baseline": "mean"}
    backtest = tsf.backtest(data, 3, models=model, refit="once", **options)
    page = page_of(backtest, tmp_path)
    assert listed(page)[:3] == ["(all) / (all)", "south / (all)", "north / (all)"] and len(listed(page)) == 7
    assert "(all)" not in re.search(r"Typical series: ([^<]+)", page)[1]
    cells = re.findall(r"<td>([^<]+)", page.partition("Scores by level")[2].partition("</table>")[0])
    np.testing.assert_allclose(np.array(cells[::2], float), backtest.scores("level").loc[model, "mase"], rtol=0.01)
