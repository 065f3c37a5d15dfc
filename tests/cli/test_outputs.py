"""Outputs that must not be written, and standard streams that are closed or full."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest
from conftest import ROOT

import spbench

SUITE = """
matrices = "in.mtx"
op = "csr2coo"
iters = 1
define = "defined.toml"
plugins.mine = "kernels.py"
"""
LINKED = '[operator.mine]\ntype = "fp64"\nlibrary = "mine.so"\nsymbol = "mine"\n'
WRITING_COMMANDS = [
    "convert in.mtx",
    "info in.mtx --png",
    "csr2coo --mtx in.mtx --iters 1 --json",
    "csr2coo --mtx in.mtx --iters 1 --save",
    "suite suite.toml --json",
    "report results.json -o",
]


@pytest.fixture
def folder(tmp_path, spb, monkeypatch):
    """The working folder, with an input of each kind."""
    monkeypatch.chdir(tmp_path)
    shutil.copy(ROOT / "matrices/ring.mtx", "in.mtx")
    shutil.copy(ROOT / "examples/plugins/kernels.py", "kernels.py")
    Path("defined.toml").write_text(LINKED)
    Path("mine.so").write_text("It is never loaded.")
    Path("suite.toml").write_text(SUITE)
    spb("csr2coo", "--mtx", "in.mtx", "--iters", 1, "--json", "results.json")
    return tmp_path


@pytest.fixture
def shell(folder, on_path):
    return lambda line: subprocess.run(
        ["bash", "-c", line], capture_output=True, text=True, timeout=120
    )


@pytest.mark.parametrize("link", [None, Path.symlink_to, Path.hardlink_to])
@pytest.mark.parametrize(
    ("command", "name"),
    [
        ("info in.mtx --png", "in.mtx"),
        ("build --gen rmat:3 --mtx in.mtx --json", "in.mtx"),
        ("read --mtx in.mtx --json", "in.mtx"),
        ("reduce --mtx in.mtx --save", "in.mtx"),
        ("build --plugin mine=kernels.py --json", "kernels.py"),
        ("build --plugin mine=kernels.py --save", "kernels.py"),
        ("build --define defined.toml --json", "defined.toml"),
        ("build --define defined.toml --json", "mine.so"),
        ("suite suite.toml --json", "suite.toml"),
        ("suite suite.toml --json", "in.mtx"),
        ("suite suite.toml --json", "kernels.py"),
        ("suite suite.toml --json", "defined.toml"),
        ("report results.json -o", "results.json"),
    ],
)
def test_an_output_never_replaces_an_input(command, name, link, folder, spb):
    before, output = Path(name).read_bytes(), Path(name)
    if link:
        output = Path("link.mtx")
        link(output, name)
    assert "would replace the input" in spb(*command.split(), output, code=2).stderr
    assert Path(name).read_bytes() == before


def test_an_output_never_replaces_standard_input(shell):
    done = shell("spbench info - --png in.mtx < in.mtx")
    assert done.returncode == 2
    assert "would replace standard input" in done.stderr


def test_two_outputs_may_not_share_a_name(folder, spb):
    words = "build", "--mtx", "in.mtx", "--json", "out.mtx", "--save", folder / "out.mtx"
    assert "both name" in spb(*words, code=2).stderr


@pytest.mark.parametrize("command", ["convert in.mtx", "build --mtx in.mtx --iters 1 --save"])
def test_a_matrix_may_be_rewritten_in_place(command, folder, spb):
    before = spbench.read("in.mtx")
    Path("in.mtx").chmod(0o600)
    spb(*command.split(), "in.mtx")
    assert (spbench.read("in.mtx") != before).nnz == 0
    assert Path("in.mtx").stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize("command", WRITING_COMMANDS)
def test_a_read_only_output_is_refused(command, folder, spb):
    Path("out.mtx").write_text("precious")
    Path("out.mtx").chmod(0o444)
    assert (
        "cannot write out.mtx: it is read-only" in spb(*command.split(), "out.mtx", code=2).stderr
    )
    assert Path("out.mtx").read_text() == "precious"


@pytest.mark.parametrize("command", WRITING_COMMANDS)
@pytest.mark.parametrize(
    ("output", "cause"),
    [
        ("x" * 300 + "/out.mtx", "File name too long"),
        ("x" * 300 + ".mtx", "File name too long"),
        ("loop.mtx", "Too many levels of symbolic links"),
        ("loop.mtx/out.mtx", "Too many levels of symbolic links"),
        ("in.mtx/out.mtx", "there is no folder"),
        ("dangling.mtx", "there is no folder"),
    ],
    ids=lambda text: text[-20:],
)
def test_an_impossible_output_is_refused(command, output, cause, folder, spb):
    Path("loop.mtx").symlink_to("loop.mtx")
    Path("dangling.mtx").symlink_to("nowhere/out.mtx")
    assert f"cannot write {output}: {cause}" in spb(*command.split(), output, code=2).stderr


@pytest.mark.parametrize(("mode", "cause"), [(0, "Permission denied"), (0o555, "is read-only")])
def test_a_forbidden_folder_is_refused(mode, cause, shell):
    Path("locked").mkdir(mode)
    as_user = "setpriv --bounding-set=-dac_override,-dac_read_search" if os.geteuid() == 0 else ""
    if shell(f"{as_user} true").returncode:
        pytest.skip("root cannot give up its rights here")
    done = shell(f"{as_user} spbench convert in.mtx locked/out.mtx")
    assert done.returncode == 2
    assert done.stderr.startswith("error: cannot write locked/out.mtx: ")
    assert cause in done.stderr


@pytest.mark.slow
@pytest.mark.parametrize("ending", ["/dev/stdout >> log", "/dev/fd/3 3>> log", "link >> log"])
def test_a_log_is_appended_to(ending, shell):
    Path("log").write_text("earlier\n")
    Path("link").symlink_to("/dev/stdout")
    assert shell(f"spbench csr2coo --mtx in.mtx --iters 1 --json {ending}").returncode == 0
    earlier, rest = Path("log").read_text().split("\n", 1)
    assert earlier == "earlier"
    assert json.JSONDecoder().raw_decode(rest)[0]["results"][0]["op"] == "csr2coo"


def test_a_suite_does_not_replace_a_log(shell):
    Path("log").write_text("earlier\n")
    assert shell("spbench suite suite.toml --json /dev/stdout >> log").returncode == 2
    assert Path("log").read_text() == "earlier\n"


@pytest.mark.slow
@pytest.mark.parametrize(
    "command",
    ["--help", "info in.mtx", "convert in.mtx -", "csr2coo --mtx in.mtx --iters 1"],
)
@pytest.mark.parametrize(
    ("ending", "cause"),
    [("> /dev/full", "No space left on device"), (">&-", "Bad file descriptor")],
)
def test_standard_output_that_is_full_or_closed(command, ending, cause, shell):
    done = shell(f"spbench {command} {ending}")
    assert (done.returncode, done.stderr) == (2, f"error: cannot write standard output: {cause}\n")


@pytest.mark.parametrize("command", ["info", "read --mtx"])
def test_closed_standard_input(command, shell):
    done = shell(f"spbench {command} - <&-")
    assert done.returncode == 2
    assert done.stderr.startswith("error: standard input: cannot read it")


@pytest.mark.slow
@pytest.mark.parametrize("ending", ["2>&-", "2> /dev/full"])
def test_standard_error_that_is_full_or_closed_changes_nothing(ending, shell):
    Path("edges.el").write_text("0 1\n0 1\n")
    usual = shell("spbench convert edges.el -")
    assert "note:" in usual.stderr
    done = shell(f"spbench convert edges.el - {ending}")
    assert (done.returncode, done.stdout) == (0, usual.stdout)
    done = shell(f"spbench info missing.mtx {ending}")
    assert (done.returncode, done.stdout) == (2, "")


@pytest.mark.slow
def test_a_plugin_runs_with_all_three_streams_closed(shell):
    line = "spbench csr2coo --mtx in.mtx --plugin mine=kernels.py --iters 1 --json out.json"
    assert shell(f"{line} <&- >&- 2>&-").returncode == 2
    assert json.loads(Path("out.json").read_text())["results"][0]["verified"]


def test_binsparse_into_a_pipe_is_refused_without_a_crash(shell):
    Path("pipe.h5").symlink_to("/dev/stdout")
    done = shell("spbench convert in.mtx pipe.h5")
    assert done.returncode == 2
    assert "not seekable" in done.stderr


def test_a_plugin_under_an_impossible_folder_is_refused(spb):
    plugin = f"mine={'x' * 300}/kernels.py"
    assert "there is no file" in spb("build", "--plugin", plugin, code=2).stderr


@pytest.mark.parametrize("output", ["-", "/dev/stdout"])
def test_a_reader_that_has_gone_ends_the_command_quietly(folder, on_path, output):
    read_end, write_end = os.pipe()
    os.close(read_end)
    words = ["spbench", "convert", "in.mtx", output, "--to", "mtx"]
    with os.fdopen(write_end, "wb") as pipe:
        done = subprocess.run(words, stdout=pipe, stderr=subprocess.PIPE, check=False)
    assert (done.returncode, done.stderr) == (141, b"")


@pytest.mark.parametrize(
    ("name", "text", "code"),
    [
        ("g.csv", "source,target,weight,note\n0,1,2,x\n", 2),
        ("g.csv", "source,target,weight\n0,1,2\n", 0),
        ("g.graph", "2 1 10\n7 2\n8 1\n", 2),
        ("g.graph", "2 1\n2\n1\n", 0),
    ],
)
def test_a_graph_is_saved_in_place_only_if_it_holds_nothing_more(spb, folder, name, text, code):
    Path(name).write_text(text)
    columns = ["--columns=1,2,3"] if name.endswith(".csv") else []
    spb("csr2csc", "--mtx", name, "--save", name, "--iters", "1", *columns, code=code)
    assert code == 0 or Path(name).read_text() == text
