"""From a suite's file to its cases. docs/suites.md gives the form."""

import glob
import math
import os
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, fields, replace
from itertools import product
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta

from spbench.compiler.cache import digest
from spbench.compiler.library import MAX_THREADS
from spbench.core.errors import InputError, unknown
from spbench.core.nesting import parse_toml
from spbench.core.notes import counted, note
from spbench.files.collection import PREFIX
from spbench.files.definitions import read_definitions
from spbench.files.registry import FORMATS, split_name
from spbench.files.stored import checked_columns, checked_sizes
from spbench.matrices.generators import FORMS
from spbench.measure.sampling import Timing
from spbench.ops import KERNEL_OPERATIONS, OPERATIONS, operation, parameters_of
from spbench.problems.options import ORDERS, Options
from spbench.workflows.case import ALL_CORES, Case, Contest, gate_of
from spbench.workflows.inputs import Source

STANDARD = Path(__file__).with_name("standard.toml")
CASE_SECONDS = 600
MOST_CASES = 1_000_000
"""All cases and their results are held in memory, at several kilobytes each."""

_Seconds = Annotated[float, Meta(gt=0, le=1e9)]
_Count = Annotated[int, Meta(ge=0)]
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
    "budget": _Seconds,
    "input_format": Literal[tuple(FORMATS)],
    "input_base": Literal[0, 1],
    "columns": str | list[str | int],
    "shape": str | list[int],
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
_OWN = {each.name: each for op in OPERATIONS for each in parameters_of(op)}
_KINDS = _SINGLE | _LISTS | _SWEPT | dict.fromkeys(_OWN, str | int | float)


@dataclass(frozen=True)
class Task:
    id: str
    """Changes with the case, and with the files that it reads."""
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
    """Each key that can have several values gets a list."""
    found = {}
    for spelt, value in table.items():
        if (key := spelt.lower().replace("-", "_")) not in _KINDS:
            raise unknown("key", spelt, [*_KINDS, "run"])
        values = value if isinstance(value, list) and key not in _SINGLE else [value]
        if key == "threads" and isinstance(value, str):
            values = value.split(",")
        try:
            values = [_converted(given, _KINDS[key]) for given in values]
            values = [_OWN[key].parsed(each) for each in values] if key in _OWN else values
        except (msgspec.ValidationError, InputError) as error:
            raise InputError(f"{spelt} = {value!r}: {error}") from None
        if not values:
            raise InputError(f"{spelt} is an empty list")
        found[key] = values[0] if key in _SINGLE else values
    return found


def _path(text: str, folder: Path) -> str:
    return os.path.normpath(folder / os.path.expanduser(text))  # noqa: PTH111


def _in_folder(folder: Path) -> list[Source]:
    """Tables are left out, since a collection keeps its index in one."""
    files = sorted(path for path in folder.rglob("*") if path.is_file())
    shown = [(path, path.relative_to(folder)) for path in files]
    found = [
        Source(str(path), False, label=str(name))
        for path, name in shown
        if (kind := split_name(path.name)[0] or ".tar" in path.suffixes or path.suffix == ".tgz")
        and getattr(kind, "name", "") not in ("csv", "tsv")
        and not any(part.startswith(".") for part in name.parts)
    ]
    if left := len(files) - len(found):
        note(f"{folder}: left out {counted(left, 'file')} whose names are not those of matrices")
    return found


def _sources(text: str, folder: Path) -> list[Source]:
    generated = text.partition(":")[0].strip().lower() in FORMS and ":" in text
    if generated or text.startswith(PREFIX):
        return [Source(text, generated)]
    path = Path(_path(text, folder))
    if path.is_dir():
        found = _in_folder(path)
    elif path.exists() or glob.escape(text) == text:  # a missing file fails only its own cases
        found = [Source(str(path), False)]
    else:
        pattern = _path(text, Path(glob.escape(str(folder))))
        paths = sorted(filter(os.path.isfile, glob.glob(pattern, recursive=True)))  # noqa: PTH207
        root = os.path.commonpath([Path(each).parent for each in paths]) if paths else ""
        found = [Source(each, False, label=os.path.relpath(each, root)) for each in paths]
    if not found:
        raise InputError(f"{text!r} holds no matrix file (from {folder})")
    return found


def _reading_keys(run: Mapping[str, Any]) -> dict[str, Any]:
    """The fields of a Source that say how the run's files are read. Only those that are set."""
    chosen = {
        "format": run.get("input_format"),
        "base": run.get("input_base"),
        "columns": checked_columns(run["columns"]) if "columns" in run else None,
        "shape": checked_sizes(run["shape"]) if "shape" in run else None,
    }
    return {key: value for key, value in chosen.items() if value is not None}


def _operations(names: list[str]) -> list[str]:
    found = [
        op
        for each in names
        for op in (KERNEL_OPERATIONS if each.lower() == "all" else [each.lower()])
    ]
    for op in found:
        if op not in OPERATIONS:
            raise unknown("operation", op, [*OPERATIONS, "all"])
    return found


def _keys_of(op: str) -> list[str]:
    """Those that it is swept over."""
    shared = [key for key in _SWEPT if key != "order" or hasattr(operation(op), "TAKES_ORDER")]
    return [*shared, *(each.name for each in parameters_of(op))]


