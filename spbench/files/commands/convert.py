"""What `spbench convert` does: one matrix into one output, or many into a folder."""

from collections.abc import Callable, Generator, Sequence
from contextlib import ExitStack, closing
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from spbench.core.errors import InputError, message_of
from spbench.core.loss import is_lossy, losses, way_to_accept
from spbench.core.notes import Progress, counted, note, one_note
from spbench.files.commands.options import Conversion
from spbench.files.commands.routes import (
    Route,
    are_several,
    folders_for,
    goes_into_folder,
    routes_into,
)
from spbench.files.edits.choosing import chosen
from spbench.files.edits.compact_ids import (
    require_room_for,
    require_room_for_ids,
    suggest_compacting,
)
from spbench.files.edits.graphs import GraphEdits, edited
from spbench.files.flow.stored import Stored, claim_names
from spbench.files.formats.options import Reading
from spbench.files.io.processes import in_processes
from spbench.files.read.given_names import name_files
from spbench.files.read.opening import open_stored
from spbench.files.write.names import transposed_for
from spbench.files.write.outputs import require_not_an_input, writing_outputs
from spbench.files.write.target import Target, checked_target, format_named, require_options_fit
from spbench.files.write.writing import arranged_for, write
from spbench.kernels.compiler.library import default_threads

_LEAST_FILES_PER_PROCESS = 8
_ONE_FILE_OF_IDS = "--compact-ids writes one file of ids, so name one IN and its OUT"


def open_input(source: str, reading: Reading, files: ExitStack) -> Stored:
    """With its values in the wanted type already, if that is wider. Any other cast comes later."""
    wanted = reading.wanted
    stored = files.enter_context(open_stored(source, replace(reading, casts_later=True)))
    if wanted and np.can_cast(stored.batches.dtype, wanted.dtype):
        return stored.stored_as(wanted, source, way_to_accept())
    return stored


def _refuse_to_replace(sources: Sequence[str], output: Path, loss: str) -> None:
    require_not_an_input(output, sources, loss)
    if output.is_dir():
        for file in output.iterdir():
            require_not_an_input(file, [Path(source, file.name) for source in sources], loss)


def _require_inputs_safe(sources: Sequence[str], target: Target, options: Conversion) -> None:
    """No output may replace a file that the job reads, except for a full copy of its one input."""
    edits, names = options.edits, [*name_files(options.reading), *options.edits.keep.files]
    if target.name != "-":
        _refuse_to_replace(names, Path(target.name), "; give another name")
        if edits.lose_something or len(sources) > 1:
            loss = " by a poorer copy" if len(sources) == 1 else ""
            _refuse_to_replace(sources, Path(target.name), f"{loss}; give another name")
    require_room_for_ids(edits.ids, [*sources, *names], target.name)
    if edits.permutation:
        require_room_for("--permutation", edits.permutation, [*sources, *names], target.name)


def _reading_for(target: Target, options: Conversion) -> Reading:
    edits, reading = options.edits, options.reading
    uses_names = any(edits.keep) or options.writing.with_names
    takes_names_from_nodes = uses_names and not name_files(reading)
    has_one_kind_of_node = (
        edits.symmetrize or edits.drop_diagonal or edits.reorder or edits.ids.both
    )
    return replace(
        reading,
        wanted=None if edits.pattern else options.writing.type,
        narrow=not is_lossy(),
        advice=way_to_accept(),
        wants_names=bool(target.format.axes) or uses_names,
        numbers_nodes=any(edits.ids) or takes_names_from_nodes,
        is_edge_list=any(edits.ids),
        numbers_sides_apart=edits.ids.are_apart or (uses_names and not has_one_kind_of_node),
    )


def _oriented_for(target: Target, stored: Stored, edits: GraphEdits) -> Stored:
    oriented = transposed_for(stored, target.format)
    if oriented is not stored and any(edits.keep) and any(edits.ids):
        raise InputError(
            "the output's rows are the input's columns, so a file of ids and a list to keep would "
            "mean one side; keep in one command, and number the ids in another"
        )
    return oriented


