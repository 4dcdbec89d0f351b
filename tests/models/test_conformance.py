"""The conformance suite on the baselines, smoothers and regressions. Other models run it in their own files."""

from conformance import Conformance
from sklearn.linear_model import LinearRegression

import tsforecast as tsf


class TestNaive(Conformance):
    model = tsf.Naive()


class TestSeasonalNaive(Conformance):
    model = tsf.SeasonalNaive()


class TestDrift(Conformance):
    model = tsf.Drift()


class TestMean(Conformance):
    model = tsf.Mean()


class TestSMA(Conformance):
    model = tsf.SMA()


class TestEMA(Conformance):
    model = tsf.EMA()


class TestLinear(Conformance):
    model = tsf.Regression("linear")


class TestRidge(Conformance):
    model = tsf.Regression("ridge")


class TestNeighbours(Conformance):
    model = tsf.Regression("knn")


class TestTree(Conformance):
    model = tsf.Regression("tree")


class TestMLP(Conformance):
    model = tsf.Regression("mlp")


class TestRecursiveWindow(Conformance):
    model = tsf.Regression(
        "ridge", window=tsf.Window(4, rolling=6, statistics=["mean", "std"], ema=5, fourier=2), strategy="recursive"
    )


class TestTextbook(Conformance):
    model = tsf.Regression(LinearRegression(), lags=12, strategy="recursive", normalize=False)
