"""One module for each conversion between layouts. problems/conversion.py has what they share."""
