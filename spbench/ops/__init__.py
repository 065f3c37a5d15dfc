"""The operations. Each is a module, imported only when it is used, with these:

- a docstring and `EXAMPLES`, which are its command's help;
- `PARAMETERS`, if it has flags of its own;
- `make(operand, options)`, which returns its Problem;
- `suited(options)`, if generated values must suit an operator;
- `TAKES_ORDER` if --order shapes it, `MOVES_VALUES` if it is a conversion that reads values, and
  `DEFAULT_INPUT` if the usual one does not suit it.

Every module in `conversions` is an operation of its name.
"""

import pkgutil
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from spbench.problems.options import Parameter

CONVERSIONS = tuple(
    each.name for each in pkgutil.iter_modules([str(Path(__file__).parent / "conversions")])
)
KERNEL_OPERATIONS = ("build", "reduce", "csr2coo", *CONVERSIONS)
FILE_OPERATIONS = ("read", "write")
"""These work on a file, and workflows/loading.py makes their problems."""
OPERATIONS = (*KERNEL_OPERATIONS, *FILE_OPERATIONS)


def operation(name: str) -> ModuleType:
    return import_module(f"{__name__}.{'conversions.' * (name in CONVERSIONS)}{name}")


def parameters_of(name: str) -> Sequence["Parameter"]:
    return getattr(operation(name), "PARAMETERS", ())
