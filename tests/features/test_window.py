import numpy as np
import pandas as pd
from samples import monthly_panel, weather
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.pipeline import make_pipeline

import tsforecast as tsf


def test_features_equal_pandas_and_stay_within_their_series():
    data = monthly_panel((30, 2, 20))
    found = tsf.Window([1, 3], rolling=4, statistics=["mean", "std"], ema=5).fit_transform(data)
    for _, y in data.groupby("unique_id").y:
        past = y.shift()
        rolling = past.rolling(4)
        expected = [past, y.shift(3), rolling.mean(), rolling.std(), past.ewm(span=5, adjust=False).mean()]
        np.testing.assert_allclose(found.loc[y.index], np.column_stack(expected))


def test_a_pipeline_carries_on_from_its_history_and_never_sees_its_own_row():
    data = weather()[:200]
    pipeline = make_pipeline(tsf.Window(3, past="wind"), HistGradientBoostingRegressor(max_iter=5))
    pipeline.fit(data[:150], data.temp_max[:150])
    np.testing.assert_array_equal(pipeline.predict(data[150:]), pipeline.predict(data)[150:])
    changed = data.copy()
    changed.loc[170:, ["temp_max", "wind"]] = 99.0
    np.testing.assert_array_equal(pipeline[0].transform(changed)[:171], pipeline[0].transform(data)[:171])


def test_calendar_and_fourier_terms_are_those_of_the_row_itself():
    X, _ = tsf.Window(1, dates=["weekday", "day", "month"], fourier={10: 2}).table(weather()[:400], target="wind")
    for name, field in (("weekday", X.index.day_of_week), ("day", X.index.day), ("month", X.index.month)):
        np.testing.assert_array_equal(X.filter(regex=rf"^{name}_\d"), pd.get_dummies(field))
    # The phase of a plain period is a convention, but each row must be a tenth of a turn after the one before.
    for harmonic in (1, 2):
        waves = (X[f"cos_10_{harmonic}"] + 1j * X[f"sin_10_{harmonic}"]).to_numpy()
        np.testing.assert_allclose(waves[1:] / waves[:-1], np.exp(2j * np.pi * harmonic / 10))
