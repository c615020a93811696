"""RaiSE's pattern and signal commands, and velocity."""

from typing import TYPE_CHECKING, Any

import click

from ralph_mem.cli.base import command, group, subcommand
from ralph_mem.cli.changing import PromotedMemory, VotedMemory
from ralph_mem.cli.context import open_workspace
from ralph_mem.cli.options import (
    format_option,
    id_argument,
    ids_option,
    memory_formats,
    names_option,
    scope_option,
    secret_option,
)
from ralph_mem.cli.output import line
from ralph_mem.cli.results import ChangedMemory, Result, present
from ralph_mem.cli.stdin import text_or_stdin
from ralph_mem.cli.tables import table
from ralph_mem.cli.wording import counted
from ralph_mem.model.memory import Memory

if TYPE_CHECKING:
    from ralph_mem.rai.records import Prediction, Profile

_SUBTYPES = click.Choice(["process", "technical", "architecture", "codebase", "approach", "risk"], case_sensitive=False)
_SIZE = click.Choice(["XS", "S", "M", "L", "XL"], case_sensitive=False)
_MINUTES = click.IntRange(1, 10**9)

_memory_dir_option = click.option(
    "-m", "--memory-dir", type=click.Path(file_okay=False), help="The folder of the project's patterns.jsonl."
)
_session_option = click.option("--session", envvar="RAI_SESSION_ID", help="The RaiSE session that it belongs to.")
_private_scope_option = scope_option(help="Where to store it; personal by default.")

pattern = group("pattern", "Add and rate RaiSE patterns.", 'pattern add "Commit after each task" -c git')
signal = group("signal", "Record calibrations and work sessions.", "signal emit-calibration S3.5 -s M -a 45 -e 60")


@subcommand(
    pattern, "add", 'pattern add "Use fixtures for database setup" -t technical -c "pytest,testing" --from S3.5'
)
@click.argument("text")
@click.option("-t", "--type", "subtype", type=_SUBTYPES, default="process", help="Default: process.")
@names_option("-c", "--context", "--tags", "tags", help="Tags.")
@click.option("-f", "--from", "source", help="The story that it was learned from.")
@click.option("--foundational", is_flag=True, help="Pin it, so that it never decays.")
@ids_option("--overrides", help="Hide this memory of a lower scope.")
@scope_option("-s", help="Where to store it; project by default.")
@_memory_dir_option
@secret_option
@memory_formats
def add(text: str, memory_dir: str | None, format: str, **options: Any) -> None:
    """Store a pattern in patterns.jsonl. With - for TEXT, read it from stdin."""
    memory = open_workspace(memory_dir).pattern_add(text_or_stdin(text), **options)
    present(ChangedMemory(f"Pattern stored: {memory.id}", memory), format)


@subcommand(pattern, "reinforce", "pattern reinforce PAT-E-183 --vote 1 --from RAISE-170")
@id_argument()
@click.option(
    "-v",
    "--vote",
    "value",
    type=click.IntRange(-1, 1),
    required=True,
    help="1 applied, 0 not relevant, -1 contradicted.",
)
@click.option("-f", "--from", "source", help="The story that votes. It replaces an earlier vote from the same.")
@scope_option("-s")
@_memory_dir_option
@memory_formats
def reinforce(id: str, memory_dir: str | None, format: str, **options: Any) -> None:
    """Vote on a pattern, or on any other memory."""
    memory = open_workspace(memory_dir).vote(id, **options)
    present(VotedMemory(memory), format)


@subcommand(pattern, "promote", "pattern promote PAT-E-183")
@id_argument()
@_memory_dir_option
@memory_formats
def promote(id: str, memory_dir: str | None, format: str) -> None:
    """Move a personal pattern to the project."""
    memory = open_workspace(memory_dir).promote(id, scope="personal")
    present(PromotedMemory(memory), format)


@subcommand(signal, "emit-calibration", 'signal emit-calibration S3.5 --name "Auth Module" -s M -a 45 -e 60')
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
@memory_formats
def emit_calibration(format: str, **options: Any) -> None:
    """Record how long a story took."""
    from ralph_mem.rai.records import story_velocity

    memory = open_workspace().emit_calibration(**options)
    present(_Calibration(memory, story_velocity(memory)), format)


class _Calibration(ChangedMemory):
    def __init__(self, memory: Memory, ratio: float | None) -> None:
        message = f"Calibration stored: {memory.id}"
        if ratio:
            message += f", velocity {ratio:.2f}x"
        super().__init__(message, memory)
        self._ratio = ratio

    def document(self) -> dict[str, object]:
        return super().document() | {"velocity": self._ratio and round(self._ratio, 2)}


@subcommand(signal, "emit-session", 'signal emit-session "S3.5 Auth Module" -t story -o "JWT setup,Middleware,Tests"')
@click.argument("topic", required=False)
@click.option("-t", "--type", "subtype", default="story", help="Default: story.")
@names_option("-o", "--outcomes", "--outcome", "outcomes", help="What came of it.")
@click.option("-d", "--duration", "minutes", type=click.IntRange(0, 10**9), metavar="MINUTES", help="How long it took.")
@names_option("-f", "--stories", help="The stories that it worked on.")
@click.option("-l", "--log", help="The path of its log.")
@_session_option
@_private_scope_option
@memory_formats
def emit_session(format: str, **options: Any) -> None:
    """Record a work session."""
    memory = open_workspace().emit_session(**options)
    present(ChangedMemory(f"Session stored: {memory.id}", memory), format)


@command("velocity", "velocity", "velocity --size M --estimate 60")
@click.option("-s", "--size", type=_SIZE, help="Only stories of this size.")
@click.option("-e", "--estimate", type=_MINUTES, metavar="MINUTES", help="Predict the time for this estimate.")
@format_option()
def velocity(size: str | None, estimate: int | None, format: str) -> None:
    """Compare estimates with actual times, by story size."""
    workspace = open_workspace()
    if estimate:
        present(_ExpectedTime(workspace.predict(estimate, size), estimate), format)
        return
    profiles = workspace.velocity()
    if size:
        profiles = [profile for profile in profiles if profile.size == size]
    present(_Profiles(profiles), format)


class _Profiles(Result):
    def __init__(self, profiles: "list[Profile]") -> None:
        self._profiles = profiles

    def document(self) -> object:
        return [profile._asdict() for profile in self._profiles]

    def text(self) -> str:
        from ralph_mem.rai.records import figures

        if not self._profiles:
            return line("No calibrations yet")
        return table(map(figures, self._profiles))


class _ExpectedTime(Result):
    def __init__(self, prediction: "Prediction", estimate: int) -> None:
        self._prediction = prediction
        self._estimate = estimate

    def document(self) -> object:
        return {
            "estimate": self._estimate,
            "minutes": round(self._prediction.minutes, 1),
            "spread": self._prediction.spread,
            "profile": self._prediction.profile._asdict(),
        }

    def text(self) -> str:
        expected = f"{self._prediction.minutes:.0f} min"
        if self._prediction.spread:
            low, high = self._prediction.spread
            expected += f" (likely {low:.0f} to {high:.0f})"
        profile = self._prediction.profile
        stories = counted(profile.estimated, "story")
        sizes = "all sizes" if profile.size == "all" else f"size {profile.size}"
        return line(f"Expect {expected}, by a median velocity of {profile.median:.2f}x over {stories} of {sizes}")
