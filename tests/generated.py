"""The two files that are written from the code. `make docs` runs this, and a test checks for drift."""

import asyncio
import dataclasses
import inspect
import re
from datetime import date

import click

import ralph_mem
from ralph_mem.cli.app import SECTIONS, app
from ralph_mem.formats.render import memory_json
from ralph_mem.mcp_server import build_server
from ralph_mem.model.memory import Link
from ralph_mem.model.settings import DEFINITIONS, spelled
from ralph_mem.model.votes import Votes
from tests.driving import TOP

SHARED_OPTIONS = ("root", "color")
INTRODUCTION = """# Commands

<!-- Written by `make docs` from the commands' own help. -->

Every command takes `--root DIR` and `--color auto|always|never`, before or after its name. Without `--root`, the
project is `RALPH_WORKSPACE_ROOT`, else the nearest folder upward with `.ralph/` or `.git`, else the working directory.
`ralph-mem --wipe-project-memory [COMMAND]` wipes first, as `wipe --yes` does.

Results go to stdout, and warnings and hints to stderr. Exit 0 is success, 1 failure and 2 wrong usage. An id may be
shortened to any unambiguous prefix or suffix. [Formats](formats.md#json-output) gives the JSON keys.
"""


def leaves(names=None):
    """The commands that do something, each with its full name."""
    context = click.Context(app)
    for name in names or app.list_commands(context):
        command = app.get_command(context, name)
        if isinstance(command, click.Group):
            yield from ((f"{name} {inner}", each) for inner, each in command.commands.items())
        else:
            yield name, command


def own_parameters(command, kind):
    return [each for each in command.params if isinstance(each, kind) and each.name not in SHARED_OPTIONS]


def spelling(parameter):
    choices = "|".join(getattr(parameter.type, "choices", ()))
    if isinstance(parameter, click.Argument):
        name = (choices or parameter.metavar or parameter.name.upper()).removesuffix("...") + "..." * (
            parameter.nargs < 0
        )
        return name if parameter.required else f"[{name}]"
    value = "" if parameter.is_flag else choices or parameter.metavar or parameter.type.name.upper()
    return f"{', '.join(parameter.opts + parameter.secondary_opts)} {value}".strip()


def usage(name, command):
    return " ".join([name, *map(spelling, own_parameters(command, click.Argument))])


def command_reference():
    lines = [INTRODUCTION]
    for title, names in SECTIONS.items():
        lines.append(f"## {title}\n")
        for name, command in leaves(names):
            lines += [f"### `{usage(name, command)}`\n", inspect.cleandoc(command.help) + "\n"]
            lines.append(f"```sh\n{command.epilog}\n```\n")
            if options := own_parameters(command, click.Option):
                lines += [f"- `{spelling(option)}`: {option.help}" for option in options] + [""]
    lines += [
        "## Settings\n",
        "Personal overrides project, which overrides global. A committed file cannot set those marked private.\n",
    ]
    lines += ["| Key | Default | Meaning |", "|---|---|---|"]
    for key, (default, meaning, is_private) in DEFINITIONS.items():
        lines.append(f"| `{key}` | {spelled(default)} | {meaning}{' (private)' * is_private} |")
    return "\n".join(lines) + "\n"


def call_signature(function):
    signature = inspect.signature(function)
    bare = [each.replace(annotation=each.empty) for each in signature.parameters.values() if each.name != "self"]
    return re.sub(r"<[^>]*>", "...", str(signature.replace(parameters=bare, return_annotation=signature.empty)))


def library_surface():
    for name in ralph_mem.__all__:
        exported = getattr(ralph_mem, name)
        if issubclass(exported, Exception):
            yield f"{name}({', '.join(base.__name__ for base in exported.__bases__)})"
        elif issubclass(exported, str):
            yield f"{name}: {' '.join(exported)}"
        else:
            yield f"{name}{call_signature(exported.__init__)}"
            methods = ["new"] if exported is ralph_mem.Memory else [each for each in vars(exported) if each[0] != "_"]
            yield from (
                f"{name}.{each}{call_signature(getattr(exported, each))}"
                for each in methods
                if callable(getattr(exported, each))
            )


def surface():
    lines = [
        "# Programs rely on each line below. Lines may be added; none may be changed or removed.",
        *library_surface(),
    ]
    for name, command in leaves():
        lines.append(f"ralph-mem {usage(name, command)}")
        lines += (f"ralph-mem {name} {spelling(option)}" for option in own_parameters(command, click.Option))
    lines += (f"setting {key}" for key in DEFINITIONS)
    texts = {field.name: "x" for field in dataclasses.fields(ralph_mem.Memory) if field.default is None}
    full = dataclasses.replace(
        ralph_mem.Memory.new("note", "x"),
        **texts | dict.fromkeys(["files", "supersedes", "overrides"], ("x",)) | {"created": date.min},
        votes=Votes(1),
        links=(Link("x"),),
        stale=True,
        details={"x": 1},
    )
    lines.append(f"json memory: {' '.join(memory_json(full, 1.0))}")
    for tool in asyncio.run(build_server(TOP).list_tools()):
        lines.append(f"mcp {tool.name}({', '.join(tool.input_schema['properties'])})")
    return "\n".join(lines) + "\n"


FILES = {"docs/commands.md": command_reference, "tests/surface.txt": surface}

if __name__ == "__main__":
    for path, content in FILES.items():
        (TOP / path).write_text(content(), encoding="utf-8")
