import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from samples import daily, monthly_panel, weather
from statsmodels.stats.diagnostic import acorr_ljungbox

import tsforecast as tsf
from tsforecast import diagnose
from tsforecast.plots.style import offscreen

TEMPERATURE = weather().set_index("date").temp_max


def drawn(diagnosis, **options):
    with offscreen():
        figure = diagnosis.plot(**options).figure
    figure.draw_without_rendering()
    return figure.axes


def test_residuals_and_their_test_equal_pandas_and_statsmodels_for_each_series():
    data = monthly_panel()
    result = diagnose.residuals("naive", data, lags=6)
    changes = data.groupby("unique_id").y.diff().dropna()
    assert_allclose(result.to_frame().residual, changes)
    for name, residuals in changes.groupby(data.unique_id):
        expected = acorr_ljungbox(residuals, lags=6).to_numpy()
        for table, rows in (("autocorrelation", expected), ("ljung_box", expected[-1:])):
            assert_allclose(result.to_frame(table).set_index("unique_id").loc[[name], ["ljung_box", "p_value"]], rows)
    assert_allclose(drawn(result, series="s1")[1].lines[0].get_ydata(), changes[data.unique_id == "s1"])


def test_gaps_leave_a_season_at_its_lag():
    sales = daily(np.tile([0.0, 0, 0, 0, 0, 9, 0], 60))
    sales[np.random.default_rng(0).random(len(sales)) < 0.2] = np.nan
    table = diagnose.residuals("mean", sales).to_frame("autocorrelation")
    assert set(table.nlargest(2, "autocorrelation").lag) == {7, 14}


def test_warm_up_is_left_out_and_residuals_that_do_not_vary_are_not_tested():
    result = diagnose.residuals(tsf.SeasonalNaive().fit(daily([1.0, 5, 2, 8, 3, 9, 4] * 9), 2))
    assert result.to_frame().residual.tolist() == [0] * 56
    assert result.to_frame("ljung_box").p_value.isna().all()
    assert "undefined" in drawn(result)[2].get_title("left")


@pytest.mark.parametrize(
    "model", ["ridge", "tree", "boosting", tsf.Tuned("ridge", {"alpha": [1]}), tsf.Ensemble(["naive", "ridge"])]
)
def test_importance_finds_the_cause_whatever_it_is_called(model):
    cause, noise = np.random.default_rng(0).normal(size=(2, 400))
    data = daily(100 + 20 * cause).to_frame().assign(**{r"$\oops$": cause, "noise": noise})
    result = diagnose.importance(model, data, 2, target="y", known=[r"$\oops$", "noise"])
    rises = result.to_frame().set_index("feature").mase_rise
    assert rises.index[0] == r"$\oops$"
    assert abs(rises["noise"]) < 0.05 * rises.max()
    assert drawn(result)[0].patches[0].get_width() == rises.max()


def test_importance_gives_no_credit_for_memorised_noise():
    noise = np.random.default_rng(0).normal(size=1_200)
    fitted = tsf.Regression(tsf.regressor("knn", n_neighbors=1), lags=3, normalize=False).fit(noise, 1)
    assert diagnose.importance(fitted).to_frame().mase_rise.max() < 0.12  # about 1 on the training rows


def test_importance_for_a_categorical_target():
    table = diagnose.importance("linear", weather(), target="weather").to_frame()
    assert table.feature[0].endswith("_lag_1")
    assert table.log_loss_rise[0] > 0


def test_a_validation_curve_shows_overfitting_and_agrees_with_tuning():
    result = diagnose.validation_curve("knn", TEMPERATURE, 3, setting="k", values=[1, 20])
    table = result.to_frame()
    assert table.train_mae[0] < 1e-4 < table.train_mae[1]
    assert_allclose(table.test_mase, tsf.Tuned("knn", {"k": [1, 20]}).fit(TEMPERATURE, 3).summary().mase[::-1])
    assert_allclose(drawn(result)[0].lines[1].get_ydata(), table.test_mase)


def test_a_learning_curve_is_a_sliding_backtest_at_each_length():
    values, model = TEMPERATURE[:300], tsf.Regression(lags=10, normalize=False)
    table = diagnose.learning_curve(model, values, 1, lengths=[25, 200]).to_frame()
    for row in table.itertuples():
        test = tsf.backtest(values, 1, models=[model], origins=100, refit="once", history=row.history, levels=())
        assert row.test_mae == pytest.approx(test.scores().mae["linear"])
    assert table.train_mae[0] < table.train_mae[1] and table.test_mae[0] > table.test_mae[1]


@pytest.mark.parametrize("function", [diagnose.learning_curve, diagnose.validation_curve, diagnose.importance])
def test_a_fitted_model_brings_its_data_and_is_not_changed(function):
    data = monthly_panel()
    fitted = tsf.Regression("ridge").fit(data, 3)
    before = fitted.predict().to_frame()
    assert_frame_equal(function(fitted).to_frame(), function("ridge", data, 3).to_frame())
    assert_frame_equal(fitted.predict().to_frame(), before)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: diagnose.importance("naive", TEMPERATURE), "naive has no features"),
        (lambda: diagnose.importance("ridge"), "Pass the data"),
        (lambda: diagnose.importance("ridge", [1, 2, 3]), "too few rows"),
        (lambda: diagnose.learning_curve("ridge", [1]), "too short"),
        (lambda: diagnose.learning_curve("ridge", range(30), lengths=[99]), "from 1 to 20"),
        (lambda: diagnose.validation_curve("ridge", TEMPERATURE, setting="lags"), "together"),
        (lambda: diagnose.residuals("naive", pd.Series(list("abab"))), "categorical"),
        (lambda: diagnose.residuals("naive", monthly_panel()).plot(series="s9"), "s9"),
    ],
)
def test_what_cannot_be_diagnosed_is_explained(call, message):
    with pytest.raises(ValueError, match=message):
        call()
