"""Generates the library's sources from the operations' signatures. It is part of the build."""
