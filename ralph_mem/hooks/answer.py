"""What a hook tells an agent at each moment: only what the conversation does not have yet, and often nothing.

Noting which files the index rests on, so that a later hook can tell from their stamps that it is still current.
"""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, suppress

from ralph_mem.doubts.check import Doubts
from ralph_mem.files.signature import stamp
from ralph_mem.formats.kinds import memory_files
from ralph_mem.hooks.conversation import Ledger
from ralph_mem.hooks.events import Moment, Prompt, Start, ToolUse
from ralph_mem.index.filters import CURRENT
from ralph_mem.model.errors import StorageError, ignore
from ralph_mem.model.globs import with_old_names
from ralph_mem.model.memory import Scope
from ralph_mem.project import Project
from ralph_mem.recall import evidence
from ralph_mem.recall.budget import BYTES_PER_TOKEN, Briefing, Packer
from ralph_mem.recall.query import Query, recall
from ralph_mem.recall.rank import Hit, best_first, reconcile, weighed
from ralph_mem.store import layout
from ralph_mem.store.layout import ScopeFiles

# Codex spills output past about 2,500 tokens to a file, and Claude Code past 10,000 characters.
_OPENING_BUDGET = 2000
_ANSWER_BUDGET = 1000
_POOL = 25
_LONGEST_IN_FULL = 1200
_MOST_REMINDERS = 3
_REMINDER = (
    "That command passes after failing several times. If the cure will matter again, record it: "
    'ralph-mem add "the problem and its cure" -t fix\n'
)
# Names in the ledger.
_OPENING = "opening"
_REMINDERS = "reminders"
_NOTHING = Briefing([], "")


def answer(project: Project, moment: Moment, is_loaded: Callable[[str], bool] | None = None) -> Briefing:
    """`is_loaded` says whether the agent loads the document at a path by itself."""
    with closing(Ledger(project.cache, moment.conversation)) as ledger:
        conversation = _Conversation(project, ledger, is_loaded)
        if isinstance(moment, ToolUse):
            return conversation.after_tool(moment)
        if moment.agent:
            ledger.note_run(moment.agent)
        if isinstance(moment, Start):
            return conversation.start(moment)
        if isinstance(moment, Prompt):
            return conversation.for_prompt(moment)
        return conversation.opening(_OPENING_BUDGET, with_hubs=False)


