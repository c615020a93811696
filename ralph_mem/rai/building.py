"""Assembling the graph from all memory and the project's documents, and writing RaiSE's index.json."""

from pathlib import Path

from ralph_mem.files import writing
from ralph_mem.formats.fields import Fields, created_text, vote_fields, without_empty
from ralph_mem.formats.lead_ins import with_title
from ralph_mem.formats.records import record_fields
from ralph_mem.index.catalog import Edge
from ralph_mem.index.filters import Filter
from ralph_mem.index.tiers import is_binding
from ralph_mem.model.masking import masked
from ralph_mem.model.memory import PIN_TAG, SIGNAL_TYPES, Memory, Scope
from ralph_mem.project.context import Project
from ralph_mem.project.privacy import shareable_scope
from ralph_mem.rai import inference
from ralph_mem.rai.documents import read_documents
from ralph_mem.rai.network import Graph, Node, Relation
from ralph_mem.rai.source_files import source_file_of
from ralph_mem.stores import layout
from ralph_mem.stores.scope import ScopeStore

_NOT_METADATA = ("id", "type", "content", "created", "date", "votes", "allowed_secrets")


def assemble(project: Project, scope: Scope | None = None, *, with_edges: bool = True) -> Graph:
    """The graph as the files now are. Where a memory and a document share an id, the memory is the node."""
    with project.index.open(local=True) as catalog:
        memories = catalog.memories(Filter(scope=scope, superseded=False))
        links = catalog.edges(scope)
    # These are among the documents' nodes, under RaiSE's ids.
    memories = [memory for memory in memories if not is_binding(memory)]
    documents = read_documents(project.root, project.warn)
    stores = {each: project.store(each) for each in Scope}
    memory_nodes = [_node(memory, stores[memory.scope]) for memory in memories]
    nodes_by_id: dict[str, Node] = {}
    for node in memory_nodes + documents.nodes:
        nodes_by_id.setdefault(node.id, node)
    nodes = list(nodes_by_id.values())
    if not with_edges:
        return Graph(nodes)
    # An inferred edge names the words that its ends share, and a credential must not be among them.
    related = inference.related(masked(nodes))
    edges = [*map(_relation, links), *documents.edges, *inference.learned_from(memories), *related]
    return Graph(nodes, [edge for edge in edges if edge.source in nodes_by_id and edge.target in nodes_by_id])


def build(project: Project, output: Path | None) -> Graph:
    """Write the graph at `output`, or else where `rai` reads it, hidden from git."""
    if output is None:
        output = project.root / layout.GRAPH_INDEX
        writing.hide_from_git(layout.checked_folder(output.parent), (*writing.WORKING_FILES, f"/{output.name}"))
    scope = shareable_scope(project.files.values(), output, None, project.notify)
    graph = assemble(project, scope)
    writing.overwrite(output, masked(graph).to_json())
    return graph


def _relation(link: Edge) -> Relation:
    return Relation("related_to", link.source, link.target, metadata=without_empty({"link": True, "why": link.why}))


def _node(memory: Memory, store: ScopeStore) -> Node:
    metadata = {key: value for key, value in _fields(memory).items() if key not in _NOT_METADATA}
    metadata |= without_empty({"sub_type": memory.subtype, "scope": memory.scope.value})
    return Node(
        id=memory.id,
        type=memory.memory_type.value,
        content=_content(memory),
        source_file=source_file_of(memory, store),
        created=created_text(memory) or "",
        metadata=metadata,
        allowed_secrets=memory.allowed_secrets,
    )


def _content(memory: Memory) -> str:
    if not memory.content:
        return memory.title or ""
    return with_title(memory.content, memory.title)


def _fields(memory: Memory) -> Fields:
    """A memory's fields under RaiSE's names."""
    if memory.memory_type in SIGNAL_TYPES:
        return record_fields(memory)
    fields = {"context": list(memory.tags), **memory.details, **vote_fields(memory.votes)}
    fields |= without_empty({"title": memory.title})
    if memory.pinned:
        fields[PIN_TAG] = True
    return fields
