"""The streaming kernel behind the memory floor."""

from collections.abc import Sequence

import numpy as np

from spbench.core.types import Array
from spbench.kernels.compiler.families import STREAM
from spbench.kernels.compiler.params import address
from spbench.kernels.compiler.spec import Spec
from spbench.kernels.cpu.call import Call
from spbench.kernels.cpu.conversion import LINE_BYTES, aligned_empty

_STREAMS = (1, 4)  # The second is MANY_STREAMS in csrc/cpu/stream.c.


def _whole_lines(size: int) -> Array:
    lines = -(-size // LINE_BYTES)
    words = aligned_empty(lines * LINE_BYTES // 8, np.dtype(np.uint64))
    words.fill(1)  # Untouched pages are all one shared page, which never leaves the cache.
    return words


def _variants(source: Array, target: Array, threads: int) -> list[Call]:
    """In one stream for each thread or in several, and through the cache or past it."""
    return [
        Call(Spec(STREAM), threads, source=source, target=target, bypass=bypass, streams=streams)
        for bypass in ((0, 1) if len(target) else (0,))
        for streams in _STREAMS
    ]


def stream_calls(read: int, written: int, threads: int) -> list[Call]:
    """Calls of which any one reads and writes so many bytes."""
    return _variants(_whole_lines(read), _whole_lines(written), threads)


def _lines_within(array: Array) -> Array:
    content = np.ascontiguousarray(array).view(np.uint8)
    content = content[-address(content) % LINE_BYTES :]
    return content[: len(content) - len(content) % LINE_BYTES].view(np.uint64)


def stream_calls_on(inputs: Sequence[Array], written: int, threads: int) -> list[Sequence[Call]]:
    """Groups of calls, of which any one reads these arrays and writes so many bytes."""
    read, variants = sum(array.nbytes for array in inputs), []
    for array in inputs:
        target = _whole_lines(1 + written * array.nbytes // read)
        variants.append(_variants(_lines_within(array), target, threads))
    return list(zip(*variants, strict=True))
