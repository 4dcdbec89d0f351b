"""Backtests, tuning and the report."""

import tempfile
from copy import copy
from functools import cache, partial
from pathlib import Path

import numpy as np
from sklearn.base import clone
from sklearn.linear_model import LinearRegression
from sklearn.neighbors import KNeighborsRegressor
from sklearn.neural_network import MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.tree import DecisionTreeRegressor
lazy from darts import TimeSeries
lazy from darts.models import SKLearnModel
lazy from skforecast.model_selection import TimeSeriesFold, backtesting_forecaster, grid_search_forecaster
lazy from skforecast.recursive import ForecasterRecursive

import tsforecast as tsf
from benchmarks import data
from benchmarks.measure import Case, no_worse, same

LAGS, HORIZON = 28, 14
QUICK_MODELS = ("linear", "theta", "mean")
ESTIMATORS = {
    "linear": LinearRegression(),
    "knn": KNeighborsRegressor(),
    "tree": DecisionTreeRegressor(random_state=0),
    "mlp": MLPRegressor(random_state=0),
}


def textbook(regressor):
    return tsf.Regression(regressor, lags=LAGS, strategy="recursive", normalize=False)


class Folds:
    """The same daily series and origins, a day apart, for each library."""

    def __init__(self, length, origins):
        self.table, self.origins, self.size = data.single(length), origins, f"{length:,} days, {origins} origins"
        self.first = length - HORIZON - origins + 1  # values before the first forecast
        self.actual = self.table["y"].to_numpy()[self.first + np.arange(origins)[:, None] + np.arange(HORIZON)].ravel()

    def ours(self, model, refit="once", baseline=None):
        options = {"origins": self.origins, "step": 1, "refit": refit, "baseline": baseline, "levels": ()}
        result = tsf.backtest(self.table, HORIZON, models={"it": model}, **options)
        return result.to_frame()["forecast"].to_numpy()[: len(self.actual)]

    def darts(self, estimator, steps_at_once=1):
        series = TimeSeries.from_values(self.table["y"].to_numpy())  # quicker than with dates
        model = SKLearnModel(lags=LAGS, output_chunk_length=steps_at_once, model=clone(estimator))
        forecasts = model.fit(series[: self.first]).historical_forecasts(
            series, start=self.first, forecast_horizon=HORIZON, retrain=False, last_points_only=False
        )
        return np.concatenate([one.values(copy=False)[:, 0] for one in forecasts])

    def skforecast(self, estimator):
        folds = TimeSeriesFold(
            HORIZON, self.first, fold_stride=1, refit=True, fixed_train_size=False, allow_incomplete_fold=False
        )
        model, series = ForecasterRecursive(estimator, lags=LAGS), self.table.set_index("ds")["y"].asfreq("D")
        result = backtesting_forecaster(model, series, folds, "mean_absolute_error", n_jobs=1, show_progress=False)
        return result[1]["pred"]


def cases(settings):
    folds = Folds(3_650, settings.size(200))
    yield Case("default `backtest`, 3,650 days", lambda: tsf.backtest(folds.table, HORIZON).scores())
    yield from (own_estimator(folds, name) for name in ESTIMATORS)
    yield included(folds, "mlp", speedup=2)
    yield included(folds, "linear", baseline="naive")
    yield included(folds, "knn", steps_at_once=HORIZON)
    ours, theirs = partial(folds.ours, textbook("linear"), "always"), partial(folds.skforecast, LinearRegression())
    yield Case(f"linear, refitted at each, {folds.size}", ours, "skforecast", theirs, same, speedup=30)
    yield tuning(3_650, 20, speedup=10)
    with tempfile.TemporaryDirectory() as folder:
        yield report(Path(folder, "report.html"), 1, 1_461, 3, 1.5)
        yield report(Path(folder, "report.html"), settings.size(10_000), 365, 10, 3, QUICK_MODELS)


def own_estimator(folds, name):
    # A network gets a fixed number of passes, since when it stops early is luck.
    estimator = MLPRegressor(max_iter=40, n_iter_no_change=40, random_state=0) if name == "mlp" else ESTIMATORS[name]
    ours, theirs = partial(folds.ours, textbook(estimator)), partial(folds.darts, estimator)

    def check(ours, _):  # ties and starting weights follow the order of the columns, which darts reverses
        return same(ours, folds.darts(make_pipeline(FunctionTransformer(np.fliplr), estimator)))

    return Case(f"`{type(estimator).__name__}`, {folds.size}", ours, "darts", theirs, check, speedup=1)


def included(folds, name, steps_at_once=1, baseline=None, speedup=None):
    work = f"included {name}, {folds.size}" + (f', `baseline="{baseline}"`' if baseline else "")
    ours = partial(folds.ours, tsf.Regression(name, lags=LAGS), baseline=baseline)
    peer = "darts" if steps_at_once == 1 else "darts, all steps at once"
    theirs = partial(folds.darts, ESTIMATORS[name], steps_at_once)
    return Case(work, ours, peer, theirs, no_worse(folds.actual), speedup)


def tuning(length, origins, speedup):
    series, grid = data.single(length).set_index("ds")["y"].asfreq("D"), {"n_neighbors": list(range(1, 21))}

    def ours():
        return tsf.Tuned(textbook("knn"), grid, origins=origins).fit(series, HORIZON, levels=()).summary()

    def theirs():
        model, folds = (
            ForecasterRecursive(KNeighborsRegressor(), LAGS),
            TimeSeriesFold(HORIZON, length - HORIZON * origins),
        )
        return grid_search_forecaster(model, series, folds, grid, "mean_absolute_error", n_jobs=1, show_progress=False)

    def check(ours, theirs):
        return same(ours.sort_values("n_neighbors")["mae"], theirs.sort_values("n_neighbors")["mean_absolute_error"])

    return Case(
        f"`Tuned`, 20 values of k, {length:,} days, {origins} origins", ours, "skforecast", theirs, check, speedup
    )


def report(path, n_series, length, seconds, megabytes, models=("auto", "linear", "knn", "tree", "mlp")):
    @cache
    def result():  # made in the warm-up; each round renders a copy, as a result keeps its findings
        return tsf.backtest(data.panel(n_series, length), HORIZON, models=models, refit="once")

    def check(written):
        size = written.stat().st_size / 1e6
        return {f"{size:.1f} MB of at most {megabytes}": size <= megabytes}

    work = f"`to_html`, {len(models)} models, {n_series:,} × {length:,}"
    return Case(work, lambda: copy(result()).to_html(path), check=check, seconds=seconds)
