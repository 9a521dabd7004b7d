"""The folder in which finished chunks of long runs are kept. All of it can be rebuilt."""

import os
import tempfile
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import platformdirs
from numpy.typing import NDArray

Arrays = dict[str, NDArray[Any]]

FOLDER_VARIABLE = "RARESTRAT_CACHE"
_CHUNK, _PARTIAL = ".chunk.npz", ".chunk.part"


def cache_folder() -> Path:
    return Path(
        os.environ.get(FOLDER_VARIABLE) or platformdirs.user_cache_dir("rarestrat")
    ).expanduser()


def cache_size() -> int:
    """In bytes."""
    return sum(path.stat().st_size for path in _files())


def clear_cache() -> None:
    """Delete the chunks, and nothing else that the folder may hold."""
    for path in _files():
        path.unlink(missing_ok=True)


def load(key: str) -> Arrays | None:
    """None if the chunk is absent or damaged; a zip file carries checksums."""
    try:
        with (cache_folder() / f"{key}{_CHUNK}").open("rb") as file, np.load(file) as stored:
            arrays = dict(stored)
    except OSError, ValueError, EOFError, RuntimeError, zipfile.BadZipFile:
        return None
    names = arrays.pop("names", None)
    return arrays if names is not None and list(arrays) == names.tolist() else None


def store(key: str, arrays: Mapping[str, NDArray[Any]]) -> None:
    """A chunk appears whole or not at all, so several runs can share the folder."""
    folder, partial = cache_folder(), None
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.NamedTemporaryFile(suffix=_PARTIAL, dir=folder, delete=False) as file:
            partial = Path(file.name)
            np.savez(file, names=list(arrays), **arrays)  # type: ignore[arg-type]
        partial.replace(folder / f"{key}{_CHUNK}")
    except OSError as error:
        raise OSError(
            f"cannot write to the cache in {folder}: {error.strerror}. Finished chunks are kept; "
            f"make room, or set {FOLDER_VARIABLE} to another folder"
        ) from None
    finally:
        if partial:
            partial.unlink(missing_ok=True)


def _files() -> list[Path]:
    return [path for end in (_CHUNK, _PARTIAL) for path in cache_folder().glob(f"*{end}")]
