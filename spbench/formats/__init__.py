"""Matrix files, by format, and the generators."""
