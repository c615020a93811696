"""Graph nodes from the project's governance, work tracking and skills, at the places where RaiSE keeps them."""

import os
import re
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from ralph_mem.errors import StorageError, Warn
from ralph_mem.files import reading
from ralph_mem.formats.fields import as_texts
from ralph_mem.formats.note import Note
from ralph_mem.model.limits import MAX_SMALL_FILE_BYTES
from ralph_mem.rai.markdown import Document, table_rows
from ralph_mem.rai.network import Graph, Node, Relation

# Such as E1, or a tracker's KEY-2.
_EPIC_ID = r"(?:E|[A-Z]+-)\d+"
_STORY_ID = r"[FS]\d+\.\d+"
_GUARDRAIL_HEADING_LEVEL = 3
# The key in a skill's metadata, and the edge to each skill that it names.
_SKILL_EDGES = {"raise.prerequisites": "needs_context", "raise.next": "related_to"}

_GraphParts = Iterator[Node | Relation]


def read_documents(root: Path, warn: Warn) -> Graph:
    """The graph of the documents alone. Its edges may name nodes that do not exist."""
    nodes: dict[str, Node] = {}
    edges = []
    for part in _graph_parts(root, warn):
        if isinstance(part, Node):
            nodes[part.id] = part
        else:
            edges.append(part)
    return Graph(list(nodes.values()), edges)


def _graph_parts(root: Path, warn: Warn) -> _GraphParts:
    for pattern, parts_of in _READERS:
        for path in sorted(root.glob(pattern)):
            document = _read(root, path, warn)
            if document:
                yield from parts_of(document)


def _read(root: Path, path: Path, warn: Warn) -> Document | None:
    """None if it cannot be read, or is a symlink to anything but the project's own Markdown."""
    real = Path(os.path.realpath(path))
    if not real.is_relative_to(root) or real.suffix != ".md":
        return None
    try:
        data = reading.read(real, MAX_SMALL_FILE_BYTES)
    except StorageError as error:
        warn(str(error))
        return None
    if data is None:
        return None
    note = Note(data, path.stem)
    for warning in note.describe(path, note.problems):
        warn(warning)
    relative = os.fsencode(path.relative_to(root).as_posix()).decode(errors="replace")
    return Document(relative, note)


def _plain(cell: str) -> str:
    """A cell's text without the emphasis, code marks or link around it."""
    return re.sub(r"^\[([^\]]*)\]\(.*\)$", r"\1", cell.strip("*` "))


def _slug(name: str) -> str:
    return re.sub(r"[\W_]+", "-", name.lower()).strip("-")


def _summary(cells: list[str]) -> str:
    return _joined(map(_plain, cells))


def _joined(texts: Iterable[str]) -> str:
    return " - ".join(text for text in texts if text)


def _requirements(document: Document) -> _GraphParts:
    for section in document.sections:
        if match := re.match(r"(RF-\d+):\s*(.*)", section.heading):
            name, title = match.groups()
            yield document.node("requirement", f"req-{name.lower()}", f"{title}. {section.body}", title=title)


def _outcomes(document: Document) -> _GraphParts:
    for cells in table_rows(document.text):
        name = cells[0]
        if name.startswith("**"):
            yield document.node("outcome", f"outcome-{_slug(name)}", _summary(cells), title=_plain(name))


def _guardrails(document: Document) -> _GraphParts:
    for section in document.sections:
        if section.level != _GUARDRAIL_HEADING_LEVEL:
            continue
        for name, *cells in table_rows(section.body):
            yield document.node("guardrail", f"guardrail-{_slug(name)}", _summary(cells), section=section.heading)


def _releases(document: Document) -> _GraphParts:
    for first, *cells in table_rows(document.text):
        release = _plain(first).lower()
        if not release.startswith("rel-"):
            continue
        yield document.node("release", release, _summary(cells))
        if not cells:
            continue
        for epic in re.findall(rf"\b{_EPIC_ID}\b", cells[-1]):
            yield Relation("part_of", f"epic-{epic.lower()}", release)


def _backlog(document: Document) -> _GraphParts:
    if document.title.lower().startswith("backlog:"):
        project = document.title.partition(":")[2].strip()
        yield document.node("project", f"project-{_slug(project)}", f"Project backlog for {project}", name=project)
    for first, *cells in table_rows(document.text):
        epic = _plain(first)
        if re.fullmatch(_EPIC_ID, epic):
            yield document.node("epic", f"epic-{epic.lower()}", _summary(cells[:2]), epic_id=epic)


def _epic(document: Document) -> _GraphParts:
    # The folder's name is like e1-auth.
    number, _, _ = document.folder.partition("-")
    epic_node = f"epic-{number.lower()}"
    objective, _, _table = document.body_under("objective").partition("\n|")
    yield document.node("epic", epic_node, f"{document.title or document.folder}. {objective}", title=document.title)
    for first, *cells in table_rows(document.text):
        story = _plain(first)
        if re.fullmatch(_STORY_ID, story):
            story_node = f"story-{_slug(story)}"
            yield document.node("story", story_node, f"{story}: {_summary(cells)}", story_id=story)
            yield Relation("part_of", story_node, epic_node)


def _decision(document: Document) -> _GraphParts:
    name = document.field("id")
    if not name:
        return
    title = document.field("title") or document.title
    # The prefix fits both "Decision" and "Decisión".
    content = _joined([title, document.body_under("decisi")])
    yield document.node("decision", f"decision-{_slug(name)}", content, title=title, status=document.field("status"))


def _principles(document: Document) -> _GraphParts:
    for section in document.sections:
        if match := re.match(r"§\d+\.\s*(.+)", section.heading):
            title = match[1]
            yield document.node("principle", f"principle-{_slug(title)}", f"{title}. {section.body}", title=title)


def _skill(document: Document) -> _GraphParts:
    skill = f"/{document.field('name') or document.folder}"
    metadata = document.fields.get("metadata")
    if not isinstance(metadata, dict):
        metadata = {}
    node = document.node("skill", skill, document.field("description") or document.title)
    yield node._replace(metadata=metadata)
    for key, edge_type in _SKILL_EDGES.items():
        for other in as_texts(metadata.get(key)):
            yield Relation(edge_type, skill, f"/{other.lstrip('/')}")


def _module(document: Document) -> _GraphParts:
    name = document.field("name") or document.stem
    yield document.node("module", f"mod-{name}", document.field("purpose") or document.title or name)
    for other in as_texts(document.fields.get("depends_on")):
        yield Relation("depends_on", f"mod-{name}", f"mod-{other}")


def _architecture(document: Document) -> _GraphParts:
    name = document.stem
    yield document.node("architecture", f"arch-{_slug(name)}", document.text or name, title=document.title)


# Where two files describe one node, the later here wins.
_READERS: list[tuple[str, Callable[[Document], _GraphParts]]] = [
    ("governance/prd.md", _requirements),
    ("governance/vision.md", _outcomes),
    ("governance/guardrails.md", _guardrails),
    ("governance/roadmap.md", _releases),
    ("governance/backlog.md", _backlog),
    ("work/epics/*/scope.md", _epic),
    ("dev/decisions/adr-*.md", _decision),
    ("dev/decisions/v2/adr-*.md", _decision),
    ("governance/adrs/adr-*.md", _decision),
    ("framework/reference/constitution.md", _principles),
    (".claude/skills/*/SKILL.md", _skill),
    ("governance/architecture/*.md", _architecture),
    ("governance/architecture/modules/*.md", _module),
]
