"""The weights of an ensemble's members, from their errors in an inner backtest."""

import numpy as np
lazy from scipy.optimize import minimize
lazy from scipy.special import log_softmax

from tsforecast.support.arrays import Floats, ratio, spread

_MOST_ERRORS = 40_000  # more would not move the weights
# The penalty for leaving the prior weights, as a share of the error for each unit of Kullback-Leibler divergence.
_LEAST_PENALTY = 0.02  # always due, since the held-out stretch is one period of history however many series it covers
_SMALL_SAMPLE_PENALTY = 0.15  # over the root of the effective sample size
_SPIKE = 20  # times the 90th percentile of the best member's error
_SMOOTHING = 1e-3  # rounds the corner of the absolute error, as a share of its mean, so that it has a gradient


def learn_weights(errors: Floats, prior: Floats, effective_sample_size: float, squared: bool = False) -> Floats:
    """Positive weights that sum to 1 and give the least mean absolute (or squared) error, shrunk towards `prior`.

    `errors` is (members, forecasts), on one scale, with NaN for forecasts that were not scored. A member that is far
    better takes nearly all the weight even in a small sample.
    """
    prior = prior / prior.sum()
    errors = errors[:, np.isfinite(errors).all(axis=0)]
    if len(prior) == 1 or not errors.any():
        return prior
    # Rounding keeps the search from depending on the data's units.
    errors = errors[:, spread(errors.shape[1], _MOST_ERRORS)].astype(np.float32).astype(float)
    if not squared:  # a spike that every member missed would drown out how they differ elsewhere
        least = np.abs(errors).min(axis=0)
        largest_kept = max(_SPIKE * np.quantile(least, 0.9), 1)
        errors *= np.minimum(ratio(largest_kept, least, 1.0), 1)
    penalty = _LEAST_PENALTY + _SMALL_SAMPLE_PENALTY / np.sqrt(max(effective_sample_size, 1))
    smoothing = (_SMOOTHING * np.abs(errors).mean()) ** 2

    def loss_and_gradient(shift: Floats) -> tuple[float, Floats]:
        log_weights = log_softmax(np.log(prior) + shift)
        weights, departure = np.exp(log_weights), log_weights - np.log(prior)
        combined = weights @ errors
        sizes = np.sqrt(((combined**2).mean() if squared else combined**2) + smoothing)
        slope = errors @ (combined / sizes) / len(combined) / sizes.mean() + penalty * departure
        return np.log(sizes.mean()) + penalty * weights @ departure, weights * (slope - weights @ slope)

    options = {"gtol": 1e-6, "maxiter": 100}
    best = minimize(loss_and_gradient, np.zeros(len(prior)), jac=True, method="BFGS", options=options).x
    return np.exp(log_softmax(np.log(prior) + best))
