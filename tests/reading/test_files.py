"""Small files of the kinds that people download, each with the answer worked out by eye."""

import io
import re

import numpy as np
import pandas as pd
import pytest

from tsforecast.data.reading import read
from tsforecast.support.errors import DataError

NAN = np.nan
DAYS = ["2024-01-30", "2024-01-31", "2024-02-01"]
MONTHS = ["2023-11-01", "2023-12-01", "2024-01-01"]
QUARTERS = ["2023-07-01", "2023-10-01", "2024-01-01"]
WEEKS = ["2020-12-21", "2020-12-28", "2021-01-04"]
HOURS = ["2024-01-30 23:00", "2024-01-31 00:00", "2024-01-31 01:00"]
ROWS = "2024-01-30,1.5\n2024-01-31,2\n2024-02-01,3\n"


def parse(text, /, **options):
    """Read text in which ¶ also ends a line."""
    return read(io.BytesIO(text.replace("¶", "\n").encode()), **options)


def times_of(frame):
    return frame.iloc[:, 0].tolist()


def stamps(texts):
    return [pd.Timestamp(text) for text in texts]


def column_of(cells, sep=";", **options):
    days = pd.date_range("2024-01-01", periods=len(cells))
    rows = "".join(f'{day:%Y-%m-%d}{sep}"{cell}"\n' for day, cell in zip(days, cells, strict=True))
    return parse(f"date{sep}v\n{rows}", **options)


