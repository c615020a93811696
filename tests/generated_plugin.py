"""The marketplace and the plugin, written from the table of agents and the templates."""

import json
import shlex
import tomllib
from functools import partial

from ralph_mem.files.read import template, template_names
from ralph_mem.hooks import agents, plugin
from ralph_mem.hooks.agents import AGENTS
from tests.driving import TOP

PROJECT = tomllib.loads((TOP / "pyproject.toml").read_text(encoding="utf-8"))["project"]
NAME = PROJECT["name"]
ABOUT = {key: PROJECT[key] for key in ("name", "version", "description")}
AUTHOR = {"name": "The ralph-mem authors"}
PLUGIN = f"plugins/{NAME}"
# Gemini CLI reads only hooks/hooks.json, which Claude Code would load too.
EXTENSION = "plugins/gemini"
SERVER = {"command": "ralph-mem", "args": ["mcp", "--plugin"]}
# Codex gives a server only the variables that it names.
CODEX_VARIABLES = ["RAI_HOME", "RALPH_MEM_HOOKS", "RALPH_WORKSPACE_ROOT", "HF_HOME", AGENTS["codex"].home.variable]
#: The agents whose hooks can call a tool, each with its name for our server.
RESIDENT = {"claude": f"plugin:{NAME}:{NAME}", "codex": NAME}
TOOL_FIELDS = ("tool_name", "tool_input", "tool_use_id")
#: Codex fails a hook that asks for a field which its event lacks.
FIELDS = {
    agents.PROMPT: ("prompt",),
    agents.SUBAGENT: ("agent_id",),
    agents.BEFORE_TOOL: TOOL_FIELDS,
    agents.AFTER_TOOL: (*TOOL_FIELDS, "tool_response"),
    agents.TOOL_FAILED: (*TOOL_FIELDS, "error", "is_interrupt"),
}
INSTRUCTIONS_HEADER = """\
---
name: recall-and-record-project-memory
description: Recall and record lessons with ralph-mem, in a project that has a .ralph/agent or .raise/rai folder. \
Use when you are corrected, are asked to remember something, or find a cure or a rule that will matter again.
---

"""


def handler(name, kind):
    hooks = AGENTS[name].hooks
    if name not in RESIDENT or kind not in FIELDS:
        return command(hooks, f"ralph-mem hook {name} --plugin")
    fields = ["hook_event_name", "session_id", "cwd", "transcript_path", *FIELDS[kind]]
    if name == "claude":
        fields.append("agent_id")
    given = {"agent": name} | {field: f"${{{field}}}" for field in fields}
    return {"type": "mcp_tool", "server": RESIDENT[name], "tool": plugin.TOOL, "input": given, "timeout": hooks.timeout}


def command(hooks, line):
    return {
        "type": "command",
        "command": f"{line}; exit 0",
        "timeoutSec" if hooks.is_flat else "timeout": hooks.timeout,
    }


def entry(hooks, matcher, handler):
    return ({"matcher": matcher} if matcher else {}) | (handler if hooks.is_flat else {"hooks": [handler]})


def hooks_file(name):
    hooks = AGENTS[name].hooks
    events = {event: [entry(hooks, matcher, handler(name, kind))] for event, (kind, matcher) in hooks.events.items()}
    # A handler of its own, so that a shell which cannot parse it still runs the others.
    notice = plugin.format_notice(hooks, {"hook_event_name": "SessionStart"}, plugin.NO_COMMAND)
    check = command(hooks, f"command -v ralph-mem >/dev/null || printf %s {shlex.quote(notice)}")
    events["SessionStart"].append(entry(hooks, "" if hooks.is_flat else "startup", check))
    return ({"version": 1} if hooks.is_flat else {}) | {"hooks": events}


def manifest(name, **server):
    parts = {"hooks": f"./hooks/{name}.json", "mcpServers": {NAME: SERVER | server}}
    return ABOUT | {"author": AUTHOR, "license": PROJECT["license"]} | parts


def documents():
    listed = {"name": NAME, "source": f"./{PLUGIN}", "description": ABOUT["description"]}
    marketplace = {"name": NAME, "owner": AUTHOR, "description": ABOUT["description"], "plugins": [listed]}
    return {
        ".claude-plugin/marketplace.json": marketplace,
        f"{PLUGIN}/.claude-plugin/plugin.json": manifest("claude"),
        f"{PLUGIN}/.codex-plugin/plugin.json": manifest("codex", env_vars=CODEX_VARIABLES),
        # Without `cwd`, Copilot CLI starts the server in the plugin's folder, and not in the project.
        f"{PLUGIN}/.github/plugin/plugin.json": manifest("copilot", cwd="."),
        **{f"{PLUGIN}/hooks/{name}.json": hooks_file(name) for name in ("claude", "codex", "copilot")},
        f"{EXTENSION}/gemini-extension.json": ABOUT | {"mcpServers": {NAME: SERVER}},
        f"{EXTENSION}/hooks/hooks.json": hooks_file("gemini"),
    }


def texts():
    skills = {name.removesuffix(".md"): template(name) for name in template_names("skills/*.md")}
    skills["skills/recall-and-record-project-memory"] = INSTRUCTIONS_HEADER + template("instructions.md")
    files = {f"{folder}/{name}/SKILL.md": text for folder in (PLUGIN, EXTENSION) for name, text in skills.items()}
    return files | {path: json.dumps(document, indent=2) + "\n" for path, document in documents().items()}


FILES = {path: partial(str, text) for path, text in texts().items()}
