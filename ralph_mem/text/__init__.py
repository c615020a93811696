"""Tools for plain text: words, similarity, dates and Markdown."""
