import pytest
from samples import monthly_panel

import tsforecast as tsf


def test_a_name_and_its_code_are_one_id():
    data = monthly_panel().rename(columns={"unique_id": "country"}).assign(code=lambda d: d.country.str.upper())
    assert tsf.forecast(data, 1, model="naive").to_frame().country.tolist() == ["s0", "s1", "s2"]


def test_ids_that_split_the_rows_differently_are_not_guessed():
    data = monthly_panel((24, 24)).rename(columns={"unique_id": "shop"})
    data["shift"] = ["a", "b"] * 12 + ["b", "a"] * 12
    with pytest.raises(tsf.DataError, match=r"id='shop' or id='shift'"):
        tsf.forecast(data, 1, model="naive")


@pytest.mark.parametrize("value", [1e200, -1e200])
def test_values_too_large_to_square_are_refused(value):
    with pytest.raises(tsf.DataError, match="row 2"):
        tsf.forecast([1, float("nan"), value, 4], 1)
