import csv
import io
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pytest

from tsforecast.data.tables.output import csv_text, write_whole

ARROW_TEXT = [pa.string(), pa.large_string(), pa.dictionary(pa.int8(), pa.string())]


@pytest.mark.parametrize("dtype", [object, "string", "category", *map(pd.ArrowDtype, ARROW_TEXT)])
@pytest.mark.parametrize("formula", ["=1+1", "+A1", "-2+3", "@SUM(A1)", " =1", "\t1", "\r=1"])
def test_formulas_stay_text_and_numbers_stay_numbers(formula, dtype):
    frame = pd.DataFrame({formula: pd.Series([formula, "-5", "a\r=b", None], dtype=dtype), "y": -1.5})
    before = frame.copy()
    rows = list(csv.reader(io.StringIO(csv_text(frame), newline="")))
    assert rows == [[f"'{formula}", "y"], *([cell, "-1.5"] for cell in (f"'{formula}", "-5", "a\r=b", ""))]
    pd.testing.assert_frame_equal(frame, before)


def test_writing_makes_the_folder_and_leaves_nothing_else(tmp_path):
    path = write_whole(tmp_path / "new" / "a.txt", "é\r\n")
    assert path.read_bytes() == "é\r\n".encode()
    assert list(path.parent.iterdir()) == [path]


def test_a_full_disk_leaves_the_older_file(tmp_path, monkeypatch):
    def fail_halfway(path, data):
        path.write_text("half")
        raise OSError("No space left on device")

    path = write_whole(tmp_path / "a.txt", "old")
    monkeypatch.setattr(Path, "write_bytes", fail_halfway)
    with pytest.raises(OSError, match="No space"):
        write_whole(path, "new")
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_a_private_file_stays_private_when_it_is_replaced(tmp_path):
    path = write_whole(tmp_path / "a.txt", "old")
    path.chmod(0o600)
    assert write_whole(path, "new").stat().st_mode & 0o777 == 0o600
