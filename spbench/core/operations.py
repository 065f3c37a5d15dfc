"""The table of operations. It imports nothing else, so that commands start quickly."""

from enum import Enum, auto


class Kind(Enum):
    ALGEBRA = auto()  # Its kernel is specialised by an operator and its types.
    CONVERSION = auto()  # Its kernel moves indices and values, and its signature says all about it.
    PRODUCT = auto()  # It has a kernel for each layout and type.
    FILE = auto()


_TABLE = {
    "build": (Kind.ALGEBRA, "Turn tuples into sorted CSR, combining duplicates in input order."),
    "rebuild": (
        Kind.ALGEBRA,
        "Assemble a matrix again from a plan, when only its values have changed.",
    ),
    "reduce": (
        Kind.ALGEBRA,
        "Fold all stored entries with a monoid, or those of each row or column.",
    ),
    "spmv": (Kind.PRODUCT, "Compute y = alpha A x + beta y, and find the fastest layout."),
    "spmm": (Kind.PRODUCT, "Compute Y = alpha A X + beta Y, for a block X of vectors."),
    "spgemm": (Kind.PRODUCT, "Compute C = A B, where all three are sparse."),
    "csr2coo": (Kind.CONVERSION, "Expand row pointers into a row index for each entry."),
    "bsr2csr": (Kind.CONVERSION, "Turn BSR into CSR of whole blocks, whose zeros stay."),
    "coo2csr": (Kind.CONVERSION, "Compress sorted row indices into row pointers."),
    "coosort": (
        Kind.CONVERSION,
        "Sort tuples stably by row and then column, and give the permutation.",
    ),
    "csr2bsr": (
        Kind.CONVERSION,
        "Turn CSR into BSR, whose square blocks are filled up with zeros.",
    ),
    "csr2csc": (Kind.CONVERSION, "Turn CSR into CSC with sorted rows, which is to transpose it."),
    "csr2ell": (Kind.CONVERSION, "Turn CSR into ELL, which pads each row to the longest."),
    "csrsort": (Kind.CONVERSION, "Sort the columns of each row, and give the permutation."),
    "ell2csr": (Kind.CONVERSION, "Turn ELL into CSR, dropping its padding."),
    "csr2sell": (
        Kind.CONVERSION,
        "Turn CSR into sliced ELL, which pads eight like rows at a time.",
    ),
    "read": (Kind.FILE, "Time the reading of a file into tuples."),
    "write": (Kind.FILE, "Time the writing of tuples as Matrix Market, to a file in $TMPDIR."),
}
OPERATIONS = {name: kind for name, (kind, _) in _TABLE.items()}
SUMMARIES = {name: summary for name, (_, summary) in _TABLE.items()}
CONVERSIONS = tuple(name for name, kind in OPERATIONS.items() if kind is Kind.CONVERSION)
FUNCTIONS = {
    "plan" if name == "rebuild" else name: "spbench.files.commands.functions"
    if kind is Kind.FILE
    else f"spbench.ops.{name}"
    for name, kind in OPERATIONS.items()
} | {"convert": "spbench.files.commands.functions", "operator": "spbench.ops.operator"}
FUNCTIONS |= dict.fromkeys(("csr_array", "csc_array"), "spbench.ops.arrays")
"""The module of each public function and class."""
