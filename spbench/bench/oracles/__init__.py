"""Oracles and error bounds, which say whether a kernel's result is right."""
