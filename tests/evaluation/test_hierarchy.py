"""Totals that add up, against pandas sums and a dense least-squares solution."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import lsq_linear
from scipy.sparse import csr_array

import tsforecast as tsf
from tsforecast.evaluation.bounds import Bounds
from tsforecast.evaluation.reconciliation import reconciled

IDS = ["state", "store", "product"]
CROSSED = [[], ["state"], ["product"], ["state", "store"]]


def sales(days=90, seed=0):
    rng, times = np.random.default_rng(seed), pd.date_range("2024-01-01", periods=days)
    index = pd.MultiIndex.from_product([["north", "south"], [1, 2], ["tea", "jam", "oil"], times], names=[*IDS, "day"])
    rate = rng.lognormal(0.5, 1.2, (12, 1)) * (1 + 0.5 * (times.day_of_week >= 5)) * rng.lognormal(0, 0.2, days)
    return pd.DataFrame({"units": rng.poisson(rate).ravel()}, index).reset_index()


def assert_adds_up(frame, column, keys):
    is_total = (frame[IDS] == "(all)").any(axis=1)
    parts = frame[~is_total]
    expected = pd.concat(
        parts.groupby([*level, *keys], as_index=False)[column]
        .sum()
        .assign(**{n: "(all)" for n in IDS if n not in level})
        for level in CROSSED
    )
    both = frame[is_total].merge(expected.astype(dict.fromkeys(IDS, object)), on=[*IDS, *keys])
    assert len(both) == is_total.sum() == len(expected)
    np.testing.assert_allclose(both[f"{column}_x"], both[f"{column}_y"], rtol=1e-12)


def forecast(data, model="ets", **options):
    return tsf.forecast(data, 7, id=IDS, target="units", hierarchy=CROSSED, model=model, **options)


def test_means_and_paths_add_up_and_keep_to_the_floor():
    result = forecast(sales())
    frame, paths = result.to_frame(), result.sample(60)
    assert_adds_up(frame, "forecast", ["day"])
    assert_adds_up(paths, "value", ["day", "path"])
    assert_adds_up(result.total(5).to_frame(), "forecast", ["day"])
    assert frame.lower_95.min() == paths.value.min() == 0
    assert (paths.value % 1 == 0).all()


def test_the_paths_of_a_total_agree_with_its_bounds():
    result = forecast(sales(200))
    table = result.sample(1_000).merge(result.to_frame()).query("product == store == '(all)'")
    assert table.value.between(table.lower_80, table.upper_80).mean() == pytest.approx(0.8, abs=0.04)


def test_the_totals_own_forecasts_are_used():
    data = sales()
    alone = tsf.forecast(data, 7, id=IDS, target="units", model="ets", point="mean").to_frame().forecast
    assert not np.allclose(forecast(data).to_frame().forecast[: len(alone)], alone, rtol=0.01)


def test_forecasts_that_add_up_already_are_left_alone():
    data = sales()
    found = forecast(data, "seasonal_naive").to_frame().query("state == store == product == '(all)'")
    np.testing.assert_allclose(found.forecast, data.groupby("day").units.sum()[-7:])


@settings(max_examples=25, derandomize=True, deadline=None)
@given(st.integers(0, 10**6))
def test_reconciling_is_weighted_least_squares_above_the_floor(seed):
    rng = np.random.default_rng(seed)
    summing = np.vstack([np.ones(6), np.kron(np.eye(2), np.ones(3)), np.tile(np.eye(3), 2)])
    parts, widths = rng.lognormal(1, 1, 6), rng.uniform(1, 4, 12)
    totals = summing @ parts * rng.uniform(0.7, 1.2, 6)
    design = np.vstack([np.eye(6), summing]) / widths[:, None]
    expected = lsq_linear(design, np.append(parts, totals) / widths, bounds=(0, np.inf), tol=1e-12).x
    bounds = Bounds(np.zeros(6), np.full(6, np.inf), np.zeros(6, bool))
    found = reconciled(csr_array(summing), parts[:, None], totals[:, None], widths[:6, None], widths[6:, None], bounds)
    np.testing.assert_allclose(found[:, 0], expected, atol=1e-3)


def test_a_backtest_adds_up_scores_each_level_and_equals_a_forecast():
    data = sales()
    result = tsf.backtest(data, 7, id=IDS, target="units", hierarchy=CROSSED, models=["ets"], origins=2, refit="always")
    frame = result.to_frame().query("model == 'ets'")
    assert_adds_up(frame, "forecast", ["day"])
    assert_adds_up(frame, "actual", ["day"])
    by_level = result.scores(by="level").loc["ets"]
    assert by_level.index.tolist() == ["(all)", "state", "product", "state/store", "state/store/product"]
    top = frame.query("state == store == product == '(all)'")
    assert by_level.mae["(all)"] == pytest.approx((top.actual - top.forecast).abs().mean())
    last = frame[frame.origin == frame.origin.max()]
    expected = forecast(data[data.day <= last.origin.max()]).to_frame()
    np.testing.assert_allclose(last[["forecast", "upper_95"]], expected[["forecast", "upper_95"]], rtol=1e-6)
    assert_adds_up(result.forecast("ets").to_frame(), "forecast", ["day"])


def test_gaps_launches_delistings_and_covariates_are_summed():
    data = sales(200).astype({"units": float})
    data["price"] = np.random.default_rng(1).normal(size=len(data))
    number = data.groupby(IDS).ngroup()
    data.loc[(number == 2) & (data.day == "2024-03-01"), "units"] = np.nan
    data = data[~((number == 0) & (data.day > "2024-02-01")) & ~((number == 1) & (data.day < "2024-06-01"))]
    history, future = data[data.day <= "2024-07-11"], data[data.day > "2024-07-11"].drop(columns="units")
    result = forecast(history, "ridge", known="price", future=future)
    assert_adds_up(result.to_frame(), "forecast", ["day"])
    totals = result.dataset.history().query("state == store == product == '(all)'").set_index("day").units
    expected = history.groupby("day").units.sum().drop(pd.Timestamp("2024-03-01"))
    np.testing.assert_allclose(totals[expected.index], expected)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"hierarchy": [["region"]]}, "'region', which is not an id column"),
        ({"hierarchy": "state"}, "lists the id columns"),
        ({"hierarchy": [IDS]}, "adds nothing up"),
        ({"hierarchy": [[]], "point": "median"}, "Medians do not add up"),
    ],
)
def test_a_wrong_hierarchy_is_named(options, cause):
    with pytest.raises(ValueError, match=cause):
        tsf.forecast(sales(), 7, id=IDS, target="units", model="naive", **options)
