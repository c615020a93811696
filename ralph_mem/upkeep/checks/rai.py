"""Checks of what `rai` reads: the sessions' numbers, and for `graph validate` the graph's sources, edges and index."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import partial
from graphlib import CycleError, TopologicalSorter
from itertools import pairwise
from pathlib import Path

from ralph_mem.index.filters import EVERYTHING, Filter
from ralph_mem.model import ids
from ralph_mem.model.errors import StorageError
from ralph_mem.model.memory import MemoryType, Scope
from ralph_mem.project import Project
from ralph_mem.rai import build
from ralph_mem.rai.documents import read_documents
from ralph_mem.rai.graph import Graph, read_index
from ralph_mem.recovery.archives import archived
from ralph_mem.store import layout
from ralph_mem.store.privacy import would_commit
from ralph_mem.upkeep.checks.files import check_files
from ralph_mem.upkeep.findings import Finding, run_checks


def check_sessions(project: Project) -> Iterator[Finding]:
    """What `rai session start` would warn of, in a project that `rai init` has set up."""
    if not (project.root / ".raise/manifest.yaml").exists():
        return
    path = project.files[Scope.PERSONAL].records[MemoryType.SESSION]
    sessions = project.index.memories(Filter(types=[MemoryType.SESSION], scope=Scope.PERSONAL, hidden=True), local=True)
    numbers = sorted(number for session in sessions if (number := ids.session_number(session.id)))
    for lower, higher in pairwise(numbers):
        if higher - lower > ids.WIDEST_SESSION_GAP:
            message = (
                f"`rai session start` warns of the gap between the sessions {lower} and {higher}. "
                "That does no harm, and `ralph-mem list --archived` shows any that can be restored"
            )
            yield Finding("session-id", message, path, is_fault=False)
    if numbers and numbers[-1] > ids.LAST_SESSION_NUMBER:
        message = f"`rai session start` warns of session numbers above {ids.LAST_SESSION_NUMBER}. That does no harm"
        yield Finding("session-id", message, path, is_fault=False)


def validate(project: Project, index_file: Path | None) -> list[Finding]:
    findings = run_checks(project, (_check_sources, _check_links, partial(_check_index, named=index_file)))
    # The index repeats what is wrong with the documents.
    in_documents = {finding.message for finding in findings if finding.path is None}
    return [finding for finding in findings if finding.path is None or finding.message not in in_documents]


def _check_sources(project: Project) -> Iterator[Finding]:
    yield from (finding for finding in check_files(project) if finding.is_fault and finding.kind != "credential")
    documents = read_documents(project.root, project.warn)
    # A roadmap may name an epic that is yet to be written, but a module depends only on what exists.
    documents.edges = [edge for edge in documents.edges if edge.type == "depends_on"]
    yield from _check_structure(documents, None)


def _check_links(project: Project) -> Iterator[Finding]:
    """The project's links to what does not exist. One to an archived memory is sound: a restore makes it hold again."""
    memories = project.index.memories(EVERYTHING)
    known = {memory.id for memory in memories} | {item.memory.id for item in archived(project)}
    for memory in memories:
        if memory.scope is Scope.PROJECT and not memory.elsewhere:
            for other in (link.other for link in memory.links if link.other not in known):
                message = f"dangling edge {memory.id} -> {other}. Run `ralph-mem unlink {memory.id} {other}`"
                yield Finding("dangling-edge", message)


def _check_index(project: Project, named: Path | None) -> Iterator[Finding]:
    path = named or project.root / layout.GRAPH_INDEX
    if not (named or path.exists()):
        yield Finding("no-index", "there is no index yet; `ralph-mem graph build` writes it", is_fault=False)
        return
    try:
        written = read_index(path)
    except StorageError as error:
        yield Finding("damage", str(error))
        return
    yield from _check_structure(written, path)
    scope = Scope.PROJECT if would_commit(path) else None
    if written.to_json() != build.assemble(project, scope, mask=True).to_json():
        yield Finding("out-of-date", "the index is out of date. Run `ralph-mem graph build`", path)


def _check_structure(graph: Graph, path: Path | None) -> Iterator[Finding]:
    counts = Counter(node.id for node in graph.nodes)
    for node_id, count in counts.items():
        if count > 1:
            yield Finding("duplicate-id", f"duplicate id {node_id}", path)
    dependencies = defaultdict(list)
    for edge in graph.edges:
        for end in (edge.source, edge.target):
            if end not in counts:
                yield Finding("dangling-edge", f"dangling edge {edge.source} -> {edge.target}: there is no {end}", path)
        if edge.type == "depends_on":
            dependencies[edge.source].append(edge.target)
    try:
        TopologicalSorter(dependencies).prepare()
    except CycleError as error:
        _, cycle = error.args
        yield Finding("cycle", f"dependency cycle: {' -> '.join(reversed(cycle))}", path)
