"""Long runs: seeded chunks, made in other processes or on a cluster, and cached on disk.

A chunk's inputs travel with it and its result comes back, so workers need no shared disk.
"""

import ast
import hashlib
import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple

from rarestrat import _parallel
from rarestrat.cache import Arrays, load, store

SCHEDULER_VARIABLE = "RARESTRAT_SCHEDULER"
_PATIENCE = 10  # seconds, for a scheduler to answer and to have a worker
_PACKAGE = Path(__file__).parents[1]


class Chunk(NamedTuple):
    """`work(*inputs())` gives its arrays. The inputs are fetched only if it is not in the cache."""

    key: str
    work: Callable[..., Arrays]
    inputs: Callable[[], tuple[Any, ...]]


def chunk_key(kind: str, code: tuple[str, ...], *parameters: Any) -> str:
    """A name that changes with the parameters, and with the source files that `code` matches."""
    described = repr((_fingerprint(code), parameters)).encode()
    return f"{kind}-{hashlib.sha256(described).hexdigest()[:32]}"


class Workers(NamedTuple):
    submit: Callable[..., Future[Arrays]]
    cores: int

    def finished(self, chunks: Iterable[Chunk]) -> Iterator[Arrays]:
        """Each chunk's arrays, in order."""
        unstored: list[str | None] = []

        def start(chunk: Chunk) -> Future[Arrays]:
            stored = load(chunk.key)
            unstored.append(chunk.key if stored is None else None)
            if stored is None:
                return self.submit(chunk.work, *chunk.inputs())
            done: Future[Arrays] = Future()
            done.set_result(stored)
            return done

        for arrays in _parallel.ahead(start, chunks, self.cores):
            if key := unstored.pop(0):
                store(key, arrays)
            yield arrays


@contextmanager
def workers(scheduler: str | None = None) -> Iterator[Workers]:
    """Local processes, or the Dask cluster at `scheduler` or in RARESTRAT_SCHEDULER."""
    address = scheduler or os.environ.get(SCHEDULER_VARIABLE)
    if not address:
        cores = _parallel.worker_count()
        yield Workers(lambda *job: _parallel.process_pool(cores).submit(*job), cores)
        return
    import distributed  # slow to import

    try:
        client = distributed.Client(address, timeout=_PATIENCE, set_as_default=False)
    except OSError:
        raise OSError(f"no Dask scheduler answers at {address}") from None
    with client:
        try:
            client.wait_for_workers(1, timeout=_PATIENCE)
        except TimeoutError:
            raise OSError(f"the Dask scheduler at {address} has no workers") from None
        # Results are cached under this machine's code, so the workers' must be the same.
        everything = ("**/*.py",)
        if set(client.run(_fingerprint, everything).values()) != {_fingerprint(everything)}:
            raise OSError(
                f"the workers at {address} have other versions of rarestrat, msprime or NumPy"
            )
        yield Workers(client.get_executor(pure=False).submit, sum(client.nthreads().values()))


@cache
def _fingerprint(code: tuple[str, ...]) -> str:
    """Comments and layout are left out, so that tidying the source keeps the cache."""
    paths = sorted(path for pattern in code for path in _PACKAGE.glob(pattern))
    sources = [ast.unparse(ast.parse(path.read_bytes())) for path in paths]
    libraries = [version(name) for name in ("msprime", "numpy")]
    return hashlib.sha256(repr((sources, libraries)).encode()).hexdigest()
