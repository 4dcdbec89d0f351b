"""The fits behind the files in saving/version-1. `python tests/version_1.py` writes those that are not there yet."""

import datetime as dt
import json
from dataclasses import dataclass, field
from decimal import Decimal
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from uuid import UUID

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.linear_model import Lasso
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler

import tsforecast as tsf
from tsforecast.cli import main
from tsforecast.data.saving.archive import ArrayWriter, write_archive
from tsforecast.data.saving.values import Encoder

FOLDER = Path(__file__).parent / "saving" / "version-1"
EXPECTED = FOLDER / "forecasts.json"
HORIZON = 3
EXACT = 1e-9


@dataclass
class Case:
    """`tolerance` is how far a later release may be from the recorded forecast. None leaves it free to improve."""

    model: Any
    data: Any
    options: dict = field(default_factory=dict)
    tolerance: float | None = None
    new_rows: int = 0  # so many of the last rows came in an update

    def fit(self):
        return clone(self.model).fit(self.data, HORIZON, **self.options)

    def save(self, path):
        first = self.data[: len(self.data) - self.new_rows]
        model = clone(self.model).fit(first, HORIZON, **self.options)
        (model.update(self.data[len(first) :]) if self.new_rows else model).save(path)


def values(count, period=7):
    """A trend, a season and a little noise, with no random generator that could change."""
    steps = np.arange(count)
    return 100.0 + steps // 4 + 3 * (steps % period) + steps**3 % 11 / 4


def series(count=42, freq="D", period=7, **options):
    return pd.Series(values(count, period), pd.date_range("2024-01-01", periods=count, freq=freq, **options), name="y")


def shops(days=42):
    keys = pd.DataFrame({"state": ["n", "n", "s"], "shop": ["007", "8", "é"], "area": [1, 2, 4]})
    table = series(days).rename_axis("day").reset_index().merge(keys, "cross")
    steps = np.arange(len(table))
    table["price"], table["deal"] = 1 + steps**2 % 5 / 4, pd.Categorical(np.where(steps % 13, "none", "two for one"))
    table["rain"], table["shut"] = pd.array(steps**2 % 7, "Int64"), steps == 20
    return table.assign(y=table.y * table.area - 8 * table.price)


SHOPS = {"time": "day", "target": "y", "id": ["state", "shop"]}
DAYS, ORDERS = series(), shops()[["day", "y"]]
PLAN = pd.DataFrame({"time": pd.date_range("2024-02-12", periods=3), "forecast": [7.0, 8, 9]})
EVERY_OPTION = SHOPS | {
    "past": "rain",
    "known": ["price", "deal"],
    "static": "area",
    "future": shops(45).drop(columns=["y", "rain"]).tail(12),
    "freq": "D",
    "period": [7],
    "absent": "missing",
    "start": "shared",
    "ignore": "shut",
    "calendar": "US",
    "events": {"fair": ([dt.date(2024, 1, 10), pd.Timestamp("2024-02-13")], 1, 1), "sale": ["2024-01-25"]},
    "hierarchy": [[], ["state"]],
    "levels": 90,
    "quantiles": [0.25],
    "floor": 1,
    "ceiling": 1000,
    "point": "mean",
}
TEXTBOOK = tsf.Regression("linear", [1, 7], strategy="recursive", normalize=False)
WINDOW = tsf.Window(range(1, 4), rolling=[7], statistics=("mean", "max"), ema=3, dates=True, fourier=1)
PIPELINE = make_pipeline(FunctionTransformer(np.arcsinh), StandardScaler(), Lasso(0.01))
REGRESSORS = ["linear", "ridge", "polynomial", "local", "knn", "tree", "mlp", "boosting"]
BRIEF = {"mlp": {"max_steps": 5, "hidden_layer_sizes": (2,)}, "boosting": {"max_iter": 2}}
NO_BANDS = {"levels": ()}

