"""A build in a clone leaves the rare kernels to the compiler."""

import os
import subprocess
import sys

import pytest

from spbench.kernels.compiler.library import available_isas, installed

pytestmark = pytest.mark.skipif(
    not installed("kernels").exists() or len(available_isas()) == 1,
    reason="this build has all the kernels that the test uses",
)
CALL = "import spbench; print(spbench.csr2coo([0, 2, 3]))"


def run(tmp_path, **variables):
    env = os.environ | {"SPBENCH_ISA": "portable", "SPBENCH_CACHE": str(tmp_path)} | variables
    env.pop("SPBENCH_LIBRARY", None)
    return subprocess.run([sys.executable, "-c", CALL], env=env, capture_output=True, text=True)


@pytest.mark.slow
def test_a_kernel_that_c_looks_up_is_compiled_once(tmp_path):
    assert run(tmp_path).stdout == "[0 0 1]\n"
    assert any("csr2coo" in entry.name for entry in tmp_path.iterdir())
    assert run(tmp_path, CC="/nowhere").stdout == "[0 0 1]\n"


def test_without_a_compiler_the_call_fails_and_says_why(tmp_path):
    done = run(tmp_path, CC="/nowhere")
    assert done.returncode == 1
    assert "left out" in done.stderr and "no C compiler" in done.stderr
