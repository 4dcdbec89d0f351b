"""One fit and forecast by each family of models."""

from functools import partial

import numpy as np
from mlforecast import MLForecast
from sklearn.linear_model import LinearRegression
from statsforecast import StatsForecast, models

import tsforecast as tsf
from benchmarks import data
from benchmarks.backtests import textbook
from benchmarks.measure import Case, no_worse, same

_WITHOUT_PEER = ("auto", "components", "ridge", "polynomial", "local", "knn", "tree", "mlp", "boosting")


def ours(table, horizon, model, levels=(80, 95)):
    return lambda: tsf.forecast(table, horizon, model=model, levels=levels).to_frame()["forecast"]


def statsforecast(table, horizon, model, freq, levels=(80, 95)):
    return lambda: StatsForecast([model], freq).forecast(df=table, h=horizon, level=list(levels) or None)[repr(model)]


def cases(settings):
    yield linear(1, 100)
    yield linear(settings.size(10_000), 365, speedup=10, memory=0.25)
    yield from (known_covariate(settings.size(17_520), horizon) for horizon in (24, 168))
    yield from simple(1, 1)
    yield from simple(settings.size(100_000), settings.size(10_000), speedup=10)
    yield from statistical(settings)
    wrappers = {"ensemble": tsf.Ensemble(), "ets on logs": tsf.Transformed("ets", "log")}
    for n_series in (1, settings.size(300)):
        table = data.panel(n_series, 100)
        for name, model in (dict(zip(_WITHOUT_PEER, _WITHOUT_PEER, strict=True)) | wrappers).items():
            yield Case(f"{name}, intervals, {n_series:,} × 100", ours(table, 14, model))


def linear(n_series, length, **targets):
    table = data.panel(n_series, length)

    def theirs():
        model = MLForecast({"linear": LinearRegression()}, freq="D", lags=range(1, 29))
        return model.fit(table, as_numpy=True).predict(14)["linear"]

    work = f"linear on 28 lags, {n_series:,} × {length}"
    return Case(work, ours(table, 14, textbook("linear"), ()), "mlforecast", theirs, same, **targets)


def known_covariate(length, horizon):
    table = data.with_temperature(length + horizon)
    history = table[:length]

    def forecast(**options):
        return tsf.forecast(history, horizon, model="linear", target="y", **options).to_frame()

    work = f"linear with a known covariate, intervals, {length:,} hours, horizon {horizon}"
    return Case(work, partial(forecast, known="temperature", future=table), "without it", forecast, speedup=1 / 3)


def simple(most_series, n_series, speedup=None):
    def case(work, table, model, peer, check=same, levels=(), speedup=None):
        calls = ours(table, 14, model, levels), "statsforecast", statsforecast(table, 14, peer, "D", levels)
        return Case(f"{work}, {table['unique_id'].nunique():,} × 100", *calls, check, speedup)

    table, peer = data.panel(most_series, 100), models.SeasonalNaive(7)
    yield case("seasonal naive, intervals", table, "seasonal_naive", peer, levels=(80, 95), speedup=speedup)
    table = data.panel(n_series, 100)
    yield case("naive", table, "naive", models.Naive())
    yield case("drift", table, "drift", models.RandomWalkWithDrift())
    yield case("mean", table, "mean", models.HistoricAverage())
    yield case("SMA", table, tsf.SMA(7), models.WindowAverage(7))
    yield case("EMA", table, tsf.EMA(0.1), models.SimpleExponentialSmoothing(0.1))
    table, actual = data.split(data.demand(max(n_series // 10, 1), 114), 14)

    def squared_error(*sides):  # these forecasts aim at the mean
        ours, theirs = (tsf.metrics.rmse(actual, np.asarray(side)) for side in sides)
        return {f"RMSE {ours:.4g} against {theirs:.4g}": ours <= theirs}

    yield case("intermittent (peer: ADIDA)", table, "intermittent", models.ADIDA(), squared_error)


def statistical(settings):
    for name, peer, n_series, speedup in (
        ("ets", models.AutoETS, 400, 100),
        ("theta", models.DynamicOptimizedTheta, 1_428, 20),
        ("arima", models.AutoARIMA, 100, 20),
    ):
        label, run_peer = (
            f"statsforecast {peer.__name__}",
            partial(statsforecast, model=peer(season_length=12), freq="MS"),
        )
        table, actual = data.split(data.panel(1, 118, "MS"), 18)
        yield Case(f"{name}, intervals, 1 × 100", ours(table, 18, name), label, run_peer(table, 18), no_worse(actual))
        if settings.wants(work := f"{name}, intervals, {settings.size(n_series):,} series of M3 monthly"):
            table, actual, scale = data.m3_monthly(settings.size(n_series))
            yield Case(
                work, ours(table, 18, name), label, run_peer(table, 18), no_worse(actual, scale, "MASE"), speedup
            )
