"""The options that all operations share."""

import math
import os
from collections.abc import Callable, Sequence
from functools import reduce
from typing import Any

import click

from spbench.backends import BACKENDS
from spbench.cli.basics import (
    INPUT,
    OUTPUT,
    choice,
    columns_option,
    completing,
    input_base_option,
    input_format_option,
    shape_option,
)
from spbench.compiler.library import MAX_THREADS
from spbench.compiler.lookup import JIT_MODES
from spbench.core.errors import InputError
from spbench.core.types import TYPES
from spbench.matrices.generators import FORMS
from spbench.measure.gate import Gate
from spbench.problems.options import ORDERS, Parameter
from spbench.workflows.case import Contest

Command = Callable[..., None]
Decorator = Callable[[Command], Command]
FORMATS = ("table", "json", "csv", "markdown", "rocsparse", "github")


def _words(ctx: click.Context, param: click.Parameter, text: str | None) -> list[str]:
    return [] if text is None else [word.strip() for word in text.split(",")]


def _thread_counts(ctx: click.Context, param: click.Parameter, text: str | None) -> list[int]:
    return [click.IntRange(1, MAX_THREADS)(word, param, ctx) for word in _words(ctx, param, text)]


def _plugins(ctx: click.Context, param: click.Parameter, texts: Sequence[str]) -> dict[str, str]:
    paths: dict[str, str] = {}
    for text in texts:
        name, _, path = text.partition("=")
        if not path:
            raise InputError(f"--plugin takes NAME=PATH, and was given {text!r}")
        if name.lower() in map(str.lower, paths):
            raise InputError(f"two plugins have the name {name!r}")
        paths[name] = os.path.expanduser(path)  # noqa: PTH111 (a shell leaves ~ alone after =)
    return paths


def seconds_option(name: str, text: str, default: float | None = None) -> Decorator:
    def finite(ctx: click.Context, param: click.Parameter, value: float | None) -> float | None:
        if value is not None and not 0 < value < math.inf:
            raise click.BadParameter("give a number of seconds above 0")
        return value

    return click.option(
        name, type=float, metavar="SECONDS", default=default, callback=finite, help=text
    )


def own_option(parameter: Parameter) -> Decorator:
    def parsed(ctx: click.Context, param: click.Parameter, text: str | None) -> str | int | None:
        try:
            return parameter.default if text is None else parameter.parsed(text)
        except InputError as error:
            raise click.BadParameter(str(error)) from None

    default = "" if parameter.default is None else f" Default: {parameter.default}."
    return click.option(
        "--" + parameter.name.replace("_", "-"),
        type=choice(*parameter.choices) if parameter.choices else str,
        metavar=parameter.metavar,
        callback=parsed,
        shell_complete=completing(parameter.choices or parameter.usual),
        help=parameter.help + default,
    )


def _converted(convert: Callable[[str], Any]) -> Callable[..., Any]:
    return lambda ctx, param, text: None if text is None else convert(text)


_WIDTH: dict[str, Any] = {
    "type": choice("i32", "i64"),
    "callback": _converted({"i32": 4, "i64": 8}.get),
}

device_option = click.option(
    "--device", type=click.IntRange(0), metavar="N", default=0, help="GPU number."
)
define_option = click.option(
    "--define",
    type=INPUT,
    metavar="FILE",
    multiple=True,
    help="A TOML file of types, operators and monoids. It is code, and runs with your rights. "
    "Repeatable.",
)

