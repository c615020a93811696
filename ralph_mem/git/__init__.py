"""Questions to git, and the merge driver's registration."""
