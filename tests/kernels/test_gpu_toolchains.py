"""The vendors' own compilers and headers, neither of which needs a GPU."""

import subprocess
from contextlib import suppress
from pathlib import Path

import pytest
from conftest import ROOT

from spbench.core.algebra import builtin_monoid, builtin_operator
from spbench.core.definitions_file import read_definitions
from spbench.core.errors import InputError, UnavailableError
from spbench.core.matrix import WIDTH_PAIRS
from spbench.core.types import TYPES
from spbench.kernels.compiler import rtc
from spbench.kernels.compiler.rtc import rocm_path
from spbench.kernels.compiler.spec import Spec
from spbench.kernels.gpu import driver
from spbench.kernels.gpu.backend import GPU_FAMILIES
from spbench.kernels.gpu.buckets import BUCKETS
from spbench.kernels.gpu.build import BUILD
from spbench.kernels.gpu.check import CHECK, CHECK_ROWS
from spbench.kernels.gpu.clock import STREAM
from spbench.kernels.gpu.coo2csr import COO2CSR
from spbench.kernels.gpu.csr2coo import CSR2COO
from spbench.kernels.gpu.plan import REBUILD
from spbench.kernels.gpu.reduce import REDUCE_ALL, REDUCE_ROWS, SCATTER_REDUCE
from spbench.kernels.gpu.sort import SORT
from spbench.kernels.gpu.sort_indices import SORT_INDICES
from spbench.kernels.gpu.spmv import SPMV_CSR
from spbench.kernels.peers import cusparse_spmv, rocsparse


def nvidia_architectures():
    """Only the NVRTC of the cuda12 extra compiles for a V100."""
    with suppress(UnavailableError):
        if 70 in rtc.NVRTC.architectures:
            return "sm_70", "sm_80", "sm_90"
    return "sm_80", "sm_90"


TARGETS = {
    **{name: (rtc.NVRTC, rtc.cuda_target(name)) for name in nvidia_architectures()},
    **{
        name: (rtc.HIPRTC, rtc.hip_target(name + features, wave))
        for name, features, wave in (
            ("gfx90a", ":sramecc+:xnack-", 64),
            ("gfx942", ":sramecc+:xnack-", 64),
            ("gfx1100", "", 32),
        )
    },
}


@pytest.fixture(params=TARGETS)
def toolchain(request):
    compiler, target = TARGETS[request.param]
    try:
        assert compiler.version
    except UnavailableError as reason:
        pytest.skip(str(reason))
    return compiler, target


def specs():
    fp64, narrow, wide = TYPES["fp64"], WIDTH_PAIRS[0], WIDTH_PAIRS[2]
    examples = read_definitions([str(ROOT / "examples/definitions.toml")])
    fused = examples.monoid("argmin,absmax,minmax,plus,count", fp64, None)
    monoids = "min int8", "max int64", "min uint64", "max fp32", "min fp64", "plus uint16"
    monoids += "plus fp64", "times fc32", "eq bool", "band uint64", "bor uint8", "any fc64"
    for name, type_name in map(str.split, monoids):
        yield Spec(REDUCE_ALL, builtin_monoid(name, TYPES[type_name]), TYPES[type_name])
    for family in (REDUCE_ALL, REDUCE_ROWS):
        yield Spec(family, fused, TYPES["fc32"], widths=narrow)
    yield Spec(REDUCE_ROWS, builtin_monoid("min", TYPES["int16"]), fp64, widths=wide)
    for name, type_name in map(str.split, ("plus fp64", "lor bool", "any fc64")):
        source = TYPES[type_name]
        yield Spec(REDUCE_ROWS, builtin_monoid(name, source), source, widths=narrow)
    for widths, key, item in zip(WIDTH_PAIRS, (4, 8, 16), (1, 8, 16), strict=True):
        yield Spec(CSR2COO, widths=widths)
        yield Spec(COO2CSR, widths=widths)
        yield Spec(CHECK, widths=widths)
        yield Spec(CHECK_ROWS, widths=widths)
        yield Spec(BUCKETS, widths=widths, item_bytes=item)
        yield Spec(SORT, widths=widths, key_bytes=key, item_bytes=item)
        yield Spec(SORT_INDICES, widths=widths, key_bytes=key)
    times, argmin = builtin_operator("times", TYPES["fc64"]), examples.operators["argmin"]
    yield Spec(BUILD, times, TYPES["int8"], TYPES["uint64"], narrow, key_bytes=8)
    yield Spec(BUILD, argmin, fp64, argmin.type, wide, key_bytes=16)
    yield Spec(REBUILD, times, TYPES["int8"], TYPES["uint64"], narrow)
    for name, type_name in map(str.split, ("plus fp64", "plus fc32", "max int8", "min fp32")):
        source = TYPES[type_name]
        yield Spec(SCATTER_REDUCE, builtin_monoid(name, source), source, widths=narrow)
    yield Spec(SPMV_CSR, source=TYPES["fp32"], widths=narrow)
    yield Spec(SPMV_CSR, source=TYPES["fc64"], widths=wide)
    yield Spec(STREAM)


