"""memories.md: Ralph's entries, and those written by hand."""
