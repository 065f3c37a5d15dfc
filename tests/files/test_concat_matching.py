"""concat puts no count under another gene or cell, and leaves no sample out."""

import gzip
import shutil
from collections import Counter
from pathlib import Path

import anndata
import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from test_concat import sample

from spbench.cli.main import main

pytestmark = pytest.mark.filterwarnings("ignore:.*names are not unique")
NAMES, IDS = ["GFP", "A", "B", "0", "1", "2"], ["e1", "e2", "e3", "e4"]


def write_sample(path, cells, names, ids=None, first_count=1, **columns):
    """Each count is unique, so that it tells where it came from."""
    counts = np.arange(len(cells) * len(names)).reshape(len(cells), -1) + first_count
    genes = pd.DataFrame(columns | ({"gene_ids": ids} if ids else {}), index=names)
    data = anndata.AnnData(sparse.csr_array(counts), pd.DataFrame(index=list(cells)), genes)
    data.write_h5ad(path)
    return counts


@st.composite
def samples(draw):
    names = draw(st.lists(st.sampled_from(NAMES), min_size=1, max_size=5))
    ids = draw(st.permutations([*IDS, "", "", "NA"]))[: len(names)] if draw(st.booleans()) else None
    return draw(st.lists(st.sampled_from("xy012"), min_size=1, max_size=3, unique=True)), names, ids


def genes_of(inputs):
    """For each input, what each of its columns stands for, by the rules of docs/convert.md."""
    columns = [
        [(name, id_ if id_ in IDS else None) for name, id_ in zip(names, ids or names, strict=True)]
        for _, names, ids in inputs
    ]
    if all(own == columns[0] for own in columns):
        return [list(range(len(own))) for own in columns]

    def gene(name, id_):
        owners = {other for own in columns for called, other in own if called == name and other}
        repeats = any(Counter(called for called, _ in own)[name] > 1 for own in columns)
        if not id_ and (repeats or len(owners) > 1):
            return object()
        return id_ or next(iter(owners), name)

    def without_fused(own):
        genes = [gene(*column) for column in own]
        pairs = zip(genes, own, strict=True)
        return [found if id_ or genes.count(found) == 1 else object() for found, (_, id_) in pairs]

    return [without_fused(own) for own in columns]


@pytest.mark.slow
@settings(max_examples=40)
@given(st.lists(samples(), min_size=2, max_size=3), st.sampled_from(["outer", "inner"]))
def test_concat_equals_a_dictionary_of_cell_and_gene(tmp_path_factory, inputs, join):
    folder, genes, expected = tmp_path_factory.mktemp("samples"), genes_of(inputs), {}
    kept = {
        gene for own in genes for gene in own if join == "outer" or all(gene in o for o in genes)
    }
    for number, (cells, names, ids) in enumerate(inputs):
        counts = write_sample(folder / f"s{number}.h5ad", cells, names, ids, 100 * number + 1)
        for (i, j), count in np.ndenumerate(counts):
            if genes[number][j] in kept:
                expected[(f"s{number}", cells[i]), genes[number][j]] = count

    words = ["concat", *map(str, sorted(folder.iterdir())), "-o", f"{folder}/all.h5ad"]
    result = CliRunner().invoke(main, [*words, "--join", join], catch_exceptions=False)
    only_counts = all(
        names == [str(k) for k in range(len(names))] and not set(ids or ()) & set(IDS)
        for _, names, ids in inputs
    )
    if not kept or (only_counts and len(set(map(len, genes))) > 1):
        assert result.exit_code == 2
        return
    data = anndata.read_h5ad(folder / "all.h5ad")
    assert data.n_vars == len(kept)
    gene_with = {count: gene for (_, gene), count in expected.items()}
    found = {}
    for j, column in enumerate(data.X.toarray().T):
        (gene,) = {gene_with[count] for count in column if count}
        assert gene not in IDS or data.var["gene_ids"].iloc[j] == gene
        for cell, owner, count in zip(data.obs_names, data.obs["sample"], column, strict=True):
            if count:
                found[(owner, cell.removeprefix(f"{owner}_")), gene] = count
    assert found == expected


