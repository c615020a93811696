"""What a hook tells an agent at each event: only what the conversation does not have yet, and often nothing."""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, suppress

from ralph_mem.doubts.check import Doubts
from ralph_mem.files.signature import file_signature
from ralph_mem.hooks import agents
from ralph_mem.hooks.conversation import Checkpoint, Conversation
from ralph_mem.hooks.events import Answer, Event
from ralph_mem.index.filters import CURRENT
from ralph_mem.model.errors import StorageError, ignore
from ralph_mem.model.memory import Scope
from ralph_mem.project import Project
from ralph_mem.recall import evidence
from ralph_mem.recall.budget import BYTES_PER_TOKEN, Packer
from ralph_mem.recall.duplicates import reconcile
from ralph_mem.recall.links import most_linked
from ralph_mem.recall.query import Query, recall
from ralph_mem.recall.rank import Hit, best_first, weighed
from ralph_mem.store import layout
from ralph_mem.store.layout import ScopeFiles, memory_files
from ralph_mem.text.globs import with_old_names

# Codex spills output past about 2,500 tokens to a file, and Claude Code past 10,000 characters.
_BRIEFING_BUDGET = 2000
_ANSWER_BUDGET = 1000
_POOL = 25
_LONGEST_IN_FULL = 1200
_MOST_REMINDERS = 3
_REMINDER = (
    "That command passes after failing several times. If the cure will matter again, record it: "
    'ralph-mem add "the problem and its cure" -t fix\n'
)


def answer(project: Project, event: Event, is_loaded: Callable[[str], bool] | None = None) -> Answer:
    """`is_loaded` says whether the agent loads the document at a path by itself."""
    with closing(Conversation(project.cache, event.conversation)) as conversation:
        responder = _Responder(project, conversation, event, is_loaded)
        if event.kind in (agents.BEFORE_TOOL, agents.AFTER_TOOL):
            return responder.for_tool()
        if event.agent:
            conversation.note_run(event.agent)
        if event.kind == agents.PROMPT:
            return responder.for_prompt()
        if event.kind == agents.SUBAGENT:
            return responder.brief(_BRIEFING_BUDGET, with_hubs=False)
        return responder.for_start()


