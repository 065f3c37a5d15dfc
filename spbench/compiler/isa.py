"""The instruction-set paths, and the compiler flags of every CPU kernel."""

ISAS = ("portable", "avx2", "avx512")
"""In the order of `spb_isa` in csrc/cpu/kernel.h. The portable path is NEON on aarch64."""

ISA_FLAGS = {
    "portable": (),
    "avx2": ("-mavx2", "-mbmi2"),
    "avx512": (
        *("-mavx512f", "-mavx512bw", "-mavx512dq", "-mavx512vl", "-mbmi2"),
        "-mprefer-vector-width=512",
    ),
}

# No fast-math and no contraction, so that results have the same bits on every path.
C_FLAGS = (
    *("-std=gnu11", "-O3", "-fPIC", "-fvisibility=hidden", "-fopenmp-simd"),
    *("-ffp-contract=off", "-fno-math-errno", "-fno-trapping-math", "-fno-strict-aliasing"),
)
# In users' text too, integers wrap; and a function that nothing declares is a mistake.
USER_FLAGS = ("-fwrapv", "-Werror=implicit-function-declaration")
PLAIN_FLAGS = (
    "-std=gnu11",
    "-O1",
    "-fPIC",
    "-ffp-contract=off",
    "-fno-strict-aliasing",
    *USER_FLAGS,
)
