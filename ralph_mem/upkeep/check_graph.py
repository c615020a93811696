"""Checks of the graph: its source files, its edges, and whether index.json is up to date."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

from ralph_mem.editing.restoring import archived
from ralph_mem.errors import StorageError
from ralph_mem.index.filters import EVERYTHING
from ralph_mem.model.memory import Scope
from ralph_mem.project.context import Project
from ralph_mem.project.privacy import would_commit
from ralph_mem.rai import building
from ralph_mem.rai.documents import read_documents
from ralph_mem.rai.network import Graph, read_index
from ralph_mem.stores import layout
from ralph_mem.upkeep.doctor import file_findings
from ralph_mem.upkeep.findings import Finding


def validate(project: Project, index: Path | None) -> list[Finding]:
    findings = [finding for finding in file_findings(project) if finding.is_fault and finding.kind != "credential"]
    documents = read_documents(project.root, project.warn)
    # A roadmap may name an epic that is yet to be written, but a module depends only on what exists.
    documents.edges = [edge for edge in documents.edges if edge.type == "depends_on"]
    findings += _structure(documents, None)
    findings += _dangling_links(project)
    path = index or project.root / layout.GRAPH_INDEX
    if index or path.exists():
        known = {finding.message for finding in findings}
        findings += (finding for finding in _index(project, path) if finding.message not in known)
    else:
        findings.append(Finding("no-index", "there is no index yet; `ralph-mem graph build` writes it", is_fault=False))
    return findings


def _dangling_links(project: Project) -> Iterator[Finding]:
    """A link to an archived memory is not one, since it holds again when that is restored."""
    memories = project.ask(lambda catalog: catalog.memories(EVERYTHING))
    known = {memory.id for memory in memories} | {item.memory.id for item in archived(project, EVERYTHING.admits)}
    for memory in (each for each in memories if each.scope is Scope.PROJECT and not each.branch):
        for other in (link.other for link in memory.links if link.other not in known):
            message = f"dangling edge {memory.id} -> {other}. Run `ralph-mem unlink {memory.id} {other}`"
            yield Finding("dangling-edge", message)


def _index(project: Project, path: Path) -> Iterator[Finding]:
    try:
        written = read_index(path)
    except StorageError as error:
        yield Finding("damage", str(error))
        return
    yield from _structure(written, path)
    current = building.assemble(project, Scope.PROJECT if would_commit(path) else None)
    if written.nodes != current.nodes or written.edges != current.edges:
        yield Finding("out-of-date", "the index is out of date. Run `ralph-mem graph build`", path)


def _structure(graph: Graph, path: Path | None) -> Iterator[Finding]:
    counts = Counter(node.id for node in graph.nodes)
    yield from (Finding("duplicate-id", f"duplicate id {name}", path) for name, count in counts.items() if count > 1)
    dependencies = defaultdict(list)
    for edge in graph.edges:
        for end in (end for end in (edge.source, edge.target) if end not in counts):
            yield Finding("dangling-edge", f"dangling edge {edge.source} -> {edge.target}: there is no {end}", path)
        if edge.type == "depends_on":
            dependencies[edge.source].append(edge.target)
    try:
        TopologicalSorter(dependencies).prepare()
    except CycleError as error:
        yield Finding("cycle", f"dependency cycle: {' -> '.join(reversed(error.args[1]))}", path)
