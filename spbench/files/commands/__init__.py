"""One module for each job that a user asks for, such as convert, concat, diff and info."""
