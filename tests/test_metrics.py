import numpy as np
import pandas as pd
import pytest
from scipy.stats import pearsonr
from sklearn import metrics as sk

from tsforecast import DataError, metrics

REFERENCES = {
    "mae": sk.mean_absolute_error,
    "mse": sk.mean_squared_error,
    "rmse": sk.root_mean_squared_error,
    "r2": sk.r2_score,
    "pcc": lambda y, f: pearsonr(y, f)[0],
    "mape": lambda y, f: 100 * sk.mean_absolute_percentage_error(y, f),
}


@pytest.mark.parametrize("name", REFERENCES)
def test_scores_equal_the_references_overall_and_by_group(name):
    y, f = np.random.default_rng(0).normal(size=(2, 40))
    score, reference = getattr(metrics, name), REFERENCES[name]
    assert score([*y, np.nan], [*f, 1]) == pytest.approx(reference(y, f))
    assert score(y, f, np.arange(40) % 2) == pytest.approx([reference(y[i::2], f[i::2]) for i in (0, 1)])


def test_zeros_and_constant_history():
    assert metrics.wape([0, 0, 0, 100], [50, 50, 50, 80]) == 170
    assert np.isnan(metrics.mape([0, 0, 0, 100], [50, 50, 50, 80]))
    assert metrics.mase([5], [8], history=[1, 3, 5]) == 1.5
    assert np.isnan(metrics.mase([5], [8], history=[2, 2, 2]))


@pytest.mark.parametrize("level", [50, 80, 95])
def test_the_interval_score_is_the_pinball_loss_of_both_bounds(level):
    y, middle = np.random.default_rng(1).normal(size=(2, 200))
    alpha = 1 - level / 100
    losses = [sk.mean_pinball_loss(y, middle + side, alpha=q) for side, q in ((-1, alpha / 2), (0.5, 1 - alpha / 2))]
    assert metrics.interval_score(y, middle - 1, middle + 0.5, level) == pytest.approx(2 / alpha * sum(losses))


def test_a_worked_interval_score():
    # Each is 4 wide. At 80% a miss costs 10 times its distance: 1 below, none, 3 above.
    assert metrics.interval_score([1, 4, 9], [2] * 3, [6] * 3, 80, by=[0, 1, 2]).tolist() == [14, 4, 34]


GROUPS = {
    "text": pd.Series(["b", "a", None, "c"] * 10, name="store"),
    "ids": pd.Series([900_000_001, -5] * 20, index=range(40, 0, -1), name="store"),
    "categories": pd.Series(pd.Categorical(["low", "high"] * 20, ["low", "unused", "high"]), name="size"),
    "months": pd.Series(pd.period_range("2024-01", periods=4, freq="M").repeat(10), name="month"),
    "two keys": pd.DataFrame({"state": ["x", "y"] * 20, "store": np.arange(40) // 20}),
}


@pytest.mark.parametrize("groups", GROUPS)
@pytest.mark.parametrize("name", metrics.__all__)
def test_labelled_groups_equal_a_groupby(name, groups):
    by, rng = GROUPS[groups], np.random.default_rng(0)
    y, f = rng.integers(2, size=40), rng.random(40)
    arguments = {
        "accuracy": (y, f.round()),
        "log_loss": (y, np.column_stack([f, 1 - f])),
        "coverage": (y, f - 0.5, f + 0.5),
        "interval_score": (y, f - 0.5, f + 0.5),
    }.get(name, (y + rng.random(40), f))
    shared = {"interval_score": [80], "mase": [[1, 3, 4]], "rmsse": [[1, 3, 4]]}.get(name, [])
    score, keys = getattr(metrics, name), pd.DataFrame(by).reset_index(drop=True)
    rows = pd.Series(range(40)).groupby([column for _, column in keys.items()], dropna=False)
    expected = rows.apply(lambda rows: score(*(values[rows] for values in arguments), *shared)).rename(name)
    pd.testing.assert_series_equal(score(*arguments, *shared, by=by), expected)


def test_each_series_is_scaled_by_its_own_history():
    history, stores = [1, 10, 3, 40, 5, 20], pd.Series(["a", "b"] * 3)
    by = pd.Series(["b", "a", "new"])
    scores = metrics.mase([0, 0, 0], [50, 3, 1], history, by=by, history_by=stores)
    np.testing.assert_equal(scores.to_dict(), {"a": 1.5, "b": 2, "new": np.nan})
    assert metrics.rmsse([0, 0], [2, 30], history, 2, [0, 1], [0, 1] * 3).tolist() == [0.5, 3]


@pytest.mark.parametrize("by", [["a"], pd.Series([1, 2, 3]), [0, -1]])
def test_groups_that_do_not_fit_are_refused(by):
    with pytest.raises(DataError, match="by="):
        metrics.mae([1, 2], [1, 2], by)


def test_worked_bias_smape_and_coverage():
    assert metrics.bias([10, 20], [13, 19]) == 1  # The forecasts run high.
    # Each error over the mean of both sizes: 20 / 110, 10 / 5, and none for a zero that was forecast.
    assert metrics.smape([100, 10, 0], [120, 0, 0]) == pytest.approx(100 * (20 / 110 + 10 / 5 + 0) / 3)
    assert metrics.coverage([1, 2, 6, 7], [2] * 4, [6] * 4) == 0.5


def test_rmsse_counts_the_history_from_its_first_sale():
    assert metrics.rmsse([5], [1], [0, 0, 0, 2, 4, 2]) == 2
