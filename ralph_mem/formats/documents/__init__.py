"""The documents that a team already keeps: decision records, write-ups and rules."""
