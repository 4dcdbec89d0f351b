"""Messy tables give either a right answer or a message, never a crash or a lost row."""

from contextlib import suppress

import numpy as np
import pandas as pd
import pytest

import tsforecast as tsf

STEPS = ["s", "7min", "h", "5h", "D", "B", "3D", "W-TUE", "MS", "ME", "BME", "BMS", "SMS", "QE", "YS", "bh"]
OPTIONS = {
    "freq": [*STEPS, 1, "nonsense"],
    "calendar": ["US", "NYSE", "nowhere"],
    "period": [1, 4, (2, 7.5), 0, "week"],
    "known": ["x", "t", "id"],
    "past": ["x"],
    "static": ["x", "id"],
}


def pick(rng, choices):
    return choices[rng.integers(len(choices))]


def messy_times(rng, step, zone):
    start = pd.Timestamp("1965-01-01") + pd.Timedelta(days=int(rng.integers(22_000)))
    times = pd.date_range(start, periods=pick(rng, [1, 2, 3, 9, 40, 120]), freq=step)
    times = times[(rng.random(len(times)) >= pick(rng, [0, 0, 0.1, 0.6])) | (times == times[0])]
    if rng.random() < 0.15:
        stray = pick(rng, times) + pick(rng, pd.to_timedelta(["0s", "1s", "1h", "1D", "-9000D"]))
        times = times.append(pd.DatetimeIndex([stray]))
    return times.tz_localize(zone, ambiguous="NaT", nonexistent="shift_forward")


def messy_table(rng):
    step, zone = pick(rng, STEPS), pick(rng, [None, None, "UTC", "America/Sao_Paulo", "Europe/London"])
    times = messy_times(rng, step, zone)
    parts = [times, *(pick(rng, [times, times[-2:], messy_times(rng, step, zone)]) for _ in range(rng.integers(3)))]
    table = pd.concat([pd.DataFrame({"id": i, "t": part}) for i, part in enumerate(parts)], ignore_index=True)
    table["y"] = np.where(rng.random(len(table)) < pick(rng, [0, 0.2, 0.9]), np.nan, rng.normal(size=len(table)))
    table["x"] = pick(rng, [1.0, np.nan, "a", rng.normal(size=len(table))])
    naive = table.t.dt.tz_localize(None)
    table["t"] = pick(rng, [
        table.t, table.t, table.t.dt.as_unit("s"), table.t.astype(str), table.t.astype(object), naive.dt.date,
        naive.dt.to_period(pick(rng, ["D", "M", "h", "ms"])), naive - naive.min(), naive.dt.year,
        pd.to_datetime(table.t, utc=True),
    ])  # fmt: skip
    return table.sample(frac=1, random_state=0) if rng.random() < 0.3 else table


def check(seed):
    rng = np.random.default_rng(seed)
    table = messy_table(rng)
    options = {name: pick(rng, choices) for name, choices in OPTIONS.items() if rng.random() < 0.1}
    try:
        fitted = tsf.Naive().fit(table, 3, time="t", target="y", id="id", levels=(), **options)
        result = fitted.predict()
        frame, history = result.to_frame(), fitted.fitted_.history.dataset.history()
        assert np.isfinite(frame.forecast).all()
        for _, times in pd.concat([history, frame]).groupby("id").t:
            assert times.is_monotonic_increasing and times.is_unique
        if not any("clocks go back" in note for note in result.notes):
            assert sorted(history.y.dropna()) == sorted(table.y.dropna())
        assert fitted.predict(data=table).to_frame().forecast.equals(frame.forecast)
        with suppress(tsf.DataError):
            fitted.predict(data=messy_table(rng)).to_frame()
    except tsf.DataError:
        return False
    except ValueError as error:
        assert any(f"{name}=" in str(error) for name in options), error
        return False
    return True


@pytest.mark.parametrize("first", [0, 100])
def test_messy_tables_give_a_result_or_a_message(first):
    assert sum(check(seed) for seed in range(first, first + 100)) > 15
