"""The commands. Each reads a file, calls the library and delivers a table."""

from collections.abc import Callable
from typing import Annotated, Any

import typer

import tsforecast as tsf
from tsforecast.cli import options
from tsforecast.cli.archive import archive_file
from tsforecast.cli.later import LaterRows, remember_spelling, save_model
from tsforecast.cli.options import Forecasting, Output, Plot, Source, Texts, Timing, given, items, numbers, plain
from tsforecast.cli.output import check_destinations, deliver, plot_file
from tsforecast.cli.questions import Questions
from tsforecast.cli.verdicts import Results, read_external
from tsforecast.support.progress import working
lazy from tsforecast.cli.views import overview, plot_average, with_average

_HORIZON = plain("STEPS", "How far ahead to forecast.", "--horizon", "-h")
_SAVE = plain("FILE", "Save the model and its history as .tsf, for predict.")
_ARCHIVE = plain("FILE", "Add the forecasts and their origins to this CSV, for score.")
_MODELS = "auto, pretrained, naive, seasonal_naive, seasonal_mean, drift, mean, sma, ema, ets, theta, arima, "
_MODELS += (
    "components, intermittent, linear, ridge, polynomial, local, knn, tree, mlp, boosting, chronos or chronos:NAME"
)
Baseline = Annotated[str | None, plain("NAME", "The model to beat. By default the hardest simple one.")]

app = typer.Typer(add_completion=False, rich_markup_mode="rich", pretty_exceptions_enable=False)
folds = options.option("Origins (the times that forecasts are made from)")


def _command(*examples: str) -> Callable[[Callable[..., None]], Any]:
    epilog = "\n\n".join(["Examples:", *(f"tsforecast {example}" for example in examples)])
    return lambda function: app.command(epilog=epilog)(options.with_groups(function))


@app.callback(invoke_without_command=True, epilog="Try: tsforecast forecast prices.csv --target Close --horizon 20")
def _start(version: Annotated[bool, plain(" ", "Show the version and exit.", "--version")] = False) -> None:
    """From a downloaded file to a forecast. Results are a table on a terminal and CSV when piped."""
    if version:
        print(f"tsforecast {tsf.__version__}")
        raise typer.Exit


@_command("forecast prices.csv -t Close -h 20 -o out.csv", "forecast sales.csv -h 8 --known price --future plan.csv")
def forecast(
    source: Source,
    horizon: Annotated[int, _HORIZON],
    job: Forecasting,
    questions: Questions,
    model: Annotated[str, plain("NAME", f"{_MODELS}. By default auto.", "--model", "-m")] = "auto",
    output: Output = None,
    plot: Plot = None,
    save: Annotated[str | None, _SAVE] = None,
    archive: Annotated[str | None, _ARCHIVE] = None,
) -> None:
    """Forecast each series, with prediction intervals."""
    check_destinations(source.file, job.future, job.events, output=output, plot=plot, save=save, archive=archive)
    frame, future, arguments = job.read(source)
    with working("Forecasting"):
        whole = tsf.forecast(frame, horizon, model=model, future=future, **arguments)
        result, table = questions.answer(whole)
        files = plot_file(plot, result.plot) | archive_file(archive, whole)
    if save:
        remember_spelling(whole.model, source, frame)
        save_model(whole.model, save)
    deliver(result._heading(), table, result.notes, output, files)


@_command("predict sales.tsf week.csv -o plan.xlsx --save sales.tsf", "predict sales.tsf --refit --save sales.tsf")
def predict(
    model: Annotated[str, typer.Argument(metavar="MODEL", help="A file that --save wrote.")],
    rows: LaterRows,
    questions: Questions,
    horizon: Annotated[int | None, plain("STEPS", "By default the fitted one.", "--horizon", "-h")] = None,
    future: Annotated[str | None, plain("FILE", "The coming values of the known columns.")] = None,
    levels: Annotated[Texts, plain("PERCENTS", "Interval coverages, or none. By default the fitted ones.")] = None,
    quantiles: Annotated[Texts, plain("SHARES", "Quantiles, or none. By default the fitted ones.")] = None,
    refit: Annotated[bool, plain(" ", "First learn afresh from the saved history.", "--refit")] = False,
    trusted: Annotated[Texts, plain("NAMES", "Other people's classes that MODEL may use, by full name.")] = None,
    output: Output = None,
    plot: Plot = None,
    save: Annotated[str | None, _SAVE] = None,
    archive: Annotated[str | None, _ARCHIVE] = None,
) -> None:
    """Forecast with a saved model, after any new rows and with no refit."""
    check_destinations(model, output=output, plot=plot, archive=archive)  # only --save may replace it
    check_destinations(rows.file, future, output=output, plot=plot, save=save, archive=archive)
    shares = {"levels": numbers(levels, "levels"), "quantiles": numbers(quantiles, "quantiles")}
    loaded = tsf.load(model, trusted=items(trusted), refit=refit)
    rows.add_to(loaded, future)
    with working("Forecasting"):
        whole = loaded.predict(horizon, **shares)
        result, table = questions.answer(whole)
        files = plot_file(plot, result.plot) | archive_file(archive, whole)
    if save:
        save_model(loaded, save)
    deliver(result._heading(), table, result.notes, output, files)


