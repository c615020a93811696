"""What a person can do on the live page. Each action is one `Workspace` call, and gives the request that undoes it."""

from typing import Any, NamedTuple, TypeVar

from ralph_mem.formats.render import printable
from ralph_mem.masked_workspace import MaskedWorkspace
from ralph_mem.model.errors import ConflictError, InvalidInputError, NotFoundError
from ralph_mem.model.memory import Memory, Scope
from ralph_mem.model.secrets import has_stars
from ralph_mem.review.page_data import Json, version_of

#: The source of the page's votes. A second vote from it replaces the first.
_VOTER = "review"
_ACTIONS = ("keep", "unkeep", "edit", "merge", "vote", "delete", "hide", "restore", "restore_lost", "auto_context")
# The fields that an edit may set, each with its type in JSON.
_FIELDS: dict[str, type] = {"content": str, "when": str}
_FIELDS |= dict.fromkeys(["tags", "before_command", "before_edit", "supersedes"], list)
_TYPE_NAMES = {str: "text", list: "a list of texts", dict: "an object", int: "a whole number", bool: "true or false"}

_Value = TypeVar("_Value")


class ChangedError(ConflictError):
    """The memory is no longer what the page showed."""

    def __init__(self, memory: Memory) -> None:
        super().__init__(f"{memory.id} has changed since the page showed it, so nothing was done.")
        self.memory = memory


class Done(NamedTuple):
    #: As it now is. None if it is gone.
    memory: Memory | None = None
    #: The name and the request of the action that undoes this one, if any can.
    undo: tuple[str, Json] | None = None


