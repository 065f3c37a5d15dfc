"""spbench.h, as a C program sees it."""

import subprocess
from pathlib import Path

from spbench.kernels.compiler.library import installed


def test_a_c_program_gets_the_documented_statuses(tmp_path):
    library, program = installed("libspbench.so"), tmp_path / "program"
    source = Path(__file__).with_name("c_interface.c")
    flags = ["-Wall", "-Werror", f"-I{installed('csrc/include')}", f"-Wl,-rpath,{library.parent}"]
    subprocess.run(["cc", source, *flags, library, "-o", program], check=True)
    result = subprocess.run([program], capture_output=True, text=True)
    assert (result.returncode, result.stderr) == (0, "")
    logged = subprocess.run([program], capture_output=True, text=True, env={"SPBENCH_LAYER": "3"})
    assert "spbench_csr2coo_i32_i32(handle=(nil)" in logged.stderr
    assert "spbench csr2coo --gen uniform:" in logged.stderr
