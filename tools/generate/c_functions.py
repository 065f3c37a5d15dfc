"""The public C functions of a conversion, generated from its declaration."""

import textwrap
from typing import NamedTuple

from spbench.core.matrix import WIDTH_PAIRS, Widths
from spbench.core.operations import SUMMARIES
from spbench.core.signature import COLS, ArraySpec, Role, Signature
from spbench.kernels.compiler.families import conversion_family
from spbench.kernels.compiler.spec import Spec

_LINE_WIDTH = 100


class _Parameter(NamedTuple):
    c_type: str
    name: str

    def __str__(self) -> str:
        return self.c_type + self.name if "*" in self.c_type else f"{self.c_type} {self.name}"


def _c_type(role: Role, widths: Widths) -> str:
    if role is Role.VALUE:
        return "void"
    return f"int{8 * (widths.index if role is Role.INDEX else widths.ptr)}_t"


def _parameters(signature: Signature, widths: Widths, finds_size: bool) -> list[_Parameter]:
    parameters = [_Parameter("spbench_handle", "handle")]
    for array in signature.inputs:
        if not (finds_size and array.role is Role.VALUE):
            parameters.append(_Parameter(f"const {_c_type(array.role, widths)} *", array.name))
    for number in signature.numbers:
        if not (finds_size and number == signature.size):
            parameters.append(_Parameter(_c_type(number.width, widths), number.name))
    if finds_size:
        return [*parameters, _Parameter("int64_t *", "size"), _Parameter("int", "base")]
    if signature.has_values:
        parameters.append(_Parameter("int", "value_bytes"))
    for array in signature.outputs:
        parameters.append(_Parameter(f"{_c_type(array.role, widths)} *", f"out_{array.name}"))
    return [*parameters, _Parameter("int", "base")]


def _variants(signature: Signature) -> list[tuple[str, Widths, bool]]:
    """Each function's name and widths, and whether it is the one that finds the size."""
    variants = []
    for finds_size in (True, False) if signature.size else (False,):
        stem = f"spbench_{signature.name}_size" if finds_size else f"spbench_{signature.name}"
        for widths in WIDTH_PAIRS:
            variants.append((f"{stem}_i{8 * widths.ptr}_i{8 * widths.index}", widths, finds_size))
    return variants


def _prototype(name: str, parameters: list[_Parameter]) -> str:
    return f"spbench_status {name}({', '.join(map(str, parameters))})"


def _comment(signature: Signature) -> list[str]:
    text = f"{signature.name}: {SUMMARIES[signature.name]} {signature.note}"
    if signature.size:
        text += f" The _size function finds {signature.size.name}."
    lines = textwrap.wrap(text, _LINE_WIDTH - 3)
    for prefix, arrays in (("", signature.inputs), ("out_", signature.outputs)):
        lines += [f"  {prefix}{array.name}[{array.length.replace('//', '/')}]" for array in arrays]
    return [f"/* {lines[0]}", *(f" * {line}" for line in lines[1:]), " */"]


def declarations(signature: Signature) -> list[str]:
    """The conversion's lines of spbench.h."""
    lines = _comment(signature)
    for name, widths, finds_size in _variants(signature):
        lines.append(f"SPBENCH_API spbench_status {name}(")
        parameters = _parameters(signature, widths, finds_size)
        unbroken = " ".join(f"{parameter},".replace(" ", "~") for parameter in parameters)
        for line in textwrap.wrap(unbroken[:-1] + ");", _LINE_WIDTH - 4):
            lines.append("    " + line.replace("~", " "))
    return lines


def _array_row(array: ArraySpec, is_output: bool) -> str:
    """An `spb_array` of csrc/runtime/arguments.h."""
    element_bytes = {Role.VALUE: "value_bytes", Role.INDEX: "index_bytes"}
    members = [
        f"out_{array.name}" if is_output else array.name,
        element_bytes.get(array.role, "ptr_bytes"),
        array.length.replace("//", "/"),
        array.limit.replace("//", "/"),
        str(int(array.role is Role.POINTER)),
        "SPB_NO_RULE" if is_output else f"SPB_{array.rule.name}",
    ]
    return f"{{{', '.join(members)}}}"


