"""The text that we generate, which lives in templates/."""

from pathlib import Path


def template(name: str) -> str:
    return (_folder() / name).read_text(encoding="utf-8")


def template_names(pattern: str) -> list[str]:
    """The names that fit a glob, sorted."""
    folder = _folder()
    return sorted(path.relative_to(folder).as_posix() for path in folder.glob(pattern))


def _folder() -> Path:
    """A wheel carries the folder inside the package; a clone has it at the top level."""
    package = Path(__file__).parent.parent
    if (package / "templates").is_dir():
        return package / "templates"
    return package.parent / "templates"
