"""Forecasts that were made elsewhere: in a backtest, scored on their own, and watched over time."""

import numpy as np
import pandas as pd
import pytest

import tsforecast as tsf

MONTHS = pd.date_range("2020-01-01", periods=48, freq="MS")


def sales(n_series=3, seed=0):
    rng = np.random.default_rng(seed)
    table = pd.MultiIndex.from_product([range(n_series), MONTHS], names=["shop", "month"]).to_frame(index=False)
    expected = 500 + rng.normal(0, 20, (n_series, len(MONTHS))).cumsum(axis=1).ravel()
    return table.assign(units=expected + rng.normal(size=len(table)), erp=expected)


def one_step(table, start="2022"):
    made = table[table.month >= start].rename(columns={"erp": "forecast"}).drop(columns="units")
    return made.assign(origin=made.month - pd.DateOffset(months=1))


def codes(result):
    return {note.code: note for note in result.notes}


OPTIONS = {"target": "units", "id": "shop"}


@pytest.mark.parametrize("as_table", [False, True])
def test_a_column_or_a_table_is_the_baseline(as_table):
    data = sales()
    source = data.drop(columns="units").sample(frac=1, random_state=0) if as_table else "erp"
    result = tsf.backtest(data, 1, models=["naive"], baseline=tsf.External(source), origins=12, **OPTIONS)
    tested = data[data.month >= "2023"]
    assert result.winner == result.baseline == ("external" if as_table else "erp")
    assert result.scores().mae[result.baseline] == pytest.approx((tested.erp - tested.units).abs().mean())
    assert np.isnan(result.scores().coverage_80[result.baseline])
    assert "nan" not in result.verdict().lower()


def test_an_origin_sees_only_the_latest_forecast_made_by_then():
    data = pd.Series(np.arange(10.0))
    made = pd.DataFrame({"origin": [3, 5, 6, 7], "time": 7, "forecast": [30.0, 50, 60, 70]})
    result = tsf.backtest(data, 4, models={"it": tsf.External(made)}, baseline="naive", origins=[2, 3, 4, 5])
    frame = result.to_frame()
    assert frame.query("model == 'it'")[["origin", "forecast"]].values.tolist() == [[3, 30], [4, 30], [5, 50]]
    assert frame.query("model == 'naive'").time.tolist() == [7, 7, 7]
    assert {"forecasts_with_hindsight", "values_not_forecast"} <= codes(result).keys()


def test_scoring_a_backtests_own_table_gives_its_scores(tmp_path):
    data = sales()
    tested = tsf.backtest(data, 3, models=["drift", "ema"], baseline="naive", origins=6, **OPTIONS)
    table = tested.to_frame().query("model != 'naive'")
    scored = tsf.score(table.astype({"month": str, "origin": str}), data, baseline="naive", **OPTIONS)
    pd.testing.assert_frame_equal(scored.scores(), tested.scores())
    assert scored.verdict() == tested.verdict()
    with pytest.raises(ValueError, match="made elsewhere"):
        scored.forecast("drift")
    assert "made elsewhere" in tsf.score(one_step(data), data, **OPTIONS).to_html(tmp_path / "a.html").read_text()


@pytest.mark.parametrize("operation", ["total", "maximum", "minimum"])
def test_a_forecast_over_several_steps_is_not_scored_against_one(operation):
    data = sales()
    made = tsf.forecast(data[data.month < "2023"], 3, model="naive", **OPTIONS)
    with pytest.raises(ValueError, match=f"A {operation} cannot be compared"):
        tsf.score([made, getattr(made, operation)()], data, **OPTIONS)


def test_scoring_on_the_new_rows_alone_asks_for_the_history():
    data = sales()
    made = tsf.forecast(data[data.month < "2023"], 3, model="naive", **OPTIONS)
    with pytest.raises(tsf.DataError, match="whole history"):
        tsf.score(made, data[data.month >= "2023"], **OPTIONS)


def test_forecasts_whose_time_has_not_come_are_counted_and_left_out():
    data = sales()
    earlier = tsf.forecast(data[data.month < "2023-11"], 6, model="drift", **OPTIONS)
    for given in (earlier, earlier.to_frame()):
        result = tsf.score(given, data, baseline="naive", **OPTIONS)
        assert codes(result)["forecasts_not_due"].figures["number"] == 3 * 4
        frame = result.to_frame().query("model == 'forecast'")
        assert frame.step.tolist() == [1, 2] * 3
        np.testing.assert_allclose(frame.upper_80, earlier.columns["upper_80"][:, :2].ravel())
    with pytest.raises(tsf.DataError, match="none of the 18 forecasts has come"):
        tsf.score(earlier, data[data.month < "2023-11"], **OPTIONS)


def test_undated_forecasts_are_made_as_often_as_the_horizon_says():
    data = sales()
    dated = tsf.score(one_step(data), data, **OPTIONS)
    undated = tsf.score(one_step(data).drop(columns="origin"), data, horizon=1, **OPTIONS)
    pd.testing.assert_frame_equal(dated.to_frame(), undated.to_frame())


def test_a_column_is_replayed_as_a_forecast():
    data = sales()
    data.loc[data.month >= "2023-11", "units"] = np.nan
    frame = tsf.forecast(data, 2, model=tsf.External("erp"), **OPTIONS).to_frame()
    np.testing.assert_allclose(frame.forecast, data.erp[data.month >= "2023-11"])


def test_alerts_name_the_series_that_went_wrong_and_no_others():
    data = sales(100)
    made = one_step(data)
    made.loc[(made.shop == 7) & (made.month >= "2023-07"), "forecast"] += 4
    width = np.where(made.shop == 9, 0.1, 1.96)
    result = tsf.score(made.assign(lower_95=made.forecast - width, upper_95=made.forecast + width), data, **OPTIONS)
    found = set(result.alerts()[["shop", "problem"]].itertuples(index=False, name=None))
    assert found == {(7, "too high"), (7, "outside the 95% band"), (9, "outside the 95% band")}
    assert codes(result)["alerts"].series == [7, 9]


def test_sound_forecasts_seldom_raise_an_alert():
    tables = (sales(50, seed) for seed in range(20))
    assert sum(len(tsf.score(one_step(data), data, baseline="naive", **OPTIONS).alerts()) > 0 for data in tables) <= 2


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda made: made.drop(columns="shop"), "id columns"),
        (lambda made: made.astype({"shop": str}), "same type"),
        (lambda made: made.rename(columns={"forecast": "a"}).assign(b=1), "called 'forecast'"),
        (lambda made: pd.concat([made, made]), "more than one"),
        (lambda made: made.assign(origin=made.month), "after its origin"),
        (lambda made: made.assign(month=made.month + pd.Timedelta(days=14)), "dated like the data"),
        (lambda made: made.assign(forecast=np.inf), "inf"),
    ],
)
def test_a_table_that_cannot_be_scored_names_the_cause(change, cause):
    with pytest.raises(tsf.DataError, match=cause):
        tsf.score(change(one_step(sales())), sales(), **OPTIONS)
