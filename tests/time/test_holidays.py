import numpy as np
import pandas as pd
import pytest
from dateutil.easter import easter

import tsforecast as tsf
from tsforecast.time import calendars


def day(text):
    return int(np.datetime64(text, "D").astype(int))


@pytest.mark.parametrize("locale", ["de", "th", "uk", "C"])
def test_names_do_not_follow_the_locale(locale, monkeypatch):
    monkeypatch.setenv("LANGUAGE", locale)
    for cached in (calendars._builder, calendars._days_off):
        cached.cache_clear()
    for calendar in ("DE", "US", "NYSE"):
        assert list(calendars.holidays_between(calendar, *[day("2024-12-25")] * 2).values()) == ["Christmas Day"]


@pytest.mark.parametrize("calendar", ["DE-Augsburg", "de-augsburg", "DE-AUGSBURG"])
def test_a_region_is_found_in_any_case(calendar):
    assert calendars.holidays_between(calendar, *[day("2024-08-08")] * 2)  # its Peace Festival


def test_a_wrong_region_is_told_the_right_ones():
    with pytest.raises(ValueError, match=r"no region of DE.*BY.*Augsburg"):
        calendars.holidays_between("DE-Bavaria", 0, 0)


@pytest.mark.parametrize(
    ("calendar", "first", "years"), [("DE", 1985, "1985 to 1990"), ("IN", 2030, "2036 to 2040"), ("US", 2010, None)]
)
def test_years_that_the_package_lacks_are_named(calendar, first, years):
    data = pd.Series(np.arange(120.0), pd.date_range(str(first), periods=120, freq="MS"))
    notes = tsf.forecast(data, 3, model="naive", calendar=calendar, levels=()).notes
    assert [one.figures["years"] for one in notes if one.code == "calendar_uncovered"] == ([years] if years else [])


@pytest.mark.parametrize(("calendar", "name", "lag"), [("US", "Easter Sunday", 0), ("DE", "Good Friday", -2)])
def test_easter_is_one_moving_festival(calendar, name, lag):
    festivals = calendars.festivals_between(calendar, day("2000-01-01"), day("2020-12-31"))
    assert list(festivals[name]) == [day(easter(year)) + lag for year in range(2000, 2021)]
    assert name in calendars.moving_festivals(calendar)
    assert not {"Easter Monday", "Second Day of Christmas"} & set(festivals)
    assert not {"Thanksgiving Day", "Christmas Day"} & set(calendars.moving_festivals(calendar))
