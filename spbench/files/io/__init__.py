"""Bytes: streams, compression, downloads and child processes. It knows nothing of matrices."""
