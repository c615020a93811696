"""The command line. Each command parses its arguments, calls `Workspace`, and hands the result to `output.show`.

`app.SECTIONS` names the file of each section of the help. To add a command, write it there and list it in `SECTIONS`.
"""
