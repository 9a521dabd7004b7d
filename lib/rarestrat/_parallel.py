"""The chunk runner: short pieces of work on all cores, with results in order."""

import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from typing import Any, TypeVar

import numba
import threadpoolctl

from rarestrat import _validate

Item = TypeVar("Item")
Result = TypeVar("Result")

# A thread that sets this can have its work stopped from outside, at the next `checkpoint`.
is_stale: ContextVar[Callable[[], bool]] = ContextVar("is_stale", default=lambda: False)


class Abandoned(Exception):
    """No one wants the result any more."""


def checkpoint() -> None:
    if is_stale.get()():
        raise Abandoned


class _Blas:
    """NumPy's own threads, which would fight ours. The limit is shared by the whole process."""

    def __init__(self) -> None:
        self._lock, self._users = threading.Lock(), 0
        self._limit: Any = None

    @contextmanager
    def on_one_thread(self) -> Iterator[None]:
        with self._lock:
            self._users += 1
            if self._users == 1:
                self._limit = _blas_libraries().limit(limits=1)
        try:
            yield
        finally:
            with self._lock:
                self._users -= 1
                if self._users == 0:
                    self._limit.restore_original_limits()


@cache
def _blas_libraries() -> Any:
    return threadpoolctl.ThreadpoolController().select(user_api="blas")


_blas = _Blas()


def in_order(
    work: Callable[[Item], Result], items: Iterable[Item], workers: int | None = None
) -> Iterator[Result]:
    """Yield `work(item)` for each item, from threads that stay only a little ahead.

    Memory is bounded, and Ctrl-C or closing the iterator drops what has not begun.
    `workers=None` means every core that the process may use, or NUMBA_NUM_THREADS.
    """
    count = worker_count(workers)
    if count == 1:
        for item in items:
            checkpoint()
            yield work(item)
        return

    def alone(item: Item) -> Result:
        with _blas.on_one_thread():
            return work(item)

    pool = ThreadPoolExecutor(count, thread_name_prefix="rarestrat")
    pending: deque[Future[Result]] = deque()
    try:
        for item in items:
            checkpoint()
            pending.append(pool.submit(alone, item))
            if len(pending) > 2 * count:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def worker_count(workers: int | None = None) -> int:
    if workers is None:
        return int(numba.config.NUMBA_NUM_THREADS)  # type: ignore[attr-defined]
    return _validate.whole_number("workers", workers, 1, 1024)


def spans(count: int, step: int) -> Iterator[range]:
    """Split `range(count)` into runs of `step`."""
    return (range(start, min(start + step, count)) for start in range(0, count, step))


def last(results: Iterable[Result]) -> Result:
    """Run a stream of ever better results to its end."""
    return deque(results, maxlen=1)[0]
