"""Ensembles and the default model."""

import numpy as np
import pandas as pd
import pytest
from conformance import Conformance
from samples import daily, monthly_panel, weather

import tsforecast as tsf
from tsforecast.evaluation.weights import learn_weights


class TestAuto(Conformance):
    model = tsf.Auto()
    tolerance = 1e-4


class TestWeightedEnsemble(Conformance):
    model = tsf.Ensemble()


class TestMedianEnsemble(Conformance):
    model = tsf.Ensemble(["naive", "drift", "ema"], "median")


def points(data, model="auto", horizon=6, **options):
    return tsf.forecast(data, horizon, model=model, levels=(), **options).to_frame()["forecast"].to_numpy()


@pytest.mark.parametrize(("method", "combine"), [("mean", np.mean), ("median", np.median)])
def test_plain_combinations_equal_those_of_the_members(method, combine):
    data, members = monthly_panel(), ["naive", "drift", "seasonal_naive", "theta"]
    expected = combine([points(data, member) for member in members], axis=0)
    np.testing.assert_allclose(points(data, tsf.Ensemble(members, method)), expected)


def test_a_weighted_ensemble_is_the_sum_that_its_summary_states():
    data, members = monthly_panel(), ["mean", "seasonal_naive", "theta"]
    result = tsf.forecast(data, 6, model=tsf.Ensemble(members))
    weights = result.summary()["weight"]
    assert weights.sum() == pytest.approx(1)
    assert weights.idxmax() == "theta"
    np.testing.assert_allclose(result.to_frame()["forecast"], sum(weights[m] * points(data, m) for m in members))


def test_weights_leave_the_prior_only_as_far_as_the_evidence_allows():
    errors = np.random.default_rng(0).normal(size=(2, 5000)) * [[1], [1.5]]
    thin, ample = (learn_weights(errors, np.ones(2), evidence)[0] for evidence in (1, 5000))
    best = 1.5**2 / (1 + 1.5**2)  # inverse-variance weighting
    assert 0.5 < thin < ample
    assert ample == pytest.approx(best, abs=0.03)


def test_auto_says_what_it_chose():
    result = tsf.forecast(weather(), 14, target="temp_max")
    weights = result.summary()["weight"]
    assert f"{weights.idxmax()} {weights.max():.0%}" in " ".join(result.notes)


def test_auto_beats_seasonal_naive_on_seasonal_series():
    scores = tsf.backtest(monthly_panel([96] * 12), 12, models="auto", baseline="seasonal_naive", levels=()).scores()
    assert scores.mase["auto"] < 0.6 * scores.mase["seasonal_naive"]


@pytest.mark.parametrize("seed", range(4))
def test_auto_stays_near_the_random_walk_on_prices(seed):
    steps = np.random.default_rng(seed).normal(0, 0.01, 1500)
    prices = pd.Series(100 * np.exp(steps.cumsum()), pd.bdate_range("2015-01-01", periods=1500))
    moves = points(prices, horizon=20) / prices.iloc[-1] - 1
    assert np.abs(moves).max() < 0.4 * 0.01 * np.sqrt(20)


def test_auto_gives_the_expected_demand_of_intermittent_series_beside_ordinary_ones():
    rng, data = np.random.default_rng(0), monthly_panel([72] * 40)
    sparse = data.unique_id.str[1:].astype(int) >= 10
    data.loc[sparse, "y"] = rng.binomial(1, 0.2, sparse.sum()) * 10.0
    result = tsf.forecast(data, 6)
    frame = result.to_frame()
    demand = frame[frame.unique_id.isin(data.unique_id[sparse])]
    assert demand.forecast.mean() == pytest.approx(2, rel=0.3)
    assert (demand.forecast > 0).all()
    assert (demand.lower_80 == 0).all()
    assert frame.forecast.drop(demand.index).min() > 100
    assert [len(note.series) for note in result.notes if note.code == "intermittent_mean"] == [30]


