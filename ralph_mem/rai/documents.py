"""Graph nodes from the project's governance, work tracking and skills, at the places where RaiSE keeps them.

How a name in a document becomes part of a node's id.

One of the project's documents: its fields and its sections.

Graph nodes from data rather than prose: architecture, components, artifacts and the agent's identity.
"""

import os
import re
from collections.abc import Callable, Iterable, Iterator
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
from ralph_mem.rai.graph import ALIAS, Graph, GraphParts, Node, Relation
from ralph_mem.text.markdown import Section, table_rows, tables_in


def slug(name: str) -> str:
    """The name in lower case, with hyphens between its words. The letters of every script are kept."""
    return re.sub(r"[\W_]+", "-", name.lower()).strip("-")


def title_slug(name: str) -> str:
    """RaiSE's slug for an outcome or a principle: accented letters and punctuation are dropped."""
    kept = re.sub(r"[^a-z0-9 -]", "", name.lower())
    return slug(kept) or slug(name)


def term_slug(name: str) -> str:
    """RaiSE's slug for a glossary term: accented letters and punctuation become hyphens."""
    return slug(re.sub(r"[^a-z0-9]", "-", name.lower())) or slug(name)


_MAX_CONTENT = 1000
_HEADING = r"(?m)^(#{1,6})[ \t]+(.*)$"


class Document:
    def __init__(self, path: str, fields: Fields, text: str, created: str = "") -> None:
        """`path` is relative to the project's root."""
        self.path = path
        self.stem = PurePosixPath(path).stem
        self.folder = PurePosixPath(path).parent.name
        self.fields = fields
        self.text = text
        self.sections = _sections_as_raise_cuts(text)
        self._created = created

    @property
    def title(self) -> str:
        for section in self.sections:
            if section.level == 1:
                return section.heading
        return ""

    def field(self, key: str) -> str | None:
        return as_text(self.fields.get(key))

    def body_under(self, prefix: str) -> str:
        """The body of the first section whose heading, in lower case, starts with `prefix`."""
        for section in self.sections:
            if section.heading.lower().startswith(prefix):
                return section.body
        return ""

    def node(self, node_type: str, node_id: str, content: str, *, alias: str = "", **metadata: Any) -> Node:
        if alias and alias != node_id:
            metadata[ALIAS] = alias
        content = content.strip()
        if not metadata.get("always_on"):
            content = content[:_MAX_CONTENT]
        return Node(node_id, node_type, content, self.path, self._created, metadata)


def _sections_as_raise_cuts(text: str) -> list[Section]:
    """RaiSE sees a heading inside a code fence too. We do the same here, so that both graphs have the same nodes."""
    # After the text above the first heading, the parts come in threes.
    parts = re.split(_HEADING, text)
    threes = zip(parts[1::3], parts[2::3], parts[3::3], strict=True)
    return [Section(len(marks), heading.strip(), body.strip()) for marks, heading, body in threes]


_ARCHITECTURE_IDS = {
    "architecture_context": "arch-context",
    "architecture_design": "arch-design",
    "architecture_domain_model": "arch-domain-model",
}
# Keys of the domain model that each describe one more bounded context.
_SINGLE_CONTEXTS = ("shared_kernel", "application_layer", "distribution")


def module(document: Document) -> GraphParts:
    name = document.field("name") or document.stem
    yield document.node("module", f"mod-{name}", document.field("purpose") or document.title or name)
    for other in as_texts(document.fields.get("depends_on")):
        yield Relation("depends_on", f"mod-{name}", f"mod-{other}")


def architecture(document: Document) -> GraphParts:
    kind = document.field("type") or ""
    if kind == "module":
        yield from module(document)
        return
    by_name = f"arch-{slug(document.stem)}"
    node_id = _ARCHITECTURE_IDS.get(kind, by_name)
    yield document.node("architecture", node_id, document.text or document.stem, alias=by_name, title=document.title)
    if kind == "architecture_design":
        for name, layer in _named(document.fields.get("layers")):
            yield from _group(document, "layer", f"lyr-{name}", layer, "in_layer")
    if kind == "architecture_domain_model":
        for name, context in _contexts(document.fields):
            yield from _group(document, "bounded_context", f"bc-{name}", context, "belongs_to")


def components(document: Document) -> GraphParts:
    for record in _mappings(document.fields.get("components")):
        name = as_text(record.get("id"))
        if not name:
            continue
        node = document.node("component", name, as_text(record.get("content")) or name)
        metadata = record.get("metadata")
        if isinstance(metadata, dict):
            # A scope would mark the node as a memory.
            node = node._replace(metadata={key: value for key, value in metadata.items() if key != "scope"})
        source_file = as_text(record.get("source_file")) or document.path
        yield node._replace(source_file=source_file, created=as_text(record.get("created")) or "")


def artifact(document: Document) -> GraphParts:
    kind = document.field("artifact_type")
    if not kind:
        return
    work = document.field("story") or document.field("epic") or "unknown"
    summary = None
    if isinstance(content := document.fields.get("content"), dict):
        summary = as_text(content.get("summary"))
    yield document.node("artifact", f"artifact-{work.lower()}-{kind}", summary or document.text, artifact_type=kind)


