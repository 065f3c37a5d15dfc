import os
import shlex
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
import yaml
from conftest import ROOT

SAMPLE = "--mtx", "matrices/poisson.mtx", "--iters", "2"
EXAMPLE = "examples/plugins/kernels.py"
START = "    int32_t *row_idx = p->output.row_idx;\n"
WRONG = "= row + base;", "= row + base + (k == 5);"
SLOW = START, START + "    for (volatile int k = 0; k < 3000000; k++) {}\n"


def doing(code):
    return START, f"{START}    {code}\n"


@pytest.fixture
def script(tmp_path):
    def write(text):
        (tmp_path / "plugin.py").write_text(f"import numpy as np\n{text}\n")
        return f"--plugin=mine={tmp_path}/plugin.py"

    return write


@pytest.mark.slow
@pytest.mark.parametrize("base", [0, 1])
def test_the_examples_verify_and_only_plugins_run(results, c_plugin, base):
    plugins = f"--plugin=Lib={c_plugin('a', flags=['-Wall', '-Werror'])}", f"--plugin=py={EXAMPLE}"
    for op, able in (("csr2coo", "Lib py"), ("reduce", "Lib"), ("build", "" if base else "py")):
        inputs = *SAMPLE, "--gen", "uniform:0,0,0", "--base", base
        found = results(op, *inputs, *plugins, code=0 if able else 3)
        assert [result["backend"] for result in found] == ["Lib", "py"] * 2
        assert [result["backend"] for result in found if result["verified"]] == able.split() * 2
        assert {result["status"] for result in found} <= {"success", "not_implemented"}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("backends", "ran"), [("c", "c a b"), ("B,c", "b c"), ("scipy,a", "scipy a")]
)
def test_a_plugin_is_a_back_end_of_its_name(results, backends, ran):
    plugins = f"--plugin=a={EXAMPLE}", f"--plugin=b={EXAMPLE}"
    found = results("csr2coo", *SAMPLE, *plugins, "--backend", backends)
    assert [result["backend"] for result in found] == ran.split()


def test_builds_that_link_the_same_library_name_each_run_their_own(results, c_plugin, tmp_path):
    plugins = []
    for name, offset in (("old", 0), ("new", 1)):
        (folder := tmp_path / name).mkdir()
        command = "cc", "-shared", "-fPIC", "-xc", "-", "-Wl,-soname,libkernel.so.1"
        text = f"int offset(void) {{ return {offset}; }}"
        subprocess.run([*command, "-o", folder / "libkernel.so.1"], input=text.encode(), check=True)
        changes = doing("int offset(void);"), (WRONG[0], "= row + base + offset();")
        flags = folder / "libkernel.so.1", f"-Wl,-rpath,{folder}"
        plugins.append(f"--plugin={name}={c_plugin(name, *changes, flags=flags)}")
    found = results("csr2coo", *SAMPLE, *plugins, code=1)
    assert [result["status"] for result in found] == ["success", "wrong"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("change", "status", "message"),
    [
        (WRONG, "wrong", "row_idx[5] is 2; expected 1"),
        (doing("return 0;"), "wrong", "row_idx[0]"),
        (doing("static int calls; if (calls++) return 0;"), "wrong", "row_idx[0]"),
        (doing("static int calls; if (++calls > 3) return 0;"), "wrong", "after the last sample"),
        (doing("abort();"), "crashed", "signal 6"),
        (doing("exit(0);"), "crashed", "exited with status 0"),
        (doing("static int calls; if (++calls > 4) abort();"), "crashed", "signal 6"),
        (doing("*(int *)p->input.row_ptr = 1;"), "crashed", "signal 11"),
        (("free(p->state);", "abort();"), "crashed", "signal 6"),
        (
            (
                "const int sp",
                "__attribute__((constructor)) void f(void) { abort(); }\nconst int sp",
            ),
            "crashed",
            "6",
        ),
        (doing("for (volatile int k = 1; k;) {}"), "timeout", "within 2 s"),
        (doing("return spbench_status_invalid_size;"), "error", "returned invalid_size"),
        (doing("row_idx[p->output.count] = 0;"), "error", "past the end of output.row_idx"),
    ],
)
def test_a_failing_plugin_fails_alone(results, c_plugin, change, status, message):
    plugins = f"--plugin=good={c_plugin('good')}", f"--plugin=bad={c_plugin('bad', change)}"
    found = results("csr2coo", *SAMPLE, *plugins, "--backend=c", "--timeout=2", code=1)
    assert [result["status"] for result in found] == ["success", "success", status]
    assert message in found[2]["message"]
    assert found[2]["seconds"] is None


def test_a_plugin_runs_again_on_the_matrix_after_a_crash(results, c_plugin):
    plugin = f"--plugin=p={c_plugin('p', doing('if (p->rows == 144) abort();'))}"
    found = results("csr2coo", *SAMPLE, "--gen=rmat:4", plugin, "--threads=1,2", code=1)
    assert [result["status"] for result in found] == ["crashed", "crashed", "success", "success"]


