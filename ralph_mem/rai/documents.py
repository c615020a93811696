"""Graph nodes from the project's governance, work tracking and skills, at the places where RaiSE keeps them."""

import os
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from ralph_mem.errors import StorageError, Warn
from ralph_mem.files import reading
from ralph_mem.formats.fields import as_text, as_texts
from ralph_mem.formats.note import Note
from ralph_mem.model.limits import MAX_SMALL_FILE_BYTES
from ralph_mem.rai.network import Graph, Node, Relation

_MAX_CONTENT = 1000


class _Source:
    def __init__(self, relative: str, note: Note) -> None:
        self.path = relative
        self.folder = Path(relative).parent.name
        self.fields = note.fields
        self.text = note.content
        self.title = next((heading for level, heading, _ in self.sections() if level == 1), "")
        self._created = note.memory.created.isoformat() if note.memory.created else ""

    def sections(self) -> Iterator[tuple[int, str, str]]:
        """Each heading's level and text, and what stands between it and the next."""
        parts = re.split(r"(?m)^(#{1,6})[ \t]+(.*)$", self.text)
        for marks, heading, body in zip(parts[1::3], parts[2::3], parts[3::3], strict=True):
            yield len(marks), heading.strip(), body.strip()

    def section(self, name: str) -> str:
        return next((body for _, heading, body in self.sections() if heading.lower().startswith(name)), "")

    def node(self, kind: str, node_id: str, content: str, **metadata: Any) -> Node:
        return Node(node_id, kind, content.strip()[:_MAX_CONTENT], self.path, self._created, metadata)


_Found = Iterator[Node | Relation]


def read_documents(root: Path, warn: Warn) -> Graph:
    """Its edges may name nodes that do not exist."""
    nodes: dict[str, Node] = {}
    edges = []
    for pattern, reader in _READERS:
        for path in sorted(root.glob(pattern)):
            for found in reader(source) if (source := _open(root, path, warn)) else ():
                if isinstance(found, Node):
                    nodes[found.id] = found
                else:
                    edges.append(found)
    return Graph(list(nodes.values()), edges)


def _open(root: Path, path: Path, warn: Warn) -> _Source | None:
    real = Path(os.path.realpath(path))
    try:
        data = reading.read(real, MAX_SMALL_FILE_BYTES) if real.is_relative_to(root) and real.suffix == ".md" else None
    except StorageError as error:
        warn(str(error))
        return None
    if data is None:
        return None
    note = Note(data, path.stem)
    for warning in note.describe(path, note.problems):
        warn(warning)
    return _Source(os.fsencode(path.relative_to(root).as_posix()).decode(errors="replace"), note)


def _rows(markdown: str) -> Iterator[list[str]]:
    """The cells of each table row below a header."""
    is_below_header = False
    for line in markdown.split("\n"):
        if not line.lstrip().startswith("|"):
            is_below_header = False
        elif not line.strip("|:- \t"):
            is_below_header = True
        elif is_below_header:
            yield [cell.strip() for cell in line.strip().strip("|").split("|")]


def _plain(cell: str) -> str:
    return re.sub(r"^\[([^\]]*)\]\(.*\)$", r"\1", cell.strip("*` "))


def _slug(name: str) -> str:
    return re.sub(r"[\W_]+", "-", name.lower()).strip("-")


def _summary(cells: list[str]) -> str:
    return " - ".join(filter(None, map(_plain, cells)))


def _requirements(source: _Source) -> _Found:
    for _, heading, body in source.sections():
        if match := re.match(r"(RF-\d+):\s*(.*)", heading):
            yield source.node("requirement", f"req-{match[1].lower()}", f"{match[2]}. {body}", title=match[2])


def _outcomes(source: _Source) -> _Found:
    for cells in _rows(source.text):
        if cells[0].startswith("**"):
            yield source.node("outcome", f"outcome-{_slug(cells[0])}", _summary(cells), title=_plain(cells[0]))


def _guardrails(source: _Source) -> _Found:
    for level, heading, body in source.sections():
        for name, *cells in _rows(body) if level == 3 else ():
            yield source.node("guardrail", f"guardrail-{_slug(name)}", _summary(cells), section=heading)


def _releases(source: _Source) -> _Found:
    for first, *cells in _rows(source.text):
        if (name := _plain(first).lower()).startswith("rel-"):
            yield source.node("release", name, _summary(cells))
            for epic in re.findall(r"\b(?:E|[A-Z]+-)\d+\b", cells[-1] if cells else ""):
                yield Relation("part_of", f"epic-{epic.lower()}", name)


def _backlog(source: _Source) -> _Found:
    if source.title.lower().startswith("backlog:"):
        name = source.title.partition(":")[2].strip()
        yield source.node("project", f"project-{_slug(name)}", f"Project backlog for {name}", name=name)
    for first, *cells in _rows(source.text):
        if re.fullmatch(r"(?:E|[A-Z]+-)\d+", name := _plain(first)):
            yield source.node("epic", f"epic-{name.lower()}", _summary(cells[:2]), epic_id=name)


def _epic(source: _Source) -> _Found:
    epic = f"epic-{source.folder.partition('-')[0].lower()}"
    objective = source.section("objective").partition("\n|")[0]
    yield source.node("epic", epic, f"{source.title or source.folder}. {objective}", title=source.title)
    for first, *cells in _rows(source.text):
        if re.fullmatch(r"[FS]\d+\.\d+", name := _plain(first)):
            yield source.node("story", f"story-{_slug(name)}", f"{name}: {_summary(cells)}", story_id=name)
            yield Relation("part_of", f"story-{_slug(name)}", epic)


def _decision(source: _Source) -> _Found:
    if name := as_text(source.fields.get("id")):
        title = as_text(source.fields.get("title")) or source.title
        content = " - ".join(filter(None, [title, source.section("decisi")]))
        yield source.node(
            "decision", f"decision-{_slug(name)}", content, title=title, status=as_text(source.fields.get("status"))
        )


def _principles(source: _Source) -> _Found:
    for _, heading, body in source.sections():
        if match := re.match(r"§\d+\.\s*(.+)", heading):
            yield source.node("principle", f"principle-{_slug(match[1])}", f"{match[1]}. {body}", title=match[1])


def _skill(source: _Source) -> _Found:
    name = f"/{as_text(source.fields.get('name')) or source.folder}"
    metadata = written if isinstance(written := source.fields.get("metadata"), dict) else {}
    yield source.node("skill", name, as_text(source.fields.get("description")) or source.title)._replace(
        metadata=metadata
    )
    for key, kind in (("raise.prerequisites", "needs_context"), ("raise.next", "related_to")):
        yield from (Relation(kind, name, f"/{other.lstrip('/')}") for other in as_texts(metadata.get(key)))


def _module(source: _Source) -> _Found:
    name = as_text(source.fields.get("name")) or Path(source.path).stem
    yield source.node("module", f"mod-{name}", as_text(source.fields.get("purpose")) or source.title or name)
    yield from (
        Relation("depends_on", f"mod-{name}", f"mod-{other}") for other in as_texts(source.fields.get("depends_on"))
    )


def _architecture(source: _Source) -> _Found:
    name = Path(source.path).stem
    yield source.node("architecture", f"arch-{_slug(name)}", source.text or name, title=source.title)


# Where two files describe one node, the later here wins.
_READERS: list[tuple[str, Callable[[_Source], _Found]]] = [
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
