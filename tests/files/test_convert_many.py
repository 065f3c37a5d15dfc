"""convert with --to: many inputs, folders, and standard output."""

import shutil
from pathlib import Path

import pytest

import spbench

MATRICES = Path(__file__).parents[2] / "matrices"


@pytest.fixture
def here(spb, tmp_path, monkeypatch):
    """The current folder, with two matrices in it."""
    monkeypatch.chdir(tmp_path)
    shutil.copy(MATRICES / "assembly.mtx", "a.mtx")
    shutil.copy(MATRICES / "counts.mtx", "b.mtx")
    return tmp_path


def files_in(folder):
    paths = Path(folder).rglob("*")
    return sorted(str(path.relative_to(folder)) for path in paths if path.is_file())


def test_each_input_gets_an_output_and_its_notes_name_it(spb, here):
    spb("convert", "b.mtx", "c.v2.mtx.gz")
    done = spb("convert", "a.mtx", "c.v2.mtx.gz", "./a.mtx", "new/out", "--to", ".NPZ")
    assert files_in("new/out") == ["a.npz", "c.v2.npz"]
    assert "note: a.mtx: summed" in done.stderr
    spb("diff", "a.mtx", "new/out/a.npz")
    spb("diff", "b.mtx", "new/out/c.v2.npz")


def test_a_bad_input_does_not_stop_the_rest(spb, here):
    Path("bad.mtx").write_text("%%MatrixMarket matrix coordinate real general\n1 1 1\n")
    Path("empty").mkdir()
    inputs = "bad.mtx", "missing.mtx", "empty", MATRICES / "spin.mtx", "a.mtx"
    done = spb("convert", *inputs, "out", "--to", "csv", "-q", code=2)
    assert files_in("out") == ["a.csv"]
    *errors, last = done.stderr.splitlines()
    assert len(errors) == 4
    for name in inputs[:4]:
        assert sum(str(name) in error for error in errors) == 1
    assert last == "error: converted 1 of 5 inputs"


def test_two_inputs_never_share_an_output(spb, here):
    spb("convert", "b.mtx", "a.npz")
    done = spb("convert", "a.mtx", "a.npz", "b.mtx", "out", "--to", "mtx.gz", code=2)
    assert files_in("out") == ["b.mtx.gz"]
    assert "a.mtx: not converted: a.npz would also be written to out/a.mtx.gz" in done.stderr


def test_no_output_replaces_another_input(spb, here):
    Path("out").mkdir()
    Path("out/a.mtx").symlink_to("../b.mtx")
    done = spb("convert", "a.mtx", "b.mtx", "out", "--to", "mtx", code=2)
    assert "would replace the input b.mtx" in done.stderr
    assert Path("b.mtx").read_bytes() == (MATRICES / "counts.mtx").read_bytes()


def test_a_folder_stands_for_its_files_and_a_second_run_finds_the_same(spb, here):
    Path("deep").mkdir()
    spb("convert", "b.mtx", "deep/a.csv")
    spb("convert", "b.mtx", "deep/arrays.v1", "--to", "npy")
    for _ in range(2):
        spb("convert", ".", "out", "--to", "npz")
        assert files_in("out") == ["a.npz", "b.npz", "deep/a.npz", "deep/arrays.v1.npz"]


def test_a_folder_format_is_out_itself_unless_out_ends_in_a_slash(spb, here):
    spb("convert", "a.mtx", "one", "--to", "npy")
    assert "indptr.npy" in files_in("one")
    assert "wrote inside/a" in spb("convert", "a.mtx", "inside/", "--to", "npy").stderr
    spb("convert", "one/", "b.mtx", "inside/", "--to", "npy")
    assert sorted(path.name for path in Path("inside").iterdir()) == ["a", "b", "one"]
    spb("diff", "inside/one", "a.mtx")


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("a.mtx b.mtx out", "IN... FOLDER --to npz"),
        (". out.npz", "IN... FOLDER --to npz"),
        ("a.mtx a.mtx b.mtx --to npz", "the last name must be a folder"),
        ("a.mtx b.mtx --to npz", "does not agree with --to"),
        ("a.mtx b.mtx out --to npy", "write it as out/"),
        ("a.mtx b.mtx - --to csv", "standard output takes one matrix"),
        ("a.mtx - --to h5ad", "is binary"),
        ("a.mtx - --to npz", "is binary"),
        ("a.mtx", "give an input and an output"),
        ("a.mtx b.mtx out --to xls", "--to must be one of"),
        ("a.mtx b.mtx out --to npz --symmetric", "cannot store one triangle"),
        ("a.mtx b.mtx out --to npz --dup plsu", "unknown operator"),
        ("a.mtx b.mtx b.mtx/ --to npz", "cannot make the folder b.mtx: it is a file"),
        ("missing.mtx out --to npz", "missing.mtx"),
    ],
)
def test_a_refusal_leaves_nothing_behind(spb, here, words, message):
    assert spb("convert", *words.split(), code=2).stderr.count(message) == 1
    assert sorted(path.name for path in here.iterdir()) == ["a.mtx", "b.mtx"]


@pytest.mark.parametrize("ending", ["mtx", "csv", "tsv", "el", "smtx"])
def test_standard_output_gets_what_a_file_would(spb, here, ending):
    spb("convert", "b.mtx", f"file.{ending}", "--lossy")
    printed = spb("convert", "b.mtx", "-", "--to", ending, "--lossy").stdout_bytes
    assert printed == Path(f"file.{ending}").read_bytes()


def test_standard_input_is_named_stdin(spb, here):
    spb("convert", "-", "out", "--to", "npz", input=Path("b.mtx").read_bytes())
    assert spbench.read("out/stdin.npz").nnz == spbench.read("b.mtx").nnz


def test_one_input_may_be_compacted_into_a_folder(spb, here):
    Path("g.el").write_text("50 90\n")
    spb("convert", "g.el", "out/", "--to", "npz", "--compact-ids", "out/ids.txt")
    assert files_in("out") == ["g.npz", "ids.txt"]
    assert Path("out/ids.txt").read_text() == "50\n90\n"


def test_a_folder_gives_the_edge_lists_of_networkx_and_konect(spb, here):
    Path("in").mkdir()
    Path("in/a.edgelist").write_text("0 1 {}\n")
    Path("in/b.konect").write_text("% asym\n1 2\n")
    spb("convert", "in", "out", "--to", "npz")
    assert files_in("out") == ["a.npz", "b.npz"]


def test_an_empty_name_is_not_the_current_folder(spb, here):
    assert "a name is empty" in spb("convert", "a.mtx", "", "--to", "npz", code=2).stderr
    assert files_in(".") == ["a.mtx", "b.mtx"]


def test_many_small_files_are_converted_side_by_side(spb, here):
    Path("in").mkdir()
    for k in range(40):
        value = "bad" if k == 7 else k
        Path(f"in/m{k:02}.mtx").write_text(
            f"%%MatrixMarket matrix coordinate integer general\n1 1 2\n1 1 {value}\n1 1 1\n"
        )
    lines = spb("convert", "in", "out", "--to", "npz", "--threads", 3, code=2).stderr.splitlines()
    assert [line.split("/m")[1][:2] for line in lines[:-1]] == [f"{k:02}" for k in range(40)]
    assert "'bad' is not a number" in lines[7] and lines[-1].endswith("converted 39 of 40 inputs")
    sums = [spbench.read(path).data[0] for path in sorted(Path("out").iterdir())]
    assert sums == [k + 1 for k in range(40) if k != 7]
