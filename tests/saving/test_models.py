"""Saving with other people's classes, refitting when learnt state cannot be used, and updates."""

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal
from samples import daily, monthly_panel
from sklearn.compose import TransformedTargetRegressor
from sklearn.ensemble import RandomForestRegressor
from sklearn.exceptions import NotFittedError
from sklearn.gaussian_process import GaussianProcessRegressor, kernels
from sklearn.linear_model import Lasso
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler

import tsforecast as tsf
from tsforecast.models.saving import state, trust

DATA = monthly_panel()


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.tsf"


def reason_for_refit(model, path, **options):
    """Of a saved model, whose forecast must be the same either way. None if it was not refitted."""
    result = tsf.load(path, **options).predict()
    assert_frame_equal(result.to_frame(), model.predict().to_frame(), check_exact=True)
    return next((note.figures["reason"] for note in result.notes if note.code == "refitted"), None)


def saved(model, path, data=DATA):
    model.fit(data, 2, levels=()).save(path)
    return model


class Shifted(tsf.Forecaster):
    def __init__(self, by=1.0):
        self.by = by

    def _fit(self, panel, horizon):
        self.shift_ = np.full(panel.n_series, self.by)

    def _predict(self, panel, horizon):
        return np.repeat((panel.last() + self.shift_[panel.series])[:, None], horizon, axis=1)


class HoldsAFunction(Shifted):
    def _fit(self, panel, horizon):
        super()._fit(panel, horizon)
        self.rule_ = lambda value: value


def test_an_unfitted_model_cannot_be_saved_or_updated(path):
    for call in (lambda: tsf.Naive().save(path), lambda: tsf.Naive().update([1.0])):
        with pytest.raises(NotFittedError):
            call()


def test_after_an_upgrade_the_model_is_refitted_on_all_its_history_and_says_so_once(path, monkeypatch):
    tsf.Drift().fit(DATA[DATA.ds < "2023"], 2, quantiles=0.3, floor=120).update(DATA[DATA.ds >= "2023"]).save(path)
    monkeypatch.setattr(state, "package_digest", lambda: "another")
    fresh = tsf.Drift().fit(DATA, 2, quantiles=0.3, floor=120)
    assert reason_for_refit(fresh, path) == "it was saved by another version of tsforecast"
    tsf.load(path).save(path)
    assert reason_for_refit(fresh, path) is None


def test_new_network_weights_count_as_another_version(tmp_path, monkeypatch):
    (weights := tmp_path / "models" / "pretrained" / "weights.npz").parent.mkdir(parents=True)
    monkeypatch.setattr(state, "PACKAGE", tmp_path)
    digests = {(weights.write_bytes(content), state.package_digest.__wrapped__()) for content in (b"old", b"new")}
    assert len(digests) == 2


@pytest.mark.parametrize("regressor", ["boosting", "linear", "mlp"])
def test_included_regressors_and_classifiers_need_no_skops(path, monkeypatch, regressor):
    monkeypatch.setattr(trust, "find_spec", lambda _: None)
    numbers = daily(np.random.default_rng(0).integers(0, 3, 60))
    for data in (numbers, numbers.astype("category")):
        model = tsf.Regression(regressor, lags=2, strategy="recursive")
        assert reason_for_refit(saved(model, path, data), path) is None


def test_only_a_model_that_holds_scikit_learn_objects_is_refitted_under_another_scikit_learn(path, monkeypatch):
    with monkeypatch.context() as earlier:
        earlier.setattr(state.metadata, "version", lambda _: "1.9.0")
        lasso = saved(tsf.Regression(Lasso(0.01), lags=3), path)
        ridge = saved(tsf.Regression("ridge", lags=3), other := path.with_name("ridge.tsf"))
    assert "scikit-learn 1.9.0" in reason_for_refit(lasso, path)
    assert reason_for_refit(ridge, other) is None


def test_a_users_pipeline_comes_back_through_skops_or_from_its_settings(path):
    inner = TransformedTargetRegressor(tsf.regressor("ridge"), func=np.arcsinh, inverse_func=np.sinh)
    model = saved(tsf.Regression(make_pipeline(StandardScaler(), inner), lags=3), path)
    assert reason_for_refit(model, path) is None
    assert reason_for_refit(model, path, refit=True) is None


def test_types_that_skops_does_not_trust_are_not_read_unless_listed(path):
    model = saved(tsf.Regression(RandomForestRegressor(3), lags=3), path)
    assert "'sklearn.tree._tree.Tree'" in reason_for_refit(model, path)
    assert reason_for_refit(model, path, trusted=["sklearn.tree._tree.Tree"]) is None


