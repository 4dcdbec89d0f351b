"""The command gives what the library gives, fails in one line, and never harms a file."""

import io
import os
import resource
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import tsforecast as tsf
from tsforecast.cli import main
from tsforecast.cli.output import tell

DAYS = pd.date_range("2024-01-01", periods=60)
SALES = 50 + 10 * (DAYS.day_of_week > 4) + np.random.default_rng(0).normal(size=60).round(2)
TABLE = pd.DataFrame({"Day": DAYS, "Sales, net": SALES, "price": np.arange(60) % 5 + 0.5})
NAIVE = ["forecast", "in.csv", "-t", "price", "-h", "2", "-m", "naive"]


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    TABLE.to_csv("in.csv", index=False)

    def run(*arguments, status=0):
        code, (out, err) = main(arguments), capsys.readouterr()
        assert code == status, err
        if status == 1:
            assert (out, err.count("\n"), err[:7]) == ("", 1, "Error: ")
        return err if status else out

    return run


def assert_same(text, expected):
    parsed = (pd.read_csv(io.StringIO(csv)) for csv in (text, expected.to_csv(index=False)))
    pd.testing.assert_frame_equal(*parsed, check_like=True)


@pytest.mark.parametrize(
    ("options", "arguments"),
    [
        (["-t", "sales, NET"], {"target": "Sales, net"}),
        (["-t", "Sales, net", "-t", "price"], {"target": ["Sales, net", "price"]}),
        (["-t", "price", "--levels", "50,90", "--levels", "99"], {"target": "price", "levels": (50, 90, 99)}),
        (["-t", "price", "--levels", "none", "--quantiles", ".5"], {"target": "price", "levels": (), "quantiles": 0.5}),
        (["-t", "price", "--floor", "3", "--period", "5"], {"target": "price", "floor": 3, "period": 5}),
    ],
)
def test_forecast(run, options, arguments):
    out = run("forecast", "in.csv", "-h", "3", "-m", "seasonal_naive", *options)
    assert "\r" not in out
    assert_same(out, tsf.forecast(TABLE, 3, model="seasonal_naive", **arguments).to_frame())


@pytest.mark.parametrize("ids", [["2", "7", "1A"], ["2", "007", "1A"]])
def test_ids_of_digits_and_letters_keep_their_spelling(run, capsys, ids):
    pd.concat([TABLE.assign(store=name) for name in ids]).to_csv("in.csv", index=False)
    assert main([*NAIVE, "--id", "store"]) == 0
    out, notes = capsys.readouterr()
    assert set(pd.read_csv(io.StringIO(out), dtype=str)["store"]) == set(ids)
    assert "--na-values" not in notes
    run(*NAIVE, "--id", "store", "-o", "out.parquet")
    assert set(pd.read_parquet("out.parquet")["store"]) == set(ids)


def test_known_covariates(run):
    Path("plan.csv").write_text("when;Price\n01.03.2024;2,5\n02.03.2024;1,5\n")
    future = pd.DataFrame({"Day": pd.date_range("2024-03-01", periods=2), "price": [2.5, 1.5]})
    expected = tsf.forecast(TABLE, 2, model="linear", known="price", future=future).to_frame()
    assert_same(
        run("forecast", "in.csv", "-h", "2", "-m", "linear", "--known", "price", "--future", "plan.csv"), expected
    )


@pytest.mark.parametrize(("text", "origins"), [("4", 4), ("2024-02-10,2024-02-20", ["2024-02-10", "2024-02-20"])])
def test_backtest(run, text, origins):
    options = f"backtest in.csv -t price -h 3 -m drift,mean --origins {text} --refit 2 --gap 1 --forecasts all.csv"
    expected = tsf.backtest(TABLE, 3, target="price", models=["drift", "mean"], origins=origins, refit=2, gap=1)
    assert_same(run(*options.split(), "--by", "step"), expected.scores("step").reset_index())
    assert_same(Path("all.csv").read_text(), expected.to_frame())


def test_report_plot_and_parquet(run):
    assert (
        run(*shlex.split("backtest in.csv -t price -h 3 -m mean --report new/r.html --plot p.svg -o s.parquet")) == ""
    )
    assert "<html" in Path("new/r.html").read_text() and "<svg" in Path("p.svg").read_text()
    assert "mean" in pd.read_parquet("s.parquet")["model"].tolist()


def test_a_workbook(run):
    pd.concat([TABLE.assign(store=name) for name in ("007", "=1+1")]).to_csv("in.csv", index=False)
    assert run(*NAIVE, "-o", "plan.XLSX") == ""
    expected = pd.read_csv(io.StringIO(run(*NAIVE)), parse_dates=["Day"]).assign(store=["007"] * 2 + ["=1+1"] * 2)
    pd.testing.assert_frame_equal(pd.read_excel("plan.XLSX", engine="openpyxl"), expected, check_dtype=False)


