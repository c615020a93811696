"""Three-way merges of memory files, by id and field by field. No I/O."""
