"""The HTML page of `view`: one self-contained file that has its data in it, or asks a server for it."""

import base64
import hashlib
import re
from pathlib import Path

from ralph_mem.files.read import template, template_names
from ralph_mem.files.write import overwrite
from ralph_mem.model.memory import Scope
from ralph_mem.project import Project
from ralph_mem.review import page_data
from ralph_mem.store.privacy import shareable_scope

_FIRST_SCRIPT = "view/dom.js"
_LAST_SCRIPT = "view/main.js"
_STYLES = ("view/style.css", "view/graph.css")
# A place in the template, such as {{style}}.
_SLOT = r"\{\{(\w+)\}\}"


def write(project: Project, output: Path | None, scope: Scope | None) -> Path:
    """Write the offline page at `output`, or else in the personal folder, and return its path.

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
    html, _ = render(page_data.encode(page_data.read_all(project, scope)))
    overwrite(output, html)
    return output


def render(data: bytes | None) -> tuple[bytes, str]:
    """The page and its content security policy. Without `data`, it is the live page."""
    others = [name for name in template_names("view/*.js") if name not in (_FIRST_SCRIPT, _LAST_SCRIPT)]
    script = "\n".join(['"use strict";', *map(template, [_FIRST_SCRIPT, *others, _LAST_SCRIPT])])
    style = "\n".join(map(template, _STYLES))
    # This one script and style may run, and nothing may load but the live page's data.
    policy = f"default-src 'none'; script-src {_hash(script)}; style-src {_hash(style)}; img-src data:; "
    policy += "base-uri 'none'; form-action 'none'" + ("" if data else "; connect-src 'self'")
    # With no "<" in it, stored text cannot end the element that holds it.
    embedded = (data or b"null").decode().replace("<", "\\u003c")
    parts = {"policy": policy, "style": style, "script": script, "data": embedded}
    return re.sub(_SLOT, lambda slot: parts[slot[1]], template("view/page.html")).encode(), policy


def _hash(source: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}'"
