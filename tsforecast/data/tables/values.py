"""Turn a column into floats: numbers as they are, categories as codes or one-hot columns."""

from collections.abc import Callable, Hashable

import numpy as np
import pandas as pd
from pandas.api import types

from tsforecast.support.arrays import Floats
from tsforecast.support.errors import DataError
from tsforecast.support.limits import MAX_CATEGORIES, MAX_MAGNITUDE

# Says where a row is, for an error message.
Place = Callable[[int], str]


def numbers(column: pd.Series, place: Place, copy: bool = True) -> Floats:
    """The column as a float array, with NaN where it is empty."""
    if column.dtype.kind in "Mmc":
        raise DataError(f"{column.name!r} holds {column.dtype} values, not real numbers. Choose another column.")
    if not types.is_numeric_dtype(column):
        column = _blank_as_missing(column)
        parsed = pd.to_numeric(column, errors="coerce")
        if len(bad := np.flatnonzero(parsed.isna().to_numpy() & column.notna().to_numpy())):
            raise DataError(
                f"{column.name!r} holds the text {column.iloc[bad[0]]!r} among its numbers, at {place(bad[0])}. "
                "Correct it, or leave it empty if it is missing. If these are all labels, use .astype('category')."
            )
        column = parsed
    if isinstance(column.dtype, np.dtype):
        values = column.to_numpy(np.float64, copy)
    else:
        values = column.to_numpy(np.float64, copy, na_value=np.nan)
    if len(bad := np.flatnonzero(np.isinf(values))):
        raise DataError(
            f"{column.name!r} is {values[bad[0]]} at {place(bad[0])}. Correct it, or use NaN if it is missing."
        )
    return values


def bounded(column: pd.Series, place: Place, copy: bool = True) -> Floats:
    """Numbers that a model can square and sum."""
    values = numbers(column, place, copy)
    if max(np.fmax.reduce(values), -np.fmin.reduce(values)) > MAX_MAGNITUDE:
        where = place(int(np.nanargmax(np.abs(values))))
        raise DataError(f"{column.name!r} is past the limit of {MAX_MAGNITUDE:g} at {where}. Correct or rescale it.")
    return values


def as_target(column: pd.Series) -> pd.Series:
    """True and false as two classes. Left as 0 and 1, they would get bounds such as 2.2 in place of a probability."""
    is_boolean = column.dtype.kind == "b" or (column.dtype == object and types.infer_dtype(column) == "boolean")
    if not is_boolean:
        return column
    truths = column.astype("boolean").to_numpy(np.int8, na_value=-1)
    return pd.Series(pd.Categorical.from_codes(truths, [False, True]), column.index, name=column.name)


def categories_of(column: pd.Series) -> pd.Index | None:
    """The sorted labels that occur, or None if the column holds numbers."""
    if types.is_numeric_dtype(column) or column.dtype.kind in "Mm":
        return None
    if isinstance(column.dtype, pd.CategoricalDtype):
        labels = column.cat.remove_unused_categories().cat.categories
    else:
        labels = pd.Index(_blank_as_missing(column).dropna().unique(), dtype=object)
        if not len(labels) or pd.to_numeric(labels, errors="coerce").notna().any():
            return None
        if labels.astype(str).str.fullmatch(r"\W*\d[\d.,' ]*\W*").all():
            raise DataError(f"{column.name!r} holds numbers as text, such as {labels[0]!r}. tsf.read converts these.")
        labels = labels[np.argsort(labels.astype(str))]
    if len(labels) > MAX_CATEGORIES:
        raise DataError(
            f"{column.name!r} has {len(labels):,} categories, past the limit of {MAX_CATEGORIES}. Merge the rare ones."
        )
    return labels


def codes(column: pd.Series, categories: pd.Index) -> Floats:
    """Each label's position in `categories`: NaN where empty, and -1 for a label that is not among them."""
    column = _blank_as_missing(column)
    return np.where(column.isna(), np.nan, categories.get_indexer(column))


def encode(
    table: pd.DataFrame, names: list[Hashable], categories: dict[Hashable, pd.Index | None], place: Place
) -> tuple[tuple[str, ...], Floats]:
    """Names and a (columns, rows) matrix, with a 0/1 column for each category."""
    titles, columns = [], []
    for name in names:
        if (labels := categories[name]) is None:
            titles.append(str(name))
            columns.append(bounded(table[name], place))
        else:
            code = codes(table[name], labels)
            titles += [f"{name}_{label}" for label in labels]
            columns += [np.where(np.isnan(code), np.nan, code == i) for i in range(len(labels))]
    if len(set(titles)) < len(titles):
        twice = next(title for title in titles if titles.count(title) > 1)
        raise DataError(f"Two covariates or their categories would both be called {twice!r}. Rename one.")
    return tuple(titles), np.array(columns).reshape(len(columns), len(table))


def has_value(column: pd.Series) -> pd.Series:
    return column.notna() if types.is_numeric_dtype(column) else column.notna() & ~column.isin(["", " "])


def _blank_as_missing(column: pd.Series) -> pd.Series:
    column = column.astype(object)
    return column.where(has_value(column), np.nan)
