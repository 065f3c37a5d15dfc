"""The layouts that a matrix can be multiplied in, and how each is made from CSR."""

from dataclasses import dataclass
from functools import cache

from spbench.core.matrix import Csr
from spbench.core.signature import (
    COLS,
    COO_INDICES,
    CSR,
    NNZ,
    ROWS,
    Arguments,
    Arrays,
    ArraySpec,
    Number,
    Role,
    Signature,
    values,
)
from spbench.ops import csr2bsr, csr2coo, csr2csc, csr2ell, csr2sell
from spbench.ops.conversion import checked_arguments, convert

TYPE_NAMES = ("fp64", "fp32", "fc64", "fc32")
NRHS = Number("nrhs", least=1, is_flag=True)
_TRIED_SIDES = range(2, 9)


@dataclass(frozen=True)
class Layout:
    name: str
    arrays: tuple[ArraySpec, ...]
    conversion: Signature | None = None
    """What makes it from CSR. The arrays that this neither reads nor writes stay as they are."""
    numbers: tuple[Number, ...] = ()
    y_length: str = "rows"
    x_length: str = "cols"

    def _request(self, matrix: Csr, block_dim: int) -> tuple[Signature, Arrays, dict[str, int]]:
        assert self.conversion
        inputs = {array.name: matrix.arrays[array.name] for array in self.conversion.inputs}
        numbers = {"rows": matrix.shape[0], "cols": matrix.shape[1], "nnz": matrix.nnz}
        if csr2bsr.SIDE in self.conversion.numbers:
            numbers["block_dim"] = block_dim
        return self.conversion, inputs, numbers

    def plan(self, matrix: Csr, block_dim: int, threads: int | None = None) -> Arguments:
        """The conversion's arguments, which tell the size of the layout before it is made."""
        return checked_arguments(*self._request(matrix, block_dim), threads, matrix.base)

    def made_from(self, matrix: Csr, block_dim: int, threads: int | None) -> Arrays:
        """It does all that a caller must do: it finds the size, allocates and converts."""
        arrays = matrix.arrays
        if self.conversion:
            arrays |= convert(*self._request(matrix, block_dim), "c", threads, matrix.base)
        return {array.name: arrays[array.name] for array in self.arrays}


_LAYOUTS = (
    Layout("csr", CSR),
    Layout("coo", (*COO_INDICES, values("nnz")), csr2coo.SIGNATURE),
    Layout("ell", csr2ell.ELL, csr2ell.SIGNATURE, (csr2ell.ELL_WIDTH,)),
    Layout(
        "bsr",
        csr2bsr.BSR,
        csr2bsr.SIGNATURE,
        (csr2bsr.SIDE, csr2bsr.BLOCKS),
        y_length=f"{csr2bsr.BLOCK_ROWS} * block_dim",
        x_length=f"{csr2bsr.BLOCK_COLS} * block_dim",
    ),
    Layout("sell", csr2sell.SELL, csr2sell.SIGNATURE, (csr2sell.STEPS,)),
    Layout("csc", csr2csc.SIGNATURE.outputs, csr2csc.SIGNATURE),
)
LAYOUTS = {layout.name: layout for layout in _LAYOUTS}
LAYOUTS_OF = {"spmv": tuple(LAYOUTS), "spmm": ("csr", "csc")}


@cache
def product_signature(op: str, layout_name: str) -> Signature:
    layout = LAYOUTS[layout_name]
    numbers, columns = ((NRHS,), " * nrhs") if op == "spmm" else ((), "")
    x = ArraySpec("x", Role.VALUE, layout.x_length + columns)
    y = ArraySpec("y", Role.VALUE, layout.y_length + columns)
    scalars = ArraySpec("alpha", Role.VALUE, "1"), ArraySpec("beta", Role.VALUE, "1")
    all_numbers = (NNZ, ROWS, COLS, *layout.numbers, *numbers)
    return Signature(op, (*layout.arrays, x, *scalars), all_numbers, (y,), updated=("y",))


def smallest_side(matrix: Csr, threads: int | None = None) -> int:
    """The side with which BSR takes the fewest bytes. The matrix must be canonical."""

    def size_with(side: int) -> int:
        outputs = LAYOUTS["bsr"].plan(matrix, side, threads).outputs
        return sum(slot.nbytes for slot in outputs.values())

    return min(_TRIED_SIDES, key=size_with)


def transposed(matrix: Csr, threads: int | None) -> Csr:
    arrays = LAYOUTS["csc"].made_from(matrix, 0, threads)
    return Csr(
        matrix.shape[::-1], arrays["col_ptr"], arrays["row_idx"], arrays["values"], matrix.base
    )
