"""The SQLite cache of the memory files, which is checked against its sources before every answer."""
