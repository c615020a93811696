"""Assembling the graph from all memory and the project's documents, and writing it as RaiSE's index.json."""

from collections import Counter, defaultdict, deque
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import chain
from pathlib import Path

from ralph_mem.files import write
from ralph_mem.formats.fields import as_texts, created_text, vote_fields, without_empty
from ralph_mem.formats.jsonl.records import record_fields
from ralph_mem.formats.kinds import AGENT_FOLDER, MEMORIES_FILE, NOTES_FOLDER, RAISE_FOLDER, RECORD_FILES
from ralph_mem.formats.memories_md.entries import with_title
from ralph_mem.index.filters import Filter
from ralph_mem.index.sources import is_binding
from ralph_mem.model.memory import NOTE_TYPES, PIN_TAG, SIGNAL_TYPES, Memory, Scope
from ralph_mem.model.secrets import masked
from ralph_mem.project import Project
from ralph_mem.rai.documents import read_documents
from ralph_mem.rai.graph import Graph, Node, Relation, read_index
from ralph_mem.recall.links import all_sessions, cited_sessions, sessions_by_name
from ralph_mem.store import layout
from ralph_mem.store.privacy import shareable_scope
from ralph_mem.store.store import Store
from ralph_mem.text.words import STOP_WORDS, word_set

_NOT_METADATA = ("id", "type", "content", "created", "date", "votes", "allowed_secrets")
_PRIVATE_FOLDERS = {Scope.PERSONAL: layout.PERSONAL_FOLDER, Scope.GLOBAL: "~/.rai"}
_MIN_SHARED_KEYWORDS = 2
_MIN_KEYWORD_LENGTH = 4
_RELATED_WEIGHT = 0.5
# RaiSE links every pair that shares two keywords, so its edges grow with the square of the nodes.
_RELATED_PER_NODE = 10
_NODES_PER_KEYWORD = 30


def build(project: Project, output: Path | None) -> Graph:
    """Write the graph at `output`, or else where `rai` reads it, hidden from git."""
    if output is None:
        output = project.root / layout.GRAPH_INDEX
        write.hide_from_git(layout.checked_folder(output.parent), (*write.WORKING_FILES, f"/{output.name}"))
    graph = assemble(project, shareable_scope(project.files.values(), output, None, project.notify), mask=True)
    write.overwrite(output, graph.to_json())
    return graph


def load(project: Project, index: Path | None, scope: Scope | None, *, with_edges: bool) -> Graph:
    """The graph as the files now are, unless an index is named."""
    if index is None:
        return assemble(project, scope, with_edges=with_edges)
    graph = read_index(index)
    if scope is not None:
        graph.nodes = [node for node in graph.nodes if node.metadata.get("scope", Scope.PROJECT) == scope]
    return graph


def assemble(project: Project, scope: Scope | None = None, *, with_edges: bool = True, mask: bool = False) -> Graph:
    """The graph as the files now are, with `mask` without credentials. A memory wins an id over a document."""
    with project.index.open(local=True) as snapshot:
        memories = snapshot.memories(Filter(scope=scope, superseded=False))
        links = snapshot.edges(scope)
        sessions = all_sessions(snapshot, scope)
    # These are among the documents' nodes, under RaiSE's ids.
    memories = [memory for memory in memories if not is_binding(memory)]
    documents = read_documents(project.root, project.warn)
    stores = {each: project.store(each) for each in Scope}
    by_id: dict[str, Node] = {}
    for node in [_make_node(memory, stores[memory.scope]) for memory in memories] + documents.nodes:
        by_id.setdefault(node.id, node)
    nodes = list(by_id.values())
    if not with_edges:
        return Graph(masked(nodes) if mask else nodes)
    edges = [
        Relation("related_to", link.source, link.target, metadata=without_empty({"link": True, "why": link.why}))
        for link in links
    ]
    edges += [*documents.edges, *learned_from(memories, sessions)]
    graph = Graph(nodes, [edge for edge in edges if edge.source in by_id and edge.target in by_id])
    # An inferred edge names the words that its ends share, and a credential must not be among them.
    masked_graph = masked(graph)
    if mask:
        graph = masked_graph
    graph.edges += _infer_related(masked_graph.nodes)
    return graph


def learned_from(memories: Sequence[Memory], sessions: Sequence[Memory]) -> Iterator[Relation]:
    """An edge from each memory to the session of each story that it was learned from, if that is among them.

    A name that several sessions go by means the first.
    """
    present = {(memory.scope, memory.id) for memory in memories}
    by_name = sessions_by_name(sessions)
    for memory in memories:
        firsts = (
            next((session.id for session in named if (session.scope, session.id) in present), None)
            for named in cited_sessions(memory, by_name)
        )
        yield from (Relation("learned_from", memory.id, target) for target in sorted(set(filter(None, firsts))))


def _infer_related(nodes: Sequence[Node]) -> Iterator[Relation]:
    """Edges to each node from those of the earlier nodes that share the most keywords with it."""
    keywords = []
    # For each keyword, the positions of the latest nodes that have it.
    latest: defaultdict[str, deque[int]] = defaultdict(partial(deque, maxlen=_NODES_PER_KEYWORD))
    for position, node in enumerate(nodes):
        words = {word for word in word_set(node.content) - STOP_WORDS if len(word) >= _MIN_KEYWORD_LENGTH}
        words.update(tag.lower() for tag in as_texts(node.metadata.get("context")))
        keywords.append(words)
        # Sorted, so that ties fall the same way in every run.
        shared = Counter(chain.from_iterable(latest[word] for word in sorted(words)))
        for earlier, count in shared.most_common(_RELATED_PER_NODE):
            if count >= _MIN_SHARED_KEYWORDS:
                metadata = {"shared_keywords": sorted(words & keywords[earlier])}
                yield Relation("related_to", nodes[earlier].id, node.id, _RELATED_WEIGHT, metadata)
        for word in words:
            latest[word].append(position)


def _make_node(memory: Memory, store: Store) -> Node:
    """A memory with its fields under RaiSE's names."""
    if memory.memory_type in SIGNAL_TYPES:
        fields = record_fields(memory)
    else:
        fields = {"context": list(memory.tags), **memory.details, **vote_fields(memory.votes)}
        fields |= without_empty({"title": memory.title, PIN_TAG: memory.pinned or None})
    metadata = {key: value for key, value in fields.items() if key not in _NOT_METADATA}
    return Node(
        id=memory.id,
        type=memory.memory_type.value,
        content=with_title(memory.content, memory.title) if memory.content else memory.title or "",
        source_file=memory.path or _default_path(memory, store),
        created=created_text(memory) or "",
        metadata=metadata | without_empty({"sub_type": memory.subtype, "scope": memory.scope.value}),
        allowed_secrets=memory.allowed_secrets,
    )


def _default_path(memory: Memory, store: Store) -> str:
    """Where the memory's file lies by default. A symlink, worktree or variable would tell of this machine."""
    # A private scope has in one folder what the project has in Ralph's and in RaiSE's.
    private = _PRIVATE_FOLDERS.get(memory.scope)
    if memory.memory_type in NOTE_TYPES:
        return f"{private or AGENT_FOLDER}/{NOTES_FOLDER}/{memory.id}.md"
    if store.file_for(memory).path == store.files.memories:
        return f"{private or AGENT_FOLDER}/{MEMORIES_FILE}"
    return f"{private or RAISE_FOLDER}/{RECORD_FILES[memory.memory_type]}"