def test_decompose(run):
    expected = tsf.decompose(TABLE, target="Sales, net", cycle=None, log=True).to_frame()
    assert_same(run("decompose", "in.csv", "-t", "sales, net", "--cycle", "none", "--log", "--plot", "p.png"), expected)


def test_smooth(run):
    expected = TABLE[["Day", "price"]].assign(ema=TABLE["price"].ewm(span=3, adjust=False).mean())
    assert_same(run("smooth", "in.csv", "-t", "price", "--span", "3"), expected)
    out = run("smooth", "in.csv", "-t", "price", "-t", "Sales, net", "--window", "2", "--plot", "p.svg")
    assert out.splitlines()[:3] == ["series,Day,value,sma", "price,2024-01-01,0.5,", "price,2024-01-02,1.5,1.0"]


def test_inspect(run):
    TABLE.drop(index=[10, 20]).to_csv("in.csv", index=False)
    rows = pd.read_csv(io.StringIO(run("inspect", "in.csv")), index_col="column")
    assert rows.loc["Day", ["min", "max"]].tolist() == ["2024-01-01", "2024-02-29"]
    assert rows.loc["Sales, net", ["gaps", "seasons", "step"]].tolist() == [2, "week:7", "1 day"]


def test_reading_options_and_standard_input(run, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(b"2024|1|30|1.000\n2024|1|31|?!\n2024|2|1|3.000\n")))
    out = run(*shlex.split("smooth - --window 1 --names a,b,c,v --time A,b,c --decimal , --na-values ?!"))
    assert out == "date,v,sma\n2024-01-30,1000.0,1000.0\n2024-01-31,,\n2024-02-01,3000.0,3000.0\n"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("forecast gone.csv -h 2", "No such file or directory: 'gone.csv'"),
        ("forecast in.csv -h 2", "Pass --target"),
        ("forecast in.csv -h 2 -t cost", "No column 'cost'"),
        ("forecast in.csv -h 99999 -t price", "--horizon 99,999"),
        ("forecast in.csv -h 2 --levels high", "--levels takes numbers"),
        ("forecast in.csv -h 2 --na-values 0,999", "one number or two"),
        ("backtest in.csv -t price", "--horizon"),
        ("smooth in.csv --window 2 --span 3", "one of --window, --alpha and --span."),
    ],
)
def test_errors(run, arguments, message):
    assert message in run(*arguments.split(), status=1)


def test_usage_errors_are_one_line(run):
    assert run("forecast", "in.csv", "--horizn", "2", status=2).count("\n") == 1


@pytest.mark.parametrize(
    "outputs",
    [
        "-o in.csv",
        "-o soft.csv",
        "-o hard.csv",
        "-o new/../in.csv",
        "-o in.csv/out.csv",
        "-o .",
        "-o out.xls",
        "-o out.csv --plot out.bmp",
        "-o same --report ./same",
        "-o out.csv --report r.html --future out.csv",
    ],
)
def test_destinations_are_refused_before_any_work(run, monkeypatch, outputs):
    os.symlink("in.csv", "soft.csv")
    os.link("in.csv", "hard.csv")
    monkeypatch.setattr(tsf, "read", lambda *_, **__: pytest.fail("read the file"), raising=False)
    assert run("backtest", "in.csv", "-h", "2", *outputs.split(), status=1).startswith("Error: --")
    assert sorted(os.listdir()) == ["hard.csv", "in.csv", "soft.csv"]


def test_the_file_behind_standard_input_is_an_input(run, monkeypatch):
    with open("in.csv") as file:
        monkeypatch.setattr(sys, "stdin", file)
        assert "overwrite an input" in run("inspect", "-", "-o", "in.csv", status=1)


@pytest.mark.parametrize(("failure", "status"), [(KeyboardInterrupt, 130), (KeyError, 1)])
def test_a_late_failure_leaves_older_outputs(run, monkeypatch, failure, status):
    def fail(_):
        raise failure

    Path("out.csv").write_text("older")
    monkeypatch.setattr(tsf.Forecast, "plot", fail)
    run(*NAIVE, "-o", "out.csv", "--plot", "p.png", status=status)
    assert (sorted(os.listdir()), Path("out.csv").read_text()) == (["in.csv", "out.csv"], "older")


def test_users_text_stays_text(run, monkeypatch):
    pd.concat([TABLE.assign(**{"@id": name}) for name in ("=1+1", "[red]:cat:\x1b[2J")]).to_csv("in.csv", index=False)
    assert run(*NAIVE).startswith("'@id,Day,forecast") and "\n'=1+1," in run(*NAIVE)
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    screen = run(*NAIVE)
    assert "[red]:cat: [2J" in screen and "\x1b[2J" not in screen and "4.500" in screen


