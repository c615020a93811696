"""What the page shows, as the JSON that its script reads."""

import shlex
from operator import attrgetter
from typing import Any

from markdown_it import MarkdownIt

from ralph_mem.formats import render
from ralph_mem.index import tiers
from ralph_mem.index.filters import Filter
from ralph_mem.model.memory import Memory, MemoryType, Scope, newest_first
from ralph_mem.model.settings import DEFINITIONS, Setting, spelled
from ralph_mem.project.context import Project
from ralph_mem.project.doubts import CURRENT, Doubts
from ralph_mem.project.settings import layered_settings
from ralph_mem.rai import velocity
from ralph_mem.rai.inference import learned_from
from ralph_mem.recall.hubs import most_linked

# Longer texts are shown unformatted, since some Markdown takes the parser quadratic time.
_MAX_RENDERED = 50_000


def page_data(project: Project, scope: Scope | None) -> dict[str, Any]:
    with project.index.open(up_to=tiers.PRIVATE_DOCUMENTS) as catalog:
        memories = catalog.memories(Filter(scope=scope))
        edges = catalog.edges()
        hubs = most_linked(catalog, scope)
    shown = {memory.id for memory in memories}
    calibrations = [memory for memory in memories if memory.memory_type is MemoryType.CALIBRATION]
    setting_files = [files for files in project.files.values() if scope in (None, files.scope)]
    checked = Doubts(project, CURRENT).checked_all(newest_first(memories))
    renderer = _safe_renderer()
    return {
        "project": project.root.name,
        "scope": scope,
        "written": project.today,
        "memories": [_memory(memory, renderer) for memory in checked],
        "edges": [list(edge) for edge in edges if edge.source in shown and edge.target in shown],
        "hubs": [hub.memory.id for hub in hubs],
        "learned": [[edge.source, edge.target] for edge in learned_from(memories)],
        "profiles": [profile._asdict() for profile in velocity.profiles(calibrations)],
        "velocities": _velocities(calibrations),
        "settings": [
            _setting(setting) for setting in layered_settings(setting_files, project.cache, project.warn).all()
        ],
    }


def _safe_renderer() -> MarkdownIt:
    """Markdown without raw HTML, without images, which would load from the network, and with web links only."""
    renderer = MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"]).disable("image")
    renderer.validateLink = _is_web_link  # type: ignore[method-assign]
    return renderer


def _is_web_link(url: str) -> bool:
    return url.lower().startswith(("https://", "http://"))


def _memory(memory: Memory, renderer: MarkdownIt) -> dict[str, Any]:
    document = render.memory_json(memory)
    # Links come from the edges, which name only the memories on this page.
    document.pop("links", None)
    if memory.path:
        # The page shows the files of a memory, and has no other place for a path.
        document["files"] = [memory.path, *memory.files]
    document["html"] = None
    if len(memory.content) < _MAX_RENDERED:
        document["html"] = renderer.render(memory.content)
    return document


def _velocities(calibrations: list[Memory]) -> list[dict[str, Any]]:
    """One for each calibration that has a velocity, the oldest first."""
    points = []
    for calibration in sorted(calibrations, key=attrgetter("age_order")):
        ratio = velocity.velocity_of(calibration)
        if ratio:
            points.append({"id": calibration.id, "size": velocity.size_of(calibration), "velocity": ratio})
    return points


def _setting(setting: Setting) -> dict[str, Any]:
    return {
        "key": setting.key,
        "value": spelled(setting.value),
        "scope": setting.scope,
        "meaning": DEFINITIONS[setting.key].meaning,
        "command": _command_to_change(setting),
    }


def _command_to_change(setting: Setting) -> str:
    command = f"ralph-mem config set {setting.key} {_example_value(setting)}"
    scope = _scope_to_set_in(setting)
    if scope is Scope.PROJECT:
        return command
    return f"{command} --scope {scope}"


def _example_value(setting: Setting) -> str:
    """The opposite of a switch, and the present value of anything else."""
    if isinstance(setting.value, bool):
        return spelled(not setting.value)
    return shlex.quote(spelled(setting.value) or "VALUE")


def _scope_to_set_in(setting: Setting) -> Scope:
    if setting.scope:
        return setting.scope
    if DEFINITIONS[setting.key].is_private:
        return Scope.PERSONAL
    return Scope.PROJECT