def identity(document: Document) -> GraphParts:
    for name, value in _named(document.fields.get("values")):
        content = " — ".join(filter(None, [name, as_text(value.get("description"))]))
        number = as_text(value.get("number")) or slug(name)
        yield document.node("principle", f"RAI-VAL-{number}", content, always_on=True, identity_type="value")
    for position, (kind, text) in enumerate(boundaries_in(document.fields), start=1):
        node_id = f"RAI-BND-{position}"
        yield document.node("principle", node_id, text, always_on=True, identity_type="boundary", boundary_kind=kind)


def _contexts(model: Fields) -> Iterator[tuple[str, Fields]]:
    yield from _named(model.get("bounded_contexts"))
    for key in _SINGLE_CONTEXTS:
        context = model.get(key)
        if context and isinstance(context, dict):
            yield slug(key), context


def _group(document: Document, node_type: str, node_id: str, fields: Fields, edge_type: str) -> GraphParts:
    """A layer or a bounded context, and an edge to it from each of its modules."""
    modules = list(as_texts(fields.get("modules")))
    yield document.node(node_type, node_id, as_text(fields.get("description")) or node_id, modules=modules)
    for name in modules:
        yield Relation(edge_type, f"mod-{name}", node_id)


def _named(value: object) -> Iterator[tuple[str, Fields]]:
    for fields in _mappings(value):
        if name := as_text(fields.get("name")):
            yield name, fields


def _mappings(value: object) -> list[Fields]:
    return [item for item in as_list(value) if isinstance(item, dict)]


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
# Where the remark on a version starts in a term's heading.
_VERSION_REMARK = r"\*\*(?:DEPRECATED|\[ACTUALIZADO|\[NUEVO)\s|\[v\d"
# The key in a skill's metadata, and the edge to each skill that it names.
_SKILL_EDGES = {"raise.prerequisites": "needs_context", "raise.next": "related_to"}


def read_documents(root: Path, warn: Warn) -> Graph:
    """The graph of the documents alone. Its edges may name nodes that do not exist."""
    nodes: dict[str, Node] = {}
    edges = []
    for part in _graph_parts(root, warn):
        if isinstance(part, Node):
            nodes.setdefault(part.id, part)
        else:
            edges.append(part)
    return Graph(list(nodes.values()), edges)


def _graph_parts(root: Path, warn: Warn) -> GraphParts:
    for pattern, parts_of in _READERS:
        for path in sorted(root.glob(pattern)):
            document = _read(root, path, warn)
            if document:
                yield from parts_of(document)


def _read(root: Path, path: Path, warn: Warn) -> Document | None:
    """None if it cannot be read, or is a symlink to anything but the project's own file of that kind."""
    real = Path(os.path.realpath(path))
    if not real.is_relative_to(root) or real.suffix != path.suffix:
        return None
    limit = MAX_SMALL_FILE_BYTES
    if path.suffix == ".json":
        limit = MAX_FILE_BYTES
    try:
        data = read.read(real, limit)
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
        return Document(relative, note.fields, note.content, created_text(note.memory) or "")
    data = Text(data).data
    try:
        if path.suffix == ".json":
            return Document(relative, _component_fields(data), "")
        return Document(relative, front_matter.load(data), readable(data))
    except ValueError as error:
        warn(f"{path} is left out of the graph: {error}")
        return None


def _component_fields(data: bytes) -> Fields:
    """The list stands alone, or under the key `components`."""
    value = orjson.loads(data)
    if isinstance(value, dict):
        return value
    return {"components": value}


def _plain(cell: str) -> str:
    """A cell's text without the emphasis, code marks or link around it."""
    return re.sub(r"^\[([^\]]*)\]\(.*\)$", r"\1", cell.strip("*` "))


def _summary(cells: list[str]) -> str:
    return _joined(map(_plain, cells))


def _joined(texts: Iterable[str]) -> str:
    return " - ".join(text for text in texts if text)


def _requirements(document: Document) -> GraphParts:
    for section in document.sections:
        if match := re.match(r"(RF-\d+):\s*(.*)", section.heading):
            name, title = match.groups()
            yield document.node("requirement", f"req-{name.lower()}", f"{title}. {section.body}", title=title)


def _outcomes(document: Document) -> GraphParts:
    for cells in table_rows(document.text):
        name = cells[0]
        if name.startswith("**"):
            node_id = f"outcome-{title_slug(name)}"
            yield document.node("outcome", node_id, _summary(cells), alias=f"outcome-{slug(name)}", title=_plain(name))


def _guardrails(document: Document) -> GraphParts:
    heading = None
    is_first_table = False
    for section in document.sections:
        if section.level == _ITEM_LEVEL:
            heading = section.heading
            is_first_table = True
        for table in tables_in(section.body):
            # RaiSE reads the first table after each such heading, wherever that is.
            if heading and (is_first_table or section.level == _ITEM_LEVEL):
                for cells in table:
                    yield _guardrail(document, Guardrail.from_row(cells), heading, may_prime=is_first_table)
            is_first_table = False


