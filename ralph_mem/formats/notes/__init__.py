"""Snippets, notes and nodes: one Markdown file each."""
