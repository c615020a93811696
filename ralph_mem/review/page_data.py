"""The JSON that the page's script reads. The live page asks for it in parts, and the offline one has them all.

Each memory is masked first, since a credential cannot be recognised once it is split into words or markup.
"""

import re
import shlex
import time
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from operator import attrgetter
from typing import Any

from ralph_mem.doubts.check import Doubts
from ralph_mem.formats import render
from ralph_mem.formats.fields import ballot_fields, without_empty
from ralph_mem.index.filters import Filter
from ralph_mem.index.sources import Tier
from ralph_mem.model import ids
from ralph_mem.model.errors import NotFoundError
from ralph_mem.model.memory import Memory, MemoryType, Scope, newest_first
from ralph_mem.model.secrets import masked
from ralph_mem.model.settings import DEFINITIONS, Setting, Settings, spelled
from ralph_mem.project import Project
from ralph_mem.rai import records
from ralph_mem.rai.build import learned_from
from ralph_mem.recall import links, usage
from ralph_mem.recovery.hidden import restorable
from ralph_mem.recovery.lost import find_lost
from ralph_mem.review.html import References, Renderer
from ralph_mem.review.log import find_authors, log
from ralph_mem.review.word_diff import diff_words
from ralph_mem.upkeep.queue import review_queue

Json = dict[str, Any]

_FIRST_SCREEN = 50
_SOME_AUTHORS_UNKNOWN = (
    "Who added some memories is left out, since git's history is shallow, or could not all be read in time."
)
_LEFT_OUT_WHEN_SHARED = (
    "How often agents were given each memory is left out, and so are lost memories.",
    "Settings that are private, or that a personal or global file sets, are left out.",
)


def encode(value: object) -> bytes:
    return render.json_text(render.to_json(value, render.printable)).encode()


def read_part(project: Project, part: str, memory_id: str | None, scope: Scope | None) -> object:
    """One part for the live page. `details` and `history` are those of one memory."""
    if part in _PARTS:
        return _PARTS[part](project, scope)
    if part not in ("details", "history") or not memory_id:
        raise NotFoundError(f"The page has no part {part!r}. Those named details and history need an id.")
    with project.index.open() as snapshot:
        [detail] = links.details(snapshot, [memory_id], scope)
        memory = snapshot.find(memory_id, scope)
    if part == "history":
        return _read_history(project, memory, scope)
    return _read_details(project, [memory], detail.neighbours.values(), usage.by_id(project))[0]


def read_all(project: Project, scope: Scope | None) -> Json:
    """For the offline page. That of the project's scope may be shared, so it has nothing that only this clone knows."""
    is_shareable = scope is Scope.PROJECT
    up_to = Tier.PRIVATE_DOCUMENTS if is_shareable else Tier.LAST
    catalog = _read_catalog(project, scope, up_to=up_to)
    memories = project.index.memories(Filter(scope=scope), up_to=up_to)
    details = _read_details(project, memories, (), None if is_shareable else usage.by_id(project))
    additions, has_all_authors = find_authors(project, memories)
    queue = _read_queue(project, scope, up_to)
    if is_shareable:
        catalog["left_out"] += _LEFT_OUT_WHEN_SHARED
        for item in queue:
            item["reason"] = re.sub(r"\d+ times", "often", item["reason"])
    if not has_all_authors:
        catalog["left_out"].append(_SOME_AUTHORS_UNKNOWN)
    return {
        "catalog": catalog | {"written": project.today},
        "queue": queue,
        "lost": [] if is_shareable else _read_lost(project, scope),
        "archived": [],
        "details": {masked(memory.id): each for memory, each in zip(memories, details, strict=True)},
        "history": masked({memory_id: {"added": addition} for memory_id, addition in additions.items()}),
    }


