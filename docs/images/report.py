"""Redraw report.png and forecast.png in this folder. Needs chromium on PATH."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import tsforecast as tsf

here = Path(__file__).resolve().parent
chromium = shutil.which("chromium") or sys.exit("Install chromium first.")

weather = tsf.read(here.parents[1] / "data" / "seattle-weather.csv")
backtest = tsf.backtest(weather, 14, target="temp_max")
backtest.forecast().plot().figure.savefig(here / "forecast.png", dpi=130)

with tempfile.TemporaryDirectory() as folder:
    page = backtest.to_html(Path(folder, "report.html"), title="Seattle's daily high, two weeks ahead")
    flags = ["headless", "hide-scrollbars", "window-size=1000,1100", "force-device-scale-factor=1.5", "no-first-run"]
    flags += [f"disable-{part}" for part in ("gpu", "quic", "sync", "background-networking", "component-update")]
    flags += [f"user-data-dir={folder}/profile", f"screenshot={here / 'report.png'}"]
    flags.append("virtual-time-budget=5000")  # for the page's script to draw its chart
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        flags.append("no-sandbox")
    subprocess.run([chromium, *(f"--{flag}" for flag in flags), page.as_uri()], check=True, capture_output=True)
