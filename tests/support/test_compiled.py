"""Ctrl-C reaches the caller as a KeyboardInterrupt, whatever numba makes of it."""

import pytest

from tsforecast.support.compiled import in_chunks


@pytest.mark.parametrize(("cause", "seen"), [(KeyboardInterrupt, KeyboardInterrupt), (OSError, SystemError)])
def test_an_interrupt_is_unwrapped_and_nothing_else(cause, seen):
    def work(first, last):
        inner = SystemError()
        inner.__cause__ = cause()
        raise SystemError from inner

    with pytest.raises(seen):
        in_chunks(work, 1, 1)
