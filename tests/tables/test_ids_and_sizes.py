import io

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


@pytest.mark.parametrize("role", ["past", "known", "static"])
def test_covariates_too_large_to_square_are_refused(role):
    with pytest.raises(tsf.DataError, match="'x' is past the limit"):
        tsf.forecast(monthly_panel().assign(x=1e300), 1, **{role: "x"})


@pytest.mark.parametrize("cell", ["inf", "oops", "1e200"])
def test_a_row_of_a_file_is_named_by_its_time(cell):
    data = tsf.read(io.BytesIO(f"day,y\n2024-01-04,4\n2024-01-03,{cell}\n2024-01-02,2\n2024-01-01,1\n".encode()))
    with pytest.raises(tsf.DataError, match="at the row with time 2024-01-03"):
        tsf.forecast(data, 1, target="y")


@pytest.mark.parametrize("role", ["unique_id", "ds"])
@pytest.mark.parametrize("name", ["origin", "step", "model"])
def test_a_backtest_keeps_the_callers_column_names(name, role):
    data, names = monthly_panel(), {"unique_id": "unique_id", "ds": "ds", role: name}
    result = tsf.backtest(data.rename(columns=names), 2, models="drift", id=names["unique_id"], time=names["ds"])
    expected = tsf.backtest(data, 2, models="drift").to_frame().rename(columns={role: name, name: f"{name}_2"})
    assert result.to_frame().equals(expected)
    assert any(f"'{name}_2'" in note for note in result.notes)


def test_series_missing_from_new_data_are_named():
    data = monthly_panel()
    fitted = tsf.Naive().fit(data, 1)
    assert any(
        "no values in the new data: series 's1'" in n for n in fitted.predict(data=data[data.unique_id != "s1"]).notes
    )
    assert not any("new data" in note for note in fitted.predict(data=data).notes)


def test_editing_the_data_after_a_fit_changes_nothing():
    data = monthly_panel()
    fitted = tsf.Mean().fit(data, 1)
    last_rows = data.groupby("unique_id").tail(1)
    before = fitted.predict(data=last_rows).to_frame()
    data.loc[:, "y"] = 0.0
    assert fitted.predict(data=last_rows).to_frame().equals(before)
