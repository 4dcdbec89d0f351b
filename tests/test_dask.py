"""Dask data against the same data in memory, on the local scheduler and on a cluster of two processes."""

import os
import signal
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import tsforecast as tsf

dd = pytest.importorskip("dask.dataframe")
import cloudpickle  # noqa: E402
import dask  # noqa: E402
import psutil  # noqa: E402
from distributed import Client, LocalCluster  # noqa: E402

from tsforecast.distributed import partitions  # noqa: E402


def shops(n=12, length=70, seed=0, freq="D", ragged=True):
    """Weekly seasons; if ragged, with a late, an early, a short, a gappy, a constant and an intermittent series."""
    rng = np.random.default_rng(seed)
    t = np.arange(length)
    y = rng.uniform(20, 90, (n, 1)) * (1 + 0.2 * np.sin(2 * np.pi * t / 7 + rng.uniform(0, 6, (n, 1))))
    y += rng.normal(size=(n, length)).cumsum(axis=1) * 0.5 + rng.normal(size=(n, length)) * 2
    if ragged:
        y[0, :-11], y[1, -30:], y[2, :-2], y[3, 20:24], y[4] = np.nan, np.nan, np.nan, np.nan, 5
        y[5], y[7, 30] = rng.poisson(0.4, length), np.nan
    times = pd.date_range("2024-01-01", periods=length, freq=freq)
    table = pd.DataFrame({"unique_id": np.repeat(np.arange(n), length), "ds": np.tile(times, n), "y": y.ravel()})
    return table.dropna(ignore_index=True)


def scattered(table, n=5):
    """Rows in any order, with an empty partition."""
    table = table.sample(frac=1, random_state=0)
    pieces = [table.iloc[:0], *(table.iloc[first::n] for first in range(n))]
    with dask.config.set({"dataframe.convert-string": False}):
        return dd.from_delayed([dask.delayed(piece) for piece in pieces], table.iloc[:0])


def ordered(result):
    table = result.to_frame()
    table = table if isinstance(table, pd.DataFrame) else table.compute()
    keys = [name for name in table if name not in ("forecast", "actual") and table[name].dtype.kind != "f"]
    return table.sort_values(keys, ignore_index=True)


def assert_same(spread, whole, rtol=1e-9):
    assert_frame_equal(ordered(spread), ordered(whole), rtol=rtol, atol=max(rtol, 1e-8))


@pytest.fixture
def small_sample(monkeypatch):
    monkeypatch.setattr(partitions, "MOST_SERIES", 6)


@pytest.mark.parametrize(
    "model",
    [
        *("auto", "ets", "theta", "arima", "ema", "components", "intermittent", "seasonal_naive", "knn"),
        tsf.Transformed("theta", ["log", "season"]),
        tsf.Transformed("ridge", "difference"),
        tsf.Tuned("ema"),
        tsf.Ensemble(["theta", "linear"]),
    ],
    ids=str,
)
def test_a_sample_of_everything_gives_the_same_forecasts_bounds_and_notes(model):
    table = shops()
    spread, whole = (tsf.forecast(data, 5, model=model) for data in (scattered(table, 12), table))
    assert_same(spread, whole, rtol=1e-5 if model == "auto" else 1e-9)  # the network works in single precision
    assert spread.notes == whole.notes
    assert spread.to_frame().dtypes.equals(whole.to_frame().dtypes)


@pytest.mark.parametrize("model", ["ets", "theta", "components"])
def test_per_series_models_are_exact_from_a_small_sample(model, small_sample):
    table = shops(30)
    spread, whole = (tsf.forecast(data, 5, model=model, levels=()) for data in (scattered(table), table))
    assert_same(spread, whole)
    assert "30 series" in spread.notes[0] and "30 series" in repr(spread)
    assert {note for note in whole.notes if "outlier" not in note} <= set(spread.notes)


def test_the_layout_of_partitions_changes_nothing(small_sample):
    table = shops(30)
    assert_same(*(tsf.forecast(data, 5, model="ridge") for data in (scattered(table), dd.from_pandas(table, 1))))


def test_closed_days_come_from_all_the_series(small_sample):
    table = shops(30, 120, freq="B", ragged=False)
    table = table[~table["ds"].isin(pd.to_datetime(["2024-03-29", "2024-05-27"]))]
    table = table[(table["ds"] != "2024-02-19") | (table["unique_id"] == 17)]
    table = table[(table["ds"] > "2024-06-11") | (table["unique_id"] != 3)]
    assert_same(*(tsf.forecast(data, 15, model="drift", levels=()) for data in (scattered(table, 12), table)))


