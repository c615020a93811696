"""RaiSE's pattern and signal commands, and velocity."""

from typing import Any

import click

from ralph_mem.cli import base, output
from ralph_mem.cli.changing import report_promotion, report_votes
from ralph_mem.formats import render

_SUBTYPES = click.Choice(["process", "technical", "architecture", "codebase", "approach", "risk"], case_sensitive=False)
_SIZE = click.Choice(["XS", "S", "M", "L", "XL"], case_sensitive=False)
_MINUTES = click.IntRange(1, 10**9)
_STEADY = 0.1

_memory_dir_option = click.option(
    "-m", "--memory-dir", type=click.Path(file_okay=False), help="The folder of the project's patterns.jsonl."
)
_session_option = click.option("--session", envvar="RAI_SESSION_ID", help="The RaiSE session that it belongs to.")
_private_scope_option = base.scope_option("Where to store it; personal by default.")

pattern = base.group("pattern", "Add and rate RaiSE patterns.", 'pattern add "Commit after each task" -c git')
signal = base.group("signal", "Record calibrations and work sessions.", "signal emit-calibration S3.5 -s M -a 45 -e 60")


@base.subcommand(
    pattern, "add", 'pattern add "Use fixtures for database setup" -t technical -c "pytest,testing" --from S3.5'
)
@click.argument("text")
@click.option("-t", "--type", "subtype", type=_SUBTYPES, default="process", help="Default: process.")
@base.names_option("-c", "--context", "--tags", "tags", help="Tags.")
@click.option("-f", "--from", "source", help="The story that it was learned from.")
@click.option("--foundational", is_flag=True, help="Pin it, so that it never decays.")
@click.option("--overrides", metavar="ID", shell_complete=base.complete_id, help="Hide this memory of a lower scope.")
@base.scope_option("Where to store it; project by default.", "-s")
@_memory_dir_option
@base.secret_option
@base.memory_formats
def add(text: str, memory_dir: str | None, format: str, **options: Any) -> None:
    """Store a pattern in patterns.jsonl. With - for TEXT, read it from stdin."""
    memory = base.workspace(memory_dir).pattern_add(base.text_or_stdin(text), **options)
    output.result(memory, format, f"Pattern stored: {memory.id}")


@base.subcommand(pattern, "reinforce", "pattern reinforce PAT-E-183 --vote 1 --from RAISE-170")
@base.id_argument()
@click.option(
    "-v",
    "--vote",
    "value",
    type=click.IntRange(-1, 1),
    required=True,
    help="1 applied, 0 not relevant, -1 contradicted.",
)
@click.option("-f", "--from", "source", help="The story that votes. It replaces an earlier vote from the same.")
@base.scope_option(name="-s")
@_memory_dir_option
@base.memory_formats
def reinforce(id: str, memory_dir: str | None, format: str, **options: Any) -> None:
    """Vote on a pattern, or on any other memory."""
    report_votes(base.workspace(memory_dir).vote(id, **options), format)


@base.subcommand(pattern, "promote", "pattern promote PAT-E-183")
@base.id_argument()
@_memory_dir_option
@base.memory_formats
def promote(id: str, memory_dir: str | None, format: str) -> None:
    """Move a personal pattern to the project."""
    report_promotion(base.workspace(memory_dir).promote(id, scope="personal"), format)


@base.subcommand(signal, "emit-calibration", 'signal emit-calibration S3.5 --name "Auth Module" -s M -a 45 -e 60')
@click.argument("story")
@click.option("--name", help="The story's name.")
@click.option("-s", "--size", type=_SIZE, default="S", help="Default: S.")
@click.option("-a", "--actual", type=_MINUTES, required=True, metavar="MINUTES", help="The time that it took.")
@click.option("-e", "--estimated", type=_MINUTES, metavar="MINUTES", help="The time that it was thought to need.")
@click.option("--sp", "points", type=click.IntRange(0, 10**9), metavar="N", help="Story points.")
@click.option("--kata/--no-kata", default=True, help="Whether the kata cycle was followed.")
@click.option("-n", "--notes", help="Anything else.")
@_session_option
@_private_scope_option
@base.memory_formats
def emit_calibration(format: str, **options: Any) -> None:
    """Record how long a story took."""
    from ralph_mem.rai.velocity import velocity_of

    memory = base.workspace().emit_calibration(**options)
    ratio = velocity_of(memory)
    if format == "json":
        output.json(render.memory_json(memory) | {"velocity": ratio and round(ratio, 2)})
    else:
        output.result(
            memory, format, f"Calibration stored: {memory.id}" + (f", velocity {ratio:.2f}x" if ratio else "")
        )


@base.subcommand(
    signal, "emit-session", 'signal emit-session "S3.5 Auth Module" -t story -o "JWT setup,Middleware,Tests"'
)
@click.argument("topic", required=False)
@click.option("-t", "--type", "subtype", default="story", help="Default: story.")
@click.option("-o", "--outcomes", "--outcome", "outcomes", default="", metavar="A,B", help="What came of it.")
@click.option("-d", "--duration", "minutes", type=click.IntRange(0, 10**9), metavar="MINUTES", help="How long it took.")
@click.option("-f", "--stories", default="", metavar="A,B", help="The stories that it worked on.")
@click.option("-l", "--log", help="The path of its log.")
@_session_option
@_private_scope_option
@base.memory_formats
def emit_session(format: str, **options: Any) -> None:
    """Record a work session."""
    memory = base.workspace().emit_session(**options)
    output.result(memory, format, f"Session stored: {memory.id}")


@base.command("velocity", "velocity", "velocity --size M --estimate 60")
@click.option("-s", "--size", type=_SIZE, help="Only stories of this size.")
@click.option("-e", "--estimate", type=_MINUTES, metavar="MINUTES", help="Predict the time for this estimate.")
@base.format_option()
def velocity(size: str | None, estimate: int | None, format: str) -> None:
    """Compare estimates with actual times, by story size."""
    if estimate:
        _print_prediction(size, estimate, format)
        return
    profiles = [each for each in base.workspace().velocity() if size in (None, each.size)]
    if format == "json":
        output.json([each._asdict() for each in profiles])
    elif not profiles:
        output.line("No calibrations yet")
    else:
        output.table(
            [
                {
                    "SIZE": each.size,
                    "COUNT": each.stories,
                    "ESTIMATED": each.estimated,
                    "MEDIAN": f"{each.median:.2f}x" if each.median else "-",
                    "SPREAD": "{:.2f}x to {:.2f}x".format(*each.spread) if each.spread else "-",
                    "TREND": _trend(each.trend),
                    "MEDIAN TIME": f"{each.median_minutes:.0f} min" if each.median_minutes else "-",
                }
                for each in profiles
            ]
        )


def _trend(ratio: float | None) -> str:
    if ratio is None:
        return "-"
    return "steady" if abs(ratio - 1) < _STEADY else f"{'faster' if ratio > 1 else 'slower'} ({ratio - 1:+.0%})"


def _print_prediction(size: str | None, estimate: int, format: str) -> None:
    minutes, spread, profile = base.workspace().predict(estimate, size)
    if format == "json":
        output.json(
            {"estimate": estimate, "minutes": round(minutes, 1), "spread": spread, "profile": profile._asdict()}
        )
        return
    likely = " (likely {:.0f} to {:.0f})".format(*spread) if spread else ""
    basis = output.counted(profile.estimated, "story", "stories") + (
        " of all sizes" if profile.size == "all" else f" of size {profile.size}"
    )
    output.line(f"Expect {minutes:.0f} min{likely}, by a median velocity of {profile.median:.2f}x over {basis}")
