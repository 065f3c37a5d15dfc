"""A conversion as a Python function: from a caller's arrays to the C function of spbench.h."""

from collections.abc import Callable
from functools import cache
from operator import attrgetter, itemgetter
from typing import Any

import numpy as np

from spbench.core.errors import InputError
from spbench.core.layer import BENCH, logs
from spbench.core.machine import require_memory
from spbench.core.matrix import INT32_MAX, WIDTH_PAIRS, Widths
from spbench.core.signature import (
    Arguments,
    Arrays,
    ArraySpec,
    Role,
    Rule,
    Signature,
    Slot,
    evaluate,
    sizes_of,
)
from spbench.core.types import Array, require_on_host
from spbench.kernels.compiler.library import INVALID_SIZE, INVALID_VALUE, check, ffi
from spbench.kernels.cpu.call import handle_for
from spbench.kernels.cpu.check import explain, obeys
from spbench.kernels.cpu.conversion import aligned_empty, c_function
from spbench.ops import other_backends, replay
from spbench.ops.calls import checked_threads

_ITEMSIZE = attrgetter("itemsize")
_WORTH_ALIGNING = 1 << 12
"""For shorter outputs, aligning them costs more than the copy that the sort would make."""


def _least_bytes(array: ArraySpec, arguments: Arguments) -> int:
    return 4 if evaluate(array.limit, arguments.numbers) + arguments.base <= INT32_MAX else 8


@cache
def _given_widths(signature: Signature, *itemsizes: int) -> tuple[int, int]:
    """Those of the pointers and the indices among inputs with these item sizes, or 0."""
    roles = [(array.role, size) for array, size in zip(signature.inputs, itemsizes, strict=True)]
    ptr, index = (
        max((size for role, size in roles if role is wanted), default=0)
        for wanted in (Role.POINTER, Role.INDEX)
    )
    return ptr, index


def _fit(arguments: Arguments, out: Array | None) -> list[int]:
    """Checks the lengths of the inputs, and returns those of the outputs. The widths become those
    of the inputs, or more if the outputs need it. Narrower inputs are widened."""
    signature, inputs = arguments.signature, arguments.inputs
    lengths, output_lengths, largest_ptr, largest_index = sizes_of(signature)(**arguments.numbers)
    arrays = inputs.values()
    if list(map(len, arrays)) != lengths:
        for (name, array), expected in zip(inputs.items(), lengths, strict=True):
            if len(array) != expected:
                raise InputError(f"{name} has {len(array)} elements; expected {expected}")
    ptr, index = _given_widths(signature, *map(_ITEMSIZE, arrays))
    index = index or (ptr if out is None else out.itemsize)
    if index == 8 or largest_index + arguments.base > INT32_MAX:
        arguments.widths = WIDTH_PAIRS[2]
    elif ptr == 8 or largest_ptr + arguments.base > INT32_MAX:
        arguments.widths = WIDTH_PAIRS[1]
    else:
        return output_lengths
    for spec in signature.inputs:
        inputs[spec.name] = inputs[spec.name].astype(arguments.dtype_of(spec.role), copy=False)
    return output_lengths


def _require_rules(arguments: Arguments, handle: Any) -> None:
    """Raises an error that names the first wrong element of the inputs."""
    base, rows, pointers = arguments.base, arguments.numbers["rows"], None
    for spec in arguments.signature.inputs:
        array, limit = arguments.inputs[spec.name], evaluate(spec.limit, arguments.numbers)
        if spec.rule and not obeys(handle, spec.rule, array, limit, base, pointers, rows):
            raise explain(spec.name, spec.rule, array, limit, base)
        if spec.rule is Rule.POINTERS:
            pointers = array


def _refuse(status: int, arguments: Arguments, handle: Any) -> None:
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
    function = c_function(f"{signature.name}_size", arguments.widths.ptr, arguments.widths.index)
    _refuse(function(handle, *arrays, *numbers, size, arguments.base), arguments, handle)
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


_Converter = Callable[[Arguments, list[int], int | None, Array | None], Arrays]


