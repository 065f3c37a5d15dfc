"""The launches of csrc/gpu/row_tiles.h, which sums rows for spmv and for reduce."""

from typing import Any

import numpy as np

from spbench.kernels.compiler.params import arrays, int32
from spbench.kernels.compiler.rtc import THREADS
from spbench.kernels.gpu.device import Buffer
from spbench.kernels.gpu.module import BlockValues, Launch, Module, parts

TILE_MEMBERS = (
    arrays("const spb_ptr", "row_ptr")
    + arrays("spb_value", "heads", "tails")
    + arrays("int64_t", "open_rows")
    + int32("base")
)


def tile_launches(
    module: Module, given: BlockValues, work: int, steps: int, dtype: np.dtype[Any]
) -> list[Launch]:
    """`work` counts the rows and the entries, and `steps` those of them that a thread takes.

    Each run searches for the tiles' rows afresh, so nothing about the matrix escapes the clock.
    """
    device, tiles = module.device, parts(work, THREADS * steps)
    block = given | {
        "open_rows": Buffer(device, tiles + 1, np.int64),
        "heads": Buffer(device, tiles, dtype),
        "tails": Buffer(device, tiles, dtype),
    }
    blocks = {
        "search": parts((tiles + 1) * device.wave, THREADS),
        "sum_tiles": tiles,
        "join": parts(tiles, THREADS),
    }
    return [Launch(module, kernel, count, THREADS, block) for kernel, count in blocks.items()]
