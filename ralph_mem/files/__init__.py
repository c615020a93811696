"""Safe I/O: reading, locking and replacing files, and opening caches."""