def stacked(spb, *words):
    spb("concat", *words, "-o", "all.h5ad")
    data = anndata.read_h5ad("all.h5ad")
    return data, data.X.toarray().tolist()


def test_an_input_without_ids_does_not_make_the_others_match_by_name(spb, here):
    write_sample("a.h5ad", "p", ["A", "B"], ["e1", "e2"])
    write_sample("b.h5ad", "q", ["A", "B"], ["e3", "e2"], 10)
    write_sample("c.h5ad", "r", ["B"], None, 20)
    data, counts = stacked(spb, "a.h5ad", "b.h5ad", "c.h5ad")
    assert list(data.var["gene_ids"]) == ["e1", "e2", "e3"]
    assert counts == [[1, 2, 0], [0, 11, 10], [0, 20, 0]]


def test_genes_whose_id_is_missing_do_not_fuse(spb, here):
    write_sample("a.h5ad", "p", ["A", "GFP"], ["e1", ""])
    write_sample("b.h5ad", "q", ["A", "mCherry"], ["e1", ""], 10)
    data, counts = stacked(spb, "a.h5ad", "b.h5ad")
    assert (list(data.var_names), counts) == (["A", "GFP", "mCherry"], [[1, 2, 0], [10, 0, 11]])


def test_numbers_are_names(spb, here):
    write_sample("a.h5ad", "p", ["0", "1", "2"])
    write_sample("b.h5ad", "q", ["2", "0", "1"], None, 10)
    assert stacked(spb, "a.h5ad", "b.h5ad")[1] == [[1, 2, 3], [11, 12, 10]]


def test_a_column_on_which_inputs_disagree_is_kept_for_each(spb, here):
    write_sample("a.h5ad", "p", ["A", "B"], chromosome=["1", "2"], kind=["x", "y"])
    write_sample("b.h5ad", "q", ["B", "A"], chromosome=["2", "1"], kind=["z", "x"])
    genes = stacked(spb, "a.h5ad", "b.h5ad")[0].var
    assert genes.astype(str).to_dict("list") == {
        "chromosome": ["1", "2"],
        "kind-a": ["x", "y"],
        "kind-b": ["x", "z"],
    }


def test_a_name_that_two_tables_share_needs_the_axis(spb, here):
    Path("a.csv").write_text(",g1,g2\nc1,1,2\nc2,3,4\n")
    Path("b.csv").write_text(",g1,g2\nc2,5,6\nc3,7,8\n")
    assert "--axis rows" in spb("concat", "a.csv", "b.csv", "-o", "all.h5ad", code=2).stderr
    assert stacked(spb, "a.csv", "b.csv", "--axis=rows")[1] == [[1, 2], [3, 4], [5, 6], [7, 8]]


def test_a_table_among_the_samples_of_a_folder_is_stacked_or_refused(spb, here):
    sample("study/a/", "pq", "AC")
    sample("study/b/", "pq", "GT")
    Path("study/c.csv.gz").write_bytes(gzip.compress(b",TT,GG\nP,5,6\nQ,7,8\n"))
    data, counts = stacked(spb, "study")
    assert (list(data.obs["sample"]), counts[4:]) == (list("aabbcc"), [[5, 7], [6, 8]])
    Path("study/metrics.csv").write_text(",reads,depth\na,1,2\nb,3,4\n")
    assert "metrics is a table" in spb("concat", "study", "-o", "other.h5ad", code=2).stderr


def test_the_raw_and_the_filtered_matrix_of_one_run_are_refused(spb, here):
    sample("outs/raw_feature_bc_matrix/", "pq", "AC")
    shutil.copytree("outs/raw_feature_bc_matrix", "outs/filtered_feature_bc_matrix")
    assert "hold the same cells" in spb("concat", "outs", "-o", "all.h5ad", code=2).stderr
