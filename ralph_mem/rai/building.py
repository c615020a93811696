"""Assembling the graph from all memory and the project's documents, and writing RaiSE's index.json."""

import os
from pathlib import Path

from ralph_mem.files import writing
from ralph_mem.formats.fields import vote_fields, without_empty
from ralph_mem.formats.records import record_fields
from ralph_mem.index.filters import Filter
from ralph_mem.model.memory import PIN_TAG, SIGNAL_TYPES, Memory, Scope
from ralph_mem.project.context import Project
from ralph_mem.project.privacy import shareable_scope
from ralph_mem.rai import inference
from ralph_mem.rai.documents import read_documents
from ralph_mem.rai.network import Graph, Node, Relation
from ralph_mem.stores import layout
from ralph_mem.stores.scope import ScopeStore

_NOT_METADATA = ("id", "type", "content", "created", "date", "votes")


def assemble(project: Project, scope: Scope | None = None, *, with_edges: bool = True) -> Graph:
    """The graph as the files now are."""
    memories, links = project.ask(
        lambda catalog: (catalog.memories(Filter(scope=scope, superseded=False)), catalog.edges()), local=True
    )
    documents = read_documents(project.root, project.warn)
    places = _Places(project)
    nodes: dict[str, Node] = {}
    for node in (*(_node(memory, places) for memory in memories), *documents.nodes):
        nodes.setdefault(node.id, node)
    graph = Graph(list(nodes.values()))
    if with_edges:
        made = [
            Relation("related_to", link.source, link.target, 1.0, without_empty({"link": True, "why": link.why}))
            for link in links
        ]
        edges = (*made, *documents.edges, *inference.learned_from(memories), *inference.related(graph.nodes))
        graph.edges = [edge for edge in edges if edge.source in nodes and edge.target in nodes]
    return graph


def build(project: Project, output: Path | None) -> Graph:
    path = output or project.root / layout.GRAPH_INDEX
    if output is None:
        writing.hide_from_git(layout.checked_folder(path.parent), (*writing.WORKING_FILES, f"/{path.name}"))
    graph = assemble(project, shareable_scope(project.files.values(), path, None, project.notify))
    writing.overwrite(path, graph.to_json())
    return graph


class _Places:
    """Where each memory's file is, as a path that says nothing about this machine."""

    def __init__(self, project: Project) -> None:
        self._stores: dict[Scope, ScopeStore] = {scope: project.store(scope) for scope in Scope}

    def of(self, memory: Memory) -> str:
        store = self._stores[memory.scope]
        home = store.home_of(memory)
        is_record = home in store.records.values()
        name = layout.RECORD_FILES[memory.memory_type] if is_record else home.path.name
        project_folder = layout.RAISE_FOLDER if is_record else os.path.dirname(layout.MEMORIES)
        folders = {Scope.PERSONAL: layout.PERSONAL_FOLDER, Scope.PROJECT: project_folder, Scope.GLOBAL: "~/.rai"}
        return f"{folders[memory.scope]}/{name}" + ("" if is_record or home is store.markdown else f"/{memory.id}.md")


def _node(memory: Memory, places: _Places) -> Node:
    if memory.memory_type in SIGNAL_TYPES:
        fields = record_fields(memory)
    else:
        fields = {"context": list(memory.tags), **memory.details, **vote_fields(memory.votes)}
        fields |= without_empty({"title": memory.title, PIN_TAG: memory.pinned or None})
    metadata = {key: value for key, value in fields.items() if key not in _NOT_METADATA}
    metadata |= without_empty({"sub_type": memory.subtype, "scope": memory.scope.value})
    created = memory.created.isoformat() if memory.created else ""
    content = memory.content or memory.title or ""
    return Node(memory.id, memory.memory_type.value, content, places.of(memory), created, metadata)
