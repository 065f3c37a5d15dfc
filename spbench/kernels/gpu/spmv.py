"""spmv on a GPU, for CSR."""

from collections.abc import Mapping

from spbench.core.matrix import Widths
from spbench.core.types import type_of
from spbench.kernels.compiler.families import Family
from spbench.kernels.compiler.params import arrays
from spbench.kernels.compiler.rtc import THREADS
from spbench.kernels.compiler.spec import Spec
from spbench.kernels.gpu.device import Buffer
from spbench.kernels.gpu.module import BlockValues, load
from spbench.kernels.gpu.row_tiles import TILE_MEMBERS, tile_launches

_STEPS = 7
"""The entries and row ends that a thread takes. An odd number spreads the threads over the banks
of shared memory."""
_RESIDENT = 4
"""So many blocks leave a thread 64 registers, which hold all its loads at once."""
TILE = THREADS * _STEPS
SPMV_CSR = Family(
    "spmv_csr",
    TILE_MEMBERS
    + arrays("const spb_index", "col_idx")
    + arrays("const spb_value", "values", "x", "alpha", "beta")
    + arrays("spb_value", "y"),
    macros={"STEPS": _STEPS, "RESIDENT": _RESIDENT},
    by_widths=True,
)


class CsrProduct:
    """Updates `y` in place. `inputs` has the matrix's three arrays, x, alpha and beta."""

    def __init__(self, inputs: Mapping[str, Buffer], y: Buffer, base: int) -> None:
        device = y.device
        widths = Widths(inputs["row_ptr"].dtype.itemsize, inputs["col_idx"].dtype.itemsize)
        self.module = load(device, Spec(SPMV_CSR, source=type_of(y.dtype), widths=widths))
        given: BlockValues = {**inputs, "y": y, "base": base}
        work = y.size + inputs["values"].size
        self._launches = tile_launches(self.module, given, work, _STEPS, y.dtype)

    def run(self) -> None:
        for launch in self._launches:
            launch()
