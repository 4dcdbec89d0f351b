"""The intermittent-demand methods against their definitions, written with pandas."""

import numpy as np
import pandas as pd
import pytest
from conformance import Conformance
from hypothesis import given, settings
from hypothesis import strategies as st

import tsforecast as tsf

METHODS = ["aggregate", "croston", "tsb"]


class TestAggregate(Conformance):
    model = tsf.Intermittent()


class TestTSB(Conformance):
    model = tsf.Intermittent("tsb")


def rate(y, *arguments):
    return tsf.Intermittent(*arguments).fit(y, 2, levels=()).predict().to_frame()["forecast"].iloc[-1]


def smoothed(values, alpha):
    return pd.Series(values, dtype=float).ewm(alpha=alpha, adjust=False).mean().iloc[-1]


@settings(derandomize=True, deadline=None, max_examples=25)
@given(st.lists(st.sampled_from([0, 0, 0, 1, 2.5, 9, np.nan]), max_size=40), st.floats(0.01, 0.9))
def test_croston_and_tsb_follow_their_definitions_and_skip_gaps(middle, alpha):
    gappy = np.array([0, *middle, 3, 0])
    y = gappy[~np.isnan(gappy)]
    size, intervals = smoothed(y[y > 0], alpha), np.diff(np.flatnonzero(y), prepend=-1)
    assert rate(gappy, "croston", alpha) == pytest.approx(size / smoothed(intervals, alpha))
    assert rate(gappy, "tsb", alpha) == pytest.approx(size * smoothed(y > 0, alpha))


def test_aggregation_averages_smoothed_buckets_up_to_the_mean_interval():
    rng = np.random.default_rng(0)
    y = rng.permutation(np.repeat([0.0, 0, 0, 0, 2, 7], 60))
    expected = np.mean([smoothed(y.reshape(-1, width).mean(axis=1), 0.2) for width in (1, 2, 3)])
    assert rate(y, "aggregate", 0.2) == pytest.approx(expected)


@pytest.mark.parametrize("method", METHODS)
def test_the_forecast_is_the_mean_demand_not_the_median(method):
    y = np.random.default_rng(0).poisson(0.3, (200, 100))
    data = pd.DataFrame({"unique_id": np.repeat(range(200), 100), "ds": np.tile(range(100), 200), "y": y.ravel()})
    forecasts = tsf.forecast(data, 1, model=tsf.Intermittent(method), levels=()).to_frame()["forecast"]
    assert (forecasts > 0).all()
    assert forecasts.mean() == pytest.approx(0.3, rel=0.15)


@pytest.mark.parametrize("arguments", [{"method": "imapa"}, {"alpha": -1}])
def test_bad_arguments_are_named(arguments):
    with pytest.raises(ValueError, match=f"{next(iter(arguments))}="):
        tsf.Intermittent(**arguments).fit([0, 1, 0, 2], 2)
