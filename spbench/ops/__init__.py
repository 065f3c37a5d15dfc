"""The operations: each one's inputs, bytes moved and oracle."""
