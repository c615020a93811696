"""Changing a setting."""

from ralph_mem.model.errors import InvalidInputError
from ralph_mem.model.globs import leaves_root
from ralph_mem.model.memory import Scope
from ralph_mem.model.settings import Setting, definition_of, parse_value
from ralph_mem.project import Project
from ralph_mem.store import settings


def set_value(project: Project, key: str, written: object, scope: Scope | None) -> Setting:
    scope = _scope_for(key, scope)
    value = parse_value(key, written)
    if isinstance(value, list) and scope is Scope.PROJECT:
        _refuse_outside(value)
    store = project.store(scope)
    path = store.files.settings
    store.writer.rewrite(path, settings.with_value(path, key, value))
    in_force = project.settings.get(key)
    if in_force.scope and in_force.scope.rank < scope.rank and not isinstance(value, list):
        project.notify(f"The {in_force.scope} value of {key} still overrides this one.")
    return Setting(key, value, scope)


def _refuse_outside(paths: list[str]) -> None:
    if outside := next(filter(leaves_root, paths), None):
        raise InvalidInputError(
            f"A committed setting reaches only files inside the project, which {outside} is not. "
            "Use --scope personal or --scope global."
        )


def _scope_for(key: str, chosen: Scope | None) -> Scope:
    if not definition_of(key).is_private:
        return chosen or Scope.PROJECT
    if chosen is Scope.PROJECT:
        raise InvalidInputError(f"{key} cannot be set in a committed file. Use --scope personal or --scope global.")
    return chosen or Scope.PERSONAL