@pytest.mark.parametrize("family", GPU_FAMILIES)
def test_the_real_compiler_builds_each_family(toolchain, family):
    binaries = [
        rtc.gpu_binary(spec, *toolchain)[0] for spec in specs() if spec.family.name == family
    ]
    assert {binary[:4] for binary in binaries} == {b"\x7fELF"}


@pytest.mark.slow
def test_the_real_compiler_builds_the_kernel_of_the_cupy_example(toolchain):
    compiler, target = toolchain
    text = (ROOT / "examples/plugins/cupy_kernels.py").read_text()
    source = text.partition('SOURCE = """')[2].partition('"""')[0]
    assert b"expand_rows" in compiler.compile(source, target.flags)


def user_spec(tmp_path, text):
    (tmp_path / "d.toml").write_text(
        f'[monoid.m]\ntype = "fp64"\nidentity = 0\nop = """\n{text}"""'
    )
    monoid = read_definitions([str(tmp_path / "d.toml")]).monoids["m"]
    return Spec(REDUCE_ALL, monoid, monoid.type)


def test_users_text_has_the_usual_names(toolchain, tmp_path):
    text = """z = fmax(fabs(x), sqrt(y)) + exp(log(x)) * M_PI + hypot(x, y) + (isnan(x) ? NAN : 0);
        z += DBL_MAX / INT64_MAX + FLT_EPSILON * UINT8_MAX + llabs((int64_t)x) + INT_MIN;
        spb_fc64 c = x; z += cabs(conj(c) * 2.0) + creal(c) + cimag(c);"""
    assert rtc.gpu_binary(user_spec(tmp_path, text), *toolchain)[0].startswith(b"\x7fELF")


def test_an_error_names_the_users_line(toolchain, tmp_path):
    with pytest.raises(InputError, match=r"(?s)d.toml, line 6: monoid.m.op .*z = typo;"):
        rtc.gpu_binary(user_spec(tmp_path, "z = x;\nz = typo;\n"), *toolchain)


def vendor_claims(vendor):
    """The headers, and all that the bindings assume of them."""
    hip, compiler = vendor.hip, vendor.compiler
    calls = {vendor.symbol(name): call.parameters for name, call in driver.CALLS.items()}
    calls |= compiler.calls
    attributes = {
        "wave": ("WARP_SIZE", "WarpSize"),
        "multiprocessors": ("MULTIPROCESSOR_COUNT", "MultiprocessorCount"),
        "l2_bytes": ("L2_CACHE_SIZE", "L2CacheSize"),
        "pools": ("MEMORY_POOLS_SUPPORTED", "MemoryPoolsSupported"),
        "major": ("COMPUTE_CAPABILITY_MAJOR", None),
        "minor": ("COMPUTE_CAPABILITY_MINOR", None),
        # Debian's headers end just before WallClockRate.
        "wall_clock_khz": (None, "FineGrainSupport + 1"),
    }
    prefix, launch = ("hipDeviceAttribute", "HIP") if hip else ("CU_DEVICE_ATTRIBUTE_", "CU")
    pool = "hipMemPoolProps" if hip else "CUmemPoolProps"
    constants = {prefix + attributes[k][hip]: value for k, value in vendor.attributes.items()} | {
        f"sizeof({pool})": driver.POOL_PROPERTIES_BYTES,
        f"offsetof({pool},location.id)": 12,
        "hipMemAllocationTypePinned" if hip else "CU_MEM_ALLOCATION_TYPE_PINNED": driver.PINNED,
        "hipMemLocationTypeDevice" if hip else "CU_MEM_LOCATION_TYPE_DEVICE": driver.ON_DEVICE,
        "hipMemPoolAttrReleaseThreshold"
        if hip
        else "CU_MEMPOOL_ATTR_RELEASE_THRESHOLD": driver.RELEASE_THRESHOLD,
        "hipHostMallocPortable" if hip else "CU_MEMHOSTALLOC_PORTABLE": driver.PORTABLE,
        "hipHostMallocMapped" if hip else "CU_MEMHOSTALLOC_DEVICEMAP": driver.MAPPED,
        "hipErrorOutOfMemory" if hip else "CUDA_ERROR_OUT_OF_MEMORY": driver.OUT_OF_MEMORY,
        "hipErrorNoDevice" if hip else "CUDA_ERROR_NO_DEVICE": driver.NO_DEVICE,
        "hipErrorInvalidDevice" if hip else "CUDA_ERROR_INVALID_DEVICE": driver.INVALID_DEVICE,
        f"{launch}_POINTER_ATTRIBUTE_DEVICE_ORDINAL": driver.DEVICE_ORDINAL,
        "hipStreamDefault" if hip else "CU_STREAM_DEFAULT": 0,
        "hipEventDefault" if hip else "CU_EVENT_DEFAULT": 0,
    }
    signatures = {name: f"int({parameters})" for name, parameters in calls.items()}
    if not hip:
        signatures["cuGetErrorName"] = "int(int, const char **)"
        return ["cuda.h", "nvrtc.h"], signatures, constants
    signatures |= {name: f"int({parameters})" for name, parameters in rocsparse.CALLS.items()}
    # For C++ the header overloads this one, so a cast must choose the C function.
    taking = "hipError_t (*)(void **, size_t, hipMemPool_t, hipStream_t)"
    signatures[f"(*({taking})hipMallocFromPoolAsync)"] = signatures.pop("hipMallocFromPoolAsync")
    signatures["hipGetErrorName"] = "const char *(int)"
    signatures["hipGetDeviceProperties"] = "int(void *, int)"
    constants["sizeof(hipDeviceProp_t)"] = driver.HIP_PROPERTIES_BYTES
    constants["offsetof(hipDeviceProp_t,gcnArchName)"] = driver.HIP_ARCHITECTURE_OFFSET
    constants |= {"rocsparse_index_base_zero": 0, "rocsparse_index_base_one": 1}
    constants["rocsparse_operation_none"] = rocsparse.OPERATION_NONE
    return ["hip/hip_runtime_api.h", "hip/hiprtc.h", "rocsparse/rocsparse.h"], signatures, constants


