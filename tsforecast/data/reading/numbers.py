"""Numbers as people and publishers spell them, and the marks that stand for a missing one."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

MISSING = re.compile(
    r"[$€£]? *[-–—.…*:?/_]+(?: €)?|n[./]?[ad]\.?|n/e|nan|null|none|missing|<na>|x|mm?|k\.a\.|#n/?[av]|#[a-z/0]+[!?]",
    re.IGNORECASE,
)
AMBIGUOUS = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")
_UNIT = r"(?:[A-Z]{0,2}\$|[€£¥₹₩₽₺%]|USD|EUR|GBP|CHF|JPY|kr\.?|zł|°[CF]?)"
SCALES = frozendict({"k": 3, "K": 3, "M": 6, "Mio.": 6, "B": 9, "bn": 9, "Mrd.": 9, "T": 12})  # powers of ten
_NUMBER = re.compile(
    rf"(?P<sign>[-+(]?) ?(?P<before>{_UNIT})? ?(?P<inner>[-(]?)(?P<digits>[.,]?[0-9](?:[0-9.,' ]*[0-9])?\.?)"
    rf"(?:[eE](?P<power>[-+]?[0-9]{{1,3}}))? ?(?P<scale>{'|'.join(map(re.escape, SCALES))})?"
    rf" ?(?P<after>{_UNIT})?(?P<close>[-)]?)"
)
# Groups of three digits, or of two as in India, before each decimal mark.
_DIGITS = {
    mark: re.compile(rf"(?:\d*|[1-9]\d{{0,2}}([{group}' ])(?:\d{{2,3}}\1)*\d{{3}})(?:[{mark}]\d*)?")
    for mark, group in (".,", ",.")
}
_PLAIN = str.maketrans("０１２３４５６７８９．，－−–\xa0\u202f\u2009’", "0123456789.,---   '")
CODES = [code for nines in (99, 999, 9999) for code in (-nines, float(f"-{nines}.9"), float(f"-{nines}.99"))]
CODES += [-99999, -999999, 999.9, 9999, 9999.9, 99999]
_LONGEST_NUMBER = 100  # characters: longer text is not worth matching
_CODE_DISTANCE = 5  # times the largest real value: a positive code must lie further out than any spike


@dataclass(frozen=True)
class NumberSpelling:
    """The options of `read` for numbers."""

    decimal: str | None = None
    na_values: Sequence[str] = ()
    keep_default_na: bool = True

    @property
    def given_codes(self) -> list[float]:
        """Those of `na_values` that are numbers, and so are missing however they are spelled."""
        numbers = filter(None, map(spelled_number, self.na_values))
        return [number.values[mark] for number in numbers if (mark := self.decimal or ".") in number.values]


class Spelled(NamedTuple):
    """A number's value under each decimal mark that its digits allow, and its currency or other sign."""

    values: dict[str, float]
    unit: str

    @property
    def is_ambiguous(self) -> bool:
        return len(set(self.values.values())) > 1


def spelled_number(text: str) -> Spelled | None:
    match = _NUMBER.fullmatch(text.translate(_PLAIN)) if len(text) < _LONGEST_NUMBER else None
    if not match or (signs := match["sign"] + match["inner"] + match["close"]) not in ("", "+", "-", "()"):
        return None
    power = int(match["power"] or 0) + SCALES.get(match["scale"], 0)
    values = {}
    for mark, pattern in _DIGITS.items():
        if (grouped := pattern.fullmatch(match["digits"])) and not (grouped[1] and match["power"]):
            digits = match["digits"].replace(grouped[1] or " ", "").replace(mark, ".")
            values[mark] = float(f"{digits}e{power}") * (-1 if signs in ("-", "()") else 1)
    return Spelled(values, match["before"] or match["after"] or "") if values else None


def proven_marks(numbers: Iterable[Spelled | None]) -> Counter[str]:
    """For each decimal mark, how many of the numbers allow no other."""
    return Counter(next(iter(number.values)) for number in numbers if number and len(number.values) == 1)


def missing_codes(values: np.ndarray) -> list[float]:
    """Runs of nines that lie plainly outside the column's real values."""
    if not np.isin(values[(values <= -99) | (values >= 999.9)], CODES).any():
        return []
    is_code = np.isin(values, CODES)
    real = values[~is_code & np.isfinite(values)]
    low, high = (float(real.min()), float(real.max())) if len(real) else (0, 0)
    found = []
    for code in CODES:
        if not (times := int((values[is_code] == code).sum())):
            continue
        if code > 0:  # Among whole numbers, 9999 may well be an id or a spike.
            is_plain = len(real) > 0 and code > _CODE_DISTANCE * max(high, -low) and bool((real % 1).any())
        else:
            is_far_below = low - code > max(high - low, -code / 3)
            is_only_negative = low >= 0 and (code != -99 or times > 1)  # A lone -99 could be a refund.
            is_plain = is_far_below or is_only_negative
        if is_plain:
            found.append(code)
    return found
