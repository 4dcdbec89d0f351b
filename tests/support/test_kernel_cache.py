"""A cached kernel always gives the answer of the present source, and compiles only when that has changed."""

import importlib
import sys

import numba
import pytest
from numba.core import caching
from numba.experimental import jitclass

HELPERS = """
from tsforecast.support.compiled import kernel
OFFSET = 1
@kernel(inline="always")
def scaled(x):
    return 2 * x + OFFSET
"""
CALLER = """
from tsforecast.support.compiled import kernel
{imports}
@kernel
def answer(x):
    return {call}(x)
"""


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Import a small package afresh, as a new process would. Gives its answer for 10, and whether it compiled."""
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.setattr(numba.config, "CACHE_DIR", "")
    (tmp_path / "guest").mkdir()

    def run(helpers=HELPERS, imports="from guest.helpers import scaled", call="scaled"):
        (tmp_path / "guest/helpers.py").write_text(helpers)
        (tmp_path / "guest/caller.py").write_text(CALLER.format(imports=imports, call=call))
        importlib.invalidate_caches()
        try:
            answer = importlib.import_module("guest.caller").answer
            return answer(10), not answer.stats.cache_hits
        finally:
            for name in ("guest", "guest.caller", "guest.helpers"):
                sys.modules.pop(name, None)

    return run


@pytest.mark.parametrize(
    ("imports", "call"),
    [
        ("from guest.helpers import scaled", "scaled"),
        ("lazy from guest.helpers import scaled", "scaled"),
        ("lazy import guest.helpers as helpers", "helpers.scaled"),
    ],
)
def test_a_change_in_another_file_is_seen_and_an_unrelated_one_is_not(run, imports, call):
    assert run(HELPERS, imports, call) == (21, True)
    assert run("UNUSED = 5\n\n" + HELPERS, "# moved down\n" + imports, call) == (21, False)
    assert run(HELPERS.replace("2 *", "3 *"), imports, call) == (31, True)
    assert run(HELPERS.replace("2 *", "3 *").replace("= 1", "= 4"), imports, call) == (34, True)


@pytest.mark.parametrize("damage", [lambda _: b"", lambda old: old[:-9], lambda old: old[:99] + bytes(len(old) - 99)])
def test_a_damaged_file_is_replaced(run, tmp_path, damage):
    run()
    (file,) = tmp_path.rglob("answer*.nbc")
    file.write_bytes(damage(file.read_bytes()))
    assert run() == (21, True)
    assert run() == (21, False)


def test_kernels_run_where_nothing_can_be_written(run, tmp_path, monkeypatch):
    run()
    (file,) = tmp_path.rglob("answer*.nbc")
    file.unlink()
    file.mkdir()  # unlike permissions, this stops root too
    assert run() == (21, True)
    assert list(file.parent.iterdir()) == [file]
    monkeypatch.setattr(caching.CacheImpl, "_locator_classes", [])
    assert run(imports="lazy from guest.helpers import scaled") == (21, True)


def test_other_peoples_code_compiles_in_silence(capsys):
    @jitclass([("count", numba.int64)])
    class Counter:
        def __init__(self):
            self.count = 3

    assert Counter().count == 3
    assert not capsys.readouterr().err
