"""How spgemm is measured and verified."""

from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from spbench.bench.oracles import oracle
from spbench.bench.oracles.product import transpose_of
from spbench.bench.oracles.rounding import Bound
from spbench.bench.problems import Operation
from spbench.bench.problems.operand import Operand
from spbench.bench.problems.options import Options, Parameter
from spbench.bench.problems.problem import Problem, SparseProduct, index_params
from spbench.bench.problems.spmv import factor_type
from spbench.core.errors import InputError
from spbench.core.machine import require_memory
from spbench.core.matrix import Coo, Csr
from spbench.core.signature import Arrays
from spbench.core.types import TYPES, type_of
from spbench.files.formats.options import Reading
from spbench.files.io.collection import located
from spbench.files.read.generators import generate
from spbench.files.read.opening import read_stored
from spbench.kernels.cpu.call import handle_for
from spbench.kernels.cpu.spgemm import count_entries
from spbench.kernels.job import Traffic
from spbench.kernels.requests import KernelCall
from spbench.ops.layouts import TYPE_NAMES
from spbench.ops.spgemm import SIGNATURE, arguments_of, with_common_widths

_BYTES_PER_ENTRY = 120
"""Of C: the oracle's arrays, the floor's, and the outputs of a few back ends."""

TIMES = Parameter(
    "times",
    None,
    "The file of B. Default: A itself, or its transpose if A is not square.",
    "FILE",
    is_file=True,
)
TIMES_GEN = Parameter("times_gen", None, "Generate B, as --gen generates A.", "SPEC")


class SpgemmProblem(KernelCall, Problem):
    def __init__(self, a: Csr, b: Csr, entries: int, choices: dict[str, str]) -> None:
        super().__init__(arguments_of(a, b, entries))
        self._a, self._b, self._choices = a, b, choices

    @property
    def params(self) -> dict[str, Any]:
        a = self._a
        value_type = {"type": type_of(a.values.dtype).name}
        return self._choices | value_type | index_params(a.widths, a.base)

    @property
    def traffic(self) -> Traffic:
        read = sum(array.nbytes for array in self.arguments.inputs.values())
        return Traffic(read, sum(slot.nbytes for slot in self.arguments.outputs.values()))

    @property
    def has_size_to_find(self) -> bool:
        return True

    @cached_property
    def sparse_product(self) -> SparseProduct:
        a, b = self._a, self._b
        terms = np.diff(b.row_ptr)[a.col_idx - a.base].sum(dtype=np.int64)
        return SparseProduct(b.shape[1], b.nnz, self.arguments.numbers["out_nnz"], int(terms))

    @cached_property
    def _expected(self) -> tuple[Csr, Bound]:
        from spbench.bench.oracles.spgemm import product_bound  # It imports SciPy.

        pattern, bound = product_bound(self._a, self._b)
        return pattern.reindexed(self._a.widths, self._a.base), bound

    def check(self, output: Arrays, strict: bool) -> None:
        (pattern, bound), values = self._expected, output["values"]

        def locate(k: int) -> str:
            entries = pattern.to_coo()
            return oracle.at_entry(entries.rows, entries.cols)(k)

        at_pointer = oracle.at_pointer("row", pattern.base)
        oracle.require_equal("row_ptr", output["row_ptr"], pattern.row_ptr, at_pointer)
        oracle.require_equal("col_idx", output["col_idx"], pattern.col_idx, locate)
        oracle.require_length("values", values, bound.exact)
        oracle.require_all(bound.admits(values), "values", values, bound.exact, locate)

    def as_matrix(self, output: Arrays) -> Coo:
        return Csr((self._a.shape[0], self._b.shape[1]), **output, base=self._a.base).to_coo()


def _second_operand(options: Options) -> tuple[Operand | None, dict[str, str]]:
    """B, if the user has named one, and the parameter that names it in a result."""
    file, spec = TIMES.value_in(options), TIMES_GEN.value_in(options)
    if file and spec:
        raise InputError("--times and --times-gen both give B; leave one out")
    if file:
        tuples = read_stored(located(file), Reading(wanted=options.stored)).tuples
        return Operand(tuples, Path(file).name), {TIMES.name: file}
    if spec:
        tuples = generate(spec, options.stored or TYPES["fp64"], options.seed + 1)
        return Operand(tuples, spec, generated=True), {TIMES_GEN.name: spec}
    return None, {}


def make(operand: Operand, options: Options) -> SpgemmProblem:
    second, choices = _second_operand(options)
    types = [factor_type("spgemm", each, options).dtype for each in (operand, second) if each]
    options = replace(options, type=type_of(np.result_type(*types)), from_type=None)
    a = operand.csr(options)
    b = second.csr(options) if second else a if a.shape[0] == a.shape[1] else transpose_of(a)
    if second and a.shape[1] != b.shape[0]:
        raise InputError(
            f"shape mismatch: {operand.name} has {a.shape[1]:,} columns, "
            f"and {second.name} has {b.shape[0]:,} rows"
        )
    entries, _ = count_entries(*with_common_widths(a, b), handle_for(None))
    options.widths((a.shape[0], b.shape[1]), entries)  # It refuses a --ptr that is too narrow.
    require_memory(_BYTES_PER_ENTRY * entries, f"measuring a product with {entries:,} entries")
    return SpgemmProblem(*with_common_widths(a, b, entries), entries, choices)


OPERATION = Operation(
    signature=SIGNATURE,
    examples=(
        "matrices/poisson.mtx --backend c,scipy",
        "--gen uniform:2000,500,20000 --times-gen uniform:500,3000,9000",
    ),
    make=make,
    parameters=(TIMES, TIMES_GEN),
    default_input="laplace3d:40",
    types=TYPE_NAMES,
    tried_types=TYPE_NAMES[:3],
    details="C has sorted columns, and keeps the entries that cancel.",
)
