"""One conformance test over every conversion and back end, and what is particular to each."""

import numpy as np
import pytest
import strategies as sp
from engines import CPU_ENGINES, ENGINES, can_run
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from kernels.test_operations import BACKENDS_WITH

import spbench
from spbench.bench.problems.bsr2csr import Bsr2csrProblem
from spbench.bench.problems.coo2csr import Coo2csrProblem
from spbench.bench.problems.coosort import CoosortProblem
from spbench.bench.problems.csr2bsr import BlockOracle, Csr2bsrProblem
from spbench.bench.problems.csr2coo import Csr2cooProblem
from spbench.bench.problems.csr2csc import Csr2cscProblem
from spbench.bench.problems.csr2ell import Csr2ellProblem
from spbench.bench.problems.csr2sell import Csr2sellProblem, SliceOracle
from spbench.bench.problems.csrsort import CsrsortProblem
from spbench.bench.problems.ell2csr import Ell2csrProblem
from spbench.core.errors import WrongResultError
from spbench.core.matrix import WIDTH_PAIRS
from spbench.core.operations import CONVERSIONS
from spbench.core.types import TYPES

SIZED = st.sampled_from([TYPES[name] for name in ("int8", "int16", "fp32", "fp64", "fc64")])
MATRICES = SIZED.flatmap(sp.matrices)
BLOCKS = st.builds(BlockOracle, MATRICES, st.sampled_from([1, 2, 2, 3, 4, 7]))
PROBLEMS = {
    "csr2coo": st.builds(Csr2cooProblem, MATRICES),
    "coo2csr": st.builds(Coo2csrProblem, MATRICES),
    "csr2csc": st.builds(Csr2cscProblem, MATRICES, st.sampled_from(["numeric", "symbolic"])),
    "coosort": sp.tuples(TYPES["bool"]).map(lambda drawn: CoosortProblem(*drawn)),
    "csrsort": st.builds(CsrsortProblem, MATRICES),
    "csr2ell": st.builds(Csr2ellProblem, MATRICES),
    "ell2csr": st.builds(Ell2csrProblem, MATRICES),
    "csr2bsr": st.builds(Csr2bsrProblem, BLOCKS),
    "bsr2csr": st.builds(Bsr2csrProblem, BLOCKS),
    "csr2sell": st.builds(Csr2sellProblem, st.builds(SliceOracle, MATRICES)),
}
SAMPLE = "--mtx", "matrices/assembly.mtx", "--iters", "1"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("engine", "op"),
    [(engine, op) for op in CONVERSIONS for engine in ENGINES if engine.has(op)],
    ids=str,
    indirect=["engine"],
)
@settings(max_examples=settings().max_examples // 2)
@given(data=st.data())
def test_matches_the_oracle(engine, op, data):
    problem = data.draw(PROBLEMS[op])
    assume(sum(problem.traffic) < 40_000_000)
    problem.check(engine.run(problem), strict=True)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("op", "spec", "options"),
    [
        ("coo2csr", "uniform:3000000,9000,4000000", {"base": 1}),
        ("coo2csr", "uniform:6400000,9000,6400000", {}),
        ("coo2csr", "heavy:900,9000000,7000000", {}),
        ("coo2csr", "heavy:9000,90000,200000", {}),
        ("coo2csr", "rmat:11,64", {"index": 8}),
        ("csr2csc", "laplace3d:50", {"base": 1}),
        *(
            ("csr2csc", "uniform:9000,900000,1100000", {"type": TYPES[name]})
            for name in ("int8", "int16")
        ),
        ("csr2csc", "rmat:16", {"ptr": 8}),
        ("csr2csc", "rmat:17,12", {"own": {"action": "symbolic"}, "base": 1}),
        ("csr2csc", "uniform:900000,1,900000", {}),
        ("csr2csc", "uniform:900000,300,900000", {"type": TYPES["fc64"]}),
        ("csr2csc", "uniform:1,900000,900000", {}),
        ("csr2csc", "uniform:30,3000000,600000", {"index": 8}),
        ("coosort", "rmat:16", {"base": 1}),
        ("coosort", "uniform:2,2,900000", {}),
        ("coosort", "laplace3d:70", {}),
        ("coosort", "uniform:1000000000000,1000000000000,300000", {}),
        ("csrsort", "heavy:3000,900000,600000", {"base": 1}),
        ("csrsort", "uniform:50,4000000000000000000,20000", {}),
        ("csr2ell", "uniform:300001,9000,900000", {}),
        ("csr2ell", "heavy:700,900,1500", {"base": 1}),
        ("csr2bsr", "distinct:41,31,1260", {"base": 1}),
        ("ell2csr", "uniform:300001,9000,900000", {"base": 1}),
        ("bsr2csr", "rmat:16", {"base": 1}),
        ("bsr2csr", "uniform:9000,9000,200000", {"own": {"block_dim": 5}, "type": TYPES["int8"]}),
        ("csr2bsr", "uniform:9,4000000000000000000,2000", {"own": {"block_dim": 3}}),
    ],
)
def test_large_and_extreme_inputs(monkeypatch, op, spec, options):
    """They take the paths that bypass the cache, partition, or cannot pack their keys."""
    problem = sp.problem_of(op, spec, **options)
    for engine in CPU_ENGINES:
        monkeypatch.setenv("SPBENCH_ISA", engine.isa)
        problem.check(engine.run(problem), strict=True)


