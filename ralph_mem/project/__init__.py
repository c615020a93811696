"""One command's view of a project, what must stay private in it, and what has gone stale."""
