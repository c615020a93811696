"""Getting memories back from the archive, the journal and git's history, and purging them from there."""
