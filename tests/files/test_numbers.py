"""The C parser and writer of numbers, against Python's own conversions."""

import io
import locale
from decimal import Decimal, getcontext
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from spbench.core.types import TYPES, type_of
from spbench.files.formats.text.writing import write_records
from spbench.kernels.cpu.text import PADDING, Grammar, Parser


def parse(items, name="fp64"):
    text = "".join(f"{item}\n" for item in items).encode()
    parser = Parser(Grammar(type=TYPES[name]), len(text))
    return parser.columns[0] if parser.parse(text + bytes(PADDING), len(text)) else None


def written(values):
    write_records(text := io.BytesIO(), Grammar(type=type_of(values.dtype)), [[values]], None)
    return text.getvalue().decode().split()


def floats(dtype, count):
    """Random bits, ordinary numbers, and each power of two and of ten with its neighbours."""
    rng, info = np.random.default_rng(0), np.finfo(dtype)
    with np.errstate(all="ignore"):
        edges = np.concatenate(
            [2.0 ** np.arange(-1074, 1024), 10.0 ** np.arange(-323, 309)]
        ).astype(dtype)
        plain = rng.standard_normal(count) * 10.0 ** rng.integers(-7, 19, count)
        values = np.concatenate(
            [
                np.frombuffer(rng.bytes(count * info.bits // 8), dtype),
                *(
                    numbers.astype(dtype)
                    for numbers in (plain, plain.round(2), rng.integers(999, size=99))
                ),
                *(edges, np.nextafter(edges, dtype(0)), np.nextafter(edges, dtype(np.inf))),
                np.array([0, -0.0, info.max, info.tiny], dtype),
            ]
        )
    return values[np.isfinite(values)]


def test_doubles_are_written_as_python_writes_them():
    values = floats(np.float64, 100_000)
    assert written(values) == [repr(value).removesuffix(".0") for value in values.tolist()]
    assert written(np.array([np.inf, -np.inf, np.nan, -np.nan])) == ["inf", "-inf", "nan", "nan"]


def test_floats_are_written_in_the_fewest_digits():
    values = floats(np.float32, 50_000)
    assert list(map(Decimal, written(values))) == [Decimal(str(value)) for value in values]
    assert parse(written(values), "fp32").tobytes() == values.tobytes()


@pytest.mark.slow
@pytest.mark.parametrize("form", ["{!r}", "{:.6e}", "{:.15g}", "{:.18e}", "{:.25e}", "{:.12f}"])
def test_doubles_are_rounded_correctly(form):
    items = list(map(form.format, floats(np.float64, 30_000).tolist()))
    assert parse(items).tobytes() == np.array(list(map(float, items))).tobytes()


@pytest.mark.parametrize("name", ["fp32", "fp64"])
def test_a_number_halfway_goes_to_even_and_its_neighbours_do_not(name):
    getcontext().prec = 2000
    dtype = TYPES[name].dtype.type
    low = np.abs(floats(dtype, 500))
    low = low[low < np.finfo(dtype).max]
    high = np.nextafter(low, dtype(np.inf))
    halves = [
        (Decimal(a) + Decimal(b)) / 2 for a, b in zip(low.tolist(), high.tolist(), strict=True)
    ]
    even = np.where(low.view(f"u{low.itemsize}") % 2, high, low)
    assert (parse(halves, name) == even).all()
    for nudge in (Decimal("1e-18"), Decimal("1e-900")):
        assert (parse([half * (1 + nudge) for half in halves], name) == high).all()
        assert (parse([half * (1 - nudge) for half in halves], name) == low).all()


@given(digits=st.integers(0, 10**21), exponent=st.integers(-360, 320) | st.integers(-25, 25))
def test_any_digits_and_exponent(digits, exponent):
    expected = float(f"{digits}e{exponent}")
    spellings = f"{digits}e{exponent}", f"+{digits}.0D{exponent:+}", f"000{digits}.{exponent:+04}"
    assert parse(spellings).tolist() == [expected] * 3


@pytest.mark.parametrize("name", [name for name in TYPES if TYPES[name].kind in "iu"])
def test_integers_are_exact_to_their_limits(name):
    low, high = TYPES[name].limits
    numbers = [
        low,
        high,
        0,
        *(n for k in range(20) for n in (10**k, 10**k - 1, -(10**k)) if low <= n <= high),
    ]
    assert written(np.array(numbers, name)) == list(map(str, numbers))
    for form in ("{}", "{}.000", "{}00e-2", "{:+030}"):
        assert parse(map(form.format, numbers), name).tolist() == numbers
    for item in (
        low - 1,
        high + 1,
        2**64 + 1,
        "1.5",
        "1e-1",
        "1e30",
        "inf",
        "1e99999999999999999999",
    ):
        assert parse([item], name) is None


@pytest.mark.parametrize(
    "item", ["-", ".", "1e", "1e+", "1.5.2", "0x10", "1-2", "--1", "nanx", "1f"]
)
def test_what_is_not_a_number_is_refused(item):
    assert parse([item]) is None


def test_the_locale_does_not_matter():
    before = locale.setlocale(locale.LC_NUMERIC)
    try:
        locale.setlocale(locale.LC_NUMERIC, "de_DE.UTF-8")
    except locale.Error:
        pytest.skip("no locale with a decimal comma is installed")
    try:
        assert parse(["2.5", "4.9406564584124654e-324"]).tolist() == [
            2.5,
            float(Fraction(1, 2**1074)),
        ]
        assert written(np.array([2.5])) == ["2.5"]
    finally:
        locale.setlocale(locale.LC_NUMERIC, before)
