"""The Python functions on arrays that are on a GPU."""

import ctypes
import gc
from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from device_arrays import ForeignArray, fetched, foreign_matrix
from emulation import EMULATED_32, EMULATED_64
from engines import GPU_ENGINES
from numpy.testing import assert_array_equal
from scipy import sparse

import spbench
from spbench.kernels.backends import BACKENDS

SHAPE, COUNT = (300, 200), 3000
ROW_PTR, ROW_IDX = np.int32([0, 2, 2, 5]), np.int32([0, 0, 2, 2, 2])


class Gpu:
    """The calls of a user who works on one back end."""

    def __init__(self, name):
        self.name = name
        self.array = partial(ForeignArray, name)
        self.matrix = partial(foreign_matrix, name)
        self.fetch = partial(fetched, name)

    def call(self, function, *arguments, **keywords):
        return getattr(spbench, function)(*arguments, backend=self.name, **keywords)

    def assert_equal(self, result, expected):
        assert_array_equal(self.fetch(result), expected, strict=True)

    def assert_same_matrix(self, result, expected):
        assert (result.format, result.shape) == (expected.format, expected.shape)
        for name in ("indptr", "indices", "data"):
            self.assert_equal(getattr(result, name), getattr(expected, name))


@pytest.fixture(params=GPU_ENGINES, ids=str)
def gpu(request, monkeypatch):
    for backend in (EMULATED_32, EMULATED_64):
        monkeypatch.setitem(BACKENDS, backend.name, backend)
    return Gpu(request.param.backend)


@pytest.fixture
def emulated(monkeypatch):
    """With two devices, under the name that a call with no `backend=` uses."""
    monkeypatch.setitem(BACKENDS, "cuda", replace(EMULATED_32, devices=2))
    return Gpu("cuda")


