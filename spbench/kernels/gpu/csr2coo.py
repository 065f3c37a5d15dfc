"""csr2coo on a GPU."""

from spbench.kernels.compiler.families import Family
from spbench.kernels.compiler.params import arrays, int32
from spbench.kernels.compiler.rtc import THREADS
from spbench.kernels.gpu.device import Device
from spbench.kernels.gpu.memory import Region
from spbench.kernels.gpu.module import Module, load_for_widths, parts
from spbench.kernels.gpu.queue import FINDING_MACROS, FINDING_MEMBERS, Queue

LANES_THREADS = 512
"""The threads of a block in the kernel of lane groups, as in rocSPARSE."""
TILE, RESIDENT, MOST_TILES = 8192 - 32, 8, 7
"""A block takes TILE rows and entries. Their marks leave room for RESIDENT blocks."""
CSR2COO = Family(
    "csr2coo",
    arrays("const spb_ptr", "row_ptr")
    + arrays("spb_index", "out_row_idx")
    + FINDING_MEMBERS
    + int32("base", "group_bits", "tiles", "is_checked"),
    macros={
        **FINDING_MACROS,
        "LANES_THREADS": LANES_THREADS,
        "TILE": TILE,
        "RESIDENT": RESIDENT,
        "MOST_TILES": MOST_TILES,
    },
    by_widths=True,
)
_FEW_ENTRIES = 1 << 17
"""Up to here one block writes even the longest row sooner than the balanced kernel has searched."""


def group_bits(rows: int, nnz: int, wave: int) -> int:
    """A row gets the largest power of two of lanes that does not exceed the mean length."""
    return min(max(nnz // max(rows, 1), 2), wave).bit_length() - 1


def choose_algorithm(rows: int, nnz: int) -> str:
    """By the sizes alone: looking at the rows' lengths would be work that escapes the clock."""
    return "lanes" if rows + nnz <= _FEW_ENTRIES else "balanced"


def tiles_per_block(device: Device, work: int) -> int:
    """Several share the wait for one search, while the blocks still fill the device often."""
    filling = TILE * RESIDENT * device.multiprocessors
    return min(max(work // (4 * filling), 1), MOST_TILES)


def csr2coo_module(device: Device, row_ptr: Region, out: Region) -> Module:
    return load_for_widths(device, CSR2COO, row_ptr.dtype.itemsize, out.dtype.itemsize)


def expand_rows(
    queue: Queue,
    row_ptr: Region,
    out: Region,
    base: int = 0,
    algorithm: str | None = None,
    is_checked: bool = False,
) -> Region:
    """Writes the row of each entry to `out`, which must be aligned. The pointers must be valid,
    unless their check has been queued since the last wait, which `is_checked` says."""
    device, rows, nnz = queue.device, row_ptr.size - 1, out.size
    algorithm = algorithm or choose_algorithm(rows, nnz)
    bits, tiles = group_bits(rows, nnz, device.wave), tiles_per_block(device, rows + nnz)
    if algorithm == "lanes":
        blocks, threads = parts(rows << bits, LANES_THREADS), LANES_THREADS
    else:
        blocks, threads = parts(rows + nnz, tiles * TILE), THREADS
    queue.kernels(
        csr2coo_module(device, row_ptr, out),
        row_ptr=row_ptr,
        out_row_idx=out,
        base=base,
        group_bits=bits,
        tiles=tiles,
        is_checked=is_checked,
    ).launch(algorithm, blocks if nnz else 0, threads)
    return out
