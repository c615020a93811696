"""Showing memory to people: diff, log and the page."""
