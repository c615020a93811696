"""Taking memory in from other tools, and exporting it."""
