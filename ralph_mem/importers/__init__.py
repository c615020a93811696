"""Importing other tools' memory, and exporting our own."""
