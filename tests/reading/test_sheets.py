"""Workbooks as people keep them."""

import datetime as dt
import io

import openpyxl
import pandas as pd
import pytest

from tsforecast.data.reading import read
from tsforecast.support.errors import DataError

DAY = dt.datetime(2024, 1, 30)
HOUR = dt.timedelta(hours=1)


def workbook(hidden=None, merged=(), formats=None, **sheets):
    """An empty sheet, then the given ones. `merged` and `formats` concern the last."""
    book, file = openpyxl.Workbook(), io.BytesIO()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        sheet.sheet_state = (hidden or {}).get(name, "visible")
        for row in rows:
            sheet.append(row)
    for cells in merged:
        sheet.merge_cells(cells)
    for cells, number_format in (formats or {}).items():
        for cell in sheet[cells]:
            cell.number_format = number_format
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


@pytest.mark.parametrize("state", ["hidden", "veryHidden"])
def test_a_hidden_sheet_is_read_only_by_name(state):
    sheets = {"Old": [["year", "v"], *([2000 + n, 0] for n in range(50))], "New": [["year", "v"], [2001, 5], [2002, 6]]}
    frame = read(workbook({"Old": state}, **sheets))
    assert frame["v"].tolist() == [5, 6]
    assert frame.attrs["notes"][0].figures == {"sheet": "New", "others": ["Old"]}
    assert len(read(workbook({"Old": state}, **sheets), sheet_name="Old")) == 50


@pytest.mark.parametrize("drift", [-5, 4])
@pytest.mark.parametrize("minutes", [15, 60])
def test_times_that_drift_from_being_filled_down(drift, minutes):
    kept = [*range(100), *range(130, 400)]
    rows = [[DAY + n * dt.timedelta(minutes=minutes, milliseconds=drift), n] for n in kept]
    frame = read(workbook(Data=[["time", "v"], *rows]))
    assert frame["time"].tolist() == list(pd.date_range(DAY, periods=400, freq=f"{minutes}min")[kept])
    assert [note.code for note in frame.attrs["notes"]] == ["drift_removed"]


@pytest.mark.parametrize("milliseconds", [5, 100, 1500])
def test_real_fractions_of_a_second_are_kept(milliseconds):
    times = [DAY + dt.timedelta(milliseconds=n * milliseconds + 2000 * (n > 20)) for n in range(40)]
    assert read(workbook(Data=[["time", "v"], *([time, 1] for time in times)]))["time"].tolist() == times


@pytest.mark.parametrize("number_format", ["h:mm", "[h]:mm"])
@pytest.mark.parametrize("layout", ["long", "wide"])
def test_the_day_ends_at_24_00(number_format, layout):
    days, hours = [DAY, DAY + 24 * HOUR], [hour / 24 for hour in range(1, 25)]
    if layout == "long":
        rows, cells = [["date", "time", "value"], *([day, hour, 1.5] for day in days for hour in hours)], "B"
    else:
        rows, cells = [["date", *hours], *([day, *[1.5] * 24] for day in days)], "1"
    frame = read(workbook(formats={cells: number_format}, Data=rows))
    assert frame["date"].tolist() == list(pd.date_range(DAY + HOUR, periods=48, freq="h"))


def test_a_history_from_1900_starts_on_a_date():
    months = pd.date_range("1900-01-01", periods=3, freq="QS")
    assert read(workbook(Data=[["date", "v"], *([month, 1] for month in months)]))["date"].tolist() == list(months)


def test_merged_cells_stand_for_each_cell_that_they_cover():
    rows = [
        ["Sales and costs"],
        ["date", "store", "Sales", None, "Cost", None],
        [None, None, "food", "toys", "food", "toys"],
        [DAY, "North", 1, 2, 3, 4],
        [None, "South", 5, 6, 7, 8],
        [DAY + 24 * HOUR, "North", 9, 10, 11, 12],
        [None, "South", 13, 14, 15, 16],
        ["Source: the office"],
    ]
    frame = read(workbook(merged=["A1:F1", "A2:A3", "B2:B3", "C2:D2", "E2:F2", "A4:A5", "A6:A7", "A8:F8"], Data=rows))
    assert list(frame.columns) == ["date", "store", "Sales food", "Sales toys", "Cost food", "Cost toys"]
    assert frame["date"].dt.day.tolist() == [30, 30, 31, 31]
    assert frame["Cost food"].tolist() == [3, 7, 11, 15]


def test_a_number_merged_across_columns_is_not_counted_twice():
    rows = [["date", "a", "b"], [DAY, 1, 2], [DAY + 24 * HOUR, 7, None]]
    assert read(workbook(merged=["B3:C3"], Data=rows))[["a", "b"]].sum().tolist() == [8, 2]


def test_a_merged_label_may_start_above_its_first_record():
    rows = [["store", "date", "v"], ["North"], [None, DAY, 1], ["South"], [None, DAY, 2]]
    assert read(workbook(merged=["A2:A3", "A4:A5"], Data=rows))["store"].tolist() == ["North", "South"]
