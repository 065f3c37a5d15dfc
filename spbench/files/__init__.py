"""Reading and writing files: matrices, in the formats of `formats`, and definitions."""