def header_folder(vendor):
    if vendor.hip:
        folder = rocm_path() / "include"
        return folder if (folder / "rocsparse").is_dir() else pytest.skip(f"no headers in {folder}")
    from cuda.pathfinder import find_nvidia_header_directory

    return find_nvidia_header_directory("cudart") or pytest.skip("no CUDA headers")


def disagreements(vendor, tmp_path, headers, signatures, constants):
    checks = [f"CHECK_SIGNATURE({name}, {given});" for name, given in signatures.items()]
    checks += [f"CHECK_CONSTANT({name}, {value});" for name, value in constants.items()]
    lines = [*(f"#include <{name}>" for name in headers), '#include "signatures.h"']
    source = "\n".join([*lines, "int main() {", *checks, "}"])
    command = ["g++", "-std=c++17", "-D__HIP_PLATFORM_AMD__", "-w", f"-I{header_folder(vendor)}"]
    command.append("-D__HIP_DISABLE_CPP_FUNCTIONS__")  # templates that share the C functions' names
    command += [f"-I{ROOT / 'tests'}", "-o", tmp_path / "check", "-x", "c++", "-"]
    subprocess.run(command, input=source, text=True, check=True)
    return subprocess.check_output([tmp_path / "check"], text=True).split()


@pytest.mark.slow
@pytest.mark.parametrize("vendor", [driver.CUDA, driver.HIP], ids=["cuda", "hip"])
def test_the_bindings_agree_with_the_headers(vendor, tmp_path):
    headers, signatures, constants = vendor_claims(vendor)
    assert disagreements(vendor, tmp_path, headers, signatures, constants) == []
    faults = {
        vendor.symbol("allocate"): "int(uint64_t *, int)",
        vendor.symbol("elapsed"): "int(double *, void *, void *)",
        vendor.symbol("record"): "int(void *)",
    }
    constant = next(iter(constants))
    assert disagreements(vendor, tmp_path, headers, faults, {constant: 1}) == [*faults, constant]


def test_the_cusparse_bindings_agree_with_its_header(tmp_path):
    """The header comes with the cusparse extra, and includes some of nvcc's."""
    for name in ("cusparse.h", "crt/host_defines.h", "nv/target"):
        if not Path(header_folder(driver.CUDA), name).exists():
            pytest.skip(f"there is no {name}")
    bindings = cusparse_spmv
    signatures = {name: f"int({parameters})" for name, parameters in bindings.CALLS.items()}
    constants = {f"CUSPARSE_SPMV_{name}": code for name, code in bindings.ALGORITHMS.items()}
    constants |= {
        "CUSPARSE_OPERATION_NON_TRANSPOSE": bindings.NON_TRANSPOSE,
        "CUSPARSE_INDEX_32I": bindings.INDEX_TYPES[4],
        "CUSPARSE_INDEX_64I": bindings.INDEX_TYPES[8],
        "CUSPARSE_INDEX_BASE_ZERO": 0,
        "CUSPARSE_INDEX_BASE_ONE": 1,
        "CUDA_R_32F": bindings.DATA_TYPES["float32"],
        "CUDA_R_64F": bindings.DATA_TYPES["float64"],
        "CUDA_C_32F": bindings.DATA_TYPES["complex64"],
        "CUDA_C_64F": bindings.DATA_TYPES["complex128"],
    }
    assert disagreements(driver.CUDA, tmp_path, ["cusparse.h"], signatures, constants) == []