def test_a_lone_short_series_keeps_the_month_ends_of_the_others():
    table = shops(3, 14, freq="MS", ragged=False).assign(ds=lambda t: t["ds"] + pd.Timedelta(days=27))
    table = table[(table["unique_id"] > 0) | (table["ds"] == "2025-02-28")]
    assert_same(*(tsf.forecast(data, 2, model="naive") for data in (scattered(table, 20), table)))


@pytest.mark.parametrize("lazy_future", [False, True])
def test_covariates_and_their_future(lazy_future):
    rng = np.random.default_rng(1)
    table = shops(8, 65, ragged=False).rename(columns={"ds": "day", "y": "sales"})
    number = table.pop("unique_id")
    table = table.assign(
        shop=(number // 2).map("s{}".format),
        item=number % 2,
        promo=rng.integers(2, size=len(table)),
        weather=np.where(number == 3, "snow", rng.choice(["sun", "rain"], len(table))),
        visits=rng.normal(size=len(table)),
        size=number * 10.0,
    )
    table["sales"] += 9 * table["promo"]
    table = table[(number != 5) | (table["day"] > "2024-02-20")]  # after the last holiday
    history, future = table[table["day"] < "2024-03-01"], table[table["day"] >= "2024-03-01"]
    roles = {"id": ["shop", "item"], "target": "sales", "known": ["promo", "weather"], "past": "visits"}
    roles |= {"static": "size", "calendar": "US", "model": "ridge"}
    given = scattered(future.astype({"item": float}), 2) if lazy_future else future
    spread = tsf.forecast(scattered(history, 12), 5, future=given, **roles)
    assert_same(spread, tsf.forecast(history, 5, future=future, **roles))


def test_classes_are_those_of_all_the_series():
    table = shops(6, ragged=False)
    table["y"] = np.where(table["y"] > 80, "high", np.where(table["y"].diff() > 0, "up", "down"))
    spread, whole = (tsf.backtest(data, 2, models="linear", origins=6) for data in (scattered(table, 12), table))
    assert_same(spread, whole)
    assert_frame_equal(spread.scores(), whole.scores())
    assert spread.verdict() == whole.verdict()


@pytest.mark.parametrize("kind", ["wide", "text times", "numbered", "zoned", "category"])
def test_shapes_of_table(kind):
    table = shops(4, 30, ragged=False)
    table = {
        "wide": lambda: table.pivot(index="ds", columns="unique_id", values="y").add_prefix("shop "),
        "text times": lambda: table.astype({"ds": str}),
        "numbered": lambda: table.assign(ds=table["ds"].dt.day),
        "zoned": lambda: table.assign(ds=table["ds"].dt.tz_localize("Europe/Paris")),
        "category": lambda: table.astype({"unique_id": "category"}),
    }[kind]()
    assert_same(*(tsf.forecast(data, 3, model="theta") for data in (scattered(table), table)))


@pytest.mark.parametrize("options", [{}, {"levels": (), "gap": 2, "history": 30, "refit": 3}])
def test_a_backtest_is_the_same(options):
    table, models = shops(), ["theta", "linear", "drift", tsf.Ensemble(["ema", "ridge"])]
    spread, whole = (tsf.backtest(d, 3, models=models, origins=6, **options) for d in (scattered(table, 12), table))
    assert_same(spread, whole)
    for by in (None, "step", "origin", "series"):
        assert_frame_equal(spread.scores(by), whole.scores(by), rtol=1e-7, atol=1e-7)
    assert_frame_equal(spread.significance(), whole.significance())
    assert spread.verdict() == whole.verdict()
    assert next(note for note in whole.notes if note.startswith("Not scored")) in spread.notes


def test_a_launch_sparse_demand_and_every_split_are_the_same(small_sample):
    table = pd.DataFrame({"shop": range(12), "region": list("abc") * 4})
    table = table.merge(pd.DataFrame({"day": pd.date_range("2024", periods=70)}), how="cross")
    table["y"] = np.random.default_rng(0).poisson(0.5, len(table))
    table.loc[(table["shop"] == 7) & (table["day"] > "2024-03-01"), "y"] += 1000
    options = {"target": "y", "id": "shop", "static": "region", "models": ["drift", "mean"], "baseline": "naive"}
    spread, whole = (tsf.backtest(data, 3, levels=(), **options) for data in (dd.from_pandas(table, 5), table))
    for by in (None, "shop", "region", "weekday", "month"):
        assert_frame_equal(spread.scores(by), whole.scores(by))
    assert_frame_equal(spread.significance(), whole.significance())
    assert spread.verdict() == whole.verdict() and "dwarf" in whole.verdict() and "MSSE" in whole.verdict()


def test_scores_cover_every_series_and_pictures_say_that_they_do_not(small_sample, tmp_path):
    table = shops(30)
    spread, whole = (tsf.backtest(d, 3, models="theta", origins=6, levels=()) for d in (scattered(table), table))
    assert_frame_equal(spread.scores(), whole.scores())
    assert spread.verdict() == whole.verdict()
    label = f"a sample of {len(spread.sample.outcome.dataset.panel)} of 30 series"
    assert label in spread.plot("step").figure.get_supxlabel()
    assert label in spread.to_html(tmp_path / "report.html").read_text(encoding="utf-8")


def test_origins_that_only_unsampled_series_can_score_are_kept(small_sample):
    table = shops(20, ragged=False)
    sampled = tsf.forecast(scattered(table), 1, model="naive").dataset.panel.labels
    table = table[~(table["unique_id"].isin(sampled) & table["ds"].between("2024-02-25", "2024-03-01"))]
    options = {"models": "theta", "baseline": "naive", "origins": 5, "refit": 2, "levels": ()}
    spread, whole = (tsf.backtest(data, 3, **options) for data in (scattered(table), table))
    assert spread.sample.to_frame()["origin"].nunique() == 3
    assert_same(spread, whole)
    assert spread.verdict() == whole.verdict()


def test_pooled_models_never_learn_from_after_an_origin(small_sample):
    table, cut = shops(20), pd.Timestamp("2024-03-01")
    changed = table.assign(y=np.where(table["ds"] > cut, table["y"] * 3 + 50, table["y"]))
    first, second = (
        ordered(tsf.backtest(scattered(data), 3, models="ridge", origins=5, refit="always")).drop(columns="actual")
        for data in (table, changed)
    )
    early = first["origin"] <= cut
    assert_frame_equal(first[early], second[early])
    assert early.any() and not np.allclose(first[~early]["forecast"], second[~early]["forecast"])


def test_series_with_no_values_are_named():
    table = shops(6, ragged=False)
    table.loc[table["unique_id"].isin([2, 4]), "y"] = np.nan
    result = tsf.forecast(scattered(table, 12), 2, model="naive")
    assert "Left out, having no values: 2 series (2, 4)." in result.notes
    assert set(ordered(result)["unique_id"]) == {0, 1, 3, 5}


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda t: t[t["unique_id"] == 6].drop(columns="unique_id"), "pass id="),
        (lambda t: t.drop(columns="ds"), "needs a time column"),
        (lambda t: t.assign(ds=t["ds"].dt.strftime("%d/%m/%Y")), "to_datetime"),
        (lambda t: t.iloc[:0], "no rows"),
        (lambda t: t.assign(y=np.nan), "no values"),
    ],
)
def test_unusable_data_is_refused(spoil, message):
    with pytest.raises(tsf.DataError, match=message):
        tsf.forecast(scattered(spoil(shops())), 2, model="naive")