@pytest.mark.parametrize(
    "text",
    [
        "Sales report¶¶date,v¶" + ROWS,
        "Exported,2024-03-01¶Station,Oslo¶date,v¶" + ROWS,
        "Time zone,UTC¶date,v¶" + ROWS,
        "2024-03-01¶date,v¶" + ROWS,
        "2024¶date,v¶" + ROWS,
        "From,To¶2024-01-30,2024-02-01¶¶date,v¶" + ROWS,
        "lat,lon,height,zone¶52.5,13.4,38,GMT¶¶date,v¶" + ROWS,
        '"A title, with a comma"¶Prose, with, commas, in it¶¶date,v¶' + ROWS,
        'The 5" gauge¶date,v¶' + ROWS,
        "# source: a sensor¶# date,v¶" + ROWS,
        "date,v¶,kg¶" + ROWS,
        "date,v¶YYYY-MM-DD,kg¶¶" + ROWS,
        "date,v¶20d,14n¶" + ROWS,
        ",Prices¶date,v¶" + ROWS,
        "Price,v¶Ticker,ABC¶date,¶" + ROWS,
        "date,v¶" + ROWS + "Total,6.5¶",
        "date,v¶" + ROWS + ",6.5¶",
        "date,v¶" + ROWS + "¶Source: the office, 2024, with thanks, to all¶1) provisional¶© 2024¶",
        "date,v¶" + ROWS + "Downloaded 2024-03-01 12:00¶(3 rows)¶",
        "date,v¶2024-01-30,1.5¶date,v¶2024-01-31,2¶# paused¶,¶  ¶2024-02-01,3",
        "date,v¶2024-01-30,1.5¶2024-01-31,2¶January total,3.5¶2024-02-01,3",
        "date,v,¶2024-01-30,1.5,¶2024-01-31,2¶2024-02-01,3,,,",
        "date,v¶2024-01-30,1.5,¶2024-01-31,2,¶2024-02-01,3,",
        ",,¶,date,v¶,2024-01-30,1.5¶,2024-01-31,2¶,2024-02-01,3",
        ",date,v¶0,2024-01-30,1.5¶1,2024-01-31,2¶2,2024-02-01,3",
        "v,date\r3,2024-02-01\r\n2,2024-01-31\n1.5,2024-01-30",
        "sep=;¶date;v¶2024-01-30;1,5¶2024-01-31;2¶2024-02-01;3",
        'date, "v"¶"2024-01-30", "1.5"¶"2024-01-31", "2"¶"2024-02-01", "3"',
        "| date | v |¶|---|---|¶| 2024-01-30 | 1.5 |¶| 2024-01-31 | 2 |¶| 2024-02-01 | 3 |",
        "My station data¶date v¶2024-01-30 1,5¶2024-01-31 2¶2024-02-01 3¶End of data",
        "date           v¶----------  ----¶30 Jan 2024  1.5¶31 Jan 2024    2¶01 Feb 2024    3",
        "# date v¶2024-01-30 1.5¶2024-01-31 2¶2024-02-01 3",
        '"date,""v"""¶"2024-01-30,""1.5"""¶"2024-01-31,2"¶"2024-02-01,3"',
        "```csv¶date,v¶" + ROWS + "```",
    ],
)
def test_finds_the_table(text):
    frame = parse(text)
    assert list(frame.columns) == ["date", "v"]
    assert times_of(frame) == stamps(DAYS)
    assert frame["v"].tolist() == [1.5, 2, 3]


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        ("30/01/2024|31/01/2024|01/02/2024", DAYS),
        ("1/30/24|1/31/24|2/1/24", DAYS),
        ("30.01.24|31.01.24|01.02.24", DAYS),
        ("24-01-30|24-01-31|24-02-01", DAYS),
        ("30-Jan-24|31-Jan-24|1-Feb-24", DAYS),
        ("30JAN2024|31JAN2024|01FEB2024", DAYS),
        ("Tuesday, January 30th, 2024|Wed, Jan 31, 2024|Thu 1 Feb 2024", DAYS),
        ("30 janv. 2024|31 janv. 2024|1er févr. 2024", DAYS),
        ("2024年1月30日|2024年1月31日|2024年2月1日", DAYS),
        ("2024-01-30|01/31/2024|2024/2/1", DAYS),
        ("20240130|20240131|20240201", DAYS),
        ("20240130.0|20240131.0|20240201.0", DAYS),
        ("240130|240131|240201", DAYS),
        ("30012024|31012024|01022024", DAYS),
        (
            "01/02/2024 22:00|01/02/2024 23:00|01/03/2024 00:00|01/03/2024 01:00",
            pd.date_range("2024-01-02 22:00", periods=4, freq="h"),
        ),
        ("2024030|2024031|2024032", DAYS),
        ("45321|45322|45323", DAYS),
        ("1706572800|1706659200|1706745600", DAYS),
        ("1706572800000|1706659200000|1706745600000", DAYS),
        ("2023-11|2023-12|2024-01", MONTHS),
        ("11/2023|12/2023|1/2024", MONTHS),
        ("11.2023|12.2023|01.2024", MONTHS),
        ("2023.11|2023.12|2024.01", MONTHS),
        ("202311|202312|202401", MONTHS),
        ("2023M11|2023M12|2024M01", MONTHS),
        ("2023MM11|2023MM12|2024MM01", MONTHS),
        ("Nov-23|Dec-23|Jan-24", MONTHS),
        ("2023 NOV|2023 Dez|2024 Jän", MONTHS),
        ("2023.833|2023.917|2024", MONTHS),
        ("2023|2023 Q4|2023 NOV|2023 DEC|2024 JAN", MONTHS),
        ("2023 Q3|2023Q4|2024-Q1", QUARTERS),
        ("Q3 2023|4Q23|Q1/24", QUARTERS),
        ("3. Quartal 2023|2023T4|2024K1", QUARTERS),
        ("2023.5|2023.75|2024", QUARTERS),
        ("2023 H1|2023-S2|1H2024", ["2023-01-01", "2023-07-01", "2024-01-01"]),
        ("2020-W52|2020-W53|2021-W01", WEEKS),
        ("KW 52/2020|KW 53/2020|KW 1/2021", WEEKS),
        ("2020-12-21/2020-12-27|2020-12-28 - 2021-01-03|2021-01-04 to 2021-01-10", WEEKS),
        ("2010/11|2011/12|2012/13", ["2010", "2011", "2012"]),
        ("30.01.2024 23:00 - 31.01.2024 00:00|30.01.2024 24:00|31.01.2024 01:00 - 02:00", HOURS),
        ("1/30/2024 11:00 PM|1/31/2024 12:00:00 AM|1/31/2024 1 am", HOURS),
        ("2024-01-30 11-PM|2024-01-31 12-AM|2024-01-31 01-AM", HOURS),
        ("2024-01-30\xa023:00|1/31/2024\xa000:00|1/31/2024\xa01:00\u202fAM", HOURS),
        ("2024013023|2024013100|2024013101", HOURS),
        ("202401302300|202401310000|202401310100", HOURS),
        ("20240130T2300|20240131T0000|20240131T010000", HOURS),
        ("20240130:2300|20240131:0000|20240131:0100", HOURS),
        ("2024-01-30T23|2024-01-31T00|2024-01-31T01", HOURS),
        ("45321,958333333|45322|45322,041666667", HOURS),
        ("01.02.2024|01.03.2024", ["2024-02-01", "2024-03-01"]),
        ("01/11/2023|01/12/2023|01/01/2024", MONTHS),
        ("11/01/2023|12/01/2023|01/01/2024", MONTHS),
        ("12/31/68|1/1/69|12/31/99|1/1/00", ["1968-12-31", "1969-01-01", "1999-12-31", "2000-01-01"]),
        ("1500-03-01|1749-01-01", ["1500-03-01", "1749-01-01"]),
        ("31.03.1500|31.01.1749", ["1500-03-31", "1749-01-31"]),
    ],
)
def test_spellings_of_time(cells, expected):
    frame = parse("date;v¶" + "".join(f"{cell};{row}.5¶" for row, cell in enumerate(cells.split("|"))))
    assert times_of(frame) == stamps(expected)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Year,Month,Day,v¶2024,1,30,1¶2024,1,31,2¶2024,2,1,3", DAYS),
        ("Tag;Monat;Jahr;v¶30;1;2024;1¶31;1;2024;2¶1;2;2024;3", DAYS),
        ("lat 52, lon 13¶-END HEADER-¶YEAR,DOY,v¶2024,30,1¶2024,31,2¶2024,32,3", DAYS),
        ("year,month,v¶2023,November,1¶,December,2¶2024,January,3", MONTHS),
        ("Year,Period,v¶2023,M11,1¶2023,M12,2¶2023,M13,9¶2024,M01,3", MONTHS),
        ("year,month,decimal date,v¶2023,11,2023.87,1¶2023,12,2023.96,2¶2024,1,2024.04,3", MONTHS),
        ("Index¶;;Value¶;;2020=100¶2023;November;1¶;Dezember;2¶2024;Januar;3¶____¶© Office, 2024", MONTHS),
        ("yy,mm,v¶99,12,1¶0,1,2¶0,2,3", ["1999-12-01", "2000-01-01", "2000-02-01"]),
        ("when,year,v¶2024-01-30,2024,1¶2024-01-31,2024,2¶2024-02-01,2024,3", DAYS),
        ("released,year,month,v¶2025-05-05,2023,11,1¶2025-05-05,2023,12,2¶2025-05-05,2024,1,3", MONTHS),
        ("year,quarter,v¶2023,3,1¶2023,4,2¶2024,1,3", QUARTERS),
        ("year,week,v¶2020,52,1¶2020,53,2¶2021,1,3", WEEKS),
        ("yearweek,v¶202052,1¶202053,2¶202101,3", WEEKS),
        ("week,v¶2020-52,1¶2020-53,2¶2021-01,3", WEEKS),
        ("Date,Time,v¶30/01/2024,23:00:00,1¶31/01/2024,00:00:00,2¶31/01/2024,01:00:00,3", HOURS),
        ("Date,Time,v¶30/01/2024,23.00.00,1¶31/01/2024,00.00.00,2¶31/01/2024,01.00.00,3", HOURS),
        ("Datum;von;bis;v¶30.01.2024;23:00;00:00;1¶31.01.2024;00:00;01:00;2¶31.01.2024;01:00;02:00;3", HOURS),
        ("Date;Hours;v¶30-01-2024;23 - 00;1¶31-01-2024;00 - 01;2¶31-01-2024;01 - 02;3", HOURS),
        ("Date,Hour,v¶2024-01-30,23,1¶2024-01-30,24,2¶2024-01-31,1,3", HOURS),
        ("<TICKER>,<DATE>,<TIME>,v¶A,20240130,230000,1¶A,20240131,000000,2¶A,20240131,010000,3", HOURS),
        ("# STN,YYYYMMDD,HH,v¶¶260,20240130,23,1¶260,20240130,24,2¶260,20240131,1,3", HOURS),
        ("#YY MM DD hh mm v¶#yr mo dy hr mn m¶2024 01 30 23 00 1¶2024 01 31 00 00 2¶2024 01 31 01 00 3", HOURS),
        ("date time v¶2024-01-30 23:00 1¶2024-01-31 00:00 2¶2024-01-31 01:00 3", HOURS),
        ("when v¶2024-01-30 23:00 1¶2024-01-31 00:00 2¶2024-01-31 01:00 3", HOURS),
        ("updated,day,v¶2025-05-05,2024-01-30,1¶2025-05-05,2024-01-31,2¶2025-05-05,2024-02-01,3", DAYS),
        ("age,when,v¶10-14,2024-01-30,1¶10-14,2024-01-31,2¶10-14,2024-02-01,3", DAYS),
        ("date,time of peak,v¶2024-01-30,14:10,1¶2024-01-31,09:20,2¶2024-02-01,11:00,3", DAYS),
        ("2024 1 30 1¶2024 1 31 2¶2024 2 1 3", DAYS),
        ("S1,20240130,1¶S1,20240131,2¶S1,20240201,3", DAYS),
        ("t,v¶1706572800,1¶1706659200,2¶1706745600,3", DAYS),
        ("city,1/30/24,1/31/24,2/1/24¶Oslo,1,2,3", DAYS),
        ("Table 1¶¶region,2023 Q3,2023 Q4,2024 Q1,Total¶North,1,2,3,6¶Source: the office", QUARTERS),
        ("date,22:00,23:00,24:00¶2024-01-30,1,2,3", ["2024-01-30 22:00", *HOURS[:2]]),
    ],
)
def test_where_the_time_is_kept(text, expected):
    frame = parse(text)
    assert times_of(frame) == stamps(expected)
    assert frame.iloc[:, -1].tolist() == [1, 2, 3]


