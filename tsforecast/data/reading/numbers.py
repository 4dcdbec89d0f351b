"""Numbers as people and publishers spell them, and the marks that stand for a missing one."""

import contextlib
import re
from collections import Counter
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from tsforecast.data.reading.job import Job, quoted, sample
from tsforecast.support.errors import DataError, count, listing

MISSING = re.compile(
    r"[$€£]? *[-–—.…*:?/_]+(?: €)?|n[./]?[ad]\.?|n/e|nan|null|none|missing|<na>|x|mm?|k\.a\.|#n/?[av]|#[a-z/0]+[!?]",
    re.IGNORECASE,
)
AMBIGUOUS = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")
_UNIT = r"(?:[A-Z]{0,2}\$|[€£¥₹₩₽₺%]|USD|EUR|GBP|CHF|JPY|kr\.?|zł|°[CF]?)"
_SCALES = {"k": 3, "K": 3, "M": 6, "Mio.": 6, "B": 9, "bn": 9, "Mrd.": 9, "T": 12}
_NUMBER = re.compile(
    rf"(?P<sign>[-+(]?) ?(?P<before>{_UNIT})? ?(?P<inner>[-(]?)(?P<digits>[.,]?[0-9](?:[0-9.,' ]*[0-9])?\.?)"
    rf"(?:[eE](?P<power>[-+]?[0-9]{{1,3}}))? ?(?P<scale>{'|'.join(map(re.escape, _SCALES))})?"
    rf" ?(?P<after>{_UNIT})?(?P<close>[-)]?)"
)
# Groups of three digits, or of two as in India, before each decimal mark.
_DIGITS = {
    mark: re.compile(rf"(?:\d*|[1-9]\d{{0,2}}([{group}' ])(?:\d{{2,3}}\1)*\d{{3}})(?:[{mark}]\d*)?")
    for mark, group in (".,", ",.")
}
_PLAIN = str.maketrans("０１２３４５６７８９．，－−–\xa0\u202f\u2009’", "0123456789.,---   '")
_CODES = [code for nines in (99, 999, 9999) for code in (-nines, float(f"-{nines}.9"), float(f"-{nines}.99"))]
_CODES += [-99999, -999999, 999.9, 9999, 9999.9, 99999]


class Spelled(NamedTuple):
    """A number's value under each decimal mark that its digits allow, and its currency or other sign."""

    values: dict[str, float]
    unit: str

    @property
    def is_ambiguous(self) -> bool:
        return len(set(self.values.values())) > 1


def spelled_number(text: str) -> Spelled | None:
    match = _NUMBER.fullmatch(text.translate(_PLAIN)) if len(text) < 100 else None
    if not match or (signs := match["sign"] + match["inner"] + match["close"]) not in ("", "+", "-", "()"):
        return None
    power = int(match["power"] or 0) + _SCALES.get(match["scale"], 0)
    values = {}
    for mark, pattern in _DIGITS.items():
        if (grouped := pattern.fullmatch(match["digits"])) and not (grouped[1] and match["power"]):
            digits = match["digits"].replace(grouped[1] or " ", "").replace(mark, ".")
            values[mark] = float(f"{digits}e{power}") * (-1 if signs in ("-", "()") else 1)
    return Spelled(values, match["before"] or match["after"] or "") if values else None


def _proven_marks(numbers: list[Spelled | None]) -> Counter[str]:
    return Counter(next(iter(number.values)) for number in numbers if number and len(number.values) == 1)


def parse_table(table: pd.DataFrame, texts: list[str], sep: str, dotted_dates: bool, job: Job) -> pd.DataFrame:
    """Give each column its type. The decimal mark is the one that the numbers prove, or that the separator implies."""
    marks = _proven_marks([spelled_number(cell) for _, column in table.items() for cell in sample(column)])
    continental = sep == ";" or dotted_dates  # Where a point may well separate thousands.
    mark = job.decimal or (marks.most_common(1)[0][0] if marks else "." if sep == "," and not continental else None)
    columns = {
        name: (_as_text(column) if name in texts else _parse_column(column, mark, continental, job)).array
        for name, column in table.items()
    }
    return pd.DataFrame(columns, index=pd.RangeIndex(len(table)), copy=False)


def _parse_column(column: pd.Series, mark: str | None, continental: bool, job: Job) -> pd.Series:
    """Numbers if most cells are numbers, otherwise text. Stray texts stay among the numbers, as objects."""
    name = quoted(column.name)
    if job.na_values:
        column = column.mask(column.isin(job.na_values), "")
    seen = sample(column)
    if seen and {cell.lower() for cell in seen} <= {"true", "false"}:
        lower = column.str.lower()
        if lower.isin(["true", "false"]).all():
            return (lower == "true").astype(bool)
    suffixes = Counter(match[1] for cell in seen if (match := re.fullmatch(r"[-\d.,]+( [^\d\s]{1,5})", cell)))
    for suffix, times in suffixes.items():
        is_kelvin_or_tonnes = suffix in (" K", " T") and not column.str.contains(rf"\d$| [^{suffix}]").any()
        if times > 0.8 * len(seen) and (is_kelvin_or_tonnes or not spelled_number("1" + suffix)):
            job.remark(name, f"dropped the unit {quoted(suffix.strip())}.")
            column = column.str.removesuffix(suffix)
            seen = sample(column)
    if not any(map(spelled_number, seen)) and not all(map(MISSING.fullmatch, seen)):
        return _as_text(column)
    if all(re.fullmatch(r"\d+[A-Za-z]", cell) for cell in seen) and not all(map(spelled_number, seen)):
        return _as_text(column)  # Beside 1Y, 3M is a label too.

    values = _plain_numbers(column, mark)
    if not any("." in cell for cell in seen) and _holds_ids(column, values):
        return _as_text(column)
    strays = column.iloc[:0]
    if values is None:
        if (spelled := _spelled_numbers(column, mark, continental, job)) is None:
            return _as_text(column)
        values, strays = spelled

    codes = [number.values.get(job.decimal or ".") for text in job.na_values if (number := spelled_number(text))]
    if job.keep_default_na and (found := missing_codes(values)):
        job.remark(name, f"took the code {listing(found)} as missing; keep_default_na=False keeps it.")
        codes += found
    result = pd.Series(values, column.index, copy=False)
    if codes:
        result = result.mask(result.isin(codes))
    if len(strays):
        job.notes.append(
            f"{name} has text among its numbers in {count(len(strays), 'row')}, first {quoted(strays.iloc[0])} in row "
            f"{strays.index.min()}. Correct it, or pass it to na_values= to take it as missing."
        )
        result = result.astype(object).mask(result.isna() & column.isin(strays), column.astype(object))
    return result


