import io

import numpy as np
import pandas as pd
import pytest

import tsforecast as tsf
from tsforecast.cli import main

DAYS = pd.date_range("2024-01-01", periods=120)
FAIRS = ["2024-01-20", "2024-02-14", "2024-03-31", "2024-05-01"]
TABLE = pd.DataFrame({"day": DAYS, "sales": 50 + 30 * DAYS.isin(pd.to_datetime(FAIRS)) + np.arange(120) % 3})
COMMAND = ["forecast", "in.csv", "-h", "4", "-m", "linear", "--levels", "none", "--events", "events.csv"]


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    TABLE.to_csv("in.csv", index=False)


@pytest.mark.parametrize(
    ("table", "events"),
    [
        ({"date": FAIRS}, {"event": FAIRS}),
        ({"what": "fair", "date": FAIRS, "Before": [1, None, None, 1]}, {"fair": (FAIRS, 1, 0)}),
        ({"date": FAIRS, "name": ["a", "b", "b", "a"], "after": 2}, {"a": (FAIRS[::3], 0, 2), "b": (FAIRS[1:3], 0, 2)}),
    ],
)
def test_events_and_their_parts_are_those_of_the_library(table, events, capsys):
    pd.DataFrame(table).to_csv("events.csv", index=False)
    assert main([*COMMAND, "--explain"]) == 0
    result = tsf.forecast(TABLE, 4, model="linear", levels=(), events=events)
    expected = result.explain()
    pd.testing.assert_frame_equal(pd.read_csv(io.StringIO(capsys.readouterr().out), parse_dates=["day"]), expected)


@pytest.mark.parametrize(
    ("table", "more", "message"),
    [
        ({"name": "fair", "before": [1, 2, 1, 1]}, [], "several values of 'before'"),
        ({"name": "fair", "place": "park"}, [], "['name', 'place']"),
        ({"name": ["fair", None, "fair", "fair"]}, [], "no name"),
        ({"name": "fair"}, ["-o", "events.csv"], "an input"),
    ],
)
def test_a_mistake_with_the_events_is_named(table, more, message, capsys):
    pd.DataFrame({"date": FAIRS} | table).to_csv("events.csv", index=False)
    assert main([*COMMAND, *more]) == 1
    assert message in capsys.readouterr().err