@pytest.mark.parametrize("names", ["Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec", "1 2 3 4 5 6 7 8 9 10 11 12"])
@pytest.mark.parametrize("transposed", [False, True])
def test_year_by_month_tables(names, transposed):
    table = pd.DataFrame(np.arange(36).reshape(3, 12) + 0.5, index=[2001, 2002, 2003], columns=names.split())
    table = table.T.rename_axis("Month") if transposed else table.assign(Annual=99).rename_axis("Year")
    frame = parse(table.to_csv())
    assert times_of(frame) == list(pd.date_range("2001", periods=36, freq="MS"))
    assert frame["value"].tolist() == list(np.arange(36) + 0.5)
    assert frame.shape[1] == 2


@pytest.mark.parametrize("header", ["geo,2001,2002,2003", "geo,2001 [YR2001],2002 [YR2002],2003 [YR2003]"])
def test_a_column_per_year(header):
    frame = parse(header + "¶NA,1,..,3¶NO,4,5,6")
    assert [str(time)[:4] for time in times_of(frame)] == ["2001", "2001", "2002", "2002", "2003", "2003"]
    assert frame["geo"].tolist() == ["NA", "NO"] * 3
    np.testing.assert_array_equal(frame["value"], [1, 4, NAN, 5, 3, 6])