_INPUT = [
    click.option(
        "--mtx",
        type=INPUT,
        metavar="FILE",
        multiple=True,
        help="A matrix file in any format that convert reads, - for standard input, or "
        "ss:GROUP/NAME from the SuiteSparse Matrix Collection. Repeatable.",
    ),
    click.option(
        "--gen",
        metavar="SPEC",
        shell_complete=completing(FORMS),
        multiple=True,
        help=f"A generated matrix: {', '.join(FORMS.values())}. Repeatable. "
        "With no input, one of about two million entries.",
    ),
    input_format_option,
    input_base_option,
    columns_option,
    shape_option,
    click.option(
        "--seed", type=int, metavar="N", default=0, help="Seed of generators and shuffles."
    ),
    click.option(
        "--order",
        type=choice(*ORDERS),
        default="file",
        help="The order in which build or coosort gets its tuples. Default: as read or generated.",
    ),
    click.option(
        "--type",
        metavar="T",
        shell_complete=completing(TYPES),
        help=f"The operator's and the result's type: {' '.join(TYPES)}. Default: the file's.",
    ),
]
_ARRAYS = [
    click.option(
        "--from-type",
        metavar="T",
        shell_complete=completing(TYPES),
        help="Store the input as T, and let the kernel cast it.",
    ),
    define_option,
    click.option(
        "--jit",
        type=choice(*JIT_MODES),
        default="on",
        help="For a CPU kernel that is not prebuilt: compile it (on, the default), take it from "
        "the cache only (load), or use the generic one (off).",
    ),
    click.option("--index", **_WIDTH, help="Width of indices. Default: the narrowest that fits."),
    click.option(
        "--ptr", **_WIDTH, help="Width of row pointers. Default: the narrowest that fits."
    ),
    click.option("--base", type=click.IntRange(0, 1), metavar="0|1", default=0, help="Index base."),
    device_option,
]
_CONTEST: list[Decorator] = [
    click.option(
        "--backend",
        "backends",
        metavar="A,B",
        shell_complete=completing([*BACKENDS, "all"]),
        callback=_words,
        help=f"Any of {', '.join(BACKENDS)}; or all that can run here. Default: c, or the plugins.",
    ),
    click.option(
        "--plugin",
        "plugins",
        metavar="NAME=PATH",
        multiple=True,
        callback=_plugins,
        help="Your own kernels as a back end: a shared library or a Python file. It is code, and "
        "runs with your rights. Repeatable.",
    ),
    click.option(
        "--baseline", metavar="BACKEND", help="Compare each other back end with it, in pairs."
    ),
    click.option(
        "--fail-above",
        metavar="P%",
        help="Exit 1 if one is shown to be slower than the baseline by more. Default: 5%.",
    ),
    seconds_option("--budget", f"How long the gate may sample one case. Default: {Gate.budget}."),
    click.option(
        "--threads",
        metavar="N[,N]",
        callback=_thread_counts,
        help="Thread counts. Default: the cores that this process may use.",
    ),
    click.option(
        "--iters",
        type=click.IntRange(1),
        metavar="N",
        help="Samples to take. Default: until the median is stable, within a time budget.",
    ),
]
_RUN: list[Decorator] = [
    seconds_option(
        "--timeout",
        f"How long one call of a plugin may take. Default: {Contest.timeout}.",
        Contest.timeout,
    ),
    click.option(
        "--warmup",
        type=click.IntRange(0),
        metavar="N",
        default=1,
        help="Untimed calls before sampling. Default: 1.",
    ),
    click.option("--cold", is_flag=True, help="Evict the caches before each timed call."),
    click.option(
        "--verify/--no-verify", default=True, help="Check each result first. Default: on."
    ),
    click.option(
        "--format",
        "output_format",
        type=choice(*FORMATS),
        default="table",
        help="What goes to standard output.",
    ),
    click.option("--json", "json_path", type=OUTPUT, help="Also write the JSON there."),
    click.option(
        "--save",
        type=OUTPUT,
        help="Write the first back end's result there, in the format of the extension.",
    ),
]


def _all_of(options: list[Decorator]) -> Decorator:
    return lambda command: reduce(lambda so_far, option: option(so_far), reversed(options), command)


contest_options = _all_of(_CONTEST)
shared_options = _all_of([*_INPUT, *_ARRAYS, *_CONTEST, *_RUN])
file_options = _all_of([*_INPUT, *_CONTEST, *_RUN])
