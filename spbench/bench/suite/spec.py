"""From a suite's file to its cases. docs/suites.md gives the form."""

import glob
import math
import os
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta

from spbench.bench.case import ALL_CORES, WIDTH_BYTES, Case, Setup, fields_in, gate_from
from spbench.bench.problems import operation
from spbench.bench.problems.options import ORDERS, Options
from spbench.bench.timing.sampling import Timing
from spbench.core.algebra import DERIVED_MONOID_NAMES
from spbench.core.definitions import Definitions
from spbench.core.definitions_file import read_definitions
from spbench.core.errors import InputError, unknown
from spbench.core.nesting import parse_toml
from spbench.core.operations import OPERATIONS
from spbench.files.formats.registry import FORMATS
from spbench.files.io.collection import PREFIX
from spbench.files.read.generators import FORMS
from spbench.files.read.inputs import Source, named_apart, sources_at
from spbench.files.read.options import take_reading
from spbench.kernels.compiler.cache import digest
from spbench.kernels.compiler.library import MAX_THREADS


def _stamp(path: str) -> str:
    try:
        status = Path(path).stat()
    except OSError:
        return ""
    return f"{status.st_size} {status.st_mtime_ns}"


def _case_id(case: Case) -> str:
    """By this --resume knows that a case is done. It covers the settings and the files' states."""
    unnamed = replace(case, source=replace(case.source, label=None))
    return digest(repr(unnamed), *map(_stamp, case.input_files))


def path_from(folder: Path, text: str) -> str:
    return os.path.normpath(folder / os.path.expanduser(text))  # noqa: PTH111


def _matching(pattern: str, folder: Path) -> list[Source]:
    pattern = path_from(Path(glob.escape(str(folder))), pattern)
    paths = sorted(filter(os.path.isfile, glob.glob(pattern, recursive=True)))  # noqa: PTH207
    root = os.path.commonpath([Path(path).parent for path in paths]) if paths else ""
    return [Source(path, False, label=os.path.relpath(path, root)) for path in paths]


def sources_for(text: str, folder: Path) -> list[Source]:
    """The sources for one item of `matrices`. Paths start from `folder`."""
    generated = ":" in text and text.partition(":")[0].strip().lower() in FORMS
    if generated or text.startswith(PREFIX):
        return [Source(text, generated)]
    path = Path(path_from(folder, text))
    if path.is_dir():
        found = sources_at(str(path))
    elif path.exists() or glob.escape(text) == text:  # A missing file fails only its own cases.
        found = [Source(str(path), False)]
    else:
        found = _matching(text, folder)
    if not found:
        raise InputError(f"{text!r} holds no matrix file (from {folder})")
    return found


STANDARD = Path(__file__).with_name("standard.toml")
CASE_SECONDS = 600
MOST_CASES = 1_000_000
"""All cases and their results are held in memory, at several kilobytes each."""

_Seconds = Annotated[float, Meta(gt=0, le=1e9)]
_Count = Annotated[int, Meta(ge=0)]
# The type of each key. A single key has one value, and a list key gives all its values to every
# case. A swept key gives one case for each of its values, as an operation's parameters do.
_SINGLE: dict[str, Any] = {
    "iters": Annotated[int, Meta(ge=1)],
    "warmup": _Count,
    "cold": bool,
    "verify": bool,
    "device": _Count,
    "jit": Literal["on", "off", "load"],
    "timeout": _Seconds,
    "plugins": dict[str, str],
    "baseline": str,
    "fail_above": str,
    "prepare_above": str,
    "budget": _Seconds,
    "input_format": Literal[tuple(FORMATS)],
    "input_base": Literal[0, 1],
    "columns": str | list[str | int],
    "shape": str | list[int],
    "heading": bool,
    "member": str,
}
_LISTS: dict[str, Any] = {
    **dict.fromkeys(("op", "matrices", "backends", "define"), str),
    "threads": Annotated[int, Meta(ge=1, le=MAX_THREADS)] | Literal["all"],
}
_SWEPT: dict[str, Any] = {
    **dict.fromkeys(("type", "from_type"), str),
    **dict.fromkeys(("index", "ptr"), Literal["i32", "i64"]),
    "base": Literal[0, 1],
    "order": Literal[ORDERS],
    "seed": int,
}
_PARAMETERS = {
    parameter.name: parameter for op in OPERATIONS for parameter in operation(op).parameters
}
_KINDS = _SINGLE | _LISTS | _SWEPT | dict.fromkeys(_PARAMETERS, str | int | float | bool)


