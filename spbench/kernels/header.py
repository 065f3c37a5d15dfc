"""The short generated header that specialises a template: types, operator text and parameters."""

import math

from spbench.core.algebra import Monoid
from spbench.core.types import ValueType
from spbench.kernels.encoding import Spec
from spbench.kernels.params import Layout


def literal(value: float, of: ValueType) -> str:
    if math.isinf(value):
        return "INFINITY" if value > 0 else "-INFINITY"
    return f"({of.c_name}){int(value) % 2**64:#x}ull"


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


def _function(result: str, name: str, parameters: str, text: str) -> str:
    return f"SPB_INLINE {result} {name}({parameters}) {{ {result} z; {text} return z; }}"


def _algebra(spec: Spec) -> list[str]:
    op = spec.op
    if op is None or spec.source is None:
        return []
    target = spec.target or op.type
    lines = [
        f"typedef {spec.source.c_name} spb_source;",
        f"typedef {op.type.c_name} spb_value;",
        f"typedef {target.c_name} spb_target;",
        f"#define SPB_CASTS {int(not spec.source == op.type == target)}",
        f"#define SPB_CAST_IN(x) {cast_expression(spec.source, op.type)}",
        f"#define SPB_CAST_OUT(x) {cast_expression(op.type, target)}",
        f"#define SPB_INTEGER {int(op.type.kind in 'biu')}",
        f"#define SPB_ANY {int(op.name == 'any')}",
        _function("spb_value", "spb_op", "spb_value x, spb_value y", op.text),
    ]
    if isinstance(monoid := spec.algebra, Monoid):
        lines.append(f"#define SPB_IDENTITY {literal(monoid.identity, op.type)}")
        if monoid.terminal is not None:
            lines.append(f"#define SPB_TERMINAL {literal(monoid.terminal, op.type)}")
    return lines


def specialise(spec: Spec, params: Layout, platform: str, entry: str) -> str:
    """The whole source of a kernel: the header, then the template from csrc/`platform`."""
    lines = [f"/* {spec.name} */", f'#include "{platform}/prelude.h"', f"#define SPB_ENTRY {entry}"]
    if spec.generic:
        lines.append("#define SPB_GENERIC 1")
    if spec.widths:
        lines.append(f"typedef int{8 * spec.widths.ptr}_t spb_ptr;")
        lines.append(f"typedef int{8 * spec.widths.index}_t spb_index;")
        lines.append(f"typedef uint{8 * spec.widths.index}_t spb_offset;")
    lines += _algebra(spec)
    lines += [params.declaration(), f'#include "{platform}/{spec.family}.c"', ""]
    return "\n".join(lines)
