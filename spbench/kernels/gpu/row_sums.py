"""The launches of csrc/gpu/row_sums.h, which sums rows for spmv, for reduce and for a check."""

from typing import Any

from spbench.kernels.compiler.params import arrays, int32, int64, pointer
from spbench.kernels.compiler.rtc import THREADS
from spbench.kernels.gpu.memory import Region
from spbench.kernels.gpu.module import Module, parts
from spbench.kernels.gpu.queue import FINDING_MACROS, FINDING_MEMBERS, Queue

PIECE = 256
"""The entries of a long row that one wavefront sums."""
_ENTRIES_PER_LANE = 6
"""A row of the mean length gets enough lanes that each has at most so many entries."""
_ROUNDS = 6
"""A wavefront takes its longer rows one after another, in at most so many rounds of loads."""
_FEW_ENTRIES = 16
"""The most entries for each of a row's own lanes."""
_RESIDENT = 4
"""So many blocks leave a thread 64 registers, which hold all its loads at once."""
ROW_MEMBERS = (
    arrays("const spb_ptr", "row_ptr")
    + arrays("void", "pieces")
    + pointer("piece_counts", "uint64_t *")
    + FINDING_MEMBERS
    + int64("nnz")
    + int32("base", "group_bits", "turn")
)
ROW_MACROS = {
    **FINDING_MACROS,
    "PIECE": PIECE,
    "ROUNDS": _ROUNDS,
    "FEW_ENTRIES": _FEW_ENTRIES,
    "RESIDENT": _RESIDENT,
}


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
    most_pieces = nnz // (_FEW_ENTRIES << bits) + nnz // PIECE if has_long_rows else 0
    if most_pieces:
        space = queue.scratch(most_pieces * 16 * (1 + parts(value_bytes, 16)))
        members["pieces"] = Region(space.address, most_pieces, space.dtype)
    members["piece_counts"], members["turn"] = queue.piece_counts, queue.next_turn()
    kernels = queue.kernels(module, members)
    kernels.launch("sum_rows", parts(rows << bits, THREADS))
    blocks = min(parts(most_pieces * device.wave, THREADS), 2 * _RESIDENT * device.multiprocessors)
    kernels.launch("sum_pieces", blocks)
