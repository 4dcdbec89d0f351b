"""Give each column of cells its type: numbers, true and false, or text."""

import contextlib
import re
from collections import Counter, defaultdict
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
import pyarrow as pa
lazy import pyarrow.compute as pc

from tsforecast.data.reading.bulk import plain_columns
from tsforecast.data.reading.grid import Grid
from tsforecast.data.reading.limits import MANY_COLUMNS
from tsforecast.data.reading.numbers import (
    AMBIGUOUS,
    MISSING,
    SCALES,
    NumberSpelling,
    missing_codes,
    proven_marks,
    spelled_number,
)
from tsforecast.support.arrays import spread
from tsforecast.support.errors import DataError, quoted
from tsforecast.support.notes import note
from tsforecast.support.text import sample

_UNIT_SHARE = 0.8  # of the cells must end in a unit; the rest may be missing marks
_EXACT_DIGITS = 15  # a float holds whole numbers of this length exactly
_TRIAL_CELLS = 100  # a cast that fails is slow, so a few cells are tried first
# The rows of a wide table, and the most cells with a point or comma among them, that show its decimal mark.
_MARK_ROWS, _MARK_CELLS = 20, 1000


def typed_columns(
    table: Grid, texts: list[str], sep: str, has_dotted_dates: bool, spelling: NumberSpelling
) -> pd.DataFrame:
    """The table with typed columns. Those in `texts` stay text."""
    is_continental = sep == ";" or has_dotted_dates
    implied_mark = "." if sep == "," and not is_continental else None
    parser = _Parser(spelling, spelling.decimal or _proven_mark(table) or implied_mark, is_continental)
    blocks: list[pd.DataFrame] = []
    others = table
    if len(table.names) > MANY_COLUMNS:
        blocks, marks_found = plain_columns(table.drop(texts), parser.mark, spelling)
        others = table.drop(name for block in blocks for name in block.columns.tolist())
        for name, marks in marks_found.items():
            parser.findings["missing_marks", marks].append(name)
    columns = {name: (_as_text if name in texts else parser.parse)(others[name]).array for name in others.names}
    parser.note_findings()
    if parser.mark == "," and spelling.decimal is None:
        note("decimal_comma")
    frame = pd.DataFrame(columns, index=pd.RangeIndex(len(table)), copy=False)
    if not blocks:
        return frame
    frame = pd.concat([*blocks, frame] if columns else blocks, axis=1).copy()  # The copy joins blocks of one type.
    return frame.take(frame.columns.get_indexer(table.names), axis=1)


def _proven_mark(table: Grid) -> str | None:
    """The decimal mark that most numbers prove, as 0,5 and 1,234.5 do."""
    if len(table.names) <= MANY_COLUMNS:
        cells = [cell for name in table.names for cell in sample(table[name])]
    else:
        rows = table.take_rows(spread(len(table), _MARK_ROWS)).flat()
        marked = rows.filter(pc.match_substring_regex(rows, "[.,]"))
        cells = marked.take(spread(len(marked), _MARK_CELLS)).to_pylist()
    marks = proven_marks(map(spelled_number, cells))
    return marks.most_common(1)[0][0] if marks else None


