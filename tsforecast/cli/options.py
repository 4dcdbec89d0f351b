"""The options that commands share. A command takes a whole group of them as one parameter."""

import csv
import re
import sys
from collections.abc import Callable
from dataclasses import dataclass, is_dataclass
from functools import partial, wraps
from inspect import Parameter, signature
from typing import Annotated, Any

import typer

import tsforecast as tsf
from tsforecast.cli.events import events_in
from tsforecast.cli.output import OPTION_NAMES, tell
lazy from tsforecast.data.reading.timeline import match_names
lazy from tsforecast.data.tables.dataset import reading_notes

Texts = list[str] | None


def option(panel: str | None) -> Callable[..., Any]:
    """Declares options under one heading of --help."""
    declare = partial(typer.Option, rich_help_panel=panel, show_default=False)
    return lambda metavar, text, *flags: declare(*flags, metavar=metavar, help=text)


plain, column, reading = option(None), option("Series"), option("Reading the file (each overrides a guess)")


def with_groups(function: Callable[..., None]) -> Callable[..., None]:
    """Show Typer the fields of each dataclass parameter as options, and gather them again for the call."""
    own, kinds = signature(function).parameters, function.__annotations__
    groups = {name: signature(kinds[name]).parameters for name in own if is_dataclass(own[name].annotation)}
    flat = [part for name, p in own.items() for part in (groups[name].values() if name in groups else [p])]
    OPTION_NAMES.update(part.name for part in flat)

    @wraps(function)
    def run(**given: Any) -> None:
        built = {name: kinds[name](**{key: given.pop(key) for key in keys}) for name, keys in groups.items()}
        function(**built, **given)

    parameters = [part.replace(kind=Parameter.KEYWORD_ONLY) for part in flat]
    vars(run)["__signature__"] = signature(function).replace(parameters=parameters)
    run.__annotations__ = {part.name: part.annotation for part in flat}
    return run


def items(texts: Texts) -> list[str]:
    """The items of a repeated or comma-separated option. Double quotes protect a comma, as in CSV."""
    return [item.strip() for row in csv.reader(texts or [], skipinitialspace=True) for item in row]


def numbers(texts: Texts, name: str) -> Any:
    """None if the option was not given, and no numbers for "none"."""
    try:
        return texts and [float(item) for item in items(texts) if item.lower() != "none"]
    except ValueError:
        raise ValueError(f"{name}= takes numbers or 'none', not {','.join(texts or [])!r}.") from None


def given(**arguments: Any) -> dict[str, Any]:
    """Without those that were left out, so that the library's own defaults hold."""
    return {name: value for name, value in arguments.items() if value is not None}


@dataclass
class Source:
    file: Annotated[str, typer.Argument(metavar="FILE", help="CSV, text, Excel or Parquet; - for standard input.")]
    target: Annotated[Texts, column("COLUMNS", "The values; several are a series each.", "--target", "-t")] = None
    id: Annotated[Texts, column("COLUMNS", "What tells stacked series apart.", "--id")] = None
    time: Annotated[Texts, column("COLUMNS", "The time, or its parts: year,month,day.", "--time")] = None
    dayfirst: Annotated[bool | None, reading(" ", "Whether 01/02/2024 is 1 February.")] = None
    date_format: Annotated[str | None, reading("CODES", "The spelling of times, such as %d/%m/%Y.")] = None
    century: Annotated[int | None, reading("YEAR", "Of the earliest two-digit year, such as 1900.")] = None
    wide: Annotated[bool, reading(" ", "Stack columns of months or times.")] = True
    decimal: Annotated[str | None, reading("MARK", "The decimal mark: . or ,")] = None
    na_values: Annotated[Texts, reading("TEXTS", "More marks of a missing value.")] = None
    keep_default_na: Annotated[bool, reading(" ", "Take - or -999 as missing.")] = True
    text: Annotated[Texts, reading("COLUMNS", "Keep these as text.")] = None
    sep: Annotated[str | None, reading("CHAR", "The separator; \\t for a tab.")] = None
    skiprows: Annotated[int | None, reading("N", "Rows above the header.")] = None
    skipfooter: Annotated[int | None, reading("N", "Filled rows to drop at the end.")] = None
    names: Annotated[Texts, reading("TEXTS", "The column names.")] = None
    sheet_name: Annotated[str | None, reading("SHEET", "By name, or by position from 0.")] = None
    encoding: Annotated[str | None, reading("NAME", "Such as cp1251.")] = None

    def read(self, **covariates: Texts) -> tuple[Any, dict[str, Any]]:
        """The table, and its columns in each role."""

        if self.decimal is None and any(re.fullmatch(r"-?\d+,\d+", text) for text in self.na_values or []):
            raise ValueError("na_values= could be one number or two. Repeat the option, or pass decimal= too.")
        overrides = {name: value for name, value in vars(self).items() if name not in ("file", "target", "id")}
        overrides["names"] = items(self.names)
        overrides["na_values"] = self.na_values if self.decimal == "," else items(self.na_values)
        frame = self._table(self.file, overrides)
        roles = given(target=self.target, id=self.id, **covariates)
        roles = {role: match_names(names, frame, role) for role, names in roles.items()}
        return frame, {"time": frame.columns[0]} | roles

    def _table(self, file: str, overrides: dict[str, Any]) -> Any:
        if file == "-" and sys.stdin.isatty():
            raise ValueError("'-' reads standard input, but nothing is piped in. Name a file.")
        return tsf.read(sys.stdin.buffer if file == "-" else file, **given(**overrides))

    def read_future(self, file: str, time: str) -> Any:
        frame = self.read_other(file, "future")
        return frame if time in frame else frame.rename(columns={frame.columns[0]: time})

    def read_other(self, file: str, option: str) -> Any:
        """A second file, whose layout is its own but whose dates and numbers are spelled like the first's."""
        try:
            frame = self._table(file, {name: getattr(self, name) for name in ("dayfirst", "date_format", "decimal")})
        except tsf.DataError as error:
            raise tsf.DataError(f"In {option}={file!r}: {error}") from None
        tell(*(f"Note on {option}={file!r}: {note}" for note in self.notes_on(frame)))
        return frame

    def notes_on(self, frame: Any) -> list[str]:
        """What the reader said of a second file, whose id columns are named as in the first."""
        ids = {name.casefold() for name in items(self.id)}
        return reading_notes(frame, [name for name in frame if str(name).casefold() in ids])


