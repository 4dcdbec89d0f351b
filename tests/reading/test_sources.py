"""Containers, encodings, limits and the public helper for times."""

import datetime as dt
import io
import os
from decimal import Decimal
from pathlib import Path

import openpyxl
import pandas as pd
import pytest

from tsforecast.data.reading import cells, large, parse_times, read
from tsforecast.support.errors import DataError

pytestmark = pytest.mark.filterwarnings("ignore:.*load_merged_cells")
DATA = Path(__file__).parents[2] / "data"


@pytest.mark.parametrize("name", ["seattle-weather", "goog", "co2", "us-gdp"])
def test_clean_files_equal_pandas(name):
    expected = pd.read_csv(DATA / f"{name}.csv", parse_dates=["date"], float_precision="round_trip")
    frame = read(DATA / f"{name}.csv")
    assert frame.attrs["notes"] == []
    pd.testing.assert_frame_equal(frame, expected.astype({"date": "M8[us]"}), check_index_type=True, check_exact=True)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("name", ["v €", "Wärme °C", "±£–"])
def test_encodings_through_a_pipe(encoding, name):
    out, into = os.pipe()
    os.write(into, f"date,{name}\r\n2020-01-01,1\r\n".encode(encoding))
    os.close(into)
    with open(out, "rb") as pipe:
        assert list(read(pipe).columns) == ["date", name]


def test_a_named_encoding():
    assert read(io.BytesIO("date,цена\n2020-01-01,1".encode("cp1251")), encoding="cp1251").columns[1] == "цена"


def workbook(**sheets):
    book, file = openpyxl.Workbook(), io.BytesIO()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(file)
    return io.BytesIO(file.getvalue())


def test_workbook_with_a_cover_sheet_and_numbers_typed_as_text():
    days = [dt.datetime(2024, 1, day) for day in range(1, 13)]
    rows = [["Title"], [], ["date", "stored", "typed", "id"], *([day, 1.234, "1.234,5", "007"] for day in days)]
    sheets = {"Cover": [["Issued", days[0]]], "Data": rows, "Other": [["year", "v"], [2001, 5], [2002, 6]]}
    frame = read(workbook(**sheets))
    assert frame["date"].tolist() == days
    assert frame.iloc[0, 1:].tolist() == [1.234, 1234.5, "007"]
    assert "sheet_name=" in frame.attrs["notes"][0]
    for sheet_name in ["other", 3]:
        assert read(workbook(**sheets), sheet_name=sheet_name).to_dict("list") == {"year": [2001, 2002], "v": [5, 6]}
    with pytest.raises(DataError, match="'Cover', 'Data'"):
        read(workbook(**sheets), sheet_name="Nope")


@pytest.mark.parametrize(
    "times",
    [
        pd.DatetimeIndex(["2024-01-31", "2024-01-30"], tz="Europe/Oslo"),
        pd.Index([dt.date(2024, 1, 31), dt.date(2024, 1, 30)]),
        pd.Index(["31/01/2024", "30/01/2024"]),
        pd.Index([20240131, 20240130]),
        pd.PeriodIndex(["2024-01-31", "2024-01-30"], freq="D"),
    ],
)
@pytest.mark.parametrize("as_index", [True, False])
def test_parquet(times, as_index):
    table = pd.DataFrame({"v": [Decimal("1.234"), Decimal(-999)], "id": ["1", "2"], "date": times})
    frame = read(io.BytesIO((table.set_index("date") if as_index else table).to_parquet()))
    assert frame["date"].dt.day.tolist() == [30, 31]
    assert str(frame["date"].dt.tz) == str(getattr(times, "tz", None))
    assert frame.iloc[:, 1:].to_dict("list") == {"v": [-999, 1.234], "id": ["2", "1"]}


@pytest.mark.parametrize("data", [b"PAR1 cut short", b"PK\x03\x04 cut short", b"\x1f\x8b\x08\x00\x00"])
def test_damaged_or_packed_files(data):
    with pytest.raises(DataError, match=r"damaged|npack"):
        read(io.BytesIO(data))


