"""Random streams: one for each stage, so that stages given the same seed stay independent."""

import zlib

import numpy as np

from rarestrat import _validate

Seed = int | np.random.Generator | None


def stream(seed: Seed, stage: str, *position: int) -> np.random.Generator:
    """The generator of one stage, or of one numbered piece of it."""
    path = (zlib.crc32(stage.encode()), *position)
    return np.random.default_rng(np.random.SeedSequence(fixed(seed), spawn_key=path))


def fixed(seed: Seed) -> int:
    """An integer that stands for `seed`; None draws one from the operating system."""
    if seed is None or isinstance(seed, np.random.Generator):
        return int(np.random.default_rng(seed).integers(2**63))
    return _validate.whole_number("seed", seed, 0)
