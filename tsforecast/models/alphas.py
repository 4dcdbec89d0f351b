"""Smoothing weights: check those that are given, and weigh those that are tried."""

from numbers import Real

from tsforecast.support.arrays import Floats, Ints, ratio


def check_weights(**weights: float | None) -> None:
    """Refuse a smoothing parameter that is given and is not a share."""
    for name, weight in weights.items():
        if weight is not None and not (isinstance(weight, Real) and 0 <= weight <= 1):
            raise ValueError(f"{name}= must be a number from 0 to 1, not {weight!r}.")


def likelihoods(squares: Floats, observations: Ints) -> Floats:
    """(runs, candidates) weights that sum to one in each run, from the candidates' sums of squared errors."""
    weights = ratio(squares.min(axis=1, keepdims=True), squares, 1.0) ** (observations[:, None] / 2)
    return weights / weights.sum(axis=1, keepdims=True)
