"""Long runs of plain lines, which a CPU with AVX2 or AVX-512 parses several at a time."""

import io
import random
from fractions import Fraction

import numpy as np
import pytest

from spbench.core.types import TYPES
from spbench.files.formats.options import Reading
from spbench.files.formats.text import chunks
from spbench.files.read.opening import open_stored, read_stored
from spbench.kernels.cpu.text import PADDING, Grammar, Parser

SIZE = 99_999_990
GRAMMARS = {
    "pattern": Grammar((SIZE, SIZE), numbers=0),
    "integer": Grammar((SIZE, SIZE), type=TYPES["int64"]),
    "unsigned": Grammar((SIZE, SIZE), type=TYPES["uint64"], separator=","),
    "real": Grammar((SIZE, SIZE)),
}


def parsed(grammar, text):
    parser = Parser(grammar, len(text))
    parser.parse(text + bytes(PADDING), len(text))
    return parser


def digits(rng, most):
    return "".join(rng.choices("0123456789", k=rng.randint(1, most)))


def near_a_tie(rng):
    """Nineteen digits, or fewer, that lie at or next to the middle between two doubles."""
    double = rng.uniform(1, 2) * 2.0 ** rng.choice([rng.randint(-900, 900), rng.randint(50, 62)])
    middle = (Fraction(double) + Fraction(np.nextafter(double, np.inf))) / 2
    power = int(np.floor(np.log10(double)))
    text = str(int(middle / Fraction(10) ** (power - 18)) + rng.randint(0, 1))
    return f"{text[0]}.{text[1:]}e{power}"


REALS = {
    "shortest": lambda rng: repr(rng.gauss(0, 1) * 10.0 ** rng.randint(-30, 30)),
    "extreme": lambda rng: f"{rng.random():.16f}E{rng.randint(-330, 308):+}",
    "fixed": lambda rng: f"{rng.choice(['', '-'])}{digits(rng, 7)}.{digits(rng, 13)}",
    "small": lambda rng: f"0.{'0' * rng.randint(0, 6)}{digits(rng, 20)}",
    "whole": lambda rng: rng.choice(["", "-"]) + digits(rng, 8) + rng.choice(["", ".", "e1"]),
    "ties": near_a_tie,
}


@pytest.mark.slow
@pytest.mark.parametrize("kind", REALS)
def test_reals_are_rounded_as_python_rounds_them(kind, isa):
    rng = random.Random(kind)
    numbers = [REALS[kind](rng) for _ in range(20_000)]
    # Easy lines follow each few, so that a hard number does not keep the next from the wide parser.
    spaced = [item for k in range(2_000) for item in (numbers[k], *["1.5"] * 301)]
    for items in (numbers, spaced):
        text = "".join(f"1 2 {item}\n" for item in items).encode()
        values = parsed(GRAMMARS["real"], text).columns[2]
        assert values.tobytes() == np.array([float(item) for item in items]).tobytes()


def plain_line(rng, name):
    items = [str(rng.randint(1, min(10 ** rng.randint(1, 8), SIZE))) for _ in range(2)]
    if name == "real":
        items.append(REALS[rng.choice(["shortest", "whole"])](rng))
    elif name != "pattern":
        items.append(rng.choice(["", "-"] if name == "integer" else [""]) + digits(rng, 7))
    return rng.choice([GRAMMARS[name].separator, "\t"]).join(items).encode() + b"\n"


def damaged(rng, line):
    at = rng.randrange(len(line))
    pieces = [bytes([byte]) for byte in b"0123456789 \t\n\r.,+-eEd%/:\0\xb0"]
    piece = rng.choice([*pieces, b"", b"99999999", b" " * 70, b"e-", b"0" * 20])
    return line[:at] + piece + line[at + rng.randint(0, 2) :] + b"\n" * rng.randint(0, 1)


@pytest.mark.slow
@pytest.mark.parametrize("name", GRAMMARS)
def test_a_damaged_line_among_plain_ones_is_read_as_it_is_alone(name, isa):
    rng, grammar = random.Random(name), GRAMMARS[name]
    before = [plain_line(rng, name) for _ in range(100)]
    after = b"".join(plain_line(rng, name) for _ in range(60))
    for _ in range(3_000):
        head = b"".join(before[: rng.randint(80, 100)])
        line = damaged(rng, plain_line(rng, name)).rstrip(b"\n") + b"\n"
        among, alone = parsed(grammar, head + line + after), parsed(grammar, line)
        if alone.found.fault >= 0:
            assert among.found.fault == len(head) + alone.found.fault, line
            continue
        first = head.count(b"\n")
        assert among.found.fault < 0, line
        assert among.found.count == first + alone.found.count + 60, line
        assert among.found.lines == first + alone.found.lines + 60, line
        assert among.found.unusual == alone.found.unusual, line
        for got, expected in zip(among.columns, alone.columns, strict=True):
            assert got[first:-60].tobytes() == expected.tobytes(), line


@pytest.mark.parametrize("comment_bytes", [0, 9_000, 50_000])
def test_a_file_read_by_offsets_equals_the_stream(tmp_path, monkeypatch, comment_bytes):
    """A long comment leaves a chunk's tail without a line end."""
    monkeypatch.setattr(chunks, "CHUNK_BYTES", 10_000)
    rng = random.Random(0)
    lines = [plain_line(rng, "integer") for _ in range(20_000)]
    lines.insert(15_000, b"%" + b"x" * comment_bytes + b"\n")
    header = f"%%MatrixMarket matrix coordinate integer general\n{SIZE} {SIZE} 20000\n"
    content = header.encode() + b"".join(lines)
    (tmp_path / "a.mtx").write_bytes(content)
    expected = np.loadtxt(lines, np.int64, comments="%").T
    for source in (tmp_path / "a.mtx", io.BytesIO(content)):
        tuples = read_stored(source).tuples
        assert np.array_equal([tuples.rows + 1, tuples.cols + 1, tuples.values], expected)


def test_a_file_that_shrinks_while_it_is_read_is_refused(tmp_path):
    path = tmp_path / "a.mtx"
    path.write_text(
        "%%MatrixMarket matrix coordinate pattern general\n1 1 90000\n" + "1 1\n" * 90_000
    )
    with open_stored(path, Reading()) as stored, pytest.raises(ValueError, match="became shorter"):
        path.write_bytes(bytes(50))
        list(stored.batches)


def test_many_threads_fill_arrays_whose_pages_are_mapped_ahead(tmp_path):
    count, path = 2_000_000, tmp_path / "a.mtx"
    header = f"%%MatrixMarket matrix coordinate integer general\n9 9 {count}\n"
    path.write_text(header + "".join(f"1 2 {k}\n" for k in range(count)))
    values = read_stored(path, Reading(threads=16)).tuples.values
    assert np.array_equal(values, np.arange(count))
