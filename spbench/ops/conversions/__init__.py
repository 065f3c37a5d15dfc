"""One module for each conversion between layouts. ops/conversion.py has what they share."""
