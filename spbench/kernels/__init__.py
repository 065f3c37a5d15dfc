"""From a problem to a callable kernel: encode, look up, call."""
