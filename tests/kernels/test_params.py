import struct

from spbench.kernels.compiler.families import PRODUCT_MEMBERS
from spbench.kernels.compiler.library import ffi
from spbench.kernels.compiler.params import Span, arrays, int32, int64, layout
from spbench.kernels.compiler.spec import BUILT_IN, NOT_COMPILABLE
from spbench.ops.catalog import builtin_specs, generic_specs


def test_members_go_by_size_then_plain_first_then_name():
    block = layout(int32("base") + arrays("void", "x", "a") + int64("n"))
    names = ["a", "n", "x", "a_capacity", "a_size", "x_capacity", "x_size", "base"]
    assert [member.name for member in block.members] == names
    assert block.offsets == tuple(range(0, 64, 8))
    packed = block.pack({"a": Span(1, 2**40, 3), "x": Span(4, 5, 6), "n": 7, "base": 1, "more": 9})
    assert struct.unpack("=7qi4x", packed) == (1, 7, 4, 3, 2**40, 6, 5, 1)


def test_specialisations_have_one_size_and_distinct_hashes_and_names():
    specs = builtin_specs() + generic_specs()
    assert {len(spec.encoding) for spec in specs} == {24}
    assert len({spec.hash for spec in specs} - {BUILT_IN, NOT_COMPILABLE}) == len(specs)
    assert len({spec.name for spec in specs}) == len(specs)


def test_cffi_has_the_block_of_the_products():
    block, declared = layout(PRODUCT_MEMBERS), ffi.typeof("spb_product")
    offsets = [(name, field.offset) for name, field in declared.fields]
    assert offsets == [
        (member.name, at) for member, at in zip(block.members, block.offsets, strict=True)
    ]
    assert ffi.sizeof(declared) == block.format.size
