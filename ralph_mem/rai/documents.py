"""Graph nodes from the project's governance, architecture, work tracking and skills.

Documents are found, cut and given ids as `rai` does it, so that both graphs have the same nodes.
"""

import os
import re
from collections.abc import Callable, Iterator
from pathlib import Path, PurePosixPath
from typing import Any

import orjson

from ralph_mem.files import read
from ralph_mem.formats.documents.read import Guardrail, boundaries_in
from ralph_mem.formats.fields import Fields, as_list, as_text, as_texts, created_text
from ralph_mem.formats.notes import front_matter
from ralph_mem.formats.notes.note import Note
from ralph_mem.formats.text import Text, readable
from ralph_mem.model.errors import StorageError, Warn
from ralph_mem.model.limits import MAX_FILE_BYTES, MAX_SMALL_FILE_BYTES
from ralph_mem.rai.graph import Graph, Node, Relation
from ralph_mem.text.markdown import MarkdownSection, table_rows, tables_in

GraphParts = Iterator[Node | Relation]

_MAX_CONTENT = 1000
# Such as E1, or a tracker's KEY-2.
_EPIC_ID = r"(?:E|[A-Z]+-)\d+"
_STORY_ID = r"[FS]\d+\.\d+"
# The level of the heading over a table of guardrails, and over a term.
_ITEM_LEVEL = 3
_ALWAYS_ON_PRINCIPLES = ("1", "3", "7")
# The parts of RaiSE's own glossary that define nothing.
_NOT_DEFINITIONS = (
    "Anti-Términos",
    "Changelog",
    "Formato de Referencia a Principios",
    "Jerarquías de Referencia",
    "Mapeo Español-Inglés",
    "Métricas de Calidad AI",
)
# Where the note on a version starts in a term's heading.
_VERSION_NOTE = r"\*\*(?:DEPRECATED|\[ACTUALIZADO|\[NUEVO)\s|\[v\d"
# The key in a skill's metadata, and the edge to each skill that it names.
_SKILL_EDGES = {"raise.prerequisites": "needs_context", "raise.next": "related_to"}
_ARCHITECTURE_IDS = {
    "architecture_context": "arch-context",
    "architecture_design": "arch-design",
    "architecture_domain_model": "arch-domain-model",
}
# Keys of the domain model that each describe one more bounded context.
_SINGLE_CONTEXTS = ("shared_kernel", "application_layer", "distribution")


class RaiseDocument:
    def __init__(self, path: str, fields: Fields, text: str, created: str = "") -> None:
        """`path` is relative to the project's root."""
        self.path = path
        self.stem = PurePosixPath(path).stem
        self.folder = PurePosixPath(path).parent.name
        self.fields = fields
        self.text = text
        self.created = created
        # RaiSE sees a heading inside a code fence too. After the text above the first, the parts come in threes.
        parts = re.split(r"(?m)^(#{1,6})[ \t]+(.*)$", text)
        threes = zip(parts[1::3], parts[2::3], parts[3::3], strict=True)
        self.sections = [MarkdownSection(len(marks), heading.strip(), body.strip()) for marks, heading, body in threes]
        self.title = next((section.heading for section in self.sections if section.level == 1), "")

    def field(self, key: str) -> str | None:
        return as_text(self.fields.get(key))

    def body_under(self, prefix: str) -> str:
        """The body of the first section whose heading, in lower case, starts with `prefix`."""
        return next((section.body for section in self.sections if section.heading.lower().startswith(prefix)), "")

    def node(self, node_type: str, node_id: str, content: str, **metadata: Any) -> Node:
        content = content.strip() if metadata.get("always_on") else content.strip()[:_MAX_CONTENT]
        return Node(node_id, node_type, content, self.path, self.created, metadata)


def read_documents(root: Path, warn: Warn) -> Graph:
    """The graph of the documents alone. Its edges may name nodes that do not exist."""
    nodes: dict[str, Node] = {}
    edges = []
    for pattern, reader in _READERS:
        for path in sorted(root.glob(pattern)):
            document = _open(root, path, warn)
            for part in reader(document) if document else ():
                if isinstance(part, Node):
                    nodes.setdefault(part.id, part)
                else:
                    edges.append(part)
    return Graph(list(nodes.values()), edges)


