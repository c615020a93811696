"""Checks of the graph: its source files, its edges, and whether index.json is up to date."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

from ralph_mem.index.filters import EVERYTHING
from ralph_mem.model.errors import GitError, StorageError
from ralph_mem.model.memory import Scope
from ralph_mem.model.secrets import masked
from ralph_mem.project import Project
from ralph_mem.rai import build
from ralph_mem.rai.documents import read_documents
from ralph_mem.rai.graph import Graph, read_index
from ralph_mem.recovery.archives import archived
from ralph_mem.store import layout
from ralph_mem.store.privacy import would_commit
from ralph_mem.upkeep.checks import files
from ralph_mem.upkeep.findings import GIT_FAILED, Finding, with_one_git_failure


def validate(project: Project, index_file: Path | None) -> list[Finding]:
    findings = [each for each in files.findings(project) if each.is_fault and each.kind != "credential"]
    documents = read_documents(project.root, project.warn)
    # A roadmap may name an epic that is yet to be written, but a module depends only on what exists.
    documents.edges = [edge for edge in documents.edges if edge.type == "depends_on"]
    findings += _in_structure(documents, None)
    findings += _dangling_links(project)
    path = index_file or project.root / layout.GRAPH_INDEX
    if index_file or path.exists():
        reported = {finding.message for finding in findings}
        findings += (finding for finding in _in_index_file(project, path) if finding.message not in reported)
    else:
        findings.append(Finding("no-index", "there is no index yet; `ralph-mem graph build` writes it", is_fault=False))
    return with_one_git_failure(findings)


def _dangling_links(project: Project) -> Iterator[Finding]:
    """The project's links to what does not exist. One to an archived memory is sound: a restore makes it hold again."""
    memories = project.index.memories(EVERYTHING)
    known = {memory.id for memory in memories}
    known.update(item.memory.id for item in archived(project, EVERYTHING.admits))
    for memory in memories:
        if memory.scope is not Scope.PROJECT or memory.elsewhere:
            continue
        for link in memory.links:
            if link.other not in known:
                message = f"dangling edge {memory.id} -> {link.other}. Run `ralph-mem unlink {memory.id} {link.other}`"
                yield Finding("dangling-edge", message)


def _in_index_file(project: Project, path: Path) -> Iterator[Finding]:
    try:
        written = read_index(path)
    except StorageError as error:
        yield Finding("damage", str(error))
        return
    yield from _in_structure(written, path)
    scope = None
    try:
        if would_commit(path):
            scope = Scope.PROJECT
    except GitError as error:
        # Which scopes the file should hold is then unknown, and so is whether it is out of date.
        yield Finding(GIT_FAILED, str(error))
        return
    if written.to_json() != masked(build.assemble(project, scope)).to_json():
        yield Finding("out-of-date", "the index is out of date. Run `ralph-mem graph build`", path)


def _in_structure(graph: Graph, path: Path | None) -> Iterator[Finding]:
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