class Actions:
    """A request names a memory by its `id` and `scope`, and by the `version` of it that the page showed."""

    def __init__(self, workspace: MaskedWorkspace, scope: str | None) -> None:
        self._workspace = workspace
        self._scope = scope

    def run(self, name: str, request: object) -> Done:
        if name not in _ACTIONS:
            raise NotFoundError(f"There is no action {name!r}. There are: {', '.join(_ACTIONS)}.")
        done: Done = getattr(self, name)(request)
        return done

    def keep(self, request: Json) -> Done:
        memory = self._find_unchanged(request)
        self._workspace.verify(memory.id, scope=memory.scope)
        return self._undone_by("unkeep", memory)

    def unkeep(self, request: Json) -> Done:
        memory = self._find_unchanged(request)
        return self._undone_by("keep", self._workspace.unverify(memory.id, scope=memory.scope))

    def vote(self, request: Json) -> Done:
        memory = self._find_unchanged(request)
        earlier = next((ballot.value for ballot in memory.votes.ballots if ballot.source == _VOTER), 0)
        self._workspace.vote(memory.id, _take(request, "value", int), source=_VOTER, scope=memory.scope)
        return self._undone_by("vote", memory, value=earlier)

    def edit(self, request: Json) -> Done:
        """`changes` has only the fields to set, so that no other is stored as it was masked or escaped."""
        memory = self._find_unchanged(request)
        changes = _take(request, "changes", dict)
        for name in changes:
            if name not in _FIELDS or (name == "supersedes" and changes[name]):
                raise InvalidInputError(f"The page cannot set {name!r}.")
            _refuse_escapes(getattr(memory, name), _take(changes, name, _FIELDS[name]))
        return self._edited(memory, self._workspace.edit(memory.id, scope=memory.scope, **changes))

    def merge(self, request: Json) -> Done:
        originals = [self._find_unchanged(request), self._find_unchanged(_take(request, "other", dict))]
        first, content = originals[0], _take(request, "content", str)
        if first.id == originals[1].id:
            raise InvalidInputError("A memory cannot be merged with itself.")
        if superseded := next((memory for memory in originals if memory.superseded_by), None):
            raise ConflictError(f"{superseded.id} is already superseded, so nothing was merged.")
        _refuse_escapes([memory.content for memory in originals], content)
        scope = max((memory.scope for memory in originals), key=lambda each: each.privacy)
        before = {memory.id: memory for memory in self._workspace.list(scope=scope, checked=False)}
        title = None if has_stars(first.title or "") else first.title
        supersedes = [memory.id for memory in originals]
        merged = self._workspace.add(content, first.memory_type, scope=scope, title=title, supersedes=supersedes)
        # A text that is stored already makes no new memory. The one that has it takes the others' place.
        if merged.id in before:
            return self._edited(before[merged.id], merged)
        return self._undone_by("delete", merged)

    def delete(self, request: Json) -> Done:
        memory = self._find_unchanged(request)
        self._workspace.delete(memory.id, scope=memory.scope)
        return _removed(memory.id, memory.scope)

    def hide(self, request: Json) -> Done:
        memory = self._find_unchanged(request)
        self._workspace.hide(memory.id, scope=memory.scope)
        return _removed(memory.id, memory.scope)

    def restore(self, request: Json) -> Done:
        memory_id, scope = self._identify(request)
        # Without this, `restore` would look on in the journal and in git's history.
        if all(each.memory.id != memory_id for each in self._workspace.archived(scope=scope)):
            raise ConflictError(f"{memory_id} is no longer in the archive, so nothing was done.")
        memory = self._workspace.restore(memory_id, scope=scope)[0]
        return self._undone_by("hide" if memory.elsewhere else "delete", memory)

    def restore_lost(self, request: Json) -> Done:
        memory_id, scope = self._identify(request)
        loss = next((each for each in self._workspace.lost(scope=scope) if each.memory.id == memory_id), None)
        if loss is None:
            raise ConflictError(f"Nothing of {memory_id} is lost any more, so nothing was done.")
        before = self._find(memory_id, scope) if loss.is_here else None
        restored = self._workspace.restore_lost(memory_id, scope=scope)
        if loss.is_deletion:
            return _removed(memory_id, scope)
        if before and restored:
            return self._edited(before, restored[0])
        return self._undone_by("delete", restored[0]) if loss.is_whole else Done()

    def auto_context(self, request: Json) -> Done:
        """It is set in the file that has it now, unless that is outside the page's scope or is every project's."""
        value = _take(request, "value", bool)
        is_personal = self._workspace.config_get("auto_context").scope is Scope.PERSONAL
        self._workspace.config_set("auto_context", value, scope=self._scope or ("personal" if is_personal else None))
        return Done(undo=("auto_context", {"value": not value}))

    def _identify(self, request: Json) -> tuple[str, str]:
        memory_id, scope = _take(request, "id", str), _take(request, "scope", str)
        if self._scope not in (None, scope):
            raise InvalidInputError(f"This page has only the {self._scope} scope.")
        return memory_id, scope

    def _find(self, memory_id: str, scope: str) -> Memory:
        [detail] = self._workspace.show(memory_id, scope=scope)
        # Once PAT-1 is gone, that is short for PAT-10.
        if detail.memory.id != memory_id:
            raise NotFoundError(f"Memory not found: {memory_id}")
        if detail.namesakes:
            raise ConflictError(f"Several memories have the id {memory_id}. Run `ralph-mem doctor --fix`.")
        return detail.memory

    def _find_unchanged(self, request: Json) -> Memory:
        memory = self._find(*self._identify(request))
        if version_of(memory) != _take(request, "version", str):
            raise ChangedError(memory)
        return memory

    def _undone_by(self, action: str, memory: Memory, **arguments: object) -> Done:
        memory = self._find(memory.id, memory.scope)
        request = {"id": memory.id, "scope": memory.scope, "version": version_of(memory), **arguments}
        return Done(memory, (action, request))

    def _edited(self, before: Memory, after: Memory) -> Done:
        """There is no undo where the old text was masked, or where `edit` cannot set a field back."""
        old = {name: getattr(before, name) or kind() for name, kind in _FIELDS.items()}
        changes = {name: value for name, value in old.items() if getattr(before, name) != getattr(after, name)}
        done = self._undone_by("edit", after, changes=changes)
        if not changes or changes.get("supersedes") or any(has_stars(_join(value)) for value in changes.values()):
            return Done(done.memory)
        return done


def _removed(memory_id: str, scope: str) -> Done:
    return Done(undo=("restore", {"id": memory_id, "scope": scope}))


def _take(request: Any, name: str, kind: type[_Value]) -> _Value:
    value = request.get(name) if isinstance(request, dict) else None
    if type(value) is not kind or (isinstance(value, list) and not all(isinstance(item, str) for item in value)):
        raise InvalidInputError(f"The request needs `{name}`, as {_TYPE_NAMES[kind]}.")
    return value


def _join(value: Any) -> str:
    return value if isinstance(value, str) else "\n".join(value or ())


def _refuse_escapes(stored: object, typed: object) -> None:
    """The page shows a hidden character as an escape, which must not be stored in its place."""
    old = _join(stored)
    if min(printable(old).count("\\"), _join(typed).count("\\")) > old.count("\\"):
        raise InvalidInputError(
            "An escape such as \\u200b stands for a hidden character, and would be stored as plain text. "
            "Take it out, or use `ralph-mem edit`."
        )
