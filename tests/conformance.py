"""What every model must do. A test class inherits from `Conformance` and sets `model`."""

import pickle

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal
from samples import daily, monthly_panel
from sklearn.base import clone

import tsforecast as tsf

HORIZON = 4
OUTPUTS = ["forecast", "lower_80", "upper_80", "lower_95", "upper_95"]
AWKWARD = {
    "constant": [7.0] * 40,
    "zeros": [0.0] * 40,
    "one value": [5.0],
    "two values": [5.0, 6.0],
    "three values": [5.0, 4.0, 6.0],
    "six values": [5.0, 4.0, 6.0, 9.0, 2.0, 3.0],
    "gappy": [np.nan, *(np.nan if t % 5 == 3 or 20 < t < 27 else 10.0 + t % 7 for t in range(60)), np.nan],
    "one spike": [0.0] * 30 + [9.0] + [0.0] * 9,
    "negative": [-3.0 - t % 4 for t in range(40)],
}


class Conformance:
    model = None
    scales_with_data = True

    def forecast(self, data, **options):
        return tsf.forecast(data, HORIZON, model=self.model, **options).to_frame()

    def backtest(self, data, **options):
        frame = tsf.backtest(data, HORIZON, models={"it": self.model}, baseline="naive", **options).to_frame()
        return frame[frame.model == "it"].reset_index(drop=True)

    def gappy_panel(self):
        data = monthly_panel()
        data.loc[[10, 11, 66, 100], "y"] = np.nan
        return data

    @pytest.mark.parametrize("refit", ["once", "always"])
    def test_later_values_change_nothing_at_an_origin(self, refit):
        data, cut = self.gappy_panel(), pd.Timestamp("2023-04-01")
        changed = data.assign(y=data.y.where(data.ds <= cut, -50 * data.y))
        before, after = (self.backtest(d, origins=3, refit=refit) for d in (data, changed))
        early = before.origin <= cut
        assert early.any()
        assert_frame_equal(before.loc[early, OUTPUTS], after.loc[early, OUTPUTS], rtol=1e-10)

    def test_a_refitted_fold_equals_a_forecast_from_truncated_data(self):
        data = self.gappy_panel()
        folds = self.backtest(data, origins=2, refit="always")
        for origin, fold in folds.groupby("origin"):
            expected = fold[["unique_id", "ds"]].merge(self.forecast(data[data.ds <= origin]))
            assert len(expected) == len(fold)
            np.testing.assert_allclose(fold[OUTPUTS], expected[OUTPUTS], rtol=1e-9)

    def test_a_frozen_fold_equals_predicting_from_newer_data(self):
        data = monthly_panel()
        folds = self.backtest(data, origins=2, refit="once")
        first, second = sorted(folds.origin.unique())
        fitted = clone(self.model).fit(data[data.ds <= first], HORIZON)
        for newer in (data[data.ds <= second], data[(data.ds > first) & (data.ds <= second)]):
            expected = fitted.predict(data=newer).to_frame()
            np.testing.assert_allclose(folds.loc[folds.origin == second, OUTPUTS], expected[OUTPUTS], rtol=1e-9)

    def test_storage_and_row_order_change_nothing(self):
        data = monthly_panel()
        data["y"] = data.y.round()
        expected = self.forecast(data)
        assert_frame_equal(self.forecast(data), expected, check_exact=True)
        other = data.sample(frac=1, random_state=0).assign(
            y=lambda d: d.y.astype(int), ds=lambda d: d.ds.dt.as_unit("s")
        )
        assert_frame_equal(self.forecast(other), expected, check_dtype=False, rtol=1e-12)

    def test_a_row_does_not_depend_on_the_rows_beside_it(self):
        fitted = clone(self.model).fit(self.gappy_panel(), HORIZON, levels=())
        rows = fitted.dataset_.panel.every_origin()
        together = fitted.predict_panel(rows, HORIZON)
        apart = np.concatenate([fitted.predict_panel(chunk, HORIZON) for chunk in rows.chunks(17)])
        np.testing.assert_allclose(apart, together, rtol=1e-9)

    @pytest.mark.parametrize("factor", [1e9, 1e-9])
    def test_forecasts_scale_with_the_data(self, factor):
        if not self.scales_with_data:
            pytest.skip("this model works on raw values")
        data = monthly_panel()
        scaled = self.forecast(data.assign(y=data.y * factor))
        np.testing.assert_allclose(scaled[OUTPUTS] / factor, self.forecast(data)[OUTPUTS], rtol=1e-6)

    @pytest.mark.parametrize("kind", AWKWARD)
    def test_awkward_series_get_finite_nested_forecasts(self, kind):
        frame = self.forecast(daily(AWKWARD[kind]))
        ordered = frame[["lower_95", "lower_80", "forecast", "upper_80", "upper_95"]].to_numpy()
        assert np.isfinite(ordered).all()
        assert (np.diff(ordered) >= 0).all()
        if kind in ("constant", "zeros"):
            np.testing.assert_allclose(ordered, AWKWARD[kind][0], atol=1e-9)

    def test_a_very_short_series_leaves_the_others_alone(self):
        data = monthly_panel()
        short = pd.DataFrame({"unique_id": "short", "ds": data.ds.iloc[-2:], "y": [3.0, 4.0]})
        fitted = clone(self.model).fit(pd.concat([data, short]), HORIZON)
        result = fitted.predict()
        frame = result.to_frame()
        assert np.isfinite(frame[OUTPUTS]).all(axis=None)
        np.testing.assert_allclose(
            frame.loc[frame.unique_id != "short", OUTPUTS], self.forecast(data)[OUTPUTS], rtol=1e-9
        )
        if fitted.shortest_ > 2:
            assert any("'short'" in sentence and "fallback" in sentence for sentence in result.notes)

    def test_input_is_untouched_and_a_fit_survives_clone_and_pickle(self):
        data = self.gappy_panel()
        fitted = clone(self.model).fit(data, HORIZON)
        assert_frame_equal(data, self.gappy_panel())
        expected = fitted.predict().to_frame()
        assert_frame_equal(pickle.loads(pickle.dumps(fitted)).predict().to_frame(), expected, check_exact=True)
        assert_frame_equal(clone(fitted).fit(data, HORIZON).predict().to_frame(), expected, check_exact=True)
        assert_frame_equal(fitted.predict(1).to_frame(), expected.groupby("unique_id").head(1).reset_index(drop=True))
        assert np.isfinite(fitted.fitted().residual).all()
        assert len(fitted.summary())
