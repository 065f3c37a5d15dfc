"""The runner, its statistics and the machine's description."""
