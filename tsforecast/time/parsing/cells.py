"""What one cell says about time, before the rest of its column settles what is ambiguous."""

import datetime as dt
import math
import re
import unicodedata
from typing import NamedTuple

YEAR = re.compile(r"1[0-9]{3}|2[01][0-9]{2}")
SPLIT_YEAR = re.compile(r"(?:FY ?)?(\d{4}) ?[-/–] ?(\d\d|\d{4})")  # 2023/24
WEEK_53 = re.compile(r"(?<!\d)53(?!\d)")
DOTTED = re.compile(r"\d\d?\. ?\d\d?\. ?\d\d")
# These patterns also run in Arrow's regex engine, which has no look-around.
ODD_SPACES = "[\xa0\u2007\u2009\u202f]"  # no-break and thin
RESPELLINGS = frozendict(
    {
        r"^(\d{8}|\d{4}-\d\d-\d\d)[T: _]?(\d\d)((?:\d\d){0,2}Z?)$": r"\1 \2:\3",  # 20240130T2300
        r"(\d{4} \d\d?)\.(\d\d(?:\.\d\d)?)$": r"\1:\2",  # 30.1.2024 23.00
        r" ?\[.*\]$|JJ00$": "",  # A footnote, a zone's name, or the Dutch code for a whole year.
    }
)
RANGE_END = r"(?:\s+(?:-|–|to|bis)\s+(?:.*\d[-/.:]\d.*|.+\d{4}.*|\d{4}.*)|/\d{4}-\d\d-\d\d.*)$"
DATE_AND_CLOCK = r"^(?P<date>.*?)(?:(?:^|[T\s,_]+)(?P<clock>\d{1,2}(?::.*|[- ]?[AaPp][Mm])))?$"
PLAIN_DATE_AND_CLOCK = r"^\d+[-./]\d+[-./]\d+ \d\d?:[\d:]+$"  # none of the rewrites above applies to it
_REWRITES = [(re.compile(old), new) for old, new in {ODD_SPACES: " ", RANGE_END: "", **RESPELLINGS}.items()]
_DATE_AND_CLOCK = re.compile(DATE_AND_CLOCK)
_CLOCK_RANGE = re.compile(
    r"(?P<start>\d\d?:\d\d(?P<seconds>:\d\d)?(?P<half> ?[ap]m)?)[-–]"
    r"(?P<end>\d\d?:\d\d(?(seconds):\d\d|(?::\d\d)?)(?(half) ?[ap]m))(?P<zone>(?! ?[ap]m)(?:[^:\d].*)?)",
    re.IGNORECASE,
)
_CLOCK = re.compile(
    r"(?P<hour>\d\d?):?(?:(?P<minute>[0-5]\d)(?:[:.]?(?P<second>[0-5]\d(?:[.,]\d+)?))?)?(?:\s|-(?=[ap]))?"
    r"(?:(?P<half>[ap])\.?m\.?)?\s*"
    r"(?P<utc>\(?(?:z|utc|gmt)\)?)?\s*(?:(?P<sign>[-+])(?P<hours>1[0-4]|0?\d):?(?P<minutes>[0-5]\d)?)?"
    r"\s*(?:h|uhr|[a-z]{1,3}[tz]|\([a-z /]+\))?",
    re.IGNORECASE,
)
_MONTH_NAMES = [
    "january januar janvier enero gennaio januari janeiro janner",
    "february februar fevrier febrero febbraio februari fevereiro",
    "march marz maerz mrz mars marzo maart mrt marco",
    "april avril abril aprile",
    "may mai mayo maggio mei maio maj",
    "june juni juin junio giugno junho",
    "july juli juillet julio luglio julho",
    "august aout agosto augustus augusti",
    "september septembre septiembre settembre setembro",
    "october oktober octobre octubre ottobre outubro",
    "november novembre noviembre novembro",
    "december dezember decembre diciembre dicembre dezembro",
]
MONTHS = {
    name[:length]: month
    for month, names in enumerate(_MONTH_NAMES, 1)
    for name in names.split()
    for length in range(3, len(name) + 1)
}
_MARKERS = {
    **dict.fromkeys(["q", "qtr", "quarter", "quartal", "t", "trimestre", "k", "kwartaal"], "quarter"),
    **dict.fromkeys(["w", "wk", "week", "kw", "woche"], "week"),
    **dict.fromkeys(["h", "s"], "half"),
    **dict.fromkeys(["m", "mm"], "month"),
    "doy": "day",
}
_FILLER = re.compile(
    r"(mon|tues?|wed(nes)?|thu(rs?)?|fri|sat(ur)?|sun)(day)?|mo|di|mi|do|fr|sa|so|mittwoch|\w+s?tag"
    r"|st|nd|rd|th|er|of|de|fy|[年月日]"
)
_WORDS = re.compile(r"[0-9]+|[^\W\d_]+")
_HAS_DIGIT = re.compile(r"\d")
_YEARLESS_OR_SPLIT = re.compile(r"\d\d? ?[-/] ?\d\d?|\d{4}[-/]\d{2,4}")  # 1-02, 2023/24
# Numbers and codes that could spell a date, but need a column's name to say that they do: 2020, 3.1415, S1-01.
_NUMBER_OR_CODE = re.compile(r"\d+|\d{1,3}[.,]\d+|[^\W\dQq]\d\d?[\W_]\d\d")
_LONGEST_TIME = 100  # characters: a range of two dates written out in full is shorter
_LARGEST_OFFSET = 12 * 3600  # seconds behind UTC
_DAY = 24 * 3600


