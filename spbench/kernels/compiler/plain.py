"""Operators, maps and casts as plain functions, one call for each value. The generic tier runs on
them, and so does the oracle of a user's definition."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from spbench.core.algebra import COUNT, Algebra, Monoid, operator_of
from spbench.core.code import Code, Symbol
from spbench.core.errors import CompileError, InputError, UnavailableError
from spbench.core.types import Array, ValueType
from spbench.kernels.compiler.cc import load_library
from spbench.kernels.compiler.diagnostics import blame, first_error
from spbench.kernels.compiler.library import PLAIN_FLAGS, cache_for_good, ffi, library
from spbench.kernels.compiler.text import codes_of, stage_functions, struct_declarations


@dataclass(frozen=True)
class Plain:
    """Addresses of functions, and constants as arrays of one value."""

    op: int
    map: int
    identity: Array | None
    terminal: Array | None
    libraries: tuple[Any, ...]


def _prebuilt(name: str) -> int:
    return int(library().spb_plain(name.encode()))


def plain_cast(source: ValueType, target: ValueType) -> int:
    return _prebuilt(f"{source.name}_to_{target.name}")


def _address(function: Any) -> int:
    return int(ffi.cast("uintptr_t", function))


def _compile(stage: Algebra) -> Any:
    op = operator_of(stage)
    monoid = stage if isinstance(stage, Monoid) else None
    lines = [
        '#include "cpu/definition_prelude.h"',
        *struct_declarations(op.type),
        f"typedef {op.input.c_name} spb_input;",
        f"typedef {op.type.c_name} spb_value;",
        f"#define SPB_OP {int(not isinstance(op.text, Symbol))}",
        f"#define SPB_IDENTITY {int(bool(monoid))}",
        f"#define SPB_TERMINAL {int(bool(monoid and monoid.terminal is not None))}",
        *stage_functions(stage),
        '#include "cpu/definition.c"\n',
    ]
    subject = f"the definition of {op.name if codes_of(stage) else op.type.name}"
    try:
        return load_library(f"definition_{op.name}", "\n".join(lines), PLAIN_FLAGS)[0]
    except UnavailableError as reason:
        raise UnavailableError(f"{subject} is C, and {reason}; install one, or set CC") from None
    except CompileError as error:
        fault = blame(error, [stage])
        raise fault or InputError(f"{subject} does not compile: {first_error(error)}") from None


def _open(symbol: Symbol) -> tuple[Any, int]:
    import ctypes  # which, unlike cffi, finds a name that has not been declared

    try:
        opened = ctypes.CDLL(str(symbol.library))
        return opened, ctypes.cast(opened[symbol.name], ctypes.c_void_p).value or 0
    except (OSError, AttributeError) as error:
        raise InputError(f"{symbol.document.place(symbol.key)}: {error}") from None


def _constant(value: float | Code | None, value_type: ValueType, compute: Any) -> Array | None:
    """An identity or a terminal value. `compute` is the compiled function of a user's text."""
    if value is None:
        return None
    if not isinstance(value, Code):
        return np.array([value], value_type.dtype)
    result = np.zeros(1, value_type.dtype)
    compute(ffi.from_buffer(result))
    return result


@cache_for_good
def plain(stage: Algebra) -> Plain:
    op = operator_of(stage)
    has_users_text = codes_of(stage) or (op.map and op.user_defined)
    compiled: Any = _compile(stage) if has_users_text else None
    opened = None
    if stage == COUNT:
        function, mapping = _prebuilt("plus_int64"), _prebuilt("count_map")
    else:
        if isinstance(op.text, Symbol):
            opened, function = _open(op.text)
        elif compiled:
            function = _address(compiled.spb_defined_op)
        else:
            function = _prebuilt(f"{op.name}_{op.type.name}")
        mapping = _address(compiled.spb_defined_map) if compiled and op.map else 0
    identity = terminal = None
    if isinstance(stage, Monoid):
        identity = _constant(stage.identity, op.type, lambda z: compiled.spb_defined_identity(z))
        terminal = _constant(stage.terminal, op.type, lambda z: compiled.spb_defined_terminal(z))
    return Plain(function, mapping, identity, terminal, (compiled, opened))
