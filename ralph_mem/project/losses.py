"""Finding the changes that this clone acknowledged, and that are now in no checkout, no kept commit and no archive."""

from collections.abc import Iterable
from dataclasses import replace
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
        words = []
        for change in self.changes:
            words += [_WORDS.get(key, "an edit") for key in sorted(change.keys - TIMES)]
        return ", ".join(dict.fromkeys(words)) or "an edit"


def lost(project: Project) -> list[Lost]:
    """The oldest first."""
    with_claims = [story for story in stories(project) if story.claims]
    if not with_claims:
        return []
    whereabouts = Whereabouts(project, with_claims)
    unheld = _claims_in_no_file(whereabouts, with_claims)
    # Git's history is slow to read, so it is asked only about what no file bears out.
    whereabouts.read_history([(story, claims) for story, claims in unheld if story.scope is Scope.PROJECT])
    losses = []
    for story, claims in unheld:
        if loss := _loss_of(whereabouts, story, claims):
            losses.append(loss)
    return losses


def _claims_in_no_file(whereabouts: Whereabouts, with_claims: list[Story]) -> list[tuple[Story, list[Claim]]]:
    found = []
    for story in with_claims:
        versions = whereabouts.in_files(story)
        if claims := [claim for claim in story.claims if not _is_held(claim, versions)]:
            found.append((story, claims))
    return found


def _loss_of(whereabouts: Whereabouts, story: Story, claims: list[Claim]) -> Lost | None:
    """What is lost of one memory, given those of its claims that no file bears out."""
    claims = [claim for claim in claims if not _is_held(claim, whereabouts.in_kept_commits(story, claim))]
    if not claims:
        return None
    if story.was_removed and not whereabouts.is_in_a_checkout(story):
        return None
    is_addition_lost = any(claim.is_of_existence for claim in claims)
    if is_addition_lost and not whereabouts.is_here(story):
        return _loss_of_memory(whereabouts, story, claims)
    if current := whereabouts.current(story):
        return _loss_of_changes(whereabouts, story, claims, current)
    has_lost_edit = any(claim.delta.text for claim in claims)
    if has_lost_edit and not whereabouts.was_committed(story):
        return _loss_of_memory(whereabouts, story, claims)
    # Someone has removed the memory on purpose, and its changes with it.
    return None


def _loss_of_memory(whereabouts: Whereabouts, story: Story, claims: list[Claim]) -> Lost:
    addition = next((claim for claim in claims if claim.is_of_existence), claims[0])
    return Lost(
        story.replayed(),
        is_whole=True,
        was_pushed=_was_pushed(whereabouts, story, addition),
        at=claims[-1].record.at,
        known_as=story.memory_id,
    )


def _loss_of_changes(whereabouts: Whereabouts, story: Story, claims: list[Claim], current: Memory) -> Lost | None:
    """The changes that `current` lacks. Pushed ones are named only if there are no others."""
    lacking = [claim for claim in claims if not claim.is_of_existence and not story.is_overtaken(claim, current)]
    if not lacking:
        return None
    unpushed = [claim for claim in lacking if not _was_pushed(whereabouts, story, claim)]
    changes = tuple(claim.with_its_times for claim in unpushed or lacking)
    restored = current
    for change in changes:
        restored = change.applied_to(restored)
    return Lost(
        replace(restored, scope=story.scope),
        is_whole=False,
        changes=changes,
        was_pushed=not unpushed,
        at=claims[-1].record.at,
        is_here=whereabouts.is_here(story),
        known_as=story.memory_id,
    )


def _was_pushed(whereabouts: Whereabouts, story: Story, claim: Claim) -> bool:
    return _is_held(claim, whereabouts.in_pushed_commits(story, claim))


def _is_held(claim: Claim, versions: Iterable[Version]) -> bool:
    return any(claim.is_true_of(version.memory, is_there=version.is_there) for version in versions)
