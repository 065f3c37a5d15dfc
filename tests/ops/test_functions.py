"""The public Python functions."""

import multiprocessing
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from scipy import sparse

import spbench

DENSE = np.array([[1.0, 0, -2], [0, 0, 0], [4, 0, 8]])


def everything(seed):
    """All three operations, on enough entries for threads, against SciPy."""
    rng = np.random.default_rng(seed)
    rows, cols = rng.integers(5000, size=(2, 300_000))
    values = rng.integers(100, size=300_000)
    ours = spbench.build(rows, cols, values, (5000, 5000), threads=3)
    theirs = sparse.coo_array((values, (rows, cols))).tocsr()
    assert (ours != theirs).nnz == 0
    assert spbench.reduce(ours, threads=3) == values.sum()
    assert (spbench.csr2coo(ours.indptr, threads=3) == theirs.tocoo().row).all()


@pytest.mark.slow
def test_from_several_threads_at_once():
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(everything, range(18)))


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_in_a_forked_child():
    everything(0)
    child = multiprocessing.get_context("fork").Process(target=everything, args=(1,))
    child.start()
    child.join(120)
    child.kill()
    assert child.exitcode == 0


@pytest.mark.parametrize("form", ["csr", "csc", "coo", "lil", "dok", "bsr"])
@pytest.mark.parametrize("backend", ["c", "scipy"])
def test_reduce_takes_any_format(form, backend):
    matrix = sparse.coo_array(DENSE).asformat(form)
    assert spbench.reduce(matrix, "min", backend=backend) == -2
    rows = spbench.reduce(matrix, "times", axis="rows", backend=backend)
    assert (rows.shape, rows.coords[0].tolist(), rows.data.tolist()) == ((3,), [0, 2], [-2, 32])
    assert spbench.reduce(matrix, axis="cols", backend=backend).toarray().tolist() == [5, 0, 6]


def test_reduce_sums_duplicates_first_and_leaves_its_input():
    for matrix in (
        sparse.coo_array(([3, 4, 5], ([0, 0, 0], [1, 0, 1]))),
        sparse.csr_array(([3, 4, 5], [1, 0, 1], [0, 3])),
    ):
        assert spbench.reduce(matrix, "max") == 8
        assert matrix.data.tolist() == [3, 4, 5]


def test_reduce_chooses_the_type_of_logical_and_bitwise_monoids():
    matrix = sparse.csr_array(np.array([[-1, 2]], np.int16))
    assert spbench.reduce(matrix, "land") is np.True_
    assert repr(spbench.reduce(matrix, "bor")) == "np.uint16(65535)"
    assert repr(spbench.reduce(matrix, dtype=np.float32)) == "np.float32(1.0)"


def test_build_takes_strided_swapped_and_read_only_arrays():
    rows = np.array([1, 9, 0, 9, 1], np.uint8)[::2]
    cols, values = np.array([2, 0, 2], ">i8"), np.array([1, 2, 3], ">f4")
    values.flags.writeable = False
    assert spbench.build(rows, cols, values, (2, 3)).toarray().tolist() == [[2, 0, 0], [0, 0, 4]]
    assert spbench.build([], [], [], (2, 2)).nnz == 0


def test_csr2coo_fills_the_given_array():
    out = np.empty(3, np.int32)
    assert spbench.csr2coo(np.array([1, 3, 3, 4]), base=1, out=out) is out
    assert out.tolist() == [1, 1, 3]
    assert spbench.csr2coo([1, 2, 4], base=1, backend="scipy").tolist() == [1, 2, 2]


