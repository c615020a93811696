"""Whether a memory is still true of the code."""
