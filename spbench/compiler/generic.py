"""The generic tier: the arguments that make a family's one generic kernel solve a problem."""

import numpy as np

from spbench.compiler.encoding import Spec
from spbench.compiler.plain import plain, plain_cast
from spbench.core.algebra import Monoid, operator_of
from spbench.core.types import Array

_STAGE = np.dtype([(name, np.uint64) for name in ("op", "cast", "map", "offset")])
"""`spb_stage` in csrc/cpu/kernel.h."""


def generic_arguments(spec: Spec) -> dict[str, int | Array]:
    op, source = spec.op, spec.source
    assert op and source
    of, target = op.type, spec.target or op.type
    functions = [plain(each) for each in spec.stages]
    offsets = [place[1] for place in (of.dtype.fields or {}).values()] if spec.fused else [0]
    stages = [
        (each.op, plain_cast(source, operator_of(stage).input), each.map, offset)
        for stage, each, offset in zip(spec.stages, functions, offsets, strict=True)
    ]
    arguments: dict[str, int | Array] = {
        "stages": np.array(stages, _STAGE),
        "cast_out": 0 if target == of else plain_cast(of, target),
        "source_bytes": source.size,
        "value_bytes": of.size,
        "target_bytes": target.size,
        "is_any": op.name == "any",
        "positions": spec.reads("i") or spec.reads("j"),
    }
    if isinstance(spec.algebra, Monoid):
        identity = np.zeros(of.size, np.uint8)
        for each, offset in zip(functions, offsets, strict=True):
            assert each.identity is not None
            identity[offset : offset + each.identity.nbytes] = each.identity.view(np.uint8)
        terminal = None if spec.fused else functions[0].terminal
        arguments |= {"identity": identity, "terminal": 0 if terminal is None else terminal}
    return arguments
