"""SciPy's .npz, for writing."""

from typing import IO

from scipy import sparse

from spbench.core.matrix import Coo


def write(stream: IO[bytes], matrix: Coo) -> None:
    """As CSR, unless that would merge duplicates or be mostly row pointers."""
    coo = sparse.coo_array((matrix.values, (matrix.rows, matrix.cols)), matrix.shape)
    csr = coo.tocsr() if matrix.shape[0] <= max(2**24, 16 * matrix.count) else None
    sparse.save_npz(
        stream, csr if csr is not None and csr.nnz == coo.nnz else coo, compressed=False
    )
