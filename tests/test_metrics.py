import numpy as np
import pytest
from scipy.stats import pearsonr
from sklearn import metrics as sk

from tsforecast import metrics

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