CASES = {
    # Forecasts that are fixed by their definitions, on each kind of time and table.
    "naive-plain-values": Case(tsf.Naive(), list(values(9)), {"floor": None}, EXACT),
    "seasonal-naive-zoned-hours": Case(
        tsf.SeasonalNaive(24), series(60, "h", 24, tz="Europe/Berlin"), {"freq": pd.offsets.Hour()}, EXACT, 2
    ),
    "drift-quarters": Case(tsf.Drift(), series(12, "QS").to_period("Q"), {}, EXACT),
    "mean-ignored-period": Case(tsf.Mean(), DAYS, {"ignore": [("2024-01-05", "2024-01-20")]}, EXACT),
    "sma-wide": Case(tsf.SMA(3), pd.DataFrame({"north": DAYS, 2024: 2 * DAYS}), {}, EXACT, 1),
    "ema-log-of-orders": Case(tsf.EMA(0.5), ORDERS, {"aggregate": "sum", "freq": "W"}, EXACT, 21),
    "mean-absent-zeros": Case(tsf.Mean(), DAYS.drop(DAYS.index[[3, 11]]), {"absent": "zero"}, EXACT),
    "textbook-regression": Case(TEXTBOOK, DAYS, NO_BANDS, 1e-6),
    "log-drift-ensemble": Case(tsf.Ensemble([tsf.Transformed("drift", ["log"]), "naive"], "mean"), DAYS, {}, EXACT),
    "by-series": Case(tsf.BySeries(["naive", "drift"], {("n", "8"): "drift"}), shops(), SHOPS, EXACT, 3),
    "external": Case(tsf.External(PLAN), DAYS, NO_BANDS, EXACT),
    # The data's noise is about 1%, so any sound default stays within this of another.
    "auto": Case(tsf.Auto(), series(140), {}, 0.04),
    "auto-every-option": Case(tsf.Auto(), shops(), EVERY_OPTION, new_rows=3),
    "auto-classes": Case(tsf.Auto(), pd.cut(DAYS % 7, 2, labels=["dry", "wet"])),
    "every-forecaster": Case(
        tsf.Ensemble(
            {
                "pretrained": tsf.Pretrained(),
                "ets": tsf.ETS("AAdA", 7, alpha=0.3),
                "theta": tsf.Theta(2),
                "arima": tsf.ARIMA((1, 1, 0)),
                "components": tsf.Components(),
                "intermittent": tsf.Intermittent("tsb", 0.1),
                "seasonal mean": tsf.SeasonalMean(7),
                "adjusted": tsf.CalendarAdjusted(tsf.CovariateAdjusted("naive")),
                "tuned": tsf.Tuned("sma", {"window": np.array([1, 7])}, origins=2),
            },
            "median",
        ),
        DAYS,
        NO_BANDS,
    ),
    "every-regressor": Case(
        tsf.Ensemble(
            [tsf.Regression(tsf.regressor(name, **BRIEF.get(name, {})), 2) for name in REGRESSORS]
            + [tsf.Regression(PIPELINE, window=WINDOW), tsf.Regression(tsf.regressor(Lasso(0.1)), 2)],
            "mean",
            weights=range(1, 11),
        ),
        DAYS,
        NO_BANDS,
    ),
}
CHRONOS = Case(tsf.Chronos("amazon/chronos-bolt-tiny", context=32), DAYS)  # writing it takes the extra

