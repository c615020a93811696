"""Changing a setting."""

from ralph_mem.model.errors import InvalidInputError
from ralph_mem.model.memory import Scope
from ralph_mem.model.settings import Setting, definition_of, parse_value
from ralph_mem.project import Project
from ralph_mem.store import settings
from ralph_mem.text.globs import leaves_root


def set_value(project: Project, key: str, written: object, scope: Scope | None) -> Setting:
    is_private = definition_of(key).is_private
    scope = scope or (Scope.PERSONAL if is_private else Scope.PROJECT)
    if is_private and scope is Scope.PROJECT:
        raise InvalidInputError(f"{key} cannot be set in a committed file. Use --scope personal or --scope global.")
    value = parse_value(key, written)
    if isinstance(value, list) and scope is Scope.PROJECT and (outside := next(filter(leaves_root, value), None)):
        raise InvalidInputError(
            f"A committed setting reaches only files inside the project, which {outside} is not. "
            "Use --scope personal or --scope global."
        )
    store = project.store(scope)
    path = store.files.settings
    store.writer.rewrite(path, settings.with_value(path, key, value))
    in_force = project.settings.get(key)
    if in_force.scope and in_force.scope.rank < scope.rank and not isinstance(value, list):
        project.notify(f"The {in_force.scope} value of {key} still overrides this one.")
    return Setting(key, value, scope)
