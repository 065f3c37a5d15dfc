import json
import os
import shutil
import signal
import subprocess
import sys
import time
from collections import Counter

import pytest
from conftest import ROOT

from spbench.bench import loading
from spbench.bench.suite.spec import STANDARD, read_suite
from spbench.bench.suite.supervisor import Runner
from spbench.core.operations import OPERATIONS

SPBENCH = sys.executable, "-m", "spbench"
PLUGIN = """
import os, pathlib, time, numpy as np
def prepare(p):
    pathlib.Path(__file__).with_name("log").open("a").write(f"+{p.rows}\\n")
    %s
def free(p):
    pathlib.Path(__file__).with_name("log").open("a").write(f"-{p.rows}\\n")
def csr2coo(p):
    return np.repeat(np.arange(p.rows), np.diff(p.input.row_ptr))
"""


class Suite:
    def __init__(self, folder):
        self.folder, self.file, self.out = folder, folder / "s.toml", folder / "out.json"
        shutil.copytree(ROOT / "matrices", folder / "m")

    def __call__(self, text):
        self.file.write_text("iters = 2\n" + text)
        return "suite", self.file, "--json", self.out

    def of_plugin(self, step, rows=8):
        (self.folder / "p.py").write_text(PLUGIN % step)
        matrices = json.dumps([f"uniform:{k},9,20" for k in range(1, rows + 1)])
        return self(f'matrices = {matrices}\nop = "csr2coo"\nbackends = "c"\nplugins.p = "p.py"')

    @property
    def results(self):
        return json.loads(self.out.read_text())["results"]

    @property
    def rows(self):
        return [
            (result["matrix"]["name"], result["backend"], result["status"])
            for result in self.results
        ]

    @property
    def log(self):
        return (self.folder / "log").read_text().split() if (self.folder / "log").exists() else []

    def wait_for(self, entry):
        deadline = time.monotonic() + 120
        while entry not in self.log:
            assert time.monotonic() < deadline
            time.sleep(0.02)


@pytest.fixture
def suite(tmp_path):
    return Suite(tmp_path)


@pytest.mark.slow
def test_the_example_gives_a_summary_and_a_file_that_compare_and_report_read(spb, tmp_path):
    out = tmp_path / "r.json"
    heading, *lines = spb(
        "suite", "examples/suite.toml", "--json", out, "--threads=1"
    ).stdout.splitlines()
    results = json.loads(out.read_text())["results"]
    assert len({result["case"] for result in results}) == 3 * 9
    assert all(result["verified"] and result["machine"]["host"] for result in results)
    ratios = [r["speedup"]["ratio"] for r in results if (r["op"], r["backend"]) == ("csr2coo", "c")]
    cells = dict(
        zip(heading.split(), next(x for x in lines if "csr2coo" in x).split(), strict=False)
    )
    assert float(cells["speedup"][:-1]) == pytest.approx(
        (ratios[0] * ratios[1] * ratios[2]) ** (1 / 3), abs=0.06
    )
    assert spb("compare", out, out).stdout.count("1.00x 1.00x") == 54
    spb("report", out, "-o", tmp_path / "r.html")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["r.html", "r.json"]


def test_folders_globs_and_parameters_multiply(suite):
    suite(
        'matrices = ["m", "m/p*.mtx", "rmat:3"]\nType = ["fp32", "fc64"]\norder = ["row", "col"]\n'
        '[[run]]\nop = ["build", "csr2bsr"]\nblock-dim = [2, 3, 4]\n[[run]]\nmatrices = "rmat:3"'
    )
    matrices = read_suite(suite.file, {})
    assert [tasks[0].case.source.name for tasks in matrices][-3:] == [
        "rotation.mtx",
        "spin.mtx",
        "rmat:3",
    ]
    assert Counter(task.case.op for task in matrices[0]) == {"build": 4, "csr2bsr": 6}
    assert {task.case.op for task in matrices[-1]} == set(OPERATIONS) - {"spgemm"}


def test_each_matrix_is_read_once_and_is_the_matrix_of_a_single_command(
    suite, monkeypatch, results
):
    suite('matrices = "m/poisson.mtx"\nop = ["spmv", "build"]\ntype = ["fp32", "int8"]')
    reads, read, runner = [], loading.read_stored, Runner()
    monkeypatch.setattr(loading, "read_stored", lambda *given: reads.append(given) or read(*given))
    for task in read_suite(suite.file, {})[0]:
        runner.read(task.case.source)
        (result,), _ = runner.run(task.case)
        assert result.verified
    assert len(reads) == 1
    assert results(*result.replay.split()[1:])[0]["matrix"]["digest"] == result.matrix.digest


