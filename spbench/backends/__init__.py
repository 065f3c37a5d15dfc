"""The back ends. Each is a module or an object, imported only when it is used, with these:

- `probe(settings)` returns a line on what it would run on, or raises UnavailableError;
- `prepare_OPERATION(problem, settings)` returns a Job, for each operation that it has, or
  `prepare_conversion` for all conversions at once;
- `floor(traffic, settings)` and `evictor(settings)`, if it is the first back end of a device.
"""

from dataclasses import dataclass
from pkgutil import resolve_name
from typing import Any, Literal

from spbench.backends.job import Job, Settings
from spbench.backends.passes import separately
from spbench.core.errors import UnsupportedError, unknown
from spbench.ops import CONVERSIONS
from spbench.problems.problem import Problem

Role = Literal["spbench", "peer", "plugin"]
_POOL_SPIN, _OPENMP_SPIN = 2e-4, 0.01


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
    linger: float = 0
    """Seconds after a call by which its idle threads have gone to sleep."""

    @property
    def role(self) -> Role:
        return "spbench" if self.name == self.home else "peer"

    @property
    def is_ours(self) -> bool:
        return self.role == "spbench"

    @property
    def module(self) -> Any:
        return resolve_name(f"{__name__}.{self.source or self.name + ':'}")

    def probe(self, settings: Settings) -> str:
        return str(self.module.probe(settings))

    def implementation(self, op: str) -> Any:
        general = getattr(self.module, "prepare_conversion", None) if op in CONVERSIONS else None
        return getattr(self.module, f"prepare_{op}", general)

    def is_threaded(self, op: str) -> bool:
        return self.threaded or op in self.threaded_ops

    def fuses(self, settings: Settings) -> bool:
        return settings.fuse and self.is_ours

    def prepare(self, problem: Problem, settings: Settings) -> Job:
        if not (prepare := self.implementation(problem.op)):
            raise UnsupportedError(f"{self.name} has no {problem.op}")
        if problem.parts and not self.fuses(settings):
            return separately(problem, lambda part: self.prepare(part, settings))
        if problem.user_defined and not self.is_ours:
            raise UnsupportedError(f"{self.name} takes built-in types and operators only")
        job: Job = prepare(problem, settings)
        return job


BACKENDS = {
    each.name: each
    for each in (
        Backend("c", home="c", threaded=True, linger=_POOL_SPIN),
        Backend("scipy", home="c", threaded_ops=("read", "write")),
        Backend("graphblas", home="c", threaded=True, linger=_OPENMP_SPIN),
        Backend("mkl", home="c", threaded=True, linger=_OPENMP_SPIN),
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