def _options(op: str, run: Mapping[str, Any]) -> Iterator[Options]:
    keys, definitions = [key for key in _keys_of(op) if key in run], run["definitions"]
    for values in product(*(run[key] for key in keys)):
        chosen = dict(zip(keys, values, strict=True))
        chosen |= {k: definitions.type(chosen[k]) for k in ("type", "from_type") if k in chosen}
        chosen |= {k: int(chosen[k][1:]) // 8 for k in ("index", "ptr") if k in chosen}
        own = {each.name: chosen.pop(each.name, each.default) for each in parameters_of(op)}
        for word in filter(None, str(own.get("monoid") or own.get("dup") or "").split(",")):
            definitions.require_known(word.partition(":")[0].strip())  # before a night is lost
        yield Options(**chosen, verify=run.get("verify", True), definitions=definitions, own=own)


def _contest(run: Mapping[str, Any]) -> Contest:
    timing = Timing(**{key: run[key] for key in ("iters", "warmup", "cold") if key in run})
    plain = {each.name: run[each.name] for each in fields(Contest) if each.name in run}
    threads = [ALL_CORES if each == "all" else each for each in run.get("threads", ())]
    backends = [word.strip() for each in run.get("backends", ()) for word in each.split(",")]
    gate = gate_of(run.get("baseline"), run.get("fail_above"), run.get("budget"), 1)
    # A plugin that hangs must give up before its case does, so that the other rows survive.
    own = {"threads": threads, "backends": backends, "timeout": run["timeout"] / 2}
    return Contest(**plain | own, timing=timing, gate=gate)


def _stamp(path: str) -> str:
    try:
        status = Path(path).stat()
    except OSError:
        return ""
    return f"{status.st_size} {status.st_mtime_ns}"


def _runs(table: dict[str, Any], folder: Path, flags: Mapping[str, Any]) -> list[dict[str, Any]]:
    """The keys of each run, with `op` and `matrices` expanded to operations and sources."""
    tables = table.pop("run", [{}])
    if not isinstance(tables, list) or not all(isinstance(each, dict) for each in tables):
        raise InputError("write each run under [[run]], with two brackets")
    common, flags = (
        _checked({"op": "all", "timeout": CASE_SECONDS}) | _checked(table),
        _checked(flags),
    )
    unused = set(common) & {*_OWN, "order"}
    runs = []
    for own in map(_checked, tables):
        run = common | own
        if "matrices" not in run:
            raise InputError('it names no matrices: add a line such as matrices = ["*.mtx"]')
        plugins = {name: _path(path, folder) for name, path in run.get("plugins", {}).items()}
        run |= flags | {"plugins": plugins | flags.get("plugins", {})}
        run["definitions"] = read_definitions([_path(x, folder) for x in run.get("define", ())])
        ops = _operations(run["op"])
        taken = {key for op in ops for key in _keys_of(op)}
        if stray := set(own) & {*_OWN, "order"} - taken:
            raise InputError(f"{min(stray)} is no parameter of {', '.join(ops)}")
        unused -= taken
        sources = [source for text in run["matrices"] for source in _sources(text, folder)]
        runs.append(run | {"op": ops, "matrices": sources})
    if unused:
        raise InputError(f"{min(unused)} is no parameter of any operation in it")
    return runs


def _count_cases(run: Mapping[str, Any]) -> int:
    variants = 0
    for op in run["op"]:
        variants += math.prod(len(run[key]) for key in _keys_of(op) if key in run)
    return variants * len(run["matrices"])


def _tasks(table: dict[str, Any], folder: Path, flags: Mapping[str, Any]) -> Iterator[Task]:
    runs = _runs(table, folder, flags)
    if (count := sum(map(_count_cases, runs))) > MOST_CASES:
        raise InputError(
            f"it multiplies out to {count:,} cases, and the limit is {MOST_CASES:,}; "
            "shorten its lists, or split it into several suites"
        )
    for run in runs:
        contest = _contest(run)
        variants = [(op, options) for op in run["op"] for options in _options(op, run)]
        stamps = [_stamp(path) for path in contest.plugins.values()]
        for source in run["matrices"]:
            about = source.text, _stamp(source.text), *stamps, repr(contest)
            if not source.generated and (reading := _reading_keys(run)):
                source, about = replace(source, **reading), (*about, repr(reading))
            for op, options in variants:
                case = Case(op, source, options, contest)
                yield Task(digest(*about, op, repr(options)), case, run["timeout"])


def read_suite(path: Path, flags: Mapping[str, Any]) -> list[list[Task]]:
    """The tasks of each matrix. `flags` take the place of the file's keys of their names."""
    try:
        table = parse_toml(path.read_text("utf-8-sig"))
        tasks = {each.id: each for each in _tasks(table, path.absolute().parent, flags)}
    except OSError as error:
        raise InputError(f"cannot read {error.filename or path}: {error.strerror}") from None
    except UnicodeError:
        raise InputError(f"{path}: TOML must be UTF-8 text; save it as that") from None
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    if not tasks:
        raise InputError(f"{path}: it has no runs")
    matrices: dict[Source, list[Task]] = {}
    for task in tasks.values():
        group = matrices.setdefault(replace(task.case.source, label=None), [])
        contest = task.case.contest
        contest = replace(contest, gate=contest.gate and replace(contest.gate, cases=len(tasks)))
        source = group[0].case.source if group else task.case.source
        group.append(replace(task, case=replace(task.case, source=source, contest=contest)))
    # The cases of one type stand together, since a generator draws anew for each.
    return [
        sorted(each, key=lambda task: str(task.case.options.stored)) for each in matrices.values()
    ]
