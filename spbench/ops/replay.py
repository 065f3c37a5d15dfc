"""The `spbench` command that repeats a call, which SPBENCH_LAYER=2 logs."""

import hashlib
import shlex
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from spbench.core.atomic import atomic_write
from spbench.core.definitions import Definitions
from spbench.core.layer import log
from spbench.core.matrix import Coo, choose_widths
from spbench.core.signature import Arguments, Arrays
from spbench.core.types import ValueType
from spbench.kernels.compiler.cache import entry


def digest(tuples: Coo) -> str:
    """A hash of the shape, the type and the tuples as read, whatever their index width."""
    tuples = tuples.reindexed(choose_widths(tuples.shape, 0).index_dtype, 0)
    content = hashlib.sha256(f"{tuples.shape} {tuples.values.dtype}".encode())
    for array in (tuples.rows, tuples.cols, tuples.values):
        content.update(array.data)
    return content.hexdigest()[:32]


def command(op: str, flags: Mapping[str, Any]) -> str:
    """Flags that are None are left out."""
    words: list[Any] = ["spbench", op]
    for name, value in flags.items():
        flag = name.replace("_", "-")
        if isinstance(value, bool):
            words.append(f"--{flag}" if value else f"--no-{flag}")
        elif isinstance(value, list):
            words += [word for item in value for word in (f"--{flag}", item)]
        elif isinstance(value, Definitions):
            words += [word for path in value.files for word in ("--define", path)]
        elif value is not None:
            text = value.name if isinstance(value, ValueType) else value
            words += [f"--{flag}", f"i{8 * value}" if name in ("ptr", "index") else text]
    return shlex.join(map(str, words))


def saved(tuples: Coo) -> Path:
    """A function's arrays have no file, so they get one in the cache, named for their content."""
    path = entry("replay", digest(tuples)).input_file
    try:
        if not path.exists():
            path.parent.mkdir(0o700, parents=True, exist_ok=True)
            arrays: dict[str, Any] = {"row": tuples.rows, "col": tuples.cols, "data": tuples.values}
            with atomic_write(path) as stream:
                np.savez(stream, format="coo", shape=tuples.shape, **arrays)
    except OSError as error:
        log(f"# the input of this call could not be saved: {error}")
    return path


def log_call(op: str, tuples: Coo, **flags: Any) -> None:
    log(command(op, {"mtx": saved(tuples), **flags}))


def _matrix_of(arguments: Arguments, arrays: Arrays) -> Coo:
    """The matrix that CSR or COO arrays hold. Missing columns and values are made up."""
    (row_count, col_count), base = arguments.shape, arguments.base
    if "row_idx" in arrays:
        rows = arrays["row_idx"] - base
    else:
        rows = np.repeat(np.arange(len(arrays["row_ptr"]) - 1), np.diff(arrays["row_ptr"]))
    if "col_idx" in arrays:
        cols = arrays["col_idx"] - base
    else:
        cols = np.arange(len(rows)) - rows.searchsorted(rows)
        col_count = int(cols.max(initial=-1)) + 1
    return Coo((row_count, col_count), rows, cols, arrays.get("values", np.ones(len(rows), bool)))


def log_conversion(arguments: Arguments, outputs: Arrays, **flags: Any) -> None:
    signature = arguments.signature
    tuples = _matrix_of(arguments, outputs if signature.has_padded_input else arguments.inputs)
    own = {
        number.name: arguments.numbers[number.name]
        for number in signature.numbers
        if number.is_flag
    }
    log_call(signature.name, tuples, base=arguments.base, **vars(arguments.widths), **own, **flags)
