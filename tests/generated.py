"""The files that are written from the code. `make docs` runs this, and a test checks for drift."""

import asyncio
import dataclasses
import inspect
import re
from datetime import date

import click

import ralph_mem
from ralph_mem.cli.app import SECTIONS, app
from ralph_mem.formats.render import memory_json
from ralph_mem.mcp.server import build_server
from ralph_mem.model.memory import Link, Votes
from ralph_mem.model.settings import DEFINITIONS, spelled
from tests import generated_plugin
from tests.driving import TOP

SHARED_OPTIONS = ("root", "color")
INTRODUCTION = """# Commands

<!-- Written by `make docs` from the commands' own help. -->

Every command takes `--root DIR` and `--color auto|always|never`, before or after its name. Without `--root`, the
project is `RALPH_WORKSPACE_ROOT`, else the nearest folder upward with `.ralph/` or `.git`, else the working directory.
`ralph-mem --wipe-project-memory [COMMAND]` wipes first, as `wipe --yes` does.

Results go to stdout, and warnings and hints to stderr. Exit 0 is success, 1 failure and 2 wrong usage. An id may be
shortened to any unambiguous prefix or suffix. [Formats](formats.md#json-output) gives the JSON keys.

Text may start with a dash, as in `ralph-mem add '--jobs=4 is faster'`. An argument that holds white space is text,
unless the part before its `=` is one of the command's options, as in `'--title=Two words'`.
Everything after `--` is text. An option that takes one value refuses a second, different one.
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


def value_name(parameter, default):
    choices = getattr(parameter.type, "choices", ())
    return "|".join(choices) or parameter.metavar or default.upper()


def argument_spelling(argument):
    name = value_name(argument, argument.name).removesuffix("...")
    if argument.nargs < 0:
        name += "..."
    if argument.required:
        return name
    return f"[{name}]"


def option_spelling(option):
    names = ", ".join(option.opts + option.secondary_opts)
    if option.is_flag:
        return names
    return f"{names} {value_name(option, option.type.name)}"


def usage(name, command):
    return " ".join([name, *map(argument_spelling, own_parameters(command, click.Argument))])


def command_reference():
    lines = [INTRODUCTION]
    for title, _, names in SECTIONS:
        lines.append(f"## {title}\n")
        for name, command in leaves(names):
            lines += command_section(name, command)
    lines += settings_section()
    return "\n".join(lines) + "\n"


def command_section(name, command):
    lines = [
        f"### `{usage(name, command)}`\n",
        inspect.cleandoc(command.help) + "\n",
        f"```sh\n{command.epilog}\n```\n",
    ]
    options = own_parameters(command, click.Option)
    if options:
        lines += [f"- `{option_spelling(option)}`: {option.help}" for option in options]
        lines.append("")
    return lines


def settings_section():
    lines = [
        "## Settings\n",
        "Personal overrides project, which overrides global. A committed file cannot set those marked private.\n",
        "| Key | Default | Meaning |",
        "|---|---|---|",
    ]
    for key, definition in DEFINITIONS.items():
        meaning = definition.meaning
        if definition.is_private:
            meaning += " (private)"
        lines.append(f"| `{key}` | {spelled(definition.default)} | {meaning} |")
    return lines


def call_signature(function):
    """The parameters, without `self` and annotations. A default that prints with its address becomes dots."""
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
            if exported is not ralph_mem.Memory:
                yield f"{name}{call_signature(exported.__init__)}"
            for method in public_methods(exported):
                yield f"{name}.{method}{call_signature(getattr(exported, method))}"


def in_manual(names):
    manual = (TOP / "docs/library.md").read_text(encoding="utf-8")
    return [name for name in names if re.search(rf"[`.]{name}[`(]", manual)]


def public_methods(exported):
    return in_manual(name for name in vars(exported) if callable(getattr(exported, name)))


def command_surface():
    for name, command in leaves([name for _, _, names in SECTIONS for name in names]):
        yield f"ralph-mem {usage(name, command)}"
        for option in own_parameters(command, click.Option):
            yield f"ralph-mem {name} {option_spelling(option)}"


def full_memory():
    """A memory with every field filled, so that its JSON has every key."""
    fields = {field.name: "x" for field in dataclasses.fields(ralph_mem.Memory) if field.default is None}
    fields.update(
        files=("x",),
        supersedes=("x",),
        overrides=("x",),
        created=date.min,
        votes=Votes(1),
        links=(Link("x"),),
        stale=True,
        superseded_by=("newer",),
        doubts=("voted down",),
        moved=(("old", "new"),),
        excerpt=True,
        disagrees_with=("x",),
        details={"x": 1},
    )
    return dataclasses.replace(ralph_mem.Memory.new("note", "x"), **fields)


def mcp_surface():
    for tool in asyncio.run(build_server(TOP).list_tools()):
        yield f"mcp {tool.name}({', '.join(tool.input_schema['properties'])})"


def surface():
    lines = [
        "# What the manual shows. A line that changes or goes needs an upgrade step in CHANGELOG.md.",
        *library_surface(),
        f"Memory: {' '.join(in_manual(field.name for field in dataclasses.fields(ralph_mem.Memory)))}",
        *command_surface(),
        *(f"setting {key}" for key in DEFINITIONS),
        f"json memory: {' '.join(memory_json(full_memory(), 1.0))}",
        *mcp_surface(),
    ]
    return "\n".join(lines) + "\n"


FILES = {"docs/commands.md": command_reference, "tests/surface.txt": surface, **generated_plugin.FILES}

if __name__ == "__main__":
    for path, content in FILES.items():
        (TOP / path).parent.mkdir(parents=True, exist_ok=True)
        (TOP / path).write_text(content(), encoding="utf-8")
