"""What users keep from a release opens or runs today, with the same answers."""

import json
import runpy
import shutil
import subprocess
from pathlib import Path

import click
import numpy as np
import pytest

import spbench
from spbench.cli.main import main
from spbench.kernels.compiler.library import installed

KEPT = Path(__file__).parent / "released" / "16fc7d6"
SUITE = "suite.toml"
REAL = {(0, 0): 1.25, (0, 1): 1024, (0, 4): 3, (1, 0): -7, (1, 2): 0, (3, 1): -2}
SPIN = {(0, 0): 1.5, (1, 0): 0.5 + 0.25j, (2, 1): 0.5 + 0.25j, (2, 2): -1}
MATRICES = {
    "real": ((4, 6), np.float64, REAL),
    "int16": ((4, 6), np.int16, {place: int(value) for place, value in REAL.items()}),
    "pattern": ((4, 6), np.float64, dict.fromkeys(REAL, 1)),
    "hermitian": ((3, 3), np.complex128, SPIN | {(0, 1): 0.5 - 0.25j, (1, 2): 0.5 - 0.25j}),
}


@pytest.fixture
def kept(spb, tmp_path, monkeypatch):
    """A copy of the files as the working folder."""
    shutil.copytree(KEPT, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    return tmp_path


def results_in(path):
    return json.loads(Path(path).read_text())["results"]


def includes(new, old):
    """Whether every key of `old` has its value in `new`, which may have more keys."""
    if isinstance(old, dict):
        return all(key in new and includes(new[key], value) for key, value in old.items())
    if isinstance(old, list):
        return len(new) == len(old) and all(map(includes, new, old))
    return new == old


def by_case(results):
    return sorted(results, key=lambda result: result["case"])


def answers(results):
    """What does not depend on the clock or the machine, for each case and back end."""
    keys = "op", "params", "status", "verified", "value", "padding", "role"
    facts = "name", "rows", "cols", "nnz", "tuples", "digest"
    return {
        (result["op"], result["matrix"]["name"], str(result["params"]), result["backend"]): {
            **{key: result[key] for key in keys},
            **{key: result["matrix"][key] for key in facts},
        }
        for result in results
    }


@pytest.mark.slow
@pytest.mark.parametrize("path", sorted((KEPT / "matrices").iterdir()), ids=lambda path: path.name)
def test_a_written_matrix_opens(path, spb):
    shape, dtype, entries = MATRICES[path.name.partition(".")[0].partition("-")[0]]
    matrix = spbench.read(path)
    assert (matrix.shape, matrix.dtype, matrix.nnz) == (shape, dtype, len(entries))
    assert dict(zip(zip(*matrix.coords, strict=True), matrix.data, strict=True)) == entries
    if path.suffix not in (".npz", ".csr"):  # which hold no comments
        comment = "A spin-1 operator" if "hermitian" in path.name else "Unsorted, with a duplicate"
        assert comment in spb("convert", path, "-").stdout


@pytest.mark.slow
def test_a_suite_gives_the_same_cases_and_answers(kept, spb):
    spb("suite", SUITE, "--json", "new.json")
    old, new = results_in("results.json"), results_in("new.json")
    assert includes(answers(new), answers(old))
    assert new[0].keys() >= old[0].keys()
    changes = json.loads(spb("compare", "results.json", "new.json", "--format", "json").stdout)
    compared = [change for change in changes["changes"] if change["ratio"]]
    on_one_thread = [result for result in old if result["seconds"] and result["threads"] == 1]
    assert len(compared) >= len(on_one_thread) > 0


@pytest.mark.slow
def test_a_result_file_opens_whole(kept, spb):
    old = results_in("results.json")
    run = spb("suite", SUITE, "--json=results.json", "--resume")
    assert "moved 19 cases to results.1.json" in run.stderr
    assert includes(by_case(results_in("results.1.json")), by_case(old))


@pytest.mark.slow
def test_a_result_file_renders(kept, spb):
    spb("report", "results.json", "-o", "report.html")
    assert "uniform:8,8,20" in (kept / "report.html").read_text()


@pytest.mark.slow
def test_an_unfinished_journal_opens_whole(kept, spb):
    lines = (kept / "unfinished.json.journal").read_text().splitlines()
    finished = [result for line in lines for result in json.loads(line)]
    run = spb("suite", SUITE, "--json", "unfinished.json", "--resume")
    assert f"moved {len(lines)} cases to unfinished.1.json" in run.stderr
    assert includes(by_case(results_in("unfinished.1.json")), by_case(finished))
    results = results_in("unfinished.json")
    assert includes(answers(results), answers(results_in("results.json")))


@pytest.mark.parametrize(("op", "value"), [("csr2coo", None), ("reduce", "1019.25")])
def test_a_c_plugin_runs(kept, results, op, value):
    subprocess.run(["cc", "-shared", "-fPIC", "plugin.c", "-o", "plugin.so"], check=True)
    (result,) = results(op, "--mtx", "input.mtx", "--plugin", "old=plugin.so", "--iters", 1)
    assert (result["backend"], result["verified"], result["value"]) == ("old", True, value)


@pytest.mark.slow
def test_a_python_plugin_runs_every_operation(kept, results):
    lines = 'matrices = "input.mtx"', 'plugins.old = "plugin.py"', 'axis = "rows"', "iters = 1"
    (kept / "all.toml").write_text("\n".join(lines))
    found = results("suite", "all.toml")
    verified = [result for result in found if result["status"] != "not_implemented"]
    assert [(result["backend"], result["verified"]) for result in verified] == [("old", True)] * 11


def test_a_c_program_runs(kept):
    folder = installed("libspbench.so").parent
    linking = f"-L{folder}", "-lspbench", f"-Wl,-rpath,{folder}"
    subprocess.run(["cc", "-I.", "program.c", *linking], check=True)
    assert subprocess.run(["./a.out"]).returncode == 0


def test_a_script_of_the_five_functions_prints_the_same(capsys):
    runpy.run_path(str(KEPT / "script.py"))
    assert json.loads(capsys.readouterr().out) == json.loads((KEPT / "script.json").read_text())


@pytest.mark.parametrize(
    ("name", "flags"), json.loads((KEPT / "commands.json").read_text()).items()
)
def test_every_flag_is_still_accepted(name, flags):
    command = main
    for word in name.split():
        command = command.get_command(click.Context(command), word)
    accepted = {flag for option in command.params for flag in option.opts + option.secondary_opts}
    assert accepted >= set(flags.split())
