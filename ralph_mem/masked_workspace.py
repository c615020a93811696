"""The workspace as the command line, the hooks and MCP see it. All that they show has passed through here."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from ralph_mem.model.errors import RalphMemError, Warn, ignore
from ralph_mem.model.secrets import masked
from ralph_mem.workspace import StrPath, Workspace

# A backup has to be whole.
_UNMASKED = ("export",)


class MaskedWorkspace(Workspace):
    """It masks the credentials in each result, error, warning and notice, and in what it hands to a callback."""

    def __init__(
        self, root: StrPath | None = None, *, on_warning: Warn = ignore, on_notice: Warn = ignore, **options: Any
    ) -> None:
        super().__init__(root, on_warning=_mask_argument(on_warning), on_notice=_mask_argument(on_notice), **options)


def _mask_argument(callback: Callable[[Any], Any]) -> Callable[[Any], Any]:
    return lambda value: callback(masked(value))


def _mask_method(method: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(method)
    def call(*arguments: Any, **options: Any) -> Any:
        callbacks = {name: _mask_argument(value) for name, value in options.items() if callable(value)}
        try:
            return masked(method(*arguments, **options | callbacks))
        except RalphMemError as error:
            error.args = masked(error.args)
            raise

    return call


# Every public method is wrapped, so that a new one cannot be forgotten.
for _name, _method in vars(Workspace).items():
    if not _name.startswith("_") and _name not in _UNMASKED:
        setattr(MaskedWorkspace, _name, _mask_method(_method))
