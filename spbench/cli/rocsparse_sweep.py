"""From one command line of rocsparse-bench, whose flags may have several values, to many."""

import math
import re
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import product

import click

from spbench.cli.rocsparse_case import FILE_FLAGS
from spbench.core.errors import InputError
from spbench.core.notes import warn

MOST_RUNS = 10_000
_SHARED = ("json_path", "bench_x", "bench_n", "bench_o")
_FLAG = re.compile(r"-[^\d.]")  # A negative number is a value, and so is a lone dash.


@dataclass(eq=False)
class _Flag:
    spelling: str
    option: click.Option
    values: list[str] = field(default_factory=list)

    @property
    def lacks_value(self) -> bool:
        return not (self.option.is_flag or self.values)


@dataclass(frozen=True)
class Sweep:
    x_values: list[str]
    series: list[str]
    """A title for each combination of the values that are not on the x axis."""
    lines: list[list[str]]
    """A command line for each point of each series. The x axis changes fastest."""
    shared: list[str]
    """The flags that concern the whole sweep. Without them, a line run again replaces no file."""


def _flags_in(arguments: Sequence[str], options: Iterable[click.Option]) -> Iterator[_Flag]:
    """Gives each flag the words that follow it. click has no option with any number of values."""
    known = {spelling: option for option in options for spelling in option.opts}
    words = deque(arguments)
    while words:
        word = words.popleft()
        if word.startswith("--"):
            spelling, _, attached = word.partition("=")
        else:
            spelling, attached = word[:2], word[2:]
        if not word.startswith("-"):
            raise InputError(f"{word!r} follows no flag that takes a value")
        if spelling not in known:
            raise InputError(
                f"spbench has no flag {word.partition('=')[0]} in the form of rocsparse-bench; "
                "`spbench -f csr2coo --help` lists those that it has"
            )
        flag = _Flag(spelling, known[spelling])
        if flag.option.is_flag:
            if attached:  # as in -qf
                words.appendleft(f"-{attached}")
        else:
            if word != spelling:
                flag.values.append(attached)
            while words and (flag.lacks_value or not _FLAG.match(words[0])):
                flag.values.append(words.popleft())
        if flag.lacks_value:
            raise InputError(f"{spelling} needs a value")
        yield flag


def _merged(given: Iterable[_Flag]) -> dict[str | None, _Flag]:
    flags: dict[str | None, _Flag] = {}
    for flag in given:
        name = flag.option.name
        if name in _SHARED and len(flag.values) > 1:
            raise InputError(f"{flag.spelling} takes one value, and was given {len(flag.values)}")
        if name not in flags:
            flags[name] = flag
        elif name in FILE_FLAGS or flag.option.multiple:
            flags[name].values += flag.values
        elif flag.values != flags[name].values:
            warn(f"{flag.spelling} is repeated, so only the last is used; a sweep gives it once")
            flags[name].values = flag.values
    return flags


def _add_plugins_as_backends(flags: dict[str | None, _Flag], backend: click.Option) -> None:
    """As in the other commands, all plugins are timed unless --backend names some."""
    names = [text.partition("=")[0] for text in flags["plugins"].values]
    chosen = flags.setdefault("backend", _Flag("--backend", backend))
    if not set(map(str.lower, names)) & set(map(str.lower, chosen.values)):
        chosen.values += names


def _x_axis(given: Sequence[_Flag], flags: dict[str | None, _Flag]) -> _Flag | None:
    """Without --bench-x, it is the first flag that has several values."""
    marks = [place for place, flag in enumerate(given) if flag.option.name == "bench_x"]
    if not marks:
        swept = (flag for flag in flags.values() if not flag.option.multiple)
        return next((flag for flag in swept if len(flag.values) > 1), None)
    following = given[marks[0] + 1 :]
    if len(marks) > 1 or not following or not following[0].values or following[0].option.multiple:
        raise InputError("--bench-x must stand once, before the flag whose values are the x axis")
    return flags[following[0].option.name]


def _line(flags: Iterable[_Flag], chosen: dict[_Flag, str]) -> list[str]:
    words = []
    for flag in flags:
        if flag.option.is_flag:
            words.append(flag.spelling)
        for value in [chosen[flag]] if flag in chosen else flag.values:
            words += [flag.spelling, value]
    return words


def require_few_runs(count: int) -> None:
    if count > MOST_RUNS:
        raise InputError(f"a sweep can have at most {MOST_RUNS:,} runs, and this has {count:,}")


def sweep_in(arguments: Sequence[str], options: Sequence[click.Option]) -> Sweep:
    given = list(_flags_in(arguments, options))
    flags = _merged(given)
    if "plugins" in flags:
        backend = next(option for option in options if option.name == "backend")
        _add_plugins_as_backends(flags, backend)
    x_axis = _x_axis(given, flags)
    shared = _line([flag for name, flag in flags.items() if name in _SHARED], {})
    flags = {name: flag for name, flag in flags.items() if name not in _SHARED}
    if not x_axis:
        return Sweep(["run"], [""], [_line(flags.values(), {})], shared)
    others = [
        flag
        for flag in flags.values()
        if len(flag.values) > 1 and flag is not x_axis and not flag.option.multiple
    ]
    require_few_runs(math.prod(len(flag.values) for flag in [x_axis, *others]))
    series, lines = [], []
    # In rocsparse-bench an earlier flag changes faster than a later one.
    for values in product(*(flag.values for flag in reversed(others))):
        chosen = dict(zip(others, reversed(values), strict=True))
        titles = (f"{flag.spelling.lstrip('-')}={value}" for flag, value in chosen.items())
        series.append(",".join(titles))
        lines += [_line(flags.values(), chosen | {x_axis: value}) for value in x_axis.values]
    return Sweep(x_axis.values, series, lines, shared)
