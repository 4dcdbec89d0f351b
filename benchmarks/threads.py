"""What a second thread adds. Each figure comes from a process of its own."""

import numpy as np

import tsforecast as tsf
from benchmarks import data
from benchmarks.measure import Row, apart, timed

_LEAST_SPEEDUP = 1.7


def cases(settings):
    sizes = {"ets": settings.size(5_000), "theta": settings.size(20_000), "arima": settings.size(1_000)}
    works = {model: f"{model}, intervals, {n_series:,} × 120, two threads" for model, n_series in sizes.items()}
    if sizes := {model: n_series for model, n_series in sizes.items() if settings.wants(works[model])}:
        with_two, with_one = (apart(_forecasts, settings, sizes, threads=threads) for threads in (2, 1))
        for model, two, one in zip(sizes, with_two, with_one, strict=True):
            ratio, checks = one.seconds / two.seconds, {"identical": np.array_equal(one.answer, two.answer)}
            yield Row(
                works[model], two, "one thread", one, ratio, {f"{_LEAST_SPEEDUP}×": ratio >= _LEAST_SPEEDUP}, checks
            )


def _forecasts(settings, sizes):
    def forecast(model, n_series):
        table = data.panel(n_series, 120, "MS")
        return lambda: tsf.forecast(table, 12, model=model).to_frame().iloc[:, 2:].to_numpy()

    for model in sizes:
        forecast(model, 50)()  # loads the compiled code
    return [timed(forecast(model, n_series), settings) for model, n_series in sizes.items()]
