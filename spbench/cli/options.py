"""The options that all operations share."""

from collections.abc import Callable
from functools import reduce
from typing import Any

import click

from spbench.backends import BACKENDS
from spbench.cli.basics import OUTPUT, choice, input_base_option, input_format_option
from spbench.core.types import TYPES
from spbench.formats.generators import FORMS
from spbench.kernels.library import MAX_THREADS, default_threads
from spbench.kernels.lookup import JIT_MODES
from spbench.workflows.inputs import DEFAULT_GENERATOR, ORDERS

Command = Callable[..., None]
FORMATS = ("table", "json", "csv", "markdown")


def _words(text: str) -> list[str]:
    return [word.strip().lower() for word in text.split(",")]


def _thread_counts(ctx: click.Context, param: click.Parameter, text: str | None) -> list[int]:
    if text is None:
        return [default_threads()]
    return [click.IntRange(1, MAX_THREADS)(word, param, ctx) for word in _words(text)]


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
    metavar="FILE",
    multiple=True,
    help="A TOML file of types, operators and monoids. It is code, and runs with your rights. "
    "Repeatable.",
)

_INPUT = [
    click.option(
        "--mtx",
        metavar="FILE",
        multiple=True,
        help="A matrix file in any format that convert reads, or - for standard input. Repeatable.",
    ),
    click.option(
        "--gen",
        metavar="SPEC",
        multiple=True,
        help=f"A generated matrix: {', '.join(FORMS.values())}. Repeatable. "
        f"With no input: {DEFAULT_GENERATOR}.",
    ),
    input_format_option,
    input_base_option,
    click.option(
        "--seed", type=int, metavar="N", default=0, help="Seed of generators and shuffles."
    ),
    click.option(
        "--order",
        type=choice(*ORDERS),
        default="file",
        help="The order in which build gets its tuples. Default: as read or generated.",
    ),
    click.option(
        "--type",
        metavar="T",
        help=f"The operator's and the result's type: {' '.join(TYPES)}. Default: the file's.",
    ),
]
_ARRAYS = [
    click.option(
        "--from-type", metavar="T", help="Store the input as T, and let the kernel cast it."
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
_RUN = [
    click.option(
        "--backend",
        "backends",
        metavar="A,B",
        default="c",
        callback=_converted(_words),
        help=f"Any of {', '.join(BACKENDS)}; or all that can run here. Default: c.",
    ),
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


def _all_of(options: list[Callable[[Command], Command]]) -> Callable[[Command], Command]:
    return lambda command: reduce(lambda so_far, option: option(so_far), reversed(options), command)


shared_options = _all_of([*_INPUT, *_ARRAYS, *_RUN])
file_options = _all_of([*_INPUT, *_RUN])
