"""What a plugin is given and what it gives back, on a CPU and on a GPU alike."""

from collections.abc import Callable, Mapping
from types import SimpleNamespace
from typing import Any, Protocol

import numpy as np

from spbench.core.errors import InputError, KernelError
from spbench.core.signature import SECOND, Arguments, Slot
from spbench.core.types import Array, type_of

POISON = 0xA5
"""Fills the outputs before the call that is verified: an earlier call has left its result there."""
GARBAGE = (POISON, 0xFF, 0x00, 0x3C, POISON, 0xFF)
"""What the outputs hold before each call of a check."""
_NUMBERS = "ell_width", "block_dim", "nrhs", "second_cols"
_CHOICES = "dup", "monoid", "axis", "layout"
"""The numbers and choices that are members of `spbench_problem` under their own names."""
_LATER_ARRAYS = "x", "alpha", "beta", "y", "col_runs"
"""These are members of `spbench_problem` too, since `spbench_arrays` cannot grow."""

AnyArrays = Mapping[str, Any]
"""Arrays by name, on the host or on a GPU."""


class Bound(Protocol):
    """A plugin that has prepared one problem."""

    @property
    def call(self) -> Callable[[], Any]: ...

    def fetch(self) -> AnyArrays:
        """Calls it once more and then its export, and gives the outputs."""

    def free(self) -> None: ...


class Kernels(Protocol):
    """A plugin that has been loaded."""

    runs_on: str
    """The name of our own back end on its kind of device."""

    def function_name(self, op: str) -> str | None: ...

    def bind(
        self, described: SimpleNamespace, arguments: Arguments, outputs: AnyArrays
    ) -> Bound: ...


class Stream(int):
    """A stream's handle. PyTorch takes it as a number, and CuPy by the method."""

    def __cuda_stream__(self) -> tuple[int, int]:
        return 0, int(self)


def declared_device(path: str, variable: str, value: object) -> str:
    if value is None:
        return "c"
    if value not in ("cuda", "hip"):
        raise InputError(
            f'{path}: {variable} is {value!r}; make it "cuda" or "hip", or remove it to run on '
            "the CPU"
        )
    return str(value)


def _described_arrays(arrays: AnyArrays, slots: Mapping[str, Slot | Array]) -> SimpleNamespace:
    """The members of `spbench_arrays` in spbench.h."""
    counted = [slots[name] for name in ("values", "col_idx", "row_idx") if name in slots]
    type_name = type_of(slots["values"].dtype).name if "values" in slots else None
    arrays = {name: array for name, array in arrays.items() if name not in _LATER_ARRAYS}
    return SimpleNamespace(**arrays, count=counted[0].size if counted else 0, type=type_name)


def _of_second(arrays: AnyArrays) -> AnyArrays:
    return {name.removeprefix(SECOND): arrays[name] for name in arrays if name.startswith(SECOND)}


def describe(
    arguments: Arguments, inputs: AnyArrays, outputs: AnyArrays, threads: int
) -> SimpleNamespace:
    """The members of `spbench_problem` in spbench.h."""
    arrays, second = {**inputs, **outputs}, {}
    if second_slots := _of_second(arguments.inputs):
        second["second"] = _described_arrays(_of_second(inputs), second_slots)
        inputs = {name: array for name, array in inputs.items() if not name.startswith(SECOND)}
    return SimpleNamespace(
        op=arguments.signature.name,
        rows=arguments.shape[0],
        cols=arguments.shape[1],
        base=arguments.base,
        ptr_bytes=arguments.widths.ptr,
        index_bytes=arguments.widths.index,
        threads=threads,
        input=_described_arrays(inputs, arguments.inputs),
        output=_described_arrays(outputs, arguments.outputs),
        state=None,
        **second,
        **{name: array for name, array in arrays.items() if name in _LATER_ARRAYS},
        **{name: number for name, number in arguments.numbers.items() if name in _NUMBERS},
        **{name: choice for name, choice in arguments.choices.items() if name in _CHOICES},
    )


def starting_values(arguments: Arguments) -> dict[str, Array]:
    """An output that the operation updates in place starts as the input of its name."""
    updated = arguments.signature.updated
    return {name: array for name, array in arguments.inputs.items() if name in updated}


def _in_type(name: str, given: Any, dtype: np.dtype[Any]) -> Array:
    """Only floats may round on the way."""
    try:
        array = np.asarray(given)
        with np.errstate(all="ignore"):
            if array.ndim <= 1 and array.dtype.kind in ("biufc" if dtype.kind == "c" else "biuf"):
                converted = np.atleast_1d(array.astype(dtype, copy=False))
                if array.dtype == dtype or dtype.kind in "fc" or (converted == array).all():
                    return converted
    except ValueError:
        pass
    raise KernelError(f"what the plugin returned as {name} is not a 1-D array of {dtype} values")


def checkable(arguments: Arguments, outputs: AnyArrays) -> dict[str, Array]:
    """A plugin's outputs in the types that the oracle expects."""
    arrays = {}
    for name, slot in arguments.outputs.items():
        array = _in_type(name, outputs[name], slot.dtype)
        # A bool that is neither 0 nor 1 would pass for true.
        is_bad_bool = array.dtype == bool and array.view(np.uint8).max(initial=0) > 1
        arrays[name] = array.view(np.uint8) if is_bad_bool else array
    return arrays
