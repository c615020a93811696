"""The command line. Each command parses, calls `Workspace`, and hands a `Result` to `present`.

`app.SECTIONS` names the module of each command. They share these:

- `base`: the command classes and their decorators
- `options`, `completion`: common options, and the shell's completion of their values
- `context`, `stdin`: the workspace, paths and text that a call refers to
- `results`: `Result`, and `present`, which alone looks at --format
- `tables`, `wording`, `findings`: parts of the text for people
- `output`: the streams, and color
"""
