"""Edge lists in Parquet."""

import sys
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from test_edge_lists import entries

import spbench
from spbench.core.errors import InputError
from spbench.files.formats.options import Reading
from spbench.files.read.opening import read_stored

pa = pytest.importorskip("pyarrow")
pq = pytest.importorskip("pyarrow.parquet")


@pytest.fixture
def read(tmp_path):
    def read_table(table, **choices):
        pq.write_table(pa.table(table), tmp_path / "g.parquet", row_group_size=1)
        return read_stored(tmp_path / "g.parquet", Reading(**choices))

    return read_table


@pytest.mark.parametrize(
    ("columns", "choices"),
    [
        ({"u": [0, 1], "v": [2.0, 0.0], "w": [0.3, 4]}, {}),
        ({"weight": [0.3, 4], "dst": [2, 0], "src": [0, 1], "kind": ["x", None]}, {}),
        ({"u": [0, 1], "v": [2, 0], "w": [0.3, 4], "__index_level_0__": [7, 9]}, {}),
        ({"u": [1, 2], "v": [3, 1], "w": [Decimal("0.3"), Decimal(4)]}, {"base": 1}),
        ({"t": [9, 9], "u": [0, 1], "m": [2, 0], "r": [0.3, 4]}, {"columns": ("u", 3, "r")}),
    ],
)
def test_the_columns_are_chosen_as_in_text(read, columns, choices):
    assert entries(read(columns, **choices)) == [(0, 2, 0.3), (1, 0, 4)]


@pytest.mark.parametrize(
    ("sources", "targets", "ids"),
    [
        (["b", "a"], ["a", "c"], ["b", "a", "c"]),
        (pa.array(["b", "a"]).dictionary_encode(), ["a", "c"], ["b", "a", "c"]),
        (["9", "10"], [10, 11], [9, 10, 11]),
        ([-7, 3], [3, 2**62], [-7, 3, 2**62]),
        ([1, 3], pa.array([3, 2**64 - 1], "uint64"), [1, 3, 2**64 - 1]),
        ([-1, 3], pa.array([3, 2**64 - 1], "uint64"), [-1, 3, 2**64 - 1]),
    ],
)
def test_any_ids_are_numbered(read, sources, targets, ids):
    stored = read({"source": sources, "target": targets}, numbers_nodes=True)
    assert entries(stored) == [(0, 1, 1), (1, 2, 1)]
    assert list(stored.row_labels.names) == list(map(str, ids))


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"a": [1]}, "at least 2 columns"),
        ({"a": [1], "b": [1], "c": [1], "d": [1]}, "1 'a', 2 'b'.*--columns"),
        ({"a": [1, None], "b": [1, 2]}, "row 2 has no value in the column 'a'"),
        ({"a": [1, 2], "b": [1, -2]}, "row 2 has -2 in the column 'b'.*--compact-ids"),
        ({"a": [1.5], "b": [1]}, "row 1 has 1.5"),
        ({"a": ["x"], "b": ["y"]}, "nodes must be numbers.*--compact-ids"),
        ({"u": [1], "v": [1], "w": [[1]]}, "'w' holds list"),
    ],
)
def test_a_bad_table_is_refused(read, columns, message):
    with pytest.raises(InputError, match=message):
        read(columns)


@pytest.mark.parametrize("dtype", [bool, np.int8, np.uint64, np.float32])
@pytest.mark.parametrize("dense", [[[0, 1, 0], [3, 0, 0]], [[0, 0]]])
def test_the_shape_and_type_survive(tmp_path, dtype, dense):
    matrix, path = sparse.coo_array(np.array(dense, dtype)), tmp_path / "g.parquet"
    spbench.write(path, matrix)
    assert pq.read_table(path)["col"].to_pylist() == matrix.col.tolist()
    found = spbench.read(path)
    assert found.dtype == dtype and np.array_equal(found.toarray(), matrix.toarray())


def test_a_cut_file_and_a_missing_library_are_named(spb, tmp_path, monkeypatch):
    spb("convert", "matrices/ring.mtx", path := tmp_path / "g.parquet")
    path.write_bytes(path.read_bytes()[:-20])
    assert "cannot read it as Parquet" in spb("info", path, code=2).stderr
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    assert "pip install 'pyarrow" in spb("info", path, code=2).stderr


@pytest.mark.parametrize(
    "frame",
    [
        pd.DataFrame({"a": [5, 1], "b": [2, 0]}).set_index("a"),
        pd.DataFrame({"b": [2, 0]}, pd.RangeIndex(5, -3, -4, name="a")),
        pd.DataFrame({"a": [5, 1], "b": [2, 0]}, pd.Index([7, 3], name="__null_dask_index__")),
        pd.DataFrame({"user": [5, 1], "item": [2, 0]}).value_counts().to_frame(),
    ],
)
def test_an_index_of_pandas_comes_first_if_it_has_a_name(tmp_path, frame):
    frame.to_parquet(tmp_path / "g.parquet")
    assert sorted(entries(read_stored(tmp_path / "g.parquet"))) == [(1, 0, 1), (5, 2, 1)]
