"""All of a project's memory, with a method for each command.

Each method imports its feature when it is called, so that a command loads only what it uses.
"""

from __future__ import annotations

import builtins
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ralph_mem.index.filters import Filter
from ralph_mem.model.errors import InvalidInputError, Warn, ignore, warn_by_default
from ralph_mem.model.memory import (
    DEFAULT_PATTERN_TYPE,
    PIN_TAG,
    Memory,
    MemoryType,
    Scope,
    casefold,
    distinct_tags,
    one_or_many,
)
from ralph_mem.project import Patience, Project
from ralph_mem.store import layout
from ralph_mem.store.root import find_root

if TYPE_CHECKING:
    from ralph_mem.edit.tasks import Review
    from ralph_mem.formats.jsonl.tasks import Task
    from ralph_mem.hooks.events import Answer, Event
    from ralph_mem.imports.run import Report
    from ralph_mem.model.change import Difference
    from ralph_mem.model.settings import Setting
    from ralph_mem.rai.graph import Concept, Graph, Node
    from ralph_mem.rai.records import Prediction, Profile
    from ralph_mem.recall.budget import Briefing
    from ralph_mem.recall.links import Detail, Hub
    from ralph_mem.recall.rank import Hit
    from ralph_mem.recovery.lost import Lost
    from ralph_mem.review.log import LogEntry
    from ralph_mem.setup.plan import Step
    from ralph_mem.setup.run import Wiring
    from ralph_mem.store.archive import Archived
    from ralph_mem.store.base import Folded
    from ralph_mem.upkeep.doctor import Status
    from ralph_mem.upkeep.findings import Finding
    from ralph_mem.upkeep.gc import Candidate
    from ralph_mem.upkeep.queue import Proposal

#: Several names, or one string with commas between them.
Names = Iterable[str] | str
StrPath = str | os.PathLike[str]


