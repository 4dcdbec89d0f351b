"""Containers, encodings, notes and limits."""

import datetime as dt
import io
import os
import pickle
from decimal import Decimal
from pathlib import Path

import pandas as pd
import pytest

from tsforecast.data.reading import large, read, sources
from tsforecast.support.errors import DataError

DATA = Path(__file__).parents[2] / "data"


@pytest.mark.parametrize("name", ["seattle-weather", "goog", "co2", "us-gdp"])
def test_clean_files_equal_pandas(name):
    expected = pd.read_csv(DATA / f"{name}.csv", parse_dates=["date"])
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


@pytest.mark.parametrize(
    ("encoding", "name"), [("cp1251", "цена"), ("cp949", "평균기온"), ("shift_jis", "気温"), ("gbk", "销量")]
)
def test_another_encoding_is_never_assumed_in_silence(encoding, name):
    text = f"date,{name}\n2020-01-01,1"
    try:
        (message,) = read(io.BytesIO(text.encode(encoding))).attrs["notes"]
        assert (message.code, "cp1252" in message) == ("encoding_assumed", True)
    except DataError as error:  # Some bytes mean nothing in Windows-1252.
        message = str(error)
    assert "encoding=" in message
    for frame in read(io.BytesIO(text.encode(encoding)), encoding=encoding), read(io.BytesIO(text.encode())):
        assert (frame.columns[1], frame.attrs["notes"]) == (name, [])


def test_notes_have_codes_and_survive_parquet_and_pickle():
    frame = read(io.BytesIO(b"Sales\ndate;a;b\n30/01/24;-;1 kg\n31/01/24;2;2 kg\nTotal;2;3 kg"))
    notes = frame.attrs["notes"]
    codes = ["rows_above_table", "date_order", "century_inferred", "rows_without_time", "missing_marks", "unit_dropped"]
    assert [note.code for note in notes] == codes
    assert pd.read_parquet(io.BytesIO(frame.to_parquet())).attrs["notes"] == notes
    assert [note.code for note in pickle.loads(pickle.dumps(frame)).attrs["notes"]] == codes


@pytest.mark.parametrize(("freq", "start"), [("Q-MAR", "2019-04-01"), ("Y-JUN", "2019-07-01"), ("W-WED", "2019-06-27")])
@pytest.mark.parametrize("index", [[], ["when"], ["id", "when"]])
def test_periods_in_parquet_start_when_they_really_do(freq, start, index):
    table = pd.DataFrame({"id": "a", "when": pd.period_range(start, periods=3, freq=freq), "v": 1.5})
    frame = read(io.BytesIO((table.set_index(index) if index else table).to_parquet()))
    assert frame["when"].iloc[0] == pd.Timestamp(start)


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
@pytest.mark.parametrize("header", ["id,date,x,n\n", '"id","date","x, in kg","n"\n'])
def test_the_shortcut_for_large_files_changes_nothing(header, last, monkeypatch):
    data = (header + "".join(f"a,2024-01-{day:02},2.25,{day}\n" for day in range(1, 29)) + last).encode()
    expected = read(io.BytesIO(data))
    monkeypatch.setattr(large, "LARGE_BYTES", 300)
    monkeypatch.setattr(large, "HEAD_BYTES", 200)
    if last.endswith("30,1.5,7"):
        assert large.read_large(sources.load(io.BytesIO(data)), read) is not None
    frame = read(io.BytesIO(data))
    pd.testing.assert_frame_equal(frame, expected)
    assert frame.attrs == expected.attrs


def test_a_large_panel_on_disk_equals_pandas(tmp_path):
    keys = pd.MultiIndex.from_product([[f"s{n}" for n in range(300)], pd.date_range("2020", periods=900)])
    table = keys.to_frame(index=False, name=["id", "date"]).assign(y=pd.RangeIndex(len(keys)) / 8)
    table.loc[table.index % 1000 == 999, "y"] = None
    table.to_csv(path := tmp_path / "panel.csv", index=False)
    assert large.read_large(sources.load(path), read) is not None
    expected = table[["date", "id", "y"]].sort_values("date", kind="stable", ignore_index=True)
    pd.testing.assert_frame_equal(read(path), expected.astype({"date": "M8[us]"}), check_exact=True)


def test_size_limits(tmp_path, monkeypatch):
    with open(tmp_path / "huge.csv", "wb") as file:
        file.truncate(sources.MAX_BYTES + 1)
    with pytest.raises(DataError, match="limit"):
        read(tmp_path / "huge.csv")
    with pytest.raises(DataError, match="limit"):
        read(io.BytesIO(b"date,v\n" + b"2020-01-01,1\n" * 20_000 + b"," * 19_000))
    with pytest.raises(DataError, match="20,000 columns"):
        read(io.BytesIO(b"1," * 300_000))
    monkeypatch.setattr(sources, "MAX_BYTES", 10)
    with pytest.raises(DataError, match="limit"):
        read(io.BytesIO(b"date,v\n2020-01-01,1\n"))