def _shared_body(signature: Signature) -> str:
    """The function behind all widths. It checks the arguments and calls the kernel."""
    names = [array.name for array in signature.inputs]
    names += [f"out_{array.name}" for array in signature.outputs]
    parameters = [f"const void *{name}" for name in names]
    parameters += [f"spb_size {number.name}" for number in signature.numbers]
    bad_size = [f"{number.name} < {number.least}" for number in signature.numbers]
    bad_size += [f"{number.name} > {number.most}" for number in signature.numbers if number.most]
    rows = [_array_row(array, False) for array in signature.inputs]
    rows += [_array_row(array, True) for array in signature.outputs]
    members = [".base = base", *(f".{number.name} = {number.name}" for number in signature.numbers)]
    for k, name in enumerate(names):
        members.append(f".{name} = spb_or_empty({name})")
        members += [f".{name}_{part} = arrays[{k}].length" for part in ("size", "capacity")]
    if signature.has_values:
        members.append(".value_bytes = value_bytes")
    if signature.size:
        members.append(".size_query = size")
    return f"""
static spbench_status convert(spbench_handle handle, int ptr_bytes, int index_bytes, int base,
                              int value_bytes, bool finds_size, int64_t *size,
                              {", ".join(parameters)}) {{
    if (!handle)
        return spbench_status_invalid_handle;
    if (base != 0 && base != 1)
        return spbench_status_invalid_value;
    if ({" || ".join(bad_size)})
        return spbench_status_invalid_size;
    if ({signature.nothing_to_do or "false"})
        return spbench_status_success;
    if (finds_size && !size)
        return spbench_status_invalid_pointer;
    const spb_array arrays[] = {{{", ".join(rows)}}};
    const int count = finds_size ? {len(signature.inputs)} : {len(rows)};
    spbench_status status =
        spb_check_arrays(handle, arrays, count, ptr_bytes, index_bytes, rows, base);
    if (status)
        return status;
    const spb_params params = {{{", ".join(members)}}};
    const uint64_t hash = HASH_{signature.name}(ptr_bytes, index_bytes);
    return spb_run_prebuilt(hash, handle, &params);
}}"""


def _trace(name: str, parameters: list[_Parameter]) -> str:
    formats, values = [], []
    for parameter in parameters:
        is_address = "*" in parameter.c_type or parameter.name == "handle"
        formats.append(f"{parameter.name}={'%p' if is_address else '%lld'}")
        values.append(f"({'const void *' if is_address else 'long long'}){parameter.name}")
    return f'spb_log(handle, SPB_TRACE, "{name}({", ".join(formats)})\\n", {", ".join(values)});'


def _replay(signature: Signature, widths: Widths) -> str:
    """No file holds a caller's arrays, so the logged command generates a matrix of their size."""
    cols = "cols" if COLS in signature.numbers else "2147483646"
    entries = next(number.name for number in signature.numbers if number.width is Role.POINTER)
    command = f"spbench {signature.name} --gen uniform:%lld,%lld,%lld"
    command += f" --ptr i{8 * widths.ptr} --index i{8 * widths.index} --base %lld"
    numbers = ["rows", cols, entries, "base"]
    for number in signature.numbers:
        if number.is_flag:
            command += f" --{number.name.replace('_', '-')} %lld"
            numbers.append(number.name)
    values = ", ".join(f"(long long){number}" for number in numbers)
    return f'spb_log(handle, SPB_BENCH, "{command}\\n", {values});'


def _public_function(signature: Signature, name: str, widths: Widths, finds_size: bool) -> str:
    parameters = _parameters(signature, widths, finds_size)
    given = {parameter.name for parameter in parameters}
    wanted = ["size", *(array.name for array in signature.inputs)]
    wanted += [f"out_{array.name}" for array in signature.outputs]
    wanted += [number.name for number in signature.numbers]
    value_bytes = "value_bytes" if "value_bytes" in given else "0"
    return f"""
{_prototype(name, parameters)} {{
    {_trace(name, parameters)}
    {"" if finds_size else _replay(signature, widths)}
    return convert(handle, {widths.ptr}, {widths.index}, base, {value_bytes}, {int(finds_size)},
                   {", ".join(argument if argument in given else "0" for argument in wanted)});
}}"""


def definitions(signature: Signature) -> list[str]:
    """The C file that holds the conversion's functions."""
    layout = Spec(conversion_family(signature), widths=WIDTH_PAIRS[0]).layout
    return [
        '#include "cpu/prelude.h"',
        '#include "hashes.h"',
        '#include "runtime/arguments.h"',
        "typedef void spb_ptr, spb_index;",
        layout.declaration(),
        _shared_body(signature),
        *(_public_function(signature, *variant) for variant in _variants(signature)),
    ]
