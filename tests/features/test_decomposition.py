"""Decomposition, against planted parts and statsmodels."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal, assert_index_equal
from samples import DATA, daily, monthly_panel, weather
from statsmodels.tsa.seasonal import MSTL

import tsforecast as tsf
from tsforecast.plots.style import offscreen

COLUMNS = ["observed", "trend", "cycle", "seasonal", "residual"]


def planted(freq, period, cycle, size, noise=1.0):
    t = np.arange(size)
    parts = {
        "trend": 100 + 20 * t / size + 15 * (t / size) ** 2,
        "cycle": 4 * np.sin(2 * np.pi * t / cycle + 1) if cycle else 0 * t,
        "seasonal": 5 * np.sin(2 * np.pi * t / period + 2) if period else 0 * t,
    }
    y = sum(parts.values()) + np.random.default_rng(size).normal(0, noise, size)
    return pd.Series(y, pd.date_range("1950", periods=size, freq=freq), name="y"), parts


def rms(errors):
    return np.sqrt(np.mean(np.square(errors)))


def assert_complete(frame):
    assert np.isfinite(frame[["trend", "cycle", "seasonal"]]).all(axis=None)
    total = frame[COLUMNS[1:]].sum(axis=1, skipna=False)
    np.testing.assert_allclose(total, frame.observed, atol=1e-9 * frame.observed.abs().max())


@pytest.mark.parametrize("noise", [0, 0.3, 1.5])
@pytest.mark.parametrize(
    "case",
    [
        *[("MS", 12, cycle, 360) for cycle in (0, 36, 96)],
        *[("QS", 4, cycle, 120) for cycle in (0, 12, 32)],
        *[("D", 7, cycle, size) for cycle in (0, 40, 91, 120) for size in (500, 1100)],
        ("W", 52.18, 200, 1000),
        ("D", 365.25, 0, 1500),
        ("YS", 0, 11, 100),
    ],
)
def test_planted_parts_are_each_recovered(case, noise):
    y, parts = planted(*case, noise)
    frame = tsf.decompose(y).to_frame()
    assert list(frame) == COLUMNS
    assert_index_equal(frame.index, y.index)
    assert_complete(frame)
    for name, truth in parts.items():
        assert rms(frame[name] - truth) < 0.15 + 0.45 * noise, name


@pytest.mark.parametrize("cycle", [73, 90, 122])
def test_a_cycle_that_divides_the_year_is_no_season_even_on_a_bending_trend(cycle):
    y, parts = planted("D", 7, cycle, 1095, 0.3)
    result = tsf.decompose(y + 30 / (1 + np.exp(4 - np.arange(1095) / 137)))
    assert result.periods == (7,)
    assert rms(result.to_frame().cycle - parts["cycle"]) < 0.3


def test_noise_seldom_has_any_cycle():
    data = monthly_panel([180] * 40)
    assert (tsf.decompose(data).to_frame().groupby("unique_id").cycle.std() > 0).mean() <= 0.1


def test_the_band_decides_what_counts_as_the_cycle():
    y, parts = planted("MS", 12, 96, 600, 0.5)
    inside, outside, none = (tsf.decompose(y, cycle=band).to_frame() for band in ((60, 130), (18, 36), None))
    assert rms(inside.cycle - parts["cycle"]) < 0.3
    assert rms(outside.cycle) < 0.3
    assert rms(outside.trend - parts["trend"] - parts["cycle"]) < 0.3
    assert not none.cycle.any()


def test_two_seasons_agree_with_mstl():
    y = planted("h", 24, 0, 168 * 8)[0] + 4 * (np.arange(168 * 8) % 168 >= 120)
    frame, reference = tsf.decompose(y).to_frame(seasons=True), MSTL(y.to_numpy(), periods=(24, 168)).fit()
    np.testing.assert_allclose(frame.seasonal_24 + frame.seasonal_168, frame.seasonal)
    assert rms(frame[["seasonal_24", "seasonal_168"]].to_numpy() - reference.seasonal) < 0.15
    assert np.corrcoef(frame.residual, reference.resid)[0, 1] > 0.98


def test_gaps_and_empty_ends_keep_their_rows():
    y, parts = planted("MS", 12, 60, 300, 0.3)
    y.iloc[[0, 1, 40, *range(100, 115), -1]] = np.nan
    frame = tsf.decompose(y).to_frame()
    assert_complete(frame)
    np.testing.assert_array_equal(frame.observed, y)
    assert rms((frame.seasonal - parts["seasonal"])[100:115]) < 0.3
    assert_frame_equal(tsf.decompose(y.dropna()).to_frame(), frame.dropna())


@pytest.mark.parametrize(("freq", "period", "size"), [("MS", 12, 240), ("MS", 12, 48), ("W", 52.18, 400)])
def test_robust_leaves_outliers_in_the_residual(freq, period, size):
    y, parts = planted(freq, period, 0, size, 0.3)
    y.iloc[[0, 30, -1]] += [40, 900, -60]
    frame = tsf.decompose(y, robust=True, period=period).to_frame()
    assert_complete(frame)
    np.testing.assert_allclose(frame.residual.iloc[[0, 30, -1]], [40, 900, -60], atol=2)
    assert rms(frame.seasonal - parts["seasonal"]) < 0.4


def test_log_gives_growing_seasons_in_the_units_of_the_data():
    t = np.arange(144)
    trend, factor = 100 * np.exp(t / 60), np.exp(0.3 * np.sin(2 * np.pi * t / 12))
    frame = tsf.decompose(trend * factor, log=True, period=12).to_frame()
    assert_complete(frame)
    np.testing.assert_array_equal(frame.observed, trend * factor)
    np.testing.assert_allclose(frame.trend, trend, rtol=1e-6)
    np.testing.assert_allclose(frame.seasonal, trend * (factor - 1), atol=1e-3)


def test_a_shuffled_panel_keeps_its_rows_and_each_series_its_own_parts():
    data = monthly_panel((72, 60, 9)).sample(frac=1, random_state=0)
    data.loc[[0, 71, 72], "y"] = np.nan
    result = tsf.decompose(data)
    frame = result.to_frame()
    assert_complete(frame)
    assert_frame_equal(frame.iloc[:, :3], data.rename(columns={"y": "observed"}))
    alone = tsf.decompose(data[data.unique_id == "s1"], period=12).to_frame()
    assert_frame_equal(frame.loc[alone.index], alone)
    assert any(note.code == "season_too_long" and note.series == ["s2"] for note in result.notes)


def test_a_wide_table_comes_back_long():
    wide = monthly_panel((48, 48)).pivot(index="ds", columns="unique_id", values="y")
    frame = tsf.decompose(wide, target=["s0", "s1"]).to_frame()
    np.testing.assert_array_equal(frame.observed, wide.to_numpy().T.ravel())


@settings(derandomize=True, deadline=None, max_examples=60)
@given(
    st.lists(st.integers(1, 1000).map(float) | st.just(np.nan), min_size=1, max_size=70).filter(lambda v: np.nansum(v)),
    st.sampled_from([None, 2, 4.5, (3, 12)]),
    st.booleans(),
    st.booleans(),
)
def test_the_parts_of_any_series_are_finite_and_add_up(values, period, robust, log):
    assert_complete(tsf.decompose(np.array(values), period=period, robust=robust, log=log).to_frame())


@pytest.mark.parametrize("size", [1, 2, 3, 100])
def test_a_constant_is_all_trend(size):
    frame = tsf.decompose(daily([7.0] * size), period=7, robust=True).to_frame()
    np.testing.assert_array_equal(frame, [[7, 7, 0, 0, 0]] * size)


@pytest.mark.parametrize("factor", [1e-9, 1e9])
def test_parts_scale_with_the_data(factor):
    y = planted("MS", 12, 50, 240)[0]
    np.testing.assert_allclose(tsf.decompose(y * factor).to_frame() / factor, tsf.decompose(y).to_frame(), atol=0.01)


def test_the_cycle_of_us_gdp_dips_in_recessions():
    frame = tsf.decompose(tsf.read(DATA / "us-gdp.csv"), log=True).to_frame().set_index("date")
    assert ((frame.cycle / frame.trend)[["1975-01-01", "1982-10-01", "2009-04-01"]] < -0.02).all()
    assert not frame.seasonal.any()


def test_bad_input_names_its_cause():
    with pytest.raises(tsf.DataError, match="is 0 at 2024-01-02"):
        tsf.decompose(daily([1, 0, 2]), log=True)
    with pytest.raises(tsf.DataError, match="categories"):
        tsf.decompose(weather(), target="weather")
    for band in (5, (9, 3), (1, 4), "long", (2, np.nan)):
        with pytest.raises(ValueError, match="cycle= must be"):
            tsf.decompose([1, 2, 3], cycle=band)


def test_the_plot_draws_the_chosen_series():
    result = tsf.decompose(monthly_panel())
    frame = result.to_frame().query("unique_id == 's1'")
    with offscreen():
        axes = result.plot("s1").axes
    for ax, name in zip(axes, COLUMNS[1:], strict=True):
        np.testing.assert_array_equal(ax.lines[-1].get_ydata(), frame[name])
    assert "Seasons: 12 steps (a year)." in repr(result)
    with pytest.raises(ValueError, match="'s0', 's1', 's2'"):
        result.plot("s9")


def test_the_notes_name_gaps_and_say_nothing_of_forecasts():
    notes = " ".join(tsf.decompose(daily([1, 2, np.nan, 4, 5, 3, np.nan])).notes)
    assert "Missing values" in notes
    assert "forecast" not in notes
    assert "earlier values" not in notes


@pytest.mark.parametrize("case", [("MS", 12, 240, 900), ("MS", 12, 170, 360), ("QS", 4, 80, 240), ("YS", 0, 60, 200)])
def test_a_long_cycle_stays_out_of_the_trend(case):
    y, parts = planted(*case, 0.5)
    short = 2 * np.sin(2 * np.pi * np.arange(len(y)) * 6 / case[2])
    result = tsf.decompose(y + short)
    frame = result.to_frame()
    assert rms(frame.trend - parts["trend"]) < 0.3
    assert rms(frame.cycle - parts["cycle"] - short) < 0.4
    (band,) = [note.figures for note in result.notes if note.code == "cycle_band"]
    assert band["shortest"] < case[2] < band["longest"]


def test_a_log_of_records_is_decomposed_by_period():
    records = pd.Series(1.0, pd.date_range("2020", "2022-12-31"))
    frame = tsf.decompose(records, freq="MS", aggregate="sum").to_frame()
    np.testing.assert_array_equal(frame.observed, frame.index.days_in_month)