def _open(root: Path, path: Path, warn: Warn) -> RaiseDocument | None:
    """None if it cannot be read, or is a symlink to anything but the project's own file of that kind."""
    real = Path(os.path.realpath(path))
    if not real.is_relative_to(root) or real.suffix != path.suffix:
        return None
    try:
        data = read.read(real, MAX_FILE_BYTES if path.suffix == ".json" else MAX_SMALL_FILE_BYTES)
    except StorageError as error:
        warn(str(error))
        return None
    if data is None:
        return None
    relative = os.fsencode(path.relative_to(root).as_posix()).decode(errors="replace")
    if path.suffix == ".md":
        note = Note(data, path.stem)
        for warning in note.describe(path, note.warnings):
            warn(warning)
        return RaiseDocument(relative, note.fields, note.content, created_text(note.memory) or "")
    data = Text(data).data
    try:
        if path.suffix == ".json":
            # The list of components stands alone, or under this key.
            value = orjson.loads(data)
            return RaiseDocument(relative, value if isinstance(value, dict) else {"components": value}, "")
        return RaiseDocument(relative, front_matter.load(data), readable(data))
    except ValueError as error:
        warn(f"{path} is left out of the graph: {error}")
        return None


def _slug(name: str) -> str:
    """The name in lower case, with hyphens between its words. The letters of every script are kept."""
    return re.sub(r"[\W_]+", "-", name.lower()).strip("-")


def _ascii_slug(name: str, replacement: str = "") -> str:
    """RaiSE's slug, with `replacement` for accented letters and punctuation, unless that leaves nothing."""
    return _slug(re.sub(r"[^a-z0-9 -]", replacement, name.lower())) or _slug(name)


def _plain(cell: str) -> str:
    """A cell's text without the emphasis, code marks or link around it."""
    return re.sub(r"^\[([^\]]*)\]\(.*\)$", r"\1", cell.strip("*` "))


def _summary(cells: list[str]) -> str:
    return " - ".join(filter(None, map(_plain, cells)))


def _mappings(value: object, key: str) -> list[tuple[str, Fields]]:
    """Each mapping in a list that has a text under `key`, with that text."""
    return [(name, item) for item in as_list(value) if isinstance(item, dict) and (name := as_text(item.get(key)))]


# Governance


def _requirements(document: RaiseDocument) -> GraphParts:
    for section in document.sections:
        if match := re.match(r"(RF-\d+):\s*(.*)", section.heading):
            name, title = match.groups()
            yield document.node("requirement", f"req-{name.lower()}", f"{title}. {section.body}", title=title)


def _outcomes(document: RaiseDocument) -> GraphParts:
    for cells in table_rows(document.text):
        if cells[0].startswith("**"):
            yield document.node("outcome", f"outcome-{_ascii_slug(cells[0])}", _summary(cells), title=_plain(cells[0]))


def _principles(document: RaiseDocument) -> GraphParts:
    for section in document.sections:
        if match := re.match(r"§(\d+)\.\s*(.+)", section.heading):
            number, title = match.groups()
            node_id = f"principle-{_ascii_slug(title)}"
            if number in _ALWAYS_ON_PRINCIPLES and section.level == _ITEM_LEVEL:
                # `rai` primes with the start of the content, which in its own index has no title.
                yield document.node("principle", node_id, section.body or title, title=title, always_on=True)
            else:
                yield document.node("principle", node_id, f"{title}. {section.body}", title=title)


