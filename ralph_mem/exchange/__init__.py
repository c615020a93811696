"""Taking memory in and giving it out: import, export, diff and the page."""
