"""The kernels of csrc/cpu and csrc/io, as functions on arrays."""
