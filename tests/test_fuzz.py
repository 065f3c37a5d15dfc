"""Seeded mutations of small files. CI runs this under the sanitizers too; for a longer run, set
SPBENCH_FUZZ_ROUNDS and SPBENCH_FUZZ_SEED."""

import contextlib
import os
import random

import numpy as np
import pytest
from conftest import ROOT
from test_formats import EDGES, FILES

from spbench.core.errors import InputError
from spbench.core.matrix import require_in_range
from spbench.core.types import TYPES
from spbench.formats.files import read_stored
from spbench.formats.stored import FormatError, Reading
from spbench.formats.text.faults import record
from spbench.native.text import PADDING, Grammar, Parser

ROUNDS = int(os.environ.get("SPBENCH_FUZZ_ROUNDS", 1500))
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
}
PIECES = [
    *(bytes([each]) for each in b'0123456789 \t\r\n\0\xff.,;+-eEdD%#"()PI'),
    *(b"inf", b"nan", b"1e999", b"e-400", b"+300", b"9" * 19, b"9" * 900, b"0" * 30, b"2147483648"),
    *(b"18446744073709551615", b"9223372036854775807", b"symmetric", b"array", b"\xff\xff\xff\x7f"),
]


def mutated(rng, data):
    for _ in range(rng.choice([1, 1, 2, 3, 8])):
        at, start = rng.randint(0, len(data)), rng.randint(0, len(data))
        piece = rng.choice([rng.choice(PIECES)] * 3 + [b"", data[start : start + 12]])
        data = data[:at] + piece + data[at + rng.choice([0, 0, 1, len(piece), 9]) :]
    return data


def read_or_refuse(path, content, wanted=None):
    path.write_bytes(content)
    with contextlib.suppress(InputError):
        tuples = read_stored(path, Reading(wanted, narrow=True)).tuples
        assert len(tuples.rows) == len(tuples.cols) == tuples.count, content
        return tuples


@pytest.mark.parametrize("suffix", SEEDS)
def test_a_mutated_file_is_read_or_refused(tmp_path, suffix):
    rng, accepted = random.Random(SEED + suffix), 0
    for _ in range(ROUNDS):
        content, wanted = (
            mutated(rng, rng.choice(SEEDS[suffix])),
            rng.choice([None] * 9 + [*TYPES.values()]),
        )
        if tuples := read_or_refuse(tmp_path / f"m.{suffix}", content, wanted):
            require_in_range(tuples)
            accepted += 1
    assert 0 < accepted < ROUNDS


@pytest.mark.parametrize("name", TYPES)
def test_the_c_parser_agrees_with_python_on_each_line(name):
    """On a buffer with no more padding than is promised, so that a sanitizer sees any excess."""
    rng, of = random.Random(SEED + name), TYPES[name]
    for _ in range(2 * ROUNDS):
        grammar = Grammar(
            (99, 2**40), 8, 1 + (of.kind == "c"), of, rng.randint(0, 1), rng.choice("  ,;")
        )
        numbers = rng.choices(
            ["1", "-12", "0.125", "3.1e+2", "-1.2345678901234567e-05"], k=grammar.numbers
        )
        line = mutated(rng, grammar.separator.join(["7", "123456789", *numbers]).encode())
        line = (line.splitlines() or [b""])[0] + b"\n"
        parser = Parser(grammar, len(line))
        parsed = parser.parse(np.frombuffer(line + bytes(PADDING), np.uint8).copy(), len(line))
        try:
            due = record(grammar, line[:-1].decode("latin-1"), 1)
        except FormatError:
            due = None
        assert parsed == (due is not None), line
        if parsed:
            rows, cols, values = parser.columns
            got = [*rows.tolist(), *cols.tolist(), *values.view(values.real.dtype).tolist()]
            assert got == (
                pytest.approx(due, 1e-7, 1e-44, True)
                if name[-2:] == "32" and of.kind in "fc"
                else pytest.approx(due, 0, 0, True)
            ), line
