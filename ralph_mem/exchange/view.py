"""One self-contained HTML page that shows a project's memory."""

import base64
import hashlib
import re
from pathlib import Path
from typing import Any

from ralph_mem.exchange.view_data import page_data
from ralph_mem.files import writing
from ralph_mem.files.templates import template, template_names
from ralph_mem.formats import render
from ralph_mem.model.memory import Scope
from ralph_mem.project.context import Project
from ralph_mem.project.privacy import shareable_scope

_FIRST_SCRIPT = "view/dom.js"
_LAST_SCRIPT = "view/main.js"
_FIRST_STYLE = "view/style.css"
# A place in the template, such as {{style}}.
_SLOT = r"\{\{(\w+)\}\}"


def write(project: Project, output: Path | None, scope: Scope | None) -> Path:
    """Write the page at `output`, or else in the personal folder, and return its path.

    A page at `output` is a copy to hand on, so it has project memory unless `scope` names another.
    """
    if output and scope is None:
        scope = Scope.PROJECT
        project.notify("Personal and global memory is left out of the page. --scope names another scope.")
    scope = shareable_scope(project.files.values(), output, scope, project.notify)
    if output is None:
        personal = project.files[Scope.PERSONAL]
        personal.make_private()
        output = personal.page(scope)
    writing.overwrite(output, _page(page_data(project, scope)).encode())
    return output


def _page(data: dict[str, Any]) -> str:
    scripts = map(template, [_FIRST_SCRIPT, *_other_parts("view/*.js"), _LAST_SCRIPT])
    styles = map(template, [_FIRST_STYLE, *_other_parts("view/*.css")])
    script = "\n".join(['"use strict";', *scripts])
    parts = {
        "style": "\n".join(styles),
        "script": script,
        # The page's policy lets this one script run, and nothing else load or run.
        "script_hash": base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        # With no "<" in it, stored text cannot end the element that holds it.
        "data": render.json_text(render.printable_document(data)).replace("<", "\\u003c"),
    }

    def fill(slot: re.Match[str]) -> str:
        return parts[slot[1]]

    return re.sub(_SLOT, fill, template("view/page.html"))


def _other_parts(pattern: str) -> list[str]:
    """The scripts or styles whose order does not matter."""
    return [name for name in template_names(pattern) if name not in (_FIRST_SCRIPT, _LAST_SCRIPT, _FIRST_STYLE)]
