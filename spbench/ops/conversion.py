"""A conversion as a Python function: from a caller's arrays to the C function of spbench.h."""

from typing import Any

import numpy as np

from spbench.core.errors import InputError
from spbench.core.layer import BENCH, logs
from spbench.core.machine import require_memory
from spbench.core.matrix import INT32_MAX, WIDTH_PAIRS
from spbench.core.signature import (
    Arguments,
    Arrays,
    ArraySpec,
    Role,
    Rule,
    Signature,
    Slot,
    evaluate,
    evaluate_all,
)
from spbench.core.types import Array, require_on_host
from spbench.kernels.compiler.library import INVALID_SIZE, INVALID_VALUE, check, ffi
from spbench.kernels.cpu.call import handle_for
from spbench.kernels.cpu.check import explain, obeys
from spbench.kernels.cpu.conversion import aligned_empty, c_function
from spbench.ops import other_backends, replay
from spbench.ops.calls import checked_threads

_WORTH_ALIGNING = 1 << 15
"""For an output of fewer bytes, aligning it costs more than the copy that the sort would make."""


def _least_bytes(array: ArraySpec, arguments: Arguments) -> int:
    return 4 if evaluate(array.limit, arguments.numbers) + arguments.base <= INT32_MAX else 8


def _fit_widths(arguments: Arguments, out: Array | None) -> None:
    """The widths are those of the inputs, or more if the outputs need it. Narrower inputs are
    widened."""
    signature, inputs = arguments.signature, arguments.inputs
    ptr = index = 0
    for array in signature.inputs:
        if array.role is Role.INDEX:
            index = max(index, inputs[array.name].itemsize)
        elif array.role is Role.POINTER:
            ptr = inputs[array.name].itemsize
    index = index or (ptr if out is None else out.itemsize)
    largest_ptr, largest_index = evaluate_all(signature.formulas.largest, arguments.numbers)
    if index == 8 or largest_index + arguments.base > INT32_MAX:
        arguments.widths = WIDTH_PAIRS[2]
    elif ptr == 8 or largest_ptr + arguments.base > INT32_MAX:
        arguments.widths = WIDTH_PAIRS[1]
    else:
        return
    for array in signature.inputs:
        inputs[array.name] = inputs[array.name].astype(arguments.dtype_of(array.role), copy=False)


def _require_lengths(arguments: Arguments) -> None:
    signature, inputs = arguments.signature, arguments.inputs
    lengths = evaluate_all(signature.formulas.input_lengths, arguments.numbers)
    for array, expected in zip(signature.inputs, lengths, strict=True):
        if (length := len(inputs[array.name])) != expected:
            raise InputError(f"{array.name} has {length} elements; expected {expected}")


def _require_rules(arguments: Arguments, handle: Any) -> None:
    """Raises an error that names the first wrong element of the inputs."""
    base, rows, pointers = arguments.base, arguments.numbers["rows"], None
    for spec in arguments.signature.inputs:
        array, limit = arguments.inputs[spec.name], evaluate(spec.limit, arguments.numbers)
        if spec.rule and not obeys(handle, spec.rule, array, limit, base, pointers, rows):
            raise explain(spec.name, spec.rule, array, limit, base)
        if spec.rule is Rule.POINTERS:
            pointers = array


def _call(name: str, arguments: Arguments, handle: Any, *c_arguments: Any) -> None:
    function = c_function(name, arguments.widths.ptr, arguments.widths.index)
    if status := function(handle, *c_arguments, arguments.base):
        if status == INVALID_VALUE:
            _require_rules(arguments, handle)
        if status == INVALID_SIZE:
            raise InputError(f"the matrix is too large for {arguments.signature.name}")
        check(status)


def _find_size(arguments: Arguments, handle: Any) -> int:
    signature, size = arguments.signature, ffi.new("int64_t *")
    arrays = [
        ffi.from_buffer(arguments.inputs[array.name])
        for array in signature.inputs
        if array.role is not Role.VALUE
    ]
    numbers = [
        arguments.numbers[number.name] for number in signature.numbers if number != signature.size
    ]
    _call(f"{signature.name}_size", arguments, handle, *arrays, *numbers, size)
    return int(size[0])


