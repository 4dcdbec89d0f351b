"""Spellings that have a plausible but wrong reading."""

import io

import pandas as pd
import pytest

from tsforecast.data.reading import read
from tsforecast.support.errors import DataError

DAYS = pd.date_range("2023-01-01", periods=90)


def table(times, cells=None, sep=",", **options):
    rows = zip(times, cells or range(len(times)), strict=False)
    return read(
        io.BytesIO("".join(f"{time}{sep}{cell}\n" for time, cell in [("date", "v"), *rows]).encode()), **options
    )


@pytest.mark.parametrize("zone", ["America/New_York", "Europe/Berlin", "Atlantic/Azores", "Australia/Lord_Howe"])
@pytest.mark.parametrize("step", ["B", "MS"])
@pytest.mark.parametrize("spelling", [str, lambda time: f"{time:%d %b %Y %H:%M %z}"])
def test_changing_offsets_keep_local_dates(zone, step, spelling):
    days = pd.date_range("2020-04-01", "2021-02-01", freq=step)
    assert table([spelling(day) for day in days.tz_localize(zone)])["date"].tolist() == list(days)


def test_days_at_one_utc_time_stay_in_utc():
    days = DAYS.tz_localize("UTC")
    assert table(days.tz_convert("America/New_York"))["date"].tolist() == list(days)


@pytest.mark.parametrize("spellings", [("%m/%d/%Y", "%d/%m/%Y"), ("%d/%m/%Y", "%m/%d/%Y")])
def test_dates_half_swapped_by_a_spreadsheet(spellings):
    with pytest.raises(DataError, match="swapped"):
        table([day.strftime(spellings[day.day > 12]) for day in DAYS])


def test_kw_is_a_quarter_only_where_it_stops_at_four():
    quarters = table([f"{year}KW0{n}" for year in (2022, 2023) for n in range(1, 5)])
    assert quarters["date"].tolist() == list(pd.date_range("2022", periods=8, freq="QS"))
    weeks = table([f"2024 KW{n}" for n in range(1, 9)])
    assert weeks["date"].tolist() == list(pd.date_range("2024", periods=8, freq="7D"))


@pytest.mark.parametrize("sep", ["\t", "|", ";"])
def test_counts_that_pass_a_thousand(sep):
    cells = ["998", "999", "1.002"]
    with pytest.raises(DataError, match="decimal="):
        table(DAYS.date, cells, sep)
    assert table(DAYS.date, cells, sep, decimal=",")["v"].tolist() == [998, 999, 1002]


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["270.5 K", "271 K"], [270.5, 271]),
        (["900 K"] * 9 + ["1.5 M"], [9e5] * 9 + [1.5e6]),
        (["1.5K"] * 9 + ["900"], [1500] * 9 + [900]),
        (["1M", "3M", "1Y"], ["1M", "3M", "1Y"]),
    ],
)
def test_a_letter_is_a_unit_a_scale_or_part_of_a_label(cells, expected):
    assert table(DAYS.date, cells)["v"].tolist() == expected


def test_blanks_inside_unusual_times_do_not_split_them():
    frame = table(DAYS.strftime("%a %b %d %H:%M:%S %Y"), date_format="%a %b %d %H:%M:%S %Y")
    assert frame["date"].tolist() == list(DAYS)


@pytest.mark.parametrize("spelling", ["%Y-%m-%d %H:%M", "%Y-%m-%dT%H:%M", "%d.%m.%Y %H:%M", "%m/%d/%Y %I:%M %p"])
@pytest.mark.parametrize(
    ("step", "rows", "dash"), [("h", 2, "-"), ("h", 11, "–"), ("15min", 200, "-"), ("12h", 6, "-")]
)
def test_clock_ranges_are_dated_by_their_start(spelling, step, rows, dash):
    times = pd.date_range("2024-01-30", periods=rows + 1, freq=step)
    end = "%I:%M %p" if "%p" in spelling else "%H:%M"
    frame = table(times[:-1].strftime(spelling) + dash + times[1:].strftime(end))
    assert frame["date"].tolist() == list(times[:-1])
    assert "time_ranges" in [note.code for note in frame.attrs["notes"]]


@pytest.mark.parametrize("ranges", [["00:00-06:00", "06:00-07:30", "07:30-11:00"], ["09:00-17:00"], ["00:00-24:00"]])
def test_ranges_need_not_be_equally_long(ranges):
    cells = [f"{day} {clock}" for day in DAYS.date[:3] for clock in ranges]
    assert table(cells)["date"].tolist() == [pd.Timestamp(cell[:-6]) for cell in cells]


@pytest.mark.parametrize("zone", ["Atlantic/Azores", "America/New_York", "America/St_Johns"])
@pytest.mark.parametrize(("step", "rows"), [("h", 2), ("h", 300), ("12h", 30), ("D", 30)])
def test_offsets_are_no_ranges(zone, step, rows):
    times = pd.date_range("2024-03-06 05:00", periods=rows, freq=step, tz="UTC")
    cells = [time.isoformat(" ", "minutes") for time in times.tz_convert(zone)]
    assert table(cells)["date"].tolist() == list(times)


def test_a_meter_with_a_column_for_each_range():
    times = pd.date_range("2024-01-30", periods=2 * 96, freq="15min")
    names = times[:96].strftime("%H:%M-") + times[1:97].strftime("%H:%M")
    wide = pd.DataFrame([range(96), range(96, 192)], pd.Index(["30/01/2024", "31/01/2024"], name="day"), names)
    frame = read(io.BytesIO(wide.to_csv(sep=";").encode()))
    assert frame.to_dict("list") == {"day": list(times), "value": list(range(192))}


def test_an_accent_stored_apart_from_its_letter_makes_no_second_label():
    assert set(table(DAYS.date, ["Orl\xe9ans", "Orle\u0301ans"])["v"]) == {"Orl\xe9ans"}


def test_a_column_for_a_week_53_that_iso_lacks_is_no_summary():
    frame = read(io.BytesIO(b"state,2014-W51,2014-W52,2014-W53,2015-W01\nOhio,1,2,3,4"))
    assert frame["time"].tolist() == list(pd.date_range("2014-12-14", periods=4, freq="7D"))
    assert frame["value"].tolist() == [1, 2, 3, 4]
