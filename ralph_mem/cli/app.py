"""The top-level command, the table of all commands, and the one place where errors become messages and exit codes."""

import io
import os
import sys
from importlib import import_module

import click

from ralph_mem.cli import output, streams
from ralph_mem.cli.context import open_workspace
from ralph_mem.cli.options import Command, Group
from ralph_mem.model.errors import RalphMemError

#: Each section of the help, with its module and its commands. A module is imported only when it is needed.
SECTIONS = [
    ("Every day", "everyday", ["add", "search", "prime", "list", "show"]),
    ("Set up", "setup", ["init", "setup", "config", "hook", "mcp"]),
    ("Change memories", "change", ["edit", "delete", "restore", "promote"]),
    ("Rate and connect them", "connect", ["vote", "verify", "link", "unlink", "hubs", "task"]),
    ("Look after them", "upkeep", ["status", "doctor", "fold", "tidy", "gc", "wipe"]),
    ("Review and exchange", "review", ["diff", "log", "view", "import", "export"]),
    ("RaiSE", "rai", ["pattern", "signal", "velocity", "graph"]),
]
# Only git runs the merge driver, so the help leaves it out.
_MODULES = {name: module for _, module, names in SECTIONS for name in names} | {"merge-driver": "setup"}

_NAME_WIDTH = 8
_SUMMARY_WIDTH = 70


class _App(Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_MODULES)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return _load_command(cmd_name) if cmd_name in _MODULES else None

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        """The commands come first, by section, and the option that wipes comes last."""
        for title, _, names in SECTIONS:
            rows = [(name.ljust(_NAME_WIDTH), _load_command(name).get_short_help_str(_SUMMARY_WIDTH)) for name in names]
            with formatter.section(title):
                formatter.write_dl(rows)
        options = sorted(self.get_params(ctx), key=lambda option: option.name == "wipe_project_memory")
        with formatter.section("Options"):
            formatter.write_dl([record for option in options if (record := option.get_help_record(ctx))])


def _load_command(name: str) -> click.Command:
    module = import_module(f"ralph_mem.cli.{_MODULES[name]}")
    return next(value for value in vars(module).values() if isinstance(value, Command) and value.name == name)


@click.group(
    "ralph-mem",
    cls=_App,
    invoke_without_command=True,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    epilog="ralph-mem add 'Run the linter before the tests'\nralph-mem prime 'fix the build' --budget 2000",
)
@click.version_option(package_name="ralph-mem", message="%(prog)s %(version)s", help="Show the version and exit.")
@click.option("--wipe-project-memory", is_flag=True, help="Archive all project memory first, as `wipe --yes` does.")
@click.pass_context
def app(context: click.Context, wipe_project_memory: bool) -> None:
    """Memory for coding agents, kept in plain files in the repository."""
    if wipe_project_memory:
        context.meta["wipe"] = True
        if context.invoked_subcommand is None:
            open_workspace()
    elif context.invoked_subcommand is None:
        click.echo(context.get_help())


def run(arguments: list[str]) -> None:
    streams.prepare()
    if arguments[:1] == ["hook"] and arguments[-2:] == ["exit", "0"]:
        # A hook's command ends in `; exit 0`. cmd.exe knows no semicolon, and passes that on as arguments.
        arguments = [*arguments[:-3], arguments[-3].removesuffix(";")]
    status = _run_command(arguments)
    # A hook always exits 0: to an agent, exit 2 means "erase the user's prompt".
    if status and not _is_hook_call(arguments):
        sys.exit(status)


def _run_command(arguments: list[str]) -> int:
    """Run the command, report any error on stderr, and return the exit status."""
    try:
        if sys.getfilesystemencoding() == "ascii" and not all(map(str.isascii, arguments)):
            raise click.ClickException("Python is set to read arguments as ASCII. Set PYTHONUTF8=1.")
        status = app.main(arguments, prog_name="ralph-mem", standalone_mode=False)
        sys.stdout.flush()
        return status or 0
    except click.ClickException as error:
        message = io.StringIO()
        error.show(message)
        output.notice(message.getvalue().rstrip())
        return error.exit_code
    except BrokenPipeError:
        # Python flushes stdout once more on the way out, and would complain.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except click.Abort:
        output.notice("Error: Stopped.")
    except (RalphMemError, OSError) as error:
        output.notice(f"Error: {error}")
    except MemoryError:
        output.notice("Error: Out of memory.")
    except Exception as error:
        if os.environ.get("RALPH_MEM_DEBUG"):
            raise
        output.notice(f"Error: {error!r}. This is a bug in ralph-mem; RALPH_MEM_DEBUG=1 shows the traceback.")
    return 1


def _is_hook_call(arguments: list[str]) -> bool:
    """Whether the command meant is `hook`, even if the arguments are wrong."""
    context = click.Context(app, resilient_parsing=True, ignore_unknown_options=True)
    option_values, words, _order = app.make_parser(context).parse_args(list(arguments))
    name = next((word for word in words if not word.startswith("-")), None)
    if name in _MODULES:
        return name == "hook"
    # An option that lacks its value takes the command's name for it, as in `--color hook claude`.
    return "hook" in option_values.values()