@pytest.mark.parametrize(
    "last",
    [
        "a,2024-01-30,1.5,7",
        " b c ,2023-01-30,,",
        "a,2024-01-30,-999,7",
        "a,2024-01-30,1.5,007",
        "a,2024-01-30,NA,-999",
        "a,2024-01-30,1.5,soon",
        "a,2024-01-30,1.5",
        "Total,,1.5,7",
        "a,30 Jan 2024,1.5,7",
    ],
)
def test_the_shortcut_for_large_files_changes_nothing(last, monkeypatch):
    data = ("id,date,x,n\n" + "".join(f"a,2024-01-{day:02},2.25,{day}\n" for day in range(1, 29)) + last).encode()
    expected = read(io.BytesIO(data))
    monkeypatch.setattr(large, "LARGE_BYTES", 300)
    monkeypatch.setattr(large, "HEAD_BYTES", 200)
    if last.endswith("30,1.5,7"):
        assert large.read_large(cells.load(io.BytesIO(data)), read, large.Job()) is not None
    frame = read(io.BytesIO(data))
    pd.testing.assert_frame_equal(frame, expected)
    assert frame.attrs == expected.attrs


def test_a_large_panel_on_disk_equals_pandas(tmp_path):
    keys = pd.MultiIndex.from_product([[f"s{n}" for n in range(300)], pd.date_range("2020", periods=900)])
    table = keys.to_frame(index=False, name=["id", "date"]).assign(y=pd.RangeIndex(len(keys)) / 8)
    table.loc[table.index % 1000 == 999, "y"] = None
    table.to_csv(path := tmp_path / "panel.csv", index=False)
    assert large.read_large(cells.load(path), read, large.Job()) is not None
    expected = table[["date", "id", "y"]].sort_values("date", kind="stable", ignore_index=True)
    pd.testing.assert_frame_equal(read(path), expected.astype({"date": "M8[us]"}), check_exact=True)


@pytest.mark.filterwarnings("error")
def test_a_column_per_series():
    table = pd.DataFrame(1.5, pd.date_range("2024", periods=3, name="date"), [f"s{n}" for n in range(150)])
    assert read(io.BytesIO(table.to_csv().encode())).shape == (3, 151)


def test_size_limits(tmp_path, monkeypatch):
    with open(tmp_path / "huge.csv", "wb") as file:
        file.truncate(cells.MAX_BYTES + 1)
    with pytest.raises(DataError, match="limit"):
        read(tmp_path / "huge.csv")
    with pytest.raises(DataError, match="limit"):
        read(io.BytesIO(b"date,v\n" + b"2020-01-01,1\n" * 20_000 + b"," * 19_000))
    with pytest.raises(DataError, match="20,000 columns"):
        read(io.BytesIO(b"1," * 300_000))
    monkeypatch.setattr(cells, "MAX_BYTES", 10)
    with pytest.raises(DataError, match="limit"):
        read(io.BytesIO(b"date,v\n2020-01-01,1\n"))


@pytest.mark.parametrize("dtype", [object, "string", "category"])
def test_parse_times_keeps_index_name_and_gaps(dtype):
    column = pd.Series(["31/01/2024", None, "01/02/2024", "31/01/2024"], index=[7, 7, 5, 1], name="day", dtype=dtype)
    expected = pd.to_datetime(column.astype(object), format="%d/%m/%Y").astype("M8[us]")
    pd.testing.assert_series_equal(parse_times(column), expected)


@pytest.mark.parametrize(
    ("texts", "message"),
    [
        (["2024-01-30", "soon"], "Row 1: 'soon'"),
        (["01/02/2024", "01/03/2024"], "pandas.to_datetime"),
        (["2023 Q3", "2023 Q4", "2023"], "Row 2"),
    ],
)
def test_parse_times_refuses(texts, message):
    with pytest.raises(DataError, match=message):
        parse_times(pd.Series(texts, name="day"))
