"""spmv's parameters, most of which spmm shares, and the problem that they describe."""

import cmath
from collections.abc import Sequence
from dataclasses import replace

from spbench.bench.problems import Operation
from spbench.bench.problems.csr2bsr import BLOCK_DIM
from spbench.bench.problems.operand import Operand
from spbench.bench.problems.options import Options, Parameter, Variant
from spbench.bench.problems.product import Operands, ProductProblem
from spbench.core.errors import InputError, unknown
from spbench.core.machine import require_memory
from spbench.core.matrix import Csr
from spbench.core.types import TYPES, ValueType, type_of
from spbench.ops.csr2bsr import LARGEST_SIDE
from spbench.ops.layouts import LAYOUTS, TYPE_NAMES, smallest_side
from spbench.ops.orderings import ORDERINGS
from spbench.ops.spmv import SIGNATURE

_BYTES_PER_ELEMENT, _BYTES_PER_FURTHER_VECTOR = 96, 32
"""For each row and column: the vectors, the oracle's, and a few back ends' copies."""


def _words_in(text: object) -> list[str]:
    return list(dict.fromkeys(word.strip().lower() for word in str(text).split(",")))


def _names_in(text: str, noun: str, known: Sequence[str], usual: Sequence[str]) -> list[str]:
    """`all` stands for the `usual` ones."""
    names: list[str] = []
    for name in _words_in(text):
        if name != "all" and name not in known:
            raise unknown(noun, name, [*known, "all"])
        names += usual if name == "all" else [name]
    return list(dict.fromkeys(names))


def layouts_in(text: str, transpose: bool = False) -> list[str]:
    """CSC can win only where it is the CSR of the transpose."""
    usual = [name for name in LAYOUTS if transpose or name != "csc"]
    return _names_in(text, "layout", list(LAYOUTS), usual)


def orderings_in(text: str) -> list[str]:
    return _names_in(text, "ordering", ORDERINGS, ORDERINGS)


def sides_in(text: object) -> list[int]:
    sides = [int(BLOCK_DIM.parsed(word)) for word in _words_in(text)]
    if max(sides) > LARGEST_SIDE:
        raise InputError(f"--block-dim can be at most {LARGEST_SIDE:,}")
    return list(dict.fromkeys(sides))


def scalar_in(text: str) -> complex:
    try:
        number = complex(text)
    except ValueError:
        raise InputError(f"{text!r} is not a number such as 2.5 or 1+2j") from None
    if not cmath.isfinite(number):
        raise InputError(f"{text!r} is not finite")
    return number


LAYOUT = Parameter(
    "layout",
    "csr",
    f"{' '.join(LAYOUTS)}, or all. With several, the table says which pays off, and when.",
    "A[,B]",
    usual=(*LAYOUTS, "all"),
    tried=tuple(LAYOUTS),
    check=layouts_in,
)
REORDER = Parameter(
    "reorder",
    "none",
    f"How to renumber a square matrix first: {' '.join(ORDERINGS)}. Several take turns.",
    "A[,B]",
    usual=ORDERINGS,
    check=orderings_in,
)
TRANSPOSE = Parameter(
    "transpose", False, "Multiply by the transpose. Values are not conjugated.", tried=(False, True)
)
ALPHA = Parameter("alpha", "1", "The factor of A x.", "A", tried=("1", "-2.5"), check=scalar_in)
BETA = Parameter("beta", "0", "The factor of y.", "B", tried=("0", "0.5"), check=scalar_in)
SIDE = Parameter(
    "block_dim",
    None,
    "The sides of bsr's blocks. Default: 2, or with --layout all the side that fills them best.",
    "N[,N]",
    tried=(2, 3),
    check=sides_in,
)


def _variants(matrix: Csr, options: Options) -> tuple[Variant, ...]:
    text, sides = LAYOUT.value_in(options), [2]
    if (given := SIDE.value_in(options)) is not None:
        sides = sides_in(given)
    elif "all" in _words_in(text):
        sides = [smallest_side(matrix)]
    return tuple(
        Variant(layout, side, reorder)
        for reorder in orderings_in(REORDER.value_in(options))
        for layout in layouts_in(text, TRANSPOSE.value_in(options))
        for side in (sides if layout == "bsr" else [0])
    )


def factor_type(op: str, operand: Operand, options: Options) -> ValueType:
    """The type in which a matrix is multiplied. A file's integers are multiplied as fp64."""
    values = operand.tuples.values
    value_type = options.stored or type_of(values.dtype)
    if value_type.name not in TYPE_NAMES:
        if options.stored:
            raise InputError(f"{op} takes --type {', '.join(TYPE_NAMES)}")
        return TYPES["fp64"]
    if value_type.kind != "c" and values.dtype.kind == "c" and values.imag.any():
        raise InputError(f"{operand.name} has complex values, so it needs --type fc32 or fc64")
    return value_type


def make(operand: Operand, options: Options, nrhs: int | None = None) -> ProductProblem:
    """The problem is in the first of its variants."""
    value_type = factor_type("spmm" if nrhs else "spmv", operand, options)
    alpha, beta = scalar_in(ALPHA.value_in(options)), scalar_in(BETA.value_in(options))
    if value_type.kind != "c" and (alpha.imag or beta.imag):
        raise InputError("a complex --alpha or --beta needs --type fc32 or fc64")
    rows, cols = operand.tuples.shape
    size = _BYTES_PER_ELEMENT + _BYTES_PER_FURTHER_VECTOR * ((nrhs or 1) - 1)
    purpose = f"the vectors of a {rows:,} by {cols:,} matrix, with the oracle's,"
    require_memory(size * (rows + cols), purpose)
    matrix = operand.csr(replace(options, type=value_type, from_type=None))
    variants, transpose = _variants(matrix, options), TRANSPOSE.value_in(options)
    operands = Operands(matrix, alpha, beta, options.seed, transpose, nrhs, variants)
    return ProductProblem(operands, variants[0])


OPERATION = Operation(
    signature=SIGNATURE,
    examples=(
        "matrices/poisson.mtx matrices/assembly.mtx --layout all --reorder none,rcm",
        "--gen laplace3d:32 --layout csr,sell --backend c,scipy --alpha 2 --beta 1",
    ),
    make=make,
    parameters=(LAYOUT, REORDER, TRANSPOSE, ALPHA, BETA, SIDE),
    default_input="laplace3d:64",
    types=TYPE_NAMES,
    tried_types=TYPE_NAMES[:3],
)
