"""The one way to write memory, and where it lies."""
