"""One module for each format of matrix file. files/registry.py lists them."""
