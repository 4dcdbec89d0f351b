"""One fit and forecast by each family of models."""

import numpy as np
from mlforecast import MLForecast
from sklearn.linear_model import LinearRegression
from statsforecast import StatsForecast, models

import tsforecast as tsf
from benchmarks import data
from benchmarks.backtests import textbook
from benchmarks.measure import Case, no_worse, same


def ours(table, horizon, model, levels=(80, 95)):
    return lambda: tsf.forecast(table, horizon, model=model, levels=levels).to_frame()["forecast"]


def statsforecast(table, horizon, model, freq, levels=(80, 95)):
    return lambda: StatsForecast([model], freq).forecast(df=table, h=horizon, level=list(levels) or None)[repr(model)]


def cases(settings):
    for n_series in (1, settings.size(300)):
        yield Case(f"default, intervals, {n_series:,} × 100", ours(data.panel(n_series, 100), 14, "auto"))
    yield from statistical(settings, "ets", models.AutoETS, 200, speedup=100)
    yield from statistical(settings, "theta", models.DynamicOptimizedTheta, 1_428, speedup=20)
    yield from statistical(settings, "arima", models.AutoARIMA, 20, speedup=20)
    yield short("ets", models.AutoETS)
    yield short("theta", models.DynamicOptimizedTheta)
    yield linear(1, 100)
    yield linear(settings.size(10_000), 365, speedup=10, memory=0.25)
    yield simple("naive", models.Naive(), 1)
    yield simple("naive", models.Naive(), settings.size(10_000))
    yield simple("seasonal_naive", models.SeasonalNaive(7), settings.size(20_000), levels=(80, 95), speedup=10)
    yield intermittent(settings.size(1_000))


def linear(n_series, length, **targets):
    table = data.panel(n_series, length)

    def theirs():
        model = MLForecast({"linear": LinearRegression()}, freq="D", lags=range(1, 29))
        return model.fit(table, as_numpy=True).predict(14)["linear"]

    work = f"linear on 28 lags, {n_series:,} × {length}"
    return Case(work, ours(table, 14, textbook("linear"), ()), "mlforecast", theirs, same, **targets)


def simple(name, peer, n_series, levels=(), speedup=None):
    table = data.panel(n_series, 100)
    work = f"{name}{', intervals' if levels else ''}, {n_series:,} × 100"
    theirs = statsforecast(table, 14, peer, "D", levels)
    return Case(work, ours(table, 14, name, levels), "statsforecast", theirs, same, speedup)


def intermittent(n_series):
    table, actual = data.split(data.demand(n_series, 114), 14)

    def squared_error(*sides):  # these forecasts aim at the mean
        ours, theirs = (tsf.metrics.rmse(actual, np.asarray(side)) for side in sides)
        return {f"RMSE {ours:.4g} against {theirs:.4g}": ours <= theirs}

    work, theirs = f"intermittent, {n_series:,} × 100", statsforecast(table, 14, models.ADIDA(), "D", ())
    return Case(work, ours(table, 14, "intermittent", ()), "statsforecast ADIDA", theirs, squared_error)


def short(name, peer):
    table, actual = data.split(data.panel(1, 118, "MS"), 18)
    label, theirs = f"statsforecast {peer.__name__}", statsforecast(table, 18, peer(season_length=12), "MS")
    return Case(f"{name}, intervals, 1 × 100", ours(table, 18, name), label, theirs, no_worse(actual))


def statistical(settings, name, peer, n_series, speedup):
    if settings.wants(work := f"{name}, intervals, {settings.size(n_series):,} series of M3 monthly"):
        table, actual, scale = data.m3_monthly(settings.size(n_series))
        label, theirs = f"statsforecast {peer.__name__}", statsforecast(table, 18, peer(season_length=12), "MS")
        yield Case(work, ours(table, 18, name), label, theirs, no_worse(actual, scale, "MASE"), speedup)