@dataclass(frozen=True)
class Task:
    id: str
    """This changes when the case does, or a file that it reads."""
    case: Case
    timeout: float


def _converted(value: Any, kind: Any) -> Any:
    """A string may spell a number or a choice as on the command line, as in "4" or "I64"."""
    try:
        return msgspec.convert(value, kind)
    except msgspec.ValidationError:
        if not isinstance(value, str):
            raise
    for number_type in (int, float):
        with suppress(ValueError):
            value = number_type(value)
            break
    if isinstance(value, str):
        return msgspec.convert(value.strip().lower(), kind, strict=False)
    return msgspec.convert(value, kind)


def _checked(table: Mapping[str, Any]) -> dict[str, Any]:
    """Checks the keys and their values. A key that can have several values always gets a list."""
    found = {}
    for written, value in table.items():
        if (key := written.lower().replace("-", "_")) not in _KINDS:
            raise unknown("key", written, [*_KINDS, "run"])
        values = value if isinstance(value, list) and key not in _SINGLE else [value]
        if key == "threads" and isinstance(value, str):
            values = value.split(",")
        try:
            values = [_converted(given, _KINDS[key]) for given in values]
            values = (
                [_PARAMETERS[key].parsed(given) for given in values]
                if key in _PARAMETERS
                else values
            )
        except (msgspec.ValidationError, InputError) as error:
            raise InputError(f"{written} = {value!r}: {error}") from None
        if not values:
            raise InputError(f"{written} is an empty list")
        found[key] = values[0] if key in _SINGLE else values
    return found


def _operations(names: list[str]) -> list[str]:
    found: list[str] = []
    for name in map(str.lower, names):
        if name == "all":
            found += [op for op in OPERATIONS if op != "spgemm"]  # A square can be huge.
        elif name in OPERATIONS:
            found.append(name)
        else:
            raise unknown("operation", name, [*OPERATIONS, "all"])
    return found


def _swept_keys(op: str) -> list[str]:
    declared = operation(op)
    shared = [key for key in _SWEPT if key != "order" or declared.takes_order]
    return shared + [parameter.name for parameter in declared.parameters]


def _require_known_operators(own: Mapping[str, Any], definitions: Definitions) -> None:
    """A misspelt name should stop the suite at its start, and not hours later."""
    words = str(own.get("monoid") or own.get("dup") or "").split(",")
    for word in filter(None, words):
        name = word.partition(":")[0].strip()
        if "monoid" not in own or name.lower() not in DERIVED_MONOID_NAMES:
            definitions.require_known(name)


def _options(op: str, run: Mapping[str, Any]) -> Iterator[Options]:
    """The options for each combination of the run's swept values."""
    definitions = run["definitions"]
    keys = [key for key in _swept_keys(op) if key in run]
    for values in product(*(run[key] for key in keys)):
        chosen = dict(zip(keys, values, strict=True))
        for key, value in chosen.items():
            if key in ("type", "from_type"):
                chosen[key] = definitions.type(value)
            elif key in ("index", "ptr"):
                chosen[key] = WIDTH_BYTES[value]
        own = {
            parameter.name: chosen.pop(parameter.name, parameter.default)
            for parameter in operation(op).parameters
        }
        _require_known_operators(own, definitions)
        options = Options(
            **chosen, verify=run.get("verify", True), definitions=definitions, own=own
        )
        types, stored = operation(op).types, options.stored
        if len(run["op"]) == 1 or not (types and stored) or stored.name in types:
            yield options


def _setup(run: Mapping[str, Any]) -> Setup:
    choices: dict[str, Any] = fields_in(run, Setup) | {
        "threads": [ALL_CORES if count == "all" else count for count in run.get("threads", ())],
        "backends": [name.strip() for text in run.get("backends", ()) for name in text.split(",")],
        # A plugin that hangs must give up before its case does, so that other results survive.
        "timeout": run["timeout"] / 2,
    }
    timing = Timing(**{key: run[key] for key in ("iters", "warmup", "cold") if key in run})
    gate = gate_from(run, cases=1)
    return Setup(**choices, timing=timing, gate=gate)