def test_other_calls_say_how_to_proceed():
    with pytest.raises(tsf.DataError, match="compute"):
        tsf.Naive().fit(scattered(shops()), 2)


def test_pandas_data_does_not_import_dask():
    code = "import sys, tsforecast as t; t.backtest(range(30), 2, models='drift'); sys.exit('dask' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


@pytest.fixture(scope="module")
def cluster():
    with LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as cluster:
        yield cluster


@pytest.fixture
def client(cluster):
    with Client(cluster) as client:
        client.wait_for_workers(2)
        yield client


def test_the_cluster_listens_only_on_loopback(client):
    processes = [psutil.Process(pid) for pid in (os.getpid(), *client.run(os.getpid).values())]
    sockets = [socket for process in processes for socket in process.net_connections()]
    assert {socket.laddr.ip for socket in sockets if socket.status == "LISTEN"} == {"127.0.0.1"}


def made_on_workers(n_parts, n_series, length):
    def make(part):
        table = shops(n_series, length, seed=part, ragged=False)
        return table.assign(unique_id=table["unique_id"] + part * n_series)

    return dd.from_map(make, range(n_parts), meta=make(0).iloc[:0])


@pytest.fixture
def by_value():
    """Workers cannot import this file, so its functions are sent whole."""
    cloudpickle.register_pickle_by_value(sys.modules[__name__])
    yield
    cloudpickle.unregister_pickle_by_value(sys.modules[__name__])


