"""A fitted model in a file, in two parts: a recipe that every later release can refit, and the state that it learnt.

docs/model-files.md describes the format. The recipe's keys and tags are fixed by the format's version.
"""

import os
import warnings
from dataclasses import dataclass, fields, replace
from typing import Any

from tsforecast.data.saving.archive import Archive, ArrayWriter, FilePath, read_archive, refusing_damage, write_archive
from tsforecast.data.saving.scalars import Unsaveable
from tsforecast.data.tables.columns import Columns, DataOptions
from tsforecast.data.tables.dataset import Dataset, load
from tsforecast.evaluation.outputs import Outputs
from tsforecast.features.outliers import note_outliers
from tsforecast.models.fitted import Fitted, History, fit_history
from tsforecast.models.saving.settings import SettingsDecoder, SettingsEncoder
from tsforecast.models.saving.state import StateDecoder, StateEncoder, check_fingerprint, fingerprint
from tsforecast.models.saving.trust import Trust, Unavailable, Untrusted
from tsforecast.support.errors import DataError, quoted
from tsforecast.support.notes import Note, gathering


def save_fitted(fitted: Fitted, path: FilePath) -> None:
    """Learnt state that cannot be saved is left out with a warning, since the recipe can stand in for it."""
    arrays = ArrayWriter()
    try:
        documents = {"recipe": _Recipe.of(fitted).encoded(arrays)}
    except Unsaveable as error:
        raise ValueError(f"The model cannot be saved: its settings or data hold {error}.") from None
    encoder = StateEncoder(arrays.copy())
    lasting_notes = tuple(note for note in fitted.notes if note.code != "refitted")
    try:
        state = encoder.encode(replace(fitted, notes=lasting_notes))
    except (Unsaveable, RecursionError) as error:
        cause = error if isinstance(error, Unsaveable) else "objects that refer to each other in a circle"
        warnings.warn(f"The model will be refitted at each load, because what it learnt holds {cause}.", stacklevel=3)
    else:
        documents |= {"fingerprint": fingerprint(encoder), "state": state}
        arrays = encoder.arrays
    write_archive(path, documents, arrays)


def load_fitted(path: FilePath, trusted: Any, refit: bool) -> Fitted:
    """The learnt state if it can be used here, and otherwise a new fit from the recipe."""
    trust, archive, notes = Trust(trusted), read_archive(path), []
    if not refit:
        try:
            return _learnt(archive, trust)
        except Unavailable as reason:
            notes.append(Note("refitted", None, {"reason": str(reason)}))
    with refusing_damage(path):
        try:
            recipe = _Recipe.decoded(archive.document("recipe"), SettingsDecoder(archive.arrays(), trust))
        except Unavailable as reason:
            advice = " If you trust the file, add that to trusted=." if isinstance(reason, Untrusted) else ""
            raise DataError(f"{os.fspath(path)!r} cannot be loaded: {reason}.{advice}") from None
    fitted = recipe.refitted()
    return replace(fitted, notes=(*notes, *fitted.notes))


def _learnt(archive: Archive, trust: Trust) -> Fitted:
    try:
        check_fingerprint(archive.document("fingerprint"), trust)
        return Fitted(**vars(StateDecoder(archive.arrays(), trust).decode(archive.document("state"))))
    except Unavailable, MemoryError:
        raise
    except Exception as error:  # the checksums passed, so more likely a library has changed than the file
        raise Unavailable(f"what it had learnt cannot be read here ({quoted(error)})") from error


@dataclass(frozen=True)
class _Recipe:
    """The arguments of a fit. `history` is a long table, and `columns` gives its columns their roles."""

    model: Any
    horizon: int
    outputs: Outputs
    history: Any
    columns: Columns
    options: Any
    future: Any
    reading: dict[str, Any]

    @classmethod
    def of(cls, fitted: Fitted) -> _Recipe:
        history, dataset = fitted.history, fitted.history.dataset
        data = _records(dataset), dataset.columns, dataset.options, history.future, history.reading
        return cls(fitted.fit.model, fitted.fit.horizon, fitted.outputs, *data)

    def encoded(self, arrays: ArrayWriter) -> dict[str, Any]:
        parts = vars(self) | {"outputs": _as_dict(self.outputs), "columns": _as_dict(self.columns)}
        return {name: SettingsEncoder(arrays).encode(part) for name, part in parts.items()}

    @classmethod
    def decoded(cls, document: dict[str, Any], decoder: SettingsDecoder) -> _Recipe:
        parts = decoder.decode_all(document)
        outputs, columns = _known(Outputs, parts.pop("outputs")), _known(Columns, parts.pop("columns"))
        options = _known(DataOptions, parts.pop("options"))
        return _known(cls, parts | {"outputs": outputs, "columns": columns, "options": options})

    def refitted(self) -> Fitted:
        columns = self.columns
        roles = {role: getattr(columns, role) for role in ("time", "target", "past", "known", "static")}
        with gathering() as notes:
            dataset = load(self.history, self.options | roles | {"id": columns.ids}, self.horizon)
            note_outliers(dataset.panel)
        # New rows will come in the shape of the caller's first table, which may have been wide.
        dataset = replace(dataset, columns=replace(dataset.columns, wide=columns.wide), options=self.options)
        history = History(dataset, self.future, tuple(notes), self.reading)
        return fit_history(self.model, history, self.horizon, self.outputs)


def _records(dataset: Dataset) -> Any:
    return dataset.table if dataset.log is None else dataset.log


def _as_dict(record: Any) -> dict[str, Any]:
    return {field.name: getattr(record, field.name) for field in fields(record)}


def _known[T](kind: type[T], given: dict[str, Any]) -> T:
    """An option from a later release must not be dropped without a word."""
    if unknown := given.keys() - kind.__annotations__.keys():
        raise Unavailable(f"it uses {min(unknown)!r}, which only a newer tsforecast has")
    return kind(**given)
