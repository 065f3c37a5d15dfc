"""Matrix Market's banner, and the Fortran formats of Harwell-Boeing."""

import io

import pytest

import spbench
from spbench.core.errors import InputError


def read(text):
    return spbench.read(io.BytesIO(text.encode())).toarray().tolist()


def test_words_may_follow_a_complete_banner():
    text = "%%MatrixMarket matrix coordinate real symmetric {}\n2 2 1\n2 1 3\n"
    assert read(text.format("positive definite")) == [[0, 3], [3, 0]]
    with pytest.raises(InputError, match="line 1: the banner names two symmetries"):
        read(text.format("general"))


@pytest.mark.parametrize("count", [3, 1000])
def test_a_size_line_without_a_banner_is_not_advised_to_be_an_edge(spb, count):
    text = f"% a comment\n{count} 9 {count}\n" + "".join(f"{k + 1} 9 2\n" for k in range(count))
    message = spb("info", "-", input=text, code=2).stderr
    assert "add a banner" in message and "--input-format" not in message
    assert "size line" in spb("info", "-", "--input-format", "el", input=text, code=2).stderr


def harwell_boeing(value_format, values):
    return (
        f"A title\n4 1 1 2\nRUA 1 4 4 0\n(1X,5I1) (2(2I1)) {value_format}\n#12345\n1111\n{values}\n"
    )


@pytest.mark.parametrize(
    ("value_format", "values"),
    [
        ("(2(1P,E7.1))", "1.5E+00-2.0E+0\n3.0E+004.0E+00"),
        ("(1P2(D7.1))", "1.5D+00-2.0D+0\n3.0D+004.0D+00"),
        ("(2X, 2F4.1)", "xx01.5-2.0\nxx00300040"),
        ("(4(F3.1,1X))", "1.5|-2.|3.0|4.0|"),
        ("(2(2(X,F3.1)))", "|1.5|-2.|3.0|4.0"),
        ("(F3.1,F4.1)", "1.5-2.0\n3.004.0"),
        ("(2X,2(F4.1))", "  01.5-2.0\n03.004.0"),  # A later line starts at the last group.
    ],
)
def test_fortran_formats_may_have_groups_and_gaps(value_format, values):
    assert read(harwell_boeing(value_format, values)) == [[1.5, -2, 3, 4]]


@pytest.mark.parametrize("value_format", ["(F3.1,F3.2)", "(4X)", "(F3.1/F3.1)", "(4A3)"])
def test_other_fortran_formats_are_refused(value_format):
    with pytest.raises(InputError, match="line 4: cannot follow the Fortran format"):
        read(harwell_boeing(value_format, "1 2 3 4"))
