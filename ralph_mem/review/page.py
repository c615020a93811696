"""One self-contained HTML page that shows a project's memory, and the JSON that its script reads."""

import base64
import hashlib
import re
import shlex
from collections import Counter, defaultdict
from datetime import date, timedelta
from operator import attrgetter
from pathlib import Path
from typing import Any

from ralph_mem.doubts.check import Doubts
from ralph_mem.files.read import template, template_names
from ralph_mem.files.write import overwrite
from ralph_mem.formats import render
from ralph_mem.formats.fields import ballot_fields
from ralph_mem.index.filters import Filter
from ralph_mem.index.query import Edge, Snapshot
from ralph_mem.index.sources import Tier
from ralph_mem.model.memory import SIGNAL_TYPES, Memory, MemoryType, Scope, newest_first
from ralph_mem.model.secrets import masked
from ralph_mem.model.settings import DEFINITIONS, Setting, Settings, spelled
from ralph_mem.project import Project
from ralph_mem.rai import records
from ralph_mem.rai.build import learned_from
from ralph_mem.recall import usage
from ralph_mem.recall.links import Hub, link_counts, most_linked
from ralph_mem.recovery.lost import Lost, find_lost
from ralph_mem.review.html import References, Renderer
from ralph_mem.review.log import find_authors
from ralph_mem.review.page_search import search_data
from ralph_mem.store.privacy import shareable_scope
from ralph_mem.upkeep.queue import compare_all

_NEW_FOR = timedelta(days=7)
_SOME_AUTHORS_UNKNOWN = (
    "Who added some memories is left out, since git's history is shallow, or could not all be read in time."
)
_LEFT_OUT_WHEN_SHARED = (
    "How often agents were given each memory is left out, and so are lost memories.",
    "Settings that are private, or that a personal or global file sets, are left out.",
)
_FIRST_SCRIPT = "view/dom.js"
_LAST_SCRIPT = "view/main.js"
_FIRST_STYLE = "view/style.css"
# A place in the template, such as {{style}}.
_SLOT = r"\{\{(\w+)\}\}"


def write(project: Project, output: Path | None, scope: Scope | None) -> Path:
    """Write the page at `output`, or else in the personal folder, and return its path.

    A page at `output` is a copy to hand on, so it has project memory unless `scope` names another.
    """
    if output and scope is None:
        scope = Scope.PROJECT
        project.notify("Personal and global memory is left out of the page. --scope names another scope.")
    scope = shareable_scope(project.files.values(), output, scope, project.notify)
    if output is None:
        personal = project.files[Scope.PERSONAL]
        personal.make_private()
        output = personal.page(scope)
    overwrite(output, _render_page(_collect_data(project, scope)).encode())
    return output


def _render_page(data: dict[str, Any]) -> str:
    scripts = map(template, [_FIRST_SCRIPT, *_other_parts("view/*.js"), _LAST_SCRIPT])
    styles = map(template, [_FIRST_STYLE, *_other_parts("view/*.css")])
    script = "\n".join(['"use strict";', *scripts])
    parts = {
        "style": "\n".join(styles),
        "script": script,
        # The page's policy lets this one script run, and nothing else load or run.
        "script_hash": base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        # With no "<" in it, stored text cannot end the element that holds it.
        "data": render.json_text(render.to_json(data, render.printable)).replace("<", "\\u003c"),
    }
    return re.sub(_SLOT, lambda slot: parts[slot[1]], template("view/page.html"))


def _other_parts(pattern: str) -> list[str]:
    """The scripts or styles whose order does not matter."""
    return [name for name in template_names(pattern) if name not in (_FIRST_SCRIPT, _LAST_SCRIPT, _FIRST_STYLE)]