def _as_text(column: pd.Series) -> pd.Series:
    """The installed pandas' usual text type, with empty cells missing."""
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
            cells[:100].cast(pa.float64())  # As an integer, the label 0x10 would pass for 16.
            cells[:100].cast(number_type)  # A cast that fails is slow, so try a little first.
            return cells.cast(number_type).to_numpy(zero_copy_only=False)
    return None


def _without_blanks(column: pd.Series) -> pa.ChunkedArray:
    is_blank = column == ""
    return pa.array(column.mask(is_blank) if is_blank.any() else column)


def _holds_ids(column: pd.Series, values: np.ndarray | None) -> bool:
    """Whole numbers with leading zeros, or too long to store exactly, are labels."""
    suspect = column.str.startswith("0")
    if values is None or values.dtype.kind != "i":
        suspect |= column.str.len() > 15
    return column[suspect].str.fullmatch(r"\d\d+").any() and not column.str.contains(r"^-\d|\d[.,]\d").any()


def _spelled_numbers(
    column: pd.Series, mark: str | None, continental: bool, job: Job
) -> tuple[np.ndarray, pd.Series] | None:
    """Values and stray texts, from a look at each distinct cell. None if the strays are the majority."""
    name = quoted(column.name)
    codes, distinct = pd.factorize(column)
    texts = distinct.tolist()
    numbers = [spelled_number(text) for text in texts]
    proven = _proven_marks(numbers)
    if proven:
        mark = job.decimal or (next(iter(proven)) if len(proven) == 1 else None)
    units = Counter(number.unit for number in numbers if number and number.unit)
    unit = max(units, key=units.__getitem__, default="")
    may_group = proven or continental or any(re.fullmatch(r"-?\d{3}", text) for text in texts)  # 998, 999, 1.000

    values, marks, doubtful = np.full(len(texts), np.nan), [], ""
    is_stray = np.zeros(len(texts), dtype=bool)
    for place, (text, number) in enumerate(zip(texts, numbers, strict=True)):
        if number and number.unit in ("", unit):
            if number.is_ambiguous and mark is None and (may_group or "," in text):
                doubtful = text
            values[place] = number.values.get(mark or ".", next(iter(number.values.values())))
        elif job.keep_default_na and MISSING.fullmatch(text):
            marks.append(quoted(text))
        else:
            is_stray[place] = bool(text)
    values, is_stray = values[codes], is_stray[codes]
    are_codes = not any(numbers) and any(text.isalpha() and len(text) <= 2 for text in texts)  # NA is Namibia too.
    if are_codes or is_stray.sum() > np.isfinite(values).sum():
        return None
    if doubtful:
        raise DataError(
            f"Row {column.index[column == doubtful][0]}: {quoted(doubtful)} in {name} could have a decimal mark or a "
            "thousands separator. Pass decimal='.' or decimal=','."
        )
    if marks:
        job.remark(name, f"took {listing(sorted(marks))} as missing.")
    if scaled := [text for text in texts if text.endswith(tuple(_SCALES)) and spelled_number(text)]:
        job.remark(name, f"multiplied out numbers such as {quoted(scaled[0])}; text= keeps them as labels.")
    if unit:
        job.remark(name, f"dropped the sign {quoted(unit)} and kept the numbers as written.")
    if mark == "." and not (job.decimal or proven) and any("," in text and AMBIGUOUS.search(text) for text in texts):
        job.remark(name, "took the comma as a thousands separator; decimal=',' makes it the decimal mark.")
    is_whole = (np.abs(values) < 2**53).all() and (values == np.round(values)).all()
    return values.astype(np.int64) if is_whole else values, column[is_stray]


def missing_codes(values: np.ndarray) -> list[float]:
    """Runs of nines that lie plainly outside the column's real values."""
    if not np.isin(values[(values <= -99) | (values >= 999.9)], _CODES).any():
        return []
    is_code = np.isin(values, _CODES)
    real = values[~is_code & np.isfinite(values)]
    low, high = (float(real.min()), float(real.max())) if len(real) else (0, 0)
    found = []
    for code in _CODES:
        if not (times := int((values[is_code] == code).sum())):
            continue
        if code > 0:  # Among whole numbers, 9999 may well be an id or a spike.
            is_plain = len(real) > 0 and code > 5 * max(high, -low) and bool((real % 1).any())
        else:
            is_plain = low - code > max(high - low, -code / 3) or (low >= 0 and (code != -99 or times > 1))
        if is_plain:
            found.append(code)
    return found
