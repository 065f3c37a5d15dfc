"""csr2coo on the CPU."""

from spbench.compiler.encoding import Spec
from spbench.core.matrix import Widths
from spbench.core.types import Array
from spbench.cpu.call import Call


def csr2coo_call(row_ptr: Array, out: Array, base: int, threads: int) -> Call:
    """`row_ptr` must ascend from `base` to `len(out) + base`."""
    spec = Spec("csr2coo", widths=Widths(row_ptr.itemsize, out.itemsize))
    return Call(spec, threads, row_ptr=row_ptr, row_idx=out, base=base)
