"""The generic tier: the arguments that make a family's one generic kernel solve a problem."""

import numpy as np

from spbench.compiler.encoding import Spec
from spbench.compiler.params import address
from spbench.compiler.plain import plain, plain_cast
from spbench.core.algebra import Monoid, operator_of
from spbench.core.types import Array

_STAGE = np.dtype([(name, np.uint64) for name in ("op", "cast", "map", "offset")])
"""`spb_stage` in csrc/cpu/kernel.h."""


def generic_arguments(spec: Spec) -> dict[str, int | Array]:
    op, source = spec.op, spec.source
    assert op and source
    value_type, target = op.type, spec.target or op.type
    functions = [plain(stage) for stage in spec.stages]
    fields = dict(value_type.dtype.fields or {})
    offsets = [field[1] for field in fields.values()] if spec.fused else [0]
    stages = [
        (function.op, plain_cast(source, operator_of(stage).input), function.map, offset)
        for stage, function, offset in zip(spec.stages, functions, offsets, strict=True)
    ]
    arguments: dict[str, int | Array] = {
        "stages": np.array(stages, _STAGE),
        "cast_out": 0 if target == value_type else plain_cast(value_type, target),
        "source_bytes": source.size,
        "value_bytes": value_type.size,
        "target_bytes": target.size,
        "is_any": op.name == "any",
        "positions": spec.reads("i") or spec.reads("j"),
    }
    if isinstance(spec.algebra, Monoid):
        identity = np.zeros(value_type.size, np.uint8)
        for function, offset in zip(functions, offsets, strict=True):
            assert function.identity is not None
            identity[offset : offset + function.identity.nbytes] = function.identity.view(np.uint8)
        terminal = None if spec.fused else functions[0].terminal
        arguments["identity_bytes"] = identity  # so that it lives as long as its address does
        arguments["identity"] = address(identity)
        arguments["terminal"] = 0 if terminal is None else address(terminal)
    return arguments
