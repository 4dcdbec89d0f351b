"""Which coefficients of a linear model can be told from zero."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import stdtr
lazy from statsmodels.regression.linear_model import OLS

from tsforecast.support.arrays import Bools, Floats, Ints, ratio

_NEAR_DUPLICATE = 0.95  # absolute correlation, past which two coefficients can hardly be told apart
_DEPENDENT = 1e-10  # the share of a column's variation below which the others are taken to explain it all
_ROUNDING = 1e-13  # a spread below this share of a column's mean is noise
_EXACT_FIT = 1e-16  # residual variance below this share of the target's is noise, and would pass for significance


def coefficient_table(
    X: Floats,
    y: Floats,
    names: Sequence[str],
    *,
    fitted: Floats | None = None,
    selected: Bools | None = None,
    restate: tuple[Floats, Floats] | None = None,
    robust: bool = False,
    times: Ints | None = None,
    overlap: int = 0,
) -> pd.DataFrame:
    """Least squares by statsmodels, with a row for the intercept and one for each column.

    fitted: the intercept and coefficients of a penalised fit. The tests hold only for least squares, shown beside it.
    selected: the columns in the model. restate: (A, b), to report A @ coefficients + b.
    robust: Newey-West errors, over at least `overlap` lags; Driscoll-Kraay where rows share `times`.
    """
    n, k = X.shape
    mean, spread = X.mean(axis=0), X.std(axis=0)
    gain = ratio(1.0, np.where(spread > _ROUNDING * np.abs(mean), spread, 0), 0.0)
    standard = (X - mean) * gain
    correlation = standard.T @ standard / n
    used = np.ones(k, bool) if selected is None else selected

    # Regressing on independent directions makes collinear columns share their weight, as they do in the fit.
    sizes, directions = np.linalg.eigh(correlation * np.outer(used, used))
    directions = directions[:, sizes > _DEPENDENT] * used[:, None]
    to_columns = np.zeros((k + 1, directions.shape[1] + 1))
    to_columns[0, 0] = 1
    to_columns[1:, 1:] = directions * gain[:, None]
    to_columns[0, 1:] = -mean @ to_columns[1:, 1:]
    errors = _robust(np.arange(n) if times is None else times, overlap) if robust else {}
    result = OLS(y, np.column_stack([np.ones(n), standard @ directions])).fit(use_t=True, **errors)

    matrix, shift = restate or (np.eye(k + 1), np.zeros(k + 1))
    features = pd.Index(["intercept", *names], name="feature")
    table = pd.DataFrame(np.nan, features, ["coefficient", "std_error", "t", "p_value"])
    table["coefficient"] = matrix @ to_columns @ result.params + shift
    if result.df_resid > 0 and np.ptp(y):
        least = _EXACT_FIT * y.var()
        covariance = result.cov_params() if result.scale > least else result.normalized_cov_params * least
        test = result.t_test((matrix @ to_columns, -shift), covariance)
        figures = np.column_stack([np.ravel(part) for part in (test.sd, test.tvalue, test.pvalue)])
        tested = np.append(True, used & (gain > 0))
        table.iloc[tested, 1:] = figures[tested]
    if fitted is not None:
        table.insert(1, "least_squares", table["coefficient"])
        table["coefficient"] = matrix @ fitted + shift
    if selected is not None:
        table["selected"] = np.append(True, selected)
    table["near_duplicate_of"] = ["", *_near_duplicates(correlation, names)]
    return table


def _near_duplicates(correlation: Floats, names: Sequence[str]) -> list[str]:
    with_others = np.abs(correlation - np.diag(np.diag(correlation)))
    return [names[row.argmax()] if row.max() > _NEAR_DUPLICATE else "" for row in with_others]


def _robust(times: Ints, overlap: int) -> dict[str, Any]:
    distinct, order = np.unique(times, return_inverse=True)
    lags = max(int(4 * (len(distinct) / 100) ** (2 / 9)), overlap)  # Newey and West (1994)
    if len(distinct) == len(times):
        return {"cov_type": "HAC", "cov_kwds": {"maxlags": lags}}
    # The correction counts series by where time restarts, which leaves no degrees of freedom for rows in time order.
    return {"cov_type": "hac-groupsum", "cov_kwds": {"maxlags": lags, "time": order, "df_correction": False}}


def significant(products: Floats, rows: int, level: float) -> Bools:
    """Backward elimination: drop the column with the largest p-value until all are below `level`.

    `products` holds the centred sums of products of [X, y]. Sweeping a column in or out of the regression updates
    every coefficient and variance without a refit (Goodnight, 1979).
    """
    gain = ratio(1.0, np.sqrt(np.diag(products).clip(0)), 0.0)
    swept = products * np.outer(gain, gain)
    kept = np.zeros(len(products) - 1, bool)

    def sweep(column: int) -> None:
        pivot, line = swept[column, column], swept[column].copy()
        swept[:] -= np.outer(line, line) / pivot
        swept[column] = swept[:, column] = line / abs(pivot)
        swept[column, column] = -1 / pivot
        kept[column] = not kept[column]

    for column in range(len(kept)):
        if swept[column, column] > _DEPENDENT and kept.sum() < rows - 2:
            sweep(column)
    while len(inside := np.flatnonzero(kept)):
        freedom = rows - len(inside) - 1
        variances = -np.diag(swept)[inside] * max(swept[-1, -1], _DEPENDENT) / freedom
        t = np.abs(swept[inside, -1]) / np.sqrt(variances)
        if 2 * stdtr(freedom, -t.min()) < level:
            break
        sweep(inside[t.argmin()])
    return kept
