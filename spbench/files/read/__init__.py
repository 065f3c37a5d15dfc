"""From a path to a header and batches, through folders, archives and compression."""
