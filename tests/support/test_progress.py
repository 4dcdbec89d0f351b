import os
import select
import signal
import subprocess
import sys
import time
from functools import partial

import numpy as np
import pandas as pd
import pytest

import tsforecast as tsf
from tsforecast.support import progress

pty = pytest.importorskip("pty")

ENDLESS_FORECAST = """
import sys
import time
import tsforecast as tsf

class Endless(tsf.Naive):
    def _fit(self, panel, horizon):
        print("Fitting now", file=sys.stderr)
        for _ in range(2400):
            time.sleep(0.1)

tsf.forecast([1.0, 2.0, 3.0], 1, model=Endless(), levels=())
"""
HIDE_CURSOR, SHOW_CURSOR = b"\x1b[?25l", b"\x1b[?25h"


def read_until(terminal, *wanted):
    """The bar keeps writing, so the wait needs a deadline of its own."""
    seen, deadline = b"", time.monotonic() + 120
    while not all(part in seen for part in wanted):
        assert select.select([terminal], [], [], 120)[0] and time.monotonic() < deadline, seen[-2000:]
        seen += os.read(terminal, 4096)
    return seen


def test_a_slow_forecast_shows_a_bar_in_a_terminal_and_ctrl_c_clears_it():
    terminal, stderr = pty.openpty()
    listen = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)  # background jobs inherit an ignored Ctrl-C
    command, env = [sys.executable, "-c", ENDLESS_FORECAST], os.environ | {"TERM": "xterm"}
    with subprocess.Popen(command, stderr=stderr, env=env, preexec_fn=listen) as process:
        try:
            # Not sooner: a library that is being imported may swallow the interrupt.
            assert HIDE_CURSOR in read_until(terminal, b"Forecasting", b"Fitting now")
            process.send_signal(signal.SIGINT)
            assert SHOW_CURSOR in read_until(terminal, b"KeyboardInterrupt")
            assert process.wait(120) == -signal.SIGINT
        finally:
            process.kill()
            os.close(terminal)
            os.close(stderr)


def test_each_call_that_can_be_slow_opens_one_bar(monkeypatch, tmp_path):
    table = pd.DataFrame({"day": pd.date_range("2024-01-01", periods=60), "y": np.sin(np.arange(60.0))})
    table.to_csv(tmp_path / "table.csv", index=False)
    forecast = tsf.forecast(table, 3, model="naive")
    forecast.model.save(tmp_path / "model.tsf")
    calls = [
        partial(tsf.read, tmp_path / "table.csv"),
        partial(tsf.load, tmp_path / "model.tsf"),
        partial(tsf.decompose, table),
        partial(tsf.diagnose.residuals, "naive", table),
        partial(tsf.backtest, table, 3, models=["naive"]),
        partial(forecast.probability, above=0),
        partial(forecast.to_html, tmp_path / "page.html"),
        forecast.sample,
        forecast.total,
        forecast.maximum,
    ]
    opened, bar = [], progress._Bar
    monkeypatch.setattr(
        progress, "_Bar", lambda activity, transient: opened.append(activity) or bar(activity, transient)
    )
    for call in calls:
        opened.clear()
        call()
        assert len(opened) == 1, call
