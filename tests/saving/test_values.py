"""Whatever a table or a setting can hold comes back from the file as it was."""

import datetime as dt
import json
from decimal import Decimal
from pathlib import Path
from uuid import UUID
from zoneinfo import ZoneInfo

import dateutil.tz
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from pandas.testing import assert_frame_equal

from tsforecast.data.saving.archive import ArrayReader, ArrayWriter
from tsforecast.data.saving.values import Decoder, Encoder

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


def round_trip(value):
    arrays = ArrayWriter()
    text = json.dumps(Encoder(arrays).encode(value), allow_nan=False)
    content = np.concatenate([np.empty(0, np.uint8), *arrays.blocks])
    return Decoder(ArrayReader(content, arrays.demand)).decode(json.loads(text))


@pytest.mark.parametrize("name", COLUMNS)
def test_a_column_keeps_its_values_and_its_type_as_cells_and_as_an_index(name):
    table = pd.DataFrame({name: COLUMNS[name], 7: [1, 2, 3]})
    for shape in (table, table.iloc[:0], table.set_index(name), table.set_index([name, 7])):
        assert_frame_equal(round_trip(shape), shape, check_exact=True)


@pytest.mark.parametrize("value", VALUES, ids=lambda value: repr(value)[:30])
def test_a_value_comes_back_the_same(value):
    assert repr(round_trip(value)) == repr(value)


def test_a_type_that_has_no_name_keeps_its_values():
    prices = pd.Series([Decimal("1.10"), None], dtype=pd.ArrowDtype(pa.decimal128(5, 2)))
    assert round_trip(prices).dropna().tolist() == [Decimal("1.10")]
    assert round_trip(dateutil.tz.gettz("Europe/Oslo")) == ZoneInfo("Europe/Oslo")


def test_arrays_keep_their_order_in_memory_and_equal_ones_are_stored_once_but_come_back_apart():
    block = np.arange(12.0).reshape(3, 4)
    columns_first, strided, one, twin = round_trip([block.T, block[::2, ::-1], block, block.copy()])
    assert columns_first.flags.f_contiguous and (columns_first == block.T).all()
    assert (strided == block[::2, ::-1]).all()
    assert one.flags.writeable and not np.shares_memory(one, twin)
    Encoder(arrays := ArrayWriter()).encode([block, block.copy()])
    assert arrays.size == block.nbytes
