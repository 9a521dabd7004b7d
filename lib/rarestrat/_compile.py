"""The one way in which hot loops are compiled."""

from collections.abc import Callable
from typing import Any

import numba


def compiled(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile with numba, releasing the GIL and caching on disk where that is possible.

    The cache misses edits to a compiled callee in another file, so compiled functions
    call only their neighbours in the same module.
    """
    try:
        return numba.njit(function, nogil=True, error_model="numpy", cache=True)
    except RuntimeError:  # numba found no writable folder
        return numba.njit(function, nogil=True, error_model="numpy")


def inlined(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile a helper into its caller, which saves counting references to its arrays."""
    return numba.njit(function, inline="always", error_model="numpy")