def test_without_skops_a_users_estimator_is_saved_by_its_settings(path, monkeypatch):
    model = saved(tsf.Regression(Lasso(0.01), lags=3), path)
    monkeypatch.setattr(trust, "find_spec", lambda _: None)
    assert "tsforecast[skops]" in reason_for_refit(model, path)
    with pytest.warns(UserWarning, match=r"refitted at each load.*tsforecast\[skops\]"):
        model.save(path)
    assert reason_for_refit(model, path) == "what it had learnt could not be saved"


def test_a_setting_that_cannot_be_read_back_is_refused_at_once(path):
    model = tsf.Regression(make_pipeline(FunctionTransformer(lambda X: X), Lasso()), lags=3)
    with pytest.raises(ValueError, match=r"cannot be saved.*<lambda>"):
        saved(model, path)
    assert not path.exists()


def test_a_users_own_model_must_be_trusted_and_is_refitted_if_its_code_changed(path, monkeypatch):
    model = saved(tsf.Ensemble([Shifted(2.0), "naive"], "mean"), path)
    with pytest.raises(tsf.DataError, match=r"Shifted', which trusted= does not list"):
        tsf.load(path)
    assert reason_for_refit(model, path, trusted=[Shifted]) is None
    monkeypatch.setattr(Shifted, "_learnt", lambda self: {}, raising=False)
    assert reason_for_refit(model, path, trusted=Shifted) == "the code of Shifted has changed"


def test_state_that_cannot_be_saved_is_learnt_again(path):
    with pytest.warns(UserWarning, match="refitted at each load"):
        model = saved(HoldsAFunction(), path)
    assert reason_for_refit(model, path, trusted=[HoldsAFunction]) == "what it had learnt could not be saved"


def shapes():
    """Data in each shape, as (all of it, the rows after the fit, options)."""
    values = np.random.default_rng(0).uniform(5, 9, 40).round(2)
    series = daily(values)
    wide = pd.DataFrame({"north": series, 2024: series * 2})
    stores = pd.DataFrame({"store": ["007", "08"] * 20, "size": 3, "day": series.index[:20].repeat(2), "units": values})
    yield series, series[35:], {}
    yield pd.Series(values), pd.Series(values)[35:], {}
    for index in (
        series.index.to_period(),
        pd.date_range("2024-03-30", periods=40, freq="h", tz="Europe/Berlin"),
        pd.bdate_range("2024-01-01", periods=40),
        pd.Index(range(1980, 2020), name="year"),
        pd.to_timedelta(range(40), unit="s"),
    ):
        yield series.set_axis(index), series.set_axis(index)[35:], {}
    yield wide, wide[35:], {}
    yield (series > 7), (series > 7)[35:], {}
    yield stores, stores[34:], {"id": ["store", "size"], "target": "UNITS", "ignore": [("2024-01-05", "2024-01-06")]}
    yield stores, stores[34:], {"target": "units", "aggregate": "sum", "freq": pd.offsets.Day()}
    yield stores[["day"]], stores[["day"]][34:], {"time": "day", "aggregate": "count", "freq": "D"}


@pytest.mark.parametrize(("data", "later", "options"), list(shapes()))
@pytest.mark.parametrize("refit", [False, True])
def test_a_loaded_model_takes_new_rows_in_the_shape_of_its_first(path, data, later, options, refit):
    tsf.Naive().fit(data.iloc[: -len(later)], 3, levels=(), **options).save(path)
    tsf.load(path, refit=refit).update(later).save(path)
    expected = tsf.forecast(data, 3, model="naive", levels=(), **options).to_frame()
    columns = expected.loc[:, :"forecast"].columns  # the probabilities of classes are learnt, and so may differ
    assert_frame_equal(tsf.load(path, refit=refit).predict().to_frame()[columns], expected[columns])


def test_an_update_corrects_the_past_without_a_refit_and_leaves_earlier_forecasts_alone(monkeypatch):
    model = tsf.Mean().fit(daily([1.0, 2.0, 30.0]), 1, levels=())
    before = model.predict()
    monkeypatch.setattr(tsf.Mean, "_fit", None)
    assert model.update(daily([3.0, 6.0], "2024-01-03")) is model
    assert model.predict().to_frame().values.tolist() == [[pd.Timestamp("2024-01-05"), 3.0]]
    assert before.model.predict().to_frame().forecast.tolist() == [11.0]


def test_a_refused_update_changes_nothing():
    model = tsf.Naive().fit(daily([1.0, 2.0, 3.0]), 1)
    with pytest.raises(tsf.DataError, match="inf"):
        model.update(daily([4.0, np.inf], "2024-01-04"))
    assert model.predict().to_frame().forecast.tolist() == [3.0]