def _runs(table: dict[str, Any], folder: Path, flags: Mapping[str, Any]) -> list[dict[str, Any]]:
    """The keys of each run, with `op` and `matrices` expanded to operations and sources."""
    run_tables = table.pop("run", [{}])
    if not isinstance(run_tables, list) or not all(isinstance(run, dict) for run in run_tables):
        raise InputError("write each run under [[run]], with two brackets")
    common = _checked({"op": "all", "timeout": CASE_SECONDS}) | _checked(table)
    flags = _checked(flags)
    only_for_some_operations = {*_PARAMETERS, "order"}
    unused = set(common) & only_for_some_operations
    runs = []
    for run_table in map(_checked, run_tables):
        run = common | run_table
        if "matrices" not in run:
            raise InputError('it names no matrices: add a line such as matrices = ["*.mtx"]')
        plugins = {name: path_from(folder, path) for name, path in run.get("plugins", {}).items()}
        run |= flags | {"plugins": plugins | flags.get("plugins", {})}
        definition_files = [path_from(folder, path) for path in run.get("define", ())]
        run["definitions"] = read_definitions(definition_files)
        for key in (name for name in run if name in _PARAMETERS and _PARAMETERS[name].is_file):
            run[key] = [
                path if path.startswith(PREFIX) else path_from(folder, path) for path in run[key]
            ]
        ops = _operations(run["op"])
        used = {key for op in ops for key in _swept_keys(op)}
        if stray := (set(run_table) & only_for_some_operations) - used:
            raise InputError(f"{min(stray)} is no parameter of {', '.join(ops)}")
        unused -= used
        sources = [source for text in run["matrices"] for source in sources_for(text, folder)]
        runs.append(run | {"op": ops, "matrices": sources})
    if unused:
        raise InputError(f"{min(unused)} is no parameter of any operation in it")
    return runs


def _count_cases(run: Mapping[str, Any]) -> int:
    variants = 0
    for op in run["op"]:
        variants += math.prod(len(run[key]) for key in _swept_keys(op) if key in run)
    return variants * len(run["matrices"])


def _tasks(table: dict[str, Any], folder: Path, flags: Mapping[str, Any]) -> Iterator[Task]:
    runs = _runs(table, folder, flags)
    if (count := sum(map(_count_cases, runs))) > MOST_CASES:
        raise InputError(
            f"it multiplies out to {count:,} cases, and the limit is {MOST_CASES:,}; "
            "shorten its lists, or split it into several suites"
        )
    for run in runs:
        setup = _setup(run)
        variants = [(op, options) for op in run["op"] for options in _options(op, run)]
        for source in run["matrices"]:
            source = (
                source if source.generated else replace(source, reading=take_reading(dict(run)))
            )
            for op, options in variants:
                case = Case(op, source, options, setup)
                yield Task(_case_id(case), case, run["timeout"])


def _by_matrix(tasks: Collection[Task]) -> list[list[Task]]:
    groups: dict[Source, list[Task]] = {}
    for task, source in zip(tasks, named_apart([task.case.source for task in tasks]), strict=True):
        setup = task.case.setup
        group = groups.setdefault(replace(source, label=None), [])
        if group:
            source = group[0].case.source  # A file keeps the label under which it was first found.
        if setup.gate:
            setup = replace(setup, gate=replace(setup.gate, cases=len(tasks)))
        group.append(replace(task, case=replace(task.case, source=source, setup=setup)))
    # The cases of one type stand together, since a matrix is generated anew for each type.
    return [
        sorted(group, key=lambda task: str(task.case.options.stored)) for group in groups.values()
    ]


def read_suite(path: Path, flags: Mapping[str, Any]) -> list[list[Task]]:
    """The tasks of each matrix. A flag overrides the file's key of the same name."""
    try:
        table = parse_toml(path.read_text("utf-8-sig"))
        tasks = {task.id: task for task in _tasks(table, path.absolute().parent, flags)}
    except OSError as error:
        raise InputError(f"cannot read {error.filename or path}: {error.strerror}") from None
    except UnicodeError:
        raise InputError(f"{path}: TOML must be UTF-8 text; save it as that") from None
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    if not tasks:
        raise InputError(f"{path}: it has no runs")
    return _by_matrix(tasks.values())