@pytest.mark.parametrize(
    ("message", "shown"),
    [
        ("Pass dayfirst=True or wide=False.", "Pass --dayfirst or --no-wide."),
        ("Pass decimal=',' or id=['a', 'b'].", "Pass --decimal ',' or --id 'a' --id 'b'."),
        (
            "The file's 'a time=1' and \"it's id= \"; see date_format=.",
            "The file's 'a time=1' and \"it's id= \"; see --date-format.",
        ),
        ("p=0.1, step=size\x1b\n", "p=0.1, step=size  "),
    ],
)
def test_keywords_become_options(capsys, message, shown):
    tell(message)
    assert capsys.readouterr().err == shown + "\n"


@pytest.mark.parametrize("name", ["-", "/dev/stdout"])
def test_standard_output_is_written_to_and_never_replaced(run, monkeypatch, name):
    monkeypatch.setattr("tsforecast.data.tables.output.write_whole", lambda *_: pytest.fail("replaced a file"))
    assert run(*NAIVE, "-o", name) == run(*NAIVE)


def test_a_closed_pipe_is_quiet(run):
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run([sys.executable, "-m", "tsforecast", *NAIVE], stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert done.returncode == 1 and b"Error" not in done.stderr


@pytest.mark.parametrize("buffering", [0, -1])
def test_a_write_that_is_cut_short_fails_and_leaves_no_part(run, monkeypatch, buffering):
    Path("log.csv").write_text("older\n")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    with open("log.csv", "ab", buffering) as file, monkeypatch.context() as patch:
        patch.setattr(sys, "stdout", io.TextIOWrapper(file))
        resource.setrlimit(resource.RLIMIT_FSIZE, (500, limits[1]))
        try:
            status = main(["smooth", "in.csv", "-t", "price", "--window", "2"])
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert (status, Path("log.csv").read_text()) == (1, "older\n")


def test_help_loads_no_heavy_library():
    code = "import sys, tsforecast.cli as c; c.main(['backtest', '--help']); sys.exit('numpy' in sys.modules)"
    assert b"--origins" in subprocess.run([sys.executable, "-c", code], capture_output=True, check=True).stdout


@pytest.mark.parametrize(
    ("options", "ask"),
    [
        (["--total", "7"], lambda forecast: forecast.total(7).to_frame()),
        (["--maximum", "W"], lambda forecast: forecast.maximum(freq="W").to_frame()),
        (["--minimum", "3", "--below", "2"], lambda forecast: forecast.minimum(3).probability(below=2)),
        (["--above", "3"], lambda forecast: forecast.probability(above=3)),
        (["--sample", "4", "--seed", "9"], lambda forecast: forecast.sample(4, seed=9)),
        (["--explain"], lambda forecast: forecast.explain()),
    ],
)
def test_a_question_gets_the_librarys_answer(run, options, ask):
    text = run("forecast", "in.csv", "-t", "price", "-h", "14", "-m", "naive", *options)
    assert_same(text, ask(tsf.forecast(TABLE, 14, target="price", model="naive")))


def test_a_hierarchy_has_an_option_for_each_level(run):
    shops = pd.concat(TABLE.assign(town=town, shop=shop) for town in "ab" for shop in "xy")
    shops.to_csv("shops.csv", index=False)
    options = ["-t", "price", "--id", "town,shop", "-h", "2", "--hierarchy", "all", "--hierarchy", "Town"]
    expected = tsf.forecast(shops, 2, target="price", id=["town", "shop"], model="mean", hierarchy=[[], ["town"]])
    assert_same(run("forecast", "shops.csv", *options, "-m", "mean"), expected.to_frame())
    scores = pd.read_csv(io.StringIO(run("backtest", "shops.csv", *options, "-m", "mean", "--by", "level")))
    assert scores.level.unique().tolist() == ["(all)", "town", "town/shop"]


def test_forecasts_made_elsewhere_are_scored_from_a_file_or_a_column(run):
    run(
        "backtest",
        "in.csv",
        "-t",
        "Sales, net",
        "-h",
        "2",
        "-m",
        "drift",
        "--baseline",
        "naive",
        "--forecasts",
        "past.csv",
        "-o",
        "first.csv",
    )
    assert_same(run("score", "past.csv", "in.csv", "-t", "Sales, net", "--baseline", "naive"), pd.read_csv("first.csv"))
    options = ["in.csv", "-t", "Sales, net", "-h", "1"]
    scored = tsf.score("price", TABLE, target="Sales, net", horizon=1)
    assert_same(run("score", "price", *options, "--alerts"), scored.alerts())
    assert "price," in run("backtest", *options, "-m", "mean", "--external", "price")
