"""Matrices in memory: generated, taken from SciPy, or sorted and merged."""
