"""The types, operators and monoids that names stand for: the built-in ones and the user's own."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from spbench.core.algebra import (
    COUNT,
    DERIVED_MONOID_NAMES,
    MONOID_NAMES,
    OPERATOR_NAMES,
    Monoid,
    Operator,
    builtin_monoid,
    builtin_operator,
    fuse,
    natural_type,
    sum_type,
)
from spbench.core.code import Symbol
from spbench.core.errors import InputError, unknown
from spbench.core.types import TYPES, ValueType


@dataclass(frozen=True)
class Definitions:
    files: tuple[str, ...] = ()
    types: Mapping[str, ValueType] = field(default_factory=dict)
    operators: Mapping[str, Operator] = field(default_factory=dict)
    """Each monoid's operator is among them."""
    monoids: Mapping[str, Monoid] = field(default_factory=dict)

    @property
    def files_and_libraries(self) -> list[str]:
        bodies = [operator.text for operator in self.operators.values()]
        return [*self.files, *(str(body.library) for body in bodies if isinstance(body, Symbol))]

    def type(self, name: str) -> ValueType:
        if found := self.types.get(name) or TYPES.get(name.lower()):
            return found
        raise unknown("type", name, [*TYPES, *self.types])

    def require_known(self, name: str) -> None:
        """That an operator has this name, whatever types it works on."""
        if name not in self.operators and name.lower() not in OPERATOR_NAMES:
            raise unknown("operator", name, [*OPERATOR_NAMES, *self.operators])

    def dup(
        self, text: str | None, given: ValueType, chosen: ValueType | None
    ) -> tuple[Operator, ValueType]:
        """The operator and the target type for `OP` or `OP:TYPE`, on input of the type `given`.
        None stands for the default sum."""
        if text is None:
            plus, target = self.dup("plus", given, chosen)
            return replace(plus, is_checked=True), target
        name, _, own = (part.strip() for part in text.partition(":"))
        self.require_known(name)
        if op := self.operators.get(name):
            if own and self.type(own) != op.type:
                raise InputError(f"operator {name!r} is defined on {op.type.name}, not on {own}")
            target = chosen or op.type
        elif own:
            op = builtin_operator(name.lower(), self.type(own))
            target = chosen or (op.type if op.type.fields else given)
        else:
            target = chosen or natural_type(name.lower(), given)
            op = builtin_operator(name.lower(), target)
        if target != op.type and (target.fields or op.type.fields):
            raise InputError(
                f"operator {name!r} gives {op.type.name}, which cannot be cast to {target.name}"
            )
        return op, target

    def monoid(self, text: str | None, given: ValueType, chosen: ValueType | None) -> Monoid:
        """One monoid, or several with commas between them, fused. None stands for the built-in
        `sum`, whatever the user has defined."""
        if text is None:
            return BUILT_INS.monoid("sum", given, chosen)
        words = [word.strip() for word in text.split(",")]
        names = [word if word in self.monoids else word.lower() for word in words]
        if len(set(names)) < len(names):
            raise InputError(f"a monoid is named twice in {text!r}")
        parts = {name: self._one_monoid(name, given, chosen) for name in names}
        return fuse(parts) if len(parts) > 1 else parts[names[0]]

    def _one_monoid(self, name: str, given: ValueType, chosen: ValueType | None) -> Monoid:
        if monoid := self.monoids.get(name):
            if chosen not in (None, monoid.type, monoid.op.input):
                raise InputError(
                    f"monoid {name!r} is defined on {monoid.type.name}. Leave out --type; "
                    "to store the input in another type, give --from-type"
                )
            return monoid
        if name in self.operators:
            raise InputError(f"{name!r} is an operator with no identity, so it works in --dup only")
        if name == "count":
            return COUNT
        if name == "sum":
            plus = builtin_monoid("plus", chosen or sum_type(given))
            return replace(plus, op=replace(plus.op, is_checked=True))
        if name not in MONOID_NAMES:
            raise unknown("monoid", name, [*MONOID_NAMES, *DERIVED_MONOID_NAMES, *self.monoids])
        return builtin_monoid(name, chosen or natural_type(name, given))


BUILT_INS = Definitions()
