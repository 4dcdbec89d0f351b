"""Filling the templates, and the tables that they take."""

from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import numpy as np
lazy import jinja2

from tsforecast.page.text import cell_text, number, percent
from tsforecast.support.arrays import Floats
from tsforecast.support.errors import count


class Column(NamedTuple):
    """A column of a sortable table. `text` words one of its values. A first sort is ascending unless `descending`."""

    heading: str
    meaning: str
    values: Floats
    text: Callable[[float], str] = number
    descending: bool = False

    def cell(self, row: int) -> tuple[str, str]:
        """The text of a cell, and the number to sort it by, which is empty if there is none."""
        value = self.values[row]
        return self.text(value), f"{value:.7g}" if np.isfinite(value) else ""


def fill(package: str, template: str, **values: Any) -> str:
    """A template of the package, which may extend this package's. All text is escaped."""
    return _environment(package).get_template(template).render(values)


@cache
def _environment(package: str) -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.ChoiceLoader([jinja2.PackageLoader(name) for name in (package, "tsforecast.page")]),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(number=number, percent=percent, cell=cell_text, counted=count)
    return environment
