"""The way of a matrix through bounded memory: in batches, sorted by way of the disk if need be."""
