"""Writes the sources of the prebuilt kernels. CMake runs it: `prebuilt FOLDER PROCESSOR`."""

import re
import sys
from pathlib import Path

import cffi

from spbench.compiler.encoding import Spec
from spbench.compiler.families import FAMILIES, REDUCTIONS, cpu_layout
from spbench.compiler.header import specialise
from spbench.compiler.isa import C_FLAGS, ISA_FLAGS, ISAS
from spbench.compiler.text import cast_expression
from spbench.core.algebra import all_monoids, all_operators
from spbench.core.matrix import WIDTH_PAIRS
from spbench.core.types import TYPES


def prebuilt_specs() -> list[Spec]:
    return [
        *(
            Spec(name, widths=widths)
            for name, each in FAMILIES.items()
            if each.by_widths
            for widths in WIDTH_PAIRS
        ),
        *(Spec(family, each, each.type) for family in REDUCTIONS for each in all_monoids()),
        *(Spec("build", op, op.type, op.type) for op in all_operators()),
        *(Spec(family, generic=True) for family in (*REDUCTIONS, "build")),
        Spec("stream"),
    ]


def _plain_functions() -> list[str]:
    """The rows from which csrc/runtime/plain.c makes the generic tier's functions."""
    ops = [
        f"PLAIN_OP({op.name}_{op.type.name}, {op.type.c_name}, {op.text})" for op in all_operators()
    ]
    casts = [
        f"PLAIN_CAST({a.name}_to_{b.name}, {a.c_name}, {b.c_name}, {cast_expression(a, b)})"
        for a in TYPES.values()
        for b in TYPES.values()
    ]
    return ops + casts


def _powers_of_ten() -> list[str]:
    """The rows of POWERS in csrc/io/digits.h."""
    scaled = (10**k << 128 if k >= 0 else (1 << 1400) // 10**-k for k in range(-342, 325))
    first_bits = (each >> each.bit_length() - 128 for each in scaled)
    return [f"{{{each >> 64:#x}u, {each % 2**64:#x}u}}," for each in first_bits]


def _write(path: Path, *lines: str) -> None:
    """Leave an unchanged file alone, so that a rebuild compiles only what changed."""
    text = "\n".join(lines) + "\n"
    if not path.exists() or path.read_text() != text:
        path.write_text(text)


def _write_bindings(path: Path) -> None:
    ffi, csrc = cffi.FFI(), Path(__file__).parents[2] / "csrc"
    ffi.cdef((csrc / "runtime/bindings.h").read_text())
    for_plugins = r"#define SPBENCH_PLUGIN_VERSION \d+|typedef struct \{.*?\} \w+;"
    ffi.cdef("\n".join(re.findall(for_plugins, (csrc / "include/spbench.h").read_text(), re.S)))
    ffi.set_source("spbench_bindings", None)
    ffi.emit_python_code(str(path))


def generate(folder: Path, processor: str) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    isas = ISAS if processor.lower() in ("x86_64", "amd64") else ISAS[:1]
    rows, cmake = [], [f"target_compile_options(spbench PRIVATE {' '.join(C_FLAGS)})"]
    for spec in prebuilt_specs():
        for isa in isas if FAMILIES[spec.family].vectorised and not spec.generic else isas[:1]:
            entry = f"spb_{spec.name}_{isa}"
            text = specialise(spec, cpu_layout(spec), "cpu", SPB_ENTRY=entry)
            _write(folder / f"{entry}.c", text)
            rows.append(f"KERNEL({spec.hash:#x}u, {ISAS.index(isa)}, {entry})")
            source = f'"${{generated}}/{entry}.c"'
            cmake.append(f"target_sources(spbench PRIVATE {source})")
            flags = ";".join(ISA_FLAGS[isa])
            cmake.append(f'set_property(SOURCE {source} PROPERTY COMPILE_OPTIONS "{flags}")')
    hashes = [
        f"#define HASH_{spec.name} {spec.hash:#x}u" for spec in prebuilt_specs() if spec.widths
    ]
    csr2coo = cpu_layout(Spec("csr2coo", widths=WIDTH_PAIRS[0]))
    _write(folder / "kernels.def", *rows)
    _write(folder / "hashes.h", *hashes)
    _write(folder / "csr2coo_params.h", csr2coo.declaration())
    _write(folder / "powers_of_ten.def", *_powers_of_ten())
    _write(folder / "plain.def", *_plain_functions())
    _write_bindings(folder / "bindings.py")
    _write(folder / "kernels.cmake", *cmake)


if __name__ == "__main__":
    generate(Path(sys.argv[1]), sys.argv[2])
