"""The streaming kernel behind the memory floor."""

import numpy as np

from spbench.compiler.encoding import Spec
from spbench.compiler.families import STREAM
from spbench.cpu.call import Call


def stream_calls(read: int, written: int, threads: int) -> list[Call]:
    """Calls that read and write so many bytes: through the cache, and past it."""
    # Ones, because untouched zeros are all one shared page, which never leaves the cache.
    source, target = np.ones(-(-read // 8), np.uint64), np.ones(-(-written // 8), np.uint64)
    return [
        Call(Spec(STREAM), threads, source=source, target=target, bypass=bypass)
        for bypass in ((0, 1) if written else (0,))
    ]
