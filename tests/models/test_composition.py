"""A wrapper keeps all that its model can do, and a fit keeps to itself."""

import gc
import weakref

import numpy as np
import pandas as pd
import pytest
from samples import daily, monthly_panel

import tsforecast as tsf


class Spy(tsf.Forecaster):
    """The last value. It records each panel that it is fitted on."""

    panels = []  # noqa: RUF012

    def _fit(self, panel, horizon):
        Spy.panels.append(panel)

    def _predict(self, panel, horizon):
        return np.repeat(panel.last()[:, None], horizon, axis=1)


def fits_of(model, data):
    Spy.panels.clear()
    tsf.forecast(data, 4, model=model)
    return list(Spy.panels)


@pytest.mark.parametrize("transform", ["difference", "log", "outliers", ["log", "difference"]])
def test_a_transformed_ensemble_fits_no_more_often_and_shows_its_weights(transform):
    ensemble = tsf.Ensemble([Spy(), "drift"])
    wrapped = tsf.Transformed(ensemble, transform)
    assert len(fits_of(wrapped, monthly_panel())) == len(fits_of(ensemble, monthly_panel())) == 2
    forecast = tsf.forecast(monthly_panel(), 4, model=wrapped)
    assert forecast.summary()["weight"].sum() == pytest.approx(1)
    assert "choice" in [note.code for note in forecast.notes]


def test_a_transformed_tuned_model_says_what_it_chose():
    model = tsf.Transformed(tsf.Tuned("sma", {"window": [1, 9]}), "log").fit(np.arange(1.0, 61), 2)
    assert model.best_params_ == {"window": 1}
    assert model.summary()["window"].tolist() == [1, 9]
    assert "tuned_sma chose window=1." in model.predict().notes


def test_a_wrapped_regression_keeps_its_coefficients_and_its_importance():
    rng = np.random.default_rng(0)
    price = rng.normal(size=400)
    data = pd.DataFrame({"y": np.exp(3 - 0.4 * price + 0.02 * rng.normal(size=400)), "price": price})
    model = tsf.Transformed("ridge", "log").fit(data, 1, target="y", known="price", levels=())
    assert model.summary(step=1).iloc[:, 0]["price"] == pytest.approx(-0.4, abs=0.03)
    assert tsf.diagnose.importance(model).to_frame()["feature"].iloc[0] == "price"


def test_an_inner_backtest_cuts_all_series_at_one_time():
    data = monthly_panel()
    first = data.unique_id.iloc[0]
    data = data[(data.unique_id != first) | (data.ds < "2023-06")]
    inner = min(fits_of(Spy(), data), key=lambda panel: panel.lengths.sum())
    whole = max(Spy.panels, key=lambda panel: panel.lengths.sum())
    assert inner.origin.tolist() == np.minimum(whole.origin, inner.origin.max()).tolist()
    assert inner.origin.max() < whole.origin.max()


def test_editing_the_future_or_the_settings_after_a_fit_changes_nothing():
    price = np.random.default_rng(1).normal(size=103)
    table = pd.DataFrame({"time": pd.date_range("2024", periods=103), "y": 50 + 5 * price, "price": price})
    future = table[100:].drop(columns="y").copy()
    model = tsf.Regression("linear").fit(table[:100], 3, target="y", known="price", future=future)
    before = model.predict().to_frame()
    future.loc[:, "price"] = 99.0
    model.set_params(regressor="tree", lags=2)
    pd.testing.assert_frame_equal(model.predict().to_frame(), before)


def test_a_fitted_model_is_freed_without_the_cycle_collector():
    model = tsf.Tuned("ema").fit(daily(np.arange(40.0)), 2)
    dataset = weakref.ref(model.fitted_.history.dataset)
    gc.disable()
    try:
        del model
        assert dataset() is None
    finally:
        gc.enable()


def test_notes_list_every_series_concerned():
    data = pd.DataFrame({"state": "NSW", "store": np.arange(12), "time": pd.Timestamp("2024-01-01"), "y": 1.0})
    notes = tsf.forecast(data, 1, model="ets", id=["state", "store"], freq="D", levels=()).notes
    table = notes.to_frame()
    assert list(table) == ["state", "store", "code", "note"]
    assert table.query("code == 'too_short'").store.tolist() == list(range(12))
    assert next(note for note in notes if note.code == "too_short").series == [("NSW", n) for n in range(12)]


def test_an_inner_model_refuses_data_that_is_not_on_its_scale():
    inner = tsf.Transformed("drift", "log").fit([1, 2, 4, 8], 1).model_
    with pytest.raises(ValueError, match="Use the model around it"):
        inner.predict(data=[1, 2, 4, 8, 16])
