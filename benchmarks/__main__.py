"""Time tsforecast beside its fastest peers, and print the tables as Markdown."""

import argparse
import re
import sys
import time
from pathlib import Path

from benchmarks.markdown import HEADER, machine, table_lines
from benchmarks.measure import Settings, apart

GROUPS = {
    "waits": "Jobs that people wait for",
    "forecasts": "Forecasts",
    "backtests": "Backtests, tuning and reports",
    "tables": "Reading, smoothing and windows",
    "growth": "Ten times the data",
    "threads": "A second thread",
    "processes": "Start-up and the command line",
}
_PAGE = Path(__file__).parents[1] / "docs" / "speed.md"


def main():
    given = _arguments()
    settings = Settings(given.k, given.quick, given.cpu, given.beside)
    parts = [machine()]
    for group in given.groups or (["waits"] if given.beside else GROUPS):
        start = time.perf_counter()
        if lines := apart(table_lines, group, settings):
            parts.append("\n".join([f"### {GROUPS[group]}\n", HEADER, *lines]))
        print(f"{group} took {time.perf_counter() - start:.0f} s", file=sys.stderr)
    print(text := "\n\n".join(parts))
    if given.write:
        before, _, after = re.split(
            r"(?s)(?<=<!-- results -->)(.*)(?=<!-- end of results -->)", _PAGE.read_text("utf-8")
        )
        _PAGE.write_text(f"{before}\n{text}\n{after}", "utf-8")


def _arguments():
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument("groups", nargs="*", metavar="GROUP", help=f"any of {', '.join(GROUPS)}; by default all")
    parser.add_argument("-k", default="", metavar="PATTERN", help="only the rows that match this regular expression")
    parser.add_argument("--quick", action="store_true", help="a tenth of the data, with no targets")
    parser.add_argument("--cpu", action="store_true", help="count CPU time, for tuning on a busy machine")
    parser.add_argument("--beside", type=Path, metavar="PATH", help="time the group waits beside another checkout")
    parser.add_argument("--write", action="store_true", help="put the tables of a full run in docs/speed.md")
    given = parser.parse_args()
    if unknown := set(given.groups) - set(GROUPS):
        parser.error(f"there is no group {min(unknown)!r}")
    if given.write and (given.groups or given.k or given.quick or given.cpu or given.beside):
        parser.error("--write takes no other argument, as the page shows a full run")
    if given.beside and not (given.beside / "tsforecast" / "__init__.py").exists():
        parser.error(f"{given.beside} is not a checkout of tsforecast")
    if given.beside and set(given.groups) - {"waits"}:
        parser.error("--beside runs only the group waits")
    return given


if __name__ == "__main__":
    main()