def _collect_data(project: Project, scope: Scope | None) -> dict[str, Any]:
    """Memories are masked first, since a credential cannot be recognised once it is split into words or markup."""
    is_shareable = scope is Scope.PROJECT
    with project.index.open(up_to=Tier.PRIVATE_DOCUMENTS) as snapshot:
        stored = snapshot.with_successors(snapshot.memories(Filter(scope=scope)), scope)
        edges = snapshot.edges(scope)
        hubs = most_linked(snapshot, scope)
        unclear_ids = _find_unclear_ids(snapshot, stored, scope)
    memories = Doubts(project, sees_uncommitted=True).checked_all(newest_first(stored))
    additions, has_all_authors = find_authors(project, memories)
    memories = masked(memories)
    shown = {memory.id for memory in memories}
    edges = [edge for edge in edges if edge.source in shown and edge.target in shown]
    calibrations = [memory for memory in stored if memory.memory_type is MemoryType.CALIBRATION]
    renderer = Renderer()
    references = References(memories)
    documents = []
    for memory in memories:
        document = _memory_json(memory, renderer, references)
        document["can"] = _list_actions(memory, unclear_ids)
        if addition := additions.get(memory.id):
            document["added"] = masked(addition)._asdict()
        documents.append(document)
    left_out = _describe_omissions(scope)
    if not has_all_authors:
        left_out.append(_SOME_AUTHORS_UNKNOWN)
    lost = []
    if not is_shareable:
        _add_usage(project, documents)
        lost = [
            _loss_json(loss, renderer, references)
            for loss in reversed(masked(find_lost(project)))
            if scope in (None, loss.memory.scope)
        ]
    return {
        "project": project.root.name,
        "scope": scope,
        "is_shareable": is_shareable,
        "left_out": left_out,
        "written": project.today,
        "memories": documents,
        "review": _find_what_needs_review(memories, project.today) | {"lost": lost},
        "edges": [list(edge) for edge in masked(edges)],
        "search": search_data(memories, project.today),
        "hubs": _rank_hubs(hubs, edges),
        "learned": [[edge.source, edge.target] for edge in learned_from(stored)],
        "profiles": [each._asdict() | {"shown": records.figures(each)} for each in records.profiles(calibrations)],
        "velocities": _list_velocities(calibrations),
        "settings": list(map(_setting_json, masked(_select_settings(project.settings, is_shareable=is_shareable)))),
    }


def _describe_omissions(scope: Scope | None) -> list[str]:
    if scope is None:
        return []
    others = " and ".join(other for other in Scope if other is not scope)
    sentences = [f"{others.capitalize()} memory is left out."]
    if scope is not Scope.PERSONAL:
        sentences.append("Sessions and calibrations that were recorded as personal are left out.")
    if scope is Scope.PROJECT:
        sentences += _LEFT_OUT_WHEN_SHARED
    return sentences


def _rank_hubs(hubs: list[Hub], edges: list[Edge]) -> list[str]:
    """Their ids, in order of the links that are on the page."""
    counts = link_counts(edges)
    linked = [hub.memory.id for hub in hubs if counts[hub.memory.id]]
    return sorted(linked, key=counts.__getitem__, reverse=True)


def _find_unclear_ids(snapshot: Snapshot, memories: list[Memory], scope: Scope | None) -> set[str]:
    """The ids that a command could take for another memory than the one on the page."""
    counts = Counter(memory.id for memory in memories)
    unclear = {memory_id for memory_id, count in counts.items() if count > 1}
    for other in Scope:
        if scope and other.rank < scope.rank:
            unclear.update(memory.id for memory in snapshot.memories(Filter(scope=other, hidden=True)))
    return unclear


def _list_actions(memory: Memory, unclear_ids: set[str]) -> list[str]:
    """What a command can do to the memory, given its id as the page spells it."""
    if memory.id in unclear_ids or render.printable(memory.id).strip() != memory.id:
        return []
    if memory.elsewhere:
        return ["verify"]
    return ["verify", "remove"]


def _add_usage(project: Project, documents: list[dict[str, Any]]) -> None:
    usages = usage.by_id(project)
    for document in documents:
        if given := usages.get(document["id"]):
            document["given"] = given


