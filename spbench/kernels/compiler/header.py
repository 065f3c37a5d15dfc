"""The short generated header that specialises a template: types, operator text and parameters."""

from spbench.core.algebra import Algebra, Monoid, Operator, operator_of
from spbench.core.types import ValueType
from spbench.kernels.compiler.spec import Spec
from spbench.kernels.compiler.text import (
    cast_expression,
    function,
    member,
    stage_functions,
    struct_declarations,
)

_ENTRY = "spb_source x, int64_t i, int64_t j"


def _load(source: ValueType, stage: Algebra, tag: str = "") -> str:
    return f"spb_map{tag}({cast_expression(source, operator_of(stage).input)}, i, j)"


def _fused_functions(monoid: Monoid, source: ValueType) -> list[str]:
    """Each part works on its own field."""
    lines: list[str] = []
    value_type, op, load, identity = monoid.type, "", "", ""
    for (name, _), part in zip(value_type.fields, monoid.parts, strict=True):
        lines += stage_functions(part, f"_{name}")
        op += f"z.{name} = spb_op_{name}(x.{name}, y.{name}); "
        load += f"z.{name} = {_load(source, part, f'_{name}')}; "
        identity += f"z.{name} = spb_identity_{name}(); "
    return [
        *lines,
        function(value_type, "spb_op", "spb_value x, spb_value y", op),
        function(value_type, "spb_load", _ENTRY, load),
        function(value_type, "spb_identity", "void", identity),
    ]


def _macros(spec: Spec, op: Operator, source: ValueType, target: ValueType) -> dict[str, object]:
    leaves = op.type.leaves
    fields = (
        f"X({leaf.c_name}, field{k}, {member(path)}, __VA_ARGS__)"
        for k, (path, leaf) in enumerate(leaves)
    )
    return {
        "SPB_FIELDS(X, ...)": " ".join(fields),
        "SPB_FIELD_BYTES": max(leaf.size for _, leaf in leaves),
        "SPB_INTEGER": int(all(leaf.kind in "biu" for _, leaf in leaves)),
        "SPB_CASTS": int(bool(op.map) or not source == op.type == target),
        "SPB_CAST_OUT(x)": cast_expression(op.type, target),
        "SPB_ANY": int(op.name == "any"),
        "SPB_TERMINAL": int(isinstance(spec.algebra, Monoid) and spec.algebra.terminal is not None),
    }


def _algebra(spec: Spec) -> list[str]:
    algebra, op, source = spec.algebra, spec.op, spec.source
    if source and not algebra:
        is_complex = int(source.kind == "c")
        return [f"typedef {source.c_name} spb_value;", f"#define SPB_COMPLEX {is_complex}"]
    if not (algebra and op and source):
        return []
    target = spec.target or op.type
    lines = [
        *struct_declarations(op.type),
        f"typedef {source.c_name} spb_source;",
        f"typedef {op.type.c_name} spb_value;",
        f"typedef {target.c_name} spb_target;",
        *(f"#define {name} {value}" for name, value in _macros(spec, op, source, target).items()),
    ]
    if isinstance(algebra, Monoid) and algebra.parts:
        return lines + _fused_functions(algebra, source)
    load = function(op.type, "spb_load", _ENTRY, f"z = {_load(source, algebra)}")
    return [*lines, *stage_functions(algebra), load]


def specialise(spec: Spec, platform: str, **macros: object) -> str:
    """The whole source of a kernel: the header, then the template from csrc/`platform`."""
    lines = [f"/* {spec.name} */", f'#include "{platform}/prelude.h"']
    if spec.user_defined:
        lines.append(f'#include "{platform}/user.h"')
    macros |= {"SPB_READS_ROW": int(spec.reads("i")), "SPB_READS_COL": int(spec.reads("j"))}
    if spec.generic:
        macros["SPB_GENERIC"] = 1
    lines += [f"#define {name} {value}" for name, value in macros.items()]
    if spec.widths:
        lines.append(f"typedef int{8 * spec.widths.ptr}_t spb_ptr;")
        lines.append(f"typedef int{8 * spec.widths.index}_t spb_index;")
        lines.append(f"typedef uint{8 * spec.widths.index}_t spb_offset;")
    if spec.key_bytes:
        lines.append(f"typedef uint{8 * spec.key_bytes}_t spb_key;")
    if spec.item_bytes:
        lines.append(f"typedef uint{8 * spec.item_bytes}_t spb_item;")
    lines += _algebra(spec)
    if spec.user_defined:
        lines.append('#line 1 "kernel"')  # so that no later error is laid at the user's door
    suffix = "c" if platform == "cpu" else "cu"
    lines += [spec.layout.declaration(), f'#include "{platform}/{spec.family.name}.{suffix}"', ""]
    return "\n".join(lines)
