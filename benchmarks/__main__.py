"""Time tsforecast beside its fastest peers, and print the tables as Markdown."""

import argparse
import re
from pathlib import Path

from benchmarks.markdown import HEADER, machine, table_lines
from benchmarks.measure import Settings, apart

GROUPS = {
    "tables": "Reading, smoothing and windows",
    "forecasts": "Forecasts",
    "backtests": "Backtests, tuning and reports",
    "processes": "Start-up and the command line",
    "scale": "Scale",
}
_PAGE = Path(__file__).parents[1] / "docs" / "speed.md"


def main():
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument("groups", nargs="*", metavar="GROUP", help=f"any of {', '.join(GROUPS)}; by default all")
    parser.add_argument("-k", default="", metavar="PATTERN", help="only the rows that match this regular expression")
    parser.add_argument("--quick", action="store_true", help="a tenth of the data, with no targets")
    parser.add_argument("--cpu", action="store_true", help="count CPU time, for tuning on a busy machine")
    parser.add_argument("--write", action="store_true", help="put the tables of a full run in docs/speed.md")
    given = parser.parse_args()
    if unknown := set(given.groups) - set(GROUPS):
        parser.error(f"there is no group {min(unknown)!r}")
    if given.write and (given.groups or given.k or given.quick or given.cpu):
        parser.error("--write takes no other argument, as the page shows a full run")
    parts = [machine()]
    for group in given.groups or GROUPS:
        if lines := apart(table_lines, group, Settings(given.k, given.quick, given.cpu)):
            parts.append("\n".join([f"### {GROUPS[group]}\n", HEADER, *lines]))
    print(text := "\n\n".join(parts))
    if given.write:
        before, _, after = re.split(
            r"(?s)(?<=<!-- results -->)(.*)(?=<!-- end of results -->)", _PAGE.read_text("utf-8")
        )
        _PAGE.write_text(f"{before}\n{text}\n{after}", "utf-8")


if __name__ == "__main__":
    main()
