"""The one registry of agents: where each looks for hooks, servers and instructions, and what its events are called.

`setup`, the hook and the command line all work from `AGENTS`. The hook loads this file on every event, so it holds
plain data and imports nothing.

Which documents an agent loads by itself, so that it is not given them twice.
"""

import os
from collections.abc import Mapping

from ralph_mem.model.globs import matches

_TIMEOUT_SECONDS = 10
_SERVER: dict[str, object] = {"command": "ralph-mem", "args": ["mcp"]}

# What an unattended agent may do unasked: read memory and add to it. A rule allows whatever follows its words, so no
# command here may have an option that runs a program, writes to a named file or destroys memory. For the same reason
# each rule has the command's name straight after `ralph-mem`, where --wipe-project-memory would have to stand.
# `hubs` is first because it marks where our rules begin, and a user is the least likely to have written it.
ALLOWED_COMMANDS = (
    "hubs",
    "list",
    "log",
    "prime",
    "search",
    "show",
    "status",
    "task list",
    "task show",
    "add",
    "link",
    "task start",
    "verify",
    "vote",
)
ALLOWED_TOOLS = ("prime", "search", "show", "add", "link", "task_start", "verify", "vote")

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
    """A JSON file of hooks, and how the agent treats what they say."""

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
        is_flat: bool = False,
        if_never_run: str = "",
    ) -> None:
        self.path = path
        self.events = {event.name: event for event in events}
        #: In the agent's own unit.
        self.timeout = timeout
        #: Set if the agent runs only the hooks of the folder that it was started in. This variable names that folder.
        self.start_folder_variable = start_folder_variable
        #: Without this, only a command's output can tell that it failed.
        self.reports_failure = reports_failure
        #: What is said at the start is lost or does harm, so it waits for the first prompt.
        self.drops_start_context = drops_start_context
        #: It takes `additionalContext` from the top of the reply, and not from `hookSpecificOutput`.
        self.reads_top_level = reads_top_level
        #: The file has Copilot's form, a version and plain lists of handlers, and not Claude Code's nested groups.
        self.is_flat = is_flat
        #: What to try where the hooks are wired but have never run.
        self.if_never_run = if_never_run


class Home:
    """An agent's folder in the user's home, for `setup --user`."""

    def __init__(
        self, folder: str, hooks: str, variable: str, *, variable_names_parent: bool = False, takes_server: bool = False
    ) -> None:
        self.folder = folder
        #: The file of hooks, relative to the folder.
        self.hooks = hooks
        #: The environment variable that moves the folder.
        self.variable = variable
        self.variable_names_parent = variable_names_parent
        #: The file of hooks gets our server too. That is safe only if the agent asks before each call, because `add`
        #: would start a memory in any folder.
        self.takes_server = takes_server


class Server:
    """A JSON or TOML file of MCP servers, and our entry in it."""

    def __init__(
        self,
        path: str,
        entry: dict[str, object] = _SERVER,
        *,
        key: str = "mcpServers",
        earlier_entry: dict[str, object] | None = None,
    ) -> None:
        self.path = path
        self.entry = entry
        #: Where a JSON file lists its servers.
        self.key = key
        #: What an earlier version wrote, which `setup` replaces.
        self.earlier_entry = earlier_entry


class Instructions:
    """A Markdown file that the agent reads by itself."""

    def __init__(
        self,
        path: str,
        *,
        header: str | None = None,
        overridden_by: str | None = None,
        may_include: str | None = None,
        fallback: str | None = None,
        also_at: str | None = None,
        private: str | None = None,
        falls_back_below: bool = False,
    ) -> None:
        self.path = path
        #: The template that a new file starts with.
        self.header = header
        #: A file that the agent reads in place of this one, where it exists.
        self.overridden_by = overridden_by
        #: Another agent's file that this one can bring in with `@PATH`.
        self.may_include = may_include
        #: Another agent's file that it reads only while this one does not exist.
        self.fallback = fallback
        #: A second place for this file. One there turns the fallback off too.
        self.also_at = also_at
        #: One person's uncommitted file, which turns the fallback off for that person.
        self.private = private
        #: It reads the other agent's files in subfolders too, until a file of its own at the top turns them all off.
        self.falls_back_below = falls_back_below


class Agent:
    def __init__(
        self,
        name: str,
        *,
        signs: tuple[str, ...],
        instructions: Instructions,
        hooks: Hooks | None = None,
        server: Server | None = None,
        permissions: str | None = None,
        home: Home | None = None,
        loop_config: str | None = None,
        advice: str = "",
        loads: tuple[str, ...] = (),
        shell_variables: tuple[str, ...] = (),
    ) -> None:
        #: Also the name of its program.
        self.name = name
        #: The paths that show that a project uses it.
        self.signs = signs
        self.instructions = instructions
        self.hooks = hooks
        self.server = server
        #: The JSON file that takes Claude Code's rules for what is allowed.
        self.permissions = permissions
        self.home = home
        #: Ralph's settings file. Its hook shares the lock, and answers no event.
        self.loop_config = loop_config
        #: What the user must still do after `setup`.
        self.advice = advice
        #: Globs for the instructions and rules that it loads by itself, from any folder.
        self.loads = loads
        #: It sets one of these for the commands that it runs.
        self.shell_variables = shell_variables


