"""Seeded mutations of files. CI runs this under the sanitizers too. For a longer run, set
SPBENCH_FUZZ_SECONDS, which the tests share, or SPBENCH_FUZZ_ROUNDS; and SPBENCH_FUZZ_SEED."""

import contextlib
import faulthandler
import io
import os
import random
import re
import sys
import time
from contextlib import suppress
from itertools import compress

import numpy as np
import pytest
from conftest import ROOT
from test_archives import MTX, tarred, zipped
from test_edge_lists import TABLES
from test_formats import EDGES, FILES
from test_headers import harwell_boeing
from test_line_ends import LONG_FILES
from test_metis import GRAPHS
from test_solver_formats import (
    COMPLEX,
    PROBLEM,
    REAL,
    petsc_matrix,
    petsc_vector,
    version_5,
    version_7,
)

from spbench.core.errors import InputError
from spbench.core.matrix import require_in_range
from spbench.core.types import TYPES
from spbench.files.flow.faults import FormatError
from spbench.files.formats.edge_list.edges import TRUE
from spbench.files.formats.options import Reading
from spbench.files.formats.text.cells import cells_of, unquoted
from spbench.files.formats.text.chunks import Body
from spbench.files.formats.text.numbers import lose_out_of_range, record
from spbench.files.io.streams import Input
from spbench.files.read.opening import read_outline, read_stored
from spbench.kernels.cpu.numbering import NAME_BIT, Numbering
from spbench.kernels.cpu.text import PADDING, Grammar, Parser, Picker, Table

ROUNDS = int(os.environ.get("SPBENCH_FUZZ_ROUNDS", 1500))
SECONDS = float(os.environ.get("SPBENCH_FUZZ_SECONDS", 0))
SECONDS_FOR_ONE_INPUT = 30
SEED = os.environ.get("SPBENCH_FUZZ_SEED", "0")
SEEDS = {
    "mtx": [path.read_bytes()[:600] for path in sorted((ROOT / "matrices").glob("*.mtx"))],
    "csv": [EDGES.encode(), b"a,b\n1,2\n3,4\n", b"#spbench: shape 3 4 type int8 base 1\n1;2;3\n"],
    "smtx": [b"% c\n3, 4, 5\n0 2 2 5\n0 3 0 1 2\n"],
    "rua": [
        FILES["fields.rua"],
        FILES["fields.rua"].replace(b"RUA  ", b"cSa  ").replace(b" 4 ", b" 3 "),
    ],
    "csr": [FILES["narrow.csr"], FILES["wide.csr"]],
    "tsv": [text.encode() for text in TABLES],
    "edges": [
        b"# Undirected graph\n# FromNodeId\tToNodeId\n0\t1\n1\t0\n2\t1\n",
        b"% sym positive\n% 3 3 3\n1 2 1 10\n2 1 3 20\n3 3 1 30\n",
        b"% bip weighted\n% 2 2 5\n1 5 -0.5\n2 1 3\n",
    ],
    "hb": [harwell_boeing("(2X,2(1P,F4.1,X))", "  01.5 -2.0\n03.0 04.0").encode()],
    "mat": [version_5(PROBLEM), version_7(PROBLEM), version_5({"A": COMPLEX, "x": [[1, 2]]})],
    "petsc": [petsc_matrix(REAL) + petsc_vector(3), petsc_matrix(COMPLEX, ">i8")],
    "zip": [zipped({"d/m.mtx": MTX, "d/names.csv": b"a\n"}), tarred({"d/m.mtx": MTX})],
}
# These have no ending, so that all the formats' signatures are tried on them.
SEEDS["long"] = ["\r\n".join([*lines, ""]).encode() for lines in LONG_FILES.values()]
SEEDS["long.csv"] = SEEDS["long"]
SEEDS["graph"] = [text.encode() for text in GRAPHS]
SEEDS["named.csv"] = [
    *SEEDS["edges"],
    b"source,target,weight\nann,bo,1.5\nbo,12,2\n",
    b'"Doe, J"\tsome long name\n007\t18446744073709551615\n',
    b"a b {}\nb c {'weight': 2}\n",
    b"10 2000000000000\r\n2000000000000 -3\r\n",
]
SEPARATORS = " ,;\t"
PIECES = [
    *(b"'weight': ", b"np.", b"\r\n" * 40, b" " * 3000, b"row", b"col", b"#N/A"),
    *(bytes([byte]) for byte in b'0123456789 \t\r\n\0\xff.,;+-eEdD%#"()PIX{}:'),
    *(b"inf", b"nan", b"1e999", b"e-400", b"+300", b"9" * 19, b"9" * 900, b"0" * 30, b"2147483648"),
    *(b"18446744073709551615", b"9223372036854775807", b"symmetric", b"array", b"\xff\xff\xff\x7f"),
]


def rounds(count):
    """Ends the process with a traceback if one round takes too long, even inside C or a regex.
    The input of a round that reads a file is then still in the test's tmp_path."""
    test_count = len(SEEDS) + len(TYPES) + 2 * len(SEPARATORS)
    deadline, done = time.monotonic() + SECONDS / test_count, 0
    try:
        while done < count or time.monotonic() < deadline:
            faulthandler.dump_traceback_later(SECONDS_FOR_ONE_INPUT, exit=True, file=sys.__stderr__)
            yield
            done += 1
    finally:
        faulthandler.cancel_dump_traceback_later()


def mutated(rng, data):
    for _ in range(rng.choice([1, 1, 2, 3, 8])):
        at, start = rng.randint(0, len(data)), rng.randint(0, len(data))
        piece = rng.choice([rng.choice(PIECES)] * 3 + [b"", data[start : start + 12]])
        data = data[:at] + piece + data[at + rng.choice([0, 0, 1, len(piece), 9]) :]
    return data


