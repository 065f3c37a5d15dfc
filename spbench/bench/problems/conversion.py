"""What the problems of all conversions share: arrays go in, and arrays of known sizes come out."""

from collections.abc import Callable
from functools import cached_property, partial
from typing import Any

from spbench.bench.oracles import oracle
from spbench.bench.problems.problem import Problem, index_params
from spbench.core.machine import require_memory
from spbench.core.matrix import Csr
from spbench.core.signature import Arrays, ArraySpec, Role
from spbench.core.types import type_of
from spbench.kernels.job import Traffic
from spbench.kernels.requests import KernelCall
from spbench.ops.conversion import convert

_COPIES = 5
"""A padded layout is held by the oracle, by the floor and by a few back ends at once."""
_MOST_SKIPPED = 1 / 3
"""GB/s counts skipped bytes too. Beyond this share of them, it is not worth showing."""


class Conversion(KernelCall, Problem):
    """Each conversion's subclass adds the oracle."""

    compressed_line = "row"
    """What the output has a pointer for."""

    @cached_property
    def expected(self) -> Arrays:
        raise NotImplementedError

    @property
    def params(self) -> dict[str, Any]:
        arguments = self.arguments
        values = arguments.inputs.get("values")
        value_type = {} if values is None else {"type": type_of(values.dtype).name}
        return {**arguments.choices, **value_type, **index_params(arguments.widths, arguments.base)}

    @property
    def input_bytes(self) -> int:
        return sum(array.nbytes for array in self.arguments.inputs.values())

    @property
    def output_bytes(self) -> int:
        return sum(slot.nbytes for slot in self.arguments.outputs.values())

    @cached_property
    def skippable_bytes(self) -> int:
        """The input that a search can pass over, because it is sorted."""
        return 0

    @property
    def traffic(self) -> Traffic:
        return Traffic(self.input_bytes - self.skippable_bytes, self.output_bytes)

    @property
    def nominal_bytes(self) -> int:
        return self.input_bytes + self.output_bytes

    @property
    def skips_input(self) -> bool:
        return self.skippable_bytes > _MOST_SKIPPED * self.nominal_bytes

    @property
    def has_size_to_find(self) -> bool:
        return self.arguments.signature.size is not None

    def allocating_call(self, threads: int) -> Callable[[], object] | None:
        arguments, size = self.arguments, self.arguments.signature.size
        if arguments.omitted:  # The Python functions always move the values.
            return None
        numbers = {
            name: n for name, n in arguments.numbers.items() if not size or name != size.name
        }
        given = arguments.signature, arguments.inputs, numbers, "c", threads, arguments.base
        return partial(convert, *given)

    def locate(self, array: ArraySpec, k: int) -> str:
        """Where in the matrix the element `k` of this output belongs."""
        if array.role is Role.POINTER:
            return oracle.at_pointer(self.compressed_line, self.arguments.base)(k)
        return self.locate_entry(array, k)

    def locate_entry(self, array: ArraySpec, k: int) -> str:
        entries = self.as_matrix(self.expected)
        return oracle.at_entry(entries.rows, entries.cols)(k)

    def check(self, output: Arrays, strict: bool) -> None:
        for array in self.arguments.signature.outputs:
            if array.name in self.expected:
                got, expected = output[array.name], self.expected[array.name]
                oracle.require_length(array.name, got, expected)
                right = oracle.same(got, expected)
                oracle.require_all(right, array.name, got, expected, partial(self.locate, array))


def require_room_for_padding(name: str, layout: str, slots: int, matrix: Csr) -> None:
    purpose = f"{name}: {layout} has {slots:,} slots for {matrix.nnz:,} entries, and measuring it"
    require_memory(_COPIES * slots * (matrix.widths.index + matrix.values.itemsize), purpose)


def padding_share(nnz: int, slots: int) -> float:
    return 1 - nnz / slots if slots else 0.0
