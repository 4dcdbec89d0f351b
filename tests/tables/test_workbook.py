"""Workbooks are checked with openpyxl, which shares no code with the writer."""

import datetime as dt
import io

import numpy as np
import openpyxl
import pandas as pd
import pytest

from tsforecast import DataError, read
from tsforecast.data.tables.workbook import workbook_bytes


def cells_of(column, name="v"):
    sheet = openpyxl.load_workbook(io.BytesIO(workbook_bytes(pd.DataFrame({name: column, "other": 1})))).active
    assert (sheet["A1"].value, sheet["A1"].data_type) == (name, "s")
    return sheet["A"][1:]


@pytest.mark.parametrize("dtype", [object, "str", "category", "string[pyarrow]"])
def test_text_stays_text(dtype):
    texts = ["007", "1e5", "2024-01-31", "=1+1", "{=A1}", "@x", "#N/A", "mailto:a", "<r><t>a</t></r>", " é "]
    cells = cells_of(pd.Series(texts, dtype=dtype), name="=A2")
    assert [(cell.value, cell.data_type, cell.hyperlink) for cell in cells] == [(text, "s", None) for text in texts]


@pytest.mark.parametrize(
    ("column", "expected"),
    [
        ([-1.25, np.nan, np.inf], [-1.25, None, "inf"]),
        (pd.array([123456789012, None]), [123456789012, None]),
        ([9007199254740993, 5], ["9007199254740993", "5"]),
        (pd.Categorical([True, False]), [True, False]),
        (pd.to_datetime(["1899-12-01", "1900-06-01"]), ["1899-12-01", "1900-06-01"]),
        (pd.to_datetime(["2024-02-29", None]), [dt.datetime(2024, 2, 29), None]),
        (pd.period_range("2020Q1", periods=1, freq="Q-MAR"), [dt.datetime(2019, 4, 1)]),
    ],
)
def test_values_keep_their_type_unless_excel_would_change_them(column, expected):
    assert [cell.value for cell in cells_of(column)] == expected


def test_zoned_times_are_local_and_show_their_offset():
    cells = cells_of(pd.date_range("2024-10-27 01:00", periods=3, freq="h", tz="Europe/Berlin"))
    assert [cell.value for cell in cells] == [dt.datetime(2024, 10, 27, hour) for hour in (1, 2, 2)]
    assert [cell.number_format for cell in cells] == [f'yyyy-mm-dd hh:mm "+0{hours}:00"' for hours in (2, 2, 1)]


@pytest.mark.parametrize("freq", ["D", "15min", "250ms"])
def test_a_workbook_reads_back(freq):
    table = pd.DataFrame({"time": pd.date_range("2024", periods=9, freq=freq), "id": "007", "v": np.arange(9) / 8})
    pd.testing.assert_frame_equal(read(io.BytesIO(workbook_bytes(table))), table)


@pytest.mark.parametrize(("column", "message"), [(np.zeros(2**20), "1,048,576 rows"), (["x" * 2**15], "too long")])
def test_what_excel_cannot_hold_is_refused(column, message):
    with pytest.raises(DataError, match=message):
        workbook_bytes(pd.DataFrame({"v": column}))