def _guardrail(document: Document, guardrail: Guardrail, heading: str, *, may_prime: bool) -> Node:
    """`always_on` follows RaiSE's rule to the letter, so that `rai` primes the same after either build."""
    metadata: Fields = {"section": heading, "level": guardrail.level}
    if may_prime and guardrail.level == "MUST" and guardrail.verification:
        metadata["always_on"] = True
    text = guardrail._replace(verification=guardrail.verification.strip("` ")).text
    alias = f"guardrail-{slug(guardrail.name)}"
    return document.node("guardrail", f"guardrail-{guardrail.name.lower()}", text, alias=alias, **metadata)


def _releases(document: Document) -> GraphParts:
    for first, *cells in table_rows(document.text):
        release = _plain(first).lower()
        if not release.startswith("rel-"):
            continue
        yield document.node("release", release, _summary(cells))
        if not cells:
            continue
        for epic in re.findall(rf"\b{_EPIC_ID}\b", cells[-1]):
            yield Relation("part_of", f"epic-{epic.lower()}", release)


def _backlog(document: Document) -> GraphParts:
    if document.title.lower().startswith("backlog:"):
        project = document.title.partition(":")[2].strip()
        content = f"Project backlog for {project}"
        yield document.node("project", f"project-{project}", content, alias=f"project-{slug(project)}", name=project)
    for first, *cells in table_rows(document.text):
        epic = _plain(first)
        if re.fullmatch(_EPIC_ID, epic):
            yield document.node("epic", f"epic-{epic.lower()}", _summary(cells[:2]), epic_id=epic)


def _epic(document: Document) -> GraphParts:
    # The folder's name is like e1-auth.
    number, _, _ = document.folder.partition("-")
    alias = epic_node = f"epic-{number.lower()}"
    if match := re.match(r"epic-e\d+", alias):
        epic_node = match[0]
    objective, _, _table = document.body_under("objective").partition("\n|")
    content = f"{document.title or document.folder}. {objective}"
    yield document.node("epic", epic_node, content, alias=alias, title=document.title)
    for first, *cells in table_rows(document.text):
        story = _plain(first)
        if re.fullmatch(_STORY_ID, story):
            story_node = f"story-{slug(story)}"
            yield document.node("story", story_node, f"{story}: {_summary(cells)}", story_id=story)
            yield Relation("part_of", story_node, epic_node)


def _decision(document: Document) -> GraphParts:
    name = document.field("id")
    if not name:
        return
    title = document.field("title") or document.title
    # The prefix fits both "Decision" and "Decisión".
    content = _joined([title, document.body_under("decisi")])
    alias = f"decision-{slug(name)}"
    status = document.field("status")
    yield document.node("decision", f"decision-{name.lower()}", content, alias=alias, title=title, status=status)


def _principles(document: Document) -> GraphParts:
    for section in document.sections:
        match = re.match(r"§(\d+)\.\s*(.+)", section.heading)
        if not match:
            continue
        number, title = match.groups()
        metadata: Fields = {"title": title, "alias": f"principle-{slug(title)}"}
        content = f"{title}. {section.body}"
        if number in _ALWAYS_ON_PRINCIPLES and section.level == _ITEM_LEVEL:
            # `rai` primes with the start of the content, which in its own index has no title.
            metadata["always_on"] = True
            content = section.body or title
        yield document.node("principle", f"principle-{title_slug(title)}", content, **metadata)


def _terms(document: Document) -> GraphParts:
    part = None
    for section in document.sections:
        if section.level == _ITEM_LEVEL - 1:
            part = section.heading
        if section.level != _ITEM_LEVEL or part is None or part in _NOT_DEFINITIONS:
            continue
        title = re.split(_VERSION_REMARK, section.heading)[0].replace("⚠️", "").strip()
        # A translation may follow in brackets.
        name = re.sub(r"\([^()]+\)$", "", title).strip()
        if name:
            yield document.node("term", f"term-{term_slug(name)}", section.body or title, title=title)


def _skill(document: Document) -> GraphParts:
    skill = f"/{document.field('name') or document.folder}"
    metadata = document.fields.get("metadata")
    if not isinstance(metadata, dict):
        metadata = {}
    node = document.node("skill", skill, document.field("description") or document.title)
    yield node._replace(metadata=metadata)
    for key, edge_type in _SKILL_EDGES.items():
        for other in as_texts(metadata.get(key)):
            yield Relation(edge_type, skill, f"/{other.lstrip('/')}")


# Where two files describe one node, the first here wins. `rai` primes in this order too.
_READERS: list[tuple[str, Callable[[Document], GraphParts]]] = [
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
    ("work/discovery/components-validated.json", components),
    (".raise/artifacts/*.yaml", artifact),
    ("governance/architecture/*.yaml", architecture),
    ("governance/architecture/*.md", architecture),
    ("governance/architecture/modules/*.yaml", module),
    ("governance/architecture/modules/*.md", module),
    (".raise/rai/identity/core.yaml", identity),
]
