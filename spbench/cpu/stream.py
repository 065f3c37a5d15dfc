"""The streaming kernel behind the memory floor."""

import numpy as np

from spbench.compiler.encoding import Spec
from spbench.compiler.families import STREAM
from spbench.core.types import Array
from spbench.cpu.call import Call
from spbench.cpu.conversion import LINE_BYTES, aligned_empty

_STREAMS = (1, 4)  # The second is MANY_STREAMS in csrc/cpu/stream.c.


def _whole_lines(size: int) -> Array:
    lines = -(-size // LINE_BYTES)
    words = aligned_empty(lines * LINE_BYTES // 8, np.dtype(np.uint64))
    words.fill(1)  # Untouched pages are all one shared page, which never leaves the cache.
    return words


def stream_calls(read: int, written: int, threads: int) -> list[Call]:
    """Calls that read and write so many bytes: in one stream for each thread or in several, and
    through the cache or past it."""
    source, target = _whole_lines(read), _whole_lines(written)
    return [
        Call(Spec(STREAM), threads, source=source, target=target, bypass=bypass, streams=streams)
        for bypass in ((0, 1) if written else (0,))
        for streams in _STREAMS
    ]