def test_a_bad_file_or_a_lack_of_memory_fails_alone(spb, suite):
    (suite.folder / "m/bad.mtx").write_text(
        "%%MatrixMarket matrix coordinate real general\n2 2 1\n"
    )
    words = suite(
        'matrices = ["m/bad.mtx", "gone.mtx", "heavy:3000000,3000000,400000", "m/ring.mtx"]\n'
        'op = ["csr2ell", "reduce"]'
    )
    errors = [x for x in spb(*words, code=2).stderr.splitlines() if x.startswith("error:")]
    assert [status for *_, status in suite.rows] == ["error"] * 5 + ["success"] * 3
    assert [x.split(",")[0] for x in errors] == [
        "error: bad.mtx",
        "error: gone.mtx",
        "error: heavy:3000000",
    ]
    assert "would need" in errors[2]


def parent_of(process):
    return f"int(open('/proc/%d/stat' % {process}).read().split()[3])"


RUNNER = parent_of("os.getppid()")
"""In a plugin, the process that runs the case. The plugins' parent stands between the two."""


@pytest.mark.slow
@pytest.mark.parametrize(
    ("step", "statuses"),
    [
        ("os.abort()", ["success", "crashed"]),
        ("time.sleep(99)", ["success", "timeout"]),
        (f"os.kill({RUNNER}, 11); time.sleep(9)", ["crashed"] * 2),
        (f"os.kill({RUNNER}, 19)", ["timeout"] * 2),
    ],
    ids=["plugin crash", "plugin hang", "case crash", "case hang"],
)
def test_a_crash_or_a_hang_fails_alone(spb, suite, step, statuses):
    done = spb(*suite.of_plugin(f"if p.rows == 2: {step}", rows=3), "--timeout=6", code=1)
    assert [status for *_, status in suite.rows] == ["success"] * 2 + statuses + ["success"] * 2
    assert "error: uniform:2,9,20" in done.stderr


@pytest.mark.slow
@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGINT])
def test_resume_goes_on_after_a_kill(spb, suite, number):
    words = suite.of_plugin("while p.rows == 5 and os.environ.get('STALL'): time.sleep(1)")
    with subprocess.Popen([*SPBENCH, *words], env=os.environ | {"STALL": "1"}) as process:
        suite.wait_for("+5")
        assert "another suite" in spb(*words, "--resume", code=2).stderr
        process.send_signal(number)
    with (suite.folder / "out.json.journal").open("a") as journal:
        journal.write('[{"op": "csr2')
    assert "--resume" in spb(*words, code=2).stderr
    assert "resuming after 4 of 8" in spb(*words, "--resume").stderr
    assert suite.rows == [
        (f"uniform:{k},9,20", name, "success") for k in range(1, 9) for name in "cp"
    ]
    spb(*words, "--resume")
    assert [int(line) for line in suite.log if line[0] == "+"] == [1, 2, 3, 4, 5, 5, 6, 7, 8]
    assert not (suite.folder / "out.json.journal").exists()


@pytest.mark.slow
def test_resume_measures_a_changed_file_again_and_keeps_the_old_result(spb, suite):
    words = suite('matrices = ["m/ring.mtx", "m/counts.mtx"]\nop = "reduce"')
    spb(*words)
    before = suite.results
    shutil.copy(suite.folder / "m/poisson.mtx", suite.folder / "m/ring.mtx")
    spb(*words, "--resume")
    assert (suite.results[0]["matrix"]["rows"], suite.results[1]) == (144, before[1])
    assert json.loads((suite.folder / "out.1.json").read_text())["results"] == before[:1]


