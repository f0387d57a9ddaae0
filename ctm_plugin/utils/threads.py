"""Running a function over row ranges on several threads.

The ranges depend on the data alone, so the number of threads never changes a result. A pool lasts
for one `with` block, because a module-level pool would deadlock in a forked child.
"""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from itertools import pairwise
from typing import Self

import numpy as np
from threadpoolctl import threadpool_limits

from ctm_plugin.utils.validation import check_integer


def count_usable_cores() -> int:
    """Return the number of cores that this process may run on."""
    return os.process_cpu_count() or 1


def split_evenly(row_count: int, range_length: int) -> list[int]:
    """Return the bounds of consecutive ranges of `range_length` rows."""
    return [*range(0, row_count, max(range_length, 1)), row_count]


def split_by_nonzeros(indptr: np.ndarray, range_cost: int) -> list[int]:
    """Return the bounds of row ranges of about `range_cost`, where a row or nonzero costs 1."""
    row_count = len(indptr) - 1
    range_cost = max(range_cost, 1)
    if indptr[-1] + row_count <= range_cost:
        return [0, row_count]
    cumulative_costs = indptr + np.arange(row_count + 1)
    bounds = np.searchsorted(cumulative_costs, np.arange(0, cumulative_costs[-1], range_cost))
    return np.unique([*bounds, row_count]).tolist()


class ThreadPool:
    """A pool of `workers` threads, including the calling thread. By default, one per core."""

    def __init__(self, workers: int | None = None) -> None:
        self.workers = (
            count_usable_cores() if workers is None else check_integer("workers", workers, 1, 1024)
        )
        self._pool = ThreadPoolExecutor(max(self.workers - 1, 1))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._pool.shutdown()

    def map_ranges[Result](
        self, function: Callable[..., Result], bounds: Sequence[int], *args: object
    ) -> list[Result]:
        """Call function(start, stop, *args) for each range, and return the results in order."""
        pending_ranges = deque(enumerate(pairwise(bounds)))
        range_count = len(pending_ranges)
        results: dict[int, Result] = {}

        def process_ranges() -> None:
            try:
                while True:
                    try:
                        index, (start, stop) = pending_ranges.popleft()
                    except IndexError:
                        return
                    results[index] = function(start, stop, *args)
            finally:
                pending_ranges.clear()  # An error or an interrupt stops the other threads too.

        thread_count = min(self.workers, range_count)
        futures = [self._pool.submit(process_ranges) for _ in range(thread_count - 1)]
        process_ranges()
        for future in futures:
            future.result()
        return [results[index] for index in range(range_count)]

    def stream_results[Result](
        self, function: Callable[..., Result], calls: Iterable[Iterable[object]]
    ) -> Iterator[Result]:
        """Yield function(*arguments) for each of `calls`, in order, running `workers` at a time."""
        futures: deque[Future[Result]] = deque()
        for call_number, arguments in enumerate(calls, 1):
            if call_number % self.workers:
                futures.append(self._pool.submit(function, *arguments))
            else:
                result = function(*arguments)
                while futures:
                    yield futures.popleft().result()
                yield result
        while futures:
            yield futures.popleft().result()


class _BlasLimit:
    """BLAS's thread count is global, so overlapping blocks of several threads share one limit."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._holder_count = 0

    def __enter__(self) -> None:
        with self._lock:
            if not self._holder_count:
                self._limit = threadpool_limits(1, user_api="blas")
            self._holder_count += 1

    def __exit__(self, *exception: object) -> None:
        with self._lock:
            self._holder_count -= 1
            if not self._holder_count:
                self._limit.restore_original_limits()


_BLAS_LIMIT = _BlasLimit()


def limit_blas_threads() -> _BlasLimit:
    """Return a context with single-threaded BLAS, whose rounding depends on its thread count."""
    return _BLAS_LIMIT


@contextmanager
def open_blas_pool(workers: int | None = None) -> Iterator[ThreadPool]:
    """Yield a thread pool, during whose lifetime BLAS is single-threaded."""
    with limit_blas_threads(), ThreadPool(workers) as threads:
        yield threads
