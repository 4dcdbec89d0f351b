"""The results that only the command has: a table's overview, and a moving average beside its series."""

from typing import Any

import pandas as pd

import tsforecast as tsf
from tsforecast.data.tables.columns import resolve
from tsforecast.data.tables.dataset import load, reading_notes
from tsforecast.data.tables.rows import labels_of
from tsforecast.features.seasons import confirmed_periods
from tsforecast.plots.forecast import plot_each, plot_forecasts
from tsforecast.support.errors import DataError, count
from tsforecast.support.names import unused
from tsforecast.support.notes import Note, gathering
from tsforecast.time.axis import spell

_MOST_EXAMINED = 20


def overview(frame: pd.DataFrame, options: Any) -> tuple[str, pd.DataFrame, list[str]]:
    """A heading, a row for each column, and notes. What would stop a forecast is only a note here."""
    time, notes = options["time"], reading_notes(frame, options.get("id", []))
    rows = {name: _describe(column) for name, column in frame.items()}
    numeric = [name for name in frame.select_dtypes("number") if name not in (time, *options.get("id", []))]
    heading = f"{count(len(frame), 'row')} from {rows[time]['min']} to {rows[time]['max']}"
    targets, layout = options.get("target") or numeric[:_MOST_EXAMINED], ""
    for name in targets:
        try:
            with gathering() as remarks:
                panel = load(frame, options | {"target": name}).panel
        except DataError as error:
            notes.append(Note("not_forecastable", None, {"error": str(error)}))
            continue
        notes += [remark for remark in remarks if remark.code not in ("gaps", "step")]
        cycles = panel.axis.cycles
        seasons = " ".join(f"{cycles.get(period, 'steps')}:{period:g}" for period in confirmed_periods(panel))
        rows[name] |= {"gaps": int((panel.lengths - panel.observations).sum()), "seasons": seasons or "none"}
        rows[name] |= {"series": len(panel), "step": panel.axis.frequency}
        layout = layout or f": {count(len(panel), 'series')}, with a step of {panel.axis.frequency}"
    if "target" not in options and len(numeric) > len(targets):
        notes.append(Note("columns_not_examined", None, {"columns": len(targets)}))
    table = pd.DataFrame(rows.values()).convert_dtypes()
    return f"{heading}{layout}.", table, list(dict.fromkeys(notes))


def _describe(column: pd.Series) -> dict[str, Any]:
    kind = {"M": "time", "f": "number", "i": "number", "u": "number", "b": "yes/no"}.get(column.dtype.kind, "text")
    write = spell if kind == "time" else "{:.10g}".format
    ends = [write(column.min()), write(column.max())] if kind in ("time", "number") and column.count() else ["", ""]
    return {"column": column.name, "type": kind, "missing": column.isna().sum(), "min": ends[0], "max": ends[1]}


def with_average(frame: pd.DataFrame, roles: Any, name: str, setting: dict[str, Any]) -> tuple[pd.DataFrame, list[str]]:
    """The ids, the time, the target and its "sma" or "ema", with notes."""
    with gathering() as notes:
        table, columns = resolve(frame, roles)
    table = table[columns.used].reset_index(drop=True)
    average = getattr(tsf, name)(table, **setting, time=columns.time, target=columns.target, id=columns.ids)
    return table.assign(**{unused(name, table): average}), [*reading_notes(frame, columns.ids), *notes]


def plot_average(table: pd.DataFrame) -> Any:
    *ids, time, target, average = table.columns
    labels = labels_of(table[ids].drop_duplicates())
    numbers = table.groupby(ids or (lambda _: 0), sort=False, observed=True).ngroup()

    def draw(position: int, ax: Any) -> None:
        series = table[numbers == position].set_index(time)
        plot_forecasts(series[target].astype(float), [series[average].to_frame("forecast")], average, ax)

    return plot_each(labels, None, draw, None)
