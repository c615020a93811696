"""Graph nodes from data rather than prose: architecture, components, artifacts and the agent's identity."""

from collections.abc import Iterator

from ralph_mem.formats.fields import Fields, as_list, as_text, as_texts
from ralph_mem.formats.governance import boundaries_in
from ralph_mem.rai.naming import slug
from ralph_mem.rai.network import GraphParts, Relation
from ralph_mem.rai.project_document import Document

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
