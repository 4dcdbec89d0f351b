"""The shell's options for logs, and for series that start, stop and skip."""

import io

import numpy as np
import pandas as pd
import pytest

from tsforecast.cli import main

ROWS = """day,shop,units,shut
2024-01-01,a,2,no
2024-01-02,a,4,no
2024-01-03,a,90,yes
2024-01-04,a,6,no
2024-01-01,b,3,no
2024-01-03,b,9,no
"""


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def run(command, text, *arguments):
        (tmp_path / "in.csv").write_text(text)
        assert main([command, "in.csv", *arguments]) == 0
        return pd.read_csv(io.StringIO(capsys.readouterr().out))

    return run


@pytest.mark.parametrize(
    ("options", "means", "day_of_b"),
    [
        ("", [25.5, 6], 5),
        ("--start own", [25.5, 6], 4),
        ("--absent zero", [25.5, 3], 5),
        ("--ignore shut", [4, 6], 5),
        ("--ignore 2024-01-03", [4, 3], 5),
        ("--ignore ..2024-01-01,2024-01-04..", [47, 9], 5),
    ],
)
def test_start_absent_and_ignore(run, options, means, day_of_b):
    table = run("forecast", ROWS, *f"--id shop -t units -h 1 -m mean --levels none {options}".split())
    assert table.forecast.tolist() == means
    assert table.day.tolist() == ["2024-01-05", f"2024-01-0{day_of_b}"]


def test_a_log_is_forecast_backtested_and_decomposed(run):
    days = pd.date_range("2024-01-01", periods=70)
    log = pd.DataFrame({"time": days.repeat(2), "amount": 1.5}).to_csv(index=False)
    weekly = ["--freq", "W", "--aggregate", "sum"]
    assert run("forecast", log, "-h", "1", "-m", "naive", *weekly).forecast.tolist() == [21]
    assert run("backtest", log, "-h", "1", "-m", "naive", "--baseline", "naive", *weekly).mae.tolist() == [0]
    parts = run("decompose", log, *weekly)
    assert parts.time.tolist() == days[6::7].astype(str).tolist()
    np.testing.assert_allclose(parts.observed, 21)
