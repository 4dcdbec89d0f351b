"""Theta against statsmodels, and on series whose future is known."""

import numpy as np
import pandas as pd
import pytest
from conformance import Conformance
from statsmodels.tsa.forecasting.theta import ThetaModel

import tsforecast as tsf


class TestTheta(Conformance):
    model = tsf.Theta()


def ahead(model, data, horizon):
    return model.fit(data, horizon, levels=(), floor=None).predict().to_frame()["forecast"].to_numpy()


@pytest.mark.parametrize("theta", [1, 2, 5])
def test_fixed_parameters_agree_with_statsmodels(theta):
    rng = np.random.default_rng(0)
    y = 50 + np.cumsum(rng.normal(0.4, 1, 60)) + rng.normal(0, 2, 60)
    theirs = ThetaModel(y, deseasonalize=False).fit()
    ours = tsf.Theta(theta, alpha=theirs.params["alpha"], period=1)
    np.testing.assert_allclose(ahead(ours, y, 8), theirs.forecast(8, theta), rtol=1e-9)


def test_a_line_goes_on_across_gaps():
    y = pd.Series(10 + 3.0 * np.arange(45))
    history = y[:40].mask(y[:40].index.isin([5, 20, 21, 38]))
    np.testing.assert_allclose(ahead(tsf.Theta(), history, 5), y[40:], rtol=1e-6)


def test_alpha_is_learnt():
    shocks = np.random.default_rng(1).normal(0, 1, 2000)
    y = shocks + 0.4 * np.append(0, np.cumsum(shocks)[:-1])
    assert tsf.Theta(period=1).fit(y, 1, levels=()).summary().alpha.iloc[0] == pytest.approx(0.4, abs=0.05)


@pytest.mark.parametrize("season", ["additive", "multiplicative"])
@pytest.mark.parametrize(("freq", "period"), [("QS", 4), ("MS", 12), ("D", 7), ("W", 365.25 / 7)])
def test_a_season_is_put_back_in_step(freq, period, season):
    horizon = round(period)
    t = np.arange(8 * horizon + 3)
    trend, wave = 100 + 300 * t / len(t), np.sin(2 * np.pi * t / period)
    y = trend + 30 * wave if season == "additive" else trend * (1 + 0.2 * wave)
    y, model = pd.Series(y, pd.date_range("2001-04-01", periods=len(t), freq=freq)), tsf.Theta()
    np.testing.assert_allclose(ahead(model, y[:-horizon], horizon), y[-horizon:], rtol=0.03)
    assert model.summary().season.tolist() == [season]


@pytest.mark.parametrize("arguments", [{"theta": 0.5}, {"alpha": 2}, {"period": 0}])
def test_bad_arguments_are_named(arguments):
    with pytest.raises(ValueError, match=f"{next(iter(arguments))}="):
        tsf.Theta(**arguments).fit(np.arange(30.0), 2)
