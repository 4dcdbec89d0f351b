import inspect

import pytest

import tsforecast as tsf
from tsforecast.data.tables.columns import DataOptions, refuse_unknown


@pytest.mark.parametrize("function", [tsf.forecast, tsf.backtest, tsf.score, tsf.decompose, refuse_unknown])
def test_editors_are_shown_every_option(function):
    assert DataOptions.__annotations__.keys() <= inspect.signature(function).parameters.keys()


def test_the_names_that_are_accepted_are_the_options():
    assert list(inspect.signature(refuse_unknown).parameters) == [*DataOptions.__annotations__, "unknown"]


@pytest.mark.parametrize("function", [tsf.forecast, tsf.backtest, tsf.ETS().fit])
def test_a_misspelt_option_is_named(function):
    with pytest.raises(TypeError, match="taget"):
        function(range(50), 2, taget="y")