def test_the_future_of_known_covariates_is_saved_and_can_be_replaced(path):
    data = daily(np.random.default_rng(0).uniform(1, 5, 44)).rename("price").rename_axis("day").reset_index()
    data["y"] = 10 * data.price
    model = tsf.Regression("linear", lags=1, normalize=False)
    model.fit(data[:40], 2, target="y", known="price", future=data[40:42].drop(columns="y")).save(path)
    np.testing.assert_allclose(tsf.load(path, refit=True).predict().to_frame().forecast, data.y[40:42])
    with pytest.raises(tsf.DataError, match="Future values of price are missing"):
        tsf.load(path).update(data[40:42]).predict()
    tsf.load(path).update(data[40:42], future=data[42:].drop(columns="y")).save(path)
    np.testing.assert_allclose(tsf.load(path).predict().to_frame().forecast, data.y[42:])


def test_a_plan_in_the_new_rows_takes_the_place_of_an_older_future():
    data = pd.DataFrame({"day": range(44), "price": np.random.default_rng(0).uniform(1, 5, 44)}).eval("y = 10 * price")
    model = tsf.Regression("linear", lags=1, normalize=False)
    model.fit(data[:40], 2, target="y", known="price", future=data[40:].assign(price=1.0), levels=())
    np.testing.assert_allclose(model.update(data[40:41]).predict().to_frame().forecast, 10)
    model.update(data[41:].assign(y=data.y.where(data.day == 41)))
    np.testing.assert_allclose(model.predict().to_frame().forecast, data.y[42:])


@pytest.mark.parametrize("first", [[1.0, 2.0, 3.0], daily([1.0, 2.0, 3.0]), daily([1.0, 2.0, np.nan])])
def test_plain_values_follow_the_history(first):
    model = tsf.Naive().fit(first, 1, levels=()).update([4.0]).update(np.array([5.0, 6.0]))
    assert model.fitted().actual.tolist() == [value for value in [*list(first)[1:], 4, 5, 6] if not np.isnan(value)]
    assert model.predict().to_frame().time[0] in (6, pd.Timestamp("2024-01-07"))


@pytest.mark.parametrize("ids", [{}, {"id": "shop"}])
def test_rows_without_times_never_overwrite_the_start_of_the_history(ids):
    data = pd.DataFrame({"shop": ["a", "b"] * 5, "y": np.arange(10.0)})[[*ids.values(), "y"]]
    model = tsf.Naive().fit(data[:8], 1, levels=(), **ids)
    with pytest.raises(tsf.DataError, match="no times"):
        model.update(data[8:].reset_index(drop=True))
    assert model.update(data).predict().to_frame().forecast.iloc[-1] == 9
    later = data[8:].assign(y=50.0, time=[5, 5] if ids else [10, 11]).reset_index(drop=True)
    assert model.update(later).predict().to_frame().forecast.iloc[-1] == 50


def test_a_model_that_saw_changed_data_is_not_saved_or_updated_without_its_wrapper(path):
    inner = tsf.Transformed(tsf.Tuned("sma", {"window": [2]}), "log").fit(DATA, 2, levels=()).model_
    for call in (lambda: inner.save(path), lambda: inner.update(DATA), lambda: inner.model_.save(path)):
        with pytest.raises(ValueError, match="inside another model"):
            call()
    (winner := tsf.Tuned("sma", {"window": [2]}).fit(DATA, 2, levels=()).model_).save(path)
    assert reason_for_refit(winner, path, refit=True) is None


def test_a_model_of_dask_data_is_not_saved_with_only_its_sample(path):
    result = tsf.forecast(dd.from_pandas(DATA, 2), 1, model="naive", levels=())
    with pytest.raises(ValueError, match="only a sample"):
        result.model.save(path)


def test_all_untrusted_classes_are_named_at_once_and_either_of_their_names_will_do(path):
    kernel = kernels.RBF() + kernels.WhiteKernel()
    model = saved(tsf.Regression(GaussianProcessRegressor(kernel, optimizer=None), lags=2), path)
    with pytest.raises(tsf.DataError, match=r"kernels\.RBF', .*kernels\.Sum', .*kernels\.WhiteKernel'"):
        tsf.load(path, refit=True)
    assert reason_for_refit(model, path, trusted=[kernels.RBF, kernels.Sum, kernels.WhiteKernel]) is None
    assert trust.Trust(["sklearn.linear_model.Lasso"]).find(trust.full_name(Lasso)) is Lasso


def test_rows_that_replace_those_of_a_log_are_noted():
    log = pd.DataFrame({"day": pd.to_datetime(["2024-01-01", "2024-01-02", "2024-01-02"]), "y": [1, 2, 3]})
    result = tsf.Naive().fit(log, 1, aggregate="sum", freq="D", levels=()).update(log[2:].assign(y=7)).predict()
    assert result.to_frame().forecast.tolist() == [7]
    assert [note.figures for note in result.notes if note.code == "log_rows_replaced"] == [{"rows": "2 earlier rows"}]
