"""Writes the library's generated sources: the prebuilt kernels and the public C functions."""

import re
from pathlib import Path

from spbench.catalog import c_functions
from spbench.catalog.specs import builtin_specs, generic_specs, specs_by_widths
from spbench.compiler.encoding import Spec
from spbench.compiler.families import CHECK, REDUCE
from spbench.compiler.header import specialise
from spbench.compiler.isa import C_FLAGS, ISA_FLAGS, ISAS
from spbench.compiler.text import cast_expression
from spbench.core.algebra import all_operators
from spbench.core.types import TYPES
from spbench.ops import CONVERSIONS, operation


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
    """The rows of POWERS in csrc/io/digits.h: the first 128 bits of each power."""
    rows = []
    for k in range(-342, 325):
        scaled = 10**k << 128 if k >= 0 else (1 << 1400) // 10**-k
        first_bits = scaled >> (scaled.bit_length() - 128)
        rows.append(f"{{{first_bits >> 64:#x}u, {first_bits % 2**64:#x}u}},")
    return rows


def _hash_macros() -> list[str]:
    """For each family that C calls, a macro that gives the hash for a pair of widths."""
    choices: dict[str, str] = {}
    for spec in specs_by_widths():
        assert spec.widths
        test = f"(ptr) == {spec.widths.ptr} && (index) == {spec.widths.index}"
        name = spec.family.name
        choices[name] = choices.get(name, "") + f"{test} ? {spec.hash:#x}u : "
    return [f"#define HASH_{name}(ptr, index) ({choice}0)" for name, choice in choices.items()]


def _write(path: Path, *lines: str) -> None:
    """Leave an unchanged file alone, so that a rebuild compiles only what changed."""
    text = "\n".join(lines) + "\n"
    if not path.exists() or path.read_text() != text:
        path.write_text(text)


def generate(folder: Path, processor: str) -> None:
    isas = ISAS if processor.lower() in ("x86_64", "amd64") else ISAS[:1]
    rows, cmake = [], [f"target_compile_options(spbench PRIVATE {' '.join(C_FLAGS)})"]

    def add_source(name: str, lines: list[str], isa: str) -> None:
        _write(folder / f"{name}.c", *lines)
        source, flags = f'"${{generated}}/{name}.c"', ";".join(ISA_FLAGS[isa])
        cmake.append(f"target_sources(spbench PRIVATE {source})")
        cmake.append(f'set_property(SOURCE {source} PROPERTY COMPILE_OPTIONS "{flags}")')

    for name in CONVERSIONS:
        add_source(f"spbench_{name}", c_functions.definitions(operation(name).signature), ISAS[0])
    for spec in builtin_specs() + generic_specs():
        for isa in isas if spec.family.vectorised and not spec.generic else isas[:1]:
            entry = re.sub(r"\W", "_", f"spb_{spec.name}_{isa}")
            add_source(entry, [specialise(spec, "cpu", SPB_ENTRY=entry)], isa)
            rows.append(f"KERNEL({spec.hash:#x}u, {ISAS.index(isa)}, {entry})")
    _write(folder / "kernels.def", *rows)
    _write(folder / "hashes.h", *_hash_macros())
    _write(folder / "check_params.h", Spec(CHECK).layout.declaration())
    _write(folder / "reduce_all_params.h", Spec(REDUCE["all"]).layout.declaration())
    _write(folder / "powers_of_ten.def", *_powers_of_ten())
    _write(folder / "plain.def", *_plain_functions())
    _write(folder / "kernels.cmake", *cmake)