def _guardrails(document: RaiseDocument) -> GraphParts:
    heading = None
    is_first_table = False
    for section in document.sections:
        if section.level == _ITEM_LEVEL:
            heading = section.heading
            is_first_table = True
        for table in tables_in(section.body):
            # RaiSE reads the first table after each such heading, wherever that is.
            is_read = heading and (is_first_table or section.level == _ITEM_LEVEL)
            for guardrail in map(Guardrail.from_row, table if is_read else ()):
                metadata: Fields = {"section": heading, "level": guardrail.level}
                # RaiSE's rule to the letter, so that `rai` primes the same after either build.
                if is_first_table and guardrail.level == "MUST" and guardrail.verification:
                    metadata["always_on"] = True
                text = guardrail._replace(verification=guardrail.verification.strip("` ")).text
                yield document.node("guardrail", f"guardrail-{guardrail.name.lower()}", text, **metadata)
            is_first_table = False


def _terms(document: RaiseDocument) -> GraphParts:
    part = None
    for section in document.sections:
        if section.level == _ITEM_LEVEL - 1:
            part = section.heading
        if section.level != _ITEM_LEVEL or part is None or part in _NOT_DEFINITIONS:
            continue
        title = re.split(_VERSION_NOTE, section.heading)[0].replace("⚠️", "").strip()
        # A translation may follow in brackets.
        if name := re.sub(r"\([^()]+\)$", "", title).strip():
            yield document.node("term", f"term-{_ascii_slug(name, '-')}", section.body or title, title=title)


def _decision(document: RaiseDocument) -> GraphParts:
    if name := document.field("id"):
        title = document.field("title") or document.title
        # The prefix fits both "Decision" and "Decisión".
        content = " - ".join(filter(None, [title, document.body_under("decisi")]))
        yield document.node(
            "decision", f"decision-{name.lower()}", content, title=title, status=document.field("status")
        )


def _identity(document: RaiseDocument) -> GraphParts:
    for name, value in _mappings(document.fields.get("values"), "name"):
        content = " — ".join(filter(None, [name, as_text(value.get("description"))]))
        number = as_text(value.get("number")) or _slug(name)
        yield document.node("principle", f"RAI-VAL-{number}", content, always_on=True, identity_type="value")
    for position, (kind, text) in enumerate(boundaries_in(document.fields), start=1):
        node_id = f"RAI-BND-{position}"
        yield document.node("principle", node_id, text, always_on=True, identity_type="boundary", boundary_kind=kind)


# Work


def _releases(document: RaiseDocument) -> GraphParts:
    for first, *cells in table_rows(document.text):
        release = _plain(first).lower()
        if release.startswith("rel-"):
            yield document.node("release", release, _summary(cells))
            for epic in re.findall(rf"\b{_EPIC_ID}\b", cells[-1] if cells else ""):
                yield Relation("part_of", f"epic-{epic.lower()}", release)


def _backlog(document: RaiseDocument) -> GraphParts:
    if document.title.lower().startswith("backlog:"):
        project = document.title.partition(":")[2].strip()
        yield document.node("project", f"project-{project}", f"Project backlog for {project}", name=project)
    for first, *cells in table_rows(document.text):
        epic = _plain(first)
        if re.fullmatch(_EPIC_ID, epic):
            yield document.node("epic", f"epic-{epic.lower()}", _summary(cells[:2]), epic_id=epic)


def _epic(document: RaiseDocument) -> GraphParts:
    # The folder's name is like e1-auth, or e1b-auth for the same epic.
    prefix = document.folder.partition("-")[0].lower()
    number = re.match(r"e\d+", prefix)
    epic_node = f"epic-{number[0] if number else prefix}"
    objective, _, _table = document.body_under("objective").partition("\n|")
    yield document.node("epic", epic_node, f"{document.title or document.folder}. {objective}", title=document.title)
    for first, *cells in table_rows(document.text):
        story = _plain(first)
        if re.fullmatch(_STORY_ID, story):
            yield document.node("story", f"story-{_slug(story)}", f"{story}: {_summary(cells)}", story_id=story)
            yield Relation("part_of", f"story-{_slug(story)}", epic_node)


