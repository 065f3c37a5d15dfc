"""Random draws that are the same on every machine and in every release."""

import hashlib
from typing import Any

import numpy as np

from spbench.compiler.library import ffi, handle_of, library
from spbench.core.types import Array


def _stream(seed: int, purpose: str) -> tuple[Any, int]:
    digest = hashlib.sha256(f"{seed}:{purpose}".encode()).digest()
    return handle_of(None), int.from_bytes(digest[:8], "little")


def uniform(seed: int, purpose: str, limit: int, count: int) -> Array:
    """`count` integers below `limit`, from a stream of their own for each purpose."""
    out = np.empty(count, np.int64)
    library().spb_uniform(*_stream(seed, purpose), limit, count, ffi.from_buffer(out))
    return out


def rmat_edges(seed: int, scale: int, count: int) -> tuple[Array, Array]:
    rows, cols = np.empty(count, np.int64), np.empty(count, np.int64)
    buffers = ffi.from_buffer(rows), ffi.from_buffer(cols)
    library().spb_rmat(*_stream(seed, "rmat"), scale, count, *buffers)
    return rows, cols
