"""What a conversion can change between reading and writing. Each maps batches to batches."""
