"""Getting memories back from the archive, the journal and history, and purging them from there."""