@pytest.mark.slow
def test_hooks_run_once_and_outside_the_clock_and_printing_goes_to_stderr(script):
    plugin = script(
        "import time\n"
        "def prepare(p): print('prepared'); time.sleep(0.5)\n"
        "def free(p): print('freed')\n"
        "def reduce(p): return p.input.values.sum()"
    )
    command = sys.executable, "-m", "spbench", "reduce", *SAMPLE, plugin, "--format=csv"
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=True)
    assert [done.stderr.count(word) for word in ("prepared", "freed")] == [1, 1]
    heading, row = (line.split(",") for line in done.stdout.splitlines())
    assert float(row[heading.index("median_seconds")]) < 0.5


@pytest.mark.slow
@pytest.mark.parametrize(
    ("words", "text", "status", "message"),
    [
        ("csr2coo", "def csr2coo(p): 1 / 0", "error", "line 2: ZeroDivisionError"),
        ("csr2coo", "def csr2coo(p): return 'rows'", "error", "not a 1-D array of int32"),
        ("csr2coo", "def csr2coo(p): return [0.5]", "error", "not a 1-D array of int32"),
        ("csr2coo", "def csr2coo(p): return [1, 2]", "wrong", "has 2 elements"),
        ("csr2coo", "def csr2coo(p): p.input.row_ptr[0] = 1", "error", "read-only"),
        ("build", "def build(p): pass", "error", "must return row_ptr, col_idx, values"),
        ("build", "def build(p): return [], [], []", "wrong", "row_ptr has 0 elements"),
        ("reduce --no-verify", "def reduce(p): return []", "wrong", "has 0 elements"),
        ("reduce --monoid lor", "def reduce(p): pass", "wrong", "result is 165"),
        ("reduce --axis rows", "def reduce(p): p.output.values[:] = 0", "wrong", "present[0]"),
    ],
)
def test_a_faulty_python_plugin_is_named(results, script, words, text, status, message):
    (result,) = results(*words.split(), *SAMPLE, script(text), code=1)
    assert result["status"] == status
    assert message in result["message"]


def test_a_plugin_takes_several_monoids_in_turn(results, script):
    plugin = script("def reduce(p): return getattr(np, p.monoid)(p.input.values)")
    (result,) = results("reduce", *SAMPLE, "--monoid=min,max", plugin)
    assert (result["verified"], result["value"]) == (True, {"min": "-1.0", "max": "4.0"})


@pytest.mark.slow
@pytest.mark.parametrize(
    ("words", "own_members"),
    [
        ("build", "dup"),
        ("reduce", "axis monoid"),
        ("csr2coo --algorithm lanes", ""),
        ("csr2csc --action symbolic", ""),
        ("ell2csr", "ell_width"),
        ("bsr2csr", "block_dim"),
    ],
)
def test_a_python_plugin_gets_the_members_of_the_header(results, script, words, own_members):
    op = words.split()[0]
    plugin = script(f"def {op}(p): raise NotImplementedError(' '.join(vars(p)))")
    (result,) = results(*words.split(), *SAMPLE, plugin, code=3)
    members = f"op rows cols base ptr_bytes index_bytes threads input output state {own_members}"
    assert set(result["message"].split()) == set(members.split())


@pytest.mark.slow
def test_an_unusable_plugin_is_bad_input(spb, c_plugin, script):
    version = "const int spbench_plugin_version = SPBENCH_PLUGIN_VERSION;"
    for plugin, message in (
        ("--plugin=a.so", "NAME=PATH"),
        ("--plugin=a=nowhere.so", "no file nowhere.so"),
        (f"--plugin=C={EXAMPLE}", "cannot take the name"),
        (f"--plugin=a,b={EXAMPLE}", "a plugin's name"),
        ("--plugin=a=LICENSE", "a plugin is a shared library"),
        (f"--plugin=a={c_plugin('bare', (version, ''))}", version),
        (f"--plugin=a={c_plugin('later', ('= SPBENCH_PLUGIN_VERSION', '= 99'))}", "version 99"),
        (script("import nothing_of_this_name"), "line 2: ModuleNotFoundError"),
    ):
        assert message in spb("csr2coo", *SAMPLE, plugin, code=2).stderr


