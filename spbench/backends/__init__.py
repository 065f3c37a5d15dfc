"""The back ends. Each is a module or an object, imported only when it is used, with these:

- `probe(settings)` returns a line on what it would run on, or raises UnavailableError;
- `prepare_OPERATION(problem, settings)` returns a Job, for each operation that it has;
- `floor(traffic, settings)` and `evictor(settings)`, if it is the first back end of a device.
"""

from dataclasses import dataclass
from pkgutil import resolve_name
from typing import Any

from spbench.backends.job import Job, Settings
from spbench.backends.passes import separately
from spbench.core.errors import UnsupportedError, unknown
from spbench.ops.problem import Problem
from spbench.ops.reduce import ReduceProblem


@dataclass(frozen=True)
class Backend:
    name: str
    home: str
    """Our own back end on the same device, which has that device's floor."""
    threaded: bool = False
    threaded_ops: tuple[str, ...] = ()
    """Those for which an otherwise serial back end takes threads."""
    source: str = ""
    """MODULE:OBJECT in this package, where that is not the module of the same name."""

    @property
    def is_peer(self) -> bool:
        return self.name != self.home

    @property
    def module(self) -> Any:
        return resolve_name(f"{__name__}.{self.source or self.name + ':'}")

    def probe(self, settings: Settings) -> str:
        return str(self.module.probe(settings))

    def is_threaded(self, op: str) -> bool:
        return self.threaded or op in self.threaded_ops

    def fuses(self, settings: Settings) -> bool:
        return settings.fuse and not self.is_peer

    def prepare(self, problem: Problem, settings: Settings) -> Job:
        if not hasattr(self.module, f"prepare_{problem.op}"):
            raise UnsupportedError(f"{self.name} has no {problem.op}")
        if isinstance(problem, ReduceProblem) and problem.parts and not self.fuses(settings):
            return separately(problem, lambda part: self.prepare(part, settings))
        if self.is_peer and problem.user_defined:
            raise UnsupportedError(f"{self.name} takes built-in types and operators only")
        job: Job = getattr(self.module, f"prepare_{problem.op}")(problem, settings)
        return job


BACKENDS = {
    each.name: each
    for each in (
        Backend("c", home="c", threaded=True),
        Backend("scipy", home="c", threaded_ops=("read", "write")),
        Backend("graphblas", home="c", threaded=True),
        Backend("cuda", home="cuda", source="gpu:CUDA"),
        Backend("cusparse", home="cuda"),
        Backend("hip", home="hip", source="gpu:HIP"),
        Backend("rocsparse", home="hip"),
    )
}


def backend_named(name: str) -> Backend:
    if name not in BACKENDS:
        raise unknown("back end", name, BACKENDS)
    return BACKENDS[name]