def corrupt(form, **parts):
    matrix = sparse.coo_array(DENSE).asformat(form)
    matrix.has_canonical_format = False
    vars(matrix).update({name: np.array(value) for name, value in parts.items()})
    return matrix


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: spbench.csr2coo([]), "start with the index base"),
        (lambda: spbench.csr2coo([0, 2], base=1), "start with the index base"),
        (lambda: spbench.csr2coo([0, 9, 2]), "must not descend"),
        (lambda: spbench.csr2coo([0, 2**60]), "would need"),
        (lambda: spbench.csr2coo([0.0, 1.0]), "must hold integers"),
        (lambda: spbench.csr2coo([0, 1], base=2), "base must be"),
        (lambda: spbench.csr2coo([0, 3], out=np.empty(2, int)), "array of 3 elements"),
        (lambda: spbench.csr2coo([0, 3], out=np.empty(6, int)[::2]), "contiguous"),
        (lambda: spbench.csr2coo(a := np.array([0, 1, 3]), out=a), "apart from row_ptr"),
        (lambda: spbench.csr2coo([0, 1], threads=0), "threads must be"),
        (lambda: spbench.csr2coo([0, 1], backend="scypi"), "Did you mean 'scipy'"),
        (lambda: spbench.build([0], [0, 1], [1], (2, 2)), "one length"),
        (lambda: spbench.build([2**32], [0], [1], (2, 2)), "outside the 2 by 2"),
        (lambda: spbench.build([0], [5], [1], (2, 2), backend="scipy"), "outside the 2 by 2"),
        (lambda: spbench.build([0], [0], [1], (0, 0)), "outside the 0 by 0"),
        (lambda: spbench.build([0], [0], [1], (-1, 2)), "shape must be"),
        (lambda: spbench.build([0], [0], [1], (10**13, 2)), "row pointers"),
        (lambda: spbench.build([0], [0], ["a"], (1, 1)), "cannot have type"),
        (lambda: spbench.build([[0]], [0], [1], (1, 1)), "one dimension"),
        (lambda: spbench.build([0], [0], [1], (1, 1), dup=np.add), "dup must be a name"),
        (lambda: spbench.reduce(corrupt("csr"), monoid=None), "monoid must be a name"),
        (lambda: spbench.reduce(corrupt("csr"), backend=["c"]), "backend must be a name"),
        (lambda: spbench.reduce(corrupt("csr"), dtype="i4,,("), "cannot have type"),
        (lambda: spbench.reduce(DENSE), "expected a SciPy sparse"),
        (lambda: spbench.reduce(corrupt("csr"), axis="row"), "unknown axis"),
        (lambda: spbench.reduce(corrupt("csr", indptr=[0, 2, 2, 99])), "do not match"),
        (lambda: spbench.reduce(corrupt("csc", indptr=[0, 99, 2, 4])), "must not descend"),
        (lambda: spbench.reduce(corrupt("csr", indices=[0, 2, 0, 99]), axis="cols"), "outside"),
        (lambda: spbench.reduce(corrupt("coo", coords=[[0, 0, 2, -7], [0, 2, 0, 2]])), "outside"),
    ],
)
def test_bad_input_raises(call, message):
    with pytest.raises(ValueError, match=message):
        call()


@pytest.mark.skipif("LD_PRELOAD" in os.environ, reason="sanitizers reserve the address space")
@pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")
def test_a_failed_allocation_in_a_kernel_raises():
    script = """
import resource, numpy as np, spbench
build, n = spbench.build, 20_000_000
rows, values = np.random.default_rng(0).integers(1000, size=n, dtype="i4"), np.ones(n, "i1")
used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (used + 7 * n, -1))  # the output fits, the work space not
build(rows, rows, values, (1000, 1000), threads=1)
"""
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert "MemoryError: a kernel could not allocate" in result.stderr


@pytest.mark.parametrize("layout", ["csr", "csc", "bsr"])
def test_a_result_is_what_scipys_constructor_would_make(layout):
    csr = sparse.csr_array(np.arange(24.0).reshape(4, 6))
    bsr = spbench.csr2bsr(csr, 2)
    ours = {"csr": spbench.bsr2csr(bsr), "csc": spbench.csr2csc(csr), "bsr": bsr}[layout]
    theirs = getattr(sparse, f"{layout}_array")((ours.data, ours.indices, ours.indptr), (4, 6))
    assert type(ours) is type(theirs)
    np.testing.assert_equal(vars(ours), vars(theirs))