class Workspace:
    """Every scope and type of memory for the project at `root`.

    It holds no lock, connection or memory between calls, so threads can share it and no answer is stale.
    An `id` may be any unambiguous prefix or suffix. A `scope` narrows a lookup, or says where to write.
    """

    def __init__(
        self,
        root: StrPath | None = None,
        *,
        on_warning: Warn = warn_by_default,
        on_notice: Warn = ignore,
        lock_timeout: float | None = None,
        memory_dir: StrPath | None = None,
        environ: Mapping[str, str] | None = None,
        clock: Callable[[], datetime] | None = None,
        for_agent: bool = False,
    ) -> None:
        """Without a `root`, it is found as Ralph finds it.

        `on_warning` hears of damage that was skipped, and `on_notice` of hints and progress.
        `lock_timeout`, in seconds, overrides the setting of that name. `memory_dir` is the folder of
        the project's RaiSE records, where that is not .raise/rai/memory. `for_agent` says that an agent makes
        the calls, where the environment does not show it.
        """
        self._environ = os.environ if environ is None else environ
        if root is None:
            root = find_root(os.getcwd(), self._environ)
        self.root = Path(os.path.realpath(root))
        self._on_warning = on_warning
        self._on_notice = on_notice
        self._lock_timeout = lock_timeout
        self._memory_dir = _path(memory_dir)
        self._clock = clock or partial(datetime.now, UTC)
        self._for_agent = for_agent

    def __repr__(self) -> str:
        return f"Workspace({str(self.root)!r})"

    # Keeping memories

    def init(self, *, force: bool = False, scope: str | None = None) -> Path:
        """Create memories.md, set up the merge driver in a repository, and return the file's path."""
        from ralph_mem.edit import delete
        from ralph_mem.setup.documents import suggest_documents
        from ralph_mem.setup.project import set_up_after_init

        project = self._project(will_write=True)
        chosen = _scope(scope) or Scope.PROJECT
        path = delete.create_file(project, chosen, force=force)
        if chosen is Scope.PROJECT:
            if project.checkout:
                set_up_after_init(project)
            suggest_documents(project)
        return path

    def add(
        self,
        content: str = "",
        memory_type: str = "pattern",
        tags: Names = (),
        *,
        pin: bool = False,
        scope: str | None = None,
        title: str | None = None,
        url: str | None = None,
        files: Names = (),
        code: str | None = None,
        when: str | None = None,
        before_command: Names = (),
        before_edit: Names = (),
        supersedes: Names | None = None,
        overrides: Names | None = None,
        allow_secret: bool = False,
    ) -> Memory:
        """Store a memory and return it. Text that its type already holds makes no second one.

        A snippet's `code` is copied from the first of `files`, such as "src/auth.py:40-55", unless it is given.
        `when` has more words to find it by. An agent is held once at each of `before_command` and `before_edit`.
        With several `supersedes` it is their merge, and takes their tags, citations, guards and links.
        With `pin`, agents get it at the start of every conversation.
        """
        from ralph_mem.edit import add, moments

        project = self._project(will_write=True)
        memory = add.new_memory(
            project,
            MemoryType(memory_type),
            content,
            [*distinct_tags(tags), PIN_TAG] if pin else tags,
            title=title,
            url=url,
            files=files,
            code=code,
            scope=_scope(scope),
        )
        memory = replace(memory, **moments.parse(project, when, before_command, before_edit))
        return _add_and_collect(
            project, memory, _scope(scope), supersedes=supersedes, overrides=overrides, allow_secret=allow_secret
        )

    def list(
        self,
        *,
        types: Names = (),
        tags: Names = (),
        scope: str | None = None,
        last: int | None = None,
        doubtful: bool = False,
        without: str | None = None,
        checked: bool = True,
        worktrees: bool = False,
    ) -> builtins.list[Memory]:
        """The memories in file order, or the `last` so many, the newest first.

        `doubtful` keeps those that may be out of date and that nothing supersedes. Otherwise `checked=False` saves
        the time that finding their `doubts` takes. `without="when"` keeps the current ones that lack a cue.
        `worktrees` adds what is read from other worktrees and projects.
        """
        from ralph_mem.recall.search import list_memories

        project = self._project(Patience.THOROUGH if doubtful else Patience.NORMAL)
        wanted = _filter(types, tags, scope)
        last = _limit("last", last)
        return list_memories(
            project, wanted, last, doubtful=doubtful, without=without, checked=checked, worktrees=worktrees
        )

    def count_unlisted(self, *, types: Names = (), tags: Names = (), scope: str | None = None) -> int:
        """How many more memories `list` gives with `worktrees`."""
        from ralph_mem.recall.search import count_unlisted

        return count_unlisted(self._project(), _filter(types, tags, scope))

    def show(self, *ids: str, scope: str | None = None, local: bool = False) -> builtins.list[Detail]:
        """Each memory with its links in both directions, what it hides, and how often agents were given it."""
        from ralph_mem.recall import links

        return links.show(self._project(), ids, _scope(scope), local=local)

    def edit(
        self,
        id: str,
        *,
        content: str | None = None,
        tags: Names | None = None,
        add_tags: Names = (),
        remove_tags: Names = (),
        pin: bool | None = None,
        memory_type: str | None = None,
        title: str | None = None,
        scope: str | None = None,
        allow_secret: bool = False,
        files: Names | None = None,
        supersedes: Names | None = None,
        when: str | None = None,
        before_command: Names | None = None,
        before_edit: Names | None = None,
    ) -> Memory:
        """Change the given parts of one memory, and return it.

        `supersedes` adds to what the memory retires, and any other part replaces the old. An empty one clears it.
        `add_tags`, `remove_tags` and `pin` leave the other tags as they are at the moment of the write.
        """
        from ralph_mem.edit import change, moments

        project = change.find_owner(self._project(will_write=True), id, _scope(scope))
        if project.root != self.root:
            files, before_edit = _absolute(self.root, files), _absolute(self.root, before_edit)
        return change.edit_parts(
            project,
            change.find_own(project, id, _scope(scope)),
            content=content,
            tags=tags,
            add_tags=add_tags,
            remove_tags=remove_tags,
            pin=pin,
            memory_type=memory_type,
            title=title,
            files=files,
            supersedes=supersedes,
            moments=moments.parse(project, when, before_command, before_edit),
            allow_secret=allow_secret,
        )

    def edit_in(
        self, editor: str, id: str | None = None, *, scope: str | None = None, allow_secret: bool = False
    ) -> Memory | None:
        """Open one memory's text with the shell command `editor`, or without an `id`, all of memories.md."""
        from ralph_mem.edit import change
        from ralph_mem.edit.editor import edit_file, edit_text

        project = self._project(will_write=True)
        if id is not None:
            project = change.find_owner(project, id, _scope(scope))
            return edit_text(project, editor, change.find_own(project, id, _scope(scope)), allow_secret=allow_secret)
        edit_file(project, editor, _scope(scope) or Scope.PROJECT, allow_secret=allow_secret)
        return None

    def delete(self, id: str, *, scope: str | None = None, purge: bool = False) -> Memory:
        """Move a memory to the archive, or with `purge` keep no copy. Returns what was deleted."""
        return self.delete_many(id, scope=scope, purge=purge)[0]

    def delete_many(self, *ids: str, scope: str | None = None, purge: bool = False) -> builtins.list[Memory]:
        """As `delete`, in one removal that `restore` undoes. If an id fits no memory, none is deleted."""
        from ralph_mem.edit import change, delete
        from ralph_mem.recovery.lost import find_whole

        deleted, chosen = [], _scope(scope)
        for project, names in change.by_owner(self._project(will_write=True), ids, chosen).items():
            if purge:
                deleted += _purge(project, names, chosen)
            else:
                deleted += delete.delete(project, names, chosen, partial(find_whole, project, scope=chosen))
        return deleted

    def hide(self, *ids: str, scope: str | None = None) -> builtins.list[Memory]:
        """Stop memories that are only read here from being given in this clone, until `restore`."""
        from ralph_mem.recovery.hidden import hide

        return hide(self._project(will_write=True), ids, _scope(scope))

    def restore(self, id: str | None = None, *, scope: str | None = None) -> builtins.list[Memory]:
        """Bring one memory back from the archive or from git, or without an `id`, all that the last removal took."""
        from ralph_mem.recovery import restore

        project = self._project(will_write=True)
        if id is None:
            return restore.restore_last(project, _scope(scope))
        return restore.restore(project, id, _scope(scope))

    def lost(self, *, types: Names = (), tags: Names = (), scope: str | None = None) -> builtins.list[Lost]:
        """The memories that git or an editor has thrown away, or taken an edit, a vote or a link from."""
        from ralph_mem.recovery import lost

        wanted = _filter(types, tags, scope)
        return [loss for loss in lost.find_lost(self._project()) if wanted.admits(loss.memory)]

    def restore_lost(self, *ids: str, scope: str | None = None) -> builtins.list[Memory]:
        """Put back what is lost, but never over a newer text. A loss that `needs_id` is put back only by that."""
        from ralph_mem.recovery import restore

        return restore.restore_lost(self._project(will_write=True), ids, _scope(scope))

    def dismiss_lost(self, *ids: str, scope: str | None = None) -> builtins.list[Memory]:
        """Stop reporting what these memories, or all, have lost so far. The memories themselves stay as they are."""
        from ralph_mem.recovery import lost

        project = self._project(will_write=True)
        return lost.dismiss(project, lost.find_lost(project, ids, _scope(scope)))

    def archived(self, *, types: Names = (), tags: Names = (), scope: str | None = None) -> builtins.list[Archived]:
        """What `restore` can bring back, the latest removal first."""
        from ralph_mem.recovery.hidden import restorable

        wanted = _filter(types, tags, scope)
        return [each for each in restorable(self._project()) if wanted.admits(each.memory)]

    def promote(
        self, id: str, *, to: str | None = None, scope: str | None = None, allow_secret: bool = False
    ) -> Memory:
        """Move a memory, with its votes, from personal to project or from project to global, or `to` any scope.

        Another worktree's memory is copied here, under the same id. `to` may be the folder of an organisation's store.
        """
        from ralph_mem.edit import change, share

        project = self._project(will_write=True)
        if to is not None and casefold(to.strip()) not in tuple(Scope):
            return share.share(project, change.find_own(project, id, _scope(scope)), to, allow_secret=allow_secret)
        return change.promote(project, id, _scope(scope), _scope(to), allow_secret=allow_secret)

    def vote(
        self, id: str, value: int | str, *, source: str | None = None, scope: str | None = None, why: str | None = None
    ) -> Memory:
        """Vote "up" or "down", or 1 or -1. It replaces an earlier vote from the same `source`, which a 0 withdraws."""
        from ralph_mem.edit import change

        project = change.find_owner(self._project(will_write=True), id, _scope(scope))
        return change.vote(project, project.index.find(id, _scope(scope)), value, source, why)

    def verify(self, *ids: str, scope: str | None = None) -> builtins.list[Memory]:
        """Say that memories are still true. They leave the review queue until they or their code change."""
        from ralph_mem.edit import change
        from ralph_mem.upkeep.queue import marks_to_settle

        verified = []
        owners = change.by_owner(self._project(Patience.THOROUGH, will_write=True), ids, _scope(scope))
        for project, names in owners.items():
            memories = [project.index.find(name, _scope(scope)) for name in names]
            verified += change.verify(project, marks_to_settle(project, memories))
        return verified

    def unverify(self, id: str, *, scope: str | None = None) -> Memory:
        """Take a verification back, so that what it settled needs review again."""
        from ralph_mem.edit import change

        project = change.find_owner(self._project(will_write=True), id, _scope(scope))
        return change.unverify(project, project.index.find(id, _scope(scope)))

    def link(self, source: str, target: str, *, why: str | None = None) -> tuple[Memory, Memory]:
        from ralph_mem.edit import change

        project = self._project(will_write=True)
        ends = project.index.find(source), project.index.find(target)
        change.link(project, *ends, why)
        return ends

    def unlink(self, source: str, target: str) -> tuple[Memory, Memory]:
        from ralph_mem.edit import change

        project = self._project(will_write=True)
        return change.unlink(project, source, target)

    # Recalling them

    def search(
        self,
        query: str = "",
        limit: int | None = 10,
        *,
        types: Names = (),
        tags: Names = (),
        scope: str | None = None,
        exact: bool = False,
        semantic: bool | None = None,
        local: bool = False,
    ) -> builtins.list[Hit]:
        """The best matches, each with `.memory` and `.score`. A `limit` of None gives them all.

        `exact` is Ralph's substring search. `local` leaves out what other worktrees have added.
        """
        from ralph_mem.recall.query import Query
        from ralph_mem.recall.search import search, search_exactly

        wanted = _filter(types, tags, scope)._replace(superseded=False)
        asked = Query(query.encode(errors="replace").decode(), wanted=wanted, semantic=semantic, local=local)
        find = search_exactly if exact else search
        return find(self._project(), asked, _limit("limit", limit))

    def prime(
        self,
        task: str | None = None,
        *,
        budget: int | None = None,
        files: Names = (),
        changed: bool = False,
        types: Names = (),
        tags: Names = (),
        scope: str | None = None,
        recent: int | None = None,
        focus: str | None = None,
        hubs: bool | None = None,
        guide: bool = False,
        contents: bool = False,
        semantic: bool | None = None,
        local: bool = False,
        format: str = "markdown",
        explain: bool = False,
    ) -> Briefing:
        """The memories worth knowing for a task, or for the current task. `.text` holds them in `format`.

        That is markdown, json or quiet, in at most four bytes for each token of `budget`. `contents` fills what is
        left with what else the memory holds. With `explain`, `.explanation` says why each memory is there, and the
        memories do not count as given.
        """
        from ralph_mem.git.checkouts import Checkouts
        from ralph_mem.recall import prime

        paths = [os.path.join(self.root, file) for file in one_or_many(files)]
        project = self._project(root=Checkouts(self.root).root_for(*paths))
        wanted = _filter(types, tags, scope)
        query = prime.make_query(project, task, paths, wanted, changed=changed, recent=_limit("recent", recent))
        query = query._replace(semantic=semantic, local=local, is_loaded=self._is_loaded_by(project))
        if hubs is None:
            hubs = project.settings.is_on("auto_context")
        budget = _count("budget", budget or 0)
        with project.index.listed_once():
            briefing = prime.prime(
                project,
                query,
                budget=budget,
                format=format,
                focus=focus,
                hubs=hubs,
                guide=guide,
                contents=contents,
                explain=explain,
            )
        if explain:
            return briefing
        _note_given(project, briefing.memories, is_chosen=query.has_subject or budget > 0)
        return briefing

    def hubs(self, limit: int = 10, *, scope: str | None = None) -> builtins.list[Hub]:
        """The most-connected memories, each with `.memory` and `.edges`."""
        from ralph_mem.recall import links

        with self._project().index.open() as snapshot:
            return links.most_linked(snapshot, _scope(scope), _count("limit", limit))

    def hook(self, session: str, *, prompt: str | None = None, resumed: bool = False) -> str:
        """What to tell an agent at the start of a conversation, or for a `prompt` in it. Often nothing."""
        from ralph_mem.hooks import agents, events

        if prompt is None:
            return self.answer(events.Event(agents.RESUME if resumed else agents.START, session)).text
        return self.answer(events.Event(agents.PROMPT, session, prompt=prompt)).text

    def answer(self, event: Event) -> Answer:
        """What to tell an agent at any event. If the answer `is_held`, the tool must not run this time."""
        from ralph_mem.hooks import agents, events
        from ralph_mem.hooks.answer import answer
        from ralph_mem.hooks.calls import ToolCall

        if agents.are_hooks_off(self._environ):
            return events.Answer()
        call = ToolCall(event, os.fspath(self.root))
        project = self._project(Patience.HOOK, root=call.root)
        given = answer(project, call, self._is_loaded_by(project, event.agent))
        _note_given(project, given.memories)
        return given

    # Tasks

    def task_start(self, text: str) -> Task:
        from ralph_mem.edit import tasks

        project = self._project()
        return tasks.start(project.tasks, text, project.now)

    def task_end(self) -> Task:
        from ralph_mem.edit import tasks

        project = self._project()
        return tasks.end(project.tasks, project.now)

    def task_show(self, id: str | None = None) -> Review:
        """A task, by default the current one, with the memories primed and added during it."""
        from ralph_mem.edit import tasks

        project = self._project()
        return tasks.review(project.tasks, project.index, id)

    def task_list(self) -> builtins.list[Task]:
        return self._project().tasks.all

    # RaiSE's records and graph

    def pattern_add(
        self,
        content: str,
        subtype: str = DEFAULT_PATTERN_TYPE,
        tags: Names = (),
        *,
        source: str | None = None,
        foundational: bool = False,
        scope: str | None = None,
        overrides: Names | None = None,
        allow_secret: bool = False,
    ) -> Memory:
        """Store a pattern in RaiSE's patterns.jsonl. `source` is the story that it was learned from."""
        from ralph_mem.rai import records

        project = self._project(will_write=True)
        memory = records.pattern(content, subtype, tags, source, project.today, foundational=foundational)
        return _add_and_collect(project, memory, _scope(scope), overrides=overrides, allow_secret=allow_secret)

    def emit_calibration(
        self,
        story: str,
        *,
        actual: int,
        estimated: int | None = None,
        size: str = "S",
        name: str | None = None,
        points: int | None = None,
        kata: bool = True,
        notes: str | None = None,
        session: str | None = None,
        scope: str | None = None,
    ) -> Memory:
        """Record how many minutes a story took, and how many it was thought to need."""
        from ralph_mem.rai import records

        project = self._project(will_write=True)
        details = {"size": size.upper(), "sp": points, "estimated_min": estimated, "actual_min": actual}
        details |= {"kata_cycle": kata, "notes": notes, "session": session}
        memory = records.calibration(story, name, details, project.today)
        return _add_and_collect(project, memory, _scope(scope) or Scope.PERSONAL)

    def emit_session(
        self,
        topic: str | None = None,
        subtype: str = "story",
        *,
        outcomes: Names = (),
        stories: Names = (),
        minutes: int | None = None,
        log: str | None = None,
        session: str | None = None,
        scope: str | None = None,
    ) -> Memory:
        """Record a work session."""
        from ralph_mem.rai import records

        project = self._project(will_write=True)
        details: dict[str, Any] = {"outcomes": [*distinct_tags(outcomes)], "stories": [*distinct_tags(stories)]}
        details |= {"log_path": log, "duration_min": minutes or None, "session": session}
        memory = records.session(topic, subtype, details, project.today)
        return _add_and_collect(project, memory, _scope(scope) or Scope.PERSONAL)

    def velocity(self) -> builtins.list[Profile]:
        from ralph_mem.rai import records

        return records.profiles(self.list(types=[MemoryType.CALIBRATION], checked=False))

    def predict(self, estimate: float, size: str | None = None) -> Prediction:
        """The minutes that a story estimated at `estimate` minutes is likely to take."""
        from ralph_mem.rai import records

        return records.predict(self.list(types=[MemoryType.CALIBRATION], checked=False), size, estimate)

    def graph_build(self, output: StrPath | None = None) -> Graph:
        """Write RaiSE's index.json, and return the graph in it."""
        from ralph_mem.rai import build

        return build.build(self._project(), _path(output))

    def graph_query(
        self,
        query: str,
        *,
        types: Names = (),
        subtypes: Names = (),
        edge_types: Names = (),
        lookup: bool = False,
        index: StrPath | None = None,
        scope: str | None = None,
        formula: str = "balanced",
    ) -> builtins.list[Concept]:
        """Nodes by keywords, age and votes. With `lookup`, `query` is an id, and its neighbours follow it."""
        from ralph_mem.rai import build
        from ralph_mem.rai.graph import concept_lookup, filter_types, keyword_search

        project = self._project()
        graph = build.load(project, _path(index), _scope(scope), with_edges=lookup)
        if lookup:
            concepts = concept_lookup(graph, query, _casefold_names(edge_types))
        else:
            concepts = keyword_search(graph.nodes, query, project.today, formula)
        return filter_types(concepts, _casefold_names(types), _casefold_names(subtypes))

    def graph_list(
        self, *, memory_only: bool = False, index: StrPath | None = None, scope: str | None = None
    ) -> builtins.list[Node]:
        from ralph_mem.rai import build

        nodes = build.load(self._project(), _path(index), _scope(scope), with_edges=False).nodes
        return [node for node in nodes if node.is_memory or not memory_only]

    def graph_validate(self, index: StrPath | None = None) -> builtins.list[Finding]:
        from ralph_mem.upkeep.checks import rai

        return rai.validate(self._project(), _path(index))

    # Upkeep

    def status(self) -> Status:
        from ralph_mem.setup.run import check_wiring
        from ralph_mem.upkeep.doctor import status

        return status(self._project(Patience.THOROUGH), partial(check_wiring, self._environ))

    def doctor(self, *, fix: bool = False) -> builtins.list[Finding]:
        """What is wrong or worth knowing. With `fix`, what was mended comes first, marked `is_fixed`."""
        from ralph_mem.setup.run import check_wiring
        from ralph_mem.upkeep.doctor import doctor

        project = self._project(Patience.THOROUGH, will_write=fix)
        return doctor(project, partial(check_wiring, self._environ), fix=fix)

    def fold(self, *, force: bool = False) -> Folded:
        """Move the pending changes into the main files. Off the default branch, that takes `force`."""
        from ralph_mem.upkeep.fold import fold

        return fold(self._project(will_write=True), force=force)

    def gc(
        self,
        *,
        keep: int | None = None,
        types: Names = (),
        scope: str | None = None,
        judge: str | None = None,
        dry_run: bool = False,
    ) -> builtins.list[Candidate]:
        """Archive the least valuable memories of each type that is over its limit, or over `keep`."""
        from ralph_mem.upkeep import gc

        project = self._project(will_write=True)
        keep = _limit("keep", keep)
        chosen = _scope(scope) or Scope.PROJECT
        return gc.collect(
            project, chosen, _types(types), keep=keep, judge=judge, environ=self._environ, dry_run=dry_run
        )

    def tidy(
        self,
        *,
        apply: bool = False,
        types: Names = (),
        scope: str | None = None,
        ids: Names = (),
        approve: Callable[[Proposal], bool] | None = None,
    ) -> builtins.list[Proposal]:
        """The review queue, or only its part for `ids`. With `apply`, those whose `action` is archive are carried out.

        `approve` is asked about each proposal instead, those for review too. What it approves is archived and returned.
        """
        from ralph_mem.upkeep.tidy import tidy

        project = self._project(Patience.THOROUGH, will_write=apply or approve is not None)
        chosen = _scope(scope) or Scope.PROJECT
        return tidy(project, chosen, _types(types), distinct_tags(ids), apply=apply, approve=approve)

    def wipe(self, *, scope: str | None = None) -> builtins.list[Memory]:
        """Archive every memory of one scope."""
        from ralph_mem.edit import delete

        return delete.wipe(self._project(will_write=True), _scope(scope) or Scope.PROJECT)

    def diff(self, revision: str = "HEAD") -> builtins.list[Difference]:
        """What happened to the project's memories since this branch left `revision`, or in A...B or A..B."""
        from ralph_mem.review.diff import diff

        return diff(self._project(Patience.THOROUGH), revision)

    def log(self, id: str, *, scope: str | None = None) -> builtins.list[LogEntry]:
        """A memory's life, the oldest event first. Each has a `.difference`, as `diff` gives, and a `.commit`."""
        from ralph_mem.review.log import log

        return log(self._project(), id, _scope(scope))

    # Exchange and set-up

    def import_file(
        self,
        path: StrPath | Iterable[StrPath],
        *,
        scope: str | None = None,
        dry_run: bool = False,
        allow_secret: bool = False,
        again: bool = False,
    ) -> Report:
        """Take in files or folders: Markdown, another tool's memory, or an export.

        With `again`, what an earlier import added and was deleted since comes back.
        """
        from ralph_mem.imports.run import import_paths

        paths = [Path(path)] if isinstance(path, (str, os.PathLike)) else [Path(each) for each in path]
        project = self._project(will_write=True)
        return import_paths(project, paths, _scope(scope), dry_run=dry_run, allow_secret=allow_secret, again=again)

    def export(self, *, scope: str | None = None) -> dict[str, Any]:
        from ralph_mem.imports.export import export

        project = self._project()
        return export(project.index, project.tasks, _scope(scope))

    def view(self, output: StrPath | None = None, *, scope: str | None = None) -> Path:
        """Write one offline HTML page that shows the memory, and return its path."""
        from ralph_mem.review import page

        return page.write(self._project(Patience.THOROUGH), _path(output), _scope(scope))

    def view_part(self, part: str, id: str | None = None, *, scope: str | None = None) -> bytes:
        """Some of the live page's data, as JSON with credentials masked. Its shape is the page's own affair."""
        from ralph_mem.review import page_data

        project = self._project(Patience.THOROUGH if part == "queue" else Patience.NORMAL)
        return page_data.encode(page_data.read_part(project, part, id, _scope(scope)))

    def shareable_scope(self, path: StrPath | None, scope: str | None = None) -> Scope | None:
        """The scope to which output written at `path` must keep: project where git would commit it, else `scope`."""
        from ralph_mem.store import privacy

        project = self._project()
        return privacy.shareable_scope(project.files.values(), _path(path), _scope(scope), project.notify)

    def config_list(self) -> builtins.list[Setting]:
        return self._project().settings.all()

    def config_get(self, key: str) -> Setting:
        return self._project().settings.get(key)

    def config_set(self, key: str, value: object, *, scope: str | None = None) -> Setting:
        from ralph_mem.edit import config

        return config.set_value(self._project(will_write=True), key, value, _scope(scope))

    def setup(
        self, name: str, *, remove: bool = False, dry_run: bool = False, user: bool = False
    ) -> builtins.list[Step]:
        """Wire in git, docs or an agent. With `user`, an agent's hooks go in the home folder, for every project."""
        from ralph_mem.setup import run

        if user:
            return run.set_up_user_wide(name, self._environ, self._on_notice, remove=remove, dry_run=dry_run)
        return run.set_up(self._project(), self._environ, name, remove=remove, dry_run=dry_run)

    def wiring(self) -> builtins.list[Wiring]:
        from ralph_mem.setup import run

        return run.survey(self._project(), self._environ)

    def share_lock(self) -> None:
        """In a worktree whose memories.md is a symlink, link the lock file too, so that Ralph's writes are safe."""
        from ralph_mem.upkeep.checks import git

        git.share_lock(self._project().store(Scope.PROJECT).markdown)

    def _is_loaded_by(self, project: Project, agent: str | None = None) -> Callable[[str], bool] | None:
        """Tells whether an agent loads a document by itself. Without a name, it is the agent that runs us."""
        if not project.sources:
            return None
        from ralph_mem.hooks import agents

        agent = agent or agents.running_agent(self._environ)
        if agent is None:
            return None
        return partial(agents.loads_by_itself, agent, os.fspath(self.root))

    def _is_called_by_agent(self) -> bool:
        from ralph_mem.hooks import agents

        return self._for_agent or agents.running_agent(self._environ) is not None

    def _project(self, patience: Patience = Patience.NORMAL, *, will_write: bool = False, root: str = "") -> Project:
        """`root` is the project's folder in another worktree."""
        project = Project(
            Path(root or self.root),
            self._environ,
            self._clock().astimezone(UTC),
            self._on_warning,
            self._on_notice,
            lock_timeout=self._lock_timeout,
            patience=patience,
            will_write=will_write,
            memory_dir=self._memory_dir,
            for_agent=will_write and self._is_called_by_agent(),
        )
        if will_write and any(project.journal(scope).has_outgrown() for scope in (Scope.PROJECT, Scope.GLOBAL)):
            from ralph_mem.recovery import compact

            compact.compact(project)
        return project