class Day(NamedTuple):
    """The first day of the span that a cell names. A year below 100 still lacks its century."""

    year: int
    month: int
    day: int
    span: str  # "day", "week", "month", "quarter", "half" or "year"


def words(text: str) -> list[str]:
    """Runs of digits and of letters, in lower case and without accents."""
    if not text.isascii():
        text = "".join(char for char in unicodedata.normalize("NFKD", text) if not unicodedata.combining(char))
    return _WORDS.findall(text.lower())


def looks_like_time(text: str) -> bool:
    """Whether a cell could be a date, a clock time, or a range of either."""
    if (parts := _date_and_clock(text)) is None:
        return False
    date, time = parts
    if not date:
        return bool(time)
    if _YEARLESS_OR_SPLIT.fullmatch(date) or days(date):
        return True
    # Calendars other than ISO's give other years a week 53.
    return "53" in date and any(day.span == "week" for day in days(WEEK_53.sub("52", date)).values())


def are_dates(texts: list[str]) -> bool:
    """Whether most cells name a day, week, month or quarter, whatever their column is called."""
    parts = [_date_and_clock(text) for text in texts if not _NUMBER_OR_CODE.fullmatch(text)]
    dated = [date for date, _ in filter(None, parts) if days(date) or SPLIT_YEAR.fullmatch(date)]
    return 2 * len(dated) > len(texts)


def _date_and_clock(text: str) -> tuple[str, str] | None:
    """What would be a cell's date, and its clock time. Either may be empty. None if the clock time is impossible."""
    if len(text) > _LONGEST_TIME or not _HAS_DIGIT.search(text):
        return None
    for pattern, replacement in _REWRITES:
        text = pattern.sub(replacement, text)
    if not (match := _DATE_AND_CLOCK.match(text)):
        return None
    if (time := match["clock"] or "") and math.isnan(clock(_range_start(time))[0]):
        return None
    return match["date"], time


def is_season(text: str) -> bool:
    """A month or quarter without its year: Jan, Q1, M03."""
    day = days(f"2000 {text}").get("") if re.search(r"[^\W\d]", text) else None
    return day is not None and day.span in ("month", "quarter")


def days(text: str) -> dict[str, Day]:
    """Every reading of a date, keyed by field order ("dmy", "mdy", "ymd"), or by "" where order is no question."""
    tokens = [word for word in words(text[:_LONGEST_TIME]) if word.isdigit() or not _FILLER.fullmatch(word)]
    digits = [token for token in tokens if token.isdigit()]
    names = [token for token in tokens if not token.isdigit()]
    if len(names) > 1 or not digits or not text[0].isalnum():
        return {}
    if names and names[0] in _MARKERS:
        return _numbered_span(tokens, digits, _MARKERS[names[0]])
    if names:
        if names[0] not in MONTHS or len(digits) > 2:
            return {}
        month = str(MONTHS[names[0]])
        if len(digits) == 1:
            return _valid({"": (digits[0], month, "1")}, "month")
        fields = {"dmy": (digits[1], month, digits[0]), "mdy": (digits[1], month, digits[0])}
        if tokens[1] == names[0]:
            fields["ymd"] = (digits[0], month, digits[1])
        return _valid({"": (digits[0], month, digits[1])} if len(digits[0]) == 4 else fields, "day")
    if len(digits) == 1 and len(digits[0]) == 8:
        digits = [digits[0][:4], digits[0][4:6], digits[0][6:]]
    match digits:
        case [year] if YEAR.fullmatch(year):
            return _valid({"": (year, "1", "1")}, "year")
        case [first, second] if 4 in (len(first), len(second)):
            return _valid({"": (first, second, "1") if len(first) == 4 else (second, first, "1")}, "month")
        case [first, second, third] if len(first) == 4:
            return _valid({"": (first, second, third)}, "day")
        case [first, second, third]:
            fields = {"dmy": (third, second, first), "mdy": (third, first, second), "ymd": (first, second, third)}
            return _valid(fields, "day")
    return {}


