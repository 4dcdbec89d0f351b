"""How often the verdict finds a real win in simulated data: python -m benchmarks.verdicts [RUNS]

Nothing can be foreseen in the first kinds beyond what a baseline knows, so each win there is false. The others have a
planted signal, and the share of wins is the test's power.
"""

import sys

import numpy as np
import pandas as pd
from scipy.signal import lfilter
from sklearn.dummy import DummyRegressor

import tsforecast as tsf

PANEL = 20  # series
DAYS, MONTHS = ("D", 365, 7), ("MS", 144, 12)  # the frequency, the length and the horizon
# The median has less absolute error than any baseline on skewed noise, and so is the likeliest false winner.
MODELS = {
    "drift": "drift",
    "ema": "ema",
    "linear": "linear",
    "median": tsf.Regression(DummyRegressor(strategy="median"), lags=1, normalize=False),
}


def noise(random, shape):
    """Standard normal. The series of a panel have half of their variance in common."""
    return (random.normal(size=shape) + random.normal(size=(shape[0], 1))) / np.sqrt(2)


def steps(shape):
    return np.arange(shape[0])[:, None]


def season(shape, period):
    return 10 * np.sin(2 * np.pi * steps(shape) / period)


def sticky_classes(random, shape):
    """Each class is followed by the next one 70% of the time."""
    return np.where(random.random(shape) < 0.7, 1, random.choice([0, 2], shape)).cumsum(axis=0) % 3


def labelled(codes):
    return np.array(["sun", "rain", "fog"])[codes]


NOTHING_TO_FIND = {
    "White noise": (DAYS, noise),
    "Skewed noise (lognormal)": (DAYS, lambda random, shape: np.exp(noise(random, shape))),
    "Random walks": (DAYS, lambda random, shape: noise(random, shape).cumsum(axis=0)),
    "Random walks, monthly": (MONTHS, lambda random, shape: noise(random, shape).cumsum(axis=0)),
    "A weekly season with noise": (DAYS, lambda random, shape: season(shape, 7) + noise(random, shape)),
    "A yearly season with noise, monthly": (MONTHS, lambda random, shape: season(shape, 12) + noise(random, shape)),
    "Independent classes": (DAYS, lambda random, shape: labelled(random.choice(3, shape, p=[0.6, 0.3, 0.1]))),
    "Sparse counts": (DAYS, lambda random, shape: random.poisson(random.uniform(0.03, 0.8, shape[1]), shape)),
}
PLANTED = {
    "A weekly season on a random walk": (
        DAYS,
        lambda random, shape: season(shape, 7) + noise(random, shape).cumsum(axis=0) / 2 + 2 * noise(random, shape),
    ),
    "A yearly season on a trend, monthly": (
        MONTHS,
        lambda random, shape: season(shape, 12) + steps(shape) / 2 + noise(random, shape),
    ),
    "Noise that lingers (AR(1), 0.8)": (DAYS, lambda random, shape: lfilter([1], [1, -0.8], noise(random, shape), 0)),
    "Classes that follow each other": (("D", 365, 1), lambda random, shape: labelled(sticky_classes(random, shape))),
}


def has_real_win(design, simulate, n_series, seed):
    freq, length, horizon = design
    values = simulate(np.random.default_rng(seed), (length, n_series))
    index = pd.MultiIndex.from_product([pd.date_range("2012-01-01", periods=length, freq=freq), range(n_series)])
    data = pd.Series(values.ravel(), index).rename_axis(["time", "series"]).rename("y").reset_index()
    models = ["linear", "naive"] if values.dtype.kind == "U" else MODELS
    backtest = tsf.backtest(data, horizon, target="y", id="series", models=models, refit="once", levels=())
    return backtest.significance()["beats_baseline"].any()


def main(runs=100):
    for heading, kinds in {"Nothing to find": NOTHING_TO_FIND, "A planted signal": PLANTED}.items():
        print(f"\n| {heading} | One series | {PANEL} series |\n|---|---|---|")
        for name, kind in kinds.items():
            shares = (np.mean([has_real_win(*kind, size, seed) for seed in range(runs)]) for size in (1, PANEL))
            print(f"| {name} | {' | '.join(f'{share:.0%}' for share in shares)} |", flush=True)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
