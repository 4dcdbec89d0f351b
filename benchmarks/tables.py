"""Reading, smoothing, decomposition and windows."""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from coreforecast.exponentially_weighted import exponentially_weighted_mean
from coreforecast.rolling import rolling_mean
from mlforecast import MLForecast
from pyarrow import csv
from statsmodels.tsa.seasonal import MSTL

import tsforecast as tsf
from benchmarks import data
from benchmarks.measure import Case, same


def cases(settings):
    pa.set_cpu_count(1)
    with tempfile.TemporaryDirectory() as folder:
        path, rows = Path(folder, "table.csv"), settings.size(2_000_000)
        yield from reading(settings, path, 1, 100, "D", None)
        yield from reading(settings, path, 1, rows, "s", 1 / 1.5)
        yield from reading(settings, path, rows // 1_000, 1_000, "D", 1 / 1.5)
    yield log(settings.size(1_000_000), 100, None)
    yield log(settings.size(10_000_000), 1, 0.5)
    yield log(settings.size(10_000_000), 1_000, 0.5)
    yield from smoothing(settings.size(10_000_000))
    yield decomposition(100, "D", (7,), None)
    yield decomposition(settings.size(17_520), "h", (24, 168), 10)
    yield window(settings.size(10_000), 365, 3)


def reading(settings, path, n_series, length, freq, speedup):
    if not settings.wants(work := f"`read`, CSV of {n_series:,} × {length:,}"):
        return
    table = data.panel(n_series, length, freq).round({"y": 3}).iloc[:, 0 if n_series > 1 else 1 :]
    table = pa.table(
        dict(table.items()) | {"ds": pa.array(table["ds"]).cast("date32" if freq == "D" else "timestamp[s]")}
    )
    csv.write_csv(table, path)

    def check(ours, theirs):
        theirs = theirs.sort_values("ds", kind="stable", ignore_index=True)
        return {"same values": all(np.array_equal(ours[name], theirs[name]) for name in theirs)}

    yield Case(work, partial(tsf.read, path), "pandas", partial(pd.read_csv, path, parse_dates=["ds"]), check, speedup)


def smoothing(length):
    series = data.single(length, "s").set_index("ds")["y"]
    sma, ema = partial(tsf.sma, series, 38), partial(tsf.ema, series, 0.1)

    def check_with_spike(ours, theirs):
        spiked = series.copy()
        spiked.iloc[10] = 1e15
        drift = np.abs(tsf.sma(spiked, 38) / ours - 1).iloc[48:].max()
        return same(ours, theirs) | {"no drift after 1e15": drift < 1e-12}

    def core(function, setting):
        return lambda: pd.Series(function(series.to_numpy(), setting), series.index, copy=False)

    yield Case(f"`sma`, {length:,}", sma, "pandas", lambda: series.rolling(38).mean(), check_with_spike, speedup=2)
    yield Case(f"`sma`, {length:,}", sma, "coreforecast", core(rolling_mean, 38), same)
    yield Case(f"`ema`, {length:,}", ema, "pandas", lambda: series.ewm(alpha=0.1, adjust=False).mean(), same, speedup=2)
    yield Case(f"`ema`, {length:,}", ema, "coreforecast", core(exponentially_weighted_mean, 0.1), same)


def decomposition(length, freq, periods, speedup):
    series = data.single(length, freq).set_index("ds")["y"]

    def check(ours, theirs):
        agreement = np.corrcoef(ours["seasonal"], pd.DataFrame(theirs.seasonal).sum(axis=1))[0, 1]
        return {f"seasons correlate {agreement:.3f}": agreement > 0.95}

    return Case(
        f"`decompose`, {length:,}, period {' and '.join(map(str, periods))}",
        lambda: tsf.decompose(series, period=periods).to_frame(),
        "statsmodels MSTL",
        lambda: MSTL(series, periods=periods).fit(),
        check,
        speedup,
    )


def log(rows, n_series, speedup):
    rng = np.random.default_rng(0)
    times = pd.Timestamp("2021") + pd.to_timedelta(rng.integers(0, 3 * 365 * 86_400, rows), "s")
    table = pd.DataFrame({"time": times, "shop": rng.integers(0, n_series, rows), "amount": rng.random(rows)})
    ids = ["shop"] if n_series > 1 else []
    options = {"time": "time", "target": "amount", "id": ids, "freq": "D", "aggregate": "sum"}
    return Case(
        f"daily sums of a log and their naive forecast, {rows:,} rows, {n_series:,} series",
        lambda: tsf.forecast(table, 1, model="naive", levels=(), **options).dataset.panel.values,
        "pandas, the sums alone",
        lambda: table.groupby([*ids, table["time"].dt.floor("D")])["amount"].sum(),
        lambda ours, theirs: same(ours[ours > 0], theirs),
        speedup,
    )


def window(n_series, length, speedup):
    table = data.panel(n_series, length)
    return Case(
        f"`Window(28).table`, {n_series:,} × {length:,}",
        lambda: tsf.Window(28).table(table)[0],
        "mlforecast",
        lambda: MLForecast([], freq="D", lags=range(1, 29)).preprocess(table),
        lambda ours, theirs: {"same values": np.array_equal(ours, theirs.filter(like="lag"))},
        speedup,
    )