def _numbered_span(tokens: list[str], digits: list[str], span: str) -> dict[str, Day]:
    """2020 Q1, Q1 20, 1Q2020, 2020-W14, 2020M03 and their like."""
    if len(digits) != 2:
        return {}
    year_first = len(digits[0]) == 4 or (tokens[0].isdigit() and len(digits[0]) == 2 and len(digits[1]) < 4)
    year, number = digits if year_first else digits[::-1]
    if span == "month" and number == "13":  # Statistics offices' code for the annual figure.
        return _valid({"": (year, "1", "1")}, "year")
    if months := {"month": 1, "quarter": 3, "half": 6}.get(span):
        return _valid({"": (year, str((int(number) - 1) * months + 1), "1")}, span)
    if not YEAR.fullmatch(year):
        return {}
    try:
        if span == "week":
            day = dt.date.fromisocalendar(int(year), int(number), 1)
        else:
            day = dt.date(int(year), 1, 1) + dt.timedelta(int(number) - 1)
    except ValueError, OverflowError:
        return {}
    return {"": Day(day.year, day.month, day.day, span)} if span == "week" or day.year == int(year) else {}


def _valid(fields: dict[str, tuple[str, str, str]], span: str) -> dict[str, Day]:
    return {
        order: Day(int(year), int(month), int(day), span)
        for order, (year, month, day) in fields.items()
        if (len(year) == 2 or (len(year) == 4 and int(year) > 99))
        and len(month) <= 2
        and len(day) <= 2
        and 1 <= int(month) <= 12
        and 1 <= int(day) <= 31
    }


def clock(text: str) -> tuple[float, float]:
    """Seconds after midnight and seconds ahead of UTC, each NaN where the text does not give it."""
    match = _CLOCK.fullmatch(text or "0")
    if not match:
        return math.nan, math.nan
    hour = int(match["hour"])
    if match["half"] and hour <= 12:
        hour = hour % 12 + 12 * (match["half"].lower() == "p")
    seconds = 3600 * hour + 60 * int(match["minute"] or 0) + float((match["second"] or "0").replace(",", "."))
    offset = 0 if match["utc"] else math.nan
    if match["sign"]:
        offset = (3600 * int(match["hours"]) + 60 * int(match["minutes"] or 0)) * int(match["sign"] + "1")
    return seconds if seconds <= _DAY else math.nan, offset


def starts_of_ranges(clocks: list[str]) -> list[str]:
    """A column's distinct clock times, with ranges cut down to their start.

    00:00-01:00 is an hour's range, or midnight in the Azores. Ranges differ from offsets in that their end moves
    with their start: they are equally long, or each ends before the next begins.

    >>> starts_of_ranges(["00:00-01:00", "01:00-02:00"])
    ['00:00', '01:00']
    >>> starts_of_ranges(["00:00-01:00", "01:00-01:00"])
    ['00:00-01:00', '01:00-01:00']
    """
    matches = [match for text in clocks if (match := _CLOCK_RANGE.fullmatch(text))]
    spans = sorted({(clock(match["start"])[0], clock(match["end"])[0]) for match in matches})
    if not spans:
        return clocks
    lengths = [(end - start) % _DAY for start, end in spans]
    next_starts = [start for start, _ in spans[1:]] + [spans[0][0] + _DAY]
    room = [after - start for (start, _), after in zip(spans, next_starts, strict=True)]
    in_turn = [0 < length <= most for length, most in zip(lengths, room, strict=True)]
    ends_move = len(spans) > 1 and (len(set(lengths)) == 1 or 2 * sum(in_turn) > len(spans))
    no_offsets = [math.isnan(clock(match[0])[0]) or clock(match["end"])[0] > _LARGEST_OFFSET for match in matches]
    return list(map(_range_start, clocks)) if ends_move or 2 * sum(no_offsets) > len(matches) else clocks


def _range_start(text: str) -> str:
    match = _CLOCK_RANGE.fullmatch(text)
    return match["start"] + match["zone"] if match else text