def _loss_json(loss: Lost, renderer: Renderer, references: References) -> dict[str, Any]:
    """It has no action, since `delete` would take a memory that has only lost a change."""
    return _memory_json(loss.memory, renderer, references) | {
        "lost": loss.what,
        "pushed": loss.was_pushed,
        "at": loss.at,
        "can": [],
    }


def _select_settings(settings: Settings, *, is_shareable: bool) -> list[Setting]:
    """Those in force. A page to share has only those that nothing private has a part in."""
    if not is_shareable:
        return settings.all()
    public = []
    for setting in settings.all():
        scopes = {setting.scope, *settings.by_scope(setting.key)}
        if scopes <= {None, Scope.PROJECT} and not DEFINITIONS[setting.key].is_private:
            public.append(setting)
    return public


def _memory_json(memory: Memory, renderer: Renderer, references: References) -> dict[str, Any]:
    document = render.memory_json(memory)
    # Links come from the edges, which name only the memories on this page.
    document.pop("links", None)
    if memory.path:
        # The page shows the files of a memory, and has no other place for a path.
        document["files"] = [memory.path, *memory.files]
    if memory.votes.ballots:
        document["ballots"] = [ballot_fields(ballot) for ballot in memory.votes.ballots]
    document["references"] = references.resolve(memory.content)
    document["html"] = renderer.html(memory, document["references"])
    return document


def _list_velocities(calibrations: list[Memory]) -> list[dict[str, Any]]:
    """One for each calibration that has a velocity, the oldest first."""
    points = []
    for calibration in sorted(calibrations, key=attrgetter("age_order")):
        ratio = records.story_velocity(calibration)
        if ratio:
            points.append({"id": calibration.id, "size": records.story_size(calibration), "velocity": ratio})
    return points


def _setting_json(setting: Setting) -> dict[str, Any]:
    definition = DEFINITIONS[setting.key]
    # The command to change it gives the opposite of a switch, and the present value of anything else.
    example = spelled(not setting.value if isinstance(setting.value, bool) else setting.value)
    command = f"ralph-mem config set {setting.key} {shlex.quote(example or 'VALUE')}"
    scope = setting.scope or (Scope.PERSONAL if definition.is_private else Scope.PROJECT)
    if scope is not Scope.PROJECT:
        command += f" --scope {scope}"
    return {
        "key": setting.key,
        "value": spelled(setting.value),
        "scope": setting.scope,
        "meaning": definition.meaning,
        "command": command,
    }


def _find_what_needs_review(memories: list[Memory], today: date) -> dict[str, Any]:
    """`memories` are checked for doubts, the newest first. One that is superseded needs no decision."""
    current = [memory for memory in memories if not memory.superseded_by]
    lessons = [memory for memory in current if memory.memory_type not in SIGNAL_TYPES]
    duplicates, contradictions = _find_duplicates([memory for memory in lessons if not memory.elsewhere])
    return {
        "doubted": [memory.id for memory in current if memory.doubts],
        "down_voted": [memory.id for memory in current if memory.votes.negatives],
        "repeats": duplicates,
        "contradictions": contradictions,
        "new": [memory.id for memory in lessons if memory.created and today - memory.created < _NEW_FOR],
    }


def _find_duplicates(memories: list[Memory]) -> tuple[list[list[str]], list[list[str]]]:
    """The groups that say the same, and the pairs that disagree, as `tidy` finds them. Each has its newest first."""
    duplicates = defaultdict(list)
    contradictions = []
    for memory, duplicate, opposite in compare_all(memories):
        if opposite and opposite.id != memory.id:
            contradictions.append([opposite.id, memory.id])
        if duplicate and duplicate.id != memory.id:
            duplicates[duplicate.id].append(memory.id)
    return [[newest, *older] for newest, older in duplicates.items()], contradictions
