"""Keep thousands of small matrix products off the BLAS thread pool.

Its threads spin while they wait for each other, so with one core taken by other work a fit runs several times slower.
"""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from functools import cache

from threadpoolctl import ThreadpoolController


@contextmanager
def one_blas_thread() -> Iterator[None]:
    # A caller on another thread may hold the limit already, and restoring its 1 later would make that permanent.
    is_threaded = any(library.num_threads > 1 for library in _blas().lib_controllers)
    with _blas().limit(limits=1) if is_threaded else nullcontext():
        yield


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")
