"""Assembling the graph from all memory and the project's documents, and writing RaiSE's index.json.

The edges that RaiSE infers, found in time that grows in step with the number of nodes.

Naming the file that holds a memory, in a way that says nothing about this machine.
"""

import re
from collections import Counter, defaultdict, deque
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import chain
from pathlib import Path

from ralph_mem.files import write
from ralph_mem.formats.fields import Fields, as_texts, created_text, vote_fields, without_empty
from ralph_mem.formats.jsonl.records import record_fields
from ralph_mem.formats.kinds import KINDS, FileKind, kind_of
from ralph_mem.formats.memories_md.entries import with_title
from ralph_mem.index.filters import Filter
from ralph_mem.index.query import Edge
from ralph_mem.index.tiers import is_binding
from ralph_mem.model.memory import PIN_TAG, SIGNAL_TYPES, Memory, MemoryType, Scope
from ralph_mem.model.secrets import masked
from ralph_mem.project import Project
from ralph_mem.rai.documents import read_documents
from ralph_mem.rai.graph import Graph, Node, Relation, read_index
from ralph_mem.recall.links import names_of, origins_of
from ralph_mem.store import layout
from ralph_mem.store.privacy import shareable_scope
from ralph_mem.store.store import Store

_MIN_SHARED = 2
_MIN_KEYWORD_LENGTH = 4
_RELATED_WEIGHT = 0.5
# RaiSE links every pair that shares two keywords, so its edges grow with the square of the nodes.
_RELATED_PER_NODE = 10
_NODES_PER_KEYWORD = 30
_NOT_KEYWORDS = frozenset(
    """
    above after again also been before being below between both could dare does during each either every from
    further have here into just might more most must need neither once only other ought same shall should some
    such than that then there these this those through under used very were when where will with would
    """.split()
)


def learned_from(memories: Sequence[Memory]) -> Iterator[Relation]:
    """An edge from each memory to the session of each story that it was learned from."""
    sessions = _session_ids_by_name(memories)
    for memory in memories:
        targets = {sessions[origin] for origin in origins_of(memory) if origin in sessions}
        for target in sorted(targets):
            yield Relation("learned_from", memory.id, target)


def _session_ids_by_name(memories: Sequence[Memory]) -> dict[str, str]:
    """A name that several sessions go by means the first."""
    sessions: dict[str, str] = {}
    for memory in memories:
        if memory.memory_type is MemoryType.SESSION:
            for name in names_of(memory):
                sessions.setdefault(name, memory.id)
    return sessions


def related(nodes: Sequence[Node]) -> Iterator[Relation]:
    """Edges to each node from those of the earlier nodes that share the most keywords with it."""
    keywords = [_keywords(node) for node in nodes]
    # For each keyword, the positions of the latest nodes that have it.
    latest: defaultdict[str, deque[int]] = defaultdict(_no_positions)
    for position, words in enumerate(keywords):
        # Sorted, so that ties fall the same way in every run.
        ordered = sorted(words)
        shared = Counter(chain.from_iterable(latest[word] for word in ordered))
        for earlier, count in shared.most_common(_RELATED_PER_NODE):
            if count >= _MIN_SHARED:
                metadata = {"shared_keywords": sorted(words & keywords[earlier])}
                yield Relation("related_to", nodes[earlier].id, nodes[position].id, _RELATED_WEIGHT, metadata)
        for word in ordered:
            latest[word].append(position)


def _no_positions() -> deque[int]:
    return deque(maxlen=_NODES_PER_KEYWORD)


def _keywords(node: Node) -> set[str]:
    words = re.sub(r"[^\w\s]|_", "", node.content.lower()).split()
    tags = {tag.lower() for tag in as_texts(node.metadata.get("context"))}
    return tags | {word for word in words if len(word) >= _MIN_KEYWORD_LENGTH and word not in _NOT_KEYWORDS}


_PRIVATE_FOLDERS = {Scope.PERSONAL: layout.PERSONAL_FOLDER, Scope.GLOBAL: "~/.rai"}


def source_file_of(memory: Memory, store: Store) -> str:
    """Where the file lies by default, whatever symlink, worktree or variable has put it elsewhere."""
    if memory.path:
        return memory.path
    home = store.file_for(memory).path
    kind = _kind_kept_at(home)
    name = home.name
    if kind.is_one_memory:
        name = f"{memory.id}.md"
    return f"{_folder_of(kind, memory.scope)}/{name}"


@lru_cache
def _kind_kept_at(home: Path) -> FileKind:
    """`home` is a store's path: its one file, or its folder if each memory has a file."""
    for kind in KINDS:
        if kind.is_one_memory and Path(kind.folder).name == home.name:
            return kind
    return kind_of(home)


def _folder_of(kind: FileKind, scope: Scope) -> str:
    if scope is Scope.PROJECT:
        return kind.folder
    # A private scope has in one folder what the project has in Ralph's and in RaiSE's.
    subfolder = kind.folder.removeprefix(layout.AGENT_FOLDER).removeprefix(layout.RAISE_FOLDER)
    return _PRIVATE_FOLDERS[scope] + subfolder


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
    inferred = related(masked(nodes))
    edges = [*map(_relation, links), *documents.edges, *learned_from(memories), *inferred]
    return Graph(nodes, [edge for edge in edges if edge.source in nodes_by_id and edge.target in nodes_by_id])


def build(project: Project, output: Path | None) -> Graph:
    """Write the graph at `output`, or else where `rai` reads it, hidden from git."""
    if output is None:
        output = project.root / layout.GRAPH_INDEX
        write.hide_from_git(layout.checked_folder(output.parent), (*write.WORKING_FILES, f"/{output.name}"))
    scope = shareable_scope(project.files.values(), output, None, project.notify)
    graph = assemble(project, scope)
    write.overwrite(output, masked(graph).to_json())
    return graph


def _relation(link: Edge) -> Relation:
    return Relation("related_to", link.source, link.target, metadata=without_empty({"link": True, "why": link.why}))


def _node(memory: Memory, store: Store) -> Node:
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


def load(project: Project, index: Path | None, scope: Scope | None, *, with_edges: bool) -> Graph:
    """The graph as the files now are, unless an index is named."""
    if index is None:
        return assemble(project, scope, with_edges=with_edges)
    graph = read_index(index)
    if scope is None:
        return graph
    nodes = [node for node in graph.nodes if node.metadata.get("scope", Scope.PROJECT) == scope]
    return Graph(nodes, graph.edges)