@dataclass
class Timing:
    freq: Annotated[str | None, column("CODE", "The step, such as D, B, h or MS. Inferred.")] = None
    period: Annotated[Texts, column("STEPS", "Season lengths, such as 24,168; 1 for none. Inferred.")] = None
    calendar: Annotated[str | None, column("CODE", "Holidays of a country or exchange: US, NYSE.")] = None
    aggregate: Annotated[str | None, column("HOW", "For a log: sum, mean, last or count in each --freq.")] = None
    absent: Annotated[str | None, column("missing|zero", "What a time with no row means. Inferred.")] = None
    ignore: Annotated[Texts, column("PERIODS", "Leave out 2020-03..2021-06, or where a column is true.")] = None

    def arguments(self) -> dict[str, Any]:
        steps = given(freq=self.freq, period=numbers(self.period, "period"), calendar=self.calendar)
        return steps | given(aggregate=self.aggregate, absent=self.absent, ignore=_ignored(self.ignore))


@dataclass
class Forecasting(Timing):
    past: Annotated[Texts, column("COLUMNS", "Covariates seen only up to the origin.")] = None
    known: Annotated[Texts, column("COLUMNS", "Covariates known in advance.")] = None
    static: Annotated[Texts, column("COLUMNS", "Covariates constant in each series.")] = None
    future: Annotated[str | None, column("FILE", "The coming values of the --known columns.")] = None
    events: Annotated[str | None, column("FILE", "Dates and names of special days; also before, after.")] = None
    start: Annotated[str | None, column("shared|own", "Forecast all series for the same times, or not.")] = None
    levels: Annotated[Texts, plain("PERCENTS", "Interval coverages, or none. By default 80,95.")] = None
    quantiles: Annotated[Texts, plain("SHARES", "Add quantiles, such as 0.1,0.5,0.9.")] = None
    floor: Annotated[str, plain("NUMBER", "The lowest forecast, or none. By default 0 if no value is less.")] = "auto"
    ceiling: Annotated[str, plain("NUMBER", "The highest forecast, or none. By default 1 or 100 for a share.")] = "auto"
    point: Annotated[str | None, plain("mean|median", "What to forecast. Means add up; medians do not.")] = None
    hierarchy: Annotated[Texts, column("COLUMNS", "Add totals that keep these ids, or all; repeat for each level.")] = (
        None
    )

    def read(self, source: Source) -> tuple[Any, Any, dict[str, Any]]:
        """The data, the future table, and the arguments that `forecast` and `backtest` share."""
        bounds = {"floor": _bound(self.floor, "floor"), "ceiling": _bound(self.ceiling, "ceiling")}
        shares = given(levels=numbers(self.levels, "levels"), quantiles=numbers(self.quantiles, "quantiles"))
        arguments = self.arguments() | shares | bounds | given(point=self.point, start=self.start)
        if self.hierarchy:
            arguments["hierarchy"] = [[] if level in ("all", "(all)") else items([level]) for level in self.hierarchy]
        if self.events:
            arguments["events"] = events_in(source.read_other(self.events, "events"), self.events)
        frame, roles = source.read(past=self.past, known=self.known, static=self.static)
        return frame, source.read_future(self.future, roles["time"]) if self.future else None, roles | arguments


Output = Annotated[str | None, plain("FILE", "Save the table as CSV, .xlsx or .parquet.", "--output", "-o")]
Plot = Annotated[str | None, plain("FILE", "Save a chart as .png, .svg or .pdf.")]


def _ignored(texts: Texts) -> Any:
    """A column's name or one time, else a list of times and of pairs that are written FIRST..LAST."""
    listed = items(texts)
    if len(listed) == 1 and ".." not in listed[0]:
        return listed[0]
    return [tuple(end or None for end in item.split("..")) if ".." in item else item for item in listed] or None


def _bound(text: str, name: str) -> Any:
    """A floor or ceiling: "auto", a number or None. Anything else is left for `forecast` to refuse."""
    if text == "auto":
        return text
    values = numbers([text], name) or [None]
    return values[0] if len(values) == 1 else text
