"""What the public functions do: check the arguments, call a kernel, and wrap its result."""
