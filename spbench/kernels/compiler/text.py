"""Types, casts and operators as C that both the CPU and the GPU compilers take."""

import math
from collections.abc import Iterator

from spbench.core.algebra import Algebra, Monoid, operator_of
from spbench.core.code import Code, Symbol
from spbench.core.types import ValueType


def literal(value: float, value_type: ValueType) -> str:
    if math.isnan(value):
        return "SPB_NAN"
    if math.isinf(value):
        return "INFINITY" if value > 0 else "-INFINITY"
    number = f"{int(value) % 2**64:#x}ull" if value_type.kind in "biu" else f"{value:.1f}"
    return f"({value_type.c_name}){number}"


def cast_expression(source: ValueType, target: ValueType) -> str:
    """C that converts `x`, by the macros of csrc/include/casts.h."""
    if source == target:
        return "x"
    if target.kind == "b":
        return "SPB_COMPLEX_TO_BOOL(x)" if source.kind == "c" else "(x != 0)"
    value = "SPB_REAL(x)" if source.kind == "c" and target.kind != "c" else "x"
    if source.kind in "fc" and target.kind in "iu":
        low, high = (literal(limit, target) for limit in target.limits)
        return f"SPB_SATURATE({target.c_name}, {low}, {high}, {value})"
    return f"({target.c_name}){value}"


def member(path: tuple[str, ...]) -> str:
    return "".join(f".{name}" for name in path)


def struct_declarations(value_type: ValueType) -> list[str]:
    """Inner types first."""
    if not value_type.fields:
        return []
    inner = [
        line for _, inner_type in value_type.fields for line in struct_declarations(inner_type)
    ]
    fields = "".join(f"{inner_type.c_name} {name}; " for name, inner_type in value_type.fields)
    return [*dict.fromkeys(inner), f"typedef struct {{ {fields}}} {value_type.c_name};"]


def _marked(text: str | Code) -> str:
    """A user's text, after a marker by which the compiler's messages name its key and line."""
    if isinstance(text, str):
        return text
    return f'\n#line 1 "{".".join(text.key)}"\n{text.text}\n'


def _alias(value_type: ValueType, text: object) -> str:
    """Lets a user's text name its struct as the definitions file does."""
    name = value_type.name
    is_named = isinstance(text, Code) and value_type.fields and text.mentions(name)
    if is_named and name not in ("x", "y", "z", "i", "j"):
        return f"typedef {value_type.c_name} {name}; "
    return ""


def function(value_type: ValueType, name: str, parameters: str, text: str | Code) -> str:
    """A function whose `text` sets its result, z."""
    zero = "{}" if value_type.fields else "0"
    body = f"{_alias(value_type, text)}{value_type.c_name} z = {zero}; {_marked(text)}"
    return f"SPB_INLINE {value_type.c_name} {name}({parameters}) {{ {body}; return z; }}"


def _constant(value_type: ValueType, name: str, value: float | Code) -> str:
    text = _marked(value) if isinstance(value, Code) else literal(value, value_type)
    body = f"{_alias(value_type, value)}{value_type.c_name} z = {text}"
    return f"SPB_INLINE {value_type.c_name} {name}(void) {{ {body}; return z; }}"


def stage_functions(stage: Algebra, tag: str = "") -> Iterator[str]:
    """spb_op, spb_map, spb_identity and spb_terminal, where the stage has text for them."""
    op = operator_of(stage)
    value_type = op.type
    if not isinstance(op.text, Symbol):
        yield function(
            value_type, f"spb_op{tag}", f"{value_type.c_name} x, {value_type.c_name} y", op.text
        )
    spread = "".join(
        f"z{member(path)} = {cast_expression(op.input, leaf)}; " for path, leaf in value_type.leaves
    )
    parameters = f"{op.input.c_name} x, int64_t i, int64_t j"
    yield function(value_type, f"spb_map{tag}", parameters, (op.map and op.map.code) or spread)
    if isinstance(stage, Monoid):
        yield _constant(value_type, f"spb_identity{tag}", stage.identity)
        if stage.terminal is not None:
            yield _constant(value_type, f"spb_terminal{tag}", stage.terminal)


def codes_of(stage: Algebra) -> list[Code]:
    op = operator_of(stage)
    constants = [stage.identity, stage.terminal] if isinstance(stage, Monoid) else []
    texts = [op.text, op.map and op.map.code, *constants]
    return [text for text in texts if isinstance(text, Code)]