def _skill(document: RaiseDocument) -> GraphParts:
    skill = f"/{document.field('name') or document.folder}"
    metadata = document.fields.get("metadata")
    if not isinstance(metadata, dict):
        metadata = {}
    yield document.node("skill", skill, document.field("description") or document.title)._replace(metadata=metadata)
    for key, edge_type in _SKILL_EDGES.items():
        for other in as_texts(metadata.get(key)):
            yield Relation(edge_type, skill, f"/{other.lstrip('/')}")


def _artifact(document: RaiseDocument) -> GraphParts:
    if kind := document.field("artifact_type"):
        work = document.field("story") or document.field("epic") or "unknown"
        content = document.fields.get("content")
        summary = as_text(content.get("summary")) if isinstance(content, dict) else None
        yield document.node("artifact", f"artifact-{work.lower()}-{kind}", summary or document.text, artifact_type=kind)


# Architecture


def _components(document: RaiseDocument) -> GraphParts:
    for name, record in _mappings(document.fields.get("components"), "id"):
        node = document.node("component", name, as_text(record.get("content")) or name)
        if isinstance(metadata := record.get("metadata"), dict):
            # A scope would mark the node as a memory.
            node = node._replace(metadata={key: value for key, value in metadata.items() if key != "scope"})
        source_file = as_text(record.get("source_file")) or document.path
        yield node._replace(source_file=source_file, created=as_text(record.get("created")) or "")


def _module(document: RaiseDocument) -> GraphParts:
    name = document.field("name") or document.stem
    yield document.node("module", f"mod-{name}", document.field("purpose") or document.title or name)
    for other in as_texts(document.fields.get("depends_on")):
        yield Relation("depends_on", f"mod-{name}", f"mod-{other}")


def _architecture(document: RaiseDocument) -> GraphParts:
    kind = document.field("type") or ""
    if kind == "module":
        yield from _module(document)
        return
    node_id = _ARCHITECTURE_IDS.get(kind, f"arch-{_slug(document.stem)}")
    yield document.node("architecture", node_id, document.text or document.stem, title=document.title)
    if kind == "architecture_design":
        for name, layer in _mappings(document.fields.get("layers"), "name"):
            yield from _group(document, "layer", f"lyr-{name}", layer, "in_layer")
    if kind == "architecture_domain_model":
        contexts = _mappings(document.fields.get("bounded_contexts"), "name")
        for key in _SINGLE_CONTEXTS:
            if (single := document.fields.get(key)) and isinstance(single, dict):
                contexts.append((_slug(key), single))
        for name, context in contexts:
            yield from _group(document, "bounded_context", f"bc-{name}", context, "belongs_to")


def _group(document: RaiseDocument, node_type: str, node_id: str, fields: Fields, edge_type: str) -> GraphParts:
    """A layer or a bounded context, and an edge to it from each of its modules."""
    modules = list(as_texts(fields.get("modules")))
    yield document.node(node_type, node_id, as_text(fields.get("description")) or node_id, modules=modules)
    for name in modules:
        yield Relation(edge_type, f"mod-{name}", node_id)


# Where two files describe one node, the first here wins. `rai` primes in this order too.
_READERS: list[tuple[str, Callable[[RaiseDocument], GraphParts]]] = [
    ("governance/prd.md", _requirements),
    ("governance/vision.md", _outcomes),
    ("framework/reference/constitution.md", _principles),
    ("governance/guardrails.md", _guardrails),
    ("governance/roadmap.md", _releases),
    ("work/epics/*/scope.md", _epic),
    ("governance/backlog.md", _backlog),
    ("framework/reference/glossary.md", _terms),
    ("governance/adrs/adr-*.md", _decision),
    ("dev/decisions/v2/adr-*.md", _decision),
    ("dev/decisions/adr-*.md", _decision),
    (".claude/skills/*/SKILL.md", _skill),
    ("work/discovery/components-validated.json", _components),
    (".raise/artifacts/*.yaml", _artifact),
    ("governance/architecture/*.yaml", _architecture),
    ("governance/architecture/*.md", _architecture),
    ("governance/architecture/modules/*.yaml", _module),
    ("governance/architecture/modules/*.md", _module),
    (".raise/rai/identity/core.yaml", _identity),
]
