"""Cells and rows put together from awkward fragments give a table or a DataError, and never a crash or a warning."""

import contextlib
import csv
import io

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from tsforecast import DataError, read

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
QUICK = settings(derandomize=True, deadline=None, max_examples=40)

TIMES = "2024|0000|9999|24|01|13|53|20240131|45321.5|9999999999999999999|٣|Jan|Q|W|doy|Z|pm|-|/|.|:| |+14:59|24:00|[x]"
NUMBERS = "1|007|-999|1.234|1,234|1e999|99999999999999999999|-|(|)|$|%| K| ]|M|'|.|,|NA|inf|0x1F|true|²|#N/A|"
CELLS = (
    "date|year|month|hour|Total|#|||1|24|2.5|2020|2021|2022|2024-01-30|01/02/2024|Jan|Q1|01:00|geo\\time|2020W99|a b"
)


def columns_of(fragments):
    return st.lists(st.lists(st.sampled_from(fragments.split("|")), min_size=1, max_size=5).map("".join), max_size=4)


def check(rows, sep=",", **options):
    csv.writer(text := io.StringIO(), delimiter=sep).writerows(rows)
    with contextlib.suppress(DataError):
        frame = read(io.BytesIO(text.getvalue().encode()), **options)
        assert len(frame) and frame.iloc[:, 0].notna().all() and frame.columns.is_unique


@QUICK
@given(columns_of(TIMES))
@example(["9999-W53", "9999-W52"])
@example(["0001 W53", "0001 W01"])
def test_times(cells):
    check([["date", "v"], *([cell, 1.5] for cell in cells)], time="date")


@QUICK
@given(columns_of(NUMBERS), st.sampled_from(",;"))
def test_numbers(cells, sep):
    check([["date", "v"], *([f"2024-01-2{day}", cell] for day, cell in enumerate(cells))], sep)


@QUICK
@given(st.lists(st.lists(st.sampled_from(CELLS.split("|")), max_size=5), max_size=5), st.sampled_from(",\t "))
def test_layouts(rows, sep):
    check(rows, sep)
