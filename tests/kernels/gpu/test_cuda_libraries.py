"""The arrays of CuPy, PyTorch and JAX, which need a real GPU."""

import gc

import numpy as np
import pytest
from device_arrays import SHAPE, example, tuples
from engines import REAL_GPUS
from numpy.testing import assert_array_equal
from scipy import sparse

import spbench

pytestmark = pytest.mark.skipif("cuda" not in REAL_GPUS, reason="there is no NVIDIA GPU")


@pytest.fixture
def cupy():
    pytest.importorskip("cupyx.scipy.sparse.linalg")
    return pytest.importorskip("cupy")


def test_cupys_arrays_give_cupys_arrays_and_matrices(cupy):
    import cupyx

    csr, x = example("csr"), cupy.arange(200.0)
    with cupy.cuda.Stream(non_blocking=True):
        rows, cols, values = map(cupy.asarray, tuples())
        result = spbench.build(rows, cols, values, SHAPE)
        assert type(result) is cupyx.scipy.sparse.csr_matrix
        assert_array_equal((result @ x).get(), csr @ x.get())
        assert_array_equal(cupyx.scipy.sparse.csr_matrix(result).toarray().get(), csr.toarray())
        assert_array_equal((spbench.spmv(result, x) + 1).get(), csr @ x.get() + 1)
        assert_array_equal(spbench.csr2csc(result).toarray().get(), csr.toarray())
        assert_array_equal(spbench.reduce(result, axis=0, fill=0).get(), csr.sum(axis=0))
        integers = spbench.build(rows, cols, values.astype(int), SHAPE)
        assert_array_equal(integers.data.get(), csr.data)
        wide = spbench.build(rows.astype(int), cols.astype(int), values, SHAPE)
        assert_array_equal((wide @ x).get(), csr @ x.get())
    with pytest.raises(ValueError, match="contiguous"):
        spbench.spmv(result, cupy.arange(400.0)[::2])


def test_a_newton_loop_stays_in_cupy(cupy):
    from cupyx.scipy.sparse.linalg import cg

    matrix = sparse.diags_array([-1.0, 3.0, -1.0], offsets=[-1, 0, 1], shape=(900, 900)).tocoo()
    plan = spbench.plan(cupy.asarray(matrix.row), cupy.asarray(matrix.col), matrix.shape)
    jacobian = plan.build(cupy.asarray(matrix.data))
    operator = spbench.operator(jacobian)
    for scale in (1, 2):
        operator.update(plan.build(scale * cupy.asarray(matrix.data), out=jacobian))
        solution, status = cg(operator, cupy.ones(900))
        assert status == 0
        assert np.allclose(scale * matrix @ solution.get(), 1, atol=1e-3)


@pytest.mark.filterwarnings("ignore:Sparse")
@pytest.mark.parametrize("layout", ["csr", "csc", "coo"])
def test_pytorchs_sparse_tensors(layout):
    torch = pytest.importorskip("torch")
    csr = example("csr")
    with torch.cuda.stream(torch.cuda.Stream()):
        rows, cols, values = (torch.from_numpy(array).cuda() for array in tuples())
        tensor = torch.sparse_coo_tensor(torch.stack([rows, cols]), values, SHAPE)
        tensor = tensor if layout == "coo" else getattr(tensor, f"to_sparse_{layout}")()
        x = torch.arange(200.0, dtype=torch.float64, device="cuda")
        for y in (spbench.spmv(tensor, x), spbench.operator(tensor) @ x):
            assert_array_equal(torch.from_dlpack(y).cpu().numpy(), csr @ np.arange(200.0))
        assert spbench.reduce(tensor, "max") == csr.max()
        with pytest.raises(ValueError, match=r"x.detach\(\)"):
            spbench.spmv(tensor, x.requires_grad_())


def test_jax_keeps_a_result_alive(monkeypatch):
    monkeypatch.setenv("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    jnp = pytest.importorskip("jax.numpy")
    row_idx = jnp.from_dlpack(spbench.csr2coo(jnp.arange(0, 3000, 3)))
    gc.collect()
    other = spbench.csr2coo(jnp.array([0, 2997]))
    assert_array_equal(row_idx, np.arange(2997) // 3)
    assert not jnp.from_dlpack(other).any()
