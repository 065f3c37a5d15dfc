"""Verifies and times a problem on back ends, and compares the times."""
