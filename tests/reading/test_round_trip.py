"""A table written in any usual spelling reads back the same, and a damaged one never crashes the reader."""

import contextlib
import csv
import io

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tsforecast.data.reading import read
from tsforecast.support.errors import DataError

SPELLINGS = {
    "D": ["%Y-%m-%d", "%Y%m%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%y", "%m/%d/%y", "%b %d, %Y", "%d-%b-%y", "%A %d %B %Y"],
    "6h": ["%Y-%m-%dT%H:%M:%S", "%d.%m.%Y %H:%M", "%m/%d/%Y %I:%M %p", "%Y%m%d%H%M"],
    "W-MON": ["%G-W%V", "%d/%m/%Y", "%m-%d-%Y"],
    "MS": ["%Y-%m", "%b-%y", "%B %Y", "%YM%m", "%Y%m", "%d/%m/%Y", "%m/%d/%Y"],
}


@st.composite
def files(draw):
    """The bytes of a file, with the times and values that it holds."""
    freq = draw(st.sampled_from(list(SPELLINGS)))
    start = pd.Timestamp("1950-01-01") + pd.Timedelta(days=draw(st.integers(0, 25_000)))
    times = pd.date_range(start, periods=60, freq=freq)
    rng = np.random.default_rng(draw(st.integers(0, 1000)))
    values = np.round(rng.normal(size=60) * 10 ** draw(st.integers(0, 7)), 2)
    values[rng.random(60) < draw(st.sampled_from([0, 0.2]))] = np.nan

    group, mark = draw(st.sampled_from([("", "."), (",", "."), ("", ","), (".", ","), ("\xa0", ","), ("'", ".")]))
    template = draw(st.sampled_from(["{}", "${}", "{} €", "{}%"]))
    missing = draw(st.sampled_from(["", "NA", "-", ".", "null", "#N/A"]))
    marks = str.maketrans({",": group, ".": mark})
    numbers = [missing if np.isnan(value) else template.format(f"{value:,.2f}".translate(marks)) for value in values]
    labels = times.strftime(draw(st.sampled_from(SPELLINGS[freq])))
    rows = [[time, number, "Store 7, north"] for time, number in zip(labels, numbers, strict=True)]
    table = [["Date", "Value", "Place"], *rows[:: draw(st.sampled_from([1, -1]))]]
    order = draw(st.permutations([0, 1, 2]))

    text = io.StringIO()
    writer = csv.writer(
        text,
        delimiter=draw(st.sampled_from(",;\t|")),
        lineterminator=draw(st.sampled_from(["\n", "\r\n", "\r"])),
        quoting=draw(st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])),
    )
    writer.writerows(draw(st.sampled_from([[], [["Sales, 2020 edition"], []], [["Exported", "2024-05-06"]]])))
    writer.writerows([row[place] for place in order] for row in table)
    writer.writerows(draw(st.sampled_from([[], [[], ["Source: the office"]]])))
    return text.getvalue().encode(draw(st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]))), times, values


@settings(derandomize=True, deadline=None, max_examples=150)
@given(files())
def test_round_trip(file):
    data, times, values = file
    frame = read(io.BytesIO(data))
    assert frame["Date"].tolist() == list(times)
    np.testing.assert_array_equal(frame["Value"], values)
    assert set(frame["Place"]) == {"Store 7, north"}


@settings(derandomize=True, deadline=None, max_examples=100)
@given(files(), st.integers(0, 1500), st.integers(0, 30), st.binary(max_size=4))
def test_damage_gives_a_table_or_a_data_error(file, place, length, patch):
    with contextlib.suppress(DataError):
        frame = read(io.BytesIO(file[0][:place] + patch + file[0][place + length :]))
        assert frame.iloc[:, 0].notna().all()


@pytest.mark.parametrize("kind", ["csv", "parquet"])
@pytest.mark.parametrize("rows", [5, 200_000])
def test_every_column_can_be_edited(rows, kind):
    table = pd.DataFrame({"t": pd.date_range("2020", periods=rows, freq="min"), "n": range(rows), "label": "a"})
    file = io.BytesIO()
    getattr(table.assign(y=table.n + 0.5), f"to_{kind}")(file, index=False)
    frame = read(io.BytesIO(file.getvalue()))
    for name in frame:
        frame.loc[0, name] = frame.loc[1, name]
    assert frame.loc[0].equals(frame.loc[1])
