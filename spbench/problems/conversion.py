"""What the conversions share: arrays go in, and arrays of known sizes come out."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from spbench.core.matrix import Csr, rebase
from spbench.core.memory import require_memory
from spbench.core.types import Array, type_of
from spbench.problems.problem import Arrays, Problem, Signature, Slot, Traffic, index_params
from spbench.verify import oracle

_COPIES = 5
"""Of a padded layout: the oracle's, the floor's, and those of a few back ends."""


class Conversion(Problem):
    """Its output is the arrays that its signature names."""

    @cached_property
    def expected(self) -> Arrays:
        raise NotImplementedError

    @property
    def params(self) -> dict[str, Any]:
        signature = self.signature
        values = signature.inputs.get("values")
        typed = {} if values is None else {"type": type_of(values.dtype).name}
        return typed | index_params(signature.widths, signature.base)

    @property
    def traffic(self) -> Traffic:
        sides = self.signature.inputs, self.signature.outputs
        return Traffic(*(sum(each.nbytes for each in side.values()) for side in sides))

    def from_zero_based(self, *arrays: Array) -> Arrays:
        """The output, from a peer's arrays in the order of the signature."""
        signature = self.signature
        return {
            name: array
            if name in ("values", "permutation")
            else rebase(array, 0, signature.base, slot.dtype)
            for (name, slot), array in zip(signature.outputs.items(), arrays, strict=False)
        }

    def check(self, output: Arrays, strict: bool) -> None:
        for name, due in self.expected.items():
            oracle.require_length(name, output[name], due)
            oracle.require_all(oracle.same(output[name], due), name, output[name], due)


@dataclass(frozen=True)
class CsrConversion(Conversion):
    """One that starts from CSR, or ends with it."""

    matrix: Csr

    @property
    def nnz(self) -> int:
        return self.matrix.nnz

    def signed(self, inputs: Arrays, sizes: dict[str, int], **facts: int) -> Signature:
        """With outputs of these sizes, each in the type that its name implies."""
        matrix = self.matrix
        types = {"idx": matrix.col_idx.dtype, "values": matrix.values.dtype}
        outputs = {
            name: Slot(size, types.get(name.rpartition("_")[2], matrix.row_ptr.dtype))
            for name, size in sizes.items()
        }
        return Signature(matrix.shape, matrix.widths, matrix.base, inputs, outputs, facts)


def require_room_for_padding(name: str, layout: str, slots: int, nnz: int, slot_bytes: int) -> None:
    purpose = f"{name}: {layout} has {slots:,} slots for {nnz:,} entries, and measuring it"
    require_memory(_COPIES * slots * slot_bytes, purpose)
