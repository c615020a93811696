"""Finding the changes that this clone acknowledged, and that are now in no checkout, no kept commit and no archive."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

from ralph_mem.formats.deltas import Delta
from ralph_mem.model.memory import Memory, Scope
from ralph_mem.project.context import Project
from ralph_mem.project.fragments import Version
from ralph_mem.project.recorded import TIMES, Claim, Story, stories
from ralph_mem.project.whereabouts import Whereabouts

_WORDS = {"content": "an edit", "votes": "a vote", "links": "a link", "verified": "a verification"}


class Lost(NamedTuple):
    """A memory that is lost, or that has lost changes."""

    #: As it would be after `restore --lost`.
    memory: Memory
    #: Whether all of it is lost.
    is_whole: bool
    #: Otherwise, the changes that it lacks.
    changes: tuple[Delta, ...] = ()
    #: A reviewer may have dropped it on purpose, so it comes back only by its id.
    was_pushed: bool = False
    #: When the last of the changes was made. UTC, in ISO 8601.
    at: str = ""
    #: Whether the memory is in this checkout's files.
    is_here: bool = False
    #: The id that the journal has for it. A repair or a merge may have given it another since.
    known_as: str = ""

    @property
    def what(self) -> str:
        """What is lost, in plain words."""
        if self.is_whole:
            return "the memory"
        parts = (_WORDS.get(key, "an edit") for change in self.changes for key in sorted(change.keys - TIMES))
        return ", ".join(dict.fromkeys(parts)) or "an edit"


def lost(project: Project) -> list[Lost]:
    """The oldest first."""
    told = [story for story in stories(project) if story.claims]
    if not told:
        return []
    return list(_Losses(Whereabouts(project, told), told).all())


class _Losses:
    def __init__(self, whereabouts: Whereabouts, told: list[Story]) -> None:
        self._whereabouts = whereabouts
        self._told = told

    def all(self) -> Iterator[Lost]:
        for story, claims in self._unheld:
            if loss := self._judge(story, claims):
                yield loss

    @cached_property
    def _unheld(self) -> list[tuple[Story, list[Claim]]]:
        """The claims that no file bears out. Git's history is read only for these."""
        found = []
        for story in self._told:
            versions = self._whereabouts.in_files(story)
            if claims := [claim for claim in story.claims if not _is_held(claim, versions)]:
                found.append((story, claims))
        self._whereabouts.read_history([(story, claims) for story, claims in found if story.scope is Scope.PROJECT])
        return found

    def _judge(self, story: Story, claims: list[Claim]) -> Lost | None:
        whereabouts = self._whereabouts
        claims = [claim for claim in claims if not _is_held(claim, whereabouts.in_kept_commits(story, claim))]
        if not claims or (story.was_removed and not whereabouts.is_in_a_checkout(story)):
            return None
        at = claims[-1].record.at
        current = whereabouts.current(story)
        is_gone_whole = any(claim.is_of_existence for claim in claims)
        if current is None and not is_gone_whole:
            if whereabouts.was_committed(story) or not any(claim.delta.text for claim in claims):
                # Someone has removed the memory on purpose, and its changes with it.
                return None
            is_gone_whole = True
        if current is None or (is_gone_whole and not whereabouts.is_here(story)):
            existence = next((claim for claim in claims if claim.is_of_existence), claims[0])
            was_pushed = _is_held(existence, whereabouts.in_pushed_commits(story, existence))
            return Lost(story.replayed(), is_whole=True, was_pushed=was_pushed, at=at, known_as=story.memory_id)

        claims = [claim for claim in claims if not claim.is_of_existence and not story.is_overtaken(claim, current)]
        unpushed = [claim for claim in claims if not _is_held(claim, whereabouts.in_pushed_commits(story, claim))]
        changes = tuple(claim.with_its_times for claim in unpushed or claims)
        if not changes:
            return None
        restored = current
        for change in changes:
            restored = change.applied_to(restored)
        is_here = whereabouts.is_here(story)
        return Lost(replace(restored, scope=story.scope), False, changes, not unpushed, at, is_here, story.memory_id)


def _is_held(claim: Claim, versions: Iterable[Version]) -> bool:
    return any(claim.is_true_of(version.memory, is_there=version.is_there) for version in versions)