def test_the_driver_receives_only_a_sample(client, by_value, monkeypatch):
    monkeypatch.setattr(partitions, "MOST_ROWS", 5_000)
    gather, received = client.gather, []

    def measured(*arguments, **options):
        result = gather(*arguments, **options)
        received.append(len(cloudpickle.dumps(result)))
        return result

    monkeypatch.setattr(client, "gather", measured)
    totals = []
    for n_series in (100, 1_000):
        received.clear()
        data = made_on_workers(4, n_series, 100)
        result, test = tsf.forecast(data, 7, model="linear"), tsf.backtest(data, 7, models="drift", origins=2)
        assert len(result.to_frame()) == 4 * n_series * 7
        assert f"across {4 * n_series:,} series" in test.verdict()
        totals.append(sum(received))
    assert 5_000 * 24 < totals[1] < 1.1 * totals[0]
    assert totals[1] < 0.1 * 400_000 * 24


def test_auto_is_as_accurate_from_a_sample(client, monkeypatch):
    monkeypatch.setattr(partitions, "MOST_SERIES", 200)
    table = shops(600, 67, ragged=False)
    history, actual = table[table["ds"] < "2024-03-01"], table[table["ds"] >= "2024-03-01"]["y"].to_numpy()
    spread, whole = (ordered(tsf.forecast(data, 7)) for data in (dd.from_pandas(history, 4), history))
    assert tsf.metrics.mae(actual, spread["forecast"]) == pytest.approx(
        tsf.metrics.mae(actual, whole["forecast"]), rel=0.01
    )
    held, held_in_memory = (tsf.metrics.coverage(actual, one["lower_80"], one["upper_80"]) for one in (spread, whole))
    assert held == pytest.approx(held_in_memory, abs=0.01)


def test_bad_data_on_a_worker_is_a_data_error(client, small_sample):
    table = shops(30)
    sampled = tsf.forecast(scattered(table), 2, model="naive").dataset.panel.labels
    outside = max(set(table["unique_id"]) - set(sampled))
    table.loc[table.index[table["unique_id"] == outside][-1], "y"] = np.inf
    with pytest.raises(tsf.DataError, match=rf"inf at the row \(time 2024-03-10, unique_id {outside}\)"):
        tsf.forecast(scattered(table), 2, model="naive")


def test_a_killed_worker_loses_no_series(client, by_value, tmp_path):
    driver, marker = os.getpid(), tmp_path / "killed"

    class Doomed(tsf.Theta):
        def _predict(self, panel, horizon):
            if os.getpid() != driver and 7 in panel.labels and not marker.exists():
                marker.write_text(str(os.getpid()))
                os.kill(os.getpid(), getattr(signal, "SIGKILL", signal.SIGTERM))
            return super()._predict(panel, horizon)

    workers, table = set(client.run(os.getpid).values()), shops(40).astype({"unique_id": "category"})
    spread = tsf.forecast(scattered(table, 7), 5, model=Doomed())
    assert int(marker.read_text()) in workers
    assert_same(spread, tsf.forecast(table, 5, model="theta"))


def test_a_future_with_no_ids_applies_to_every_partition():
    days = pd.date_range("2024-01-01", periods=63)
    plan = pd.DataFrame({"ds": days, "price": np.random.default_rng(0).normal(size=63)})
    table = pd.concat(plan[:60].assign(unique_id=shop, y=20 + shop - 3 * plan.price) for shop in range(4))
    options = {"model": "linear", "known": "price", "future": plan[60:], "levels": ()}
    assert_same(tsf.forecast(scattered(table), 3, **options), tsf.forecast(table, 3, **options))


def test_a_hierarchy_is_refused_with_the_way_round():
    with pytest.raises(ValueError, match=r"\.compute\(\)"):
        tsf.forecast(scattered(shops()), 3, hierarchy=[[]])
