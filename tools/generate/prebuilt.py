"""Writes the library's generated sources: the prebuilt kernels and the public C functions."""

import re
from dataclasses import replace
from fractions import Fraction
from pathlib import Path

from spbench.core.algebra import all_operators
from spbench.core.matrix import WIDTH_PAIRS
from spbench.core.operations import CONVERSIONS
from spbench.core.types import TYPES
from spbench.kernels.compiler.families import CHECK, SPGEMM
from spbench.kernels.compiler.header import specialise
from spbench.kernels.compiler.library import C_FLAGS, ISA_FLAGS, ISAS
from spbench.kernels.compiler.spec import Spec
from spbench.kernels.compiler.text import cast_expression
from spbench.ops.catalog import builtin_specs, generic_specs, signature_of, specs_by_widths
from tools.generate import c_functions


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


def _powers_as_doubles() -> list[str]:
    """The rows of TWO_DOUBLES in csrc/io/wide_lines.h: each power rounded, and what that left."""
    powers = (Fraction(10) ** k for k in range(-270, 271))
    return [f"{{{float(x).hex()}, {float(x - Fraction(float(x))).hex()}}}," for x in powers]


def _hash_macros() -> list[str]:
    """For each family that C calls, a macro that gives the hash for a pair of widths."""
    choices: dict[str, str] = {}
    for spec in specs_by_widths():
        assert spec.widths
        test = f"(ptr) == {spec.widths.ptr} && (index) == {spec.widths.index}"
        name = replace(spec, widths=None).name
        choices[name] = choices.get(name, "") + f"{test} ? {spec.hash:#x}u : "
    return [f"#define HASH_{name}(ptr, index) ({choice}0)" for name, choice in choices.items()]


def _write(path: Path, *lines: str) -> None:
    """Leave an unchanged file alone, so that a rebuild compiles only what changed."""
    text = "\n".join(lines) + "\n"
    if not path.exists() or path.read_text() != text:
        path.write_text(text)


def _is_common(spec: Spec) -> bool:
    """Whether a build in a clone has it. C looks up some kernels by itself, and may have no Python
    to compile them."""
    if spec.op:
        return spec.op.name in ("plus", "lor") and spec.op.type.name in ("fp64", "bool")
    if not spec.source or spec.family is SPGEMM:
        return True
    return spec.source.name == "fp64" and spec.widths == WIDTH_PAIRS[0]


def generate(folder: Path, processor: str, kernels: str, native_isa: str) -> None:
    """`kernels` says which are built now: all, none, or the common ones for `native_isa`."""
    isas = ISAS if processor.lower() in ("x86_64", "amd64") else ISAS[:1]
    rows, cmake = [], [f"target_compile_options(spbench PRIVATE {' '.join(C_FLAGS)})"]
    (folder / "kernels").mkdir(exist_ok=True)

    def add_source(name: str, isa: str) -> None:
        source, flags = f'"${{generated}}/{name}"', ";".join(ISA_FLAGS[isa])
        cmake.append(f"target_sources(spbench PRIVATE {source})")
        cmake.append(f'set_property(SOURCE {source} PROPERTY COMPILE_OPTIONS "{flags}")')

    for name in CONVERSIONS:
        _write(folder / f"spbench_{name}.c", *c_functions.definitions(signature_of(name)))
        add_source(f"spbench_{name}.c", ISAS[0])
    for spec in builtin_specs() + generic_specs():
        paths = isas if spec.family.vectorised and not spec.generic else isas[:1]
        for isa in paths:
            entry = re.sub(r"\W", "_", f"spb_{spec.name}_{isa}")
            _write(folder / f"kernels/{entry}.c", specialise(spec, "cpu", SPB_ENTRY=entry))
            is_common = _is_common(spec) and (isa == native_isa or len(paths) == 1)
            is_built = kernels == "all" or (kernels == "common" and is_common)
            if is_built:
                add_source(f"kernels/{entry}.c", isa)
            macro = "KERNEL" if is_built else "LATER"
            rows.append(f"{macro}({spec.hash:#x}u, {ISAS.index(isa)}, {entry})")
    _write(folder / "kernels.def", *rows)
    _write(folder / "hashes.h", *_hash_macros())
    _write(folder / "check_params.h", Spec(CHECK).layout.declaration())
    _write(folder / "spgemm_params.h", Spec(SPGEMM).layout.declaration())
    _write(folder / "powers_of_ten.def", *_powers_of_ten())
    _write(folder / "powers_as_doubles.def", *_powers_as_doubles())
    _write(folder / "plain.def", *_plain_functions())
    _write(folder / "kernels.cmake", *cmake)
