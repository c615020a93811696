"""One self-contained HTML page that shows a project's memory."""

import base64
import hashlib
import re
import shlex
from pathlib import Path
from typing import Any

from markdown_it import MarkdownIt

from ralph_mem.files import writing
from ralph_mem.files.templates import template
from ralph_mem.formats import render
from ralph_mem.index.filters import Filter
from ralph_mem.model.memory import Memory, MemoryType, Scope, newest_first
from ralph_mem.model.settings import DEFINITIONS, Setting, spelled
from ralph_mem.project.context import Project
from ralph_mem.project.privacy import shareable_scope
from ralph_mem.project.settings import layered_settings
from ralph_mem.rai import velocity
from ralph_mem.rai.inference import learned_from
from ralph_mem.recall import links

_SCRIPTS = ("dom.js", "memories.js", "graph.js", "reports.js", "main.js")
# Longer texts are shown unformatted, since some Markdown takes the parser quadratic time.
_MAX_RENDERED = 50_000


def write(project: Project, output: Path | None, scope: Scope | None) -> Path:
    scope = shareable_scope(project.files.values(), output, scope, project.notify)
    if output is None:
        project.files[Scope.PERSONAL].make_private()
    path = output or project.files[Scope.PERSONAL].page(scope)
    writing.overwrite(path, _page(_data(project, scope)).encode())
    return path


def _page(data: dict[str, Any]) -> str:
    script = "\n".join(['"use strict";', *(template(f"view/{name}") for name in _SCRIPTS)])
    parts = {
        "style": template("view/style.css"),
        "script": script,
        # The page's policy lets this one script run, and nothing else load or run.
        "script_hash": base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        "data": render.json_text(data).replace("<", "\\u003c"),
    }
    return re.sub(r"\{\{(\w+)\}\}", lambda slot: parts[slot[1]], template("view/page.html"))


def _data(project: Project, scope: Scope | None) -> dict[str, Any]:
    memories, edges, hubs = project.ask(
        lambda catalog: (catalog.memories(Filter(scope=scope)), catalog.edges(), links.hubs(catalog, scope)), local=True
    )
    shown = {memory.id for memory in memories}
    calibrations = [memory for memory in memories if memory.memory_type is MemoryType.CALIBRATION]
    markdown = _markdown()
    return {
        "project": project.root.name,
        "scope": scope,
        "written": project.today,
        "memories": [_memory(project.citations.checked(memory), markdown) for memory in newest_first(memories)],
        "edges": [list(edge) for edge in edges if edge.source in shown and edge.target in shown],
        "hubs": [hub.memory.id for hub in hubs],
        "learned": [list(edge[1:3]) for edge in learned_from(memories)],
        "profiles": [profile._asdict() for profile in velocity.profiles(calibrations)],
        "velocities": [
            {"id": each.id, "size": velocity.size_of(each), "velocity": ratio}
            for each in sorted(calibrations, key=lambda calibration: calibration.age_order)
            if (ratio := velocity.velocity_of(each))
        ],
        "settings": [
            _setting(each)
            for each in layered_settings(
                [project.files[scope]] if scope else project.files.values(), project.warn
            ).all()
        ],
    }


def _markdown() -> MarkdownIt:
    """Without raw HTML, without images, which would load from the network, and with web links only."""
    markdown = MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"]).disable("image")
    markdown.validateLink = lambda url: url.lower().startswith(("https://", "http://"))  # type: ignore[method-assign]
    return markdown


def _memory(memory: Memory, markdown: MarkdownIt) -> dict[str, Any]:
    document = render.memory_json(memory)
    # Links come from the edges, which name only the memories on this page.
    document.pop("links", None)
    return document | {"html": markdown.render(memory.content) if len(memory.content) < _MAX_RENDERED else None}


def _setting(setting: Setting) -> dict[str, Any]:
    key, value, scope = setting
    example = spelled(not value) if isinstance(value, bool) else shlex.quote(spelled(value) or "VALUE")
    where = scope or (Scope.PERSONAL if DEFINITIONS[key].is_private else Scope.PROJECT)
    command = f"ralph-mem config set {key} {example}" + f" --scope {where}" * (where is not Scope.PROJECT)
    return {
        "key": key,
        "value": spelled(value),
        "scope": scope,
        "meaning": DEFINITIONS[key].meaning,
        "command": command,
    }
