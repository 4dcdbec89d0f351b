"""Redraw the pictures of docs/regression.md. Run it from the top of the repository."""

from pathlib import Path

from matplotlib.figure import Figure
from PIL import Image

import tsforecast as tsf
from tsforecast.plots.style import offscreen

weather = tsf.read("data/seattle-weather.csv")
knn = tsf.Regression("knn").fit(weather, 7, target="temp_max")
tree = tsf.Regression("tree", lags=3, normalize=False).fit(weather, 1, target="temp_max")

with offscreen():
    curves = Figure((9, 3.2), layout="constrained")
    left, right = curves.subplots(1, 2)
    tsf.diagnose.validation_curve(knn, setting="k", values=[1, 2, 5, 10, 20, 50, 100, 200, 500]).plot(ax=left)
    tsf.diagnose.learning_curve(knn).plot(ax=right)
    pictures = {
        "curves": curves,
        "importance": tsf.diagnose.importance("ridge", weather, 7, target="temp_max", past="wind").plot().figure,
        "residuals": tsf.diagnose.residuals("ridge", weather, target="temp_max", past="wind").plot(),
        "tree": tree.plot_tree().figure,
    }

for name, figure in pictures.items():
    path = Path(__file__).parent / f"regression-{name}.png"
    figure.savefig(path, dpi=90)
    Image.open(path).convert("RGB").quantize(128, Image.Quantize.FASTOCTREE).save(path, optimize=True)
