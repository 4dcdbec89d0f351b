"""How time and memory grow, and what a second thread adds. Each figure comes from a process of its own."""

from functools import cache

import numpy as np

import tsforecast as tsf
from benchmarks import data
from benchmarks.measure import Row, Run, apart, peak_megabytes, run


def _forecast(settings, model, n_series, length, freq, rounds):
    """The median run, and the peak memory of the whole process."""
    tsf.forecast(data.panel(min(n_series, 50), 120, freq), 12, model=model)  # loads the compiled code
    table = data.panel(n_series, length, freq)
    runs = [run(lambda: tsf.forecast(table, 12, model=model).to_frame(), settings) for _ in range(rounds)]
    middle = sorted(runs, key=lambda one: one.seconds)[rounds // 2]
    return middle._replace(answer=middle.answer.iloc[:, 2:].to_numpy()), peak_megabytes()


def cases(settings):
    @cache
    def forecast(model, n_series, length, freq="MS", threads=2, rounds=1):
        return apart(_forecast, settings, model, n_series, length, freq, rounds, threads=threads)

    many, long = settings.size(100_000), settings.size(100_000)
    if settings.wants(work := f"default forecast, {many:,} × 120, two threads; memory of the whole process"):
        large, whole = forecast("auto", many, 120)
        targets = {"120 s": large.seconds <= 120} | ({"3 GB": whole <= 3_000} if whole else {})
        yield Row(work, Run(large.seconds, whole), targets=targets, checks=_finite(large))
    for larger, smaller in (((many, 120), (many // 10, 120)), ((1, long, "h"), (1, long // 10, "h"))):
        if settings.wants(work := "default forecast, {:,} × {:,}, two threads".format(*larger)):
            large, small = forecast("auto", *larger)[0], forecast("auto", *smaller)[0]
            growth = {"time": large.seconds / small.seconds}
            growth |= {"memory": large.megabytes / small.megabytes} if small.megabytes else {}
            targets = {f"12× the {name} (took {times:.1f}×)": times <= 12 for name, times in growth.items()}
            yield Row(work, large, "a tenth of the data", small, targets=targets, checks=_finite(large))
    for model, n_series in (("ets", 5_000), ("theta", 20_000), ("arima", 1_000)):
        if settings.wants(work := f"{model}, intervals, {settings.size(n_series):,} × 120, two threads"):
            two, one = (forecast(model, settings.size(n_series), 120, threads=n, rounds=3)[0] for n in (2, 1))
            ratio, checks = one.seconds / two.seconds, {"identical": np.array_equal(one.answer, two.answer)}
            yield Row(work, two, "one thread", one, ratio, {"1.7×": ratio >= 1.7}, checks)


def _finite(result):
    return {"all finite": bool(np.isfinite(result.answer).all())}