@pytest.mark.parametrize("seed", range(8))
def test_short_rows_among_long_and_empty_ones(seed):
    """The search over short rows starts and stops anywhere in a cache line of its output."""
    rng = np.random.default_rng(seed)
    stretches = []
    for _ in range(60):
        stretches.append(rng.poisson(rng.choice([1, 2, 3.5]), rng.integers(1, 2500)))
        stretches.append([rng.choice([0, 70, 900])])
        stretches.append(np.zeros(rng.choice([0, 40, 600, 65540]), int))
    lengths, base = np.concatenate(stretches), seed % 2
    row_idx = np.repeat(np.arange(len(lengths), dtype=np.int32), lengths) + base
    row_ptr = spbench.coo2csr(row_idx, len(lengths), base=base)
    np.testing.assert_array_equal(row_ptr, np.append(0, np.cumsum(lengths)) + base)


@pytest.mark.slow
@pytest.mark.parametrize("op", CONVERSIONS)
@pytest.mark.parametrize("flags", ["", "--base 1 --ptr i64 --type fp32", "--index i64 --type fc32"])
def test_every_peer_verifies(results, op, flags):
    inputs = "--gen=rmat:7", "--gen=uniform:0,0,0", "--gen=uniform:3,4,0", "--gen=uniform:9,31,60"
    found = results(op, *flags.split(), *inputs, *SAMPLE, "--backend=all")
    ran = [result for result in found if result["status"] != "not_implemented"]
    expected = {name for name in BACKENDS_WITH[op] if can_run(name)}
    if "i64" in flags:
        expected -= {"cusparse", "rocsparse"}
    assert {result["backend"] for result in ran} == expected
    assert all(result["verified"] for result in ran)


@pytest.mark.slow
@pytest.mark.parametrize(
    "words", ["csr2csc --action symbolic", "csr2bsr --block-dim 3", "bsr2csr --block-dim 9"]
)
def test_peers_take_the_parameters(results, words):
    found = results(*words.split(), *SAMPLE, "--gen=rmat:7", "--backend=all")
    assert all(result["verified"] for result in found if result["status"] != "not_implemented")
    assert words in found[0]["replay"].replace("--mtx matrices/assembly.mtx ", "")


def test_the_layouts_by_hand():
    matrix = sp.csr_of([2, 0, 3], np.arange(1.0, 6), WIDTH_PAIRS[0], base=1)

    def lists(arrays):
        return [array.tolist() for array in arrays.values()]

    assert lists(Csr2cscProblem(matrix).expected) == [
        [1, 3, 5, 6],
        [1, 3, 1, 3, 3],
        [1, 3, 2, 4, 5],
    ]
    assert lists(Csr2ellProblem(matrix).expected) == [
        [1, -1, 1, 2, -1, 2, -1, -1, 3],
        [1, 0, 3, 2, 0, 4, 0, 0, 5],
    ]
    assert lists(Csr2bsrProblem(BlockOracle(matrix, 2)).expected) == [
        [1, 2, 4],
        [1, 1, 2],
        [1, 2, 0, 0, 3, 4, 0, 0, 5, 0, 0, 0],
    ]
    assert lists(Bsr2csrProblem(BlockOracle(matrix, 2)).expected) == [
        [1, 3, 5, 9, 13],
        [1, 2, 1, 2, 1, 2, 3, 4, 1, 2, 3, 4],
        [1, 2, 0, 0, 3, 4, 5, 0, 0, 0, 0, 0],
    ]


