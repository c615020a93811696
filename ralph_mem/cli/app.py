"""The top-level command, and the one place where errors become messages and exit codes."""

import io
import os
import sys
from importlib import import_module

import click

from ralph_mem.cli import output
from ralph_mem.cli.base import Group, workspace
from ralph_mem.errors import RalphMemError

# By purpose, each command and its module. A module is imported only when one of its commands is used.
SECTIONS = {
    "Keep memories": {
        **dict.fromkeys(["init", "add"], "adding"),
        **dict.fromkeys(["list", "show"], "reading"),
        **dict.fromkeys(["edit", "delete", "restore", "promote"], "changing"),
    },
    "Recall them": dict.fromkeys(["search", "prime"], "recall"),
    "Rate and connect them": {
        **dict.fromkeys(["vote", "link", "unlink"], "changing"),
        "hubs": "reading",
        "task": "tasks",
    },
    "Look after them": dict.fromkeys(["status", "doctor", "tidy", "gc", "wipe"], "upkeep"),
    "Review and exchange": dict.fromkeys(["diff", "view", "import", "export"], "exchange"),
    "RaiSE": {**dict.fromkeys(["pattern", "signal", "velocity"], "records"), "graph": "graph"},
    "Set up": dict.fromkeys(["setup", "config", "hook", "mcp"], "wiring"),
}
_MODULES = {name: module for commands in SECTIONS.values() for name, module in commands.items()}
_MODULES["merge-driver"] = "wiring"


class _App(Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_MODULES)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _MODULES:
            return None
        module = import_module(f"ralph_mem.cli.{_MODULES[cmd_name]}")
        return next(each for each in vars(module).values() if isinstance(each, click.Command) and each.name == cmd_name)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, names in SECTIONS.items():
            commands = filter(None, (self.get_command(ctx, name) for name in names))
            with formatter.section(title):
                formatter.write_dl([(f"{each.name:8}", each.get_short_help_str(70)) for each in commands])


@click.group(
    "ralph-mem",
    cls=_App,
    invoke_without_command=True,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    epilog='ralph-mem add "Run the linter before the tests"\nralph-mem prime "fix the build" --budget 2000',
)
@click.option("--wipe-project-memory", is_flag=True, help="Archive all project memory first, as `wipe --yes` does.")
@click.version_option(package_name="ralph-mem", message="%(package)s %(version)s")
@click.pass_context
def app(context: click.Context, wipe_project_memory: bool) -> None:
    """Memory for coding agents, kept in plain files in the repository."""
    if wipe_project_memory:
        context.meta["wipe"] = True
        if context.invoked_subcommand is None:
            workspace()
    elif context.invoked_subcommand is None:
        click.echo(context.get_help())


def run(arguments: list[str]) -> None:
    output.prepare_streams()
    try:
        status = app.main(arguments, prog_name="ralph-mem", standalone_mode=False)
        sys.stdout.flush()
    except click.ClickException as error:
        error.show(message := io.StringIO())
        output.notice(message.getvalue().rstrip())
        status = error.exit_code
    except click.Abort:
        status = _failure("Stopped.")
    except BrokenPipeError:
        # Python flushes stdout once more on the way out, and would complain.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        status = 1
    except (RalphMemError, OSError) as error:
        status = _failure(str(error))
    except MemoryError:
        status = _failure("Out of memory.")
    except Exception as error:
        if os.environ.get("RALPH_MEM_DEBUG"):
            raise
        status = _failure(f"{error!r}. This is a bug in ralph-mem; RALPH_MEM_DEBUG=1 shows the traceback.")
    # A hook always exits 0: to an agent, exit 2 means "erase the user's prompt".
    if status and not _is_hook_call(arguments):
        sys.exit(status)


def _is_hook_call(arguments: list[str]) -> bool:
    """Whether the command meant is `hook`, even if the arguments are wrong."""
    context = click.Context(app, resilient_parsing=True, ignore_unknown_options=True)
    option_values, words, _order = app.make_parser(context).parse_args(list(arguments))
    name = next((word for word in words if not word.startswith("-")), None)
    if name in _MODULES:
        return name == "hook"
    # An option that lacks its value takes the command's name for it, as in `--color hook claude`.
    return "hook" in option_values.values()


def _failure(message: str) -> int:
    output.notice(f"Error: {message}")
    return 1
