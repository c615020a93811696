"""Tools for plain text: words, likeness, dates and Markdown."""
