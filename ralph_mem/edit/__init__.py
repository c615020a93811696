"""The commands that change memories."""