def version_of(memory: Memory) -> str:
    """It differs once anything has changed by which a person judges the masked memory."""
    wording = (memory.memory_type, memory.title, memory.content, memory.tags, memory.when)
    rest = (memory.before_command, memory.before_edit, memory.votes.positives, memory.votes.negatives, memory.verified)
    return f"{ids.digest(ascii(wording + rest)):x}"


def memory_json(memory: Memory) -> Json:
    """`memory` is masked."""
    document = render.memory_json(memory) | {"version": version_of(memory)}
    # Links come from the edges, which name only the memories on this page.
    document.pop("links", None)
    if memory.votes.ballots:
        document["ballots"] = [ballot_fields(ballot) for ballot in memory.votes.ballots]
    return document


def _read_stamp(project: Project, _scope: Scope | None) -> str:
    """It differs after any change to a memory file, a setting or the commit, and is quick to get."""
    # A file that changed a moment ago has no signature yet.
    signatures = [(source.key, source.signature or time.time()) for source in project.index.list_sources(False)]
    head = project.checkout and project.checkout.head
    return f"{ids.digest(ascii([signatures, head, project.settings.all(), project.hidden.in_force()])):x}"


def _read_catalog(project: Project, scope: Scope | None, last: int | None = None, up_to: int = Tier.LAST) -> Json:
    """All that the index and the settings know, or with only the `last` memories."""
    with project.index.open(up_to=up_to) as snapshot:
        stored = snapshot.with_successors(snapshot.memories(Filter(scope=scope)), scope)
        edges = snapshot.edges(scope)
        hubs = links.most_linked(snapshot, scope)
        sessions = links.all_sessions(snapshot, scope)
    memories = masked(newest_first(stored)[:last])
    shown = {memory.id for memory in memories}
    edges = [edge for edge in edges if edge.source in shown and edge.target in shown]
    counts = links.link_counts(edges)
    calibrations = [memory for memory in memories if memory.memory_type is MemoryType.CALIBRATION][::-1]
    return {
        "project": project.root.name,
        "scope": scope,
        "left_out": _describe_omissions(scope),
        "total": len(stored),
        "memories": list(map(memory_json, memories)),
        "edges": [list(edge) for edge in masked(edges)],
        "hubs": sorted(filter(counts.get, (hub.memory.id for hub in hubs)), key=counts.__getitem__, reverse=True),
        "learned": [[edge.source, edge.target] for edge in learned_from(memories, masked(sessions))],
        "profiles": list(map(records.figures, records.profiles(calibrations))),
        "velocities": [
            {"id": each.id, "size": records.story_size(each), "velocity": velocity}
            for each in sorted(calibrations, key=attrgetter("age_order"))
            if (velocity := records.story_velocity(each))
        ],
        "settings": [_setting_json(masked(setting)) for setting in _list_settings(project.settings, scope)],
    }


def _describe_omissions(scope: Scope | None) -> list[str]:
    if scope is None:
        return []
    others = " and ".join(other for other in Scope if other is not scope)
    sentences = [f"{others.capitalize()} memory is left out."]
    if scope is not Scope.PERSONAL:
        sentences.append("Sessions and calibrations that were recorded as personal are left out.")
    return sentences


def _list_settings(settings: Settings, scope: Scope | None) -> Iterator[Setting]:
    """Those in force, and of a list each scope's own part. The project's scope shows nothing private."""
    for setting in settings.all():
        parts = [Setting(setting.key, items, owner) for owner, items in settings.by_scope(setting.key).items()]
        for part in parts or [setting]:
            is_private = DEFINITIONS[part.key].is_private or part.scope not in (None, Scope.PROJECT)
            if not (is_private and scope is Scope.PROJECT):
                yield part


def _setting_json(setting: Setting) -> Json:
    definition = DEFINITIONS[setting.key]
    # The command to change it gives the opposite of a switch, and the present value of anything else.
    example = spelled(not setting.value if isinstance(setting.value, bool) else setting.value)
    command = f"ralph-mem config set {setting.key} {shlex.quote(example or 'VALUE')}"
    scope = setting.scope or (Scope.PERSONAL if definition.is_private else Scope.PROJECT)
    if scope is not Scope.PROJECT:
        command += f" --scope {scope}"
    return setting._asdict() | {"value": spelled(setting.value), "meaning": definition.meaning, "command": command}


