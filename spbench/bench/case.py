"""What is to be measured: one operation on one matrix, by some back ends."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import Any

from spbench.bench.problems import operation
from spbench.bench.problems.options import Options
from spbench.bench.timing.gate import Gate
from spbench.bench.timing.sampling import Timing
from spbench.core.errors import InputError, unknown
from spbench.files.read.given_names import name_files
from spbench.files.read.inputs import Source
from spbench.kernels.backends import BACKENDS

ALL_CORES = 0
"""As a number of threads, this means all the cores of the machine that runs the case."""
WIDTH_BYTES = {"i32": 4, "i64": 8}


@dataclass(frozen=True)
class Setup:
    """Which back ends run and how they are timed, as the user chose it."""

    backends: Sequence[str] = ()
    plugins: Mapping[str, str] = field(default_factory=dict)
    threads: Sequence[int] = ()
    """If this is empty, all cores are used."""
    device: int = 0
    jit: str = "on"
    timeout: float = 30
    """The seconds that one call of a plugin may take."""
    timing: Timing = field(default_factory=Timing)
    gate: Gate | None = None

    def _known_name(self, name: str) -> str:
        """The user may type a name in any case."""
        known = {spelling.lower(): spelling for spelling in (*BACKENDS, "all", *self.plugins)}
        if name.lower() not in known:
            raise unknown("back end", name, known.values())
        return known[name.lower()]

    @property
    def baseline(self) -> str | None:
        if not self.gate:
            return None
        if (name := self._known_name(self.gate.baseline)) == "all":
            raise InputError("--baseline takes one back end")
        return name

    @property
    def backend_names(self) -> list[str]:
        """The back ends that were asked for. All plugins are among them, unless some are named."""
        names = [self._known_name(name) for name in self.backends]
        if not set(names) & set(self.plugins):
            names += self.plugins
        names = names or ["c"]
        if self.baseline:
            names.append(self.baseline)
        return list(dict.fromkeys(names))


@dataclass(frozen=True)
class Case:
    op: str
    source: Source
    options: Options = field(default_factory=Options)
    setup: Setup = field(default_factory=Setup)

    @property
    def code_files(self) -> list[str]:
        """The files of its plugins and definitions, and the libraries that those name."""
        return [*self.setup.plugins.values(), *self.options.definitions.files_and_libraries]

    @property
    def input_files(self) -> list[str]:
        parameters = operation(self.op).parameters
        others = [each.value_in(self.options) for each in parameters if each.is_file]
        files = [*filter(None, others), *self.code_files]
        if self.source.generated:
            return files
        return [self.source.text, *name_files(self.source.reading), *files]


def fields_in(choices: Mapping[str, Any], dataclass_type: type) -> dict[str, Any]:
    """The flags, or keys of a suite, that are named after a field of the dataclass."""
    names = {member.name for member in fields(dataclass_type)}
    return {name: value for name, value in choices.items() if name in names}


def percentage(text: str) -> float:
    """A bare number is refused, since 0.05 and 5 could each mean the other."""
    number, sign, rest = text.strip().partition("%")
    try:
        if sign and not rest and 0 <= float(number) < 1e6:
            return float(number) / 100
    except ValueError:
        pass
    raise InputError(f"a threshold is a percentage with its sign, such as 5%, and not {text!r}")


def gate_from(choices: Mapping[str, Any], cases: int) -> Gate | None:
    """From flags, or the keys of a suite."""
    fail_above, prepare_above, budget = map(choices.get, ("fail_above", "prepare_above", "budget"))
    if (baseline := choices.get("baseline")) is None:
        if prepare_above is not None:
            raise InputError("--prepare-above needs a --baseline to compare with")
        if fail_above is not None or budget is not None:
            raise InputError("--fail-above and --budget need a --baseline to compare with")
        return None
    threshold = Gate.threshold if fail_above is None else percentage(fail_above)
    for_prepare = None if prepare_above is None else percentage(prepare_above)
    return Gate(baseline, threshold, budget or Gate.budget, cases, prepare_threshold=for_prepare)
