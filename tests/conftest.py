import sys

import pytest


@pytest.fixture(autouse=True)
def close_figures():
    """Whichever tests share a process, none sees another's figures."""
    yield
    if pyplot := sys.modules.get("matplotlib.pyplot"):
        pyplot.close("all")
