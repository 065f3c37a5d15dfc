"""From a header and batches to a file, so that no failure harms what was there."""
