"""The top-level command, and the one place where errors become messages and exit codes."""

import io
import os
import sys
from importlib import import_module

import click

from ralph_mem.cli import output
from ralph_mem.cli.base import Group, printing_option
from ralph_mem.cli.context import open_workspace
from ralph_mem.model.errors import RalphMemError

# By purpose, each command and its module. A module is imported only when one of its commands is used.
SECTIONS = {
    "Every day": {"add": "add", "search": "search", "prime": "prime", "list": "listing", "show": "show"},
    "Set up": {"init": "init", "setup": "wiring", "config": "config", "hook": "wiring", "mcp": "wiring"},
    "Change memories": {"edit": "changing", "delete": "changing", "restore": "changing", "promote": "changing"},
    "Rate and connect them": {
        "vote": "changing",
        "verify": "changing",
        "link": "changing",
        "unlink": "changing",
        "hubs": "listing",
        "task": "tasks",
    },
    "Look after them": {
        "status": "upkeep",
        "doctor": "upkeep",
        "fold": "fold",
        "tidy": "tidy",
        "gc": "upkeep",
        "wipe": "upkeep",
    },
    "Review and exchange": {
        "diff": "diff",
        "log": "log",
        "view": "exchange",
        "import": "importing",
        "export": "exchange",
    },
    "RaiSE": {"pattern": "records", "signal": "records", "velocity": "records", "graph": "graph"},
}
_HIDDEN = {"merge-driver": "wiring"}

_MODULES: dict[str, str] = {}
for _commands in (*SECTIONS.values(), _HIDDEN):
    _MODULES.update(_commands)

_NAME_WIDTH = 8
_SUMMARY_WIDTH = 70
_WIPE_OPTION = click.Option(
    ["--wipe-project-memory"], is_flag=True, help="Archive all project memory first, as `wipe --yes` does."
)


class _App(Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_MODULES)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _MODULES:
            return None
        return _load_command(cmd_name)

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        """The commands come first, and the option that wipes comes last."""
        self.format_commands(ctx, formatter)
        options = [option for option in self.get_params(ctx) if option is not _WIPE_OPTION]
        records = [option.get_help_record(ctx) for option in (*options, _WIPE_OPTION)]
        with formatter.section("Options"):
            formatter.write_dl([record for record in records if record])

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, names in SECTIONS.items():
            rows = [(name.ljust(_NAME_WIDTH), _load_command(name).get_short_help_str(_SUMMARY_WIDTH)) for name in names]
            with formatter.section(title):
                formatter.write_dl(rows)


def _load_command(name: str) -> click.Command:
    module = import_module(f"ralph_mem.cli.{_MODULES[name]}")
    return next(value for value in vars(module).values() if isinstance(value, click.Command) and value.name == name)


def _version(_context: click.Context) -> str:
    from importlib.metadata import version

    return f"ralph-mem {version('ralph-mem')}"


@click.group(
    "ralph-mem",
    cls=_App,
    params=[printing_option(["--version"], _version, "Show the version and exit."), _WIPE_OPTION],
    invoke_without_command=True,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    epilog='ralph-mem add "Run the linter before the tests"\nralph-mem prime "fix the build" --budget 2000',
)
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
    output.prepare_streams()
    arguments = _without_hook_guard(arguments)
    status = _run_command(arguments)
    # A hook always exits 0: to an agent, exit 2 means "erase the user's prompt".
    if status and not _is_hook_call(arguments):
        sys.exit(status)


def _without_hook_guard(arguments: list[str]) -> list[str]:
    """Drop the `; exit 0` that ends a hook's command. cmd.exe knows no semicolon, and passes it on as arguments."""
    if arguments[:1] != ["hook"] or arguments[-2:] != ["exit", "0"] or not arguments[-3].endswith(";"):
        return arguments
    return [*arguments[:-3], arguments[-3].removesuffix(";")]


def _run_command(arguments: list[str]) -> int:
    """Run the command, report any error on stderr, and return the exit status."""
    try:
        status = app.main(arguments, prog_name="ralph-mem", standalone_mode=False)
        sys.stdout.flush()
    except click.ClickException as error:
        message = io.StringIO()
        error.show(message)
        output.notice(message.getvalue().rstrip())
        return error.exit_code
    except click.Abort:
        return _report_failure("Stopped.")
    except BrokenPipeError:
        # Python flushes stdout once more on the way out, and would complain.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except (RalphMemError, OSError) as error:
        return _report_failure(str(error))
    except MemoryError:
        return _report_failure("Out of memory.")
    except Exception as error:
        if os.environ.get("RALPH_MEM_DEBUG"):
            raise
        return _report_failure(f"{error!r}. This is a bug in ralph-mem; RALPH_MEM_DEBUG=1 shows the traceback.")
    return status or 0


def _is_hook_call(arguments: list[str]) -> bool:
    """Whether the command meant is `hook`, even if the arguments are wrong."""
    context = click.Context(app, resilient_parsing=True, ignore_unknown_options=True)
    option_values, words, _order = app.make_parser(context).parse_args(list(arguments))
    name = next((word for word in words if not word.startswith("-")), None)
    if name in _MODULES:
        return name == "hook"
    # An option that lacks its value takes the command's name for it, as in `--color hook claude`.
    return "hook" in option_values.values()


def _report_failure(message: str) -> int:
    output.notice(f"Error: {message}")
    return 1
