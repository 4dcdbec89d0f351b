"""How much say each member of an ensemble gets, from their errors in a trial."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax

from tsforecast.support.arrays import Floats, ratio, spread

_MOST_ERRORS = 40_000
# The price of leaving the prior weights, as a share of the error for each unit of Kullback-Leibler divergence. Some
# is always due, since the held-out stretch is one period of history however many series it covers.
_PRICE, _PRICE_OF_DOUBT = 0.02, 0.15


def learn_weights(errors: Floats, prior: Floats, evidence: float, squared: bool = False) -> Floats:
    """Positive weights that sum to 1 and give the least mean absolute (or squared) error, held towards `prior`.

    `errors` is (members, forecasts), on one scale, with NaN for forecasts that were not scored. `evidence` is how many
    independent errors they amount to. A member that is far better takes nearly all the weight even on thin evidence.
    """
    prior = prior / prior.sum()
    errors = errors[:, np.isfinite(errors).all(axis=0)]
    if len(prior) == 1 or not errors.any():
        return prior
    # Rounding keeps the search from depending on the data's units.
    errors = errors[:, spread(errors.shape[1], _MOST_ERRORS)].astype(np.float32).astype(float)
    if not squared:  # a spike that every member missed would drown out how they differ elsewhere
        least = np.abs(errors).min(axis=0)
        errors *= np.minimum(ratio(max(20 * np.quantile(least, 0.9), 1), least, 1.0), 1)
    price, tip = _PRICE + _PRICE_OF_DOUBT / np.sqrt(max(evidence, 1)), 1e-3 * np.abs(errors).mean()

    def cost(shift: Floats) -> tuple[float, Floats]:
        logs = log_softmax(np.log(prior) + shift)
        weights, departure = np.exp(logs), logs - np.log(prior)
        mixed = weights @ errors
        sizes = np.sqrt((mixed**2).mean() + tip**2) if squared else np.sqrt(mixed**2 + tip**2)
        slope = errors @ (mixed / sizes) / len(mixed) / sizes.mean() + price * departure
        return np.log(sizes.mean()) + price * weights @ departure, weights * (slope - weights @ slope)

    best = minimize(cost, np.zeros(len(prior)), jac=True, method="BFGS", options={"gtol": 1e-6, "maxiter": 100}).x
    return np.exp(log_softmax(np.log(prior) + best))
