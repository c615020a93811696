"""The one registry of agents: where each looks for hooks, servers and instructions, and what its events are called.

`setup`, the hook and the command line all work from `AGENTS`. The hook loads this file on every event, so it holds
plain data and imports nothing.
"""

_TIMEOUT_SECONDS = 10
_SERVER: dict[str, object] = {"command": "ralph-mem", "args": ["mcp"]}

# What an event means, whatever an agent calls it.
START = "start"
PROMPT = "prompt"
SUBAGENT = "subagent"
BEFORE_TOOL = "before a tool"
AFTER_TOOL = "after a tool"
TOOL_FAILED = "a tool failed"
COMPRESSING = "compressing"


class Event:
    def __init__(self, name: str, meaning: str, matcher: str = "") -> None:
        self.name = name
        self.meaning = meaning
        #: The tools, or the causes, for which `setup` asks for it. Empty for all.
        self.matcher = matcher


class Hooks:
    """A JSON file of hooks in Claude Code's nesting, and how the agent treats what they say."""

    def __init__(
        self,
        path: str,
        events: tuple[Event, ...],
        *,
        timeout: int = _TIMEOUT_SECONDS,
        start_folder_variable: str | None = None,
        reports_failure: bool = True,
        drops_start_context: bool = False,
        reads_top_level: bool = False,
    ) -> None:
        self.path = path
        self.events = {event.name: event for event in events}
        #: In the agent's own unit.
        self.timeout = timeout
        #: Set if the agent runs only the hooks of the folder that it was started in. This variable names that folder.
        self.start_folder_variable = start_folder_variable
        #: Without this, only a command's output can tell that it failed.
        self.reports_failure = reports_failure
        #: What is said at the start is lost or does harm, so it waits for the first prompt. Resuming loses both.
        self.drops_start_context = drops_start_context
        #: It takes `additionalContext` from the top of the reply, and not from `hookSpecificOutput`.
        self.reads_top_level = reads_top_level


class Server:
    """A JSON or TOML file of MCP servers, and our entry in it."""

    def __init__(self, path: str, entry: dict[str, object] = _SERVER) -> None:
        self.path = path
        self.entry = entry


class Instructions:
    """A Markdown file that the agent reads by itself."""

    def __init__(self, path: str, *, header: str | None = None, overridden_by: str | None = None) -> None:
        self.path = path
        #: The template that a new file starts with.
        self.header = header
        #: A file that the agent reads in place of this one, where it exists.
        self.overridden_by = overridden_by


class Agent:
    def __init__(
        self,
        name: str,
        *,
        signs: tuple[str, ...],
        instructions: Instructions,
        hooks: Hooks | None = None,
        server: Server | None = None,
        loop_config: str | None = None,
        advice: str = "",
    ) -> None:
        #: Also the name of its program.
        self.name = name
        #: The paths that show that a project uses it.
        self.signs = signs
        self.instructions = instructions
        self.hooks = hooks
        self.server = server
        #: Ralph's settings file. Its hook shares the lock, and answers no event.
        self.loop_config = loop_config
        #: What the user must still do after `setup`.
        self.advice = advice


_ALL = (
    Agent(
        "claude",
        signs=(".claude", "CLAUDE.md"),
        hooks=Hooks(
            ".claude/settings.json",
            (
                Event("SessionStart", START),
                Event("UserPromptSubmit", PROMPT),
                Event("SubagentStart", SUBAGENT),
                Event("PreToolUse", BEFORE_TOOL, "Read|Edit|Write|MultiEdit|NotebookEdit"),
                Event("PostToolUse", AFTER_TOOL, "Bash"),
                Event("PostToolUseFailure", TOOL_FAILED, "Bash"),
            ),
            start_folder_variable="CLAUDE_PROJECT_DIR",
        ),
        server=Server(".mcp.json"),
        instructions=Instructions("CLAUDE.md"),
    ),
    Agent(
        "codex",
        signs=(".codex", "AGENTS.md"),
        hooks=Hooks(
            ".codex/hooks.json",
            (
                Event("SessionStart", START),
                Event("UserPromptSubmit", PROMPT),
                Event("SubagentStart", SUBAGENT),
                Event("PreToolUse", BEFORE_TOOL, "Bash|apply_patch"),
                Event("PostToolUse", AFTER_TOOL, "Bash"),
            ),
            reports_failure=False,
        ),
        server=Server(".codex/config.toml"),
        instructions=Instructions("AGENTS.md", overridden_by="AGENTS.override.md"),
        advice="Codex skips new hooks until you trust them: run /hooks in Codex.",
    ),
    Agent(
        "cursor",
        signs=(".cursor",),
        server=Server(
            ".cursor/mcp.json",
            {"type": "stdio", "command": "ralph-mem", "args": ["mcp", "--root", "${workspaceFolder}"]},
        ),
        instructions=Instructions(".cursor/rules/ralph-mem.mdc", header="cursor-rule.md"),
    ),
    Agent(
        "gemini",
        signs=(".gemini", "GEMINI.md"),
        hooks=Hooks(
            ".gemini/settings.json",
            (
                Event("SessionStart", START),
                Event("BeforeAgent", PROMPT),
                Event("AfterTool", AFTER_TOOL, "read_file|replace|write_file|run_shell_command"),
                Event("PreCompress", COMPRESSING, "manual"),
            ),
            timeout=_TIMEOUT_SECONDS * 1000,
            start_folder_variable="GEMINI_PROJECT_DIR",
            drops_start_context=True,
        ),
        server=Server(".gemini/settings.json"),
        instructions=Instructions("GEMINI.md"),
    ),
    Agent(
        "ralph",
        signs=("ralph.yml",),
        loop_config="ralph.yml",
        instructions=Instructions(".ralph/skills/ralph-tools-memories.md", header="ralph-skill.md"),
        advice="The skill primes by task. To stop Ralph adding the top of the file too, set memories.inject: manual "
        "and memories.enabled: true in ralph.yml.",
    ),
)
AGENTS = {agent.name: agent for agent in _ALL}
#: Those for which `setup` installs `ralph-mem hook NAME`.
HOOKED = [agent.name for agent in _ALL if agent.hooks or agent.loop_config]
