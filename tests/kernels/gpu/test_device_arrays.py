"""The Python functions on arrays that are on a GPU."""

import ctypes
import gc
from dataclasses import replace
from functools import partial
from itertools import product
from types import SimpleNamespace

import numpy as np
import pytest
from device_arrays import COUNT, SHAPE, Gpu, example, tuples
from emulation import EMULATED_32, EMULATED_64
from numpy.testing import assert_array_equal
from scipy import sparse

import spbench
from spbench.kernels.backends import BACKENDS
from spbench.kernels.gpu.results import _capsule_content, _TensorStart

ROW_PTR, ROW_IDX = np.int32([0, 2, 2, 5]), np.int32([0, 0, 2, 2, 2])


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
    handle = ctypes.c_size_t(0 if stream == 1 else stream)  # The driver's default stream is 0.
    backend.library.copy_late(handle, address, ROW_PTR.tobytes(), size)
    result = gpu.call("csr2coo", row_ptr)
    assert not backend.library.has_unfinished_work()
    backend.implementation.vendor.call("finish_all")
    gpu.assert_equal(result, ROW_IDX if is_awaited else np.zeros(5, np.int32))
    assert result.__cuda_array_interface__["stream"] is None


def test_an_emulated_result_owns_its_memory_and_nothing_else(emulated):
    library = BACKENDS["cuda"].library
    spbench.csr2coo(emulated.array(ROW_PTR))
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
        gpu.call("reduce", on_gpu, "max", axis=0)


@pytest.mark.parametrize("wrong", [[1, 2, 3], [0, 4, 2], [0, -3, 3], [0, 2**31 - 1, 3], [0, 2, 9]])
def test_no_kernel_follows_a_wrong_pointer(gpu, wrong):
    matrix = sparse.csr_array(([1.0, 2, 3], [0, 1, 0], [0, 2, 3]), (2, 2))
    matrix.indptr = np.int32(wrong)
    matrix.indices = matrix.indices.astype(np.int32)
    on_gpu = gpu.matrix(matrix)
    calls = [partial(gpu.call, "spmv", on_gpu, gpu.array(np.ones(2)))]
    calls += [partial(gpu.call, "csr2csc", on_gpu), partial(spbench.operator, on_gpu)]
    for monoid, axis in product(("sum", "max", "any"), (None, 0, 1)):
        calls.append(partial(gpu.call, "reduce", on_gpu, monoid, axis=axis))
    for call in calls:
        with pytest.raises(ValueError, match=r"indptr|row pointers"):
            call()
    assert gpu.call("reduce", gpu.matrix(example("csr"))) == example("csr").sum()


def test_long_rows_that_overlap_overrun_nothing(gpu):
    matrix = sparse.csr_array(np.ones((1, 9000)))
    overlapping = gpu.matrix(matrix)
    overlapping.shape, overlapping.indptr = (41, 9000), gpu.array(np.int32([0, 9000] * 21))
    with pytest.raises(ValueError, match="indptr must not descend"):
        gpu.call("spmv", overlapping, gpu.array(np.ones(9000)))
    gpu.assert_equal(
        gpu.call("spmv", gpu.matrix(matrix), gpu.array(np.ones(9000))), np.array([9e3])
    )


def test_room_behind_the_last_entry_is_not_read(gpu):
    matrix = example("csr")
    on_gpu = gpu.matrix(matrix)
    on_gpu.indices = gpu.array(np.append(matrix.indices, np.int32([-1, 7])))
    on_gpu.data = gpu.array(np.append(matrix.data, [99, 99]))
    gpu.assert_equal(gpu.call("spmv", on_gpu, gpu.array(np.ones(200))), matrix @ np.ones(200))
    gpu.assert_same_matrix(gpu.call("csr2csc", on_gpu), matrix.tocsc())
    assert gpu.call("reduce", on_gpu, "max") == matrix.max()
    for axis in (0, 1):
        gpu.assert_equal(gpu.call("reduce", on_gpu, axis=axis, fill=0), matrix.sum(axis))


def test_an_emulated_result_goes_by_dlpack_and_lives_as_long_as_its_consumer(emulated):
    """An emulated GPU's memory is the host's, so NumPy can play the consumer."""
    library = BACKENDS["cuda"].library
    result = spbench.csr2coo(emulated.array(ROW_PTR))
    assert result.__dlpack_device__() == (2, 0)
    capsule = result.__dlpack__(stream=1, max_version=(1, 0))
    tensor = _TensorStart.from_address(_capsule_content(capsule, b"dltensor"))
    assert (tensor.data, tuple(tensor.device)) == (result.address, (2, 0))
    with pytest.raises(BufferError):
        result.__dlpack__(dl_device=(1, 0))
    tensor.device = 1, 0
    consumer = np.from_dlpack(SimpleNamespace(__dlpack__=lambda **_: capsule))
    gc.collect()
    before = library.bytes_in_use()
    del result
    assert library.bytes_in_use() == before
    assert_array_equal(consumer, ROW_IDX, strict=True)
    del consumer
    assert library.bytes_in_use() == before - ROW_IDX.nbytes


def test_an_emulated_gpu_without_pools_works_too(monkeypatch):
    monkeypatch.setitem(BACKENDS, "cuda", replace(EMULATED_32, pools=False))
    gpu = Gpu("cuda")
    gpu.assert_same_matrix(spbench.build(*map(gpu.array, tuples()), SHAPE), example("csr"))


def test_emulated_calls_on_ever_new_streams_keep_few_queues(emulated):
    library, used = BACKENDS["cuda"].library, []
    for stream in range(0x9000, 0x9020):
        emulated.assert_equal(spbench.csr2coo(emulated.array(ROW_PTR, stream=stream)), ROW_IDX)
        gc.collect(0)
        used.append(library.bytes_in_use())
    assert used[-1] <= used[10]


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
