"""The command line: parse, call `Workspace`, present."""