class _Responder:
    def __init__(
        self, project: Project, conversation: Conversation, event: Event, is_loaded: Callable[[str], bool] | None
    ) -> None:
        self._project = project
        self._conversation = conversation
        self._event = event
        self._is_loaded = is_loaded
        self._doubts = Doubts(project)

    def for_start(self) -> Answer:
        self._conversation.forget_old_conversations()
        if self._event.kind == agents.START:
            self._conversation.forget_marks()
        if self._briefs_at_prompt():
            return Answer()
        return self.brief(_BRIEFING_BUDGET, with_hubs=True)

    def for_prompt(self) -> Answer:
        matches = self._give(self._best(Query(self._event.prompt, pool=_POOL), evidence.PROMPT))
        if not self._briefs_at_prompt() or self._conversation.has("briefing"):
            return matches
        room = _BRIEFING_BUDGET - len(matches.text.encode()) // BYTES_PER_TOKEN
        return _join(self.brief(room, with_hubs=True), matches)

    def for_tool(self) -> Answer:
        event, conversation = self._event, self._conversation
        renames = _take_checkpoint(self._project, conversation, self._doubts).renames
        if event.failure:
            hits = self._best(Query(event.failure, command=event.command, pool=_POOL, semantic=False), evidence.FAILURE)
        else:
            hits = self._citing(with_old_names(event.paths, renames))
        given = self._give(hits)
        has_more = len(given.memories) >= evidence.MOST_BY_FILE or not all(map(self._was_given, hits))

        if event.failure is None and conversation.has_struggled(event.command):
            given = _join(given, self._ask_for_cure())
        if event.failure is None or hits:
            conversation.forget_failures(event.command)
        else:
            conversation.count_failure(event.command)
        return given._replace(has_more=has_more)

    def brief(self, budget: int, *, with_hubs: bool) -> Answer:
        """The guide, the pins and the hubs, as far as the conversation lacks them."""
        is_first = not self._conversation.has("briefing")
        hubs = []
        with self._project.index.open() as snapshot:
            pinned = snapshot.pinned(CURRENT)
            if is_first and with_hubs and self._project.settings.is_on("auto_context"):
                hubs = most_linked(snapshot)
        pins = [weighed(Hit(memory, 1.0), self._project.today) for memory in pinned]
        packer = Packer("markdown", budget)
        if is_first:
            packer.add_guide()
        self._conversation.mark("briefing")
        self._pack_new(packer, list(best_first(pins, self._doubts)))
        packer.add_hubs(hubs)
        briefing = packer.finish()
        return Answer(briefing.text, briefing.memories) if is_first or briefing.memories else Answer()

    def _briefs_at_prompt(self) -> bool:
        """With no record of the conversation, no prompt could tell that it is the first."""
        agent = agents.AGENTS.get(self._event.agent)
        return bool(agent and agent.hooks and agent.hooks.drops_start_context and self._conversation.remembers)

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
        direct = [hit for hit in hits if hit.evidence >= evidence.CITES_FILE and not self._was_given(hit)]
        by_folder = [hit for hit in hits if hit.evidence < evidence.CITES_FILE]
        return self._first_few(direct, evidence.MOST_BY_FILE) + self._first_few(by_folder, evidence.MOST_BY_FOLDER)

    def _first_few(self, hits: list[Hit], most: int | None) -> list[Hit]:
        """One more than `most` is taken if it disagrees with one of the others."""
        ranked: Iterable[Hit] = best_first(hits, self._doubts)
        if len(hits) > 1:
            ranked = reconcile(ranked, self._project.index)
        few: list[Hit] = []
        for hit in ranked:
            disagrees = any(hit.memory.id in other.memory.disagrees_with for other in few)
            if most is not None and len(few) >= most and not (disagrees and len(few) == most):
                break
            few.append(hit)
        return few

    def _give(self, hits: list[Hit]) -> Answer:
        if not hits:
            return Answer()
        packer = Packer("markdown", _ANSWER_BUDGET, longest=_LONGEST_IN_FULL)
        self._pack_new(packer, hits)
        briefing = packer.finish()
        return Answer(briefing.text, briefing.memories) if briefing.memories else Answer()

    def _pack_new(self, packer: Packer, hits: list[Hit]) -> None:
        """Pack the hits that the conversation lacks, and mark those that fit."""
        with self._conversation.locked():
            new = [hit for hit in hits if not self._was_given(hit)]
            packer.add_hits(new, among=new)
            packed = {memory.id for memory in packer.finish().memories}
            for hit in new:
                if hit.memory.id in packed:
                    self._conversation.mark(hit.memory.id, hit.memory.content)

    def _was_given(self, hit: Hit) -> bool:
        """The mark covers the text, so that a corrected memory is given again."""
        return self._conversation.has(hit.memory.id, hit.memory.content)

    def _ask_for_cure(self) -> Answer:
        count = self._conversation.count("reminders")
        if count >= _MOST_REMINDERS or not self._project.settings.is_on("ask_for_cures"):
            return Answer()
        self._conversation.set_count("reminders", to=count + 1)
        return Answer(_REMINDER)


def _join(first: Answer, second: Answer) -> Answer:
    return Answer("\n".join(filter(None, [first.text, second.text])), [*first.memories, *second.memories])


def _take_checkpoint(project: Project, conversation: Conversation, doubts: Doubts) -> Checkpoint:
    """Note what the index rests on, so that a later hook can tell from signatures alone that it is still current.

    The signatures are taken first, so that a change made during the refresh shows in them.
    """
    signatures = {path: file_signature(path) for path in _paths(project)}
    if project.sources:
        signatures |= project.sources.signatures
    saved = conversation.checkpoint()
    if saved and saved.signatures == signatures:
        return saved
    with project.index.open() as snapshot:
        is_current_on_disk = snapshot.is_on_disk()
        cited = snapshot.cited_paths()
    checkpoint = Checkpoint(signatures, doubts.new_paths(cited))
    if is_current_on_disk and doubts.is_complete:
        conversation.save_checkpoint(checkpoint)
    return checkpoint


def _paths(project: Project) -> Iterator[str]:
    """Those that do not exist count too, since they may appear."""
    for files in project.files.values():
        yield from _scope_paths(files)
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
                yield from _scope_paths(ScopeFiles.project(sibling.root.joinpath))


def _scope_paths(files: ScopeFiles) -> Iterator[str]:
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
