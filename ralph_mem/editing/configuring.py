"""Changing a setting."""

from ralph_mem.errors import InvalidInputError
from ralph_mem.model.memory import Scope
from ralph_mem.model.settings import Setting, definition_of, parse_value
from ralph_mem.project.context import Project
from ralph_mem.stores import settings_file


def set_value(project: Project, key: str, written: object, scope: Scope | None) -> Setting:
    is_private = definition_of(key).is_private
    scope = scope or (Scope.PERSONAL if is_private else Scope.PROJECT)
    if is_private and scope is Scope.PROJECT:
        raise InvalidInputError(f"{key} cannot be set in a committed file. Use --scope personal or --scope global.")
    value, files = parse_value(key, written), project.files[scope]
    settings_file.write(project.store(scope).door, files.settings, key, value)
    in_force = project.settings.get(key)
    if in_force.scope and in_force.scope.rank < scope.rank:
        project.notify(f"The {in_force.scope} value of {key} still overrides this one.")
    return Setting(key, value, scope)