def test_values_that_look_like_years_stay_values():
    frame = parse("year,a,b¶2000,2001,2002¶2001,1990,1850")
    assert frame.to_dict("list") == {"year": [2000, 2001], "a": [2001, 1990], "b": [2002, 1850]}
    assert parse("month,year,v¶Jan,2020,900¶Feb,2020,1500¶Mar,2020,1600")["v"].tolist() == [900, 1500, 1600]


def test_two_years_side_by_side_with_totals():
    frame = parse("Month,2022,2023¶Jan,1,3¶Feb,2,4¶Total,3,7")
    assert times_of(frame) == stamps(["2022-01", "2022-02", "2023-01", "2023-02"])
    assert frame["value"].tolist() == [1, 2, 3, 4]


def test_a_day_of_release_is_not_the_time():
    assert times_of(parse("LAST UPDATE,TIME_PERIOD,v¶15/03/24,2001,1¶15/03/24,2002,2")) == [2001, 2002]


def test_stacked_headers_are_joined_where_names_repeat():
    frame = parse("Price,Close,Close,Open,Open¶Ticker,A,B,A,B¶Date,,,,¶2024-01-30,1,2,3,4¶2024-01-31,1,2,3,4")
    assert list(frame.columns) == ["Date", "Close A", "Close B", "Open A", "Open B"]


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1,234.5", "1,234", "12,34,567"], [1234.5, 1234, 1234567]),
        (["1.234,5", "1.234", "-,5"], [1234.5, 1234, -0.5]),
        (["1\xa0234,5", "1 234", "1'234"], [1234.5, 1234, 1234]),
        (["$1,200.50", "-$3", "($4)", "$-5", "$ -"], [1200.5, -3, -4, -5, NAN]),
        (["12,5 €", "−3 €", "4-"], [12.5, -3, -4]),
        (["5.0 kg", "-2.5 kg"], [5, -2.5]),
        (["0.44%", "-1 %"], [0.44, -1]),
        (["69.17M", "1.5K", "2B"], [69_170_000, 1500, 2e9]),
        (["1,5E+03", "１２"], [1500, 12]),
        (["1", ".", "null", "-", "***", "#N/A", "#DIV/0!", "", ":"], [1, *[NAN] * 8]),
        (["11.4", "-999", "-3", "-999.0"], [11.4, NAN, -3, NAN]),
        (["11.4", "9999.9", "13"], [11.4, NAN, 13]),
        (["-999", "-1200", "300"], [-999, -1200, 300]),
        (["-99", "-40", "300"], [-99, -40, 300]),
        (["999.9", "1003.5"], [999.9, 1003.5]),
        (["007.5", "012.0"], [7.5, 12]),
    ],
)
def test_spellings_of_numbers(cells, expected):
    column = column_of(cells)["v"]
    assert column.dtype.kind in "if"
    np.testing.assert_array_equal(column, expected)


