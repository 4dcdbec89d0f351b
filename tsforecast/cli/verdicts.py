"""What the `backtest` and `score` commands share: the options for their results, and how these are delivered."""

import os
from dataclasses import dataclass
from typing import Annotated, Any

import tsforecast as tsf
from tsforecast.cli.options import Output, Plot, Source, given, plain
from tsforecast.cli.output import check_destinations, deliver, plot_file, table_file, tell
from tsforecast.support.progress import working


@dataclass
class Results:
    by: Annotated[str | None, plain("PART", "step, series, origin, level, month, weekday, hour or a column.")] = None
    alerts: Annotated[bool, plain(" ", "List the series whose recent forecasts went wrong.", "--alerts")] = False
    best_by_series: Annotated[bool, plain(" ", "List each series' best model.", "--best-by-series")] = False
    output: Output = None
    forecasts: Annotated[str | None, plain("FILE", "Save every forecast beside its actual value.")] = None
    report: Annotated[str | None, plain("FILE", "Save an HTML report.")] = None
    title: Annotated[str | None, plain("TEXT", "The report's title.")] = None
    plot: Plot = None

    def check(self, *inputs: str | None) -> None:
        check_destinations(*inputs, output=self.output, forecasts=self.forecasts, report=self.report, plot=self.plot)
        if self.title and self.report is None:
            raise ValueError("title= is for the report. Pass report= too.")
        if sum([self.by is not None, self.alerts, self.best_by_series]) > 1:
            raise ValueError("Pass only one of by=, alerts= and best_by_series=.")

    def deliver(self, result: Any, future: Any = None) -> None:
        with working("Scoring"):
            (verdict, table), files = self._answer(result), plot_file(self.plot, result.plot)
            if self.forecasts:
                files[self.forecasts] = table_file(self.forecasts, result.to_frame())
            if self.report:
                result.to_html(self.report, title=self.title, future=future)
        deliver(verdict, table, result.notes, self.output, files)
        if self.report:
            tell(f"Wrote {self.report!r}.")

    def _answer(self, result: Any) -> tuple[str, Any]:
        if self.best_by_series:
            selection = result.best_by_series()
            return selection.verdict(), selection.to_frame()
        if self.alerts:
            return result.verdict(), result.alerts()
        scores = result.scores(self.by)
        first = scores.filter(regex="^(mase|mae|rmse|coverage_.*)$")  # What a narrow terminal should still show.
        return result.verdict(), scores[[*first, *scores.columns.drop(first.columns)]].reset_index()


def read_external(source: Source, name: str, frame: Any) -> Any:
    """Forecasts made elsewhere: the name of a column of the data, or else the table in that file."""
    if not os.path.exists(name) and name.casefold() in {str(column).casefold() for column in frame}:
        return name
    spelling = given(dayfirst=source.dayfirst, date_format=source.date_format, decimal=source.decimal)
    try:  # Its origins are dates too, so name the time column if it is called as in the data.
        table = tsf.read(name, time=str(frame.columns[0]), **spelling)
    except tsf.DataError:
        table = tsf.read(name, **spelling)
    tell(*(f"Note on {name!r}: {note}" for note in source.notes_on(table)))
    return table
