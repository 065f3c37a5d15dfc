"""How an operation is declared, and what a benchmark needs to know of one run of it."""
