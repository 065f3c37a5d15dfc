"""The choices that shape a problem."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from spbench.core.definitions import BUILT_INS, Definitions
from spbench.core.errors import InputError
from spbench.core.matrix import Shape, Widths, choose_widths
from spbench.core.types import ValueType

ORDERS = ("file", "row", "col", "shuffled")


class Variant(NamedTuple):
    """How a product gets its matrix. Any other operation has one variant, with no layout."""

    layout: str = ""
    side: int = 0
    """That of BSR's blocks."""
    reorder: str = "none"


PLAIN = Variant("csr")
"""What a user is taken to have."""


@dataclass(frozen=True)
class Options:
    type: ValueType | None = None
    from_type: ValueType | None = None
    ptr: int | None = None
    index: int | None = None
    base: int = 0
    order: str = "file"
    seed: int = 0
    verify: bool = True
    definitions: Definitions = BUILT_INS
    own: Mapping[str, Any] = field(default_factory=dict)
    """The values of the operation's own parameters."""

    def __post_init__(self) -> None:
        if self.from_type and self.from_type.fields:
            raise InputError("--from-type cannot be a struct: an input holds numbers")

    @property
    def stored(self) -> ValueType | None:
        """The type that the input is to be stored as, if the user chose one. Inputs are numbers."""
        return self.from_type or (None if self.type and self.type.fields else self.type)

    def widths(self, shape: Shape, count: int) -> Widths:
        return choose_widths(shape, count, self.base, self.ptr, self.index)


@dataclass(frozen=True)
class Parameter:
    """A choice that only some operations have: a flag of their commands, and a key of a suite."""

    name: str
    default: str | int | None
    """With False, the parameter is a switch."""
    help: str
    metavar: str | None = None
    choices: tuple[str, ...] = ()
    least: int | None = None
    """The least value, for a parameter that is a whole number."""
    usual: tuple[str, ...] = ()
    """What a shell offers to complete, for a parameter that takes any text."""
    tried: tuple[str | int, ...] = ()
    """The values that `spbench check` gives a plugin."""
    check: Callable[[str], object] | None = None
    """For a parameter that takes text: it raises InputError if the text means nothing."""
    is_file: bool = False
    """Whether it names an input, which a suite finds beside itself and no output may replace."""

    def value_in(self, options: Options) -> Any:
        return options.own.get(self.name, self.default)

    def parsed(self, given: object) -> str | int:
        text = str(given).strip()
        if self.default is False:
            if text.lower() not in ("true", "false"):
                raise InputError(f"{text!r} is not true or false")
            return text.lower() == "true"
        if self.least is not None:
            if not text.isdecimal() or len(text) > 9 or int(text) < self.least:
                raise InputError(f"{text!r} is not a whole number from {self.least} to 999999999")
            return int(text)
        if self.choices and text.lower() not in self.choices:
            raise InputError(f"{text!r} is not one of {', '.join(self.choices)}")
        if self.check:
            self.check(text)
        return text.lower() if self.choices else text
