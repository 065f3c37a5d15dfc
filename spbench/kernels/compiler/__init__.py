"""From the description of a kernel to code that can be called: prebuilt, cached or compiled."""