@pytest.mark.parametrize(
    "cells",
    [["007", "12"], ["12345678901234567890123", "1"], ["NA", "US"], ["1M", "3M", "1Y", "2Y", "5Y"], ["0x10", "0x11"]],
)
def test_labels_stay_exact(cells):
    assert column_of(cells)["v"].tolist() == cells


def test_long_whole_numbers_stay_exact_beside_a_gap():
    assert column_of(["9007199254740993", "", "5"])["v"].iloc[0] == "9007199254740993"


@pytest.mark.parametrize("stray", ["<1", "about 3", "12²", "€4", "1.2.3"])
def test_stray_text_stays_visible(stray):
    frame = column_of(["$1.5", stray, "-", "$2"])
    assert frame["v"].dropna().tolist() == [1.5, stray, 2]
    assert any(stray in note and "row 3" in note for note in frame.attrs["notes"])
    np.testing.assert_array_equal(column_of(["$1.5", stray, "$2"], na_values=[stray])["v"], [1.5, NAN, 2])


def test_one_column_settles_the_decimal_mark_for_another():
    assert parse("date;a;b¶2024-01-30;1.234;0,5¶2024-01-31;987;1")["a"].tolist() == [1234, 987]
    assert parse("date;a;b¶2024-01-30;1.234;0.5¶2024-01-31;987;1")["a"].tolist() == [1.234, 987]