@pytest.mark.parametrize("op", CONVERSIONS)
@pytest.mark.parametrize("strict", [True, False])
def test_the_check_sees_a_change_in_any_array(op, strict):
    problem = sp.problem_of(op, "rmat:5")
    for name, array in problem.expected.items():
        wrong = array.copy()
        wrong[len(wrong) // 2] += 1
        with pytest.raises(WrongResultError, match=name):
            problem.check(problem.expected | {name: wrong}, strict)


def test_only_a_peer_may_reorder_duplicates():
    problem = sp.problem_of("coosort", "uniform:1,1,5")
    output = problem.expected | {"permutation": np.arange(5)[::-1]}
    problem.check(output, strict=False)
    with pytest.raises(WrongResultError):
        problem.check(output, strict=True)


@pytest.mark.parametrize("op", CONVERSIONS)
def test_save_writes_the_same_matrix(spb, tmp_path, op):
    spb(op, *SAMPLE, "--base=1", "--save", tmp_path / "out.mtx")
    saved, given = spbench.read(tmp_path / "out.mtx"), spbench.read("matrices/assembly.mtx")
    np.testing.assert_array_equal(saved.toarray(), given.toarray())


@pytest.mark.parametrize(
    ("words", "size"),
    [
        ("coo2csr", (144 + 1 + 672) * 4),
        ("csr2csc", (144 + 144 + 2 + 2 * 672) * 4 + 2 * 672 * 8),
        ("csr2csc --action symbolic", (144 + 144 + 2 + 2 * 672) * 4),
        ("csr2ell", (144 + 1 + 720) * 4 + (672 + 720) * 8),
        ("coosort", 6 * 672 * 4),
        ("csrsort", (2 * 144 + 2 + 4 * 672) * 4),
    ],
)
def test_bytes_are_rocsparses(results, words, size):
    assert results(*words.split(), "--mtx=matrices/poisson.mtx", "--iters=1")[0]["bytes"] == size


@pytest.mark.parametrize(("op", "padding"), [("csr2ell", "6.7%"), ("bsr2csr", "48.1%")])
def test_padding_is_shown(spb, op, padding):
    heading, row = spb(op, "--gen=laplace2d:12", "--iters=1").stdout.splitlines()
    assert dict(zip(heading.split(), row.split(), strict=True))["padding"] == padding


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("csr2ell --gen heavy:3000000,3000000,400000", "ELL of width"),
        ("ell2csr --gen heavy:3000000,3000000,400000", "ELL of width"),
        ("csr2bsr --gen rmat:5 --block-dim 3000000", "BSR of side 3,000,000"),
        ("bsr2csr --gen rmat:5 --block-dim 999999999", "would need"),
        ("csr2bsr --block-dim 0", "whole number from 1"),
        ("csr2csc --gen uniform:5,1000000000000,5", "would need"),
    ],
)
def test_what_would_not_fit_is_refused(spb, words, message):
    assert message in spb(*words.split(), code=2).stderr


@pytest.mark.slow
@pytest.mark.parametrize("op", [op for op in CONVERSIONS if op != "csr2coo"])
def test_the_form_of_rocsparse_bench(spb, op):
    flags = "--dimx", 9, "--dimy", 9, "-v", 1, "--blockdim", 3, "--action", 1, "-r", "z"
    *_, headings, cells = spb("-f", op, *flags).stdout.splitlines()
    found = dict(zip(headings.split(), cells.split(), strict=True))
    assert (found["function"], found["verified"], found["ctype"]) == (op, "yes", "f64_c")
    assert (headings.split()[3], found.get("action")) == (
        ("action", "sym") if op == "csr2csc" else ("GB/s", None)
    )


def test_a_plugin_may_define_a_conversion(results, tmp_path):
    (tmp_path / "p.py").write_text(
        "from scipy import sparse\n"
        "def csr2bsr(p):\n"
        "    arrays = p.input.values, p.input.col_idx, p.input.row_ptr\n"
        "    blocks = sparse.csr_array(arrays, (p.rows, p.cols)).tobsr((p.block_dim,) * 2)\n"
        "    blocks.sort_indices()\n"
        "    return blocks.indptr, blocks.indices, blocks.data.ravel()\n"
    )
    flags = "--gen=rmat:6", "--block-dim=4", "--iters=1", f"--plugin=p={tmp_path}/p.py"
    assert results("csr2bsr", *flags)[0]["verified"]
