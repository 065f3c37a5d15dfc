"""The benchmark: it makes problems of matrices, and verifies and times back ends on them."""