@pytest.mark.parametrize(
    ("text", "message", "options", "first_row"),
    [
        ("d,v¶01/02/2024,1¶01/03/2024,2", "dayfirst=", {"dayfirst": True}, ("2024-02-01", 1)),
        ("d,v¶01/02/2024,1¶01/03/2024,2", "dayfirst=", {"dayfirst": False}, ("2024-01-02", 1)),
        ("d;v¶2024-01-30;1,234¶2024-01-31;2,345", "decimal=", {"decimal": ","}, ("2024-01-30", 1.234)),
        ("d;v¶2024-01-30;1.234¶2024-01-31;987", "decimal=", {"decimal": ","}, ("2024-01-30", 1234)),
        ("d\tv¶30.01.2024\t1.234¶31.01.2024\t987", "decimal=", {"decimal": "."}, ("2024-01-30", 1.234)),
        ("Month,v¶1-01,1¶1-02,2", "date_format=", {"date_format": "%y-%m"}, ("2001-01-01", 1)),
        ("d,v¶Jan-01,1¶Jan-02,2¶Jan-03,3", "date_format=", {"date_format": "%b-%y"}, ("2001-01-01", 1)),
        ("d,v¶" + ROWS + "2024-02-30,4", "Row 5.*skipfooter=", {"skipfooter": 1}, ("2024-01-30", 1.5)),
        ("x,v¶45321,1¶45322,2", "time=", {"time": "X"}, ("2024-01-30", 1)),
        ("d,v¶" + ROWS + "date,w¶" + ROWS, "second table", {"skiprows": 4}, ("2024-01-30", 1.5)),
    ],
)
def test_an_error_names_the_option_that_mends_it(text, message, options, first_row):
    with pytest.raises(DataError, match=message):
        parse(text)
    assert parse(text, **options).iloc[0].tolist() == [pd.Timestamp(first_row[0]), first_row[1]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "empty"),
        ("date,v¶", "no rows"),
        ("<!DOCTYPE html><p>Too many requests, 429", "HTML"),
        ("date,v¶2024-01-3O,1¶" + ROWS, "Row 2"),
        ("date,v¶,1¶" + ROWS, "Row 2"),
        ("date,v¶" + ROWS + "soon,4¶" + ROWS, "Row 5"),
        ("date,v¶" + ROWS + "####,4¶" + ROWS, "Row 5"),
        ("date,v¶" + ROWS + "2024,4¶" + ROWS, "Row 5"),
        ("date,v¶" + ROWS + "2024-02-02,1,234¶", "Row 5 has 3 fields"),
        ("date,v¶2024-01-30,1,5¶2024-01-31,2,5", "Row 2 has 3 fields"),
        ("date a b¶2024-01-30 1 2¶2024-01-31   2¶2024-02-01 1 2", "Row 3 has 2 fields"),
        ('date,v¶2024-01-29,"1¶' + ROWS, "quote on line 2"),
        ("date,v¶13/01/2024,1¶14/01/2024,2¶01/15/2024,3", "Row 4"),
        ("date,v¶2024-01-30 10:00Z,1¶2024-01-30 11:00,2", "offset"),
        ("sales,b¶1500,2¶1530,4¶1610,3¶1700,5", "time="),
        ("Date,a,Date,b¶2024-01-30,1,2023-01-30,2¶2024-01-31,1,2023-01-31,2", "side by side"),
        ("Year,Apr,May,Jun,Jul,Aug,Sep,Oct,Nov,Dec,Jan,Feb,Mar¶2020" + ",1" * 12, "fiscal"),
        ("a,b¶1706572800,1¶1706659#,2¶1706745600,3", "time="),
        ("a,b¶1.5,2¶0.3,4", "time="),
    ],
)
def test_refusals_name_the_cause(text, message):
    with pytest.raises(DataError, match=re.escape(message)):
        parse(text)