def read_or_refuse(path, content, wanted=None):
    path.write_bytes(content)
    with contextlib.suppress(InputError):
        read_outline(path)
    with contextlib.suppress(InputError):
        reading = Reading(wanted, narrow=True, numbers_nodes=".named" in path.suffixes)
        tuples = read_stored(path, reading).tuples
        assert len(tuples.rows) == len(tuples.cols) == tuples.count, content
        return tuples


@pytest.mark.slow
@pytest.mark.parametrize("suffix", SEEDS)
def test_a_mutated_file_is_read_or_refused(tmp_path, suffix):
    rng, accepted, refused = random.Random(SEED + suffix), 0, 0
    for _ in rounds(ROUNDS // 5 if suffix.startswith("long") else ROUNDS):
        content, wanted = (
            mutated(rng, rng.choice(SEEDS[suffix])),
            rng.choice([None] * 9 + [*TYPES.values()]),
        )
        if tuples := read_or_refuse(tmp_path / f"m.{suffix}", content, wanted):
            require_in_range(tuples)
            accepted += 1
        else:
            refused += 1
    assert accepted and refused


@pytest.mark.slow
@pytest.mark.parametrize("name", TYPES)
def test_the_c_parser_agrees_with_python_on_each_line(name):
    """On a buffer with no more padding than is promised, so that a sanitizer sees any excess."""
    rng = random.Random(SEED + name)
    value_type = TYPES[name]
    number_count = 2 if value_type.kind == "c" else 1
    for _ in rounds(2 * ROUNDS):
        base, separator = rng.randint(0, 1), rng.choice("  ,;")
        grammar = Grammar((99, 2**40), 8, number_count, value_type, base, separator)
        numbers = rng.choices(
            ["1", "-12", "0.125", "3.1e+2", "-1.2345678901234567e-05"], k=grammar.numbers
        )
        line = mutated(rng, grammar.separator.join(["7", "123456789", *numbers]).encode())
        line = (line.splitlines() or [b""])[0] + b"\n"
        parser = Parser(grammar, len(line))
        parsed = parser.parse(np.frombuffer(line + bytes(PADDING), np.uint8).copy(), len(line))
        try:
            expected = record(grammar, line[:-1].decode("latin-1"), 1)
        except FormatError:
            expected = None
        assert parsed == (expected is not None), line
        if parsed and parser.found.out_of_range >= 0:
            with pytest.raises(FormatError, match=r"'\S+' does not fit"):
                lose_out_of_range(grammar, line[:-1].decode("latin-1"), 1)
        elif parsed:
            rows, cols, values = parser.columns
            got = [*rows.tolist(), *cols.tolist(), *values.view(values.real.dtype).tolist()]
            relative, absolute = (1e-7, 1e-44) if name in ("fp32", "fc32") else (0, 0)
            assert got == pytest.approx(expected, rel=relative, abs=absolute, nan_ok=True), line


@pytest.mark.slow
@pytest.mark.parametrize("separator", SEPARATORS)
def test_the_c_picker_agrees_with_python_on_each_line(separator):
    """On buffers with no more room than is promised, so that a sanitizer sees any excess."""
    rng, picked_lines = random.Random(SEED + separator), 0
    for _ in rounds(ROUNDS):
        last = rng.choice(["2.5", "{}", "{'weight': np.float64(2.5), 'k': 1}"])
        cells = ["7", '"a, ""b"" #c"', '"12"', "word", last]
        table = Table(separator, 5, (*rng.sample([0, 2], 2), 4), dictionary=last != "2.5")
        line = (mutated(rng, separator.join(cells).encode()).splitlines() or [b""])[0] + b"\n"
        picker = Picker(table, len(line))
        length = picker.pick(np.frombuffer(line + b"\0", np.uint8).copy(), len(line))
        assert length <= len(line), line
        got = picker.text[:length].tobytes().decode("latin-1").removesuffix("\n")
        if got[:1] not in ("", "#", "%"):
            found = cells_of(line[:-1].decode("latin-1"), separator, table.dictionary)
            *nodes, weight = (unquoted(found[column]) for column in table.picked)
            assert got.split(" ")[:2] == nodes and not any(found[5:]), line
            assert got.split(" ")[2] in ("1" if weight == "{}" else weight), line
            picked_lines += 1
    assert picked_lines


@pytest.mark.slow
@pytest.mark.parametrize("separator", SEPARATORS)
def test_the_c_numbering_agrees_with_a_dictionary(separator):
    rng, numbering, expected = random.Random(SEED + separator), Numbering(), {}
    table = Table(separator, 2, (0, 1), any_nodes=True)
    for _ in rounds(ROUNDS):
        cells = rng.choices(
            ["7", "07", "123456789012", "ann", "a-name-of-many-bytes", '"a, b"'], k=2
        )
        line = (mutated(rng, separator.join(cells).encode()).splitlines() or [b""])[0] + b"\n"
        body, batches = Body(Input(io.BytesIO(line)), [Grammar()], 1, table, [numbering], TRUE), []
        with suppress(FormatError):
            batches = list(body.batches(1))
        for rows, cols, _ in batches:
            found = cells_of(line[:-1].decode(errors="surrogateescape"), separator)[:2]
            names = [re.sub('^"(.*)"$', r"\1", cell) for cell in found]
            assert [*rows, *cols] == [expected.setdefault(name, len(expected)) for name in names], (
                line
            )
    is_name = numbering.keys >= NAME_BIT
    assert numbering.names == list(compress(expected, is_name))
    assert list(map(str, numbering.keys[~is_name])) == list(compress(expected, ~is_name))
