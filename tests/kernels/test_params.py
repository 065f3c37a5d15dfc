import struct

import numpy as np

from spbench.kernels.compiler.caller import caller
from spbench.kernels.compiler.library import ffi
from spbench.kernels.compiler.params import arrays, int32, int64, layout
from spbench.kernels.compiler.spec import BUILT_IN, NOT_COMPILABLE
from spbench.ops.catalog import builtin_specs, generic_specs


def test_members_go_by_size_then_plain_first_then_name():
    block = layout(int32("base") + arrays("void", "x", "a") + int64("n"))
    names = ["a", "n", "x", "a_capacity", "a_size", "x_capacity", "x_size", "base"]
    assert [member.name for member in block.members] == names
    assert block.offsets == tuple(range(0, 64, 8))
    a, x = np.zeros(3), np.zeros(5)
    packed = block.pack({"a": a, "x": x, "n": 7, "base": 1, "more": 9})
    assert struct.unpack("=7qi4x", packed) == (a.ctypes.data, 7, x.ctypes.data, 3, 3, 5, 5, 1)


def test_specialisations_have_one_size_and_distinct_hashes_and_names():
    specs = builtin_specs() + generic_specs()
    assert {len(spec.encoding) for spec in specs} == {24}
    assert len({spec.hash for spec in specs} - {BUILT_IN, NOT_COMPILABLE}) == len(specs)
    assert len({spec.name for spec in specs}) == len(specs)


def test_a_caller_gives_its_kernel_the_same_block_as_packing_does():
    block, seen = layout(int32("base") + arrays("void", "x", "a", "unused") + int64("n")), []

    @ffi.callback("spb_kernel")
    def kernel(handle, params):
        seen.append(ffi.unpack(params, block.format.size))
        return 7

    given = {"a": np.zeros(3), "x": np.zeros(5), "n": 2**40, "base": 1}
    call = caller(kernel, block, ["x", "n", "no_member"], {"a": given["a"], "base": 1})
    assert call(ffi.NULL, given["x"], given["n"], None) == 7
    assert seen == [block.pack(given)]
