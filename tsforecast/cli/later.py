"""The files that follow a saved model's first. A week's few rows may not show what the whole history did."""

from dataclasses import dataclass, replace
from typing import Annotated, Any, ClassVar

import typer
lazy from pandas.api.types import infer_dtype

from tsforecast.cli.options import Source
from tsforecast.cli.output import tell

# How cells are spelled. Where the table lies, and the century of its first year, belong to one file alone.
_REMEMBERED = "time", "dayfirst", "date_format", "wide", "decimal", "na_values", "keep_default_na", "encoding"
_DAYFIRST = frozendict({"day first": True, "month first": False})


@dataclass
class LaterRows(Source):
    file: Annotated[str, typer.Argument(metavar="FILE", help="New rows, corrections or the whole history.")] = ""
    target: ClassVar[None] = None  # type: ignore[misc]
    id: ClassVar[None] = None  # type: ignore[misc]

    def add_to(self, model: Any, future: str | None) -> None:
        """Update the model with this file and `future`, which are read as its first file was."""
        history = model.fitted_.history
        time, overridden = history.dataset.columns.time, _spelling(self)
        if "dayfirst" in overridden or "date_format" in overridden:
            overridden = {"dayfirst": None, "date_format": None} | overridden
        remembered = (history.reading.keys() & _REMEMBERED) - overridden.keys()
        source = replace(self, **{name: history.reading[name] for name in remembered})
        if future:
            _change_history(model, future=source.read_future(future, time))
        if self.file:
            frame, _ = replace(source, text=[*(self.text or ()), *_text_columns(history.dataset)]).read()
            model.update(frame if time in frame else frame.rename(columns={frame.columns[0]: time}))
            remember_spelling(model, source, frame)


def remember_spelling(model: Any, source: Source, frame: Any) -> None:
    """Keep in the model what the options said of a file's spelling, and what the reader inferred."""
    inferred: dict[str, Any] = {}
    for note in frame.attrs["notes"]:
        if note.code == "date_order" and note.figures["order"] in _DAYFIRST:
            inferred["dayfirst"] = _DAYFIRST[note.figures["order"]]
        elif note.code == "decimal_comma":
            inferred["decimal"] = ","
        elif note.code == "time_from_parts":
            inferred["time"] = list(note.figures["columns"])
        elif note.code in ("time_column_chosen", "time_from_numbers"):
            inferred["time"] = [note.figures["column"]]
    _change_history(model, reading=inferred | _spelling(source))


def save_model(model: Any, path: str) -> None:
    model.save(path)
    tell(f"Wrote {path!r}.")


def _spelling(source: Source) -> dict[str, Any]:
    """The options that were given."""
    return {name: value for name in _REMEMBERED if (value := getattr(source, name)) != getattr(Source, name)}


def _text_columns(dataset: Any) -> list[str]:
    """The store "12" must not turn into a number in a week without the store "007"."""
    columns = dataset.columns
    ids = columns.ids[:-1] if columns.wide else columns.ids  # the last id of a wide table holds its column names
    labels = {name: dataset.ids[name] for name in ids} | dataset.categories
    return [name for name, known in labels.items() if known is not None and infer_dtype(list(known)) == "string"]


def _change_history(model: Any, **changes: Any) -> None:
    model.fitted_ = replace(model.fitted_, history=replace(model.fitted_.history, **changes))
