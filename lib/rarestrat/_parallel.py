"""The chunk runner: short pieces of work on all cores, with results in order."""

import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache, partial
from itertools import chain, islice
from typing import Any

import numba
import threadpoolctl
from tqdm.auto import tqdm

from rarestrat import _validate

_TIMED_SECONDS, _WORTH_PROCESSES, _CHUNK_SECONDS = 0.1, 4.0, 0.2
_PATIENCE_SECONDS = 0.02  # between looks at whether anyone still wants a result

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
    import scipy.linalg  # noqa: F401  # its own copy of BLAS must be loaded to be found

    return threadpoolctl.ThreadpoolController().select(user_api="blas")


_blas = _Blas()


def in_order[Item, Result](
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
    try:
        yield from ahead(lambda item: pool.submit(alone, item), items, count)
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def in_processes[Item, Result](
    work: Callable[[Item], Result],
    items: Iterable[Item],
    total: int | None = None,
    workers: int | None = None,
) -> Iterator[Result]:
    """Like `in_order`, for short pieces of work that hold the GIL. `work` must pickle.

    Processes are slow to start, so the work begins here and moves only if it proves long.
    """
    count, items, start = worker_count(workers), iter(items), time.perf_counter()
    with _blas.on_one_thread():
        for done, item in enumerate(items, 1):
            checkpoint()
            yield work(item)
            if done.bit_count() == 1:  # time only the latest half, because the first ones compile
                seconds, start = time.perf_counter() - start, time.perf_counter()
                each, left = 2 * seconds / done, done if total is None else total - done
                if (
                    count > 1
                    and done > 8
                    and seconds > _TIMED_SECONDS
                    and each * left > _WORTH_PROCESSES
                ):
                    break
        else:
            return
    pool = process_pool(count)
    size = max(1, int(_CHUNK_SECONDS / each))
    chunks = iter(lambda: list(islice(items, size)), [])
    yield from chain.from_iterable(ahead(partial(pool.submit, _each, work), chunks, count))


def process_pool(workers: int) -> Any:
    """Processes that stay for a minute after their last work, each on one thread."""
    import loky

    one_thread = {f"{name}_NUM_THREADS": "1" for name in ("OPENBLAS", "MKL", "OMP", "NUMBA")}
    return loky.get_reusable_executor(workers, timeout=60, env=one_thread)


def progress[Item](items: Iterable[Item] | None = None, **options: Any) -> Any:
    """A bar that appears only if the work takes a while, and then only where someone can see it."""
    return tqdm(items, delay=2, leave=False, disable=None, **options)


def _each[Item, Result](work: Callable[[Item], Result], items: list[Item]) -> list[Result]:
    return [work(item) for item in items]


def ahead[Item, Result](
    submit: Callable[[Item], Future[Result]], items: Iterable[Item], workers: int
) -> Iterator[Result]:
    """Results in order, with only enough submitted to keep the workers busy."""
    pending: deque[Future[Result]] = deque()

    def oldest() -> Result:
        while not wait([pending[0]], _PATIENCE_SECONDS).done:
            checkpoint()
        return pending.popleft().result()

    try:
        for item in items:
            checkpoint()
            pending.append(submit(item))
            if len(pending) > 2 * workers:
                yield oldest()
        while pending:
            yield oldest()
    finally:
        for future in pending:
            future.cancel()


def worker_count(workers: int | None = None) -> int:
    if workers is None:
        return int(numba.config.NUMBA_NUM_THREADS)  # type: ignore[attr-defined]
    return _validate.whole_number("workers", workers, 1, 1024)


def spans(count: int, step: int) -> Iterator[range]:
    """Split `range(count)` into runs of `step`."""
    return (range(start, min(start + step, count)) for start in range(0, count, step))


def last[Result](results: Iterable[Result]) -> Result:
    """Run a stream of ever better results to its end."""
    return deque(results, maxlen=1)[0]