def convert(
    sources: Sequence[str],
    open_matrix: Callable[[Reading, ExitStack], Stored],
    target: Target,
    options: Conversion,
    progress: Progress,
) -> None:
    """A matrix's whole way: open, edit, arrange, write. `open_matrix` reads the files `sources`."""
    _require_inputs_safe(sources, target, options)
    with (
        losses(options.lossy),
        options.limits.applied(options.reading.threads, target.name),
        writing_outputs(Path(target.name)) as outputs,
        ExitStack() as files,
    ):
        progress(f"reading {sources[0]}" if len(sources) == 1 else "reading the inputs")
        stored = open_matrix(_reading_for(target, options), files)
        claim_names(stored)

        stored = stored.transposed() if options.transpose else stored
        stored = edited(stored, options.edits, options.writing, outputs, progress)
        stored = chosen(_oriented_for(target, stored, options.edits), options.edits.keep)
        suggest_compacting(stored, target.format, options.writing)

        matrix = arranged_for(target, stored, options.edits.writing_of_result(options.writing))

        write(target, matrix, outputs, progress)


def convert_one(source: str, destination: str, options: Conversion, progress: Progress) -> None:
    target = checked_target(destination, options.writing)
    with one_note():
        convert([source], partial(open_input, source), target, options, progress)


def _failure_of(route: Route, options: Conversion, progress: Progress) -> str | None:
    """Converts one of many inputs. If that fails, it returns the message."""
    try:
        if route.refusal:
            raise InputError(f"not converted: {route.refusal}")
        if route.member is not None:
            options = replace(options, reading=replace(options.reading, member=route.member))
        with one_note(route.name):
            convert_one(route.source, str(route.output), options, progress)
    except (InputError, MemoryError) as error:
        cause = message_of(error)
        is_named = cause.startswith((route.source, f"cannot read {route.source}"))
        return cause if is_named else f"{route.source}: {cause}"
    return None


def _failures(
    routes: list[Route], options: Conversion, progress: Progress
) -> Generator[str | None, None, None]:
    """Small files are converted side by side, and each of the others on all threads."""
    threads = options.reading.threads or default_threads()
    small = [route for route in routes if route.is_small] if options.limits.memory is None else []
    processes = min(threads, len(small) // _LEAST_FILES_PER_PROCESS)
    small = small if processes > 1 else []
    alone = options.as_one_of(max(processes, 1))
    work = partial(_failure_of, options=alone, progress=lambda _: None)
    for number, failure in enumerate(in_processes(work, small, processes if small else 0), 1):
        progress(f"{number} of {len(routes)}: converting")
        yield failure
    done = set(small)
    for number, route in enumerate(
        (route for route in routes if route not in done), len(small) + 1
    ):
        yield _failure_of(route, options, partial(_numbered, progress, number, len(routes)))


def _numbered(progress: Progress, number: int, count: int, step: str) -> None:
    progress(f"{number} of {count}: {step}")


def _convert_many(
    inputs: Sequence[str],
    folder: Path,
    options: Conversion,
    progress: Progress,
    on_error: Callable[[str], None],
) -> None:
    """Goes on after an input that fails, and raises at the end if any did."""
    writing = options.writing
    assert writing.format
    require_options_fit(f"the files in {folder}", *format_named(writing.format), writing)
    routes = routes_into(folder, inputs, writing.format, options.reading.member)
    if any(options.edits.ids) and (len(routes) > 1 or are_several(inputs, options.reading.member)):
        raise InputError(_ONE_FILE_OF_IDS)
    if options.edits.permutation and len(routes) > 1:
        raise InputError("--permutation takes one matrix, and several were given")
    failures = 0
    with (
        folders_for(folder, routes) as routes,
        closing(_failures(routes, options, progress)) as outcomes,
    ):
        for failure in filter(None, outcomes):
            failures += 1
            on_error(failure)
    if failures:
        raise InputError(f"converted {len(routes) - failures:,} of {counted(len(routes), 'input')}")
    if len(routes) == 1:
        note(f"wrote {routes[0].output}")


def convert_all(
    inputs: Sequence[str],
    destination: str,
    options: Conversion,
    progress: Progress,
    on_error: Callable[[str], None],
) -> None:
    """`on_error` is told of each input that fails, where there is an output for each."""
    if goes_into_folder(inputs, destination, options.writing.format, options.reading.member):
        _convert_many(inputs, Path(destination), options, progress, on_error)
    else:
        convert_one(inputs[0], destination, options, progress)