class _Conversation:
    def __init__(self, project: Project, ledger: Ledger, is_loaded: Callable[[str], bool] | None) -> None:
        self._is_loaded = is_loaded
        self._project = project
        self._ledger = ledger
        self._doubts = Doubts(project)

    def start(self, start: Start) -> Briefing:
        self._ledger.forget_old_conversations()
        if not start.keeps_all:
            self._ledger.forget_marks()
        # With no record of the conversation, no prompt could tell that it is the first.
        if not start.is_heard and self._ledger.remembers:
            return _NOTHING
        return self.opening(_OPENING_BUDGET, with_hubs=True)

    def opening(self, budget: int, *, with_hubs: bool) -> Briefing:
        """The guide, the pins and the hubs, as far as the conversation lacks them."""
        from ralph_mem.recall.links import most_linked

        is_first = not self._ledger.has(_OPENING)
        hubs = []
        with self._project.index.open() as catalog:
            pinned = catalog.pinned(CURRENT)
            if is_first and with_hubs and self._project.settings.is_on("auto_context"):
                hubs = most_linked(catalog)
        pins = [weighed(Hit(memory, 1.0), self._project.today) for memory in pinned]
        packer = Packer("markdown", budget)
        if is_first:
            packer.add_guide()
        self._ledger.mark(_OPENING)
        self._pack_new(packer, list(best_first(pins, self._doubts)))
        packer.add_hubs(hubs)
        if not is_first and not packer.finish().memories:
            return _NOTHING
        return packer.finish()

    def for_prompt(self, prompt: Prompt) -> Briefing:
        matches = self._give(self._best(Query(prompt.text, pool=_POOL), evidence.PROMPT))
        if not (prompt.may_open and self._ledger.remembers) or self._ledger.has(_OPENING):
            return matches
        room = _OPENING_BUDGET - len(matches.text.encode()) // BYTES_PER_TOKEN
        return _joined(self.opening(room, with_hubs=True), matches)

    def after_tool(self, use: ToolUse) -> Briefing:
        from ralph_mem.hooks import quick

        new_paths = watch(self._project, self._ledger, self._doubts)
        if use.failure:
            hits = self._best(Query(use.failure, command=use.command, pool=_POOL, semantic=False), evidence.FAILURE)
            if hits:
                self._ledger.set_count(quick.AIDED, use.job, to=1)
                self._ledger.mark(quick.EXPLAINED, use.candidates)
        else:
            hits = self._citing(with_old_names(use.paths, new_paths))
        briefing = self._give(hits)
        may_have_more = len(briefing.memories) >= evidence.MOST_BY_FILE or not all(map(self._has, hits))
        if not may_have_more:
            self._ledger.mark(quick.SETTLED, use.candidates)
        if use.is_unaided_cure:
            return _joined(briefing, self._reminder())
        return briefing

    def _best(self, query: Query, floor: evidence.Floor) -> list[Hit]:
        """The few best hits, whether or not the conversation has them. A lesser one never takes their place."""
        hits = recall(self._project, query._replace(is_loaded=self._is_loaded), floor).hits
        return self._first_few(hits, floor.most)

    def _citing(self, paths: list[str]) -> list[Hit]:
        """The next few memories that cite the files themselves, and the few best that cite their folders."""
        if not paths:
            return []
        query = Query(files=paths, only_citing=True, is_loaded=self._is_loaded)
        hits = recall(self._project, query, evidence.FILE).hits
        direct = [hit for hit in hits if hit.evidence >= evidence.CITES_FILE and not self._has(hit)]
        by_folder = [hit for hit in hits if hit.evidence < evidence.CITES_FILE]
        return self._first_few(direct, evidence.MOST_BY_FILE) + self._first_few(by_folder, evidence.MOST_BY_FOLDER)

    def _first_few(self, hits: list[Hit], most: int | None) -> list[Hit]:
        """One more than `most` is taken if it disagrees with one of the others."""
        ranked: Iterable[Hit] = best_first(hits, self._doubts)
        if len(hits) > 1:
            ranked = reconcile(ranked, self._project.index)
        few: list[Hit] = []
        for hit in ranked:
            is_rival = any(hit.memory.id in other.memory.disagrees_with for other in few)
            if most is not None and len(few) >= most and not (is_rival and len(few) == most):
                break
            few.append(hit)
        return few

    def _give(self, hits: list[Hit]) -> Briefing:
        if not hits:
            return _NOTHING
        packer = Packer("markdown", _ANSWER_BUDGET, longest=_LONGEST_IN_FULL)
        self._pack_new(packer, hits)
        briefing = packer.finish()
        if not briefing.memories:
            return _NOTHING
        return briefing

    def _pack_new(self, packer: Packer, hits: list[Hit]) -> None:
        """Pack the hits that the conversation lacks, and mark those that fit."""
        self._ledger.hold()
        new = [hit for hit in hits if not self._has(hit)]
        packer.add_hits(new, among=new)
        packed = {memory.id for memory in packer.finish().memories}
        for hit in new:
            if hit.memory.id in packed:
                self._ledger.mark(hit.memory.id, hit.memory.content)
        self._ledger.release()

    def _has(self, hit: Hit) -> bool:
        """The mark covers the text, so that a corrected memory is given again."""
        return self._ledger.has(hit.memory.id, hit.memory.content)

    def _reminder(self) -> Briefing:
        count = self._ledger.count(_REMINDERS)
        if count >= _MOST_REMINDERS or not self._project.settings.is_on("ask_for_cures"):
            return _NOTHING
        self._ledger.set_count(_REMINDERS, to=count + 1)
        return Briefing([], _REMINDER)


def _joined(first: Briefing, second: Briefing) -> Briefing:
    return Briefing(first.memories + second.memories, "\n".join(filter(None, [first.text, second.text])))


def watch(project: Project, ledger: Ledger, doubts: Doubts) -> dict[str, str]:
    """Returns the new path of each cited one that was renamed, which is noted too.

    The stamps are taken first, so that a change made during the refresh shows in them.
    """
    stamps = {path: stamp(path) for path in _paths(project)}
    if project.sources:
        stamps |= project.sources.stamps
    if stamps == ledger.watched():
        return ledger.new_paths()
    with project.index.open() as catalog:
        is_current_on_disk = catalog.is_on_disk()
        cited = catalog.cited_paths()
    new_paths = doubts.new_paths(cited)
    if is_current_on_disk and doubts.is_complete:
        ledger.watch(stamps, new_paths)
    return new_paths


def _paths(project: Project) -> Iterator[str]:
    """Those that do not exist count too, since they may appear."""
    for files in project.files.values():
        yield from _paths_of(files)
    # A worktree that uses the main checkout's file may get one of its own.
    for relative in layout.PROJECT_FILES:
        yield os.fspath(project.root / relative)
    if project.checkout:
        # Git writes its index for every rename, and for every commit or switch that brings one.
        yield os.fspath(project.checkout.git_dir / "index")
        yield os.fspath(project.checkout.git_dir / "HEAD")
        yield os.fspath(project.checkout.common_dir / "worktrees")
        for sibling in project.checkout.siblings():
            with suppress(StorageError):
                yield from _paths_of(ScopeFiles.project(sibling.root.joinpath))


def _paths_of(files: ScopeFiles) -> Iterator[str]:
    yield os.fspath(files.settings)
    # A folder comes before its listing, so that a file made in between is noticed.
    with suppress(StorageError):
        yield os.fspath(files.notes)
        yield from layout.subfolders(files.notes)
    with suppress(StorageError):
        yield os.fspath(files.pending)
    for _, path in memory_files(files, ignore):
        yield path
    if files.scope is Scope.PERSONAL:
        yield os.path.join(files.folder, layout.SESSIONS_FOLDER)
    for name in files.signal_files():
        yield os.path.join(files.folder, name)
