"""Git: finding checkouts, seeing other worktrees, merging and comparing."""
