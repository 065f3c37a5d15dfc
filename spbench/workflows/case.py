"""What is to be measured: one operation on one matrix, by some back ends."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from spbench.backends import BACKENDS
from spbench.core.errors import InputError, unknown
from spbench.measure.gate import Gate
from spbench.measure.sampling import Timing
from spbench.problems.options import Options
from spbench.workflows.inputs import Source

ALL_CORES = 0
"""As a number of threads: those of the machine that runs the case."""


@dataclass(frozen=True)
class Contest:
    """Who runs, and how they are timed."""

    backends: Sequence[str] = ()
    plugins: Mapping[str, str] = field(default_factory=dict)
    threads: Sequence[int] = ()
    """With none, all cores."""
    device: int = 0
    jit: str = "on"
    timeout: float = 30
    """For one call of a plugin."""
    timing: Timing = field(default_factory=Timing)
    gate: Gate | None = None

    def spelt(self, name: str) -> str:
        known = {each.lower(): each for each in (*BACKENDS, "all", *self.plugins)}
        if name.lower() not in known:
            raise unknown("back end", name, known.values())
        return known[name.lower()]

    @property
    def baseline(self) -> str | None:
        if self.gate and self.spelt(self.gate.baseline) == "all":
            raise InputError("--baseline takes one back end")
        return self.spelt(self.gate.baseline) if self.gate else None

    @property
    def names(self) -> list[str]:
        """The back ends that were asked for. The plugins all run, unless some are named."""
        names = [self.spelt(each) for each in self.backends]
        if not set(names) & set(self.plugins):
            names += self.plugins
        return list(dict.fromkeys([*(names or ["c"]), *filter(None, [self.baseline])]))


@dataclass(frozen=True)
class Case:
    op: str
    source: Source
    options: Options = field(default_factory=Options)
    contest: Contest = field(default_factory=Contest)

    @property
    def code_files(self) -> list[str]:
        """The plugins and definitions that it reads, with the libraries of those."""
        return [*self.contest.plugins.values(), *self.options.definitions.files_and_libraries]

    @property
    def input_files(self) -> list[str]:
        if self.source.generated:
            return self.code_files
        return [self.source.text, *self.code_files]


def percentage(text: str) -> float:
    """A bare number is refused, since 0.05 and 5 could each mean the other."""
    number, sign, rest = text.strip().partition("%")
    try:
        if sign and not rest and 0 <= float(number) < 1e6:
            return float(number) / 100
    except ValueError:
        pass
    raise InputError(f"a threshold is a percentage with its sign, such as 5%, and not {text!r}")


def gate_of(
    baseline: str | None, fail_above: str | None, budget: float | None, cases: int
) -> Gate | None:
    if baseline is None:
        if fail_above is not None or budget is not None:
            raise InputError("--fail-above and --budget need a --baseline to compare with")
        return None
    threshold = Gate.threshold if fail_above is None else percentage(fail_above)
    return Gate(baseline, threshold, budget or Gate.budget, cases)
