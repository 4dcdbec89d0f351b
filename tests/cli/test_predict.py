"""`forecast --save`, then `predict` on each later file."""

import io
from pathlib import Path

import pandas as pd
import pytest

import tsforecast as tsf
from tsforecast.cli import main

SAVE = "forecast first.csv -h 2 -m naive --levels none --save m.tsf"


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Writes the files given by name, and returns the command's table and what it said."""
    monkeypatch.chdir(tmp_path)

    def run(command, status=0, **files):
        for name, text in files.items():
            Path(f"{name}.csv").write_text(text)
        code, (out, err) = main(command.split()), capsys.readouterr()
        assert code == status, err
        return out.split()[1:], err

    return run


def days(header, row, last=20):
    return "\n".join([header, *(row.format(day=day) for day in range(1, last + 1))])


def test_the_model_file_changes_only_with_save(run):
    first, _ = run(SAVE, first=days("date,units", "2024-01-{day:02},{day}"))
    assert run("predict m.tsf")[0] == first == ["2024-01-21,20.0", "2024-01-22,20.0"]
    assert run("predict m.tsf new.csv -h 1", new="date,units\n2024-01-21,7")[0] == ["2024-01-22,7.0"]
    assert run("predict m.tsf")[0] == first
    assert "Wrote 'm.tsf'" in run("predict m.tsf new.csv --save m.tsf")[1]
    assert run("predict m.tsf -h 1")[0] == run("predict m.tsf new.csv -h 1 --refit")[0] == ["2024-01-22,7.0"]


@pytest.mark.parametrize(
    ("header", "row", "options", "later", "expected"),
    [
        ("date,units", "{day:02}/01/2024,5", "", "01/02/2024,7", "2024-02-02,7.0"),
        ("date,units", "01/{day:02}/2024,5", "", "02/01/2024,7", "2024-02-02,7.0"),
        ("date,units", '2024-01-{day:02},"1,500"', "--decimal ,", '2024-02-01,"1,250"', "2024-02-02,1.25"),
        ("date,units", '2024-01-{day:02},"1,5"', "", '2024-02-01,"1,250"', "2024-02-02,1.25"),
        ("date;units", "2024-01-{day:02};1,5", "", "2024-02-01;1.250", "2024-02-02,1250.0"),
        ("year,month,day,units", "2024,1,{day},5", "", "2024,2,1,7", "2024-02-02,7.0"),
        ("date,id,y", "2024-01-{day:02},01,5\n2024-01-{day:02},2,5", "--id id", "2024-02-01,2,7", "2,2024-02-02,7.0"),
        ("date,a,b", "2024-01-{day:02},5,6", "-t a,b", "2024-02-01,7,8", "b,2024-02-02,8.0"),
    ],
)
def test_one_new_row_is_read_as_the_first_file_was(run, header, row, options, later, expected):
    run(f"{SAVE} {options}", first=days(header, row, 31))
    run("predict m.tsf --refit --save m.tsf")
    assert run("predict m.tsf new.csv -h 1", new=f"{header}\n{later}")[0][-1] == expected


def test_an_option_overrides_what_was_remembered_and_the_reading_is_noted(run):
    run(SAVE, first=days("date,units", "{day:02}/01/2024,5", 31))
    table, said = run("predict m.tsf new.csv --no-dayfirst -h 1", new="Day,units\n02/01/2024,$7")
    assert table == ["2024-02-02,7.0"] and "dropped the sign" in said


def test_a_model_from_python_takes_rows_from_a_pipe_and_a_new_future(run, monkeypatch):
    prices = [1 + day * day % 7 for day in range(24)]
    data = pd.DataFrame({"date": pd.date_range("2024-01-01", periods=24), "price": prices}).eval("y = 10 * price")
    tsf.Regression("linear", 1, normalize=False).fit(data[:20], 2, known="price", levels=()).save("m.tsf")
    assert "Pass --future" in run("predict m.tsf", status=1)[1]
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(data[20:22].to_csv(index=False).encode())))
    run("predict m.tsf - --future plan.csv --save m.tsf", plan=data[22:].drop(columns="y").to_csv(index=False))
    assert [float(row.split(",")[1]) for row in run("predict m.tsf")[0]] == pytest.approx(data.y[22:])


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("predict first.csv", "'first.csv' is not a saved model"),
        ("predict absent.tsf", "No such file"),
        ("predict m.tsf new.csv --save m.tsf", "'units' is not a column"),
        ("predict m.tsf first.csv --save m.tsf -h 3", "fitted for 2 steps"),
        ("predict m.tsf first.csv --save first.csv", "would overwrite an input"),
        ("predict m.tsf -o m.tsf", "would overwrite an input"),
        ("predict m.tsf --save m.csv", "ends in .tsf"),
    ],
)
def test_a_mistake_is_named_and_leaves_the_model_as_it_was(run, command, message):
    run(SAVE, first=days("date,units", "2024-01-{day:02},5"))
    before = Path("m.tsf").read_bytes()
    assert message in run(command, status=1, new="date,sales\n2024-01-21,7")[1]
    assert Path("m.tsf").read_bytes() == before


def test_a_total_is_asked_of_the_saved_model_as_of_the_first_forecast(run):
    first, _ = run(f"{SAVE} --levels 80 --total 2".replace("--levels none ", ""), first=days("t,y", "{day},5"))
    assert run("predict m.tsf --total 2")[0] == first and ",10.0," in first[0]
    assert len(run("predict m.tsf")[0]) == 2


def test_the_archive_keeps_each_origin_once_and_is_scored_as_it_stands(run):
    first = days("date,id,y", "2024-01-{day:02},007,{day}\n2024-01-{day:02},NA,-0.0000{day:02}")
    run(f"{SAVE} --id id --archive past.csv", first=first)
    for value in (99, 23):  # the second run corrects the first
        run("predict m.tsf new.csv --archive past.csv", new=f"date,id,y\n2024-01-21,007,{value}\n2024-01-21,NA,0")
    past = pd.read_csv("past.csv", dtype={"id": str}, keep_default_na=False)
    assert past.query("id == '007'").values.tolist() == [
        ["007", "2024-01-21", 20, "2024-01-20"],
        ["007", "2024-01-22", 20, "2024-01-20"],
        ["007", "2024-01-22", 23, "2024-01-21"],
        ["007", "2024-01-23", 23, "2024-01-21"],
    ]
    assert past.query("id == 'NA'").forecast.tolist() == [-2e-5, -2e-5, 0, 0]
    now = f"{first}\n2024-01-21,007,23\n2024-01-22,007,24\n2024-01-21,NA,0\n2024-01-22,NA,0"
    run("score past.csv now.csv --id id --by series -o scores.csv", now=now)
    scores = pd.read_csv("scores.csv", dtype={"id": str}).query("model == 'forecast' and id == '007'")
    assert scores.mae.tolist() == pytest.approx([(3 + 4 + 1) / 3])
    assert "no column 'forecast'" in run("predict m.tsf --archive now.csv", status=1)[1]
