"""The C kernels as plain functions on arrays."""
