"""Runs each CUDA kernel on a few shapes and checks it: short enough for compute-sanitizer."""

from pathlib import Path

import numpy as np
import strategies as sp
from device_arrays import Gpu
from scipy import sparse

import spbench
from spbench.bench.problems.build import BuildProblem
from spbench.bench.problems.coo2csr import Coo2csrProblem
from spbench.bench.problems.coosort import CoosortProblem
from spbench.bench.problems.csr2coo import Csr2cooProblem
from spbench.bench.problems.csr2csc import Csr2cscProblem
from spbench.bench.problems.csrsort import CsrsortProblem
from spbench.bench.problems.operand import in_order
from spbench.bench.problems.product import Operands, ProductProblem
from spbench.bench.problems.rebuild import RebuildProblem
from spbench.bench.problems.reduce import ReduceProblem
from spbench.core.definitions_file import read_definitions
from spbench.core.matrix import WIDTH_PAIRS, Coo
from spbench.core.types import TYPES
from spbench.files.read.generators import generate
from spbench.kernels.backends import BACKENDS
from spbench.kernels.job import Settings, Traffic

CUDA = BACKENDS["cuda"]
NAMES = read_definitions([str(Path(__file__).parent.parent / "examples/definitions.toml")])


def check(problem):
    job = CUDA.prepare(problem, Settings())
    job.run(1)
    problem.check(job.fetch(), strict=True)


def check_arrays_on_the_device(rng):
    """The functions check a caller's indices, and fill empty rows, with kernels of their own."""
    gpu = Gpu("cuda")
    matrix = sparse.random_array((3000, 500), density=0.002, format="csr", random_state=rng)
    maxima = spbench.reduce(gpu.matrix(matrix), "max", axis=1, fill=0)
    gpu.assert_equal(maxima, matrix.max(axis=1).toarray())
    operator = spbench.operator(gpu.matrix(matrix))
    operator.update(gpu.matrix(2 * matrix))
    assert np.allclose(gpu.fetch(operator.T @ gpu.array(np.ones(3000))), 2 * matrix.sum(axis=0))


def main():
    rng = np.random.default_rng(0)
    lengths = [0, *rng.integers(9, size=3000), 70_000, *[0] * 9000, 100, 700, 1, 0]
    for widths, base, type_name in zip(
        WIDTH_PAIRS, (0, 1, 1), ("fp64", "int8", "fc64"), strict=True
    ):
        value_type = TYPES[type_name]
        matrix = sp.csr_of(
            lengths,
            sp.random_values(rng, value_type, sum(lengths), value_type.kind == "i"),
            widths,
            base,
        )
        for algorithm in ("lanes", "balanced"):
            check(Csr2cooProblem(matrix, algorithm))
        check(Coo2csrProblem(matrix))
        check(Csr2cscProblem(matrix))
        check(CsrsortProblem(matrix))
        if value_type.kind in "fc":
            check(ProductProblem(Operands(matrix, alpha=2, beta=base)))
        for name in (
            ("plus", "any")
            if value_type.kind == "c"
            else ("plus", "min", "argmin,max", "sum,count")
        ):
            for axis in ("all", "rows", "cols"):
                check(ReduceProblem(matrix, NAMES.monoid(name, value_type, None), axis))
        wide = f"uniform:9000,{2 ** (8 * widths.index - 2)},20000"
        for spec, order in (
            ("rmat:10", "file"),
            ("rmat:9", "row"),
            ("rmat:9", "col"),
            (wide, "file"),
        ):
            tuples = in_order(generate(spec, value_type), order, 0).reindexed(
                widths.index_dtype, base
            )
            check(BuildProblem(tuples, *NAMES.dup("minus", value_type, None), widths))
            check(RebuildProblem(tuples, *NAMES.dup("minus", value_type, None), widths))
            check(CoosortProblem(tuples, widths))
    rows = np.concatenate([rng.integers(9000, size=60_000), np.full(1500, 77)]).astype(np.int32)
    with_long_row = Coo((9000, 9000), rows, rng.permutation(rows), rng.random(len(rows)))
    fp64 = TYPES["fp64"]
    check(BuildProblem(with_long_row, *NAMES.dup("minus", fp64, None), WIDTH_PAIRS[0]))
    check_arrays_on_the_device(rng)
    CUDA.floor(Traffic(100_001, 300_007), Settings())(1)
    print("each kernel gave the right result")


if __name__ == "__main__":
    main()
