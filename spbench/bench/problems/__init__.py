"""One file for each operation says how it is measured, in an `OPERATION`."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from typing import NamedTuple

from spbench.bench.problems.operand import Operand
from spbench.bench.problems.options import Options, Parameter
from spbench.bench.problems.problem import Problem
from spbench.core.signature import Signature


class GeneratorOptions(NamedTuple):
    """How a matrix is generated so that it suits an operator."""

    options: Options
    terminal_value: bool | None = None
    """A bool that must not occur, because a logical monoid would stop early at it."""


@dataclass(frozen=True)
class Operation:
    signature: Signature
    examples: tuple[str, ...]
    """Flags that follow the command's name."""
    make: Callable[[Operand, Options], Problem] | None = None
    """Makes the problem to be measured. An operation on a file has none: see bench/loading."""
    parameters: tuple[Parameter, ...] = ()
    takes_order: bool = False
    """Whether --order arranges its input."""
    default_input: str = "rmat:17,16"
    generator_options: Callable[[Options], GeneratorOptions] | None = None
    """Only an operation that applies an operator or a monoid has this."""
    types: tuple[str, ...] | None = None
    """The types that it takes, if not all. A suite of several operations gives it only these."""
    details: str = ""
    """What --help says after the operation's summary."""
    tried_types: tuple[str, ...] = ("fp64", "fp32", "int64", "int32", "int8", "fc64")
    """The types that `spbench check` gives a plugin."""

    @property
    def name(self) -> str:
        return self.signature.name

    @property
    def applies_operator(self) -> bool:
        return self.generator_options is not None


@cache
def operation(name: str) -> Operation:
    declared: Operation = import_module(f"{__name__}.{name}").OPERATION
    return declared
