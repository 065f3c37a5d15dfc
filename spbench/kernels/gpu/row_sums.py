"""The launches of csrc/gpu/row_sums.h, which sums rows for spmv, for reduce and for a check."""

from typing import Any

from spbench.kernels.compiler.params import arrays, int32, int64, pointer
from spbench.kernels.compiler.rtc import THREADS
from spbench.kernels.gpu.memory import Region
from spbench.kernels.gpu.module import Module, parts
from spbench.kernels.gpu.queue import FINDING_MACROS, FINDING_MEMBERS, Queue

PIECE = 1024
"""The entries of a long row that one wavefront sums."""
_ENTRIES_PER_LANE = 4
"""A row of the mean length gets enough lanes to have all its entries in flight at once."""
_WHOLE_PER_LANE, _LONGEST_WHOLE = 128, 2048
"""A wavefront takes its longer rows one after another. The more rows it has, the shorter they must
be, or else they are cut into pieces."""
_RESIDENT = 6
ROW_MEMBERS = (
    arrays("const spb_ptr", "row_ptr")
    + arrays("void", "pieces")
    + pointer("piece_counts", "uint64_t *")
    + FINDING_MEMBERS
    + int64("nnz")
    + int32("base", "group_bits", "longest_whole", "turn")
)
ROW_MACROS = {**FINDING_MACROS, "PIECE": PIECE, "RESIDENT": _RESIDENT}


def group_bits(rows: int, nnz: int, wave: int) -> int:
    """Each row gets 2 to this power of lanes."""
    lanes = parts(nnz, _ENTRIES_PER_LANE * rows) if rows and nnz else 1
    return (min(lanes, wave) - 1).bit_length()


def sum_rows(
    queue: Queue,
    module: Module,
    members: dict[str, Any],
    value_bytes: int,
    has_long_rows: bool = True,
) -> None:
    """`members` has `row_ptr` and `nnz`, beside the family's own. Only an operator, which has seen
    the rows before, can know that none is long."""
    device, rows, nnz = queue.device, members["row_ptr"].size - 1, members["nnz"]
    if not rows:
        return
    bits = members["group_bits"] = group_bits(rows, nnz, device.wave)
    longest = members["longest_whole"] = min(_WHOLE_PER_LANE << bits, _LONGEST_WHOLE)
    most_pieces = nnz // longest + nnz // PIECE if has_long_rows else 0
    if most_pieces:
        space = queue.scratch(most_pieces * 16 * (1 + parts(value_bytes, 16)))
        members["pieces"] = Region(space.address, most_pieces, space.dtype)
    members["piece_counts"], members["turn"] = queue.piece_counts, queue.next_turn()
    kernels = queue.kernels(module, **members)
    kernels.launch("sum_rows", parts(rows << bits, THREADS))
    blocks = min(parts(most_pieces * device.wave, THREADS), _RESIDENT * device.multiprocessors)
    kernels.launch("sum_pieces", blocks)