@cache
def _converter(
    signature: Signature, ptr: int, index: int, values: np.dtype[Any] | None
) -> _Converter:
    """All that follows from a conversion's types is worked out once."""
    function, buffer_of = c_function(signature.name, ptr, index), ffi.from_buffer
    model = Arguments(signature, Widths(ptr, index), 0, {}, {}, values)
    dtypes = [(array.name, model.dtype_of(array.role)) for array in signature.outputs]
    numbers_in = itemgetter(*(number.name for number in signature.numbers))
    value_bytes = () if values is None else (values.itemsize,)

    def run(
        arguments: Arguments, lengths: list[int], threads: int | None, out: Array | None
    ) -> Arrays:
        outputs, is_small = {}, max(lengths) < _WORTH_ALIGNING
        for (name, dtype), length in zip(dtypes, lengths, strict=True):
            if out is not None and out.dtype == dtype:
                outputs[name] = out
            elif is_small:
                outputs[name] = np.empty(length, dtype)
            else:
                _require_room(name, Slot(length, dtype))
                outputs[name] = aligned_empty(length, dtype)
        inputs = arguments.inputs.values()
        handle = handle_for(checked_threads(threads, 8 * max(*lengths, *map(len, inputs))))
        numbers = numbers_in(arguments.numbers)
        results = map(buffer_of, outputs.values())
        if status := function(
            handle, *map(buffer_of, inputs), *numbers, *value_bytes, *results, arguments.base
        ):
            _refuse(status, arguments, handle)
        return outputs

    return run


def _run_elsewhere(arguments: Arguments, backend: str, threads: int | None) -> Arrays:
    _require_rules(arguments, handle_for(checked_threads(threads)))
    for name, slot in arguments.outputs.items():
        _require_room(name, slot)
    return other_backends.convert(arguments, backend, checked_threads(threads))


def _checked(
    signature: Signature,
    inputs: Arrays,
    numbers: dict[str, int],
    threads: int | None,
    base: int = 0,
    out: Array | None = None,
) -> tuple[Arguments, list[int]]:
    """With the lengths of the outputs. If `numbers` lacks the signature's size, it is found."""
    if out is not None and not (isinstance(out, np.ndarray) and out.dtype in (np.int32, np.int64)):
        require_on_host("out", out)
        raise InputError("out must be an array of int32 or int64")
    numbers = {"cols": 0, **numbers}
    value_dtype = inputs["values"].dtype if "values" in inputs else None
    arguments = Arguments(signature, WIDTH_PAIRS[0], base, dict(inputs), numbers, value_dtype)
    if signature.size and signature.size.name not in numbers:
        numbers[signature.size.name] = 0
        _fit(arguments, out)
        numbers[signature.size.name] = _find_size(arguments, handle_for(checked_threads(threads)))
    return arguments, _fit(arguments, out)


def checked_arguments(
    signature: Signature, inputs: Arrays, numbers: dict[str, int], threads: int | None, base: int
) -> Arguments:
    return _checked(signature, inputs, numbers, threads, base)[0]


def convert(
    signature: Signature,
    inputs: Arrays,
    numbers: dict[str, int],
    backend: str,
    threads: int | None,
    base: int = 0,
    out: Array | None = None,
) -> Arrays:
    """The inputs are flat, contiguous, of usable types and in the signature's order. C checks what
    they hold. `out` is for a conversion with one output."""
    arguments, lengths = _checked(signature, inputs, numbers, threads, base, out)
    if out is not None:
        _require_usable(out, arguments)
    if backend == "c":
        widths = arguments.widths
        run = _converter(signature, widths.ptr, widths.index, arguments.value_dtype)
        outputs = run(arguments, lengths, threads, out)
    else:
        outputs = _run_elsewhere(arguments, backend, threads)
    if out is not None:
        ((name, result),) = outputs.items()
        if result is not out:
            out[:], outputs = result, {name: out}
    if logs(BENCH):
        replay.log_conversion(arguments, outputs, backend=backend, threads=threads)
    return outputs
