"""The table of agents: where each looks for hooks, servers and instructions, and what its events are called.

`setup`, the hook and the command line all work from `AGENTS`.
"""

import os
from collections.abc import Mapping
from contextlib import suppress
from typing import NamedTuple

from ralph_mem.store.root import home_folder
from ralph_mem.text.globs import matches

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

# The kinds of event, whatever an agent calls them.
START = "start"
RESUME = "resume"
SUBAGENT = "subagent"
PROMPT = "prompt"
BEFORE_TOOL = "before_tool"
AFTER_TOOL = "after_tool"
KINDS = (START, RESUME, SUBAGENT, PROMPT, BEFORE_TOOL, AFTER_TOOL)
# Some agents send these. The first is read as `AFTER_TOOL`, and the second, which takes no context, as `START`.
TOOL_FAILED = "tool_failed"
COMPRESSING = "compressing"

#: Our block in a file of instructions starts with this.
BLOCK_START = "<!-- ralph-mem:begin -->"
_MAX_INSTRUCTIONS_CHARACTERS = 1 << 20


class Hooks(NamedTuple):
    """A file of hooks, in JSON or as a script, and how the agent treats what they say."""

    path: str
    #: The agent's name for each event that we ask for, with its kind and the tools or causes to match. "" matches all.
    events: Mapping[str, tuple[str, str]]
    #: What to try where the hooks are wired but have never run.
    if_never_run: str
    #: In the agent's own unit.
    timeout: int = _TIMEOUT_SECONDS
    timeout_key: str = "timeout"
    #: Set if the agent runs only the hooks of the folder that it was started in. This variable names that folder.
    start_folder_variable: str | None = None
    #: Without this, a command's output must tell that it failed, where no exit status is to be had.
    reports_failure: bool = True
    #: What is said at the start is lost or does harm, so it waits for the first prompt.
    drops_start_context: bool = False
    #: Resuming loses what was said at the start and before tools, so it counts as a start.
    forgets_on_resume: bool = False
    #: Before a tool runs, it takes only a refusal.
    drops_context_before_tool: bool = False
    #: The top-level keys of a refusal and of its reason, if it does not take Claude Code's.
    refusal_keys: tuple[str, str] | None = None
    #: It takes its reply at the top level, and not in `hookSpecificOutput`.
    reads_top_level: bool = False
    context_key: str = "additionalContext"
    #: The file has a version and plain lists of handlers, and not Claude Code's nested groups.
    is_flat: bool = False
    allows_comments: bool = False
    #: The template of the file, if that is a script which passes the events on.
    script: str | None = None


class Home(NamedTuple):
    """An agent's folder in the user's home, for `setup --user`."""

    folder: str
    #: The file of hooks, relative to the folder.
    hooks: str
    #: The environment variable that moves the folder.
    variable: str
    variable_names_parent: bool = False
    #: The file of hooks gets our server too. That is safe only if the agent asks before each call, because `add`
    #: would start a memory in any folder.
    takes_server: bool = False
    #: Ralph starts the agent without the settings in this folder.
    is_skipped_in_loops: bool = False

    def locate_hooks(self, environ: Mapping[str, str]) -> str:
        moved = environ.get(self.variable)
        if moved and not self.variable_names_parent:
            return os.path.join(moved, self.hooks)
        return os.path.join(moved or home_folder(environ), self.folder, self.hooks)


class Server(NamedTuple):
    """A JSON or TOML file of MCP servers, and our entry in it."""

    path: str
    entry: dict[str, object] = _SERVER
    #: Where a JSON file lists its servers.
    key: str = "mcpServers"
    #: What an earlier version wrote, which `setup` replaces.
    earlier_entry: dict[str, object] | None = None
    allows_comments: bool = False
    #: Another name for the file, which is used where a project has it.
    also_at: str | None = None


class Instructions(NamedTuple):
    """A Markdown file that the agent reads by itself."""

    path: str
    #: The template that a new file starts with.
    header: str | None = None
    #: A file that the agent reads in place of this one, where it exists.
    overridden_by: str | None = None
    #: Another agent's file that this one can bring in with `@PATH`.
    may_include: str | None = None
    #: Another agent's file that it reads only while this one does not exist.
    fallback: str | None = None
    #: A second place for this file. One there turns the fallback off too.
    also_at: str | None = None
    #: One person's uncommitted file, which turns the fallback off for that person.
    private: str | None = None
    #: It reads the other agent's files in subfolders too, until a file of its own at the top turns them all off.
    falls_back_below: bool = False


