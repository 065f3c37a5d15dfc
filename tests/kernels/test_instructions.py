"""The AVX2 path has no instruction that is slow on some CPU which takes it.

The figures are those of uops.info and of Agner Fog's instruction tables.
"""

import os
import platform
import re
import subprocess

import pytest

from spbench.kernels.compiler.library import C_FLAGS, ISA_FLAGS, installed
from spbench.kernels.compiler.lookup import cpu_source
from spbench.ops.catalog import builtin_specs

SLOW = {
    r"(pdep|pext)\b": "microcode on Zen 1 and 2, up to about 300 cycles",
    r"vp?gather\w+": "microcode on Zen, and slow on Intel since the fix for Downfall",
    r"vp?maskmov\w+ +%[xy]mm\d+,%[xy]mm": "a masked store takes about 40 operations on Zen 1 to 3",
    r"v?maskmov(dqu|q)\b": "microcode on every CPU",
    r"vpcmp[ei]str\w+|vmpsadbw|vdpp[sd]": "microcode on Zen",
}
pytestmark = pytest.mark.skipif(platform.machine() != "x86_64", reason="it is about x86-64")


def slow_instructions(library):
    """Each with its function. Those for AVX-512 are left out, since they name wider registers."""
    words = "objdump", "-d", "--no-show-raw-insn", library
    listing = subprocess.run(words, check=True, capture_output=True, text=True).stdout
    slow = re.compile(rf"\t({'|'.join(SLOW)}).*")
    return {
        (function.partition("\n")[0], found[1].split()[0])
        for function in listing.split("\n\n")
        for found in slow.finditer(function)
        if not re.search(r"%zmm|%k\d", function)
    }


def compiled(source, path):
    flags = *C_FLAGS, *ISA_FLAGS["avx2"], f"-I{installed('csrc')}"
    subprocess.run(
        ["cc", *flags, "-c", "-x", "c", "-", "-o", path], input=source.encode(), check=True
    )
    return path


def test_the_library_has_none():
    assert not slow_instructions(os.environ.get("SPBENCH_LIBRARY") or installed("libspbench.so"))


@pytest.mark.slow
@pytest.mark.parametrize("name", ["sort_i32_i32", "coo2csr_i32_i32", "spmv_sell_fp64_i32_i32"])
def test_a_kernel_that_a_clone_compiles_later_has_none(tmp_path, name):
    (spec,) = (spec for spec in builtin_specs() if spec.name == name)
    assert not slow_instructions(compiled(cpu_source(spec), tmp_path / "kernel.o"))


def test_the_search_finds_one(tmp_path):
    source = "#include <immintrin.h>\nlong packed(long x, long y) { return _pext_u64(x, y); }"
    assert [name for _, name in slow_instructions(compiled(source, tmp_path / "a.o"))] == ["pext"]