def tuples(count=COUNT):
    """With duplicates and empty rows. The values are whole, so any order of sums gives the same."""
    rng = np.random.default_rng(0)
    rows, cols = (2 * rng.integers(size // 2, size=count, dtype=np.int32) for size in SHAPE)
    return rows, cols, rng.integers(1, 9, count).astype(float)


def example(layout):
    rows, cols, values = tuples()
    if layout == "unsorted":
        order = rows.argsort(kind="stable")
        row_ptr = spbench.coo2csr(rows[order], SHAPE[0])
        return sparse.csr_array((values[order], cols[order], row_ptr), SHAPE)
    return sparse.coo_array((values, (rows, cols)), SHAPE).asformat(layout)


@pytest.mark.parametrize("base", [0, 1])
@pytest.mark.parametrize("count", [0, COUNT])
def test_rows_are_expanded_and_compressed(gpu, base, count):
    row_idx = np.sort(tuples(count)[0]) + base
    row_ptr = gpu.call("coo2csr", gpu.array(row_idx), SHAPE[0], base=base)
    gpu.assert_equal(row_ptr, spbench.coo2csr(row_idx, SHAPE[0], base=base))
    gpu.assert_equal(gpu.call("csr2coo", row_ptr, base=base), row_idx)


@pytest.mark.parametrize(("given", "wanted"), [("i4", "i4"), ("i4", "i8"), ("i8", "i4")])
def test_out_may_be_a_slice_of_either_width(gpu, given, wanted):
    """So many entries take the kernel that stores 16 bytes at once."""
    row_ptr = np.array([0, 3, 3, 140_000])
    row_idx = spbench.csr2coo(row_ptr)
    out = gpu.array(np.full(len(row_idx), -1, wanted), skip=1)
    assert gpu.call("csr2coo", gpu.array(row_ptr.astype(given), skip=1), out=out) is out
    gpu.assert_equal(out, row_idx.astype(wanted))
    out = gpu.array(np.full(4, -1, wanted))
    assert gpu.call("coo2csr", gpu.array(ROW_IDX.astype(given)), 3, out=out) is out
    gpu.assert_equal(out, ROW_PTR.astype(wanted))


@pytest.mark.parametrize("count", [0, COUNT])
def test_build_and_the_sorts(gpu, count):
    rows, cols, values = tuples(count)
    on_gpu = [gpu.array(array) for array in (rows, cols, values)]
    built = gpu.call("build", *on_gpu, SHAPE)
    gpu.assert_same_matrix(built, spbench.build(rows, cols, values, SHAPE))
    assert gpu.call("reduce", built) == values.sum()
    row_ptr = spbench.coo2csr(np.sort(rows), SHAPE[0])
    results = (
        *gpu.call("coosort", *on_gpu[:2], SHAPE),
        *gpu.call("csrsort", gpu.array(row_ptr), on_gpu[1]),
    )
    expected = *spbench.coosort(rows, cols, SHAPE), *spbench.csrsort(row_ptr, cols)
    for result, array in zip(results, expected, strict=True):
        gpu.assert_equal(result, array)
    for array, original in zip(on_gpu, (rows, cols, values), strict=True):
        gpu.assert_equal(array, original)


@pytest.mark.parametrize("layout", ["csr", "unsorted", "coo"])
def test_csr2csc(gpu, layout):
    gpu.assert_same_matrix(gpu.call("csr2csc", gpu.matrix(example(layout))), example("csc"))


@pytest.mark.parametrize("layout", ["csr", "unsorted", "csc", "coo"])
def test_reduce_counts_duplicates_as_their_sum(gpu, layout):
    matrix, on_gpu = example("csr"), gpu.matrix(example(layout))
    assert gpu.call("reduce", on_gpu, "max") == matrix.max()
    for axis in (0, 1):
        expected = spbench.reduce(matrix, "max", axis=axis, fill=np.nan)
        gpu.assert_equal(gpu.call("reduce", on_gpu, "max", axis=axis, fill=np.nan), expected)
    values, present = gpu.call("reduce", on_gpu, "max", axis=1)
    assert_array_equal(np.where(gpu.fetch(present), gpu.fetch(values), np.nan), expected)


@pytest.mark.parametrize("layout", ["csr", "unsorted", "csc", "coo"])
def test_spmv(gpu, layout):
    matrix, x, y = example(layout), np.arange(200.0), np.arange(300.0)
    on_gpu, out = gpu.matrix(matrix), gpu.array(y, skip=1)
    gpu.assert_equal(gpu.call("spmv", on_gpu, gpu.array(x)), matrix @ x)
    assert gpu.call("spmv", on_gpu, gpu.array(x), alpha=2, beta=-1, out=out) is out
    gpu.assert_equal(out, 2 * (matrix @ x) - y)


def test_emulated_calls_move_only_a_few_numbers_through_the_host(emulated):
    library = BACKENDS["cuda"].library
    arrays, x = [emulated.array(array) for array in tuples()], emulated.array(np.ones(SHAPE[1]))
    before = library.bytes_through_host()
    matrix = spbench.build(*arrays, SHAPE)
    spbench.coo2csr(spbench.csr2coo(matrix.indptr), SHAPE[0])
    spbench.reduce(spbench.csr2csc(matrix), "max", axis=0, fill=0)
    spbench.coosort(*arrays[:2], SHAPE)
    spbench.csrsort(matrix.indptr, matrix.indices)
    spbench.spmv(matrix, x)
    assert 0 < library.bytes_through_host() - before < 300


@pytest.mark.parametrize("backend", [EMULATED_32, EMULATED_64], ids=lambda backend: backend.name)
@pytest.mark.parametrize(
    ("stream", "says", "is_awaited"),
    [
        (0x7000, {"stream": 0x7000}, True),
        (1, {"stream": 1}, True),
        (2, {"stream": 2}, True),
        (0x7000, {"version": 2}, True),
        (0x7100, {"stream": None}, False),
        (0x7100, {"stream": 0x7000}, False),
    ],
)
def test_the_producers_stream_is_awaited(monkeypatch, backend, stream, says, is_awaited):
    monkeypatch.setitem(BACKENDS, backend.name, backend)
    gpu = Gpu(backend.name)
    row_ptr = gpu.array(np.int32([0, 5, 5, 5]), **says)
    address = ctypes.c_void_p(row_ptr.__cuda_array_interface__["data"][0])
    size = ctypes.c_size_t(ROW_PTR.nbytes)
    backend.library.copy_late(ctypes.c_size_t(stream), address, ROW_PTR.tobytes(), size)
    result = gpu.call("csr2coo", row_ptr)
    assert not backend.library.has_unfinished_work()
    backend.implementation.vendor.call("finish_all")
    gpu.assert_equal(result, ROW_IDX if is_awaited else np.zeros(5, np.int32))
    assert result.__cuda_array_interface__["stream"] > 2


def test_an_emulated_result_owns_its_memory_and_nothing_else(emulated):
    library = BACKENDS["cuda"].library
    gc.collect()
    before = library.bytes_in_use()
    result = spbench.csr2coo(emulated.array(ROW_PTR))
    assert library.bytes_in_use() - before == ROW_IDX.nbytes
    del result
    assert library.bytes_in_use() == before


def test_an_emulated_call_runs_where_its_arrays_are(emulated):
    second, first = emulated.array(ROW_IDX, device=1), emulated.array(ROW_IDX)
    vendor = BACKENDS["cuda"].implementation.vendor
    context = vendor.result("current")
    result = spbench.coo2csr(second, 3)
    assert vendor.result("current") == context
    with pytest.raises(ValueError, match="row_idx is on device 0 and col_idx is on device 1"):
        spbench.coosort(first, result, (3, 6))


@pytest.mark.parametrize(
    ("function", "arrays", "others"),
    [
        ("csr2coo", [[1, 2, 3]], []),
        ("csr2coo", [[0, 4, 2, 5]], []),
        ("csr2coo", [[0, 3, -1]], []),
        ("csr2coo", [[]], []),
        ("coo2csr", [[0, 2, 1]], [3]),
        ("coo2csr", [[0, 3]], [3]),
        ("coo2csr", [[-1, 0]], [3]),
        ("coosort", [[0, 1], [0, 2]], [(2, 2)]),
        ("csrsort", [[0, 3], [0, 1]], []),
        ("csrsort", [[0, 2], [1, -1]], []),
    ],
)
def test_wrong_indices_get_the_same_message_as_on_the_host(gpu, function, arrays, others):
    arrays = [np.int32(array) for array in arrays]
    with pytest.raises(ValueError) as on_host:
        getattr(spbench, function)(*arrays, *others)
    with pytest.raises(ValueError) as on_gpu:
        gpu.call(function, *map(gpu.array, arrays), *others)
    assert str(on_gpu.value) == str(on_host.value)


@pytest.mark.parametrize(
    ("layout", "name", "wrong"),
    [("csr", "indices", 200), ("csr", "indptr", 9999), ("csc", "indices", -1), ("coo", "row", 300)],
)
def test_a_wrong_matrix_reaches_no_kernel(gpu, layout, name, wrong):
    matrix = example(layout)
    getattr(matrix, name)[77] = wrong
    on_gpu = gpu.matrix(matrix)
    with pytest.raises(ValueError, match=name):
        gpu.call("spmv", on_gpu, gpu.array(np.ones(SHAPE[1])))
    with pytest.raises(ValueError, match=name):
        gpu.call("reduce", on_gpu, axis=0)


def test_emulated_calls_refuse_what_they_cannot_take(emulated):
    array, matrix = emulated.array, emulated.matrix(example("csr"))
    row_ptr, row_idx, ones = array(ROW_PTR), array(ROW_IDX), array(np.ones(5))
    read_only = array(ROW_IDX, data=(row_idx.__cuda_array_interface__["data"][0], True))
    refusals = [
        ("must be contiguous", lambda: spbench.csr2coo(array(ROW_PTR, strides=(8,)))),
        ("one dimension", lambda: spbench.csr2coo(array(ROW_PTR, shape=(2, 2)))),
        ("has a mask", lambda: spbench.csr2coo(array(ROW_PTR, mask=row_ptr))),
        ("byte order", lambda: spbench.csr2coo(array(ROW_PTR, typestr=">i4"))),
        ("int32 or int64", lambda: spbench.csr2coo(ones)),
        ("not on any NVIDIA GPU", lambda: spbench.csr2coo(array(ROW_PTR, data=(64, False)))),
        ("not scipy", lambda: spbench.csr2coo(row_ptr, backend="scipy")),
        ("out is on the host", lambda: spbench.csr2coo(row_ptr, out=ROW_IDX)),
        ("out is on a GPU", lambda: spbench.csr2coo(ROW_PTR, out=row_idx)),
        ("out must be writable", lambda: spbench.csr2coo(row_ptr, out=read_only)),
        ("apart from row_idx", lambda: spbench.coo2csr(row_idx, 4, out=row_idx)),
        ("of 5 elements", lambda: spbench.csr2coo(row_ptr, out=array(ROW_PTR))),
        ("cols is on the host", lambda: spbench.build(row_idx, ROW_IDX, ones, (3, 3))),
        ("values is on a GPU", lambda: spbench.build(ROW_IDX, ROW_IDX, ones, (3, 3))),
        ("one length", lambda: spbench.build(row_idx, row_ptr, ones, (6, 6))),
        ("must be int64", lambda: spbench.build(row_idx, row_idx, ones, (3, 2**40))),
        ("tuple 1 is a dup", lambda: spbench.build(row_idx, row_idx, ones, (3, 3), dup="error")),
        ("x is on a GPU", lambda: spbench.spmv(example("csr"), ones)),
        ("x is on the host", lambda: spbench.spmv(matrix, np.ones(SHAPE[1]))),
        ("x must have the shape", lambda: spbench.spmv(matrix, ones)),
        ("float64 and int32", lambda: spbench.spmv(matrix, row_idx)),
        ("cannot hold the fill", lambda: spbench.reduce(matrix, "max", axis=1, fill=1j)),
        ("matrix is on a GPU", lambda: spbench.csr2ell(matrix)),
        ("matrix is on a GPU", lambda: spbench.csr2bsr(matrix, 2)),
        ("matrix is on a GPU", lambda: spbench.csr2sell(matrix)),
        ("matrix is on a GPU", lambda: spbench.bsr2csr(matrix)),
        ("col_idx is on a GPU", lambda: spbench.ell2csr((row_idx, ones, (5, 5)))),
    ]
    for message, call in refusals:
        with pytest.raises(ValueError, match=message):
            call()
