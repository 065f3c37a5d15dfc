"""The back ends. Each is a module, imported only when it is used, with these functions:

- `probe(settings)` returns a line on what it would run on, or raises UnavailableError;
- `prepare_OPERATION(problem, settings)` returns a Job, for each operation that it has;
- `floor(traffic, settings)` and `evictor(settings)`, if it is the first back end of a device.
"""

from dataclasses import dataclass
from importlib import import_module
from types import ModuleType

from spbench.backends.job import Job, Settings
from spbench.core.errors import UnsupportedError, unknown
from spbench.ops.problem import Problem


@dataclass(frozen=True)
class Backend:
    name: str
    home: str
    """Our own back end on the same device, which has that device's floor."""
    threaded: bool = False

    @property
    def is_peer(self) -> bool:
        return self.name != self.home

    @property
    def module(self) -> ModuleType:
        return import_module(f"{__name__}.{self.name}")

    def probe(self, settings: Settings) -> str:
        return str(self.module.probe(settings))

    def prepare(self, problem: Problem, settings: Settings) -> Job:
        if not hasattr(self.module, f"prepare_{problem.op}"):
            raise UnsupportedError(f"{self.name} has no {problem.op}")
        job: Job = getattr(self.module, f"prepare_{problem.op}")(problem, settings)
        return job


BACKENDS = {
    each.name: each
    for each in (
        Backend("c", home="c", threaded=True),
        Backend("scipy", home="c"),
        Backend("graphblas", home="c", threaded=True),
    )
}


def backend_named(name: str) -> Backend:
    if name not in BACKENDS:
        raise unknown("back end", name, BACKENDS)
    return BACKENDS[name]