class Agent(NamedTuple):
    #: Also the name of its program.
    name: str
    #: The paths that show that a project uses it.
    signs: tuple[str, ...]
    instructions: Instructions
    hooks: Hooks | None = None
    server: Server | None = None
    #: The JSON file that takes Claude Code's rules for what is allowed.
    permissions: str | None = None
    #: The folder in which it finds a project's skills.
    skills: str = ".agents/skills"
    home: Home | None = None
    #: Ralph's settings file. Its hook shares the lock, and answers no event.
    loop_config: str | None = None
    #: What the user must still do after `setup`.
    advice: str = ""
    #: Globs for the instructions and rules that it loads by itself, from any folder.
    loads: tuple[str, ...] = ()
    #: It sets one of these for the commands that it runs.
    shell_variables: tuple[str, ...] = ()


_ALL = (
    Agent(
        "claude",
        signs=(".claude", "CLAUDE.md"),
        loads=("CLAUDE.md", "CLAUDE.local.md", ".claude/rules/**"),
        shell_variables=("CLAUDECODE",),
        hooks=Hooks(
            ".claude/settings.json",
            {
                "SessionStart": (START, ""),
                "UserPromptSubmit": (PROMPT, ""),
                "SubagentStart": (SUBAGENT, ""),
                "PreToolUse": (BEFORE_TOOL, "Read|Edit|Write|MultiEdit|NotebookEdit|Bash|PowerShell"),
                "PostToolUse": (AFTER_TOOL, "Bash|PowerShell"),
                "PostToolUseFailure": (TOOL_FAILED, "Bash|PowerShell"),
            },
            start_folder_variable="CLAUDE_PROJECT_DIR",
            if_never_run="Start Claude Code in the project's top folder and trust it. "
            "To start in a subfolder, run `ralph-mem setup claude --user`.",
        ),
        server=Server(".mcp.json"),
        permissions=".claude/settings.json",
        skills=".claude/skills",
        home=Home(".claude", "settings.json", "CLAUDE_CONFIG_DIR", is_skipped_in_loops=True),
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
            {
                "SessionStart": (START, ""),
                "UserPromptSubmit": (PROMPT, ""),
                "SubagentStart": (SUBAGENT, ""),
                "PreToolUse": (BEFORE_TOOL, "Bash|apply_patch"),
                "PostToolUse": (AFTER_TOOL, "Bash"),
            },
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
            {
                "SessionStart": (START, ""),
                "UserPromptSubmit": (PROMPT, ""),
                "SubagentStart": (SUBAGENT, ""),
                "PreToolUse": (BEFORE_TOOL, "Read|Edit|Write|Bash"),
                "PostToolUse": (AFTER_TOOL, "Bash"),
                "PreCompact": (COMPRESSING, ""),
            },
            timeout_key="timeoutSec",
            forgets_on_resume=True,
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
        hooks=Hooks(
            ".cursor/hooks.json",
            # Its events for a prompt and for a subagent take no context.
            {
                "sessionStart": (START, ""),
                "preToolUse": (BEFORE_TOOL, "Shell|Write|Delete"),
                "postToolUse": (AFTER_TOOL, "Shell|Read|Write"),
                "postToolUseFailure": (TOOL_FAILED, "Shell"),
                "preCompact": (COMPRESSING, ""),
            },
            drops_context_before_tool=True,
            refusal_keys=("permission", "agent_message"),
            reads_top_level=True,
            context_key="additional_context",
            is_flat=True,
            if_never_run="Open this folder in Cursor, trust it, and start a new chat.",
        ),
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
            {
                "SessionStart": (START, ""),
                "BeforeAgent": (PROMPT, ""),
                "BeforeTool": (BEFORE_TOOL, "replace|write_file|run_shell_command"),
                "AfterTool": (AFTER_TOOL, "read_file|replace|write_file|run_shell_command"),
                "PreCompress": (COMPRESSING, "manual"),
            },
            timeout=_TIMEOUT_SECONDS * 1000,
            start_folder_variable="GEMINI_PROJECT_DIR",
            drops_start_context=True,
            drops_context_before_tool=True,
            refusal_keys=("decision", "reason"),
            allows_comments=True,
            if_never_run="Start Gemini CLI in the project's top folder and trust it. "
            "To start in a subfolder, run `ralph-mem setup gemini --user`.",
        ),
        # Its commands are not allowed, because naming one in `tools.allowed` forbids every other shell command.
        server=Server(
            ".gemini/settings.json",
            {**_SERVER, "trust": True, "includeTools": list(ALLOWED_TOOLS)},
            earlier_entry=_SERVER,
            allows_comments=True,
        ),
        home=Home(".gemini", "settings.json", "GEMINI_CLI_HOME", variable_names_parent=True, takes_server=True),
        instructions=Instructions("GEMINI.md", may_include="AGENTS.md"),
    ),
    Agent(
        "opencode",
        signs=(".opencode", "opencode.json", "opencode.jsonc"),
        loads=("AGENTS.md",),
        shell_variables=("OPENCODE",),
        hooks=Hooks(
            ".opencode/plugins/ralph-mem.js",
            # The script picks the tools, and makes up the first event, for a session that it has not seen.
            {
                "session.opened": (RESUME, ""),
                "chat.message": (PROMPT, ""),
                "tool.execute.before": (BEFORE_TOOL, ""),
                "tool.execute.after": (AFTER_TOOL, ""),
                "session.compacted": (COMPRESSING, ""),
            },
            drops_start_context=True,
            drops_context_before_tool=True,
            reads_top_level=True,
            script="opencode-plugin.js",
            if_never_run="Start opencode here. It loads plugins only when it starts.",
        ),
        server=Server(
            "opencode.json",
            {"type": "local", "command": ["ralph-mem", "mcp"]},
            key="mcp",
            allows_comments=True,
            also_at="opencode.jsonc",
        ),
        instructions=Instructions("AGENTS.md", fallback="CLAUDE.md"),
    ),
    Agent(
        "ralph",
        signs=("ralph.yml",),
        loop_config="ralph.yml",
        skills=".ralph/skills",
        instructions=Instructions(".ralph/skills/ralph-tools-memories.md", header="ralph-skill.md"),
        advice="The skill primes by task. To stop Ralph adding the top of the file too, set memories.inject: manual "
        "and memories.enabled: true in ralph.yml.",
    ),
)
AGENTS = {agent.name: agent for agent in _ALL}
#: Those for which `setup` installs `ralph-mem hook NAME`.
HOOKED = [agent.name for agent in _ALL if agent.hooks or agent.loop_config]


