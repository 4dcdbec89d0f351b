"""Steps that share their work give what separate fits would."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.neighbors import KNeighborsRegressor

import tsforecast as tsf
from tsforecast.models.regressors.stepwise import StepwiseKNN, StepwiseLinear

VARIES = np.array([False, True, False, False, True])


def tables(rows, seed):
    """(steps, rows, columns), at a large level."""
    rng = np.random.default_rng(seed)
    X = np.where(VARIES, rng.normal(size=(6, rows, 5)), rng.normal(size=(rows, 5)))
    return X + 1_000, lambda steps: (X + 1_000)[steps][..., VARIES].transpose(2, 0, 1).copy()


@pytest.mark.parametrize("missing", [0, 0.01, 0.3])
@pytest.mark.parametrize("theirs", [LinearRegression(), Ridge(30), KNeighborsRegressor(4)], ids=repr)
def test_each_step_equals_scikit_learn_on_its_own_table(theirs, missing):
    (X, varying), (queries, query_varying), rng = tables(80, 0), tables(9, 1), np.random.default_rng(2)
    Y = np.where(rng.random((80, 6)) < missing, np.nan, (X @ [1, 2, 0, -1, 3]).T + rng.normal(size=(80, 6)))
    if isinstance(theirs, KNeighborsRegressor):
        ours = StepwiseKNN.fit(X[0], VARIES, varying, Y, 4)
    else:
        ours = StepwiseLinear.fit(X[0], VARIES, varying, Y, np.full(6, getattr(theirs, "alpha", 0.0)))
    for step, found in enumerate(ours.predict(queries[0], query_varying, 6).T):
        present = ~np.isnan(Y[:, step])
        assert_allclose(found, theirs.fit(X[step, present], Y[present, step]).predict(queries[step]), rtol=1e-9)


def shops():
    rng = np.random.default_rng(0)
    data = pd.DataFrame({"id": np.repeat([0, 1], 200), "day": np.tile(pd.date_range("2024", periods=200), 2)})
    data = data.assign(x=rng.normal(size=400), kind=rng.choice(list("abc"), 400), p=rng.normal(size=400), s=data.id)
    y = (data.id + 1) * (50 + 4 * data.x + 6 * (data.kind == "a") + 9 * (data.day.dt.day == 15) + rng.normal(size=400))
    return data.assign(y=y.mask(data.index.isin([40, 41, 290])))


@pytest.mark.parametrize("normalize", [True, False])
@pytest.mark.parametrize(("ours", "theirs"), [("linear", LinearRegression()), ("knn", KNeighborsRegressor(4))])
def test_a_forecast_equals_that_of_an_estimator_for_each_step(ours, theirs, normalize):
    data, window = shops(), tsf.Window(5, dates="day", fourier={7: 1})
    options = {"id": "id", "target": "y", "known": ["x", "kind"], "past": "p", "static": "s", "future": data}
    ours = tsf.regressor(ours, **({"n_neighbors": 4} if ours == "knn" else {}))
    found, expected = (
        tsf.forecast(
            data[data.day < "2024-07-13"], 4, model=tsf.Regression(one, window=window, normalize=normalize), **options
        ).to_frame()
        for one in (ours, theirs)
    )
    # Each step scales its covariates a little differently, which may change a neighbour.
    assert_allclose(found.forecast, expected.forecast, rtol=0.05 if normalize and hasattr(ours, "weights") else 1e-5)


@pytest.mark.parametrize("name", ["linear", "ridge", "knn"])
def test_a_later_step_can_be_inspected(name):
    data = shops().assign(y=lambda frame: frame.y.fillna(50))
    model = tsf.Regression(name, lags=3).fit(data, 5, id="id", target="y", known="x", levels=())
    assert "x" in tsf.diagnose.importance(model).to_frame().feature[:2].tolist()
    if name != "knn":
        assert model.summary(5).coefficient["x"] == pytest.approx(6, rel=0.15)  # 4 in one series and 8 in the other