def _require_usable(out: Array, arguments: Arguments) -> None:
    (spec,), (slot,) = arguments.signature.outputs, arguments.outputs.values()
    if out.shape != (slot.size,):
        raise InputError(f"out must be an array of {slot.size} elements")
    if out.itemsize < _least_bytes(spec, arguments):
        raise InputError("out must be int64 here, because the result does not fit int32")
    for name, array in arguments.inputs.items():
        if not out.flags.carray or np.may_share_memory(out, array):
            raise InputError(f"out must be contiguous, aligned, writable and apart from {name}")


def _require_room(name: str, slot: Slot) -> None:
    require_memory(slot.nbytes, f"{name}, with {slot.size:,} elements,")


def _allocate(name: str, slot: Slot) -> Array:
    if slot.nbytes < _WORTH_ALIGNING:
        return np.empty(*slot)
    _require_room(name, slot)
    return aligned_empty(*slot)


def _run_in_c(arguments: Arguments, threads: int | None, out: Array | None) -> Arrays:
    signature = arguments.signature
    outputs = {
        name: out if out is not None and out.dtype == slot.dtype else _allocate(name, slot)
        for name, slot in arguments.outputs.items()
    }
    given = [ffi.from_buffer(arguments.inputs[array.name]) for array in signature.inputs]
    results = list(map(ffi.from_buffer, outputs.values()))
    handle = handle_for(checked_threads(threads, max(map(len, given + results))))
    given += [arguments.numbers[number.name] for number in signature.numbers]
    if arguments.value_dtype is not None:
        given.append(arguments.value_bytes)
    _call(signature.name, arguments, handle, *given, *results)
    return outputs


def _run_elsewhere(arguments: Arguments, backend: str, threads: int | None) -> Arrays:
    _require_rules(arguments, handle_for(checked_threads(threads)))
    for name, slot in arguments.outputs.items():
        _require_room(name, slot)
    return other_backends.convert(arguments, backend, checked_threads(threads))


def checked_arguments(
    signature: Signature,
    inputs: Arrays,
    numbers: dict[str, int],
    threads: int | None,
    base: int = 0,
    out: Array | None = None,
) -> Arguments:
    """If `numbers` leaves out the signature's size, this finds it."""
    if out is not None and not (isinstance(out, np.ndarray) and out.dtype in (np.int32, np.int64)):
        require_on_host("out", out)
        raise InputError("out must be an array of int32 or int64")
    numbers = {"cols": 0, **numbers}
    unknown = signature.size.name if signature.size and signature.size.name not in numbers else None
    if unknown:
        numbers[unknown] = 0
    value_dtype = inputs["values"].dtype if "values" in inputs else None
    arguments = Arguments(signature, WIDTH_PAIRS[0], base, dict(inputs), numbers, value_dtype)
    _require_lengths(arguments)
    _fit_widths(arguments, out)
    if unknown:
        numbers[unknown] = _find_size(arguments, handle_for(checked_threads(threads)))
        if numbers[unknown] > INT32_MAX - base:
            _fit_widths(arguments, out)
    return arguments


def convert(
    signature: Signature,
    inputs: Arrays,
    numbers: dict[str, int],
    backend: str,
    threads: int | None,
    base: int = 0,
    out: Array | None = None,
) -> Arrays:
    """The inputs are flat, contiguous and of usable types. C checks what they hold.

    `out` is for a conversion with one output.
    """
    arguments = checked_arguments(signature, inputs, numbers, threads, base, out)
    if out is not None:
        _require_usable(out, arguments)
    if backend == "c":
        outputs = _run_in_c(arguments, threads, out)
    else:
        outputs = _run_elsewhere(arguments, backend, threads)
    if out is not None:
        ((name, result),) = outputs.items()
        if result is not out:
            out[:], outputs = result, {name: out}
    if logs(BENCH):
        replay.log_conversion(arguments, outputs, backend=backend, threads=threads)
    return outputs
