from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.tree import DecisionTreeRegressor

import tsforecast as tsf
from tsforecast.data.tables.dataset import load
from tsforecast.models.pretrained.guide import Guide, trees
from tsforecast.support.notes import gathering

HORIZON = 7


def shop(n=400, seed=0, name=0, size=1.0):
    """Sales that fall by 20 for each unit of price, with noise of 5."""
    random = np.random.default_rng(seed)
    price = 10 + random.normal(size=n)
    time = pd.date_range(end="2024-06-30", periods=n)
    true = size * (500 - 20 * price + 30 * (time.day_of_week == 5))
    return pd.DataFrame(
        {"id": name, "time": time, "price": price, "true": true, "y": true + size * random.normal(0, 5, n)}
    )


def history(data, known="price"):
    """All but the last steps, whose covariates stay in the panel."""
    panel = load(data, {"id": "id", "time": "time", "target": "y", "known": known}).panel
    return panel.cut(np.arange(len(panel)), panel.stop - HORIZON)


def future_error(data, rows, guide=None):
    estimates = (guide or Guide.fit(rows)).estimates(rows, 100, HORIZON)[:, -HORIZON:]
    return np.abs(estimates / data.groupby("id").true.tail(HORIZON).to_numpy().reshape(-1, HORIZON) - 1).mean(axis=1)


def test_there_is_no_guide_without_a_covariate_that_varies():
    assert Guide.fit(history(shop(), known=None)) is None
    assert Guide.fit(history(shop().assign(price=3.0))) is None


def test_a_straight_line_and_a_season_are_found():
    assert future_error(shop(), history(shop())) < 0.01


def test_an_effect_that_depends_on_the_hour_is_found():
    random, time = np.random.default_rng(0), pd.date_range("2024", periods=24 * 60, freq="h")
    heat = random.normal(size=len(time))
    true = 100 + 30 * np.maximum(heat, 0) * ((time.hour > 8) & (time.hour < 18))
    data = pd.DataFrame({"id": 0, "time": time, "heat": heat, "y": true + random.normal(size=len(time))})
    rows = history(data, "heat")
    misses = Guide.fit(rows).estimates(rows, 1000, HORIZON)[0] - true[-1000 - HORIZON :]
    assert np.abs(misses).mean() < 0.3 * np.abs(true - true.mean()).mean()


def test_the_history_is_estimated_no_better_than_noise_allows():
    random = np.random.default_rng(1)
    data = shop(200).assign(y=random.normal(100, 1, 200), **{f"x{i}": random.normal(size=200) for i in range(8)})
    rows = history(data, [f"x{i}" for i in range(8)])
    misses = Guide.fit(rows).estimates(rows, 193, 0) - rows.tail(193)
    assert 0.98 < misses.std() / rows.tail(193).std() < 1.1


@pytest.mark.parametrize(("column", "places"), [("price", [100]), ("price", [50, 392]), ("y", [380])])
def test_mistyped_values_spoil_nothing(column, places):
    data = shop()
    data.loc[places, column] *= 100
    with gathering() as notes:
        assert future_error(data, history(data)) < 0.01
    assert ("wild_covariate" in [one.code for one in notes]) == (column == "price")


def test_a_young_or_unseen_series_borrows_the_effects_of_the_others():
    data = pd.concat(
        [shop(seed=i, name=i, size=1 + i) for i in range(4)] + [shop(17, 9, 4, size=30)], ignore_index=True
    )
    data.loc[data.id == 4, ["true", "y"]] += 30 * 20 * (data.price[data.id == 4].to_numpy()[:, None] - 10)
    data.loc[data.id == 4, "price"] = np.r_[np.full(10, 10.0), np.full(HORIZON, 8.0)]
    data.loc[(data.id == 4) & (data.price == 8), "true"] += 30 * 40
    rows = history(data)
    assert future_error(data, rows).max() < 0.03
    assert future_error(data, rows, Guide.fit(rows.take(slice(4)))).max() < 0.03


def test_a_row_reads_no_later_value_and_no_other_row():
    rows = history(pd.concat([shop(150, seed=i, name=i) for i in range(3)]))
    guide = Guide.fit(rows.until(rows.origin[0] - 30).take(slice(2)))
    origins = rows.every_origin().take(slice(None, None, 37))
    together = guide.estimates(origins, 64, HORIZON)
    for number, row in enumerate(origins.chunks(1)):
        cells = np.arange(len(row.values))
        known = row.known._replace(values=np.where(cells < row.stop + HORIZON, row.known.values, 1e3))
        alone = replace(row.with_values(np.where(cells < row.stop, row.values, -1e3)), known=known)
        np.testing.assert_allclose(guide.estimates(alone, 64, HORIZON)[0], together[number], rtol=1e-5)


def test_the_first_split_is_that_of_a_regression_tree(monkeypatch):
    monkeypatch.setattr(trees, "_FEATURE_SHARE", 1)
    table = np.random.default_rng(0).integers(0, 20, (5, 600)).astype(np.float32)
    target = 3.0 * (table[3] > 11) + (table[0] > 4) - 2
    fitted = trees.boost(*trees.bin_columns(table), target, seed=0)
    stump = DecisionTreeRegressor(max_depth=1).fit(table.T, target).tree_
    assert (fitted.features[0, 0], fitted.thresholds[0, 0]) == (stump.feature[0], stump.threshold[0])
    np.testing.assert_allclose(fitted.predict(table), target, atol=0.1)


def test_a_rare_flag_keeps_its_whole_effect():
    data = shop().assign(launch=lambda d: np.isin(d.index, [40, 150, 291, 396]))
    data[["true", "y"]] += 400 * data.launch.to_numpy()[:, None]
    assert future_error(data, history(data, ["price", "launch"])) < 0.015


def test_a_trend_is_left_to_the_inner_model():
    random, months = np.random.default_rng(0), np.arange(60)
    price = np.exp(random.normal(0, 0.1, 60))
    true = 1000 * np.exp(0.01 * months + 0.2 * np.sin(months * np.pi / 6)) / price**2
    data = pd.DataFrame({"time": pd.date_range("2020", periods=60, freq="MS"), "price": price})
    history = data.assign(y=true * random.normal(1, 0.01, 60))[:48]
    result = tsf.forecast(history, 12, model=tsf.CovariateAdjusted("drift"), target="y", known="price", future=data)
    frame = result.to_frame()
    np.testing.assert_allclose(frame.forecast, true[48:], rtol=0.05)
    assert (frame.lower_95 < frame.forecast).all()
    assert (frame.upper_95 < 1.3 * frame.forecast).all()