# Steps that span two features, of which the earlier one may not import the later


def _add_and_collect(
    project: Project,
    memory: Memory,
    scope: Scope | None,
    *,
    supersedes: Names | None = None,
    overrides: Names | None = None,
    allow_secret: bool = False,
) -> Memory:
    """Store a memory. If it is new and its type has a limit, garbage collection follows."""
    from ralph_mem.edit import add

    added = add.add(
        project,
        memory,
        scope,
        supersedes=distinct_tags(supersedes or ()),
        overrides=distinct_tags(overrides or ()),
        allow_secret=allow_secret,
    )
    if added.is_new and project.settings.number(f"limits.{memory.memory_type}"):
        from ralph_mem.upkeep import gc

        gc.after_adding(project, added.memory)
    return added.memory


def _purge(project: Project, ids: Sequence[str], scope: Scope | None) -> list[Memory]:
    from ralph_mem.rai import build
    from ralph_mem.recovery.purge import purge

    memories = purge(project, ids, scope)
    if (project.root / layout.GRAPH_INDEX).exists():
        # RaiSE's index.json holds a copy of the text too.
        build.build(project, None)
    return memories


def _note_given(project: Project, memories: Sequence[Memory], *, is_chosen: bool = True) -> None:
    """Note what an agent is given. A briefing that simply has everything says nothing of any one memory."""
    if is_chosen and memories:
        from ralph_mem.recall import usage

        usage.count(project, (memory.id for memory in memories))
    if memories and project.current_task:
        from ralph_mem.edit import tasks

        tasks.note_primed(project.tasks, memories, project.warn)


# The arguments as users give them, turned into the types that the features take


def _scope(name: str | None) -> Scope | None:
    return None if name is None else Scope(name)


def _types(names: Names) -> list[MemoryType]:
    return [MemoryType(name) for name in distinct_tags(names)]


def _filter(types: Names, tags: Names, scope: str | None) -> Filter:
    return Filter(_types(types), distinct_tags(tags), _scope(scope))


def _casefold_names(names: Names) -> list[str]:
    return [casefold(name) for name in distinct_tags(names)]


def _path(path: StrPath | None) -> Path | None:
    return None if path is None else Path(path).absolute()


def _absolute(root: Path, paths: Names | None) -> Names | None:
    if paths is None:
        return None
    return [os.path.join(root, path) for path in one_or_many(paths) if path]


def _count(name: str, value: int) -> int:
    if value < 0:
        raise InvalidInputError(f"{name} must be 0 or more, not {value}.")
    return min(value, 1 << 40)


def _limit(name: str, value: int | None) -> int | None:
    return None if value is None else _count(name, value)