# Every kind of column and value that the format has a tag for.
TIMES = pd.DatetimeIndex(["2023-10-29 00:30", None, "2023-10-29 01:30"])  # in Berlin, the same hour twice
COLUMNS = {
    "floats": [1.5, np.nan, -np.inf],
    "single": np.float32([1, 2, 3]),
    "unsigned": np.uint64([1, 2, 2**64 - 1]),
    "truths": [True, False, True],
    "nullable": pd.array([2**60 + 1, None, 3], "Int64"),
    "nullable truths": pd.array([True, None, False], "boolean"),
    "arrow": pd.array([1.5, None, 3], "double[pyarrow]"),
    "text": pd.array(["007", None, "é\0"], "str"),
    "nullable text": pd.array(["a", None, "a"], "string"),
    "objects": pd.Series(["a", "b", "a"], dtype=object),
    "mixed": pd.Series([1, "1", (True, None)], dtype=object),
    "empty": pd.array([None] * 3, "str"),
    "ordered": pd.Categorical(["b", None, "a"], ["b", "c", "a"], ordered=True),
    "classes": pd.Categorical([True, False, True]),
    "seconds": TIMES.as_unit("s"),
    "zoned": TIMES.tz_localize("UTC").tz_convert("Europe/Berlin"),
    "offset": TIMES.tz_localize("+05:30"),
    "utc": TIMES.tz_localize("UTC"),
    "arrow times": pd.array(TIMES, "timestamp[us][pyarrow]"),
    "dates": [dt.date(2024, 2, 29), None, dt.date(1, 1, 1)],
    "durations": pd.to_timedelta([1, None, 3], unit="h"),
    "quarters": pd.PeriodIndex(["2024Q1", None, "2024Q3"], freq="Q-MAR"),
    "intervals": pd.cut([1, 5, 9], 2),
}
VALUES = [
    {1: (2, [3.5, None]), ("a", "b"): {"tuple": frozenset({1})}},
    frozendict(a=range(1, 20, 3)),
    [float("inf"), 2**80, b"\0", Decimal("1.10"), UUID(int=7), Path("a/b"), slice(1, None)],
    [np.float32(0.1), np.int8(3), np.bool_(True), np.str_("a"), np.datetime64("2024-01")],
    [pd.Timestamp("2024-01-01 00:00:00.000000001"), pd.Timestamp("2024-06-01", tz="Asia/Tokyo"), pd.NaT, pd.NA],
    [dt.datetime(2024, 1, 1, 5), dt.time(9, 30), dt.timedelta(-1, 5), pd.Timedelta("90min"), pd.Period("2024-03")],
    [pd.offsets.Week(weekday=6), pd.offsets.Minute(15), pd.DateOffset(months=2), pd.offsets.BQuarterEnd()],
    [pd.offsets.CustomBusinessDay(weekmask="Sun Mon", holidays=["2024-01-01"]), pd.offsets.BusinessHour()],
    [np.dtype("M8[s]"), pd.DatetimeTZDtype("ms", "Europe/Paris"), pd.PeriodDtype("W-TUE")],
]


def write_from_the_shell(path):
    """With a spelling to remember: day first, and a decimal comma."""
    rows = "".join(f"{day:02}/01/2024;{day},5\n" for day in range(1, 32))
    with TemporaryDirectory() as folder:
        (file := Path(folder, "january.csv")).write_text(f"date;units\n{rows}")
        assert main(["forecast", str(file), "-h", "1", "-m", "naive", "--levels", "none", "--save", str(path)]) == 0


def write_values(path):
    arrays = ArrayWriter()
    write_archive(path, {"values": Encoder(arrays).encode([pd.DataFrame(COLUMNS), VALUES])}, arrays)


def write_missing():
    FOLDER.mkdir(exist_ok=True)
    expected = json.loads(EXPECTED.read_text()) if EXPECTED.exists() else {}
    for name, write in {"from-the-shell.tsf": write_from_the_shell, "values.zip": write_values}.items():
        if not (FOLDER / name).exists():
            write(FOLDER / name)
    for name, case in (CASES | {"chronos": CHRONOS}).items():
        if not (path := FOLDER / f"{name}.tsf").exists():
            case.save(path)
            if case.tolerance:
                expected[name] = tsf.load(path).predict().to_frame()["forecast"].tolist()
                EXPECTED.write_text(json.dumps(expected, indent=1) + "\n")


if __name__ == "__main__":
    write_missing()