def _read_queue(project: Project, scope: Scope | None, up_to: int = Tier.LAST) -> list[Json]:
    """What `tidy` lists for each scope, with the other memory of a pair and the words in which they differ."""
    proposals = [
        proposal for each in Scope if scope in (None, each) for proposal in review_queue(project, each, up_to=up_to)
    ]
    with project.index.open(up_to=up_to) as snapshot:
        named = snapshot.with_any_id([proposal.other for proposal in proposals if proposal.other])
    others = {(other.scope, other.id): other for other in reversed(named)}
    items = []
    for proposal in proposals:
        memory = masked(proposal.memory)
        item: Json = {"memory": memory_json(memory), "reason": masked(proposal.reason), "action": proposal.action}
        other = masked(others.get((memory.scope, proposal.other or "")))
        if other and other.id != memory.id:
            item |= {"other": memory_json(other), "words": diff_words(memory.content, other.content)}
        items.append(item)
    return items


def _read_lost(project: Project, scope: Scope | None) -> list[Json]:
    losses = masked(find_lost(project, scope=scope))
    return [{"memory": memory_json(loss.memory), "reason": f"lost: {loss.remark}"} for loss in reversed(losses)]


def _read_archived(project: Project, scope: Scope | None) -> list[Json]:
    """The latest copy of each, which is the one that `restore` brings back."""
    latest: dict[tuple[Scope, str], Json] = {}
    for memory, reason, _ in masked(restorable(project)):
        if scope in (None, memory.scope):
            latest.setdefault((memory.scope, memory.id), {"memory": memory_json(memory), "reason": reason})
    return list(latest.values())


def _read_details(
    project: Project, memories: list[Memory], neighbours: Iterable[Memory], usages: dict[str, usage.Usage] | None
) -> list[Json]:
    """For each memory: its text as HTML, its doubts, and with `usages`, what agents did with it."""
    checked = masked(Doubts(project, sees_uncommitted=True).checked_all(memories))
    references = References([*checked, *masked(list(neighbours))])
    renderer = Renderer()
    documents = []
    for stored, memory in zip(memories, checked, strict=True):
        named = references.resolve(memory.content)
        document: Json = {"references": named, "html": renderer.html(memory, named), "moved": dict(memory.moved)}
        document |= {"doubts": list(memory.doubts), "files": list(memory.files)}
        if usages is not None:
            document["given"] = usages.get(stored.id, {"times": 0})
            if (holds := usage.holds_of(stored, usages)).held:
                document["holds"] = holds
        documents.append(without_empty(document))
    return documents


def _read_history(project: Project, memory: Memory, scope: Scope | None) -> Json:
    """Who added a memory, and its edits, the latest first. Those of a memory that lives elsewhere are made there."""
    additions, _ = find_authors(project, [memory])
    edits = []
    for event in reversed([] if memory.elsewhere else masked(log(project, memory.id, scope))):
        if event.difference.change == "drafted":
            parts = [("draft", diff_words("", event.difference.memory.content))]
        elif event.difference.change == "changed":
            parts = [(edit.part, diff_words(edit.old or "", edit.new or "")) for edit in event.difference.edits]
        else:
            continue
        commit = event.commit
        edits.append({"time": commit.time if commit else event.at, "author": commit and commit.author, "parts": parts})
    return {"added": masked(additions.get(memory.id)), "edits": edits}


_PARTS: dict[str, Callable[[Project, Scope | None], object]] = {
    "stamp": _read_stamp,
    "newest": partial(_read_catalog, last=_FIRST_SCREEN),
    "catalog": _read_catalog,
    "queue": _read_queue,
    "lost": _read_lost,
    "archived": _read_archived,
}
