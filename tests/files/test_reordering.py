import numpy as np
import pytest
from scipy import sparse
from scipy.sparse.csgraph import reverse_cuthill_mckee

import spbench


@pytest.fixture
def shuffled(tmp_path):
    """A skew-symmetric band, whose sum with its transpose is zero."""
    band = sparse.diags_array([1.0, -1], offsets=[-1, 1], shape=(3000, 3000)).tocsr()
    order = np.random.default_rng(0).permutation(3000)
    matrix = band[order][:, order].sorted_indices()
    spbench.write(tmp_path / "in.mtx", matrix)
    return matrix


@pytest.mark.parametrize("flags", ["out.npz", "out.mtx --symmetric", "out.mtx.gz --memory 400M"])
def test_rcm_is_scipys_and_the_permutation_gives_the_old_places(spb, shuffled, tmp_path, flags):
    name, *others = flags.split()
    words = tmp_path / "in.mtx", tmp_path / name, "--reorder", "RCM", *others
    spb("convert", *words, "--permutation", tmp_path / "p.txt")
    old, found = np.loadtxt(tmp_path / "p.txt", int), spbench.read(tmp_path / name)
    assert np.array_equal(old, reverse_cuthill_mckee(shuffled, symmetric_mode=True))
    assert (found.tocsr() != shuffled[old][:, old]).nnz == 0
    assert abs(found.row - found.col).max() <= 2


def test_names_move_with_their_rows(tmp_path):
    anndata = pytest.importorskip("anndata")
    data = anndata.AnnData(sparse.csr_matrix(np.arange(16.0).reshape(4, 4)))
    data.obs_names, data.var_names = list("abcd"), list("wxyz")
    data.write_h5ad(tmp_path / "in.h5ad")
    spbench.convert(tmp_path / "in.h5ad", tmp_path / "out.h5ad", reorder="random")
    found = anndata.read_h5ad(tmp_path / "out.h5ad")
    assert list(found.obs_names) != list("abcd")
    assert found.to_df().loc[list("abcd"), list("wxyz")].equals(data.to_df())


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("in.mtx out.mtx --permutation p.txt", "needs --reorder"),
        ("in.mtx in.mtx --reorder rcm", "give another name"),
        ("in.mtx out.mtx --reorder rcm --permutation in.mtx", "would replace the input"),
        ("in.mtx out.mtx --reorder rcm --permutation out.mtx", "the matrix goes there"),
        ("in.mtx out.mtx --reorder rcm --compact-ids p.txt", "out of order"),
        ("wide.mtx out.mtx --reorder rcm --permutation p.txt", "needs a square matrix"),
        ("in.mtx wide.mtx out --to npz --reorder rcm --permutation p.txt", "takes one matrix"),
    ],
)
def test_a_refusal_leaves_nothing(spb, shuffled, tmp_path, monkeypatch, words, message):
    monkeypatch.chdir(tmp_path)
    spbench.write("wide.mtx", sparse.eye_array(2, 3))
    assert message in spb("convert", *words.split(), code=2).stderr
    assert sorted(path.name for path in tmp_path.iterdir()) == ["in.mtx", "wide.mtx"]