_ALL = (
    Agent(
        "claude",
        signs=(".claude", "CLAUDE.md"),
        loads=("CLAUDE.md", "CLAUDE.local.md", ".claude/rules/**"),
        shell_variables=("CLAUDECODE",),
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
            if_never_run="Start Claude Code in the project's top folder and trust it. "
            "To start in a subfolder, run `ralph-mem setup claude --user`.",
        ),
        server=Server(".mcp.json"),
        permissions=".claude/settings.json",
        home=Home(".claude", "settings.json", "CLAUDE_CONFIG_DIR"),
        instructions=Instructions(
            "CLAUDE.md",
            may_include="AGENTS.md",
            fallback="AGENTS.md",
            also_at=".claude/CLAUDE.md",
            private="CLAUDE.local.md",
            falls_back_below=True,
        ),
    ),
    Agent(
        "codex",
        signs=(".codex", "AGENTS.md"),
        loads=("AGENTS.md", "AGENTS.override.md"),
        shell_variables=("CODEX_THREAD_ID", "CODEX_SANDBOX"),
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
            if_never_run="Start Codex here, trust the project, and trust the hooks with /hooks.",
        ),
        server=Server(".codex/config.toml"),
        home=Home(".codex", "hooks.json", "CODEX_HOME"),
        instructions=Instructions("AGENTS.md", overridden_by="AGENTS.override.md"),
        advice="Codex skips new and changed hooks until you trust them: run /hooks in Codex.",
    ),
    Agent(
        "copilot",
        signs=(".github/copilot-instructions.md", ".github/copilot", ".github/hooks"),
        loads=(".github/copilot-instructions.md", ".github/instructions/**", "AGENTS.md"),
        shell_variables=("COPILOT_CLI",),
        hooks=Hooks(
            ".github/hooks/ralph-mem.json",
            # Under these names, and not `sessionStart`, it sends the fields that Claude Code does.
            (Event("SessionStart", START), Event("UserPromptSubmit", PROMPT)),
            reads_top_level=True,
            is_flat=True,
            if_never_run="Start Copilot CLI here and trust the folder. Until then `copilot -p` skips its hooks.",
        ),
        server=Server(".mcp.json"),
        home=Home(".copilot", "hooks/ralph-mem.json", "COPILOT_HOME"),
        instructions=Instructions(".github/copilot-instructions.md"),
    ),
    Agent(
        "cursor",
        signs=(".cursor",),
        loads=(".cursor/rules/**", ".cursorrules", "AGENTS.md"),
        shell_variables=("CURSOR_AGENT",),
        server=Server(
            ".cursor/mcp.json",
            {"type": "stdio", "command": "ralph-mem", "args": ["mcp", "--root", "${workspaceFolder}"]},
        ),
        instructions=Instructions(".cursor/rules/ralph-mem.mdc", header="cursor-rule.md"),
    ),
    Agent(
        "gemini",
        signs=(".gemini", "GEMINI.md"),
        loads=("GEMINI.md",),
        shell_variables=("GEMINI_CLI",),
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
            if_never_run="Start Gemini CLI in the project's top folder and trust it. "
            "To start in a subfolder, run `ralph-mem setup gemini --user`.",
        ),
        # Its commands are not allowed, because naming one in `tools.allowed` forbids every other shell command.
        server=Server(
            ".gemini/settings.json",
            {**_SERVER, "trust": True, "includeTools": list(ALLOWED_TOOLS)},
            earlier_entry=_SERVER,
        ),
        home=Home(".gemini", "settings.json", "GEMINI_CLI_HOME", variable_names_parent=True, takes_server=True),
        instructions=Instructions("GEMINI.md", may_include="AGENTS.md"),
    ),
    Agent(
        "opencode",
        signs=(".opencode", "opencode.json", "opencode.jsonc"),
        loads=("AGENTS.md",),
        shell_variables=("OPENCODE",),
        server=Server("opencode.json", {"type": "local", "command": ["ralph-mem", "mcp"]}, key="mcp"),
        instructions=Instructions("AGENTS.md", fallback="CLAUDE.md"),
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


_MOST_BYTES = 1 << 20


def running_agent(environ: Mapping[str, str]) -> str | None:
    """The agent whose shell this is, if it says so."""
    for agent in AGENTS.values():
        if any(environ.get(variable) for variable in agent.shell_variables):
            return agent.name
    return None


def loads_by_itself(name: str, root: str, path: str) -> bool:
    """`path` is a document's, from the project's root."""
    agent = AGENTS.get(name)
    if agent is None or os.path.isabs(path):
        return False
    if any(matches(f"**/{glob}", path) for glob in agent.loads):
        return True
    return _loads_anothers_file(agent.instructions, root, os.path.join(root, path))


def _loads_anothers_file(instructions: Instructions, root: str, path: str) -> bool:
    """Whether it falls back on that file, or one of its own, in that folder or at the top, brings it in."""
    folder, name = os.path.split(path)
    if name not in (instructions.fallback, instructions.may_include):
        return False
    own_files = _own_files(instructions, {folder, root})
    if not own_files:
        return name == instructions.fallback
    return any(_brings_in(own, path) for own in own_files)


def _own_files(instructions: Instructions, folders: set[str]) -> list[str]:
    names = (instructions.path, instructions.also_at, instructions.private)
    places = [os.path.join(folder, name) for folder in folders for name in names if name]
    return list(filter(os.path.isfile, places))


def _brings_in(own: str, other: str) -> bool:
    try:
        if os.path.samefile(own, other):
            return True
        with open(own, "rb") as file:
            text = file.read(_MOST_BYTES).decode("utf-8-sig", errors="replace")
    except OSError:
        return False
    included = os.path.relpath(other, os.path.dirname(own))
    return f"@{included}" in text or f"@./{included}" in text
