"""The case that one set of rocsparse-bench's flags stands for."""

import os
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from spbench.bench.case import Case, Setup
from spbench.bench.problems import operation
from spbench.bench.problems.options import Options
from spbench.bench.timing.sampling import Timing
from spbench.core.errors import InputError, UnavailableError
from spbench.core.notes import note, warn
from spbench.core.operations import CONVERSIONS
from spbench.core.types import TYPES
from spbench.files.formats.options import Reading
from spbench.files.io.collection import PREFIX, located
from spbench.files.read.generators import generate
from spbench.files.read.inputs import Source
from spbench.files.read.opening import read_stored
from spbench.kernels.backends import BACKENDS, backend_named
from spbench.kernels.job import Settings
from spbench.kernels.requests import GPU_LAYOUT

Flags = Mapping[str, Any]

_PRODUCT_LAYOUTS = {"csrmv": "csr", "coomv": "coo", "ellmv": "ell", "bsrmv": "bsr"}
_PRODUCTS = dict.fromkeys(_PRODUCT_LAYOUTS, "spmv") | {"csrmm": "spmm", "csrgemm": "spgemm"}
FUNCTIONS = (*_PRODUCTS, *CONVERSIONS)
PRECISIONS = {"s": "fp32", "d": "fp64", "c": "fc32", "z": "fc64"}
_NO_FACTOR = -99
"""As a factor, this tells rocsparse-bench to leave its term out."""
WIDTHS = {"s": (4, 4), "d": (8, 8), "m": (8, 4)}
FILE_FLAGS = {"file": None, "rocalution": "csr", "mtx": None, "smtx": "smtx"}
"""In order of precedence, each with the format that it prescribes."""


def _file_source(flags: Flags, name: str) -> Source:
    path = flags[name]
    if flags["matrices_dir"] and path != "-" and not path.startswith(PREFIX):
        path = str(Path(flags["matrices_dir"], path))
    is_file = os.path.isfile  # Unlike Path.is_file, it never raises.
    if name == "rocalution" and not is_file(path) and is_file(f"{path}.csr"):
        path += ".csr"
    return Source(path, False, Reading(format=FILE_FLAGS[name]))


def _source(flags: Flags, op: str) -> Source:
    if given := [name for name in FILE_FLAGS if flags[name]]:
        for unused in given[1:]:
            warn(f"--{unused} is unused, since --{given[0]} takes precedence")
        return _file_source(flags, given[0])
    if sides := [flags[name] for name in ("dimx", "dimy", "dimz") if flags[name]]:
        if not flags["dimx"] or not flags["dimy"]:
            raise InputError("a Laplacian needs both --dimx and --dimy")
        if flags["dimz"]:
            warn("the 3D Laplacian is the 7-point stencil, where rocsparse-bench's has 27 points")
        return Source(f"laplace{len(sides)}d:{','.join(map(str, sides))}", True)
    m, n = flags["sizem"], flags["sizek" if op in ("spmm", "spgemm") else "sizen"]
    return Source(_random_matrix(m, n, flags["sizennz"]), True)


def _random_matrix(m: int, n: int, nnz: int | None = None) -> str:
    usual = 2 * min(m, n) if max(m, n) > 1000 else m * n // 50  # as rocsparse-bench has it
    return f"distinct:{m},{n},{nnz or usual}"


def _second_matrix(flags: Flags, source: Source) -> dict[str, str]:
    """csrgemm's B is random, with -n columns, as in rocsparse-bench."""
    if complex(flags["alpha"]) != 1 or complex(flags["beta"]) not in (0, _NO_FACTOR):
        raise InputError("csrgemm times C = A B, so --alpha must be 1, and --beta 0 or -99")
    if source.text == "-":
        raise InputError("csrgemm reads its file twice, and so cannot take standard input")
    if source.generated:
        inner = generate(source.text, TYPES["bool"]).shape[1]
    else:
        inner = read_stored(located(source.text), source.reading).tuples.shape[1]
    return {"times_gen": _random_matrix(inner, flags["sizen"])}


def _is_transposed(flags: Flags, function: str) -> bool:
    """Like rocsparse-bench, a conversion ignores the flag."""
    letter = flags["transpose"].upper()
    if letter == "N" or function in CONVERSIONS:
        return False
    if function not in ("csrmv", "csrmm"):
        raise InputError(f"--transposeA {letter} is for csrmv and csrmm, and not for {function}")
    if letter == "C" and flags["precision"] in "cz":
        raise InputError("spbench times no conjugate transpose; --transposeA T does as much work")
    return True


def _options(flags: Flags, op: str, function: str) -> Options:
    given = {
        "action": ("numeric", "symbolic")[flags["action"]],
        "block_dim": flags["blockdim"],
        "layout": _PRODUCT_LAYOUTS.get(function),
        "alpha": flags["alpha"],
        "beta": flags["beta"],
        "nrhs": flags["sizen"],
        "transpose": _is_transposed(flags, function),
    }
    names = [parameter.name for parameter in operation(op).parameters]
    own = {name: given[name] for name in names if name in given}
    if own.get("nrhs") == 0:
        raise InputError("csrmm needs -n of at least 1")
    value_type = TYPES[PRECISIONS[flags["precision"]]]
    if value_type.kind != "c" and any(complex(own.get(name, 0)).imag for name in ("alpha", "beta")):
        raise InputError("a complex --alpha or --beta needs --precision c or z")
    # A file is not refused for values that the function never looks at.
    moves_values = operation(op).signature.has_values and own.get("action") != "symbolic"
    ptr, index = WIDTHS[flags["indextype"]]
    return Options(
        type=value_type if moves_values else None,
        ptr=ptr,
        index=index,
        base=flags["base"],
        verify=bool(flags["verify"]),
        own=own,
    )


def _default_backend(flags: Flags, op: str, function: str) -> str:
    gpus_have_layout = op != "spmv" or _PRODUCT_LAYOUTS[function] == GPU_LAYOUT
    is_for_gpus = gpus_have_layout and not _is_transposed(flags, function)
    for name in ("hip", "cuda") if is_for_gpus else ():
        with suppress(UnavailableError):
            BACKENDS[name].probe(Settings())
            if BACKENDS[name].has(op):
                return name
    remark = ", and -d is unused" if flags["device"] else ""
    warn(f"no GPU can run {function} here, so the CPU is timed{remark}")
    return "c"


def _setup(flags: Flags, op: str, function: str) -> Setup:
    """It has one back end at one thread count, so that a case has one result."""
    setup = Setup(
        threads=[flags["threads"]] if flags["threads"] else [],
        device=flags["device"],
        timing=Timing(flags["iters"], warmup=2, with_payoff=False),
    )
    if not flags["backend"]:
        return replace(setup, backends=[_default_backend(flags, op, function)])
    backend = flags["backend"].lower()
    for name, path in flags["plugins"].items():
        if name.lower() == backend:
            return replace(setup, plugins={name: path})
    return replace(setup, backends=[backend_named(backend).name])


def case_for(flags: Flags) -> Case:
    function = flags["function"].lower()
    if function not in FUNCTIONS:
        raise InputError(
            f"spbench has no function {flags['function']!r}; it has {', '.join(FUNCTIONS)}"
        )
    if flags["spmv_alg"] is not None:
        note("--spmv_alg chooses nothing here: a back end has one method for each layout")
    op = _PRODUCTS.get(function, function)
    source, options = _source(flags, op), _options(flags, op, function)
    if op == "spgemm":
        options = replace(options, own=_second_matrix(flags, source))
    return Case(op, source, options, _setup(flags, op, function))
