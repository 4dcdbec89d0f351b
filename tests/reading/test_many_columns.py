"""Tables of many columns take a shortcut, which must change nothing."""

import io

import numpy as np
import pandas as pd
import pytest

from tsforecast.data.reading import columns, read, timeline

ODD_CELLS = ["", "NA", "-", "-999", "007", "1e3", "2.0", "soon", "$5", "12345678901234567890", "-0", "77", "true"]


def many_columns(rng, mark, rows=30):
    table = {}
    for number in range(60):
        cells = rng.normal(50, 20, rows).round(2).astype(str) if number % 2 else rng.integers(-9, 99, rows).astype(str)
        cells = cells.astype(object)
        if rng.random() < 0.5:
            cells[rng.random(rows) < rng.choice([0.1, 1])] = rng.choice(ODD_CELLS)
        table[f"s{number}"] = [cell.replace(".", mark) for cell in cells]
    frame = pd.DataFrame(table)
    frame.insert(int(rng.integers(60)), "when", pd.date_range("2024", periods=rows)[:: rng.choice([1, -1])])
    return frame


@pytest.mark.parametrize(
    ("sep", "mark", "options"),
    [
        (",", ".", {}),
        (";", ",", {}),
        ("\t", ".", {"na_values": ["77", "soon"], "text": "s1"}),
        (",", ".", {"keep_default_na": False}),
    ],
)
def test_the_shortcut_changes_nothing(sep, mark, options, monkeypatch):
    table = many_columns(np.random.default_rng(ord(sep) + len(options)), mark)
    data = f"A title\n{table.to_csv(sep=sep, index=False)}Source: the office".encode()
    frame = read(io.BytesIO(data), **options)
    for module in columns, timeline:
        monkeypatch.setattr(module, "MANY_COLUMNS", 100)
    expected = read(io.BytesIO(data), **options)
    pd.testing.assert_frame_equal(frame, expected, check_exact=True)
    assert sorted(note.code for note in frame.attrs["notes"]) == sorted(note.code for note in expected.attrs["notes"])


@pytest.mark.filterwarnings("error")
def test_thousands_of_long_columns_equal_pandas():
    values = np.random.default_rng(0).normal(size=(4, 8000))  # A row is longer than the csv module's longest field.
    table = pd.DataFrame(values, pd.date_range("2024", periods=4, name="date")).add_prefix("s")
    frame = read(io.BytesIO(table.to_csv().encode()))
    pd.testing.assert_frame_equal(frame, table.reset_index(), check_exact=True)
    frame.loc[0, "s7"] = 0
