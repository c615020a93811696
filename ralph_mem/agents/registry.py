"""What each agent supports, and where it looks for it."""

from collections.abc import Callable
from typing import NamedTuple

from ralph_mem.agents.edits import Edit, Instructions, JsonHooks, JsonServer, TomlServer
from ralph_mem.agents.ralph_config import SKILLS_FOLDER, RalphConfig
from ralph_mem.files.templates import template

_SERVER = {"command": "ralph-mem", "args": ["mcp"]}
_TIMEOUT_SECONDS = 10


class Agent(NamedTuple):
    #: Its program, and the paths that show that a project uses it.
    program: str
    signs: tuple[str, ...]
    edits: Callable[[], list[Edit]]
    #: What the user must still do.
    advice: str = ""


def _hooks(path: str, agent: str, prompt_event: str, timeout: int) -> Edit:
    handler = {"type": "command", "command": f"ralph-mem hook {agent}", "timeout": timeout}
    return JsonHooks(path, ("SessionStart", prompt_event), handler)


def _instructions(path: str, header: str | None = None) -> Edit:
    return Instructions(path, template("instructions.md"), template(header) if header else "")


AGENTS = {
    "claude": Agent(
        "claude",
        (".claude", "CLAUDE.md"),
        lambda: [
            _hooks(".claude/settings.json", "claude", "UserPromptSubmit", _TIMEOUT_SECONDS),
            JsonServer(".mcp.json", _SERVER),
            _instructions("CLAUDE.md"),
        ],
    ),
    "codex": Agent(
        "codex",
        (".codex", "AGENTS.md"),
        lambda: [
            _hooks(".codex/hooks.json", "codex", "UserPromptSubmit", _TIMEOUT_SECONDS),
            TomlServer(".codex/config.toml", _SERVER),
            _instructions("AGENTS.md"),
        ],
        "Codex skips new hooks until you trust them: run /hooks in Codex.",
    ),
    "cursor": Agent(
        "cursor",
        (".cursor",),
        lambda: [
            JsonServer(
                ".cursor/mcp.json",
                {"type": "stdio", "command": "ralph-mem", "args": ["mcp", "--root", "${workspaceFolder}"]},
            ),
            _instructions(".cursor/rules/ralph-mem.mdc", "cursor-rule.md"),
        ],
    ),
    "gemini": Agent(
        "gemini",
        (".gemini", "GEMINI.md"),
        lambda: [
            _hooks(".gemini/settings.json", "gemini", "BeforeAgent", _TIMEOUT_SECONDS * 1000),
            JsonServer(".gemini/settings.json", _SERVER),
            _instructions("GEMINI.md"),
        ],
    ),
    "ralph": Agent(
        "ralph",
        ("ralph.yml",),
        lambda: [RalphConfig("ralph.yml"), _instructions(f"{SKILLS_FOLDER}/ralph-tools-memories.md", "ralph-skill.md")],
        "The skill primes by task. To stop Ralph adding the top of the file too, set memories.inject: manual "
        "and memories.enabled: true in ralph.yml.",
    ),
}