def test_other_options():
    assert times_of(parse("d,v¶1/30/15,1¶1/31/15,2", century=1900)) == stamps(["1915-01-30", "1915-01-31"])
    assert column_of(["-999", "1", "2"], keep_default_na=False)["v"].tolist() == [-999, 1, 2]
    assert column_of(["-1.0", "1"], na_values=["-1"])["v"].isna().tolist() == [True, False]
    assert column_of(["1M", "3M"], text=["V"])["v"].tolist() == ["1M", "3M"]
    assert list(parse(ROWS, names=["day", "kg"], sep=",").columns) == ["day", "kg"]
    assert times_of(parse("a,b,c,v¶2024,1,30,1¶2024,1,31,2¶2024,2,1,3", time=["A", "B", "C"])) == stamps(DAYS)
    assert parse("year,Q1,Q2,Q3,Q4¶2001,1,2,3,4¶2002,1,2,3,4", wide=False).shape == (2, 5)
    with pytest.raises(DataError, match="time= one of 'date', 'v'"):
        parse("date,v¶" + ROWS, time="when")


@pytest.mark.parametrize(
    "options", [{"sep": "ab"}, {"decimal": ";"}, {"century": 19}, {"skiprows": -1}, {"encoding": "?"}]
)
def test_bad_options(options):
    with pytest.raises(ValueError, match=f"{next(iter(options))}="):
        parse("date,v¶" + ROWS, **options)


@pytest.mark.parametrize("spelling", ["%Y-%m-%d %H:%M:%S", "%d.%m.%Y %H:%M", "%Y-%m-%dT%H:%M%z"])
@pytest.mark.parametrize("step", ["h", "15min"])
@pytest.mark.parametrize("direction", [1, -1])
def test_a_repeated_hour_keeps_its_true_order(spelling, step, direction):
    times = pd.date_range("2021-10-30 20:00", "2021-10-31 08:00", freq=step, tz="Europe/Berlin")
    rows = [f"{time.strftime(spelling)},{place}" for place, time in enumerate(times)][::direction]
    frame = parse("time,v¶" + "¶".join(rows))
    assert frame["v"].tolist() == list(range(len(times)))
    assert times_of(frame) == list(times if "%z" in spelling else times.tz_localize(None))


@pytest.mark.parametrize("time", ["2024-01-30T10:00:00+05:30", "30/01/2024 10:00 +0530", "2024-01-30 10:00 UTC+5:30"])
def test_a_single_offset_is_kept(time):
    assert parse(f"time,v¶{time},1")["time"].iloc[0].isoformat() == "2024-01-30T10:00:00+05:30"


def test_every_skipped_row_is_told():
    notes = " ".join(parse("Report¶date,v¶,kg¶" + ROWS + "Total,6.5").attrs["notes"])
    assert all(word in notes for word in ["Report", "kg", "Total"])


@pytest.mark.parametrize(
    ("corner", "labels", "expected"),
    [
        ("unit,geo\\time", "2021W99 |2021W01 |2020W53 |2020W52 ", WEEKS),
        ("unit,geo\\TIME_PERIOD", "2021-W99 |2021-W01 |2020-W53 |2020-W52 ", WEEKS),
        ("unit,geo\\time", "2024W99 |2024M01 |2023M12 |2023M11 ", MONTHS),
    ],
)
def test_eurostat_tables(corner, labels, expected):
    rows = [f"{corner}|{labels}", "NR,AT|: |: c|2401 bp|1.5 ", "NR,BE|7 |3 e|2 b|1 p"]
    frame = parse("¶".join(rows).replace("|", "\t"))
    by_country = frame.pivot(index="time", columns="unit,geo", values="value")
    assert by_country.index.tolist() == stamps(expected)
    np.testing.assert_array_equal(by_country.T, [[1.5, 2401, NAN], [1, 2, 3]])
    assert {"flags_dropped", "unknown_weeks"} <= {note.code for note in frame.attrs["notes"]}


def test_true_and_false_with_an_empty_cell():
    assert column_of(["TRUE", "", "false"])["v"].tolist() == [True, pd.NA, False]
