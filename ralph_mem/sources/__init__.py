"""What is only read: documents, other worktrees and other projects."""
