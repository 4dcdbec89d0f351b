"""What every model must do. A test class inherits from `Conformance` and sets `model`."""

import pickle

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal
from samples import daily, monthly_panel
from saved import in_another_process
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


def _tuned(model):
    """With the model's own settings as the only candidate."""
    return tsf.Tuned(tsf.Transformed(model, "log"), {"transform": ["log"]})


WRAPPERS = {
    "transformed": lambda model: tsf.Transformed(model, "log"),
    "tuned": _tuned,
    "ensemble": lambda model: tsf.Ensemble([model], "mean"),
}


class Conformance:
    model = None
    scales_with_data = True
    tolerance = 1e-9  # relative; a model that works in single precision needs more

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
        assert_frame_equal(before.loc[early, OUTPUTS], after.loc[early, OUTPUTS], rtol=self.tolerance)

    def test_a_late_series_is_forecast_for_the_shared_times(self):
        data = monthly_panel()[:-3]
        shared = self.forecast(data, levels=()).query("unique_id == 's2'")
        own = tsf.forecast(data, HORIZON + 3, model=self.model, start="own", levels=()).to_frame()[-HORIZON - 3 :]
        assert shared.ds.tolist() == own.ds[3:].tolist()
        right, shifted = (np.abs(shared.forecast - part.forecast.to_numpy()).mean() for part in (own[3:], own[:-3]))
        assert right <= shifted * (1 + self.tolerance)

    def test_a_refitted_fold_equals_a_forecast_from_truncated_data(self):
        data = self.gappy_panel()
        folds = self.backtest(data, origins=2, refit="always")
        for origin, fold in folds.groupby("origin"):
            expected = fold[["unique_id", "ds"]].merge(self.forecast(data[data.ds <= origin]))
            assert len(expected) == len(fold)
            np.testing.assert_allclose(fold[OUTPUTS], expected[OUTPUTS], rtol=self.tolerance)

    def test_a_frozen_fold_equals_predicting_from_newer_data(self):
        data = monthly_panel()
        folds = self.backtest(data, origins=2, refit="once")
        first, second = sorted(folds.origin.unique())
        fitted = clone(self.model).fit(data[data.ds <= first], HORIZON)
        for newer in (data[data.ds <= second], data[(data.ds > first) & (data.ds <= second)]):
            expected = fitted.predict(data=newer).to_frame()
            np.testing.assert_allclose(
                folds.loc[folds.origin == second, OUTPUTS], expected[OUTPUTS], rtol=self.tolerance
            )

    def test_storage_and_row_order_change_nothing(self):
        data = monthly_panel()
        data["y"] = data.y.round()
        expected = self.forecast(data)
        assert_frame_equal(self.forecast(data), expected, check_exact=True)
        other = data.sample(frac=1, random_state=0).assign(
            y=lambda d: d.y.astype(int), ds=lambda d: d.ds.dt.as_unit("s")
        )
        assert_frame_equal(self.forecast(other), expected, check_dtype=False, rtol=self.tolerance)

    def test_a_row_does_not_depend_on_the_rows_beside_it(self):
        fitted = clone(self.model).fit(self.gappy_panel(), HORIZON, levels=()).fitted_
        rows = fitted.history.dataset.panel.every_origin()
        together = fitted.fit.point(rows, HORIZON)
        apart = np.concatenate([fitted.fit.point(chunk, HORIZON) for chunk in rows.chunks(17)])
        np.testing.assert_allclose(apart, together, rtol=self.tolerance)

    @pytest.mark.parametrize("factor", [1e9, 1e-9])
    def test_forecasts_scale_with_the_data(self, factor):
        if not self.scales_with_data:
            pytest.skip("this model works on raw values")
        data = monthly_panel()
        scaled = self.forecast(data.assign(y=data.y * factor))
        np.testing.assert_allclose(
            scaled[OUTPUTS] / factor, self.forecast(data)[OUTPUTS], rtol=max(self.tolerance, 1e-6)
        )

    @pytest.mark.parametrize("kind", AWKWARD)
    def test_awkward_series_get_finite_nested_forecasts(self, kind):
        frame = self.forecast(daily(AWKWARD[kind]))
        ordered = frame[["lower_95", "lower_80", "forecast", "upper_80", "upper_95"]].to_numpy()
        assert np.isfinite(ordered).all()
        assert (np.diff(ordered) >= 0).all()
        if kind in ("constant", "zeros"):
            np.testing.assert_allclose(frame.forecast, AWKWARD[kind][0], atol=self.tolerance)

    def test_a_very_short_series_leaves_the_others_alone(self):
        data = monthly_panel()
        short = pd.DataFrame({"unique_id": "short", "ds": data.ds.iloc[-2:], "y": [3.0, 4.0]})
        fitted = clone(self.model).fit(pd.concat([data, short]), HORIZON)
        result = fitted.predict()
        frame = result.to_frame()
        assert np.isfinite(frame[OUTPUTS]).all(axis=None)
        np.testing.assert_allclose(
            frame.loc[frame.unique_id != "short", OUTPUTS], self.forecast(data)[OUTPUTS], rtol=self.tolerance
        )
        if fitted.fitted_.fit.shortest > 2:
            assert any(note.code == "too_short" and note.series == ["short"] for note in result.notes)

    def test_covariates_are_used_or_named_and_never_seen_early(self):
        data, cut = monthly_panel(), pd.Timestamp("2023-04-01")
        rng = np.random.default_rng(0)
        data = data.assign(
            price=rng.normal(size=len(data)), rain=rng.normal(size=len(data)), size=data.unique_id.str.len()
        )
        data["y"] *= 1 + 0.1 * data.price
        roles = {"target": "y", "known": "price", "past": "rain", "static": "size"}
        options = {"models": {"it": self.model}, "baseline": "naive", "origins": [cut], "levels": (), **roles}
        last_forecast = cut + pd.DateOffset(months=HORIZON)
        later = data.assign(
            rain=data.rain.where(data.ds <= cut, 9.0), price=data.price.where(data.ds <= last_forecast, 9.0)
        )
        dearer = data.assign(price=data.price.where(data.ds <= cut, data.price + 2))
        results = [tsf.backtest(table, HORIZON, **options) for table in (data, later, dearer)]
        plain, with_later, with_dearer = (one.to_frame().query("model == 'it'").forecast for one in results)
        np.testing.assert_allclose(with_later, plain, rtol=self.tolerance)
        unused = [note.figures for note in results[0].notes if note.code == "covariates_unused"]
        is_ignored = any(one["model"] == self.model.name and "price" in one["columns"] for one in unused)
        assert np.allclose(with_dearer, plain) == is_ignored

    @pytest.mark.parametrize("wrapper", WRAPPERS)
    def test_a_wrapper_that_changes_nothing_keeps_the_forecasts_and_the_summary(self, wrapper):
        data = monthly_panel()
        data["y"] -= data.y.mean() * 100  # the log leaves a negative series as it is
        alone, wrapped = (tsf.forecast(data, HORIZON, model=m) for m in (self.model, WRAPPERS[wrapper](self.model)))
        columns = ["forecast"] if wrapper == "ensemble" else OUTPUTS
        np.testing.assert_allclose(wrapped.to_frame()[columns], alone.to_frame()[columns], rtol=self.tolerance)
        if wrapper != "ensemble":
            assert_frame_equal(wrapped.model.model_.summary(), alone.summary())

    def test_a_series_that_the_fit_never_saw_is_forecast(self):
        data = monthly_panel()
        twin = data[data.unique_id == data.unique_id.iloc[0]].assign(unique_id="twin")
        frame = clone(self.model).fit(data, HORIZON).predict(data=pd.concat([data, twin])).to_frame()
        is_twin = frame.unique_id == "twin"
        np.testing.assert_allclose(frame.forecast[is_twin], frame.forecast[:HORIZON], rtol=max(self.tolerance, 1e-6))
        np.testing.assert_allclose(frame.loc[~is_twin, OUTPUTS], self.forecast(data)[OUTPUTS], rtol=self.tolerance)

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

    def test_updates_equal_predicting_from_all_the_data_and_survive_saving(self, tmp_path):
        data = self.gappy_panel()
        newcomers = [data[data.unique_id == "s1"].assign(unique_id=name) for name in ("z", "a")]
        misreported = data.assign(y=data.y.where(data.ds != "2023-06-01", 1.0))
        model = clone(self.model).fit(misreported[data.ds <= "2023-08-01"], HORIZON)
        expected = model.predict(data=pd.concat([data, *newcomers])).to_frame()
        model.update(pd.concat([data[data.ds.between("2023-06-01", "2023-10-01")], newcomers[0]]))
        model.update(pd.concat([data[data.ds > "2023-10-01"], newcomers[1]]))
        assert_frame_equal(model.predict().to_frame(), expected, check_exact=True)

        model.save(tmp_path / "model.tsf")
        frame, notes, summary, settings = in_another_process(tmp_path / "model.tsf", type(model))
        assert_frame_equal(frame, expected, check_exact=True)
        assert notes == model.predict().notes  # so it was not refitted
        assert_frame_equal(summary, model.summary())
        assert settings == repr(model)
