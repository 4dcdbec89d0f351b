"""A DataFrame's times are read by the same rules as a file's."""

import io

import pandas as pd
import pytest

import tsforecast as tsf
from tsforecast.support.errors import DataError
from tsforecast.time.parsing import are_dates, parse_times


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


@pytest.mark.parametrize(
    ("spelling", "freq"),
    [
        ("%d %b %Y", "D"),
        ("%A, %B %d, %Y", "D"),
        ("%Y年%m月", "MS"),
        ("KW %V/%G", "W-MON"),
        ("%Y%m", "MS"),
        ("%Y%m%d%H", "h"),
    ],
)
def test_a_table_and_its_file_have_the_same_times(spelling, freq):
    times = pd.date_range("2023-12-31", periods=41, freq=freq)
    texts = times[:-1].strftime(spelling)
    name = "date" if texts[0].isdigit() else "when"
    table = pd.DataFrame({name: texts.astype(int) if texts[0].isdigit() else texts, "v": 1.5})
    for data in table, tsf.read(io.BytesIO(table.to_csv(index=False).encode())):
        assert tsf.forecast(data, 1, model="naive", levels=()).to_frame()[name].tolist() == [times[-1]]


@pytest.mark.parametrize(
    "label", ["S1-01", "W2_10", "10-14", "3.1415", "2020", "12:30", "Store 12", "FOODS_1_001", "May"]
)
def test_labels_are_no_dates(label):
    assert not are_dates([label])
