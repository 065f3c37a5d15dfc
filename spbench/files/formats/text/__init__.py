"""For the text formats: records of numbers, read and written in chunks on several threads."""