def hooks_of(name: str) -> Hooks | None:
    return AGENTS[name].hooks if name in AGENTS else None


def are_hooks_off(environ: Mapping[str, str]) -> bool:
    return environ.get("RALPH_MEM_HOOKS", "").strip().lower() in ("off", "false", "no", "0")


def running_agent(environ: Mapping[str, str]) -> str | None:
    """The agent whose shell this is, if it says so."""
    for agent in AGENTS.values():
        if any(environ.get(variable) for variable in agent.shell_variables):
            return agent.name
    return None


def loads_by_itself(name: str, root: str, path: str) -> bool:
    """Whether the agent loads the document at `path`, from the project's root, without our help."""
    agent = AGENTS.get(name)
    if agent is None or os.path.isabs(path):
        return False
    if any(matches(f"**/{glob}", path) for glob in agent.loads):
        return True

    # It may fall back on another agent's file, or one of its own, in that folder or at the top, may bring that in.
    instructions = agent.instructions
    document = os.path.join(root, path)
    folder, file_name = os.path.split(document)
    if file_name not in (instructions.fallback, instructions.may_include):
        return False
    names = [own for own in (instructions.path, instructions.also_at, instructions.private) if own]
    own_files = list(filter(os.path.isfile, (os.path.join(place, own) for place in {folder, root} for own in names)))
    if not own_files:
        return file_name == instructions.fallback
    return any(_brings_in(own, document) for own in own_files)


def has_loaded_instructions(name: str, root: str) -> bool:
    """Whether our block is in a file that the agent has loaded by itself."""
    if name not in AGENTS:
        return False
    files = AGENTS[name].instructions
    paths = [files.path, files.also_at, files.private, files.fallback, files.may_include]
    if files.overridden_by and os.path.exists(os.path.join(root, files.overridden_by)):
        paths = [files.overridden_by]
    with_block = (path for path in paths if path and BLOCK_START in _read_start(os.path.join(root, path)))
    return any(loads_by_itself(name, root, path) for path in with_block)


def _brings_in(own: str, other: str) -> bool:
    included = os.path.relpath(other, os.path.dirname(own))
    text = _read_start(own)
    return os.path.realpath(own) == os.path.realpath(other) or f"@{included}" in text or f"@./{included}" in text


def _read_start(path: str) -> str:
    """Empty unless it is an ordinary file that can be read."""
    with suppress(OSError):
        if os.path.isfile(path):
            with open(path, encoding="utf-8", errors="replace") as file:
                return file.read(_MAX_INSTRUCTIONS_CHARACTERS)
    return ""