@_command("backtest prices.csv -t Close -h 20 --report report.html", "backtest load.csv -h 24 -m ets,linear --by step")
def backtest(
    source: Source,
    *,
    horizon: Annotated[int | None, _HORIZON] = None,
    job: Forecasting,
    models: Annotated[Texts, plain("NAMES", f"{_MODELS}. By default five.", "--models", "-m")] = None,
    baseline: Baseline = None,
    external: Annotated[str | None, plain("COLUMN|FILE", "Forecasts made elsewhere, as the model to beat.")] = None,
    origins: Annotated[Texts, folds("N|TIMES", "How many, or which. By default up to 30.")] = None,
    step: Annotated[int | None, folds("STEPS", "Between origins. By default one horizon.")] = None,
    refit: Annotated[str | None, folds("WHEN", "once, always or every N origins. By default up to 5 fits.")] = None,
    gap: Annotated[int | None, folds("STEPS", "Skipped after each origin.")] = None,
    history: Annotated[int | None, folds("STEPS", "A sliding length of history.")] = None,
    holdout: Annotated[float | None, folds("SHARE", "Test on this final share, such as 0.2.")] = None,
    results: Results,
) -> None:
    """Score models on the past, and say whether the best beats a simple forecast."""
    results.check(source.file, job.future, job.events, external)
    if baseline and external:
        raise ValueError("Pass either baseline= or external=, not both.")
    if horizon is None and holdout is None:
        raise ValueError("Pass horizon= to say how many steps ahead to forecast.")
    if results.report is None and job.future:
        raise ValueError("future= is for the report. Pass report= too.")
    times, every = items(origins), int(refit) if refit and refit.isdecimal() else refit
    design = given(models=items(models) or None, baseline=baseline, step=step, refit=every, gap=gap, history=history)
    design |= given(origins=int(times[0]) if len(times) == 1 and times[0].isdecimal() else times or None)
    frame, future, arguments = job.read(source)
    if external:
        design["baseline"] = tsf.External(read_external(source, external, frame))
    results.deliver(tsf.backtest(frame, horizon, holdout=holdout, **design, **arguments), future)


@_command("score past.csv sales.csv -t units --report check.html", "score erp sales.csv -t units -h 1 --alerts")
def score(
    past_forecasts: Annotated[str, typer.Argument(metavar="FORECASTS", help="A file of them, or a column of FILE.")],
    source: Source,
    *,
    horizon: Annotated[
        int | None, plain("STEPS", "With no origin column: the steps in each.", "--horizon", "-h")
    ] = None,
    timing: Timing,
    baseline: Baseline = None,
    results: Results,
) -> None:
    """Compare forecasts that were made earlier, by anyone, with what then happened."""
    results.check(source.file, past_forecasts)
    frame, roles = source.read()
    made = read_external(source, past_forecasts, frame)
    results.deliver(tsf.score(made, frame, baseline=baseline, horizon=horizon, **roles, **timing.arguments()))


@_command("decompose co2.csv --plot parts.png", "decompose load.csv --period 24,168 --seasons --robust")
def decompose(
    source: Source,
    timing: Timing,
    cycle: Annotated[Texts, plain("STEPS", "Its shortest and longest swing, such as 18,96, or none.")] = None,
    robust: Annotated[bool, plain(" ", "Leave outliers in the residual.", "--robust")] = False,
    log: Annotated[bool, plain(" ", "For swings that grow with the level.", "--log")] = False,
    seasons: Annotated[bool, plain(" ", "Add a column for each season.", "--seasons")] = False,
    output: Output = None,
    plot: Plot = None,
) -> None:
    """Split each series into trend, cycle, seasonal and residual parts."""
    check_destinations(source.file, output=output, plot=plot)
    band: Any = "auto" if cycle in (None, ["auto"]) else numbers(cycle, "cycle") or None
    frame, roles = source.read()
    with working("Decomposing"):
        result = tsf.decompose(frame, cycle=band, robust=robust, log=log, **roles, **timing.arguments())
        files = plot_file(plot, result.plot)
    deliver(f"Parts of {result.dataset.panel.target}", result.to_frame(seasons), result.notes, output, files)


@_command("smooth prices.csv --target Close --window 38", "smooth prices.csv -t Close --alpha 0.1 --plot ema.png")
def smooth(
    source: Source,
    window: Annotated[int | None, plain("ROWS", "A simple average of this many rows.")] = None,
    alpha: Annotated[float | None, plain("WEIGHT", "An exponential average; the newest row's weight.")] = None,
    span: Annotated[float | None, plain("ROWS", "An exponential average with alpha 2 / (span + 1).")] = None,
    output: Output = None,
    plot: Plot = None,
) -> None:
    """Add a simple or exponential moving average."""

    check_destinations(source.file, output=output, plot=plot)
    if len(setting := given(window=window, alpha=alpha, span=span)) != 1:
        raise ValueError("Pass one of window=, alpha= and span=.")
    frame, roles = source.read()
    table, notes = with_average(frame, roles, "ema" if window is None else "sma", setting)
    files = plot_file(plot, lambda: plot_average(table))
    deliver(f"Moving average of {table.columns[-2]}", table, notes, output, files)


@_command("inspect download.csv", "inspect sales.xlsx --sheet-name 2024 --id store")
def inspect(source: Source, timing: Timing, output: Output = None) -> None:
    """Show what was read: columns, frequency, span, gaps and seasons."""

    check_destinations(source.file, output=output)
    frame, roles = source.read()
    with working("Inspecting"):
        heading, table, notes = overview(frame, roles | timing.arguments())
    deliver(heading, table, notes, output, {})
