"""How numba kernels are compiled, cached and spread over threads."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

import numba

from tsforecast.support.kernel_cache import KernelCache


def kernel(function: Callable[..., Any] | None = None, **options: Any) -> Any:
    """`numba.njit`, cached on disk and free of the GIL, so that `in_chunks` can thread it."""
    if function is None:
        return partial(kernel, **options)
    compiled: Any = numba.njit(nogil=True, error_model="numpy", **options)(function)
    compiled._cache = KernelCache(compiled)  # numba has no public way to choose a cache for one function
    return compiled


def in_chunks(work: Callable[[int, int], object], total: int, size: int) -> None:
    """Call `work(first, last)` for each chunk of `range(total)`, on NUMBA_NUM_THREADS threads.

    Choose `size` so that a chunk takes well under a second: Ctrl-C is only seen between chunks.
    """
    firsts = range(0, total, size)
    lasts = [min(first + size, total) for first in firsts]
    threads = min(numba.config.NUMBA_NUM_THREADS, len(firsts))  # type: ignore[attr-defined]
    if threads <= 1:
        try:
            list(map(work, firsts, lasts, strict=False))
        except SystemError as error:  # how numba reports a Ctrl-C that arrives as a kernel returns several arrays
            cause: BaseException = error
            while cause.__cause__:
                cause = cause.__cause__
            if isinstance(cause, KeyboardInterrupt):
                raise cause from None
            raise
        return
    pool = ThreadPoolExecutor(threads)
    try:
        list(pool.map(work, firsts, lasts))
    finally:
        pool.shutdown(cancel_futures=True)
