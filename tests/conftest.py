import json
import os
import re
import signal
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest
from click.testing import CliRunner
from device_arrays import Gpu
from engines import CPU_ENGINES, EMULATED, GPU_ENGINES, Engine
from hypothesis import HealthCheck, settings

from spbench.cli.main import main
from spbench.kernels.backends import BACKENDS
from spbench.kernels.compiler.library import available_isas, library
from spbench.kernels.cpu.call import shared_handle

settings.register_profile(
    "seeded", derandomize=True, deadline=None, max_examples=60, suppress_health_check=HealthCheck
)
settings.register_profile("thorough", settings.get_profile("seeded"), max_examples=1000)
settings.register_profile("brief", settings.get_profile("seeded"), max_examples=10)
settings.load_profile("seeded")

# A shell's background job ignores Ctrl-C, and the commands that tests interrupt would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)

ROOT = Path(__file__).parent.parent
# Many tests start Python, which would otherwise parse every module anew where it may keep none.
if os.environ.pop("PYTHONDONTWRITEBYTECODE", None):
    os.environ["PYTHONPYCACHEPREFIX"] = str(ROOT / ".pytest_cache" / "bytecode")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if not item.get_closest_marker("slow"):
            item.add_marker("quick")


def _failed_if_unexpected(report):
    """In CI, SPBENCH_EXPECTED_SKIPS is a pattern for the reasons by which a test may be skipped."""
    expected = os.environ.get("SPBENCH_EXPECTED_SKIPS")
    if expected and report.skipped and not re.search(expected, reason := report.longrepr[2]):
        report.outcome, report.longrepr = "failed", f"CI does not expect this skip. {reason}"
    return report


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return _failed_if_unexpected((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return _failed_if_unexpected((yield))


def _with_marks(engines):
    """An emulated GPU compiles each kernel that it runs."""
    slow = dict.fromkeys(EMULATED, pytest.mark.slow)
    return [pytest.param(each, marks=slow.get(each.backend, ())) for each in engines]


@pytest.fixture(params=_with_marks(CPU_ENGINES + GPU_ENGINES), ids=str)
def engine(request, monkeypatch) -> Engine:
    """Each of our own back ends, in each configuration that can run here."""
    monkeypatch.setenv("SPBENCH_ISA", request.param.isa)
    if (name := request.param.backend) in EMULATED:
        monkeypatch.setitem(BACKENDS, name, EMULATED[name])
    if request.param.threads > 2:
        request.getfixturevalue("many_cores")
    return request.param


@pytest.fixture(params=_with_marks(GPU_ENGINES), ids=str)
def gpu(request, monkeypatch):
    """A user of arrays on a GPU. It is also the one that a call with no `backend=` uses."""
    backend = EMULATED.get(request.param.backend) or BACKENDS[request.param.backend]
    monkeypatch.setitem(BACKENDS, "cuda", backend)
    monkeypatch.setitem(BACKENDS, backend.name, backend)
    return Gpu(backend.name)


@pytest.fixture
def emulated(monkeypatch):
    """A user of two emulated devices, under the name that a call with no `backend=` uses."""
    monkeypatch.setitem(BACKENDS, "cuda", replace(EMULATED["emulated32"], devices=2))
    return Gpu("cuda")


@pytest.fixture
def many_cores():
    """The pool then starts as many real threads as a call asks for, up to 64."""
    library().spb_pretend_cores(64)
    shared_handle.cache_clear()
    yield
    library().spb_pretend_cores(0)
    shared_handle.cache_clear()


@pytest.fixture(scope="session", autouse=True)
def kernel_cache():
    """Apart from the user's own, and kept from run to run."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SPBENCH_CACHE", str(ROOT / ".pytest_cache" / "kernels"))
        patch.delenv("SPBENCH_LAYER", raising=False)
        yield


@pytest.fixture(autouse=True)
def no_fork_under_asan(monkeypatch):
    """Its allocator can stay locked in a child, which then waits for ever."""
    if "libasan" in os.environ.get("LD_PRELOAD", ""):
        monkeypatch.setattr(os, "fork", lambda: pytest.skip("AddressSanitizer cannot fork safely"))


@pytest.fixture
def spb(monkeypatch):
    """Runs the command line in this process, from the repository's root."""
    monkeypatch.chdir(ROOT)

    def invoke(*words, code=0, **options):
        result = CliRunner().invoke(main, [*map(str, words)], catch_exceptions=False, **options)
        assert result.exit_code == code, result.output
        return result

    return invoke


@pytest.fixture
def here(spb, tmp_path, monkeypatch):
    """An empty folder, in which `spb` then runs."""
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def results(spb):
    """Runs a command, and gives the results in its JSON."""
    return lambda *words, **options: json.loads(spb(*words, "--format", "json", **options).stdout)[
        "results"
    ]


@pytest.fixture
def c_plugin(tmp_path):
    """Compiles the example plugin after replacing pieces of its text."""

    def build(name, *changes, flags=()):
        text = (ROOT / "examples/plugins/kernels.c").read_text()
        for old, new in changes:
            assert old in text
            text = text.replace(old, new)
        (source := tmp_path / f"{name}.c").write_text(text)
        options = "-O2", "-shared", "-fPIC", f"-I{ROOT}/csrc/include", *flags
        subprocess.run(["cc", source, "-o", source.with_suffix(".so"), *options], check=True)
        return source.with_suffix(".so")

    return build


@pytest.fixture
def on_path(monkeypatch):
    """Lets a shell find the `spbench` of this environment."""
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}:{os.environ['PATH']}")


@pytest.fixture(params=available_isas())
def isa(request, monkeypatch):
    monkeypatch.setenv("SPBENCH_ISA", request.param)
    return request.param


@pytest.fixture
def shared():
    """Outside test files, which lie beside the repository where they exist at all."""
    folder = ROOT.parent / "shared"
    if not folder.is_dir():
        pytest.skip("../shared is absent")
    return folder
