"""The options that all operations share."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from spbench.backends import BACKENDS
from spbench.core.types import TYPES
from spbench.formats.generators import FORMS
from spbench.kernels.library import MAX_THREADS, default_threads
from spbench.kernels.lookup import JIT_MODES
from spbench.workflows.inputs import DEFAULT_GENERATOR, ORDERS

FORMATS = ("table", "json", "csv", "markdown")


def choice(*words: str) -> "click.Choice[str]":
    return click.Choice(words, case_sensitive=False)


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
_OUTPUT = click.Path(dir_okay=False, readable=False, path_type=Path)

device_option = click.option(
    "--device", type=click.IntRange(0), metavar="N", default=0, help="GPU number."
)
listing_format_option = click.option(
    "--format", "output_format", type=choice("table", "json"), default="table"
)
define_option = click.option(
    "--define",
    metavar="FILE",
    multiple=True,
    help="A TOML file of types, operators and monoids. It is code, and runs with your rights. "
    "Repeatable.",
)

_SHARED = [
    click.option(
        "--mtx",
        metavar="FILE",
        multiple=True,
        help="A Matrix Market file, or - for standard input. Repeatable.",
    ),
    click.option(
        "--gen",
        metavar="SPEC",
        multiple=True,
        help=f"A generated matrix: {', '.join(FORMS.values())}. Repeatable. "
        f"With no input: {DEFAULT_GENERATOR}.",
    ),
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
    device_option,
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
    click.option("--json", "json_path", type=_OUTPUT, help="Also write the JSON there."),
    click.option(
        "--save", type=_OUTPUT, help="Write the first back end's result there, as .mtx or .npz."
    ),
]


def shared_options(command: Callable[..., None]) -> Callable[..., None]:
    for option in reversed(_SHARED):
        command = option(command)
    return command
