"""The chunk runner: short pieces of work on all cores, with results in order."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

import numba

from rarestrat import _validate

Item = TypeVar("Item")
Result = TypeVar("Result")


def in_order(
    work: Callable[[Item], Result], items: Iterable[Item], workers: int | None = None
) -> Iterator[Result]:
    """Yield `work(item)` for each item, from threads that stay only a little ahead.

    Memory is bounded, and Ctrl-C or closing the iterator drops what has not begun.
    `workers=None` means every core that the process may use, or NUMBA_NUM_THREADS.
    """
    count = worker_count(workers)
    if count == 1:
        yield from map(work, items)
        return
    pool = ThreadPoolExecutor(count, thread_name_prefix="rarestrat")
    pending: deque[Future[Result]] = deque()
    try:
        for item in items:
            pending.append(pool.submit(work, item))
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