@pytest.mark.parametrize("length", [60, 600])
def test_auto_follows_a_known_covariate(length):
    x = np.random.default_rng(0).normal(size=length + 5)
    data = daily(100 + 20 * x).rename_axis("day").reset_index().assign(x=x)
    forecast = points(data[:length], horizon=5, known="x", future=data[length:].drop(columns="y"))
    np.testing.assert_allclose(forecast, data.y[length:], rtol=0.01)


def test_auto_forecasts_classes():
    frame = tsf.forecast(weather(), 3, target="weather").to_frame()
    shares = frame.filter(like="p_")
    np.testing.assert_allclose(shares.sum(axis=1), 1)
    assert (shares.idxmax(axis=1).str[2:] == frame.forecast.astype(str)).all()


@pytest.mark.parametrize("size", [1e3, 1e5, 1e6])
def test_one_wild_value_does_not_carry_the_forecast_away(size):
    values = np.random.default_rng(0).normal(100, 1, 430)
    values[400] = size
    assert np.median(points(daily(values))) == pytest.approx(100, abs=5)


def test_a_backtest_tells_only_the_last_choice():
    notes = tsf.backtest(monthly_panel(), 3, models="auto", origins=4, refit="always").notes
    assert sum("weighs" in sentence for sentence in notes) == 1


def test_auto_follows_promotions_in_intermittent_demand():
    rng = np.random.default_rng(0)
    promotion = (rng.random(134) < 0.15) * 1.0
    data = daily(rng.poisson(0.2 + 10 * promotion) * 1.0).rename_axis("day").reset_index().assign(promotion=promotion)
    future = data[120:].drop(columns="y").assign(promotion=[0.0, 1.0] * 7)
    forecast = points(data[:120], horizon=14, known="promotion", future=future)
    assert forecast[::2].mean() < 1
    assert forecast[1::2].mean() > 7.5


def test_zeros_before_a_launch_change_nothing_but_those_of_sparse_demand_count():
    rng = np.random.default_rng(0)
    sales = 100 * np.arange(1, 25) + rng.normal(0, 10, 24)
    np.testing.assert_allclose(points(np.append(np.zeros(24), sales)), points(sales), rtol=1e-4)
    sparse = np.resize([4.0, 0, 0, 0, 0, 3, 0, 0, 0], 24)
    assert points(np.append(np.zeros(8), sparse)).mean() != pytest.approx(points(sparse).mean(), rel=0.01)


def test_auto_is_the_ensemble_that_the_manual_gives():
    data = daily(100 + np.random.default_rng(0).normal(size=60).cumsum())
    written = tsf.Ensemble(["pretrained", "ets"], "mean", weights=[1, 1], within=80)
    pd.testing.assert_frame_equal(*(tsf.forecast(data, 6, model=model).to_frame() for model in ("auto", written)))


def test_within_holds_a_wild_member_at_the_nearer_edge_of_the_band():
    data = daily(np.append(np.full(20, 1e4), 100 + np.random.default_rng(0).normal(size=200)))
    own = tsf.forecast(data, 6, model="pretrained", levels=[60]).to_frame()
    slack = np.minimum(own.forecast - own.lower_60, own.upper_60 - own.forecast)
    held = tsf.Ensemble(["pretrained", "mean"], "mean", weights=[3, 1], within=60)
    np.testing.assert_allclose(points(data, held), own.forecast + slack / 4, rtol=1e-5)


@pytest.mark.parametrize(
    "settings", [{"within": 100}, {"within": "80"}, {"method": "weighted"}, {"models": ["naive", "mean"]}]
)
def test_within_is_refused_where_it_has_no_meaning(settings):
    model = tsf.Ensemble(["pretrained", "naive"], "mean", within=80).set_params(**settings)
    with pytest.raises(ValueError, match="within="):
        points(daily(np.arange(30.0)), model)