@pytest.mark.slow
def test_the_gate(spb, suite):
    (suite.folder / "p.py").write_text(
        "import time\ndef reduce(p):\n  time.sleep(0.005)\n  return p.input.values.sum()"
    )
    words = suite(
        'matrices = ["rmat:3", "rmat:4"]\nop = "reduce"\nplugins.p = "p.py"\nbaseline = "c"'
    )
    assert (
        spb(*words, "--iters=20", "--fail-above=50%", code=1).stderr.count(
            "slower by more than 50%"
        )
        == 2
    )
    spb(*words, "--iters=20", "--baseline=p", "--backend=c")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('matrix = "m"', "unknown key 'matrix'. Did you mean 'matrices'?"),
        ('op = "build"', "names no matrices"),
        ('matrices = "m/*.npz"', "holds no matrix file"),
        ("matrices = []", "empty list"),
        ("matrices = m", "line 2"),
        ('matrices = "m"\n[run]\nop = "build"', "two brackets"),
        ('matrices = "m"\nop = "spadd"', "unknown operation"),
        ('matrices = "m"\nthreads = [0]', "threads = [0]"),
        ('matrices = "m"\nmonoid = "mim"', "Did you mean 'min'?"),
        ('matrices = "m"\naxis = "up"', "not one of all, rows, cols"),
        ('matrices = "m"\n[[run]]\nop = "build"\naxis = "rows"', "axis is no parameter of build"),
        ('matrices = "m"\nop = "reduce"\nblock_dim = 2', "no parameter of any operation"),
        ('matrices = "m"\nbackends = "numpy"', "unknown back end"),
        ('matrices = "m"\nplugins.p = "gone.so"', "there is no file"),
    ],
)
def test_a_bad_suite_is_refused_before_anything_runs(spb, suite, text, message):
    assert message in spb(*suite(text), code=2).stderr
    assert not list(suite.folder.glob("out*"))


def test_the_standard_suite_has_every_operation_that_is_not_measured_apart():
    found = {task.case.op for tasks in read_suite(STANDARD, {}) for task in tasks}
    assert set(OPERATIONS) - found == {
        "read",
        "write",
        "rebuild",
        "spmv",
        "spmm",
        "spgemm",
        "csr2sell",
    }


def test_a_local_suite_needs_no_dask(spb, suite, monkeypatch):
    monkeypatch.delitem(sys.modules, "spbench.bench.suite.cluster", raising=False)
    monkeypatch.setitem(sys.modules, "distributed", None)
    words = suite('matrices = "rmat:3"\nop = "reduce"')
    spb(*words)
    assert "pip install 'distributed" in spb(*words, "--scheduler=tcp://127.0.0.1:1", code=3).stderr
    assert len(suite.results) == 1


@pytest.fixture
def cluster():
    """A scheduler, and two workers that are processes of their own."""
    distributed = pytest.importorskip("distributed")
    with distributed.LocalCluster(
        n_workers=0, host="127.0.0.1", dashboard_address="127.0.0.1:0"
    ) as local:
        command = [sys.executable, "-m", "distributed.cli.dask_worker", local.scheduler_address]
        command += ["--no-nanny", "--no-dashboard", "--nthreads=2", "--host=127.0.0.1"]
        workers = [subprocess.Popen(command, stderr=subprocess.DEVNULL) for _ in range(2)]
        try:
            local.wait_for_workers(2, timeout=120)
            yield local.scheduler_address, workers
        finally:
            for worker in workers:
                worker.kill()
                worker.wait()


@pytest.mark.slow
def test_a_killed_worker_loses_and_doubles_nothing(suite, cluster):
    address, workers = cluster
    step = (
        "time.sleep(0.1)\n"
        f"    owner = {parent_of(RUNNER)}\n"
        "    if p.rows == 4 and not (mark := pathlib.Path(__file__ + '.killed')).exists():\n"
        "        mark.touch(); os.kill(owner, 9); time.sleep(60)"
    )
    done = subprocess.run(
        [*SPBENCH, *suite.of_plugin(step), "--scheduler", address], capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    assert "lost the worker" in done.stderr
    assert sorted(worker.poll() or 0 for worker in workers) == [-signal.SIGKILL, 0]
    assert suite.rows == [
        (f"uniform:{k},9,20", name, "success") for k in range(1, 9) for name in "cp"
    ]
    assert all(result["machine"]["host"] for result in suite.results)
    one_at_a_time = [sign + str(k) for k in range(1, 9) for sign in ("++-" if k == 4 else "+-")]
    assert suite.log == one_at_a_time


@pytest.mark.slow
def test_a_cluster_runs_the_cases_that_one_machine_does(spb, suite, cluster):
    words = suite('matrices = ["m/ring.mtx", "m/spin.mtx", "gone.mtx"]\nbackends = ["c", "scipy"]')
    found = []
    for where in ((), ("--scheduler", cluster[0])):
        spb(*words, *where, code=2)
        found.append(
            [(result["case"], result["backend"], result["status"]) for result in suite.results]
        )
    assert found[0] == found[1]
    assert len(found[0]) == 3 * 2 * len(OPERATIONS.keys() - {"spgemm"})
