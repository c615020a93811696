"""The text that we generate, which lives in templates/."""

from pathlib import Path


def template(name: str) -> str:
    package = Path(__file__).parent.parent
    folder = package / "templates"
    if not folder.is_dir():
        # A wheel carries the folder inside the package; a clone has it at the top level.
        folder = package.parent / "templates"
    return (folder / name).read_text(encoding="utf-8")