@dataclass
class _Parser:
    """Types the columns of one table.

    mark: the table's decimal mark, if anything shows it.
    is_continental: whether a point may well separate thousands.
    findings: for a note's code and the texts that it quotes, the columns in which it holds.
    strays: for each column with text among its numbers, its name, the rows with text, and the first text and its row.
    """

    spelling: NumberSpelling
    mark: str | None
    is_continental: bool
    findings: defaultdict[tuple[str, tuple[str, ...]], list[str]] = field(default_factory=lambda: defaultdict(list))
    strays: list[tuple[str, int, str, int]] = field(default_factory=list)

    def note_findings(self) -> None:
        """A note for each finding, however many columns share it."""
        for (code, texts), columns in self.findings.items():
            note(code, columns=columns, texts=texts)
        if self.strays:
            note("text_among_numbers", strays=self.strays)

    def parse(self, column: pd.Series) -> pd.Series:
        """Numbers if most cells are numbers, otherwise text. Stray texts stay among the numbers, as objects."""
        if self.spelling.na_values:
            column = column.mask(column.isin(self.spelling.na_values), "")
        seen = sample(column)
        if (truths := _as_truths(column, seen)) is not None:
            return truths
        if unit := _unit(column, seen):
            self._found("unit_dropped", column, unit.strip())
            column = column.str.removesuffix(unit)
            seen = sample(column)
        if _are_labels(seen):
            return _as_text(column)
        values = _plain_numbers(column, self.mark)
        if not any("." in cell for cell in seen) and _holds_ids(column, values):
            return _as_text(column)
        if values is not None:
            return self._without_codes(values, column)
        if (spelled := self._spelled_numbers(column)) is None:
            return _as_text(column)
        values, is_stray = spelled
        numbers = self._without_codes(values, column)
        if not is_stray.any():
            return numbers
        strays = column[is_stray]
        self.strays.append((str(column.name), len(strays), strays.iloc[0], int(strays.index.min())))
        if _are_whole(numbers.dropna().to_numpy()):  # They may be ids, and the store 2 is not called 2.0.
            numbers = numbers.astype("Int64").astype(object).mask(numbers.isna(), np.nan)
        return numbers.astype(object).mask(is_stray, column.to_numpy(dtype=object))

    def _found(self, code: str, column: pd.Series, *texts: str) -> None:
        self.findings[code, texts].append(str(column.name))

    def _without_codes(self, values: np.ndarray, column: pd.Series) -> pd.Series:
        codes = self.spelling.given_codes
        if self.spelling.keep_default_na and (found := missing_codes(values)):
            self._found("missing_codes", column, *map(str, found))
            codes += found
        numbers = pd.Series(values, column.index, copy=False)
        return numbers.mask(numbers.isin(codes)) if codes else numbers

    def _spelled_numbers(self, column: pd.Series) -> tuple[np.ndarray, np.ndarray] | None:
        """Values, and which cells are stray text, from a look at each distinct cell. None if most are."""
        codes, distinct = pd.factorize(column)
        texts = distinct.tolist()
        numbers = [spelled_number(text) for text in texts]
        proven, mark = proven_marks(numbers), self.mark
        if proven:
            mark = self.spelling.decimal or (next(iter(proven)) if len(proven) == 1 else None)
        units = Counter(number.unit for number in numbers if number and number.unit)
        unit = max(units, key=units.__getitem__, default="")
        nears_a_thousand = any(re.fullmatch(r"-?\d{3}", text) for text in texts)  # 998, 999, 1.000
        may_group = proven or self.is_continental or nears_a_thousand

        values, missing, ambiguous = np.full(len(texts), np.nan), [], ""
        is_stray = np.zeros(len(texts), dtype=bool)
        for place, (text, number) in enumerate(zip(texts, numbers, strict=True)):
            if number and number.unit in ("", unit):
                if number.is_ambiguous and mark is None and (may_group or "," in text):
                    ambiguous = text
                values[place] = number.values.get(mark or ".", next(iter(number.values.values())))
            elif self.spelling.keep_default_na and MISSING.fullmatch(text):
                missing.append(text)
            else:
                is_stray[place] = bool(text)
        values, is_stray = values[codes], is_stray[codes]
        are_codes = not any(numbers) and any(text.isalpha() and len(text) <= 2 for text in texts)  # NA is Namibia too.
        if are_codes or is_stray.sum() > np.isfinite(values).sum():
            return None
        if ambiguous:
            raise DataError(
                f"Row {column.index[column == ambiguous][0]}: {quoted(ambiguous)} in {quoted(column.name)} could have "
                "a decimal mark or a thousands separator. Pass decimal='.' or decimal=','."
            )
        if missing:
            self._found("missing_marks", column, *sorted(missing))
        if scaled := [text for text in texts if text.endswith(tuple(SCALES)) and spelled_number(text)]:
            self._found("numbers_scaled", column, scaled[0])
        if unit:
            self._found("sign_dropped", column, unit)
        is_mark_assumed = mark == "." and not (self.spelling.decimal or proven)
        if is_mark_assumed and any("," in text and AMBIGUOUS.search(text) for text in texts):
            self._found("comma_groups_digits", column)
        return values.astype(np.int64) if _are_whole(values) else values, is_stray


def _are_whole(values: np.ndarray) -> bool:
    return bool((np.abs(values) < 2**53).all() and (values == np.round(values)).all())


def _as_truths(column: pd.Series, seen: list[str]) -> pd.Series | None:
    """True and false in any letter case, with empty cells missing. None if there is anything else."""
    if not seen or not {cell.lower() for cell in seen} <= {"true", "false"}:
        return None
    lower = column.str.lower()
    if not lower.isin(["true", "false", ""]).all():
        return None
    is_empty = (lower == "").to_numpy(dtype=bool)
    truths = (lower == "true").astype(bool)
    return truths.astype("boolean").mask(is_empty) if is_empty.any() else truths


def _unit(column: pd.Series, seen: list[str]) -> str | None:
    """The blank and the word that end nearly every cell, unless they are a currency or a scale."""
    suffixes = Counter(match[1] for cell in seen if (match := re.fullmatch(r"[-\d.,]+( [^\d\s]{1,5})", cell)))
    for suffix, times in suffixes.most_common(1):
        is_kelvin_or_tonnes = suffix in (" K", " T") and not column.str.contains(rf"\d$| [^{suffix}]").any()
        if times > _UNIT_SHARE * len(seen) and (is_kelvin_or_tonnes or not spelled_number("1" + suffix)):
            return suffix
    return None


def _are_labels(seen: list[str]) -> bool:
    if not any(map(spelled_number, seen)):
        return not all(map(MISSING.fullmatch, seen))
    # Beside 1Y, 3M is a label too.
    return all(re.fullmatch(r"\d+[A-Za-z]", cell) for cell in seen) and not all(map(spelled_number, seen))


def _as_text(column: pd.Series) -> pd.Series:
    return _without_blanks(column).to_pandas().set_axis(column.index)


def _plain_numbers(column: pd.Series, mark: str | None) -> np.ndarray | None:
    """The whole column in one cast, where nothing in it needs judgement."""
    if mark != "." and column.str.contains(".", regex=False).any():
        return None
    if mark == ",":
        column = column.str.replace(",", ".", regex=False)
    cells = _without_blanks(column)
    for number_type in (pa.int64(), pa.float64()):
        with contextlib.suppress(pa.ArrowInvalid):
            cells[:_TRIAL_CELLS].cast(pa.float64())  # As an integer, the label 0x10 would pass for 16.
            cells[:_TRIAL_CELLS].cast(number_type)
            return cells.cast(number_type).to_numpy(zero_copy_only=False)
    return None


def _without_blanks(column: pd.Series) -> pa.ChunkedArray:
    is_blank = column == ""
    return pa.array(column.mask(is_blank) if is_blank.any() else column)


def _holds_ids(column: pd.Series, values: np.ndarray | None) -> bool:
    """Whole numbers with leading zeros, or too long to store exactly, are labels."""
    suspect = column.str.startswith("0")
    if values is None or values.dtype.kind != "i":
        suspect |= column.str.len() > _EXACT_DIGITS
    return column[suspect].str.fullmatch(r"\d\d+").any() and not column.str.contains(r"^-\d|\d[.,]\d").any()
