"""The SQLite cache of the memory files, which is checked against them before every answer."""