def test_the_header_serves_cpp(results, c_plugin):
    casts = [
        (f"= p->{member};", f"= ({c_type} *)p->{member};")
        for member, c_type in {
            "input.row_ptr": "int32_t",
            "output.row_idx": "int32_t",
            "input.values": "double",
        }.items()
    ]
    casts += [
        ("row_ptr, base", "row_ptr; int base"),
        ("= p->state, total", "= (double *)p->state, total"),
    ]
    casts.append(("= p->input.row_ptr; int", "= (int32_t *)p->input.row_ptr; int"))
    source = c_plugin("cpp", *casts).with_suffix(".c")
    flags = "-shared", "-fPIC", "-fvisibility=hidden", f"-I{ROOT}/csrc/include"
    subprocess.run(["g++", *flags, source, "-o", source.with_suffix(".so")], check=True)
    assert results("reduce", *SAMPLE, f"--plugin=p={source.with_suffix('.so')}")[0]["verified"]


@pytest.mark.slow
def test_replay_brings_the_plugins_and_the_gate(results, c_plugin):
    plugins = f"--plugin=old={c_plugin('old', SLOW)}", f"--plugin=new={c_plugin('new')}"
    first = results("csr2coo", "--gen=rmat:4", *plugins, "--baseline=old", "--fail-above=7.5%")[1]
    again = results(*shlex.split(first["replay"])[1:])[0]
    assert (again["backend"], again["gate"]["threshold"]) == ("new", 0.075)


def is_running(pid):
    stat = Path(f"/proc/{pid}/stat")
    return stat.exists() and stat.read_text().split()[2] != "Z"


@pytest.mark.slow
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_a_hung_plugin_does_not_outlive_the_command(script, number):
    plugin = script(
        "import os\ndef csr2coo(p):\n  print(os.getpid(), flush=True)\n  while True: pass"
    )
    command = sys.executable, "-m", "spbench", "csr2coo", "--gen=rmat:4", plugin
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        pid = int(next(line for line in process.stderr if line.strip().isdigit()))
        process.send_signal(number)
        assert "Traceback" not in process.stderr.read()  # which ends when the worker does
    assert process.returncode == (130 if number == signal.SIGINT else -number)
    deadline = time.monotonic() + 20
    while is_running(pid):
        assert time.monotonic() < deadline


@pytest.mark.slow
@pytest.mark.parametrize(
    ("base", "new", "code", "word"),
    [([SLOW], [], 0, "pass"), ([], [SLOW], 1, "SLOWER"), ([], [WRONG], 1, "WRONG")],
)
def test_the_example_script(on_path, c_plugin, base, new, code, word):
    sources = (
        c_plugin(name, *changes).with_suffix(".c") for name, changes in (("a", base), ("b", new))
    )
    done = subprocess.run(
        [ROOT / "examples/gate.sh", *sources, "--gen=rmat:6"], capture_output=True, text=True
    )
    assert done.returncode == code, done.stderr
    assert word in done.stdout


@pytest.mark.slow
@pytest.mark.parametrize(("changes", "code"), [([], 0), ([WRONG], 1)])
def test_the_example_workflow_gates_a_commit(on_path, c_plugin, tmp_path, changes, code):
    """The base is far slower, so that the verdict does not rest on this machine's timing."""
    workflow = yaml.safe_load((ROOT / "examples/github-workflow.yml").read_text())
    shutil.copytree(ROOT / "examples", tmp_path / "repo/examples")
    git = "git", "-C", tmp_path / "repo", "-c", "user.name=test", "-c", "user.email=test@invalid"
    subprocess.run([*git, "init", "-q"], check=True)
    for version in ([(SLOW[0], SLOW[1].replace("3000000", "30000000"))], changes):
        source = c_plugin("kernel", *version).with_suffix(".c")
        shutil.copy(source, tmp_path / "repo" / workflow["env"]["KERNEL"])
        subprocess.run([*git, "add", "."], check=True)
        subprocess.run([*git, "commit", "-qm", "Change the kernel"], check=True)
    runner = {"RUNNER_TEMP": str(tmp_path), "GITHUB_STEP_SUMMARY": str(tmp_path / "summary.md")}
    done = subprocess.run(
        ["bash", "-eo", "pipefail", "-c", workflow["jobs"]["gate"]["steps"][-1]["run"]],
        cwd=tmp_path / "repo",
        env=os.environ | workflow["env"] | runner,
    )
    assert done.returncode == code
    assert "| rmat:15 |" in (tmp_path / "summary.md").read_text()


EIGEN = Path(os.environ.get("EIGEN", "/usr/include/eigen3"))


@pytest.mark.slow
@pytest.mark.skipif(not EIGEN.is_dir(), reason="Eigen is not installed")
def test_the_eigen_example_verifies(results, tmp_path):
    source, plugin = ROOT / "examples/plugins/eigen.cpp", tmp_path / "eigen.so"
    includes = f"-I{ROOT}/csrc/include", f"-I{EIGEN}"
    subprocess.run(["c++", "-shared", "-fPIC", *includes, source, "-o", plugin], check=True)
    for op in ("build", "csr2csc"):
        (result,) = results(op, "--gen", "fem3d:5", "--plugin", f"eigen={plugin}", "--iters", 1)
        assert result["verified"]
