"""How time and memory grow. Each function here sets up a job of a given size, and returns the call to time."""

import tempfile
from copy import copy
from functools import partial
from pathlib import Path

import numpy as np

import tsforecast as tsf
from benchmarks import data
from benchmarks.backtests import QUICK_MODELS
from benchmarks.measure import apart, growth_row, peak_megabytes, timed


def cases(settings):
    many = settings.size(100_000)
    if settings.wants(work := f"default forecast, {many:,} × 120, two threads"):
        large, small, whole = apart(_both_sizes, settings, many_series, many, threads=2)
        row = growth_row(work, large, small)
        row.targets["120 s"] = large.seconds <= 120
        if whole:
            row.targets[f"3 GB in all (took {whole / 1e3:.1f})"] = whole <= 3_000
        yield row
    with tempfile.TemporaryDirectory() as folder:
        jobs = [
            ("default forecast, 1 × {:,}", one_long_series, 100_000),
            ("ets with `hierarchy=`, {:,} × 100 and their totals", hierarchy, 30_000),
            ("`total()` of 14 steps, {:,} series", total, 2_000),
            ("`sample(1000)` of 14 steps, {:,} series", sample, 500),
            ("`save`, ets, {:,} × 365", partial(save, Path(folder, "model.tsf")), 10_000),
            ("`load`, ets, {:,} × 365", partial(load, Path(folder, "model.tsf")), 10_000),
            ("`update` with a day and `predict`, ets, {:,} × 365", update, 10_000),
            ("`score` of 14 steps and its verdict, {:,} × 365", score, 10_000),
            ("`to_html` of a backtest, 3 models, {:,} × 365", partial(report, Path(folder, "report.html")), 2_000),
        ]
        for words, job, size in jobs:
            if settings.wants(work := words.format(settings.size(size))):
                large, small, _ = _both_sizes(settings, job, settings.size(size))
                yield growth_row(work, large, small)


def _both_sizes(settings, job, size):
    """The runs at this size and at a tenth of it, and the peak memory of the whole process."""
    job(max(size // 100, 2))()  # loads the compiled code
    small, large = (timed(job(each), settings)._replace(answer=None) for each in (size // 10, size))
    return large, small, peak_megabytes()


def many_series(n_series):
    return partial(_finite_forecast, data.panel(n_series, 120, "MS"))


def one_long_series(length):
    return partial(_finite_forecast, data.single(length, "h"))


def hierarchy(n_series):
    table = data.panel(n_series, 100)
    item, store = np.divmod(table.pop("unique_id"), 10)
    table = table.assign(store=store, item=item)
    return partial(_finite_forecast, table, model="ets", id=["store", "item"], hierarchy=[[], ["store"], ["item"]])


def _finite_forecast(table, **options):
    frame = tsf.forecast(table, 12, **options).to_frame()
    if not np.isfinite(frame.loc[:, "forecast":]).all(axis=None):
        raise RuntimeError("The forecast is not finite.")


def total(n_series):
    model = tsf.ETS().fit(data.panel(n_series, 100), 14)
    return lambda: model.predict().total().to_frame()  # a forecast keeps what it learns for its paths


def sample(n_series):
    model = tsf.ETS().fit(data.panel(n_series, 100), 14)
    return lambda: model.predict().sample(1_000)


def save(path, n_series):
    return partial(tsf.ETS().fit(data.panel(n_series, 365), 14).save, path)


def load(path, n_series):
    save(path, n_series)()
    return partial(tsf.load, path)


def update(n_series):
    table = data.panel(n_series, 366)
    is_new = table["ds"] == table["ds"].max()
    model, new_rows = tsf.ETS().fit(table[~is_new], 14), table[is_new]
    return lambda: copy(model).update(new_rows).predict().to_frame()


def score(n_series):
    table = data.panel(n_series, 365)
    forecasts = tsf.forecast(data.split(table, 14)[0], 14, model="seasonal_naive").to_frame()
    return lambda: tsf.score(forecasts, table).verdict()


def report(path, n_series):
    result = tsf.backtest(data.panel(n_series, 365), 14, models=QUICK_MODELS, refit="once")
    return lambda: copy(result).to_html(path)  # a result keeps its findings
