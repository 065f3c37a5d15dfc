"""Matrices, value types, operators, monoids and errors."""
